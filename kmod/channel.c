// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "channel.h"
#include "conn.h"
#include "core/clock.h"
#include "main.h"
#include "qp.h"
#include "rail.h"

/*
 * While a channel is in use, a tick wakes its waiters to check their deadlines,
 * so that no wait has to start and stop a timer of its own.
 */
#define TICK_MS 100

static void tick(struct timer_list *timer)
{
	struct krio_channel *channel = container_of(timer, struct krio_channel, tick);

	WRITE_ONCE(channel->ticked, true);
	krio_channel_kick(channel);
}

struct krio_channel *krio_channel_alloc(struct krio_conn *conn, int cpu, int numa_node,
					bool with_stats)
{
	struct krio_channel *channel = kzalloc_node(sizeof(*channel), GFP_KERNEL, numa_node);

	if (!channel)
		return NULL;
	if (with_stats) {
		channel->stats = kvzalloc_node(KRIO_DIRECTIONS * sizeof(*channel->stats),
					       GFP_KERNEL, numa_node);
		if (!channel->stats) {
			kfree(channel);
			return NULL;
		}
	}
	mutex_init(&channel->lock);
	init_waitqueue_head(&channel->waiters);
	timer_setup(&channel->tick, tick, 0);
	channel->queue.hold = &conn->hold;
	channel->conn = conn;
	channel->cpu = cpu;
	return channel;
}

/* An interrupt for its former queue pair may still be kicking it. */
void krio_channel_free(struct krio_channel *channel)
{
	if (!channel)
		return;
	timer_delete_sync(&channel->tick);
	kfree(channel->spare);
	kvfree(channel->stats);
	kfree_rcu(channel, rcu);
}

void krio_channel_bind(struct krio_channel *channel, struct krio_qp *qp)
{
	lockdep_assert_held(&channel->lock);
	channel->qp = qp;
	channel->queue.link = &qp->link;
	rcu_assign_pointer(qp->owner, channel);
	/* An interrupt that is on its way may go to the former owner. */
	WRITE_ONCE(qp->armed, false);
	krio_channel_kick(channel);
}

/* Moves the queue pair's counters to the channel and, for I/O, to the rail. */
void krio_channel_fold_counters(struct krio_channel *channel)
{
	struct krio_qp *qp = channel->qp;

	lockdep_assert_held(&channel->lock);
	if (!qp)
		return;
	if (channel->stats) {
		lockdep_assert_held(&channel->conn->lock);
		krio_counters_merge(&channel->counters, &qp->link.counters);
		krio_counters_merge(&qp->rail->counters, &qp->link.counters);
	}
	qp->link.counters = (struct krio_counters){ };
}

void krio_channel_unbind(struct krio_channel *channel)
{
	krio_channel_fold_counters(channel);
	if (channel->qp)
		RCU_INIT_POINTER(channel->qp->owner, NULL);
	channel->qp = NULL;
	channel->queue.link = NULL;
}

/* Unbinds a rail's own channel, and drops the request that nobody waits for now. */
void krio_channel_forget(struct krio_channel *channel)
{
	krio_channel_unbind(channel);
	channel->queue.pending.head = NULL;
	channel->queue.done.head = NULL;
}

/* Nothing touches a queue pair of a rail that has failed, but its teardown. */
struct krio_qp *krio_channel_qp(const struct krio_channel *channel)
{
	struct krio_qp *qp = channel->qp;

	return likely(qp && !krio_rail_failed(qp->rail)) ? qp : NULL;
}

void krio_channel_kick(struct krio_channel *channel)
{
	atomic_inc_return(&channel->events);
	/* That was fully ordered: a waiter either sees the count or is seen here. */
	if (waitqueue_active(&channel->waiters))
		wake_up_all(&channel->waiters);
}

void krio_channel_cancel(struct krio_channel *channel, int error)
{
	cmpxchg(&channel->cancel, 0, error);
	krio_channel_kick(channel);
}

/* Whoever comes next may take the writes to be over, so they are held until they are. */
bool krio_channel_orphan(struct krio_channel *channel, struct krio_req *req)
{
	bool held;

	mutex_lock(&channel->lock);
	if (req)
		krio_queue_withdraw(&channel->queue, req, -EINTR);
	else
		krio_channel_cancel(channel, -ECANCELED);
	mutex_lock(&channel->conn->hold_lock);
	held = krio_queue_hold_orphans(&channel->queue, req, krio_cycles());
	mutex_unlock(&channel->conn->hold_lock);
	mutex_unlock(&channel->lock);
	return held;
}

void krio_channel_end_orphans(struct krio_channel *channel)
{
	mutex_lock(&channel->conn->hold_lock);
	krio_hold_release(channel->queue.hold);
	mutex_unlock(&channel->conn->hold_lock);
}

void krio_channel_keep_ticking(struct krio_channel *channel)
{
	if (likely(channel->ticking))
		return;
	channel->ticking = true;
	mod_timer(&channel->tick, jiffies + msecs_to_jiffies(TICK_MS));
}

/* A command is only late if its completion is not waiting in the queue. */
static void check_deadlines(struct krio_channel *channel, struct krio_qp *qp)
{
	const struct krio_conn *conn = channel->conn;
	u64 now = krio_cycles();

	WRITE_ONCE(channel->ticked, false);
	channel->ticking = false;
	if (!channel->stats)
		return;
	if (qp && krio_link_check_age(&qp->link, now, krio_ms_to_cycles(conn->io_timeout_ms)))
		krio_rail_fail(qp->rail, &qp->link.fault);
	krio_queue_expire(&channel->queue, now, krio_ms_to_cycles(conn->fail_after_ms));
}

/*
 * Posts what it can and polls once. Returns false if calling again would find
 * nothing new; requests may be done either way.
 */
bool krio_channel_progress(struct krio_channel *channel)
{
	struct krio_queue *queue = &channel->queue;
	struct krio_qp *qp;
	int count = 0;

	lockdep_assert_held(&channel->lock);
	channel->seen = atomic_read_acquire(&channel->events);
	if (unlikely(READ_ONCE(channel->cancel)))
		krio_queue_cancel(queue, channel->cancel);
	krio_channel_keep_ticking(channel);

	qp = krio_channel_qp(channel);
	if (likely(qp)) {
		if (queue->pending.head)
			count = krio_queue_issue(queue);
		if (likely(!count))
			count = krio_queue_reap(queue);
		if (unlikely(count < 0)) {
			krio_rail_fail(qp->rail, &qp->link.fault);
			return true;
		}
	}
	if (unlikely(READ_ONCE(channel->ticked)) && count < KRIO_BATCH) {
		check_deadlines(channel, qp);
		return true;
	}
	return count;
}

/* Lets the scheduler, recovery and readers of statistics in. */
void krio_channel_yield(struct krio_channel *channel)
{
	mutex_unlock(&channel->lock);
	cond_resched();
	mutex_lock(&channel->lock);
}

static void sleep_until(u64 until)
{
	s64 cycles = until - krio_cycles();
	ktime_t timeout;

	if (cycles <= 0)
		return;
	timeout = min_t(u64, cycles, krio_clock_hz) * NSEC_PER_SEC / krio_clock_hz;
	schedule_hrtimeout(&timeout, HRTIMER_MODE_REL);
}

static void sleep(struct krio_channel *channel, unsigned int state, u64 until)
{
	int seen = channel->seen;
	DEFINE_WAIT(wait);

	mutex_unlock(&channel->lock);
	prepare_to_wait(&channel->waiters, &wait, state);
	if (atomic_read(&channel->events) == seen) {
		if (until)
			sleep_until(until);
		else
			schedule();
	}
	finish_wait(&channel->waiters, &wait);
	cond_resched();
	mutex_lock(&channel->lock);
}

/*
 * Waits, unlocked, until progress may be possible or the counter reaches
 * @until, if that is not 0. With @poll it hardly waits at all, as long as there
 * is a queue pair to poll. Returns -EINTR for a signal that ends task @state.
 */
int krio_channel_pause(struct krio_channel *channel, bool poll, unsigned int state, u64 until)
{
	struct krio_qp *qp = krio_channel_qp(channel);

	if (qp && (poll || !krio_qp_arm(qp))) {
		cpu_relax();
		krio_channel_yield(channel);
	} else {
		if (qp)
			qp->link.counters.sleeps++;
		sleep(channel, state, until);
	}
	return signal_pending_state(state, current) ? -EINTR : 0;
}
