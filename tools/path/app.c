// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The app path: what an application pays to go through the kernel. */
#include <stdlib.h>
#include <unistd.h>

#include "base/fail.h"
#include "core/clock.h"
#include "path/app.h"

int app_attach(struct app *app, const struct worker *worker, const struct buffer *buffer)
{
	const struct round *round = worker->round;
	const struct node *node = node_of(worker->session);
	u32 flags = round->load.flags & KRIO_WORKLOAD_POLL ? KRIO_QUEUE_POLL : 0;
	int err, status = node_open_file(node, &app->fd);

	if (status)
		return status;
	status = node_register(round, buffer, app->fd, &app->region);
	if (!status) {
		err = krio_ioq_create(app->fd, round->load.depth, flags, &app->queue);
		if (!err)
			return 0;
		status = node_fail_queues(node, round, -err);
	}
	close(app->fd);
	return status;
}

void app_detach(struct app *app, const struct worker *worker)
{
	krio_ioq_counters(app->queue, &worker->lane->counters);
	krio_ioq_destroy(app->queue);
	krio_unregister(app->fd, app->region);
	close(app->fd);
}

static int app_prepare(struct worker *worker)
{
	int status;

	worker->state = malloc(sizeof(struct app));
	if (!worker->state)
		return fail_no_memory();
	status = app_attach(worker->state, worker, &worker->lane->buffer);
	if (status)
		free(worker->state);
	return status;
}

static void app_loop(struct worker *worker)
{
	const struct app app = *(struct app *)worker->state;
	struct krio_job *job = &worker->job;

	while (!krio_job_finished(job)) {
		const struct krio_completion *done;
		u64 now = krio_cycles();
		struct krio_req *req;
		int count;

		while ((req = krio_job_take(job, now)))
			app_prep(&app, req);
		count = app_enter(&app, worker, &done);
		if (unlikely(count < 0))
			return;
		now = krio_cycles();
		for (int i = 0; i < count; i++)
			krio_job_complete(job, app_deliver(&done[i], now));
	}
}

static void app_release(struct worker *worker)
{
	app_detach(worker->state, worker);
	free(worker->state);
}

static int app_run(struct session *session, struct round *round)
{
	static const struct worker_ops ops = { app_prepare, app_loop, app_release };

	return node_run_workers(session, round, &ops);
}

const struct path app_path = {
	.name = "app",
	.stages = STAGES_ALL,
	.open = node_open,
	.run = app_run,
	.read = node_read,
	.flush = node_flush,
	.close = node_close,
};
