/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A channel is a queue of requests with a lock and a way to wait. It has a
 * queue pair while a rail can give it one, and keeps its requests in between.
 *
 * No work is done on a channel's behalf: whoever waits for a request posts and
 * polls, under the lock, like this:
 *
 *	submit;
 *	while (not done)
 *		if (!krio_channel_progress(channel))
 *			krio_channel_pause(channel, ...);
 */
#ifndef KRIO_CHANNEL_H
#define KRIO_CHANNEL_H

#include <linux/mutex.h>
#include <linux/timer.h>
#include <linux/wait.h>

#include "core/queue.h"
#include "core/stats.h"

struct krio_conn;

struct krio_channel {
	struct mutex lock;		/* for this part */
	struct krio_queue queue;
	struct krio_qp *qp;		/* changes under the connection's lock too */
	struct krio_stats *stats;	/* KRIO_DIRECTIONS of them; NULL for a rail's own */
	struct krio_counters counters;	/* of the queue pairs that it has had */
	int seen;			/* @events at the latest progress */
	bool ticking;

	atomic_t events;		/* counts every reason to make progress */
	wait_queue_head_t waiters;
	int cancel;			/* an errno for all that is not yet posted */
	bool ticked;
	struct timer_list tick;
	void *spare;			/* for the next read or write call, or NULL */

	struct krio_conn *conn;
	struct list_head node;		/* in the connection's list */
	int cpu;			/* where it will be used, or -1 */
	bool for_run;			/* a reset leaves its statistics alone */
	struct rcu_head rcu;
} ____cacheline_aligned;

struct krio_channel *krio_channel_alloc(struct krio_conn *conn, int cpu, int numa_node,
					bool with_stats);
void krio_channel_free(struct krio_channel *channel);

void krio_channel_bind(struct krio_channel *channel, struct krio_qp *qp)
	__must_hold(&channel->lock);
void krio_channel_unbind(struct krio_channel *channel) __must_hold(&channel->lock);
void krio_channel_forget(struct krio_channel *channel) __must_hold(&channel->lock);
void krio_channel_fold_counters(struct krio_channel *channel) __must_hold(&channel->lock);

struct krio_qp *krio_channel_qp(const struct krio_channel *channel) __must_hold(&channel->lock);
bool krio_channel_progress(struct krio_channel *channel) __must_hold(&channel->lock);
void krio_channel_yield(struct krio_channel *channel) __must_hold(&channel->lock);
int krio_channel_pause(struct krio_channel *channel, bool poll, unsigned int state, u64 until)
	__must_hold(&channel->lock);

void krio_channel_keep_ticking(struct krio_channel *channel) __must_hold(&channel->lock);

/* Only reads and writes count. */
static inline void krio_channel_record(struct krio_channel *channel, const struct krio_io *io,
				       int error) __must_hold(&channel->lock)
{
	if (unlikely(io->op >= KRIO_DIRECTIONS))
		return;
	if (likely(!error))
		krio_stats_add(&channel->stats[io->op], io);
	else
		channel->stats[io->op].errors++;
}

/*
 * The caller of @req, or of all requests if it is NULL, is leaving them to a
 * worker. If this returns true, the worker ends with krio_channel_end_orphans().
 */
bool krio_channel_orphan(struct krio_channel *channel, struct krio_req *req);
void krio_channel_end_orphans(struct krio_channel *channel);

/* These need no lock, and work in any context. */
void krio_channel_kick(struct krio_channel *channel);
void krio_channel_cancel(struct krio_channel *channel, int error);

#endif
