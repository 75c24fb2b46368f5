// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/anon_inodes.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "core/clock.h"
#include "main.h"
#include "pool.h"
#include "qp.h"
#include "uqueue.h"

struct ureq {
	struct krio_req req;	/* its buffer is NULL while it is free */
	u64 tag;
};

/* User space can change the area at any time: each field is read once. */
struct uqueue {
	struct krio_channel *channel;	/* its lock is the queue's */
	struct krio_file *file;
	struct krio_queue_area *area;
	const struct krio_submission *submissions;
	struct krio_completion *completions;
	struct krio_req *free;		/* a stack, for the cache's sake */
	u32 depth;
	u32 active;
	bool poll;
	bool holds_orphans;
	bool watched;			/* somebody polls the descriptor */
	struct list_head node;		/* in the file's list */
	struct work_struct work;
	struct ureq reqs[];
};

static int decode(struct uqueue *queue, const struct krio_submission *from, struct krio_req *req)
{
	const struct krio_identity *identity = &queue->file->conn->identity;
	u64 offset = READ_ONCE(from->offset), region_offset = READ_ONCE(from->region_offset);
	u32 length = READ_ONCE(from->length);
	u8 op = READ_ONCE(from->op);
	struct krio_region *region;

	req->io.op = op;
	req->io.offset = offset;
	req->io.length = length;
	if (unlikely(op > KRIO_OP_FLUSH || READ_ONCE(from->reserved)))
		return -EINVAL;
	if (unlikely(op != KRIO_OP_READ && !queue->file->writable))
		return -EROFS;
	if (unlikely(op == KRIO_OP_FLUSH))
		return offset || length || region_offset ? -EINVAL : 0;
	if (unlikely(!length || length > KRIO_MAX_RECORD ||
		     (offset | length | region_offset) & (identity->block_size - 1)))
		return -EINVAL;
	if (unlikely(offset > identity->size || length > identity->size - offset))
		return -ERANGE;
	region = krio_file_region(queue->file, READ_ONCE(from->region));
	if (unlikely(!region))
		return -ENOENT;
	if (unlikely(!krio_region_covers(region, region_offset, length,
					 op == KRIO_OP_READ ? KRIO_REGION_READ : KRIO_REGION_WRITE)))
		return -EFAULT;
	req->buffer = region->buffer;
	req->buffer_offset = region_offset;
	return 0;
}

static void submit(struct uqueue *queue, u32 count, u64 now)
{
	const struct krio_submission *from = queue->submissions;

	for (queue->active += count; count; count--, from++) {
		struct krio_req *req = queue->free;

		queue->free = req->next;
		container_of(req, struct ureq, req)->tag = READ_ONCE(from->tag);
		req->io.stamp[KRIO_STAMP_START] = now;
		req->io.flags = 0;
		req->error = decode(queue, from, req);
		if (likely(!req->error)) {
			krio_queue_submit(&queue->channel->queue, req);
		} else {
			req->status = 0;
			krio_req_push(&queue->channel->queue.done, req);
		}
	}
}

/* Hands over what is done, and returns how much that is. */
static u32 deliver(struct uqueue *queue)
{
	struct krio_channel *channel = queue->channel;
	struct krio_req *req;
	u32 count = 0;
	u64 now;

	if (!channel->queue.done.head)
		return 0;
	now = krio_stage_end(KRIO_STAGE_DELIVER);
	while ((req = krio_req_pop(&channel->queue.done))) {
		struct krio_completion *to = &queue->completions[count++];

		req->io.stamp[KRIO_STAMP_DELIVERED] = now;
		trace_krio_deliver(req);
		krio_channel_record(channel, &req->io, req->error);
		to->io = req->io;
		to->tag = container_of(req, struct ureq, req)->tag;
		to->error = req->error;
		to->status = req->status;
		req->buffer = NULL;
		req->next = queue->free;
		queue->free = req;
		queue->active--;
	}
	return count;
}

static bool enough(const struct uqueue *queue, u32 wanted)
{
	const struct krio_req *req = queue->channel->queue.done.head;

	for (wanted = min(wanted, queue->active); wanted && req; req = req->next)
		wanted--;
	return !wanted;
}

/* Leaves nothing unposted that has room, since nothing moves between calls. */
static void wait(struct uqueue *queue, u32 wanted, unsigned int state, u64 until)
{
	struct krio_channel *channel = queue->channel;

	for (;;) {
		bool busy = krio_channel_progress(channel);

		if (busy && channel->queue.pending.head)
			krio_channel_yield(channel);
		else if (enough(queue, wanted))
			return;
		else if (!busy && ((until && krio_cycles() >= until) ||
				   krio_channel_pause(channel, queue->poll, state, until)))
			return;
	}
}

static u64 deadline(const struct uqueue *queue, u64 now)
{
	u64 ns = READ_ONCE(queue->area->timeout_ns);

	/* More than two years is for ever. */
	if (likely(ns >> 56))
		return 0;
	return now + mul_u64_u32_div(ns, krio_clock_hz / MSEC_PER_SEC, NSEC_PER_MSEC);
}

static long enter(struct uqueue *queue, unsigned long argument)
{
	u32 count = argument & U16_MAX, wanted = argument >> 16;
	struct krio_channel *channel = queue->channel;
	u64 now = krio_cycles();
	long result = -EBUSY;

	if (unlikely(count > queue->depth || argument >> 16 > queue->depth))
		return -EINVAL;
	mutex_lock(&channel->lock);
	if (unlikely(count > queue->depth - queue->active))
		goto unlock;
	submit(queue, count, now);
	if (likely(queue->active))
		wait(queue, wanted, TASK_INTERRUPTIBLE, deadline(queue, now));
	result = deliver(queue);
	if (unlikely(READ_ONCE(queue->watched)) && queue->active) {
		struct krio_qp *qp = krio_channel_qp(channel);

		krio_channel_keep_ticking(channel);
		if (qp && !krio_qp_arm(qp))
			krio_channel_kick(channel);
	}
unlock:
	mutex_unlock(&channel->lock);
	return result;
}

static int get_counters(struct krio_channel *channel, struct krio_counters __user *to)
{
	struct krio_counters counters;

	mutex_lock(&channel->lock);
	counters = channel->counters;
	if (channel->qp)
		krio_counters_merge(&counters, &channel->qp->link.counters);
	mutex_unlock(&channel->lock);
	return copy_to_user(to, &counters, sizeof(counters)) ? -EFAULT : 0;
}

static long queue_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	struct uqueue *queue = filp->private_data;

	if (likely(command == KRIO_IOC_ENTER))
		return enter(queue, argument);
	if (command == KRIO_IOC_COUNTERS)
		return get_counters(queue->channel, (void __user *)argument);
	return -ENOTTY;
}

/* Calls arm the completion queue only once they know that somebody is watching. */
static __poll_t queue_poll(struct file *filp, poll_table *table)
{
	struct uqueue *queue = filp->private_data;
	struct krio_channel *channel = queue->channel;

	poll_wait(filp, &channel->waiters, table);
	/* Pairs with krio_channel_kick(). */
	smp_mb();
	if (!READ_ONCE(queue->watched)) {
		WRITE_ONCE(queue->watched, true);
		atomic_inc(&channel->events);
	}
	if (READ_ONCE(queue->active) && atomic_read(&channel->events) != READ_ONCE(channel->seen))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

static int queue_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct uqueue *queue = filp->private_data;

	return remap_vmalloc_range(vma, queue->area, vma->vm_pgoff);
}

static void free_queue(struct uqueue *queue)
{
	if (queue->channel) {
		krio_pool_close(queue->channel);
		krio_channel_free(queue->channel);
	}
	vfree(queue->area);
	kvfree(queue);
}

/* Commands in flight run their course, or end with their rail at the I/O timeout. */
static void close_work(struct work_struct *work)
{
	struct uqueue *queue = container_of(work, struct uqueue, work);
	struct krio_file *file = queue->file;

	mutex_lock(&queue->channel->lock);
	while (queue->active) {
		wait(queue, queue->active, TASK_IDLE, 0);
		deliver(queue);
	}
	mutex_unlock(&queue->channel->lock);
	if (queue->holds_orphans)
		krio_channel_end_orphans(queue->channel);

	mutex_lock(&file->lock);
	list_del(&queue->node);
	mutex_unlock(&file->lock);
	free_queue(queue);
	krio_file_put(file);
}

static int queue_release(struct inode *inode, struct file *filp)
{
	struct uqueue *queue = filp->private_data;

	queue->poll = false;
	queue->holds_orphans = krio_channel_orphan(queue->channel, NULL);
	if (queue->active)
		queue_work(krio_teardown_wq, &queue->work);
	else
		close_work(&queue->work);
	return 0;
}

static const struct file_operations queue_ops = {
	.owner		= THIS_MODULE,
	.release	= queue_release,
	.poll		= queue_poll,
	.mmap		= queue_mmap,
	.unlocked_ioctl	= queue_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

static struct uqueue *alloc_queue(struct krio_file *file, u32 depth)
{
	struct uqueue *queue = kvzalloc(struct_size(queue, reqs, depth), GFP_KERNEL_ACCOUNT);
	u32 i;

	if (!queue)
		return NULL;
	queue->area = vmalloc_user(KRIO_QUEUE_AREA_SIZE(depth));
	if (!queue->area) {
		kvfree(queue);
		return NULL;
	}
	queue->area->timeout_ns = KRIO_NO_TIMEOUT;
	queue->submissions = (struct krio_submission *)(queue->area + 1);
	queue->completions = (struct krio_completion *)(queue->submissions + depth);
	queue->file = file;
	queue->depth = depth;
	for (i = depth; i--;) {
		queue->reqs[i].req.next = queue->free;
		queue->free = &queue->reqs[i].req;
	}
	INIT_WORK(&queue->work, close_work);
	return queue;
}

int krio_uqueue_create(struct krio_file *file, const struct krio_queue_create __user *from)
{
	struct krio_queue_create request;
	struct krio_channel *channel;
	struct uqueue *queue;
	int fd;

	if (copy_from_user(&request, from, sizeof(request)))
		return -EFAULT;
	if (request.flags & ~KRIO_QUEUE_POLL || !request.depth || request.depth > KRIO_MAX_DEPTH)
		return -EINVAL;
	queue = alloc_queue(file, request.depth);
	if (!queue)
		return -ENOMEM;
	queue->poll = request.flags & KRIO_QUEUE_POLL;
	channel = krio_pool_open(file->conn, raw_smp_processor_id(), false);
	if (IS_ERR(channel)) {
		fd = PTR_ERR(channel);
		goto free;
	}
	queue->channel = channel;

	/* Another thread can use the descriptor at once, but its close needs the file's lock. */
	kref_get(&file->kref);
	list_add_tail(&queue->node, &file->queues);
	fd = anon_inode_getfd("[krio-queue]", &queue_ops, queue, O_RDWR | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	list_del(&queue->node);
	krio_file_put(file);
free:
	free_queue(queue);
	return fd;
}

bool krio_uqueues_use(struct krio_file *file, const struct krio_region *region)
{
	struct uqueue *queue;
	bool used = false;
	u32 i;

	list_for_each_entry(queue, &file->queues, node) {
		mutex_lock(&queue->channel->lock);
		for (i = 0; i < queue->depth; i++)
			used |= queue->reqs[i].req.buffer == region->buffer;
		mutex_unlock(&queue->channel->lock);
	}
	return used;
}
