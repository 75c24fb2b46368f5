/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A queue of requests. It outlives the links that carry them: when one is lost,
 * its requests wait here for the next, or for their deadline.
 */
#ifndef KRIO_CORE_QUEUE_H
#define KRIO_CORE_QUEUE_H

#include "link.h"

/*
 * A lost write may still be running in the server, and must not land on top of
 * a later one. So until @until, no write may touch the bytes from @start to
 * @end. The same goes for an orphan: a write in flight whose caller has gone.
 * The queues of a connection share one hold, which one thread at a time changes.
 */
struct krio_hold {
	u64 until;
	u64 start;
	u64 end;
	u64 until_after_orphans;
	u32 orphans;		/* while there are any, @until is never */
};

struct krio_queue {
	struct krio_link *link;		/* or NULL */
	struct krio_req_list pending;
	struct krio_req_list done;	/* for the owner to take */
	struct krio_req_list held;
	struct krio_hold *hold;		/* or NULL, if nothing is ever retried */
	u64 hold_ended;			/* a value of its @until that has passed */
	u64 interrupt;			/* the owner stamps each one here */
};

static inline void krio_queue_submit(struct krio_queue *queue, struct krio_req *req)
{
	req->stalled = 0;
	req->issued = 0;
	req->commands = 1;
	req->error = 0;
	req->status = 0;
	krio_trace_submitted(req);
	krio_req_push(&queue->pending, req);
}

static inline bool krio_hold_blocks(const struct krio_hold *hold, const struct krio_io *io, u64 now)
{
	return io->op == KRIO_OP_WRITE && now < krio_load_acquire(&hold->until) &&
	       io->offset < READ_ONCE(hold->end) &&
	       io->offset + io->length > READ_ONCE(hold->start);
}

/* These two need a link, and return as krio_link_reap() does. */
int krio_queue_issue(struct krio_queue *queue);

static inline int krio_queue_reap(struct krio_queue *queue)
{
	return krio_link_reap(queue->link, &queue->done, &queue->interrupt);
}

void krio_queue_detach(struct krio_queue *queue, u64 now, u64 hold_for);
void krio_queue_expire(struct krio_queue *queue, u64 now, u64 patience);
void krio_queue_withdraw(struct krio_queue *queue, struct krio_req *req, int error);

static inline void krio_queue_cancel(struct krio_queue *queue, int error)
{
	krio_queue_withdraw(queue, NULL, error);
}

/* Returns whether it held anything, in which case krio_hold_release() must follow. */
bool krio_queue_hold_orphans(struct krio_queue *queue, const struct krio_req *only, u64 now);
void krio_hold_release(struct krio_hold *hold);

#endif
