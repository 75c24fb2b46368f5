/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the module has counted for a connection. */
#ifndef KRIO_MODULE_STATISTICS_H
#define KRIO_MODULE_STATISTICS_H

#include "core/stats.h"
#include "module/connection.h"

struct statistics {
	char name[KRIO_NAME_LEN + 1];
	u64 clock_hz;
	u64 reconnects;
	struct krio_counters counters;
	struct rails rails;
	struct krio_stats directions[KRIO_DIRECTIONS];
};

int statistics_get(struct module *module, const char *name, struct statistics *statistics);

/*
 * Leaves in @now what happened since @before, or since a reset in between.
 * The minimum and maximum are then only the limits of their buckets.
 */
void statistics_subtract(struct statistics *now, const struct statistics *before);

void counters_subtract(struct krio_counters *now, const struct krio_counters *before);

/* Reads a reply's statistics of reads and of writes. */
void directions_read(const struct netlink_reply *reply, struct krio_stats *directions);

#endif
