/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause) */
/* The generic netlink family. krio.yaml is its specification. */
#ifndef _UAPI_KRIO_NETLINK_H
#define _UAPI_KRIO_NETLINK_H

#define KRIO_FAMILY_NAME	"krio"
#define KRIO_FAMILY_VERSION	1
#define KRIO_MCGRP_EVENTS	"events"

/* Lengths of strings, without their terminator. */
#define KRIO_NAME_LEN		31
#define KRIO_NQN_LEN		223
#define KRIO_ADDRESS_LEN	63

enum krio_protocol {
	KRIO_PROTOCOL_NVME,
	KRIO_PROTOCOL_MEM,
};

enum krio_spread {
	KRIO_SPREAD_ROUND_ROBIN,
	KRIO_SPREAD_NUMA,
};

enum krio_state {
	KRIO_STATE_CONNECTING,
	KRIO_STATE_LIVE,
	KRIO_STATE_RECONNECTING,
	KRIO_STATE_CLOSED,
};

enum {
	KRIO_A_NAME = 1,	/* string */
	KRIO_A_PAD,
	KRIO_A_PROTOCOL,	/* u32, enum krio_protocol */
	KRIO_A_RAIL,		/* nest, repeated */
	KRIO_A_SUBSYS_NQN,	/* string; discovered if absent */
	KRIO_A_NSID,		/* u32; the only namespace if absent */
	KRIO_A_HOST_NQN,	/* string */
	KRIO_A_HOST_ID,		/* 16 bytes */
	KRIO_A_WRITABLE,	/* flag */
	KRIO_A_OWNER_FD,	/* u32: an open /dev/krio/control */
	KRIO_A_TOS,		/* u8 */
	KRIO_A_QUEUES,		/* u32 */
	KRIO_A_QUEUE_DEPTH,	/* u32: commands per queue */
	KRIO_A_KEEP_ALIVE_MS,	/* u32 */
	KRIO_A_IO_TIMEOUT_MS,	/* u32 */
	KRIO_A_FAIL_AFTER_MS,	/* u32 */
	KRIO_A_SPREAD,		/* u32, enum krio_spread */
	KRIO_A_TEMPORARY,	/* flag */
	KRIO_A_STATE,		/* u32, enum krio_state */
	KRIO_A_SIZE,		/* u64 */
	KRIO_A_BLOCK_SIZE,	/* u32 */
	KRIO_A_MAX_TRANSFER,	/* u32 */
	KRIO_A_MODEL,		/* string */
	KRIO_A_SERIAL,		/* string */
	KRIO_A_FIRMWARE,	/* string */
	KRIO_A_UUID,		/* 16 bytes */
	KRIO_A_RECONNECTS,	/* u64: how often a rail was lost */
	KRIO_A_MESSAGE,		/* string */
	KRIO_A_READ,		/* nest: stats */
	KRIO_A_WRITE,		/* nest: stats */
	KRIO_A_COUNTERS,	/* struct krio_counters */
	KRIO_A_CLOCK_HZ,	/* u64 */
	KRIO_A_RUN_ID,		/* u32 */
	KRIO_A_THREAD,		/* u32 */
	KRIO_A_CPU,		/* u32 */
	KRIO_A_START_CYCLES,	/* u64 */
	KRIO_A_END_CYCLES,	/* u64 */
	KRIO_A_CPU_NS,		/* u64 */
	KRIO_A_ERRNO,		/* u32, positive: why the thread stopped */
	KRIO_A_ERROR_OFFSET,	/* u64 */
	KRIO_A_ERROR_STATUS,	/* u32 */
	KRIO_A_ABI,		/* u32 */
	KRIO_A_VERSION,		/* string */
	KRIO_A_BUILT_AGAINST,	/* string */
	KRIO_A_REGIONS,		/* u32 */
	KRIO_A_PINNED_BYTES,	/* u64 */

	__KRIO_A_MAX,
	KRIO_A_MAX = (__KRIO_A_MAX - 1)
};

enum {
	KRIO_A_RAIL_ADDRESS = 1,	/* string: numeric IPv4 or IPv6 */
	KRIO_A_RAIL_PAD,
	KRIO_A_RAIL_PORT,		/* u16, in host order */
	KRIO_A_RAIL_SOURCE,		/* string: as the address */
	KRIO_A_RAIL_STATE,		/* u32, enum krio_state */
	KRIO_A_RAIL_DEVICE,		/* string */
	KRIO_A_RAIL_DEVICE_PORT,	/* u32 */
	KRIO_A_RAIL_NUMA_NODE,		/* s32 */
	KRIO_A_RAIL_SOFT,		/* flag */
	KRIO_A_RAIL_MTU,		/* u32: of the path, in bytes */
	KRIO_A_RAIL_GID_INDEX,		/* u32 */
	KRIO_A_RAIL_ANA_STATE,		/* u32: as in NVMe; absent without ANA */
	KRIO_A_RAIL_QUEUES,		/* u32: in use */
	KRIO_A_RAIL_COUNTERS,		/* struct krio_counters */
	KRIO_A_RAIL_MESSAGE,		/* string: its latest fault */
	KRIO_A_RAIL_SERVER_MTU,		/* u32: of its port, if the server says */

	__KRIO_A_RAIL_MAX,
	KRIO_A_RAIL_MAX = (__KRIO_A_RAIL_MAX - 1)
};

enum {
	KRIO_A_STATS_IOS = 1,		/* u64: those that succeeded */
	KRIO_A_STATS_PAD,
	KRIO_A_STATS_BYTES,		/* u64 */
	KRIO_A_STATS_ERRORS,		/* u64 */
	KRIO_A_STATS_MIN_CYCLES,	/* u64 */
	KRIO_A_STATS_MAX_CYCLES,	/* u64 */
	KRIO_A_STATS_STAGE_CYCLES,	/* per stage a sum: u64 low, u64 high */
	KRIO_A_STATS_WAKE_CYCLES,	/* one such sum */
	KRIO_A_STATS_FIRST_BUCKET,	/* u32 */
	KRIO_A_STATS_BUCKETS,		/* u64 counts, from that bucket on */

	__KRIO_A_STATS_MAX,
	KRIO_A_STATS_MAX = (__KRIO_A_STATS_MAX - 1)
};

enum {
	KRIO_CMD_MODULE_GET = 1,
	KRIO_CMD_CONNECT,
	KRIO_CMD_DISCONNECT,
	KRIO_CMD_CONN_GET,
	KRIO_CMD_STATS_GET,
	KRIO_CMD_STATS_RESET,
	KRIO_CMD_RUN_GET,
	KRIO_CMD_EVENT,

	__KRIO_CMD_MAX,
	KRIO_CMD_MAX = (__KRIO_CMD_MAX - 1)
};

#endif /* _UAPI_KRIO_NETLINK_H */
