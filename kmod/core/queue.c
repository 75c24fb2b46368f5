// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "clock.h"
#include "queue.h"

/* Ends @req, which is on no list, as soon as it has no command in flight. */
static void abandon(struct krio_queue *queue, struct krio_req *req, int error)
{
	req->error = error;
	req->status = 0;
	if (--req->commands)
		return;
	if (queue->link)
		krio_link_take_data(queue->link, req);
	krio_req_push(&queue->done, req);
}

/* Takes from the front what may not be posted; returns how many requests may then go. */
static u32 screen(struct krio_queue *queue)
{
	const struct krio_link *link = queue->link;
	u64 now = krio_cycles(), until = READ_ONCE(queue->hold->until);
	struct krio_req *req;

	if (!link->lacks_keys && now >= until) {
		queue->hold_ended = until;
		return ~0U;
	}
	while ((req = queue->pending.head) && !req->issued) {
		if (req->io.length && !req->buffer[link->rail].key)
			abandon(queue, krio_req_pop(&queue->pending), -EFAULT);
		else if (krio_hold_blocks(queue->hold, &req->io, now))
			krio_req_push(&queue->held, krio_req_pop(&queue->pending));
		else
			break;
	}
	return req ? 1 : 0;
}

/* Posts as much as the link has room for. */
int krio_queue_issue(struct krio_queue *queue)
{
	struct krio_link *link = queue->link;
	int error = 0;

	while (!error && queue->pending.head && krio_link_can_issue(link)) {
		u32 max_requests = ~0U;

		if (queue->hold &&
		    unlikely(READ_ONCE(queue->hold->until) != queue->hold_ended || link->lacks_keys))
			max_requests = screen(queue);
		if (max_requests)
			error = krio_link_issue(link, &queue->pending, max_requests);
	}
	return error;
}

static void widen_hold(struct krio_hold *hold, const struct krio_io *io, u64 now)
{
	bool fresh = now >= hold->until;

	if (fresh || io->offset < hold->start)
		WRITE_ONCE(hold->start, io->offset);
	if (fresh || io->offset + io->length > hold->end)
		WRITE_ONCE(hold->end, io->offset + io->length);
}

static void extend_hold(struct krio_hold *hold, const struct krio_io *io, u64 now, u64 hold_for)
{
	u64 *until = hold->orphans ? &hold->until_after_orphans : &hold->until;

	widen_hold(hold, io, now);
	if (now + hold_for > *until)
		krio_store_release(until, now + hold_for);
}

/* Holds the writes that are in flight on @queue, or @only if that is one and not NULL. */
bool krio_queue_hold_orphans(struct krio_queue *queue, const struct krio_req *only, u64 now)
{
	struct krio_hold *hold = queue->hold;
	bool found = false;
	u32 i;

	for (i = 0; queue->link && i < queue->link->size.depth; i++) {
		const struct krio_slot *slot = &queue->link->slots[i];

		if (!slot->awaits || slot->req->io.op != KRIO_OP_WRITE || (only && slot->req != only))
			continue;
		widen_hold(hold, &slot->req->io, now);
		if (!found && !hold->orphans++) {
			hold->until_after_orphans = hold->until;
			krio_store_release(&hold->until, ~0ULL);
		}
		found = true;
	}
	return found;
}

void krio_hold_release(struct krio_hold *hold)
{
	if (!--hold->orphans)
		WRITE_ONCE(hold->until, hold->until_after_orphans);
}

/* Prepares what waits in @list to start again, on a link that has other keys. */
static void restart(struct krio_queue *queue, struct krio_req_list *list,
		    struct krio_counters *counters, u64 now)
{
	struct krio_req_list waiting = *list;
	struct krio_req *req;

	list->head = NULL;
	while ((req = krio_req_pop(&waiting))) {
		if (req->issued || req->flags & KRIO_REQ_LOST) {
			req->io.flags |= KRIO_IO_RETRIED;
			counters->retries++;
		}
		req->flags &= ~KRIO_REQ_LOST;
		req->issued = 0;
		req->commands = 1;
		req->error = 0;
		req->status = 0;
		if (!req->stalled)
			req->stalled = now;
		if (req->flags & KRIO_REQ_ONE_SHOT)
			abandon(queue, req, -EAGAIN);
		else
			krio_req_push(list, req);
	}
}

/*
 * Takes back the requests of a link whose queue pair has been destroyed, and
 * holds the lost writes for @hold_for. A request with a one-shot key completes
 * with -EAGAIN, for its caller to register again.
 */
void krio_queue_detach(struct krio_queue *queue, u64 now, u64 hold_for)
{
	struct krio_link *link = queue->link;
	u32 i;

	for (i = 0; i < link->size.depth; i++) {
		struct krio_req *req = link->slots[i].req;

		if (!link->slots[i].awaits)
			continue;
		link->slots[i].awaits = 0;
		if (req->io.op == KRIO_OP_WRITE)
			extend_hold(queue->hold, &req->io, now, hold_for);
		req->flags |= KRIO_REQ_LOST;
		if (!--req->commands)
			krio_req_push(&queue->pending, req);
	}
	restart(queue, &queue->pending, &link->counters, now);
	restart(queue, &queue->held, &link->counters, now);
	queue->link = NULL;
}

/* Moves @list's requests to the pending ones, or fails those kept too long. */
static void release(struct krio_queue *queue, struct krio_req_list *list, u64 now, u64 patience)
{
	struct krio_req_list waiting = *list;
	struct krio_req *req;

	list->head = NULL;
	while ((req = krio_req_pop(&waiting))) {
		if (!req->stalled)
			req->stalled = now;
		if ((s64)(now - req->stalled) >= (s64)patience)
			abandon(queue, req, -ETIMEDOUT);
		else
			krio_req_push(&queue->pending, req);
	}
}

/*
 * To be called regularly. Gives held writes another try, and fails what has
 * waited @patience for them or for a link.
 */
void krio_queue_expire(struct krio_queue *queue, u64 now, u64 patience)
{
	if (!queue->link)
		release(queue, &queue->pending, now, patience);
	release(queue, &queue->held, now, patience);
}

static void withdraw(struct krio_queue *queue, struct krio_req_list *list,
		     const struct krio_req *only, int error)
{
	struct krio_req_list waiting = *list;
	struct krio_req *req;

	list->head = NULL;
	while ((req = krio_req_pop(&waiting))) {
		if (only && req != only)
			krio_req_push(list, req);
		else
			abandon(queue, req, error);
	}
}

/* Fails @req, or all if it is NULL, unless wholly posted. Commands in flight run their course. */
void krio_queue_withdraw(struct krio_queue *queue, struct krio_req *req, int error)
{
	withdraw(queue, &queue->pending, req, error);
	withdraw(queue, &queue->held, req, error);
}
