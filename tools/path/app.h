/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A worker that issues its I/O through libkrio, as an application would. */
#ifndef KRIO_PATH_APP_H
#define KRIO_PATH_APP_H

#include <libkrio.h>

#include "path/node.h"

struct app {
	struct krio_ioq *queue;
	int region;
	int fd;
};

int app_attach(struct app *app, const struct worker *worker, const struct buffer *buffer);
/* Also leaves the queue's counters in the worker's lane. */
void app_detach(struct app *app, const struct worker *worker);

/* A job never has more I/Os than the queue has room for. */
static inline void app_prep(const struct app *app, const struct krio_req *req)
{
	if (req->io.op == KRIO_OP_READ)
		krio_prep_read(app->queue, app->region, req->buffer_offset, req->io.length,
			       req->io.offset, (uintptr_t)req);
	else
		krio_prep_write(app->queue, app->region, req->buffer_offset, req->io.length,
				req->io.offset, (uintptr_t)req);
}

/* Submits and waits. A negative errno has also become the job's outcome. */
static inline int app_enter(const struct app *app, struct worker *worker,
			    const struct krio_completion **done)
{
	struct krio_job *job = &worker->job;
	int count;

	if (unlikely(!job->active)) {
		worker_pause(worker);
		return 0;
	}
	count = krio_submit_and_wait_timeout(app->queue, 1, job->gated ? worker_timeout_ns(worker) :
					     KRIO_NO_TIMEOUT, done);
	worker->lane->system_calls++;
	if (unlikely(count < 0))
		worker_abandon(worker, count);
	return count;
}

static inline struct krio_req *app_request(const struct krio_completion *done)
{
	return (struct krio_req *)(uintptr_t)done->tag;
}

/* Returns the completion's request, ready for krio_job_complete(). */
static inline struct krio_req *app_deliver(const struct krio_completion *done, u64 now)
{
	struct krio_req *req = app_request(done);

	node_take_stamps(&req->io, &done->io, now);
	req->error = done->error;
	req->status = (u16)done->status;
	return req;
}

#endif
