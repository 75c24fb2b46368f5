/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The RDMA ports of this host or of a captured tree. */
#ifndef KRIO_PORT_H
#define KRIO_PORT_H

#include "base/list.h"
#include "base/sysroot.h"
#include "limits/link.h"

#define RDMA_CLASS "/sys/class/infiniband"

struct port {
	char device[64];
	u32 number;
	char name[80];		/* mlx5_0, or mlx4_0/2 if the device has several */
	char folder[128];	/* in sysfs */
	bool first;		/* of its device's ports */
	bool soft;		/* rxe or siw */
	bool active;
	bool ethernet;
	struct sys_text interface;	/* of an Ethernet port */
	struct link link;
	bool mtu_known;		/* else the link has the largest */
	u32 max_mtu;		/* or 0 */
};

struct ports {
	struct port *items;
	size_t count;
};

/* Whether @device's driver gives the kernel's MRs relaxed ordering. Only mlx5 does. */
bool device_relaxes_ordering(const char *device);

/* Free @ports->items afterwards. */
int ports_read(struct ports *ports);
bool device_is_soft(const char *device);
/* Or -1. */
int device_numa_node(const char *device);
void port_read(const char *device, u32 number, struct port *port);

#endif
