/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a command line names as its TARGET, and how to connect to it. */
#ifndef KRIO_TARGET_H
#define KRIO_TARGET_H

#include <sys/socket.h>

#include "base/cli.h"

#define NODE_FOLDER		"/dev/krio/"
#define UUID_NQN		"nqn.2014-08.org.nvmexpress:uuid:"

enum target_kind {
	TARGET_NVME,		/* nvme://ADDR[:PORT][,ADDR[:PORT]...][/NQN[/NSID]] */
	TARGET_MEM,		/* mem://ADDR[:PORT][,ADDR[:PORT]...] */
	TARGET_CONNECTION,	/* NAME or /dev/krio/NAME */
	TARGET_FILE,
};

struct target_rail {
	struct sockaddr_storage address;	/* with its port */
	struct sockaddr_storage source;		/* AF_UNSPEC: routing decides */
};

struct target {
	enum target_kind kind;
	char text[4096];	/* as given, with {host} filled in; a file's path */
	char name[KRIO_NAME_LEN + 1];		/* of a connection */
	struct target_rail rails[KRIO_MAX_RAILS];
	u32 rail_count;
	char nqn[KRIO_NQN_LEN + 1];		/* empty: discovery finds it */
	u32 nsid;				/* 0: the only namespace */
};

/* Zero, and -1 for @tos, leave the choice to the defaults in core/ctrl.h. */
struct connect_options {
	const char *source;
	const char *host_nqn_option;
	int tos;
	u32 queues;
	u32 queue_depth;
	u32 keep_alive_ms;
	u32 io_timeout_ms;
	u32 fail_after_ms;
	enum krio_spread spread;
	bool writable;
	unsigned int engine;	/* see file_option_table */
	/* Set by target_resolve(). */
	char host_nqn[KRIO_NQN_LEN + 1];
	u8 host_id[16];
};

#define CONNECT_OPTIONS_DEFAULT { .tos = -1 }

extern const char *const spread_names[];

/* For a connect_options: --source, --tos and --host-nqn; and the rest. */
extern const struct cli_option route_option_table[];
extern const struct cli_option connect_option_table[];

/* Parses @text, looks up its hosts and sources, and finds the host's identity. */
int target_resolve(const char *text, struct connect_options *options, struct target *target);

/* Sets @options' host NQN and id: from --host-nqn, /etc/nvme or the host's name. */
int identity_resolve(struct connect_options *options);

/* Copies @text without its surrounding space, or fails if no NQN looks like it. */
int nqn_parse(const char *text, char nqn[KRIO_NQN_LEN + 1]);

/* Copies @text, putting this host's name, up to its first dot, for each {host}. */
int expand_host(const char *text, char *out, size_t size);

/* Parses and looks up ADDR[:PORT]: a host name, IPv4 or [IPv6]. */
int address_resolve(const char *text, u16 default_port, struct sockaddr_storage *address);

struct address_text {
	char s[KRIO_ADDRESS_LEN + 16];
};

struct address_text address_host(const struct sockaddr_storage *address);	/* fd00::1 */
struct address_text address_format(const struct sockaddr_storage *address);	/* [fd00::1]:4420 */
u16 address_port(const struct sockaddr_storage *address);
bool address_is_local(const struct sockaddr_storage *address);

/* Appends to the failure which interfaces have an RDMA device, and their addresses. */
void fail_append_rdma_interfaces(void);

#endif
