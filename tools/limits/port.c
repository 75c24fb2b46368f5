// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <infiniband/verbs.h>
#include <stdlib.h>

#include "limits/port.h"

/* sysfs does not show a port's MTU. */
static void query_mtu(struct port *port)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	for (struct ibv_device **device = devices; device && *device; device++) {
		struct ibv_context *context = NULL;
		struct ibv_port_attr attr;

		if (!strcmp(ibv_get_device_name(*device), port->device))
			context = ibv_open_device(*device);
		if (context && !ibv_query_port(context, port->number, &attr) && attr.active_mtu) {
			port->link.mtu = 128 << attr.active_mtu;
			port->max_mtu = 128 << attr.max_mtu;
			port->mtu_known = true;
		}
		if (context)
			ibv_close_device(context);
	}
	if (devices)
		ibv_free_device_list(devices);
}

static void read_mtu(struct port *port)
{
	u64 mtu;

	if (port->ethernet && sys_u64(&mtu, "/sys/class/net/%s/mtu", port->interface.s)) {
		port->link.mtu = link_roce_mtu(mtu);
		port->mtu_known = true;
	}
	if (sysroot_is_live())
		query_mtu(port);
}

int device_numa_node(const char *device)
{
	u64 node;

	return sys_u64(&node, RDMA_CLASS "/%s/device/numa_node", device) ? (int)node : -1;
}

/* rxe names the interface that it runs on; siw names itself. */
bool device_is_soft(const char *device)
{
	struct sys_text description = sys_line(RDMA_CLASS "/%s/node_desc", device);

	return sys_exists(RDMA_CLASS "/%s/parent", device) || !strcmp(description.s, "rxe") ||
	       !strncmp(description.s, "Software iWARP", 14);
}

/* A bond's port may show the rate of one member. */
static void add_up_bond(struct port *port)
{
	struct link *link = &port->link;
	u64 megabits;

	if (!link->data || !sys_exists("/sys/class/net/%s/bonding", port->interface.s) ||
	    !sys_u64(&megabits, "/sys/class/net/%s/speed", port->interface.s) ||
	    (double)megabits * 1e6 <= link->data)
		return;
	link->signalled *= (double)megabits * 1e6 / link->data;
	link->data = (double)megabits * 1e6;
	snprintf(link->name, sizeof(link->name), "%g Gb/s Ethernet bond", link->data / 1e9);
}

void port_read(const char *device, u32 number, struct port *port)
{
	*port = (struct port){ .number = number, .soft = device_is_soft(device) };
	snprintf(port->device, sizeof(port->device), "%s", device);
	snprintf(port->name, sizeof(port->name),
		 sys_exists(RDMA_CLASS "/%s/ports/2", device) ? "%s/%u" : "%s", port->device,
		 number);
	snprintf(port->folder, sizeof(port->folder), RDMA_CLASS "/%s/ports/%u", port->device,
		 number);
	port->active = strstr(sys_line("%s/state", port->folder).s, "ACTIVE");
	port->ethernet = !strcmp(sys_line("%s/link_layer", port->folder).s, "Ethernet");
	if (port->ethernet)
		port->interface = sys_line("%s/gid_attrs/ndevs/0", port->folder);
	link_from_rate(sys_line("%s/rate", port->folder).s, port->ethernet, &port->link);
	add_up_bond(port);
	read_mtu(port);
}

static int add_device(struct ports *ports, const char *device)
{
	struct sys_list numbers = sys_list("[0-9]*", RDMA_CLASS "/%s/ports", device);
	int status = 0;

	for (int i = 0; !status && i < numbers.count; i++) {
		struct port port;

		port_read(device, strtoul(sys_list_name(&numbers, i), NULL, 10), &port);
		port.first = !i;
		status = LIST_ADD(ports, port);
	}
	sys_list_free(&numbers);
	return status;
}

int ports_read(struct ports *ports)
{
	struct sys_list devices = sys_list("*", RDMA_CLASS);
	int status = 0;

	*ports = (struct ports){ };
	for (int i = 0; !status && i < devices.count; i++)
		status = add_device(ports, sys_list_name(&devices, i));
	sys_list_free(&devices);
	return status;
}

bool device_relaxes_ordering(const char *device)
{
	return !strncmp(sys_resolve_name(RDMA_CLASS "/%s/device/driver", device).s, "mlx5", 4);
}
