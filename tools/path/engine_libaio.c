// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <libaio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fail.h"
#include "path/engine.h"

struct aio {
	io_context_t context;
	u32 added;
	/* The kernel copies an iocb when it is submitted, so each batch reuses them. */
	struct iocb iocbs[KRIO_MAX_DEPTH];
	struct iocb *batch[KRIO_MAX_DEPTH];
	struct io_event events[KRIO_MAX_DEPTH];
};

static int aio_create(struct engine_queue *queue)
{
	struct aio *aio = calloc(1, sizeof(*aio));
	int err;

	if (!aio)
		return fail_no_memory();
	err = io_setup((int)queue->depth, &aio->context);
	if (err) {
		free(aio);
		return fail(STATUS_CANNOT, "cannot set up libaio: %s; %s", strerror(-err),
			    err == -EAGAIN ? "raise the sysctl fs.aio-max-nr" :
					     "try --engine io_uring");
	}
	for (u32 i = 0; i < queue->depth; i++)
		aio->batch[i] = &aio->iocbs[i];
	queue->state = aio;
	return 0;
}

static void aio_add(struct engine_queue *queue, struct krio_req *req)
{
	struct aio *aio = queue->state;
	struct iocb *iocb = &aio->iocbs[aio->added++];

	io_prep_pread(iocb, queue->fd, queue->data + req->buffer_offset, req->io.length,
		      (long long)req->io.offset);
	if (req->io.op == KRIO_OP_WRITE)
		iocb->aio_lio_opcode = IO_CMD_PWRITE;
	iocb->data = req;
}

/* io_submit() stops at a request that it refuses, and names the error if that is the first. */
static void submit(struct engine_queue *queue, struct aio *aio)
{
	for (u32 next = 0; next < aio->added;) {
		int taken = io_submit(aio->context, aio->added - next, aio->batch + next);

		queue->system_calls++;
		if (taken > 0)
			next += taken;
		else
			engine_finish(queue, aio->iocbs[next++].data, taken ?: -EAGAIN);
	}
	aio->added = 0;
}

static int aio_enter(struct engine_queue *queue, u64 timeout_ns)
{
	struct aio *aio = queue->state;
	struct timespec timeout;
	int count;

	submit(queue, aio);
	if (queue->poll || queue->done.head)
		timeout_ns = 0;
	timeout = timespec_of(timeout_ns);
	count = io_getevents(aio->context, 1, queue->depth, aio->events,
			     timeout_ns == KRIO_NO_TIMEOUT ? NULL : &timeout);
	/* With a timeout of zero, the library sees an empty ring without the kernel. */
	queue->system_calls += timeout_ns || count;
	for (int i = 0; i < count; i++)
		engine_finish(queue, aio->events[i].data, (long)aio->events[i].res);
	return count < 0 && count != -EINTR ? count : 0;
}

static void aio_destroy(struct engine_queue *queue)
{
	struct aio *aio = queue->state;

	io_destroy(aio->context);
	free(aio);
}

const struct engine libaio_engine = {
	.name = "libaio",
	.create = aio_create,
	.add = aio_add,
	.enter = aio_enter,
	.destroy = aio_destroy,
};
