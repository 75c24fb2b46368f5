/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reaching krio.ko: loading it on demand, and unloading it after its last borrower. */
#ifndef KRIO_MODULE_MODULE_H
#define KRIO_MODULE_MODULE_H

#include "module/netlink.h"

struct module_info {
	u32 abi;
	char version[32];
	char built_against[256];
	u64 clock_hz;
	u32 regions;
	u64 pinned_bytes;
};

struct module {
	struct netlink netlink;
	struct module_info info;	/* as it was when the module was reached */
	int control;			/* /dev/krio/control, or -1 */
};

/* Into a struct module_info. Fails if the module has another ABI. */
netlink_reader module_info_read;

/* Loads nothing, and needs no privilege. Fails if the module has another ABI. */
int module_open(struct module *module);
/* Also loads the module if need be, and keeps it loaded until module_close(). */
int module_borrow(struct module *module);
/* If a borrower loaded the module, unloads it, unless it has a connection or a user. */
void module_close(struct module *module);
/* Leaves a borrowed module loaded for good. */
void module_keep(void);

static inline bool module_present(const struct module *module)
{
	return module->netlink.family >= 0;
}

#endif
