/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A path is one way to get a workload to a target. */
#ifndef KRIO_PATH_H
#define KRIO_PATH_H

#include "base/thread.h"
#include "core/job.h"
#include "target/target.h"

/* The local end of one rail. */
struct endpoint_rail {
	char device[64];
	u32 port;
	int numa_node;
	u32 mtu;
	u32 server_mtu;		/* or 0 */
	int gid_index;		/* or -1 */
	struct sockaddr_storage address;	/* the server's */
};

/* What a path learnt about its target. Unknown strings are empty. */
struct endpoint {
	u64 size;
	u32 block_size;
	u32 max_transfer;
	u32 max_threads;	/* 0: no limit */
	bool soft;		/* a software RDMA device */
	bool relaxed_ordering;
	bool hidden_calls;	/* a library makes system calls that the lanes do not count */
	const char *engine;	/* of the file and stock paths, or NULL */
	bool poll_queues;	/* with @engine: the latest round took no interrupts */
	char nqn[KRIO_NQN_LEN + 1];
	u32 nsid;
	char model[41];
	char serial[21];
	char firmware[9];
	u8 uuid[16];
	struct endpoint_rail rails[KRIO_MAX_RAILS];
	u32 rail_count;
};

enum buffer_kind {
	BUFFER_HOST,
	BUFFER_HUGE,
	BUFFER_DMABUF,
	BUFFER_CUDA,
};

/* One thread's `depth` records. Page-aligned, and a whole number of pages. */
struct buffer {
	enum buffer_kind kind;
	u64 size;
	void *data;		/* NULL if the CPU cannot reach it */
	int dmabuf;		/* or -1 */
	u64 device_address;	/* of CUDA memory */
	struct cuda_hold *cuda;	/* or NULL */
};

/* One thread of a round. The caller sets the first part, the path the rest. */
struct lane {
	int cpu;
	struct buffer buffer;

	struct krio_stats stats[KRIO_DIRECTIONS];
	struct krio_outcome outcome;
	struct krio_counters counters;	/* without commands if the path cannot count */
	u64 system_calls;
	u64 cpu_ns;
} OWN_LINES;

/* One uninterrupted run of a workload. */
struct round {
	struct krio_workload load;
	struct lane *lanes;	/* load.threads of them */
	u64 clock_hz;
	u64 reconnects;		/* out */

	/* Called every ROUND_TICK_MS, on the caller's thread; false stops the round. */
	bool (*tick)(struct round *round, u64 ios);
	/* With KRIO_WORKLOAD_SAMPLES, gets every I/O, on the caller's thread. */
	void (*samples)(struct round *round, u32 thread, const struct krio_io *ios, u32 count);
};

#define ROUND_TICK_MS 100
/* Often enough that a job's ring of samples does not fill at 10 million IOPS. */
#define ROUND_SAMPLE_MS 2

/* An outcome has this offset if a whole queue failed, and not one I/O. */
#define NO_OFFSET (~0ULL)

/* A path embeds this in its own state. */
struct session {
	const struct path *path;
	struct endpoint endpoint;
};

#define STAGES_ALL ((1U << KRIO_STAGES) - 1)

struct path {
	const char *name;
	u32 stages;		/* a bit for each enum krio_stage that it can see */

	/* @target is one that it reaches. @options says how many queues, and whether to write. */
	int (*open)(const struct path *path, const struct target *target,
		    const struct connect_options *options, struct session **session);
	/*
	 * Registers the buffers, runs, and releases them. An I/O error is not a
	 * failure here: it is in its lane's outcome, and stops the other lanes.
	 * A path that knows more about it leaves that with fail_record().
	 */
	int (*run)(struct session *session, struct round *round);
	/* Untimed, into any memory: for looking at a target before writing to it. */
	int (*read)(struct session *session, void *data, u64 offset, u32 length);
	int (*flush)(struct session *session);
	void (*close)(struct session *session);
};

extern const struct path kernel_path, bypass_path, app_path, pread_path, bounce_path;
extern const struct path file_path, stock_rdma_path, stock_tcp_path;

#endif
