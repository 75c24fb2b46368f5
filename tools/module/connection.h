/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's connections. */
#ifndef KRIO_MODULE_CONNECTION_H
#define KRIO_MODULE_CONNECTION_H

#include "module/module.h"
#include "target/target.h"

/* What belongs to the device is empty, or -1, while the rail is down. */
struct rail {
	char address[KRIO_ADDRESS_LEN + 1];
	char source[KRIO_ADDRESS_LEN + 1];
	u16 port;
	u32 state;
	char device[64];
	u32 device_port;
	s32 numa_node;
	bool soft;
	u32 mtu;
	u32 server_mtu;
	s32 gid_index;
	s32 ana_state;		/* or -1 */
	u32 queues;
	struct krio_counters counters;
	char message[MODULE_MESSAGE_SIZE];
};

struct rails {
	struct rail rail[KRIO_MAX_RAILS];
	u32 count;
};

struct connection {
	char name[KRIO_NAME_LEN + 1];
	u32 protocol;
	u32 state;
	char nqn[KRIO_NQN_LEN + 1];
	u32 nsid;
	char host_nqn[KRIO_NQN_LEN + 1];
	bool writable;
	bool temporary;
	int tos;		/* or -1 */
	u32 queues;
	u32 queue_depth;
	u32 keep_alive_ms;
	u32 io_timeout_ms;
	u32 fail_after_ms;
	u32 spread;
	u64 size;
	u32 block_size;
	u32 max_transfer;
	char model[41];
	char serial[21];
	char firmware[9];
	u8 uuid[16];
	u64 reconnects;
	u32 regions;
	u64 pinned_bytes;
	struct rails rails;
};

/* Accepts NAME or /dev/krio/NAME, and points @name at NAME. */
int connection_parse_name(const char *text, const char **name);
/* For a command whose only word, if it has one, is such a name. */
int connection_optional_name(const struct command *command, const struct cli_args *args,
			     const char **name);

/* @module is borrowed. A temporary connection ends when it is closed, at the latest. */
int connection_create(struct module *module, const char *name, const struct target *target,
		      const struct connect_options *options, bool temporary,
		      struct connection *connection);
int connection_destroy(struct module *module, const char *name);
int connection_get(struct module *module, const char *name, struct connection *connection);

/* Visits the one called @name, or all if that is NULL. @visitor may not call the module. */
typedef int connection_visitor(const struct connection *connection, void *context);
int connection_each(struct module *module, const char *name, connection_visitor *visitor,
		    void *context);

/* Turns @target, a connection's name, into its server, and @options into its settings. */
int connection_as_target(struct target *target, struct connect_options *options);
int fail_read_only(const char *name);

/* Sends a request that holds only a connection's name. */
int connection_call(struct module *module, u8 command, const char *name, netlink_reader *reader,
		    void *context);

/* The rail whose fault can explain an I/O that failed between two readings, or NULL. */
const struct rail *connection_blame(const struct connection *before, const struct connection *now);

void rails_read(const struct netlink_reply *reply, struct rails *rails);
struct sockaddr_storage rail_address(const struct rail *rail);
const char *state_name(u32 state);

#endif
