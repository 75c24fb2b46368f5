/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The threads of a round, for the paths that issue I/O from this process. */
#ifndef KRIO_WORKERS_H
#define KRIO_WORKERS_H

#include "path/path.h"

struct worker {
	struct session *session;
	const struct round *round;
	struct lane *lane;
	u32 thread;
	struct krio_job job;	/* initialised before prepare() */
	struct krio_req *reqs;	/* the job's, `depth` of them */
	void *state;		/* the path's */
};

/* All three run on the worker's own thread, bound to its lane's CPU. */
struct worker_ops {
	int (*prepare)(struct worker *worker);
	/* Drives the started job until krio_job_finished(). */
	void (*loop)(struct worker *worker);
	/* Undoes a prepare() that succeeded. */
	void (*release)(struct worker *worker);
};

/*
 * Prepares every worker, starts them together, and meanwhile ticks and reads
 * samples. Fills in each lane's statistics, outcome and CPU time.
 */
int workers_run(struct session *session, struct round *round, const struct worker_ops *ops);

/* Ends the job with @error, a negative errno, when its queue is of no more use. */
void worker_abandon(struct worker *worker, int error);

/* Nanoseconds until the job wants to issue again, or KRIO_NO_TIMEOUT. */
u64 worker_timeout_ns(const struct worker *worker);
/* With no I/O in progress: sleeps that long, unless the round polls. */
void worker_pause(const struct worker *worker);

#endif
