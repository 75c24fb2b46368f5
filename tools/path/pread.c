// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The pread path: plain system calls on the node, which pin and register for each I/O. */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fail.h"
#include "core/clock.h"
#include "module/statistics.h"
#include "path/node.h"

struct caller {
	struct krio_io *last;	/* the module's stamps of the latest call */
	int fd;
};

static int set_up(struct caller *caller, const struct worker *worker)
{
	bool poll = worker->round->load.flags & KRIO_WORKLOAD_POLL;

	if (ioctl(caller->fd, KRIO_IOC_SET_WAIT, poll ? KRIO_QUEUE_POLL : 0UL))
		return node_fail_queues(node_of(worker->session), worker->round, errno);
	caller->last = mmap(NULL, sizeof(*caller->last), PROT_READ, MAP_SHARED, caller->fd,
			    KRIO_MMAP_LAST_IO);
	if (caller->last == MAP_FAILED)
		return fail(STATUS_CANNOT, "cannot map the node's time stamps: %m");
	return 0;
}

static int pread_prepare(struct worker *worker)
{
	struct caller *caller = malloc(sizeof(*caller));
	int status;

	if (!caller)
		return fail_no_memory();
	worker->state = caller;
	status = node_open_file(node_of(worker->session), &caller->fd);
	if (!status) {
		status = set_up(caller, worker);
		if (!status)
			return 0;
		close(caller->fd);
	}
	free(caller);
	return status;
}

static void call(struct worker *worker, struct krio_req *req)
{
	const struct caller *caller = worker->state;
	void *data = worker->lane->buffer.data;
	struct krio_io *io = &req->io;
	ssize_t done;

	if (io->op == KRIO_OP_READ)
		done = pread(caller->fd, data, io->length, (off_t)io->offset);
	else
		done = pwrite(caller->fd, data, io->length, (off_t)io->offset);
	node_take_stamps(io, caller->last, krio_cycles());
	if (unlikely(done != io->length))
		req->error = done < 0 ? -errno : -EIO;
	if (unlikely(io->flags & KRIO_IO_RETRIED))
		worker->lane->counters.retries++;
	worker->lane->system_calls++;
	krio_job_complete(&worker->job, req);
}

static void pread_loop(struct worker *worker)
{
	while (!krio_job_finished(&worker->job)) {
		struct krio_req *req = krio_job_take(&worker->job, krio_cycles());

		if (req)
			call(worker, req);
		else
			worker_pause(worker);
	}
}

static void pread_release(struct worker *worker)
{
	struct caller *caller = worker->state;

	munmap(caller->last, sizeof(*caller->last));
	close(caller->fd);
	free(caller);
}

/* Callers share queues. The rails' counts are the round's if they carried its bytes and no more. */
static void take_counters(const struct node *node, struct round *round)
{
	struct krio_counters sum = { };
	u64 bytes = 0;

	for (u32 i = 0; i < node->after.rails.count; i++) {
		struct krio_counters moved = node->after.rails.rail[i].counters;

		counters_subtract(&moved, &node->before.rails.rail[i].counters);
		krio_counters_merge(&sum, &moved);
	}
	for (u32 i = 0; i < round->load.threads; i++)
		for (int op = 0; op < KRIO_DIRECTIONS; op++)
			bytes += round->lanes[i].stats[op].bytes;
	sum.retries = 0;
	if (sum.bytes == bytes)
		krio_counters_merge(&round->lanes[0].counters, &sum);
}

static int pread_run(struct session *session, struct round *round)
{
	static const struct worker_ops ops = { pread_prepare, pread_loop, pread_release };
	enum buffer_kind kind = round->lanes[0].buffer.kind;
	int status;

	if (round->load.depth > 1)
		return fail(STATUS_MISUSE,
			    "the pread path has one I/O in progress per thread, so it cannot keep a depth of %u; use more --threads, or --path app",
			    round->load.depth);
	if (kind == BUFFER_DMABUF || kind == BUFFER_CUDA)
		return fail(STATUS_CANNOT,
			    "the pread path pins ordinary pages, which a dma-buf or a GPU's memory is not; use --path app or bounce");
	status = node_run_workers(session, round, &ops);
	if (!status)
		take_counters(node_of(session), round);
	return status;
}

static int pread_open(const struct path *path, const struct target *target,
		      const struct connect_options *options, struct session **session)
{
	int status = node_open(path, target, options, session);

	/* Its callers share queues. */
	if (!status)
		(*session)->endpoint.max_threads = 0;
	return status;
}

const struct path pread_path = {
	.name = "pread",
	.stages = STAGES_ALL,
	.open = pread_open,
	.run = pread_run,
	.read = node_read,
	.flush = node_flush,
	.close = node_close,
};
