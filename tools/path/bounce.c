// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The bounce path: the app path into a staging buffer, plus a copy. A write
 * pays for its copy in `prepare`, and a read in `deliver`.
 */
#include <stdlib.h>

#include "base/fail.h"
#include "core/clock.h"
#include "path/app.h"
#include "path/buffer.h"

struct bounce {
	struct app app;
	struct buffer staging;
	u64 copy_cycles[];	/* for each request, what its batch spent on copies */
};

static int bounce_prepare(struct worker *worker)
{
	struct bounce *bounce = calloc(1, sizeof(*bounce) + worker->round->load.depth * sizeof(u64));
	int status;

	if (!bounce)
		return fail_no_memory();
	worker->state = bounce;
	status = buffer_alloc_staging(&worker->lane->buffer,
				      worker->session->endpoint.rails[0].numa_node, &bounce->staging);
	if (!status)
		status = app_attach(&bounce->app, worker, &bounce->staging);
	if (status) {
		buffer_free(&bounce->staging);
		free(bounce);
	}
	return status;
}

static int copy(struct worker *worker, const struct krio_req *req)
{
	const struct bounce *bounce = worker->state;

	return buffer_stage(&worker->lane->buffer, &bounce->staging, req);
}

static void issue(struct worker *worker)
{
	struct bounce *bounce = worker->state;
	struct krio_req_list batch = { };
	u64 start = krio_cycles(), copied = start;
	struct krio_req *req;

	while ((req = krio_job_take(&worker->job, start))) {
		if (req->io.op == KRIO_OP_WRITE) {
			req->error = copy(worker, req);
			copied = krio_cycles();
		}
		if (req->error) {
			req->io.stamp[KRIO_STAMP_DELIVERED] = copied;
			krio_job_complete(&worker->job, req);
			break;
		}
		app_prep(&bounce->app, req);
		krio_req_push(&batch, req);
	}
	while ((req = krio_req_pop(&batch)))
		bounce->copy_cycles[req - worker->reqs] = copied - start;
}

static void deliver(struct worker *worker, const struct krio_completion *done)
{
	const struct bounce *bounce = worker->state;
	struct krio_req *req = app_request(done);
	bool lost = !done->error && req->io.op == KRIO_OP_READ && copy(worker, req);

	app_deliver(done, krio_cycles());
	if (lost)
		req->error = -EFAULT;
	/* The copies ran before the module gave it a slot: move them out of `queue`. */
	req->io.stamp[KRIO_STAMP_SLOT] -= bounce->copy_cycles[req - worker->reqs];
}

static void bounce_loop(struct worker *worker)
{
	const struct bounce *bounce = worker->state;
	struct krio_job *job = &worker->job;

	while (!krio_job_finished(job)) {
		const struct krio_completion *done;
		int count;

		issue(worker);
		count = app_enter(&bounce->app, worker, &done);
		if (count < 0)
			return;
		/* All are stamped before any is verified, so that no stage pays for that. */
		for (int i = 0; i < count; i++)
			deliver(worker, &done[i]);
		for (int i = 0; i < count; i++)
			krio_job_complete(job, app_request(&done[i]));
	}
}

static void bounce_release(struct worker *worker)
{
	struct bounce *bounce = worker->state;

	app_detach(&bounce->app, worker);
	buffer_free(&bounce->staging);
	free(bounce);
}

static int bounce_run(struct session *session, struct round *round)
{
	static const struct worker_ops ops = { bounce_prepare, bounce_loop, bounce_release };

	return node_run_workers(session, round, &ops);
}

const struct path bounce_path = {
	.name = "bounce",
	.stages = STAGES_ALL,
	.open = node_open,
	.run = bounce_run,
	.read = node_read,
	.flush = node_flush,
	.close = node_close,
};
