// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The kernel path: the module's own threads issue the I/O, into this process's buffers. */
#include <libkrio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fail.h"
#include "base/units.h"
#include "module/statistics.h"
#include "path/node.h"

#define SAMPLE_BATCH	512

static int register_lanes(int fd, const struct round *round, struct krio_run_thread *threads,
			  u32 *registered)
{
	for (*registered = 0; *registered < round->load.threads; ++*registered) {
		const struct lane *lane = &round->lanes[*registered];
		int region, status = node_register(round, &lane->buffer, fd, &region);

		if (status)
			return status;
		threads[*registered] = (struct krio_run_thread){ .region = region, .cpu = lane->cpu };
	}
	return 0;
}

static int fail_start(const struct node *node, const struct round *round, int error)
{
	if (error == EPERM)
		return fail(STATUS_CANNOT,
			    "the kernel path needs CAP_SYS_ADMIN; run as root, or use --path app");
	if (error == EOPNOTSUPP && round->load.flags & KRIO_WORKLOAD_VERIFY)
		return fail(STATUS_CANNOT,
			    "the module's threads cannot read this buffer to verify it; use --path app or bounce");
	if (error == EINVAL)
		return fail(STATUS_CANNOT, "the module refused the workload or its CPUs");
	return node_fail_queues(node, round, error);
}

/* Takes at most a ring's worth, so that a fast thread cannot keep it here. */
static int take_samples(int fd, struct round *round, u32 thread)
{
	struct krio_io ios[SAMPLE_BATCH];
	struct krio_run_samples request = { (uintptr_t)ios, SAMPLE_BATCH, thread };
	int count = SAMPLE_BATCH;

	for (int taken = 0; count == SAMPLE_BATCH && taken < KRIO_JOB_SAMPLES; taken += count) {
		count = ioctl(fd, KRIO_IOC_RUN_SAMPLES, &request);
		if (count < 0)
			return fail(STATUS_CANNOT, "cannot take the run's samples: %m");
		if (count)
			round->samples(round, thread, ios, count);
	}
	return 0;
}

static int supervise(int fd, struct round *round)
{
	bool sampled = round->load.flags & KRIO_WORKLOAD_SAMPLES;
	struct krio_run_wait wait = { .timeout_ms = sampled ? ROUND_SAMPLE_MS : ROUND_TICK_MS,
				      .running = 1 };
	u64 ticked = clock_ns(CLOCK_MONOTONIC);
	int status = 0;

	while (!status && wait.running) {
		u64 now;

		if (ioctl(fd, KRIO_IOC_RUN_WAIT, &wait) && errno != EINTR)
			return fail(STATUS_CANNOT, "lost track of the run: %m");
		for (u32 i = 0; sampled && !status && i < round->load.threads; i++)
			status = take_samples(fd, round, i);
		now = clock_ns(CLOCK_MONOTONIC);
		if (!wait.running || (sampled && now - ticked < ROUND_TICK_MS * NSEC_PER_MSEC))
			continue;
		ticked = now;
		if (round->tick && !round->tick(round, wait.ios))
			ioctl(fd, KRIO_IOC_RUN_STOP, 0);
	}
	return status;
}

static int read_lane(const struct netlink_reply *reply, void *context)
{
	struct lane *lane = context;
	u32 error = 0;

	directions_read(reply, lane->stats);
	attr_take(lane->counters, reply->attr[KRIO_A_COUNTERS]);
	attr_take(lane->cpu_ns, reply->attr[KRIO_A_CPU_NS]);
	attr_take(lane->outcome.start, reply->attr[KRIO_A_START_CYCLES]);
	attr_take(lane->outcome.end, reply->attr[KRIO_A_END_CYCLES]);
	attr_take(error, reply->attr[KRIO_A_ERRNO]);
	attr_take(lane->outcome.error_offset, reply->attr[KRIO_A_ERROR_OFFSET]);
	attr_take(lane->outcome.error_status, reply->attr[KRIO_A_ERROR_STATUS]);
	lane->outcome.error = -(int)error;
	return 0;
}

static int collect(struct netlink *netlink, u32 run, u32 thread, struct lane *lane)
{
	struct nl_msg *request = netlink_request(netlink, KRIO_CMD_RUN_GET, 0, NULL);

	if (!request || nla_put_u32(request, KRIO_A_RUN_ID, run) ||
	    nla_put_u32(request, KRIO_A_THREAD, thread)) {
		nlmsg_free(request);
		return fail_no_memory();
	}
	return netlink_call(netlink, request, read_lane, lane);
}

static int run_threads(struct node *node, int fd, struct round *round,
		       const struct krio_run_thread *threads)
{
	struct krio_run_start start = { .workload = round->load, .threads = (uintptr_t)threads };
	int status, run = ioctl(fd, KRIO_IOC_RUN_START, &start);

	if (run < 0)
		return fail_start(node, round, errno);
	status = supervise(fd, round);
	for (u32 i = 0; !status && i < round->load.threads; i++)
		status = collect(&node->module.netlink, run, i, &round->lanes[i]);
	return status;
}

/* The round has an open file to itself: closing that ends it, whatever went wrong. */
static int run_round(struct node *node, struct round *round)
{
	struct krio_run_thread threads[KRIO_MAX_QUEUES];
	int fd, status = node_open_file(node, &fd);
	u32 registered;

	if (status)
		return status;
	status = register_lanes(fd, round, threads, &registered);
	if (!status)
		status = run_threads(node, fd, round, threads);
	while (registered)
		krio_unregister(fd, (int)threads[--registered].region);
	close(fd);
	return status;
}

static int kernel_run(struct session *session, struct round *round)
{
	struct node *node = node_of(session);
	int status = node_begin_round(node);

	if (!status)
		status = run_round(node, round);
	if (!status)
		node_end_round(node, round);
	return status;
}

const struct path kernel_path = {
	.name = "kernel",
	.stages = STAGES_ALL,
	.open = node_open,
	.run = kernel_run,
	.read = node_read,
	.flush = node_flush,
	.close = node_close,
};
