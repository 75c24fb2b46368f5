// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/topology.h>

#include "admin.h"
#include "core/clock.h"
#include "main.h"
#include "pool.h"
#include "qp.h"
#include "window.h"

#define ATTACH_RETRY_MS	500

/* A server gives up a silent host within two timeouts; the rest is for its disk. */
#define HOLD_TIMEOUTS	3
#define HOLD_MARGIN_MS	2000

static u64 cost(const struct krio_rail *rail, int cpu)
{
	int distance = 0;

	if (rail->conn->spread == KRIO_SPREAD_NUMA)
		distance = rail->numa_node == NUMA_NO_NODE ? REMOTE_DISTANCE :
			   node_distance(cpu_to_node(cpu), rail->numa_node);
	return krio_ctrl_cost(rail->ctrl, distance, rail->in_use);
}

/* @except has a bit for each rail that is out of the question. */
static struct krio_rail *choose_rail(const struct krio_conn *conn, int cpu, u32 except)
{
	struct krio_rail *best = NULL;
	u32 i;

	for (i = 0; i < conn->rail_count; i++) {
		struct krio_rail *rail = conn->rails[i];

		if (!(except & BIT(i)) && krio_rail_usable(rail) &&
		    rail->in_use < rail->ctrl->queues &&
		    (!best || cost(rail, cpu) < cost(best, cpu)))
			best = rail;
	}
	return best;
}

static struct krio_qp *idle_qp(struct krio_rail *rail)
{
	struct krio_qp *qp;

	list_for_each_entry(qp, &rail->pool, node)
		if (!rcu_access_pointer(qp->owner))
			return qp;
	return NULL;
}

static int attach_to(struct krio_channel *channel, struct krio_rail *rail)
	__must_hold(&channel->conn->lock)
{
	struct krio_fault fault = { };
	struct krio_qp *qp;

	qp = idle_qp(rail);
	if (!qp)
		qp = krio_admin_add_queue(rail, &fault);
	if (!qp) {
		strscpy(rail->message, fault.text, sizeof(rail->message));
		return fault.error;
	}
	rail->in_use++;
	mutex_lock(&channel->lock);
	krio_channel_bind(channel, qp);
	mutex_unlock(&channel->lock);
	return 0;
}

/*
 * Tries each rail that has room and no bit in @tried, the best first, and sets
 * the bits of those that give nothing. Returns a working rail's refusal if there
 * was one, or else -ENOLINK: recovery will bring a rail back.
 */
static int attach(struct krio_channel *channel, u32 *tried) __must_hold(&channel->conn->lock)
{
	struct krio_rail *rail;
	int result = -ENOLINK;

	while ((rail = choose_rail(channel->conn, channel->cpu, *tried))) {
		int error = attach_to(channel, rail);

		if (!error)
			return 0;
		if (!krio_rail_failed(rail))
			result = error;
		*tried |= BIT(rail->index);
	}
	return result;
}

/* Finds queue pairs for the channels that have none, without waiting here. */
void krio_pool_resume(struct krio_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (!conn->closed)
		mod_delayed_work(krio_wq, &conn->attach_work, 0);
}

/* A refusal can take seconds, so a rail that gives one is not asked again in this pass. */
void krio_pool_attach_work(struct work_struct *work)
{
	struct krio_conn *conn = container_of(to_delayed_work(work), struct krio_conn, attach_work);
	struct krio_channel *channel;
	u32 tried = 0;
	int error = 0;

	mutex_lock(&conn->lock);
	list_for_each_entry(channel, &conn->channels, node)
		if (!error && !channel->qp && !conn->closed)
			error = attach(channel, &tried);
	if (error && tried)
		queue_delayed_work(krio_wq, &conn->attach_work, msecs_to_jiffies(ATTACH_RETRY_MS));
	mutex_unlock(&conn->lock);
}

/* With @insist, a channel that is refused a queue pair opens too, and keeps asking. */
static struct krio_channel *open_channel(struct krio_conn *conn, int cpu, bool insist)
	__must_hold(&conn->lock)
{
	struct krio_rail *rail = choose_rail(conn, cpu, 0);
	struct krio_channel *channel;
	u32 tried = 0;
	int error;

	if (conn->closed)
		return ERR_PTR(-ENODEV);
	if (conn->channel_count >= conn->queues)
		return ERR_PTR(-ENOSPC);
	channel = krio_channel_alloc(conn, cpu, rail ? rail->numa_node : NUMA_NO_NODE, true);
	if (!channel)
		return ERR_PTR(-ENOMEM);
	error = attach(channel, &tried);
	if (error && error != -ENOLINK) {
		if (!insist) {
			krio_channel_free(channel);
			return ERR_PTR(error);
		}
		krio_pool_resume(conn);
	}
	list_add_tail(&channel->node, &conn->channels);
	conn->channel_count++;
	return channel;
}

struct krio_channel *krio_pool_open(struct krio_conn *conn, int cpu, bool for_run)
{
	struct krio_channel *channel;

	if (mutex_lock_killable(&conn->lock))
		return ERR_PTR(-EINTR);
	channel = open_channel(conn, cpu, false);
	if (!IS_ERR(channel))
		channel->for_run = for_run;
	mutex_unlock(&conn->lock);
	return channel;
}

void krio_pool_close(struct krio_channel *channel)
{
	struct krio_conn *conn = channel->conn;
	int i;

	mutex_lock(&conn->lock);
	mutex_lock(&channel->lock);
	if (channel->qp)
		channel->qp->rail->in_use--;
	krio_channel_unbind(channel);
	mutex_unlock(&channel->lock);
	for (i = 0; i < KRIO_DIRECTIONS; i++)
		krio_stats_merge(&conn->stats[i], &channel->stats[i]);
	list_del(&channel->node);
	conn->channel_count--;
	/* After a reconnect the server may have granted too few for all. */
	krio_pool_resume(conn);
	mutex_unlock(&conn->lock);
}

/*
 * Shared channels last as long as their connection, so they take only half the
 * queues of a named one. CPUs that come later double up.
 */
static struct krio_channel *add_shared(struct krio_conn *conn, int cpu, bool insist)
	__must_hold(&conn->lock)
{
	u32 limit = conn->temporary ? conn->queues : DIV_ROUND_UP(conn->queues, 2);
	struct krio_channel *channel = ERR_PTR(-ENOSPC);

	if (conn->shared_count < limit)
		channel = open_channel(conn, cpu, insist && !conn->shared_count);
	if (!IS_ERR(channel))
		conn->shared[conn->shared_count++] = channel;
	else if ((insist || PTR_ERR(channel) == -ENOSPC) && conn->shared_count)
		channel = conn->shared[cpu % conn->shared_count];
	if (IS_ERR(channel))
		return channel;
	/* Pairs with the lookup without the lock. */
	smp_store_release(&conn->by_cpu[cpu], channel);
	return channel;
}

struct krio_channel *krio_pool_shared(struct krio_conn *conn, bool insist)
{
	int cpu = raw_smp_processor_id();
	/* Pairs with add_shared(). */
	struct krio_channel *channel = smp_load_acquire(&conn->by_cpu[cpu]);

	if (likely(channel))
		return channel;
	if (mutex_lock_killable(&conn->lock))
		return ERR_PTR(-EINTR);
	channel = conn->by_cpu[cpu];
	if (!channel)
		channel = add_shared(conn, cpu, insist);
	mutex_unlock(&conn->lock);
	return channel;
}

/* A request comes back only when neither the device nor the server can touch its memory. */
static void detach(struct krio_channel *channel, u64 hold_for)
{
	u64 now;

	mutex_lock(&channel->lock);
	krio_qp_halt(channel->qp);
	krio_windows_free(channel->qp);
	now = krio_cycles();
	mutex_lock(&channel->conn->hold_lock);
	krio_queue_detach(&channel->queue, now, hold_for);
	mutex_unlock(&channel->conn->hold_lock);
	krio_channel_unbind(channel);
	krio_queue_expire(&channel->queue, now, krio_ms_to_cycles(channel->conn->fail_after_ms));
	krio_channel_kick(channel);
	mutex_unlock(&channel->lock);
}

/* Destroys the rail's I/O queue pairs. Their channels keep their requests. */
void krio_pool_destroy(struct krio_rail *rail)
{
	u64 hold_for = krio_ms_to_cycles(HOLD_TIMEOUTS * rail->ctrl->keep_alive_ms + HOLD_MARGIN_MS);
	struct krio_qp *qp, *next;

	/* A driver may take its time over each, so all start together. */
	list_for_each_entry(qp, &rail->pool, node)
		krio_qp_disconnect(qp);
	list_for_each_entry_safe(qp, next, &rail->pool, node) {
		struct krio_channel *channel =
			rcu_dereference_protected(qp->owner, lockdep_is_held(&rail->conn->lock));

		if (channel)
			detach(channel, hold_for);
		list_del(&qp->node);
		krio_qp_free(qp);
	}
	rail->pool_size = 0;
	rail->in_use = 0;
}
