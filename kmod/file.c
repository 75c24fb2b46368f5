// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "core/clock.h"
#include "direct.h"
#include "file.h"
#include "main.h"
#include "pool.h"
#include "runner.h"
#include "uqueue.h"

#define SECTOR 512U

static void release(struct kref *kref)
{
	struct krio_file *file = container_of(kref, struct krio_file, kref);
	u32 i;

	for (i = 0; i < KRIO_MAX_REGIONS; i++)
		if (file->regions[i])
			krio_region_destroy(file->regions[i]);
	vfree(file->last_io);
	krio_conn_put(file->conn);
	kvfree(file);
}

void krio_file_put(struct krio_file *file)
{
	kref_put(&file->kref, release);
}

static void close_work(struct work_struct *work)
{
	struct krio_file *file = container_of(work, struct krio_file, work);

	if (file->run)
		krio_run_end(file->run);
	krio_file_put(file);
}

/* Takes over the caller's reference to @conn if it succeeds. */
int krio_file_open(struct file *filp, struct krio_conn *conn)
{
	struct krio_file *file;

	if (filp->f_mode & FMODE_WRITE && !conn->config.writable)
		return -EROFS;
	file = kvzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	if (!file)
		return -ENOMEM;
	file->conn = conn;
	file->readable = filp->f_mode & FMODE_READ;
	file->writable = filp->f_mode & FMODE_WRITE;
	mutex_init(&file->lock);
	INIT_LIST_HEAD(&file->queues);
	kref_init(&file->kref);
	INIT_WORK(&file->work, close_work);
	filp->private_data = file;
	krio_allow_o_direct(filp);
	return 0;
}

/* Only a run that is still going can take long to end. */
static int file_release(struct inode *inode, struct file *filp)
{
	struct krio_file *file = filp->private_data;

	if (file->run && krio_run_abort(file->run))
		queue_work(krio_teardown_wq, &file->work);
	else
		close_work(&file->work);
	return 0;
}

static ssize_t transfer(struct krio_file *file, enum krio_op op, unsigned long addr, size_t count,
			loff_t *position)
{
	const struct krio_identity *identity = &file->conn->identity;
	struct krio_io io = { .stamp[KRIO_STAMP_START] = krio_cycles(), .op = op };
	struct krio_io *last_io = READ_ONCE(file->last_io);
	ssize_t done;

	if (!count)
		return 0;
	if (*position >= identity->size)
		return op == KRIO_OP_READ ? 0 : -ENOSPC;
	if ((*position | count) & (identity->block_size - 1) ||
	    addr & (min(identity->block_size, SECTOR) - 1))
		return -EINVAL;
	io.offset = *position;
	io.length = min3((u64)count, identity->size - io.offset, (u64)MAX_RW_COUNT);
	done = krio_direct_io(file->conn, &io, addr, READ_ONCE(file->poll));
	if (done > 0)
		*position += done;
	if (last_io)
		*last_io = io;
	return done;
}

static int file_fsync(struct file *filp, loff_t start, loff_t end, int datasync)
{
	struct krio_io io = { .stamp[KRIO_STAMP_START] = krio_cycles(), .op = KRIO_OP_FLUSH };
	struct krio_file *file = filp->private_data;

	if (!file->conn->config.writable)
		return 0;
	return krio_direct_io(file->conn, &io, 0, READ_ONCE(file->poll));
}

static ssize_t file_read(struct file *filp, char __user *buffer, size_t count, loff_t *position)
{
	return transfer(filp->private_data, KRIO_OP_READ, (unsigned long)buffer, count, position);
}

static ssize_t file_write(struct file *filp, const char __user *buffer, size_t count,
			  loff_t *position)
{
	ssize_t done = transfer(filp->private_data, KRIO_OP_WRITE, (unsigned long)buffer, count,
				position);
	int error = done > 0 && filp->f_flags & O_DSYNC ? file_fsync(filp, 0, 0, 1) : 0;

	return error ? error : done;
}

static loff_t file_llseek(struct file *filp, loff_t offset, int whence)
{
	struct krio_file *file = filp->private_data;

	return fixed_size_llseek(filp, offset, whence, file->conn->identity.size);
}

/* The storage itself cannot be mapped. */
static int file_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct krio_file *file = filp->private_data;

	if (vma->vm_pgoff != KRIO_MMAP_LAST_IO >> PAGE_SHIFT)
		return -ENODEV;
	if (!READ_ONCE(file->last_io)) {
		void *page = vmalloc_user(PAGE_SIZE);

		if (!page)
			return -ENOMEM;
		if (cmpxchg(&file->last_io, NULL, page))
			vfree(page);
	}
	return remap_vmalloc_range(vma, file->last_io, 0);
}

static int get_info(const struct krio_conn *conn, struct krio_info __user *to)
{
	const struct krio_info info = {
		.abi = KRIO_ABI,
		.flags = (conn->config.writable ? KRIO_INFO_WRITABLE : 0) |
			 (conn->config.protocol == KRIO_PROTOCOL_MEM ? KRIO_INFO_MEMORY : 0) |
			 (conn->soft ? KRIO_INFO_SOFT : 0),
		.size = conn->identity.size,
		.clock_hz = krio_clock_hz,
		.block_size = conn->identity.block_size,
		.max_transfer = conn->max_transfer,
		.queues = conn->queues,
		.numa_node = conn->numa_node,
	};

	return copy_to_user(to, &info, sizeof(info)) ? -EFAULT : 0;
}

static int register_region(struct krio_file *file, const struct krio_register __user *from)
	__must_hold(&file->lock)
{
	struct krio_register request;
	struct krio_region *region;
	int handle = 0;

	if (copy_from_user(&request, from, sizeof(request)))
		return -EFAULT;
	if (request.flags & KRIO_REGION_WRITE && !file->writable)
		return -EROFS;
	if (request.flags & KRIO_REGION_READ && !file->readable)
		return -EBADF;
	while (file->regions[handle])
		if (++handle == KRIO_MAX_REGIONS)
			return -EMFILE;
	region = krio_region_create(file->conn, &request);
	if (IS_ERR(region))
		return PTR_ERR(region);
	/* Pairs with krio_file_region(). */
	smp_store_release(&file->regions[handle], region);
	return handle;
}

/*
 * Counting a region's users would make its queues share a cache line. Instead
 * the handle is withdrawn, and then each queue is searched under its lock.
 */
static int unregister_region(struct krio_file *file, unsigned long handle) __must_hold(&file->lock)
{
	struct krio_region *region = handle <= U32_MAX ? krio_file_region(file, handle) : NULL;

	if (!region)
		return -ENOENT;
	if (file->run && krio_run_uses(file->run, region))
		return -EBUSY;
	WRITE_ONCE(file->regions[handle], NULL);
	if (krio_uqueues_use(file, region)) {
		WRITE_ONCE(file->regions[handle], region);
		return -EBUSY;
	}
	krio_region_destroy(region);
	return 0;
}

static long locked_ioctl(struct krio_file *file, unsigned int command, unsigned long argument)
	__must_hold(&file->lock)
{
	void __user *pointer = (void __user *)argument;

	switch (command) {
	case KRIO_IOC_REGISTER:
		return register_region(file, pointer);
	case KRIO_IOC_UNREGISTER:
		return unregister_region(file, argument);
	case KRIO_IOC_QUEUE_CREATE:
		return krio_uqueue_create(file, pointer);
	case KRIO_IOC_RUN_START:
		return krio_run_start(file, pointer);
	case KRIO_IOC_RUN_STOP:
		return file->run ? krio_run_stop(file->run) : -ENOENT;
	case KRIO_IOC_RUN_SAMPLES:
		return file->run ? krio_run_read_samples(file->run, pointer) : -ENOENT;
	default:
		return -ENOTTY;
	}
}

static long file_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	struct krio_file *file = filp->private_data;
	long result;

	switch (command) {
	case KRIO_IOC_INFO:
		return get_info(file->conn, (void __user *)argument);
	case KRIO_IOC_SET_WAIT:
		if (argument & ~(unsigned long)KRIO_QUEUE_POLL)
			return -EINVAL;
		WRITE_ONCE(file->poll, argument);
		return PTR_ERR_OR_ZERO(krio_pool_shared(file->conn, false));
	case KRIO_IOC_RUN_WAIT:
		return krio_run_wait(file, (void __user *)argument);
	default:
		if (mutex_lock_killable(&file->lock))
			return -EINTR;
		result = locked_ioctl(file, command, argument);
		mutex_unlock(&file->lock);
		return result;
	}
}

const struct file_operations krio_file_ops = {
	.owner		= THIS_MODULE,
	.release	= file_release,
	.read		= file_read,
	.write		= file_write,
	.fsync		= file_fsync,
	.llseek		= file_llseek,
	.mmap		= file_mmap,
	.unlocked_ioctl	= file_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};
