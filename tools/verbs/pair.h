/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A queue pair of libibverbs, with its connection manager id and its queue of requests. */
#ifndef KRIO_PAIR_H
#define KRIO_PAIR_H

#include <rdma/rdma_cma.h>

#include "core/handshake.h"
#include "core/queue.h"

struct association;

struct pair {
	struct krio_link link;
	struct krio_queue queue;
	struct association *association;
	bool armed;
	bool signalled;		/* @completions has an event to read */
	u64 system_calls;

	struct rdma_event_channel *events;
	struct rdma_cm_id *cm;
	struct ibv_comp_channel *completions;
	struct ibv_mr *rings;
	struct krio_cm_answer answer;
	struct krio_hold hold;
	u64 deadline_ns;	/* of the handshake */
	u16 qid;
};

/* Returns a pair that knows its device and its route, or NULL. */
struct pair *pair_resolve(struct association *association, u16 qid, struct krio_fault *fault);
int pair_connect(struct pair *pair, struct krio_fault *fault);
/* Frees all but the id, which holds the device's context. */
void pair_release(struct pair *pair);
void pair_free(struct pair *pair);

/* Ends the pair after a fault in its link. All its requests are then done, with an error. */
void pair_fail(struct pair *pair);
/* Returns when a completion may be there, or after @timeout_ns. */
void pair_sleep(struct pair *pair, u64 timeout_ns);
/* Fails the pair if the connection manager has news, which is never good. */
void pair_check_events(struct pair *pair);
/* Runs @req to its end, which may be a fault of the pair or an error of its own. */
int pair_execute(struct pair *pair, struct krio_req *req, u32 timeout_ms, struct krio_fault *fault);
/* The same for a work request of the caller's own, on an idle pair. */
int pair_execute_work(struct pair *pair, struct ibv_send_wr *wr, u32 timeout_ms,
		      struct krio_fault *fault);

/* Posts, polls once, and returns as krio_link_reap() does. */
static inline int pair_progress(struct pair *pair)
{
	int count = -EIO;

	if (likely(pair->queue.link)) {
		count = pair->queue.pending.head ? krio_queue_issue(&pair->queue) : 0;
		if (likely(!count))
			count = krio_queue_reap(&pair->queue);
	}
	if (unlikely(count < 0))
		pair_fail(pair);
	return count;
}

#endif
