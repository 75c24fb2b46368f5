/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One association with a server: the handshake of each queue pair, and the
 * admin commands that bring it up, keep it alive and end it. The owner does the
 * waiting:
 *
 *	krio_ctrl_begin(ctrl, task);
 *	while (!error && (req = krio_ctrl_next(ctrl, elapsed_ms, fault))) {
 *		sleep for ctrl->pause_ms; run req on the admin link;
 *		error = krio_ctrl_complete(ctrl, fault);
 *	}
 */
#ifndef KRIO_CORE_CTRL_H
#define KRIO_CORE_CTRL_H

#include "link.h"

#define KRIO_DEFAULT_QUEUES		64
#define KRIO_DEFAULT_QUEUE_DEPTH	127
#define KRIO_DEFAULT_KEEP_ALIVE_MS	5000
#define KRIO_DEFAULT_IO_TIMEOUT_MS	30000
#define KRIO_DEFAULT_FAIL_AFTER_MS	60000

#define KRIO_RESOLVE_TIMEOUT_MS		2000
#define KRIO_HANDSHAKE_TIMEOUT_MS	6000	/* resolving included */
#define KRIO_ADMIN_TIMEOUT_MS		5000
#define KRIO_TASK_TIMEOUT_MS		30000	/* all the commands of a task */

#define KRIO_MAX_DISCOVERY_ENTRIES	1024

struct krio_ctrl_config {
	enum krio_protocol protocol;
	char subsys_nqn[KRIO_NQN_LEN + 1];	/* empty to discover it */
	char host_nqn[KRIO_NQN_LEN + 1];
	u8 host_id[16];
	u32 nsid;				/* 0 for the only one */
	u32 queues;
	u32 queue_depth;
	u32 keep_alive_ms;
	bool writable;
};

/* Which storage this is. */
struct krio_identity {
	u64 size;
	u32 block_size;
	u32 nsid;
	u8 uuid[16];
	u8 nguid[16];
	u8 eui64[8];
	char serial[21];
	char model[41];
	char firmware[9];
};

/* One page that the server can reach. */
struct krio_ctrl_page {
	void *data;
	const struct krio_buffer *buffer;
};

enum krio_ctrl_task {
	/* Without a subsystem's NQN, this reads the discovery log instead. */
	KRIO_CTRL_BRING_UP,
	/* Also reads the namespace's identity and ANA state again. */
	KRIO_CTRL_KEEP_ALIVE,
	KRIO_CTRL_SHUT_DOWN,
};

/* What the discovery log says. */
struct krio_discovery {
	struct krio_nvme_discovery_entry *log;	/* the owner's room for it, or NULL */
	u64 generation;
	u32 entries;
	u32 read;
	char nqn[2][KRIO_NQN_LEN + 1];		/* the first two on RDMA */
};

struct krio_ctrl {
	/* The owner provides these in a zeroed struct. */
	const struct krio_ctrl_config *config;
	struct krio_ctrl_page in;	/* for the server to write */
	struct krio_ctrl_page out;	/* for the server to read */
	bool iwarp;

	/* What the server has said. */
	struct krio_identity identity;
	struct krio_discovery discovery;
	u32 queues;
	u32 queue_depth;
	u32 max_transfer;
	u32 max_in_capsule;
	u32 keep_alive_ms;
	u32 ana_group;		/* 0 without ANA */
	u32 ana_state;
	u32 server_mtu;		/* of its port, or 0: only a mem server says */
	u16 id;
	u8 page_shift;
	bool has_ana;

	u32 step;
	u32 pause_ms;
	struct krio_raw raw;
	/* A copy of @in, which the server could change while it is parsed. */
	u64 reply[KRIO_NVME_PAGE / sizeof(u64)];
};

static inline bool krio_ctrl_is_discovery(const struct krio_ctrl *ctrl)
{
	return ctrl->config->protocol == KRIO_PROTOCOL_NVME && !ctrl->config->subsys_nqn[0];
}

/* Of one more queue. Least is best: an optimised path, then a near one, then a quiet one. */
static inline u64 krio_ctrl_cost(const struct krio_ctrl *ctrl, u16 distance, u32 queues_in_use)
{
	u64 slow = READ_ONCE(ctrl->ana_state) == KRIO_NVME_ANA_NON_OPTIMIZED;

	return slow << 32 | (u32)distance << 16 | queues_in_use;
}

/*
 * The least access that a key needs for KRIO_REGION_* @flags. With mem the
 * server needs none, but iWARP delivers read data as a remote write.
 */
static inline u32 krio_ctrl_access(const struct krio_ctrl *ctrl, u32 flags)
{
	bool nvme = ctrl->config->protocol == KRIO_PROTOCOL_NVME;
	u32 access = 0;

	if (flags & KRIO_REGION_READ)
		access |= KRIO_ACCESS_LOCAL_WRITE | (nvme || ctrl->iwarp ? KRIO_ACCESS_REMOTE_WRITE : 0);
	if (flags & KRIO_REGION_WRITE && nvme)
		access |= KRIO_ACCESS_REMOTE_READ;
	return access;
}

/* The most commands that queue @qid may have; 0 is the admin queue. */
static inline u32 krio_ctrl_depth(const struct krio_ctrl *ctrl, u16 qid)
{
	return qid ? ctrl->queue_depth : KRIO_NVME_ADMIN_DEPTH;
}

void krio_ctrl_begin(struct krio_ctrl *ctrl, enum krio_ctrl_task task);
struct krio_req *krio_ctrl_next(struct krio_ctrl *ctrl, u64 elapsed_ms, struct krio_fault *fault);
int krio_ctrl_complete(struct krio_ctrl *ctrl, struct krio_fault *fault);

/* The first command of an NVMe queue, and the verdict on its response. */
void krio_ctrl_encode_connect(const struct krio_ctrl *ctrl, u16 qid, u32 depth,
			      struct krio_raw *raw);
int krio_ctrl_check_connect(const struct krio_ctrl *ctrl, const struct krio_raw *raw,
			    struct krio_fault *fault);

/* Makes a link that has been accepted ready for this controller's requests. */
void krio_ctrl_format(const struct krio_ctrl *ctrl, const struct krio_identity *identity,
		      struct krio_link *link);

#endif
