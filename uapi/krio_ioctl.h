/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause) */
/*
 * The ioctls of /dev/krio/NAME. Whatever they create ends with the open file.
 *
 * Every struct has one layout for 32-bit and 64-bit callers. Reserved fields
 * and unknown flags must be zero. Times are in cycles of the ordered counter.
 */
#ifndef _UAPI_KRIO_IOCTL_H
#define _UAPI_KRIO_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Changes when a struct here or a netlink attribute changes its meaning. */
#define KRIO_ABI		1

#define KRIO_MAX_CONNECTIONS	256
#define KRIO_MAX_RAILS		8	/* per connection */
#define KRIO_MAX_QUEUES		256	/* per connection */
#define KRIO_MAX_DEPTH		1024	/* I/Os in progress per queue */
#define KRIO_MAX_REGIONS	1024	/* per open file */
#define KRIO_MAX_REGION_SIZE	(64ULL << 30)
#define KRIO_MAX_RECORD		(1U << 30)

enum krio_op {
	KRIO_OP_READ,
	KRIO_OP_WRITE,
	KRIO_OP_FLUSH,
};

/* The boundaries of an I/O's stages: stage N runs from stamp N to N + 1. */
enum krio_stamp {
	KRIO_STAMP_START,	/* due, or submitted */
	KRIO_STAMP_SLOT,	/* its last command has a slot */
	KRIO_STAMP_PREPARED,	/* pinned, registered and encoded */
	KRIO_STAMP_POSTED,	/* the post call has returned */
	KRIO_STAMP_COMPLETED,	/* a poll has returned the completion */
	KRIO_STAMP_DELIVERED,	/* the caller has the data */
	KRIO_STAMPS
};

#define KRIO_IO_RETRIED		(1U << 0)

/**
 * struct krio_io - one I/O and its timing
 * @stamp: see enum krio_stamp
 * @interrupt: when the interrupt that woke the issuer came, or 0 if none did
 * @offset: on the target, in bytes
 * @length: in bytes
 * @op: enum krio_op
 * @flags: KRIO_IO_*
 * @cpu: where it was delivered; set in a run's samples only
 */
struct krio_io {
	__aligned_u64 stamp[KRIO_STAMPS];
	__aligned_u64 interrupt;
	__aligned_u64 offset;
	__u32 length;
	__u8 op;
	__u8 flags;
	__u16 cpu;
};

#define KRIO_INFO_WRITABLE	(1U << 0)
#define KRIO_INFO_MEMORY	(1U << 1)	/* the mem protocol */
#define KRIO_INFO_SOFT		(1U << 2)	/* a software RDMA device */

struct krio_info {
	__u32 abi;
	__u32 flags;
	__aligned_u64 size;
	__aligned_u64 clock_hz;
	__u32 block_size;
	__u32 max_transfer;	/* larger I/Os are split */
	__u32 queues;		/* how many the server granted */
	__s32 numa_node;	/* of the first rail's device, or -1 */
};

#define KRIO_REGION_READ	(1U << 0)	/* reads may land in it */
#define KRIO_REGION_WRITE	(1U << 1)	/* writes may come from it */
#define KRIO_REGION_DMABUF	(1U << 2)	/* @addr is an offset in @fd */

/*
 * @addr and @length are multiples of the block size. Errors: ENOMEM (also past
 * RLIMIT_MEMLOCK), EPERM (that limit is 0), EFAULT, EROFS, EMFILE (too many),
 * EOPNOTSUPP (the device cannot reach this dma-buf).
 */
struct krio_register {
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 flags;
	__s32 fd;
};

#define KRIO_QUEUE_POLL		(1U << 0)	/* spin instead of sleeping */

struct krio_queue_create {
	__u32 depth;
	__u32 flags;
};

/* A flush leaves everything but @op and @tag zero. */
struct krio_submission {
	__aligned_u64 tag;
	__aligned_u64 offset;
	__aligned_u64 region_offset;
	__u32 length;
	__u16 region;
	__u8 op;
	__u8 reserved;
};

struct krio_completion {
	struct krio_io io;
	__aligned_u64 tag;
	__s32 error;		/* 0 or a negative errno; no I/O is partial */
	__u32 status;		/* the server's NVMe status, if it gave one */
};

/* What a queue did, to be divided by its I/Os. */
struct krio_counters {
	__aligned_u64 commands;		/* on the wire, after splitting */
	__aligned_u64 bytes;		/* that those commands asked for */
	__aligned_u64 doorbells;	/* post calls, send and receive */
	__aligned_u64 completions;	/* completion queue entries */
	__aligned_u64 sleeps;
	__aligned_u64 retries;		/* I/Os issued again after a loss */
};

#define KRIO_NO_TIMEOUT		(~0ULL)

/*
 * A queue's descriptor maps, at offset 0, this header, then `depth`
 * submissions, then `depth` completions.
 */
struct krio_queue_area {
	__aligned_u64 timeout_ns;	/* of KRIO_IOC_ENTER's wait */
	__aligned_u64 reserved[7];
};

#define KRIO_QUEUE_AREA_SIZE(depth) \
	(sizeof(struct krio_queue_area) + \
	 (depth) * (sizeof(struct krio_submission) + sizeof(struct krio_completion)))

/*
 * KRIO_IOC_ENTER's argument. The call takes the first @submit submissions, or
 * none and fails; a bad one completes with an error. It then waits until @wait
 * I/Os are complete, none is in progress, the timeout passes or a signal comes,
 * and returns how many completions it put at the start of their array.
 */
#define KRIO_ENTER(submit, wait)	((submit) | (wait) << 16)

/*
 * Mapping one page of the node at this offset gives a struct krio_io
 * that describes the open file's latest read or write call.
 */
#define KRIO_MMAP_LAST_IO	(1ULL << 43)

enum krio_order {
	KRIO_ORDER_SEQ,		/* each thread walks its own part of the span */
	KRIO_ORDER_RAND,
	KRIO_ORDER_STRIDED,
};

#define KRIO_WORKLOAD_POLL	(1U << 0)
#define KRIO_WORKLOAD_VERIFY	(1U << 1)	/* lay and check the pattern */
#define KRIO_WORKLOAD_SAMPLES	(1U << 2)	/* keep every I/O's stamps */

#define KRIO_SHARE_ALL		1000000U
#define KRIO_INTERVAL_SHIFT	16

/**
 * struct krio_workload - what the threads of a run do together
 * @start: the first byte of the target that is used
 * @span: how many bytes are; sequences wrap at the end
 * @ios: the total over all threads, or 0 for no limit
 * @duration: no I/O starts later than this, or 0 for no limit
 * @interval: between one thread's I/Os, shifted left by KRIO_INTERVAL_SHIFT,
 *	or 0 to issue as fast as they complete
 * @stride: records between one thread's strided I/Os, or 0 for @threads
 * @seed: of the random order
 * @record: bytes per I/O
 * @depth: I/Os in progress per thread
 * @threads: how many there are
 * @order: enum krio_order
 * @write_share: how many I/Os in KRIO_SHARE_ALL are writes
 * @flags: KRIO_WORKLOAD_*
 */
struct krio_workload {
	__aligned_u64 start;
	__aligned_u64 span;
	__aligned_u64 ios;
	__aligned_u64 duration;
	__aligned_u64 interval;
	__aligned_u64 stride;
	__aligned_u64 seed;
	__u32 record;
	__u32 depth;
	__u32 threads;
	__u32 order;
	__u32 write_share;
	__u32 flags;
};

/* A thread's buffer holds `depth` records, this far apart. */
#define KRIO_RECORD_PITCH(record)	(((__u64)(record) + 63) & ~63ULL)

struct krio_run_thread {
	__aligned_u64 region_offset;
	__u32 region;
	__s32 cpu;		/* or -1 for one near the device */
};

/*
 * Starts a run and returns its id, under which netlink has the results until
 * the open file starts another or closes. Needs CAP_SYS_ADMIN. EBUSY: a run is
 * in progress here. ENOSPC: the connection has too few free queues.
 */
struct krio_run_start {
	struct krio_workload workload;
	__aligned_u64 threads;	/* address of an array of krio_run_thread */
};

struct krio_run_wait {
	__u32 timeout_ms;
	__u32 running;		/* out: threads that have not finished */
	__aligned_u64 ios;	/* out: so far */
};

/* Takes a thread's oldest samples. A thread pauses rather than drop one. */
struct krio_run_samples {
	__aligned_u64 samples;	/* address of an array of krio_io */
	__u32 count;
	__u32 thread;
};

#define KRIO_IOC_MAGIC		0xBA

#define KRIO_IOC_INFO		_IOR(KRIO_IOC_MAGIC, 0, struct krio_info)
/* Returns the region's handle. */
#define KRIO_IOC_REGISTER	_IOW(KRIO_IOC_MAGIC, 1, struct krio_register)
/* The argument is the handle. EBUSY while an I/O or a run uses the region. */
#define KRIO_IOC_UNREGISTER	_IO(KRIO_IOC_MAGIC, 2)
/*
 * Returns the queue's descriptor, which is readable when KRIO_IOC_ENTER may
 * have something to do. ENOSPC: the connection has no free queue.
 */
#define KRIO_IOC_QUEUE_CREATE	_IOW(KRIO_IOC_MAGIC, 3, struct krio_queue_create)
/*
 * The argument is 0 or KRIO_QUEUE_POLL: how read and write calls wait. It also
 * connects this CPU's queue, which the first such call would otherwise pay for.
 */
#define KRIO_IOC_SET_WAIT	_IO(KRIO_IOC_MAGIC, 4)
#define KRIO_IOC_RUN_START	_IOW(KRIO_IOC_MAGIC, 5, struct krio_run_start)
#define KRIO_IOC_RUN_WAIT	_IOWR(KRIO_IOC_MAGIC, 6, struct krio_run_wait)
/* Starts no more I/O; the threads finish once theirs is complete. */
#define KRIO_IOC_RUN_STOP	_IO(KRIO_IOC_MAGIC, 7)
/* Returns how many it took. */
#define KRIO_IOC_RUN_SAMPLES	_IOW(KRIO_IOC_MAGIC, 8, struct krio_run_samples)

/* On a queue's descriptor: */
#define KRIO_IOC_ENTER		_IO(KRIO_IOC_MAGIC, 16)
#define KRIO_IOC_COUNTERS	_IOR(KRIO_IOC_MAGIC, 17, struct krio_counters)

#endif /* _UAPI_KRIO_IOCTL_H */
