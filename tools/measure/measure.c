// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/ctrl.h"
#include "core/version.h"
#include "measure/contention.h"
#include "measure/guard.h"
#include "measure/lanes.h"
#include "measure/progress.h"
#include "measure/trial.h"
#include "result/host.h"

/* A start in whole seconds may be this old. */
#define START_GRACE_NS		NSEC_PER_SEC
/* Other load is watched for a tenth of the measured time, up to this. */
#define CONTENTION_SECONDS	0.1

struct campaign {
	struct bench bench;
	struct result_set *set;
	bool take_turns;	/* several paths are exclusive */
	bool measured;		/* from then on, none is left out */
	u32 contenders;
	u32 count;		/* of those that are still in */
	struct trial trials[];
};

#define for_each_trial(trial, campaign) \
	for (struct trial *trial = (campaign)->trials; \
	     trial < (campaign)->trials + (campaign)->count; trial++)

static void note_start(struct result_set *set)
{
	time_t now = (time_t)(clock_ns(CLOCK_REALTIME) / NSEC_PER_SEC);
	struct tm utc;

	strftime(set->started, sizeof(set->started), "%FT%TZ", gmtime_r(&now, &utc));
}

int measure_begin(struct result_set *set)
{
	*set = (struct result_set){ .schema = RESULT_SCHEMA, .version = KRIO_VERSION };
	note_start(set);
	return clock_calibrate(&set->clock) ?: host_info_read(&set->host);
}

static bool takes_turns(const struct campaign *campaign, const struct trial *trial)
{
	return campaign->take_turns && trial->contender->entry->exclusive;
}

static void end_turn(const struct campaign *campaign, struct trial *trial)
{
	if (takes_turns(campaign, trial))
		trial_close(trial);
}

/* Among several, the message says whose failure it is. */
static int blame(const struct campaign *campaign, const struct trial *trial, int status)
{
	const struct contender *contender = trial->contender;

	if (status && campaign->contenders > 1)
		fail_prefix("%s%s%s: ", contender->label, contender->label[0] ? " " : "",
			    contender->entry->path->name);
	return status;
}

/* Applies @step to each trial. One that is optional and cannot run drops out. */
static int step_all(struct campaign *campaign,
		    int (*step)(struct campaign *campaign, struct trial *trial))
{
	for (u32 i = 0; i < campaign->count && !interrupted();) {
		struct trial *trial = &campaign->trials[i];
		int status = step(campaign, trial);

		end_turn(campaign, trial);
		if (!status) {
			i++;
			continue;
		}
		if (!trial->contender->optional || status == STATUS_FAULT || campaign->measured ||
		    campaign->count == 1)
			return blame(campaign, trial, status);
		TEXT_COPY(trial->contender->left_out, fail_message());
		fail_clear();
		trial_close(trial);
		memmove(trial, trial + 1, (--campaign->count - i) * sizeof(*trial));
	}
	return interrupted() ? fail_interrupted() : 0;
}

static bool leads_target(const struct campaign *campaign, const struct trial *trial)
{
	return trial == campaign->trials || trial[-1].target_number != trial->target_number;
}

/* Plans every record size, so that none is refused after I/O has begun. */
static int plan_all(const struct bench *bench, const struct trial *trial, u64 *widest_span)
{
	const struct sweep *sweep = &bench->workload.records;
	struct krio_workload load;

	*widest_span = 0;
	for (u32 record = sweep->first; record; record = sweep_next(sweep, record)) {
		int status = workload_plan(&bench->workload, record, &trial->endpoint, bench->hz,
					   &load);

		if (status)
			return status;
		if (load.span > *widest_span)
			*widest_span = load.span;
	}
	return 0;
}

/* A memory server, which alone has blocks of one byte, holds nobody's data. */
static bool needs_guard(const struct workload *workload, const struct trial *trial)
{
	enum target_kind kind = trial->contender->target->kind;

	return workload_writes(workload) && workload->op != OP_CREATE && !workload->force &&
	       kind != TARGET_MEM && !(kind == TARGET_CONNECTION && trial->endpoint.block_size == 1);
}

/* If a target's first path cannot get this far, the fault is not the path's. */
static int prepare(struct campaign *campaign, struct trial *trial)
{
	const struct workload *workload = &campaign->bench.workload;
	bool leads = leads_target(campaign, trial);
	u64 span;
	int status;

	progress_show("Opening %s", trial->contender->target->text);
	status = trial_open(trial, &campaign->bench);
	status = status ?: plan_all(&campaign->bench, trial, &span);
	if (!status && leads && needs_guard(workload, trial))
		status = guard_check(trial->session, trial->contender->target->text,
				     workload->offset, span);
	if (status && leads)
		trial->contender->optional = false;
	return status;
}

static int place_threads(struct campaign *campaign)
{
	struct workload *workload = &campaign->bench.workload;
	int status;

	if (workload->cpus.count > workload->threads)
		workload->cpus.count = workload->threads;
	status = workload->cpus.count ? cpus_check(&workload->cpus) :
		 cpus_choose(&campaign->trials[0].endpoint, workload->threads, &workload->cpus);
	if (status)
		return status;
	if (workload->wait == WAIT_DEFAULT)
		workload->wait = cpus_can_poll(&workload->cpus, workload->threads) ? WAIT_POLL :
										     WAIT_SLEEP;
	usage_open(&campaign->bench.meter, &workload->cpus);
	return 0;
}

static int check_start(u64 start)
{
	u64 now = clock_ns(CLOCK_REALTIME);

	if (start && now > start + START_GRACE_NS)
		return fail(STATUS_CANNOT,
			    "the time of --start-at passed %s ago; give a later one, and check this host's clock",
			    format_ns((double)(now - start)).s);
	return 0;
}

static int await_start(u64 start)
{
	int status = check_start(start);
	u64 now;

	while (!status && (now = clock_ns(CLOCK_REALTIME)) < start) {
		u64 tick = ROUND_TICK_MS * NSEC_PER_MSEC;

		progress_show("Starting in %llu s", (start - now) / NSEC_PER_SEC + 1);
		nanosleep(&(struct timespec){ 0, (long)(start - now < tick ? start - now : tick) },
			  NULL);
		status = interrupted() ? fail_interrupted() : 0;
	}
	return status;
}

static int warm_up(struct campaign *campaign, struct trial *trial)
{
	return trial_open(trial, &campaign->bench) ?: trial_warm_up(trial, &campaign->bench);
}

/* Each round starts with another contender, so that none always follows the same one. */
static int run_round(struct campaign *campaign, u32 number)
{
	for (u32 i = 0; i < campaign->count; i++) {
		struct trial *trial = &campaign->trials[(number - 1 + i) % campaign->count];
		int status = takes_turns(campaign, trial) ? warm_up(campaign, trial) : 0;

		if (!status && !interrupted())
			status = trial_round(trial, &campaign->bench, number);
		end_turn(campaign, trial);
		if (status)
			return blame(campaign, trial, status);
		if (interrupted())
			return fail_interrupted();
	}
	campaign->measured = true;
	return 0;
}

/* Hands the trial's result over to the set. */
static int collect(struct campaign *campaign, struct trial *trial, bool cut_short)
{
	struct result *result = &trial->tally.result, *slot = NULL;
	int status = 0;

	if (trial->ran || result->error[0]) {
		result->interrupted = cut_short && !result->error[0];
		status = tally_finish(&trial->tally, &trial->endpoint);
		slot = status ? NULL : LIST_APPEND(&campaign->set->results);
		status = slot ? 0 : fail_no_memory();
	}
	if (slot)
		*slot = *result;
	else
		result_free(result);
	result_init(result);
	trial->ran = false;
	return status;
}

static int run_rounds(struct campaign *campaign, u32 record)
{
	struct bench *bench = &campaign->bench;
	int status = 0;

	for_each_trial(trial, campaign)
		status = status ?: trial_begin(trial, bench, record);
	if (!status && !bench->origin) {
		status = await_start(bench->workload.start_at_ns);
		note_start(campaign->set);
		bench->origin = krio_cycles();
	}
	status = status ?: step_all(campaign, warm_up);
	for (u32 number = 1; !status && number <= bench->workload.rounds; number++)
		status = run_round(campaign, number);
	return status;
}

/* Afterwards, so that it disturbs nothing. A lone round of -n does its I/O and no more. */
static void note_contention(struct campaign *campaign)
{
	const struct bench *bench = &campaign->bench;
	double seconds = fmin(campaign->trials[0].tally.seconds / 10, CONTENTION_SECONDS), share;

	if (bench->workload.rounds == 1 && !bench->workload.time_ns)
		return;
	share = contention_measure(&bench->workload.cpus, (u64)(seconds * 1e9), bench->hz);
	for_each_trial(trial, campaign)
		trial->tally.result.cpu.contention = share;
}

static int measure_record(struct campaign *campaign, u32 record)
{
	struct bench *bench = &campaign->bench;
	int collected = 0, status = lanes_create(&bench->workload, record, &bench->lanes);

	if (status)
		return status;
	status = run_rounds(campaign, record);
	if (!status)
		note_contention(campaign);
	for_each_trial(trial, campaign)
		collected = collect(campaign, trial, status) ?: collected;
	lanes_destroy(bench->lanes, bench->workload.threads);
	return status ?: collected;
}

static void ask_for_queues(struct connect_options *options, const struct workload *workload)
{
	options->writable = workload_writes(workload);
	if (!options->queues)
		options->queues = workload->threads;
	if (!options->queue_depth && workload->depth > KRIO_DEFAULT_QUEUE_DEPTH)
		options->queue_depth = workload->depth < KRIO_MAX_SLOTS ?
				       workload->depth : KRIO_MAX_SLOTS;
}

static void enlist(struct campaign *campaign, struct measurement *measurement)
{
	u32 exclusive = 0, targets = 0;

	campaign->bench.workload = measurement->workload;
	campaign->bench.options = measurement->options;
	campaign->bench.streams = &measurement->streams;
	campaign->bench.hz = campaign->set->clock.hz;
	ask_for_queues(&campaign->bench.options, &measurement->workload);
	campaign->contenders = measurement->count;
	for (u32 i = 0; i < measurement->count; i++) {
		struct contender *contender = &measurement->contenders[i];
		struct trial *trial = &campaign->trials[campaign->count++];

		targets += !i || contender[-1].target != contender->target;
		exclusive += contender->entry->exclusive;
		trial->contender = contender;
		trial->number = i + 1;
		trial->target_number = targets;
	}
	campaign->take_turns = exclusive > 1;
}

int measure(struct measurement *measurement, struct result_set *set)
{
	const struct sweep *sweep = &measurement->workload.records;
	struct campaign *campaign = calloc(1, sizeof(*campaign) +
					      measurement->count * sizeof(struct trial));
	int status;

	if (!campaign)
		return fail_no_memory();
	campaign->set = set;
	enlist(campaign, measurement);
	status = check_start(measurement->workload.start_at_ns) ?:
		 lanes_check(&measurement->workload) ?:
		 step_all(campaign, prepare) ?: place_threads(campaign);
	for (u32 record = sweep->first; !status && record; record = sweep_next(sweep, record))
		status = measure_record(campaign, record);
	progress_clear();
	usage_close(&campaign->bench.meter);
	while (campaign->count)
		trial_close(&campaign->trials[--campaign->count]);
	free(campaign);
	return status;
}
