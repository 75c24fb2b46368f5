// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/fail.h"
#include "base/units.h"
#include "core/clock.h"
#include "path/workers.h"

#define TICK_NS		(ROUND_TICK_MS * NSEC_PER_MSEC)
#define SAMPLE_NS	(ROUND_SAMPLE_MS * NSEC_PER_MSEC)
#define SAMPLE_BATCH	256

struct member {
	struct worker worker;
	struct crew *crew;
	pthread_t id;
} OWN_LINES;

struct crew {
	const struct worker_ops *ops;
	struct round *round;
	struct member *members;
	pthread_mutex_t lock;	/* guards the rest */
	pthread_cond_t changed;
	u32 threads;		/* that exist */
	u32 prepared;
	u32 finished;
	int status;
};

/* -1 leaves the thread where it is. */
static int bind_to_cpu(int cpu)
{
	cpu_set_t set;

	if (cpu < 0)
		return 0;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		return fail(STATUS_CANNOT, "could not run on CPU %d: %m; choose others with --cpus",
			    cpu);
	return 0;
}

static int init_job(struct worker *worker)
{
	const struct krio_workload *load = &worker->round->load;
	bool sampled = load->flags & KRIO_WORKLOAD_SAMPLES;
	struct krio_job_memory memory = {
		.reqs = alloc_lines(load->depth * sizeof(struct krio_req)),
		.req_size = sizeof(struct krio_req),
		.data = worker->lane->buffer.data,
		.stats = worker->lane->stats,
		.samples = sampled ? alloc_lines(KRIO_JOB_SAMPLES * sizeof(struct krio_io)) : NULL,
	};

	worker->reqs = memory.reqs;
	worker->job.mem = memory;
	if (!memory.reqs || (sampled && !memory.samples))
		return fail_no_memory();
	krio_job_init(&worker->job, load, worker->thread, &memory);
	worker->job.cpu = sched_getcpu();
	return 0;
}

static void stop_all(struct crew *crew)
{
	for (u32 i = 0; i < crew->threads; i++)
		krio_job_stop(&crew->members[i].worker.job);
}

/* Adds @arrivals to @count and waits until all have; returns the first failure. */
static int meet(struct crew *crew, u32 *count, u32 arrivals, int status)
{
	pthread_mutex_lock(&crew->lock);
	if (!crew->status)
		crew->status = status;
	*count += arrivals;
	if (*count == crew->threads)
		pthread_cond_broadcast(&crew->changed);
	while (*count < crew->threads)
		pthread_cond_wait(&crew->changed, &crew->lock);
	status = crew->status;
	pthread_mutex_unlock(&crew->lock);
	return status;
}

static void drive(struct crew *crew, struct worker *worker)
{
	u64 cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	krio_job_start(&worker->job, krio_cycles());
	crew->ops->loop(worker);
	worker->lane->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	worker->lane->outcome = worker->job.outcome;
	if (worker->job.outcome.error)
		stop_all(crew);
}

static void *work(void *argument)
{
	struct member *member = argument;
	struct worker *worker = &member->worker;
	struct crew *crew = member->crew;
	int status = bind_to_cpu(worker->lane->cpu);

	/* The default slack would make every I/O of a fixed rate 50 us late. */
	prctl(PR_SET_TIMERSLACK, 1UL);
	if (!status)
		status = init_job(worker);
	if (!status)
		status = crew->ops->prepare(worker);
	if (!meet(crew, &crew->prepared, 1, status))
		drive(crew, worker);
	/* Releasing now would disturb those that are still being timed. */
	meet(crew, &crew->finished, 1, 0);
	if (!status)
		crew->ops->release(worker);
	return NULL;
}

static void spawn(struct crew *crew, struct session *session)
{
	pthread_mutex_lock(&crew->lock);
	for (u32 i = 0; i < crew->round->load.threads && !crew->status; i++) {
		struct member *member = &crew->members[i];

		member->crew = crew;
		member->worker = (struct worker){ .session = session, .round = crew->round,
						  .lane = &crew->round->lanes[i], .thread = i };
		if (thread_start(&member->id, work, member))
			crew->status = fail(STATUS_CANNOT,
					    "could not start thread %u: %m; use fewer threads", i + 1);
		else
			crew->threads++;
	}
	pthread_mutex_unlock(&crew->lock);
}

/* Takes at most a ring's worth from each, so that a fast job cannot keep it here. */
static void read_samples(struct crew *crew)
{
	struct krio_io ios[SAMPLE_BATCH];

	for (u32 i = 0; i < crew->threads; i++) {
		u32 count = SAMPLE_BATCH;

		for (u32 taken = 0; count == SAMPLE_BATCH && taken < KRIO_JOB_SAMPLES;
		     taken += count) {
			count = krio_job_read_samples(&crew->members[i].worker.job, ios,
						      SAMPLE_BATCH);
			if (count)
				crew->round->samples(crew->round, i, ios, count);
		}
	}
}

static bool finished_by(struct crew *crew, u64 deadline)
{
	struct timespec until = timespec_of(deadline);
	bool finished;

	pthread_mutex_lock(&crew->lock);
	if (crew->finished < crew->threads)
		pthread_cond_clockwait(&crew->changed, &crew->lock, CLOCK_MONOTONIC, &until);
	finished = crew->finished == crew->threads;
	pthread_mutex_unlock(&crew->lock);
	return finished;
}

static void tick(struct crew *crew)
{
	u64 ios = 0;

	for (u32 i = 0; i < crew->threads; i++)
		ios += krio_job_progress(&crew->members[i].worker.job);
	if (crew->round->tick && !crew->round->tick(crew->round, ios))
		stop_all(crew);
}

static void supervise(struct crew *crew)
{
	bool sampled = crew->round->load.flags & KRIO_WORKLOAD_SAMPLES;
	u64 now = clock_ns(CLOCK_MONOTONIC), next_tick = now + TICK_NS;
	bool finished;

	do {
		finished = finished_by(crew, sampled ? now + SAMPLE_NS : next_tick);
		if (sampled)
			read_samples(crew);
		now = clock_ns(CLOCK_MONOTONIC);
		if (!finished && now >= next_tick) {
			tick(crew);
			next_tick = now + TICK_NS;
		}
	} while (!finished);
}

int workers_run(struct session *session, struct round *round, const struct worker_ops *ops)
{
	struct crew crew = {
		.ops = ops,
		.round = round,
		.members = alloc_lines(round->load.threads * sizeof(struct member)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};

	if (!crew.members)
		return fail_no_memory();
	spawn(&crew, session);
	if (!meet(&crew, &crew.prepared, 0, 0))
		supervise(&crew);
	for (u32 i = 0; i < crew.threads; i++) {
		pthread_join(crew.members[i].id, NULL);
		free(crew.members[i].worker.reqs);
		free(crew.members[i].worker.job.mem.samples);
	}
	free(crew.members);
	return crew.status;
}

void worker_abandon(struct worker *worker, int error)
{
	struct krio_outcome *outcome = &worker->job.outcome;

	if (outcome->error)
		return;
	outcome->error = error;
	outcome->error_offset = NO_OFFSET;
}

u64 worker_timeout_ns(const struct worker *worker)
{
	u64 due = krio_job_due(&worker->job), now;
	double ns;

	if (!due)
		return KRIO_NO_TIMEOUT;
	now = krio_cycles();
	if (due <= now)
		return 0;
	/* No longer than a tick, so that a stopped job is noticed. */
	ns = clock_to_ns((double)(due - now), worker->round->clock_hz) + 1;
	return ns < TICK_NS ? (u64)ns : TICK_NS;
}

void worker_pause(const struct worker *worker)
{
	u64 ns = worker_timeout_ns(worker);

	if (ns == KRIO_NO_TIMEOUT || worker->round->load.flags & KRIO_WORKLOAD_POLL)
		return;
	nanosleep(&(struct timespec){ .tv_nsec = (long)ns }, NULL);
	worker->lane->system_calls++;
}
