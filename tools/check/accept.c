// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/kmod.h"
#include "check/accept.h"
#include "check/check.h"
#include "limits/ceiling.h"
#include "measure/lanes.h"
#include "measure/progress.h"
#include "measure/trial.h"
#include "module/diagnose.h"
#include "module/module.h"
#include "path/bypass.h"

/* No step pins more, so that the default memlock limit of 8 MiB will do. */
#define MOST_PINNED	(4U << 20)
#define SMALL_RECORD	4096U
#define SAMPLE_SIZE	(64U << 10)
#define READS		32
#define DEEP		128
#define FULL_THREADS	4
#define FULL_DEPTH	4
#define FULL_NS		(3 * NSEC_PER_SEC)
/* A step stops issuing after this, and an I/O that hangs fails soon after. */
#define STEP_NS		(2 * NSEC_PER_SEC)
#define TIMEOUT_MS	5000
#define HALF		0.5

#define FIX_SERVER "check the server, the route to it and the findings above, and read 'dmesg'"
#define FIX_MTU "give both ends and each switch between them the same MTU"
#define FIX_SLOW \
	"measure against 'krio serve --memory' to rule the server's disks out, then check the links on the way"
#define FIX_STACK \
	"read 'dmesg'; if the other stack passes, return this one's driver or OFED to the last good version"

/* One stack's way to the target. */
struct probe {
	struct findings *findings;
	const char *stack;
	struct contender contender;
	struct trial trial;
	struct bench bench;
	struct sample_streams no_samples;
	struct result result;		/* of the latest reads */
	char said[256];			/* by the latest step that passed */
	bool stopped;
};

struct reads {
	u32 record;
	u32 depth;
	u32 threads;
	u32 count;			/* or 0, for FULL_NS */
	enum wait_mode wait;
};

static u64 least(u64 a, u64 b)
{
	return a < b ? a : b;
}

/* No block is larger. */
static u32 small_record(const struct probe *probe)
{
	return least(SMALL_RECORD, probe->trial.endpoint.size);
}

/* Leaves the figures in @probe->result. */
static int run_reads(struct probe *probe, struct reads reads)
{
	struct workload *workload = &probe->bench.workload;
	struct trial *trial = &probe->trial;
	u32 record = reads.record ?: small_record(probe);
	int status;

	*workload = (struct workload)WORKLOAD_DEFAULT;
	workload->records = (struct sweep){ record, record };
	workload->depth = reads.depth ?: 1;
	workload->threads = reads.threads ?: 1;
	workload->total = (u64)reads.count * record;
	workload->time_ns = reads.count ? STEP_NS : FULL_NS;
	workload->wait = reads.wait ?: WAIT_SLEEP;
	status = workload_settle(workload, false) ?:
		 cpus_choose(&trial->endpoint, workload->threads, &workload->cpus) ?:
		 lanes_create(workload, record, &probe->bench.lanes);
	if (status)
		return status;
	status = trial_begin(trial, &probe->bench, record) ?:
		 trial_round(trial, &probe->bench, 1) ?: tally_finish(&trial->tally, &trial->endpoint);
	lanes_destroy(probe->bench.lanes, workload->threads);
	result_free(&probe->result);
	probe->result = trial->tally.result;
	result_init(&trial->tally.result);
	if (!status && (probe->result.retries || probe->result.reconnects))
		return fail(STATUS_FAULT, "the connection was lost, and reads had to be retried");
	return status;
}

#define SAY(probe, ...) (snprintf((probe)->said, sizeof((probe)->said), __VA_ARGS__), 0)

static int say_reads(struct probe *probe, const char *how)
{
	const struct result *result = &probe->result;

	return SAY(probe, "%llu reads of %s %s; mean %s", result->total.ios,
		   format_size(result->record).s, how,
		   format_ns(result->total.latency_ns[LATENCY_MEAN]).s);
}

static const struct fault uneven[] = {
	{ LEVEL_WARN, "path-mtu", "packets are shorter than they could be", FIX_MTU },
	{ LEVEL_FAIL, "path-mtu", "I/O that is longer than the server's MTU is lost", FIX_MTU },
};

static void check_mtus(struct probe *probe, const struct endpoint_rail *rail)
{
	if (!rail->mtu || !rail->server_mtu)
		return;
	if (rail->mtu == rail->server_mtu)
		found_ok(probe->findings, "path-mtu", probe->stack, "%u on %s and on the server",
			 rail->mtu, rail->device);
	else
		found(probe->findings, &uneven[rail->mtu > rail->server_mtu], probe->stack,
		      "the path from %s has MTU %u, and the server's port %u", rail->device,
		      rail->mtu, rail->server_mtu);
}

static int step_connect(struct probe *probe)
{
	const struct endpoint *endpoint = &probe->trial.endpoint;
	int status = trial_open(&probe->trial, &probe->bench);

	if (status)
		return status;
	for (u32 i = 0; i < endpoint->rail_count; i++)
		check_mtus(probe, &endpoint->rails[i]);
	return SAY(probe, "to %s through %s port %u; it has %s",
		   address_format(&endpoint->rails[0].address).s, endpoint->rails[0].device,
		   endpoint->rails[0].port, format_size(endpoint->size).s);
}

static int step_register(struct probe *probe)
{
	return run_reads(probe, (struct reads){ .count = 1, .wait = WAIT_POLL }) ?:
	       SAY(probe, "a read landed in a registered buffer");
}

static int step_poll(struct probe *probe)
{
	return run_reads(probe, (struct reads){ .count = READS, .wait = WAIT_POLL }) ?:
	       say_reads(probe, "by polling");
}

static int step_sleep(struct probe *probe)
{
	return run_reads(probe, (struct reads){ .count = READS }) ?:
	       say_reads(probe, "by interrupt");
}

static int step_sizes(struct probe *probe)
{
	u32 first = probe->trial.endpoint.block_size, last = first;

	for (u32 record = first; record <= least(MOST_PINNED, probe->trial.endpoint.size);
	     record *= 2) {
		int status = run_reads(probe, (struct reads){ .record = record, .count = 1 });

		if (status) {
			fail_prefix("at %s: ", format_size(record).s);
			return status;
		}
		last = record;
	}
	return SAY(probe, "each power of two from %s to %s", format_size(first).s,
		   format_size(last).s);
}

static int step_deep_queue(struct probe *probe)
{
	u32 depth = least(DEEP, MOST_PINNED / small_record(probe));

	return run_reads(probe, (struct reads){ .depth = depth, .count = 2 * depth }) ?:
	       say_reads(probe, "in a deep queue");
}

static int step_reconnect(struct probe *probe)
{
	trial_close(&probe->trial);
	return trial_open(&probe->trial, &probe->bench) ?:
	       run_reads(probe, (struct reads){ .count = 1 }) ?:
	       SAY(probe, "disconnected, connected again and read");
}

static int invalidate_user_keys(struct probe *probe)
{
	static u8 data[SMALL_RECORD];
	bool windowed;

	return bypass_cycle_keys(probe->trial.session, data, small_record(probe), READS, &windowed) ?:
	       SAY(probe, "%d reads, each registered and deregistered%s", READS,
		   windowed ? ", with a memory window bound and invalidated" :
			      "; the device offers no type 2 memory window");
}

/* The pread path does this for each I/O. The probe stays on it, so this step is the last. */
static int step_invalidate(struct probe *probe)
{
	if (probe->contender.entry->path == &bypass_path)
		return invalidate_user_keys(probe);
	trial_close(&probe->trial);
	return path_find("pread", &probe->contender.entry) ?:
	       trial_open(&probe->trial, &probe->bench) ?:
	       run_reads(probe, (struct reads){ .count = READS }) ?:
	       say_reads(probe, "each with a key registered and invalidated");
}

static const struct fault slow[] = {
	{ LEVEL_WARN, "bandwidth", "part of the link goes unused", FIX_SLOW },
	{ LEVEL_FAIL, "bandwidth", "most of the link goes unused", FIX_SLOW },
};

void check_bandwidth(struct findings *findings, const char *stack, const struct result *result)
{
	const struct result_ceiling *ceiling = &result->ceiling;
	struct text rate = format_bandwidth(result->total.bytes_per_second);
	const struct fault fine = { .level = LEVEL_OK, .check = "bandwidth" };

	if (isnan(ceiling->share))
		found_unknown(findings, "bandwidth", stack, "%s; %s", rate.s,
			      result->soft ? "a software device has no ceiling" :
			      result->loopback ? "loopback has no ceiling" :
				      "the ceiling is not known");
	else
		found(findings,
		      ceiling->share >= CEILING_PLAUSIBLE ? &fine : &slow[ceiling->share < HALF],
		      stack, "%s is %.0f%% of the ceiling, %s (%s-bound)", rate.s,
		      100 * ceiling->share,
		      format_bandwidth(ceiling->bytes_per_second).s, ceiling->bottleneck);
}

static int step_bandwidth(struct probe *probe)
{
	const struct endpoint *endpoint = &probe->trial.endpoint;
	u32 record = MOST_PINNED / FULL_THREADS / FULL_DEPTH;
	int status;

	while (record > endpoint->size)
		record /= 2;
	status = run_reads(probe, (struct reads){
		.record = record,
		.depth = FULL_DEPTH,
		.threads = least(FULL_THREADS, endpoint->max_threads ?: FULL_THREADS),
	});
	if (!status)
		check_bandwidth(probe->findings, probe->stack, &probe->result);
	return status;
}

static const struct step {
	struct fault fault;
	int (*run)(struct probe *probe);
} steps[] = {
	{ { LEVEL_FAIL, "connect", "this stack cannot reach the server", FIX_SERVER },
	  step_connect },
	{ { LEVEL_FAIL, "register", "no data can move", FIX_STACK }, step_register },
	{ { LEVEL_FAIL, "poll", "clients that poll fail", FIX_STACK }, step_poll },
	{ { LEVEL_FAIL, "sleep", "clients that wait for interrupts fail", FIX_STACK }, step_sleep },
	{ { LEVEL_FAIL, "sizes", "I/O of this size fails",
	    "if only large ones fail, compare the MTUs of both ends and of each switch" },
	    step_sizes },
	{ { LEVEL_FAIL, "deep-queue", "I/O fails under load",
	    "look for dropped packets in the counters of both ends and the switches" },
	    step_deep_queue },
	{ { LEVEL_FAIL, "reconnect", "clients do not survive an outage", FIX_STACK },
	  step_reconnect },
	{ { LEVEL_FAIL, "bandwidth", "I/O fails at full speed", FIX_SERVER }, step_bandwidth },
	{ { LEVEL_FAIL, "invalidate",
	    "clients that make a key for each I/O fail, as NVMe's, NFS's and Lustre's do",
	    FIX_STACK }, step_invalidate },
};

static void run_step(struct probe *probe, const struct step *step)
{
	const char *name = step->fault.check;

	probe->said[0] = '\0';
	if (probe->stopped || interrupted()) {
		found_unknown(probe->findings, name, probe->stack, "not tried");
	} else if (step->run(probe)) {
		found(probe->findings, &step->fault, probe->stack, "%s", fail_message());
		probe->stopped = true;
	} else if (probe->said[0]) {
		found_ok(probe->findings, name, probe->stack, "%s", probe->said);
	}
	fail_clear();
}

static void run_steps(struct probe *probe, bool bandwidth)
{
	for (const struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++)
		if (bandwidth || step->run != step_bandwidth)
			run_step(probe, step);
}

static const struct fault other_data = {
	LEVEL_FAIL, "same-data", "one stack delivers wrong data",
	"stop using this host's RDMA for data; check its IOMMU settings, driver and firmware",
};

static int sample(struct probe *probe, void *data, u32 length)
{
	struct session *session = probe->trial.session;

	return session->path->read(session, data, 0, length);
}

/* The user's stack reads before and after, since others may be writing. */
static void compare_data(struct probe *user, struct probe *kernel)
{
	static u8 data[3][SAMPLE_SIZE];
	u32 length = least(SAMPLE_SIZE, user->trial.endpoint.size);
	struct findings *findings = user->findings;

	if (user->stopped || kernel->stopped || interrupted())
		found_unknown(findings, "same-data", "both", "not tried");
	else if (sample(user, data[0], length) || sample(kernel, data[1], length) ||
		 sample(user, data[2], length))
		found(findings, &other_data, "both", "%s", fail_message());
	else if (memcmp(data[0], data[2], length) != 0)
		found_unknown(findings, "same-data", "both", "the target is being written");
	else if (memcmp(data[0], data[1], length) != 0)
		found(findings, &other_data, "both",
		      "the stacks read different bytes from the first %s", format_size(length).s);
	else
		found_ok(findings, "same-data", "both", "the stacks read the same %s",
			 format_size(length).s);
	fail_clear();
}

static void prepare(struct probe *probe, const struct target *target,
		    const struct connect_options *options, bool bandwidth)
{
	struct connect_options *own = &probe->bench.options;

	probe->contender.target = target;
	probe->trial.contender = &probe->contender;
	probe->bench.streams = &probe->no_samples;
	*own = *options;
	own->writable = false;
	own->queues = own->queues ?: bandwidth ? FULL_THREADS : 1;
	own->io_timeout_ms = own->io_timeout_ms ?: TIMEOUT_MS;
	own->fail_after_ms = own->fail_after_ms ?: TIMEOUT_MS;
}

/* Without root or a module there is nothing to judge; a module that will not load is a fault. */
static bool borrow_module(struct probe *kernel, struct module *module)
{
	static const struct fault will_not_load = {
		LEVEL_FAIL, "connect", "the kernel's stack cannot be used",
		"do as the finding says",
	};

	if (geteuid() || (!kmod_loaded(KRIO_FAMILY_NAME) && !module_is_installed()))
		found_unknown(kernel->findings, "connect", kernel->stack,
			      "the kernel's stack needs %s", geteuid() ? "root" : "krio.ko");
	else if (module_borrow(module))
		found(kernel->findings, &will_not_load, kernel->stack, "%s", fail_message());
	else
		return true;
	fail_clear();
	kernel->stopped = true;
	return false;
}

static void run_probes(struct probe *user, struct probe *kernel, bool bandwidth)
{
	struct module module;
	bool borrowed;

	run_steps(user, bandwidth);
	borrowed = borrow_module(kernel, &module);
	if (borrowed)
		run_steps(kernel, bandwidth);
	compare_data(user, kernel);
	trial_close(&kernel->trial);
	trial_close(&user->trial);
	if (borrowed)
		module_close(&module);
}

int check_target(struct findings *findings, const struct target *target,
		 const struct connect_options *options, bool bandwidth)
{
	struct clock_info clock;
	struct probe *probes;
	int status = clock_calibrate(&clock);

	if (status)
		return status;
	probes = calloc(2, sizeof(*probes));
	if (!probes)
		return fail_no_memory();
	for (int i = 0; i < 2; i++) {
		probes[i].findings = findings;
		probes[i].stack = i ? "kernel" : "user";
		status = status ?: path_find(i ? "kernel" : "bypass", &probes[i].contender.entry);
		probes[i].bench.hz = clock.hz;
		prepare(&probes[i], target, options, bandwidth);
	}
	interrupt_catch();
	if (!status)
		run_probes(&probes[0], &probes[1], bandwidth);
	progress_clear();
	result_free(&probes[0].result);
	result_free(&probes[1].result);
	free(probes);
	return interrupted() ? fail_interrupted() : status;
}
