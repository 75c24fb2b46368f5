// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* I/O queues. Submissions and completions stay in the area that the module maps. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libkrio.h"
#include "syscall.h"

struct krio_ioq {
	struct krio_queue_area *area;
	struct krio_submission *submissions;
	const struct krio_completion *completions;
	unsigned int prepared;
	unsigned int room;	/* depth, less what is prepared or in progress */
	unsigned int depth;
	int fd;
} __attribute__((aligned(128)));	/* no other thread's queue shares its cache lines */

int krio_ioq_create(int fd, unsigned int depth, unsigned int flags, struct krio_ioq **queue)
{
	struct krio_queue_create request = { .depth = depth, .flags = flags };
	struct krio_ioq *q = aligned_alloc(sizeof(*q), sizeof(*q));
	int err;

	if (!q)
		return -ENOMEM;
	q->fd = call_ioctl(fd, KRIO_IOC_QUEUE_CREATE, (uintptr_t)&request);
	if (q->fd < 0) {
		err = q->fd;
		goto free_queue;
	}
	q->area = mmap(NULL, KRIO_QUEUE_AREA_SIZE(depth), PROT_READ | PROT_WRITE, MAP_SHARED,
		       q->fd, 0);
	if (q->area == MAP_FAILED) {
		err = -errno;
		goto close_queue;
	}
	q->submissions = (struct krio_submission *)(q->area + 1);
	q->completions = (struct krio_completion *)(q->submissions + depth);
	q->prepared = 0;
	q->depth = depth;
	q->room = depth;
	*queue = q;
	return 0;

close_queue:
	close(q->fd);
free_queue:
	free(q);
	return err;
}

void krio_ioq_destroy(struct krio_ioq *queue)
{
	if (!queue)
		return;
	munmap(queue->area, KRIO_QUEUE_AREA_SIZE(queue->depth));
	close(queue->fd);
	free(queue);
}

int krio_ioq_fd(const struct krio_ioq *queue)
{
	return queue->fd;
}

int krio_ioq_counters(const struct krio_ioq *queue, struct krio_counters *counters)
{
	return call_ioctl(queue->fd, KRIO_IOC_COUNTERS, (uintptr_t)counters);
}

static inline int prep(struct krio_ioq *queue, enum krio_op op, int region, uint64_t region_offset,
		       uint32_t length, uint64_t offset, uint64_t tag)
{
	/* Cut to 16 bits, a wrong handle could name somebody's buffer. */
	if ((unsigned int)region > UINT16_MAX)
		return -ENOENT;
	if (!queue->room)
		return -EBUSY;
	queue->room--;
	queue->submissions[queue->prepared++] = (struct krio_submission){
		.tag = tag,
		.offset = offset,
		.region_offset = region_offset,
		.length = length,
		.region = (uint16_t)region,
		.op = op,
	};
	return 0;
}

int krio_prep_read(struct krio_ioq *queue, int region, uint64_t region_offset, uint32_t length,
		   uint64_t offset, uint64_t tag)
{
	return prep(queue, KRIO_OP_READ, region, region_offset, length, offset, tag);
}

int krio_prep_write(struct krio_ioq *queue, int region, uint64_t region_offset, uint32_t length,
		    uint64_t offset, uint64_t tag)
{
	return prep(queue, KRIO_OP_WRITE, region, region_offset, length, offset, tag);
}

int krio_prep_flush(struct krio_ioq *queue, uint64_t tag)
{
	return prep(queue, KRIO_OP_FLUSH, 0, 0, 0, 0, tag);
}

int krio_submit_and_wait_timeout(struct krio_ioq *queue, unsigned int wait, uint64_t timeout_ns,
				 const struct krio_completion **done)
{
	int count;

	if (wait > queue->depth)
		wait = queue->depth;
	queue->area->timeout_ns = timeout_ns;
	*done = queue->completions;
	count = call_ioctl(queue->fd, KRIO_IOC_ENTER, KRIO_ENTER(queue->prepared, wait));
	if (count >= 0) {
		queue->prepared = 0;
		queue->room += count;
	}
	return count;
}

int krio_submit_and_wait(struct krio_ioq *queue, unsigned int wait,
			 const struct krio_completion **done)
{
	return krio_submit_and_wait_timeout(queue, wait, KRIO_NO_TIMEOUT, done);
}

/* A signal does not end the wait: until the I/O ends, the buffer is the server's. */
static int do_one(struct krio_ioq *queue, enum krio_op op, int region, uint64_t region_offset,
		  uint32_t length, uint64_t offset)
{
	const struct krio_completion *done;
	int result;

	if (queue->room != queue->depth)
		return -EBUSY;
	result = prep(queue, op, region, region_offset, length, offset, 0);
	while (!result || result == -EINTR)
		result = krio_submit_and_wait(queue, 1, &done);
	if (result > 0)
		return done->error;
	/* If the module did not take it, it must not join the next batch. */
	queue->room += queue->prepared;
	queue->prepared = 0;
	return result;
}

int krio_read(struct krio_ioq *queue, int region, uint64_t region_offset, uint32_t length,
	      uint64_t offset)
{
	return do_one(queue, KRIO_OP_READ, region, region_offset, length, offset);
}

int krio_write(struct krio_ioq *queue, int region, uint64_t region_offset, uint32_t length,
	       uint64_t offset)
{
	return do_one(queue, KRIO_OP_WRITE, region, region_offset, length, offset);
}

int krio_flush(struct krio_ioq *queue)
{
	return do_one(queue, KRIO_OP_FLUSH, 0, 0, 0, 0);
}
