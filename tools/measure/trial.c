// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "core/clock.h"
#include "measure/progress.h"
#include "measure/trial.h"

/* A round, and what its callbacks need. */
struct live_round {
	struct round round;
	struct trial *trial;
	struct bench *bench;
	struct sample_source source;	/* its round is 0 in a warm-up */
	u64 called;
	u64 tick_at;
	u64 tick_ios;
	int status;
};

int trial_open(struct trial *trial, const struct bench *bench)
{
	const struct path *path = trial->contender->entry->path;
	struct session *session;
	int status;

	if (trial->session)
		return 0;
	status = path->open(path, trial->contender->target, &bench->options, &session);
	if (status)
		return status;
	trial->session = session;
	trial->endpoint = session->endpoint;
	return 0;
}

void trial_close(struct trial *trial)
{
	if (trial->session)
		trial->session->path->close(trial->session);
	trial->session = NULL;
}

static bool is_sampled(const struct bench *bench)
{
	return bench->streams->csv || bench->streams->trace || bench->workload.slowest;
}

int trial_begin(struct trial *trial, const struct bench *bench, u32 record)
{
	const struct contender *contender = trial->contender;
	struct result *result = &trial->tally.result;
	int status = workload_plan(&bench->workload, record, &trial->endpoint, bench->hz,
				   &trial->load);

	if (status)
		return status;
	tally_init(&trial->tally, contender->entry->path, &bench->workload, &trial->load, bench->hz);
	TEXT_COPY(result->label, contender->label);
	TEXT_COPY(result->target, contender->target->text);
	result->sampled = is_sampled(bench);
	for (u32 i = 0; i < contender->target->rail_count; i++)
		result->loopback |= address_is_local(&contender->target->rails[i].address);
	return 0;
}

static void show(const struct live_round *live, u64 now, u64 ios)
{
	const struct krio_workload *load = &live->round.load;
	double iops = (double)(ios - live->tick_ios) * (double)live->bench->hz /
		      (double)(now - live->tick_at);
	double done = fmax(load->ios ? (double)ios / (double)load->ios : 0,
			   load->duration ? (double)(now - live->called) / (double)load->duration : 0);
	char step[48] = "warming up";

	if (live->source.round)
		snprintf(step, sizeof(step), "round %u of %u", live->source.round,
			 live->bench->workload.rounds);
	progress_show("%s, %s, %s: %3.0f%%, %.0f IOPS, %s", result_name(live->source.result).s,
		      format_size(load->record).s, step, 100 * fmin(done, 1), iops,
		      format_bandwidth(iops * load->record).s);
}

static bool tick(struct round *round, u64 ios)
{
	struct live_round *live = container_of(round, struct live_round, round);
	struct tally *tally = &live->trial->tally;
	u64 now = krio_cycles();

	if (live->source.round) {
		usage_tick(&live->bench->meter, ios, &tally->usage);
		timeline_tick(&tally->timeline, (struct mark){
			(double)(now - live->called) / (double)tally->hz, ios * round->load.record });
	}
	show(live, now, ios);
	live->tick_at = now;
	live->tick_ios = ios;
	return !interrupted() && !live->status;
}

static void take_samples(struct round *round, u32 thread, const struct krio_io *ios, u32 count)
{
	struct live_round *live = container_of(round, struct live_round, round);

	if (!live->status)
		live->status = samples_take(live->bench->streams, &live->source, thread, ios, count);
}

static struct live_round make_round(struct trial *trial, struct bench *bench, u32 number)
{
	struct live_round live = {
		.round = { .load = trial->load, .lanes = bench->lanes, .clock_hz = bench->hz,
			   .tick = tick, .samples = take_samples },
		.trial = trial,
		.bench = bench,
		.source = { .result = &trial->tally.result, .slowest = bench->workload.slowest,
			    .number = trial->number, .target = trial->target_number,
			    .round = number, .stages = trial->tally.path->stages,
			    .hz = bench->hz, .origin = bench->origin },
	};

	/* The same offsets again would come from the server's cache. */
	live.round.load.seed += bench->rounds_run++ << 32;
	for (u32 i = 0; i < trial->load.threads; i++) {
		struct lane *lane = &bench->lanes[i];

		memset(lane->stats, 0, sizeof(*lane) - offsetof(struct lane, stats));
	}
	return live;
}

static int run(struct live_round *live)
{
	struct session *session = live->trial->session;
	int status;

	live->called = krio_cycles();
	live->tick_at = live->called;
	status = session->path->run(session, &live->round);
	live->trial->endpoint = session->endpoint;
	return status;
}

/* Of several threads' errors, a wrong byte says most, and the first one most of all. */
static const struct krio_outcome *find_error(const struct round *round)
{
	const struct krio_outcome *found = NULL;

	for (u32 i = 0; i < round->load.threads; i++) {
		const struct krio_outcome *outcome = &round->lanes[i].outcome;

		if (outcome->error == -EBADMSG && found && found->error == -EBADMSG) {
			if (outcome->error_offset < found->error_offset)
				found = outcome;
		} else if (outcome->error == -EBADMSG ||
			   (outcome->error && (!found || found->error == -ECANCELED))) {
			found = outcome;
		}
	}
	return found;
}

static int fail_io(const struct trial *trial, const struct krio_outcome *outcome)
{
	const char *target = trial->contender->target->text;
	char status[32] = "";

	if (outcome->error == -EBADMSG) {
		fail_clear();
		return fail(STATUS_FAULT,
			    "wrong byte at offset %llu (%#llx) of %s; --verify expects what 'krio run write seq --verify' or 'krio serve --ram' puts there",
			    outcome->error_offset, outcome->error_offset, target);
	}
	if (outcome->error_status)
		snprintf(status, sizeof(status), " (NVMe status %#x)", outcome->error_status);
	if (!fail_message()[0])
		fail_record("%s", strerror(-outcome->error));
	if (outcome->error_offset == NO_OFFSET)
		fail_prefix("the I/O to %s failed: ", target);
	else
		fail_prefix("the I/O at offset %llu of %s failed%s: ", outcome->error_offset, target,
			    status);
	return STATUS_FAULT;
}

/* What a round that ran comes to. The flush is outside all timing. */
static int conclude(struct live_round *live)
{
	const struct krio_outcome *error = find_error(&live->round);
	struct session *session = live->trial->session;
	/* Ctrl-C during an outage cancels what waits, and a flush would wait too. */
	bool given_up = error && error->error == -ECANCELED && interrupted();
	int status = error && !given_up ? fail_io(live->trial, error) : live->status;

	/* What a path left to explain an error must not pass for the cause of a later one. */
	if (!status)
		fail_clear();
	if (!status && !given_up && live->round.load.write_share)
		status = session->path->flush(session);
	if (status)
		TEXT_COPY(live->trial->tally.result.error, fail_message());
	return status;
}

int trial_warm_up(struct trial *trial, struct bench *bench)
{
	struct live_round live;

	if (!bench->workload.warmup_ns)
		return 0;
	live = make_round(trial, bench, 0);
	live.round.load.ios = 0;
	live.round.load.duration = (u64)ceil(clock_to_cycles((double)bench->workload.warmup_ns,
							     bench->hz));
	return run(&live) ?: conclude(&live);
}

int trial_round(struct trial *trial, struct bench *bench, u32 number)
{
	struct live_round live = make_round(trial, bench, number);
	struct tally *tally = &trial->tally;
	double cpu_ns;
	int status;

	if (is_sampled(bench))
		live.round.load.flags |= KRIO_WORKLOAD_SAMPLES;
	if (number == 1)
		samples_announce(bench->streams, &live.source);
	ports_snapshot(&trial->endpoint, &bench->ports[0]);
	usage_begin(&bench->meter);
	status = run(&live);
	if (status)
		return status;
	cpu_ns = usage_end(&bench->meter, &live.round, &tally->usage);
	ports_snapshot(&trial->endpoint, &bench->ports[1]);
	trial->ran = true;
	return tally_add(tally, &live.round, live.called, cpu_ns) ?:
	       ports_add_moved(&bench->ports[0], &bench->ports[1], &tally->result) ?:
	       conclude(&live);
}
