/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The versions that a site allows. krio-check(8) describes the file. */
#ifndef KRIO_REQUIRE_H
#define KRIO_REQUIRE_H

#include <krio_env.h>

#include "base/list.h"

#define REQUIRE_MAX_SIZE (1 << 20)

enum component {
	COMPONENT_KERNEL,
	COMPONENT_OFED,
	COMPONENT_RDMA_CORE,
	COMPONENT_KRIO,
	COMPONENT_FIRMWARE,
	COMPONENTS
};

extern const char *const component_names[COMPONENTS + 1];

/* One allowed version. Both strings are shell patterns. */
struct allowance {
	enum component component;
	const char *board;	/* empty unless it is of firmware */
	const char *version;
};

/* Zeroed, it allows everything. */
struct requirements {
	char *text;

	LIST_OF(struct allowance) allowed;
};

int requirements_load(const char *path, struct requirements *requirements);
void requirements_free(struct requirements *requirements);

enum permission {
	PERMISSION_NO_RULE,
	PERMISSION_OTHER_BOARDS,	/* there are rules for firmware, but not for this board */
	PERMISSION_GIVEN,
	PERMISSION_DENIED,
};

struct ruling {
	enum permission permission;
	char allowed[256];	/* for a message */
};

struct ruling requirements_rule(const struct requirements *requirements, enum component component,
				const char *board, const char *version);

#endif
