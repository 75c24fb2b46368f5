/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A connection: one piece of storage under a name, and the rails to it.
 *
 * Locks nest in this order: an open file's, the connection's, a channel's, and
 * a rail's or the hold's. I/O on an open channel takes only the channel's.
 */
#ifndef KRIO_CONN_H
#define KRIO_CONN_H

#include <linux/kref.h>
#include <linux/mutex.h>

#include "core/queue.h"
#include "core/stats.h"
#include "rail.h"

struct krio_conn {
	/* These stay as they are once the connection is open. */
	char name[KRIO_NAME_LEN + 1];
	struct krio_ctrl_config config;
	struct krio_identity identity;
	struct krio_rail *rails[KRIO_MAX_RAILS];
	u32 rail_count;
	enum krio_spread spread;
	int tos;		/* or -1 */
	u32 io_timeout_ms;
	u32 fail_after_ms;
	u32 queues;		/* these four: the least of any rail */
	u32 queue_depth;
	u32 max_transfer;
	u32 mr_pages;
	int numa_node;		/* these two: of the first rail */
	bool soft;
	bool temporary;
	u32 minor;
	struct krio_channel **by_cpu;	/* each entry is set once */

	struct krio_hold hold;	/* read by every channel */
	struct mutex hold_lock;	/* for changing it; taken last */

	struct mutex lock ____cacheline_aligned;	/* for all below */
	bool open;		/* under the lock of all connections instead */
	bool closed;
	struct list_head channels;
	u32 channel_count;
	struct krio_channel *shared[KRIO_MAX_QUEUES];
	u32 shared_count;
	struct delayed_work attach_work;
	struct list_head regions;
	u64 reconnects;
	struct krio_stats *stats;	/* of the channels that have closed */

	struct list_head owner_node;	/* of a temporary one, in its control file */
	struct kref kref;
};

/* The caller fills in the settings and adds the rails between these two. */
struct krio_conn *krio_conn_alloc(void);
int krio_conn_open(struct krio_conn *conn, struct krio_fault *fault);
struct krio_rail *krio_conn_add_rail(struct krio_conn *conn);
void krio_conn_close(struct krio_conn *conn);
void krio_conn_close_all(void);
void krio_conn_put(struct krio_conn *conn);

/* Each returns a reference to an open connection, or NULL. */
struct krio_conn *krio_conn_by_name(const char *name);
struct krio_conn *krio_conn_by_minor(u32 minor);
struct krio_conn *krio_conn_next(unsigned long *minor);

void krio_conn_learn(struct krio_conn *conn, const struct krio_rail *rail) __must_hold(&conn->lock);
enum krio_state krio_conn_state(const struct krio_conn *conn) __must_hold(&conn->lock);
void krio_conn_sum_stats(struct krio_conn *conn, struct krio_stats *stats) __must_hold(&conn->lock);
void krio_conn_reset_stats(struct krio_conn *conn) __must_hold(&conn->lock);

#endif
