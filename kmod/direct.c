// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "core/clock.h"
#include "direct.h"
#include "main.h"
#include "pool.h"
#include "window.h"

/* A chunk for up to this many pages is kept for the channel's next call. */
#define SPARE_PAGES 64

enum phase {
	WAITING,	/* for a queue pair and a window */
	ISSUED,
	CLOSING,	/* complete, but the key may still be alive */
	FINISHED,
};

/*
 * As much of a call as one window shows. It is on the heap so that a caller who
 * is killed can leave it to a worker.
 */
struct chunk {
	struct krio_req req;
	struct krio_view view;
	struct krio_channel *channel;
	enum phase phase;
	bool abandoned;
	bool holds_orphan;
	u64 preparing;		/* cycles spent pinning and mapping */
	struct work_struct work;
	struct page **pages;
	struct scatterlist list[];
};

static void finish(struct chunk *chunk, int error)
{
	chunk->req.error = error;
	chunk->phase = FINISHED;
}

/* Waiting for a window is no stall; waiting for a rail or for a hold is. */
static void try_to_issue(struct chunk *chunk, struct krio_qp *qp)
{
	struct krio_channel *channel = chunk->channel;
	struct krio_req *req = &chunk->req;
	u64 now = krio_cycles(), stalled = req->stalled;
	int error = READ_ONCE(channel->cancel);

	if (error || chunk->abandoned) {
		finish(chunk, error ? error : -EINTR);
		return;
	}
	if (unlikely(!qp || krio_hold_blocks(channel->queue.hold, &req->io, now))) {
		if (!stalled)
			req->stalled = now;
		if (now - req->stalled >= krio_ms_to_cycles(channel->conn->fail_after_ms))
			finish(chunk, -ETIMEDOUT);
		return;
	}
	error = req->io.length ? krio_window_open(qp, &chunk->view) : 0;
	if (error) {
		if (error != -EBUSY)
			finish(chunk, error);
		return;
	}
	chunk->preparing += krio_cycles() - now;
	req->flags = req->io.length ? KRIO_REQ_ONE_SHOT : 0;
	krio_queue_submit(&channel->queue, req);
	req->stalled = stalled;
	chunk->phase = ISSUED;
}

/* A request that was lost with its queue pair has lost its window too, and starts again. */
static void try_to_close(struct chunk *chunk, struct krio_qp *qp)
{
	struct krio_req *req = &chunk->req;

	if (chunk->view.window && qp)
		krio_window_close(qp, &chunk->view, req->flags & KRIO_REQ_INVALIDATED);
	if (chunk->view.window)
		return;
	chunk->phase = FINISHED;
	/* Pages lost to a key that would not die were never unmapped, and so never synced. */
	if (unlikely(req->io.length && !chunk->view.count))
		req->error = -EIO;
	if (req->error != -EAGAIN)
		return;
	if (krio_cycles() - req->stalled < krio_ms_to_cycles(chunk->channel->conn->fail_after_ms))
		chunk->phase = WAITING;
	else
		req->error = -ETIMEDOUT;
}

/*
 * Whoever polls takes everybody's completions. The others need no kick: they
 * sleep only with the queue armed, so a completion has woken them already.
 * Returns whether the chunk has moved on.
 */
static bool step(struct chunk *chunk)
{
	enum phase before = chunk->phase;
	struct krio_channel *channel = chunk->channel;
	struct krio_req *req;

	while ((req = krio_req_pop(&channel->queue.done)))
		container_of(req, struct chunk, req)->phase = CLOSING;
	if (chunk->phase == CLOSING)
		try_to_close(chunk, krio_channel_qp(channel));
	if (chunk->phase != WAITING)
		return chunk->phase != before;
	try_to_issue(chunk, krio_channel_qp(channel));
	return chunk->phase != WAITING;
}

/* Returns false if a signal came first. */
static bool drive(struct chunk *chunk, bool poll, unsigned int state)
{
	struct krio_channel *channel = chunk->channel;
	int error = 0;

	mutex_lock(&channel->lock);
	step(chunk);
	while (!error && chunk->phase != FINISHED) {
		bool busy = krio_channel_progress(channel);

		if (!step(chunk) && !busy)
			error = krio_channel_pause(channel, poll, state, 0);
		else if (chunk->phase != FINISHED && need_resched())
			krio_channel_yield(channel);
	}
	mutex_unlock(&channel->lock);
	return !error;
}

static struct chunk *alloc_chunk(struct krio_channel *channel, int pages)
{
	struct chunk *chunk = pages <= SPARE_PAGES ? xchg(&channel->spare, NULL) : NULL;

	if (likely(chunk))
		return chunk;
	pages = max(pages, SPARE_PAGES);
	chunk = kmalloc(struct_size(chunk, list, pages) + pages * sizeof(*chunk->pages), GFP_KERNEL);
	if (!chunk)
		return NULL;
	chunk->channel = channel;
	chunk->pages = (struct page **)&chunk->list[pages];
	chunk->req.buffer = chunk->view.buffer;
	chunk->req.buffer_offset = 0;
	chunk->view.list = chunk->list;
	return chunk;
}

static void free_chunk(struct chunk *chunk)
{
	unpin_user_pages_dirty_lock(chunk->pages, chunk->view.count,
				    chunk->req.io.op == KRIO_OP_READ);
	if (chunk->view.count > SPARE_PAGES || cmpxchg(&chunk->channel->spare, NULL, chunk))
		kfree(chunk);
}

static void finish_abandoned(struct work_struct *work)
{
	struct chunk *chunk = container_of(work, struct chunk, work);
	struct krio_conn *conn = chunk->channel->conn;

	chunk->abandoned = true;
	drive(chunk, false, TASK_IDLE);
	if (chunk->holds_orphan)
		krio_channel_end_orphans(chunk->channel);
	free_chunk(chunk);
	krio_conn_put(conn);
}

static int pin(struct chunk *chunk, unsigned long addr, u32 length, int count)
{
	bool read = chunk->req.io.op == KRIO_OP_READ;
	int pinned = pin_user_pages_fast(addr & PAGE_MASK, count, read ? FOLL_WRITE : 0,
					 chunk->pages), i;
	u32 skip = offset_in_page(addr);

	if (pinned != count) {
		unpin_user_pages(chunk->pages, max(pinned, 0));
		return pinned < 0 ? pinned : -EFAULT;
	}
	sg_init_table(chunk->list, count);
	for (i = 0; i < count; i++, skip = 0) {
		u32 piece = min_t(u32, length, PAGE_SIZE - skip);

		sg_set_page(&chunk->list[i], chunk->pages[i], piece, skip);
		length -= piece;
	}
	chunk->view.count = count;
	chunk->view.direction = read ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
	return 0;
}

static struct chunk *make_chunk(struct krio_channel *channel, const struct krio_io *io,
				unsigned long addr)
{
	int count = io->length ? PFN_UP(offset_in_page(addr) + io->length) : 0, error;
	struct chunk *chunk = alloc_chunk(channel, count);

	if (!chunk)
		return ERR_PTR(-ENOMEM);
	chunk->req.io = *io;
	chunk->req.stalled = 0;
	chunk->view.count = 0;
	chunk->view.window = NULL;
	chunk->phase = WAITING;
	chunk->abandoned = false;
	error = count ? pin(chunk, addr, io->length, count) : 0;
	if (error) {
		kfree(chunk);
		return ERR_PTR(error);
	}
	chunk->preparing = krio_cycles() - io->stamp[KRIO_STAMP_START];
	return chunk;
}

/* Does all of @io, which fits a window, and gives it its stamps. */
static int do_chunk(struct krio_channel *channel, struct krio_io *io, unsigned long addr, bool poll)
{
	struct chunk *chunk = make_chunk(channel, io, addr);
	int error;

	if (IS_ERR(chunk))
		return PTR_ERR(chunk);
	if (!drive(chunk, poll, TASK_KILLABLE)) {
		chunk->holds_orphan = krio_channel_orphan(channel, &chunk->req);
		kref_get(&channel->conn->kref);
		INIT_WORK(&chunk->work, finish_abandoned);
		queue_work(krio_teardown_wq, &chunk->work);
		return -EINTR;
	}
	error = chunk->req.error;
	/* Pinning came before the wait for a slot, but belongs to `prepare`. */
	chunk->req.io.stamp[KRIO_STAMP_SLOT] -= chunk->preparing;
	if (trace_krio_deliver_enabled()) {
		chunk->req.io.stamp[KRIO_STAMP_DELIVERED] = krio_cycles();
		trace_krio_deliver(&chunk->req);
	}
	*io = chunk->req.io;
	free_chunk(chunk);
	io->stamp[KRIO_STAMP_DELIVERED] = krio_stage_end(KRIO_STAGE_DELIVER);
	return error;
}

/* Chunks go one after the other, so each stage of a call is the sum of theirs. */
static void add_chunk(struct krio_io *call, const struct krio_io *chunk)
{
	u64 wake = (call->interrupt ? call->stamp[KRIO_STAMP_COMPLETED] - call->interrupt : 0) +
		   (chunk->interrupt ? chunk->stamp[KRIO_STAMP_COMPLETED] - chunk->interrupt : 0);
	int i;

	for (i = KRIO_STAMP_SLOT; i < KRIO_STAMPS; i++)
		call->stamp[i] += chunk->stamp[i] - chunk->stamp[KRIO_STAMP_START];
	call->interrupt = wake ? call->stamp[KRIO_STAMP_COMPLETED] - wake : 0;
	call->flags |= chunk->flags;
}

/* How much of @length, from @addr on, one window shows. */
static u32 chunk_length(const struct krio_conn *conn, unsigned long addr, u32 length)
{
	u32 window = krio_window_pages(conn->mr_pages) << PAGE_SHIFT;

	return min_t(u32, length, round_down(window - offset_in_page(addr), conn->identity.block_size));
}

/* Does what follows the first *@done bytes of @io. */
static int do_rest(struct krio_channel *channel, struct krio_io *io, unsigned long addr, bool poll,
		   u32 *done)
{
	while (*done < io->length) {
		struct krio_io chunk = {
			.stamp[KRIO_STAMP_START] = io->stamp[KRIO_STAMP_DELIVERED],
			.offset = io->offset + *done,
			.length = chunk_length(channel->conn, addr + *done, io->length - *done),
			.op = io->op,
		};
		int error = fatal_signal_pending(current) ? -EINTR :
			    do_chunk(channel, &chunk, addr + *done, poll);

		if (error)
			return error;
		add_chunk(io, &chunk);
		*done += chunk.length;
	}
	return 0;
}

ssize_t krio_direct_io(struct krio_conn *conn, struct krio_io *io, unsigned long addr, bool poll)
{
	struct krio_channel *channel = krio_pool_shared(conn, true);
	u32 length = io->length, done = chunk_length(conn, addr, length);
	int error;

	if (IS_ERR(channel))
		return PTR_ERR(channel) == -ENOSPC ? -EBUSY : PTR_ERR(channel);
	io->length = done;
	error = do_chunk(channel, io, addr, poll);
	io->length = length;
	if (unlikely(error)) {
		memset64(io->stamp, io->stamp[KRIO_STAMP_START], KRIO_STAMPS);
		io->interrupt = 0;
		done = 0;
	} else {
		error = do_rest(channel, io, addr, poll, &done);
	}
	mutex_lock(&channel->lock);
	krio_channel_record(channel, io, error);
	mutex_unlock(&channel->lock);
	return done ? (ssize_t)done : error;
}
