// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "admin.h"
#include "channel.h"
#include "conn.h"
#include "qp.h"

/*
 * Waits for @ticket or, if that is NULL, for the channel's only request.
 * Returns false if the rail has failed instead.
 */
static bool await(struct krio_rail *rail, struct krio_channel *channel, const u32 *ticket)
	__must_hold(&channel->lock)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(KRIO_ADMIN_TIMEOUT_MS);

	for (;;) {
		bool late = time_after(jiffies, deadline), busy = krio_channel_progress(channel);

		if (ticket ? krio_link_ticket_done(&channel->qp->link, *ticket) :
			     !!krio_req_pop(&channel->queue.done))
			return true;
		if (late)
			krio_rail_failf(rail, -ETIMEDOUT, "no answer came in %u ms on %s",
					KRIO_ADMIN_TIMEOUT_MS, channel->qp->link.where);
		if (krio_rail_failed(rail))
			return false;
		if (busy)
			krio_channel_yield(channel);
		else
			krio_channel_pause(channel, false, TASK_IDLE, 0);
	}
}

/* @req must last as long as the association: it may never come back. */
static int execute(struct krio_rail *rail, struct krio_channel *channel, struct krio_req *req,
		   struct krio_fault *fault)
{
	bool answered = false;

	mutex_lock(&channel->lock);
	if (!krio_rail_failed(rail)) {
		krio_queue_submit(&channel->queue, req);
		answered = await(rail, channel, NULL);
	}
	mutex_unlock(&channel->lock);
	return answered ? 0 : krio_fault_from(fault, &rail->fault);
}

int krio_admin_task(struct krio_rail *rail, enum krio_ctrl_task task, struct krio_fault *fault)
{
	struct krio_ctrl *ctrl = rail->ctrl;
	unsigned long start = jiffies;
	struct krio_req *req;
	int error = 0;

	rail->last_task = start;
	krio_ctrl_begin(ctrl, task);
	while (!error && (req = krio_ctrl_next(ctrl, jiffies_to_msecs(jiffies - start), fault))) {
		if (task == KRIO_CTRL_BRING_UP && fatal_signal_pending(current))
			return krio_fault(fault, -EINTR, "interrupted");
		if (ctrl->pause_ms)
			msleep(ctrl->pause_ms);
		error = execute(rail, rail->admin, req, fault);
		if (!error)
			error = krio_ctrl_complete(ctrl, fault);
	}
	return fault->error;
}

/* The server's timeout has room for two keep-alives to be late. */
unsigned long krio_admin_keep_alive_delay(const struct krio_rail *rail)
{
	return max_t(long, rail->last_task + msecs_to_jiffies(rail->ctrl->keep_alive_ms / 3) - jiffies,
		     0);
}

/* For long work on a rail that is not live yet, and so has no worker to do this. */
void krio_admin_stay_alive(struct krio_rail *rail)
{
	struct krio_fault fault = { };

	if (rail->state != KRIO_STATE_LIVE && !krio_admin_keep_alive_delay(rail) &&
	    krio_admin_task(rail, KRIO_CTRL_KEEP_ALIVE, &fault))
		krio_rail_fail(rail, &fault);
}

/*
 * Runs a work request, such as a registration, on the admin queue pair. Even
 * after an error the device is done with it, and the rail has then failed.
 */
int krio_admin_post(struct krio_rail *rail, struct ib_send_wr *wr)
{
	struct krio_channel *channel = rail->admin;
	struct krio_link *link = &rail->admin_qp->link;
	bool done = false;
	u32 ticket;

	/* Callers take turns, and a quarter of the send queue is the most that lingers. */
	mutex_lock(&channel->lock);
	if (!krio_rail_failed(rail)) {
		if (krio_link_post(link, wr, &ticket))
			krio_rail_fail(rail, &link->fault);
		done = await(rail, channel, &ticket);
		if (!done)
			krio_qp_halt(rail->admin_qp);
	}
	mutex_unlock(&channel->lock);
	return done ? 0 : -ECONNABORTED;
}

static int send_connect(struct krio_rail *rail, struct krio_qp *qp, struct krio_fault *fault)
{
	struct krio_channel *channel = rail->setup;
	int error;

	fault->step = "connecting an I/O queue";
	krio_ctrl_encode_connect(rail->ctrl, qp->qid, qp->link.size.depth, &rail->connect);
	mutex_lock(&channel->lock);
	krio_channel_bind(channel, qp);
	mutex_unlock(&channel->lock);

	error = execute(rail, channel, &rail->connect.req, fault);
	WRITE_ONCE(qp->refused, !error && rail->connect.req.error);

	mutex_lock(&channel->lock);
	krio_channel_forget(channel);
	mutex_unlock(&channel->lock);
	rail->failed_step = error ? fault->step : NULL;
	return error ? error : krio_ctrl_check_connect(rail->ctrl, &rail->connect, fault);
}

/*
 * Connects one more I/O queue pair. It stays in the pool for as long as the
 * association lasts, since NVMe lets a server end that with any of its queues.
 * One whose Connect is refused never was a queue.
 */
struct krio_qp *krio_admin_add_queue(struct krio_rail *rail, struct krio_fault *fault)
{
	struct krio_qp *qp = krio_qp_resolve(rail, rail->pool_size + 1, fault);
	int error;

	lockdep_assert_held(&rail->conn->lock);
	if (!qp)
		return NULL;
	error = krio_qp_connect(qp, fault);
	if (!error) {
		krio_ctrl_format(rail->ctrl, &rail->conn->identity, &qp->link);
		if (qp->link.format.protocol == KRIO_PROTOCOL_NVME)
			error = send_connect(rail, qp, fault);
	}
	if (error) {
		if (qp->established && !qp->refused)
			krio_rail_fail(rail, fault);
		krio_qp_free(qp);
		return NULL;
	}
	qp->link.counters = (struct krio_counters){ };
	qp->link.lacks_keys = rail->lacks_keys;
	list_add_tail(&qp->node, &rail->pool);
	rail->pool_size++;
	return qp;
}
