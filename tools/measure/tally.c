// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <stdint.h>
#include <uuid.h>

#include "base/fail.h"
#include "limits/share.h"
#include "measure/tally.h"

/* A fixed rate held if the run ended no further behind than this share of its time. */
#define RATE_TOLERANCE 0.01

static double seconds_or_absent(u64 ns)
{
	return ns ? (double)ns / 1e9 : NAN;
}

static void describe_workload(struct result_workload *out, const struct workload *workload,
			      const struct krio_workload *load)
{
	TEXT_COPY(out->op, operation_names[workload->op]);
	TEXT_COPY(out->order, order_names[workload->order]);
	TEXT_COPY(out->buffer, buffer_name(&workload->buffer).s);
	cpus_format(&workload->cpus, out->cpus, sizeof(out->cpus));
	out->read_share = (double)(KRIO_SHARE_ALL - load->write_share) / KRIO_SHARE_ALL;
	out->offset = load->start;
	out->size = load->span;
	out->stride = workload->stride;
	out->total = workload->total;
	out->time_seconds = seconds_or_absent(workload->time_ns);
	out->warmup_seconds = (double)workload->warmup_ns / 1e9;
	out->rate_iops = workload->rate.count ? workload_iops(workload, load->record) : NAN;
	out->seed = workload->seed;
}

void tally_init(struct tally *tally, const struct path *path, const struct workload *workload,
		const struct krio_workload *load, u64 hz)
{
	struct result *result = &tally->result;

	memset(tally, 0, sizeof(*tally));
	tally->path = path;
	tally->hz = hz;
	result_init(result);
	TEXT_COPY(result->path, path->name);
	TEXT_COPY(result->wait, load->flags & KRIO_WORKLOAD_POLL ? "poll" : "sleep");
	result->record = load->record;
	result->depth = load->depth;
	result->threads = load->threads;
	result->verify = workload->verify;
	describe_workload(&result->workload, workload, load);
}

static double seconds_of(const struct tally *tally, u64 cycles)
{
	return (double)(s64)cycles / (double)tally->hz;
}

/* From the first thread's start to the last one's last I/O. */
static double round_seconds(const struct tally *tally, const struct round *round, u64 *start)
{
	u64 end = 0;

	*start = UINT64_MAX;
	for (u32 i = 0; i < round->load.threads; i++) {
		const struct krio_outcome *outcome = &round->lanes[i].outcome;

		if (outcome->end <= outcome->start)
			continue;
		if (outcome->start < *start)
			*start = outcome->start;
		if (outcome->end > end)
			end = outcome->end;
	}
	return end ? seconds_of(tally, end - *start) : 0;
}

/* At a fixed rate, the last I/O owns a whole interval however soon it ends. */
static double apply_schedule(struct tally *tally, const struct krio_stats *stats, double seconds)
{
	double scheduled = (double)stats->ios / tally->result.workload.rate_iops;

	if (isnan(scheduled))
		return seconds;
	tally->late_seconds += fmax(0, seconds - seconds_of(tally, stats->min) - scheduled);
	return fmax(seconds, scheduled);
}

int tally_add(struct tally *tally, const struct round *round, u64 called, double cpu_ns)
{
	struct krio_stats all = { };
	struct figures *figures;
	u64 start, commands = tally->counters.commands;
	double seconds = round_seconds(tally, round, &start);

	for (const struct lane *lane = round->lanes; lane < round->lanes + round->load.threads; lane++) {
		for (int op = 0; op < KRIO_DIRECTIONS; op++) {
			krio_stats_merge(&tally->stats[op], &lane->stats[op]);
			krio_stats_merge(&all, &lane->stats[op]);
		}
		krio_counters_merge(&tally->counters, &lane->counters);
		tally->system_calls += lane->system_calls;
	}
	if (tally->counters.commands > commands)
		tally->counted_ios += all.ios;
	tally->result.reconnects += round->reconnects;
	seconds = all.ios ? apply_schedule(tally, &all, seconds) : 0;
	tally->seconds += seconds;
	timeline_end_round(&tally->timeline, seconds_of(tally, start - called),
			   (struct mark){ seconds, all.bytes });
	if (!all.ios)
		return 0;
	figures = LIST_APPEND(&tally->result.rounds);
	if (!figures)
		return fail_no_memory();
	figures_from_stats(figures, &all, tally->hz, seconds, tally->path->stages);
	figures->cpu_ns_per_io = cpu_ns / (double)all.ios;
	return 0;
}

static void finish_costs(const struct tally *tally, struct result *result)
{
	const struct usage *usage = &tally->usage;
	double ios = (double)result->total.ios, cpu_ns = usage->thread_ns + usage->interrupt_ns;

	result->total.cpu_ns_per_io = cpu_ns / ios;
	result->cpu.ns_per_io = cpu_ns / ios;
	result->cpu.interrupt_ns_per_io = usage->interrupt_ns / ios;
	result->cpu.seconds_per_gb = cpu_ns / (double)result->total.bytes;
	if (usage->counted_ios && usage->events[CORE_CYCLES]) {
		double counted = (double)usage->counted_ios;

		result->cpu.cycles_per_io = (double)usage->events[CORE_CYCLES] / counted;
		result->cpu.instructions_per_io = (double)usage->events[CORE_INSTRUCTIONS] / counted;
	}
}

static void finish_counts(const struct tally *tally, const struct endpoint *endpoint,
			  struct result *result)
{
	double ios = (double)tally->counted_ios;

	if (!endpoint->hidden_calls)
		result->per_io.system_calls = (double)tally->system_calls /
					      (double)result->total.ios;
	if (!tally->counted_ios)
		return;
	result->per_io.commands = (double)tally->counters.commands / ios;
	result->per_io.doorbells = (double)tally->counters.doorbells / ios;
	result->per_io.completions = (double)tally->counters.completions / ios;
	result->per_io.sleeps = (double)tally->counters.sleeps / ios;
}

static int finish_histogram(struct result *result, const struct krio_stats *stats, u64 hz)
{
	for (u32 i = 0; i < KRIO_HIST_BUCKETS; i++) {
		double middle = (double)(krio_hist_lowest(i) + krio_hist_lowest(i + 1) - 1) / 2;
		struct bin *bin;

		if (!stats->bucket[i])
			continue;
		bin = LIST_APPEND(&result->histogram);
		if (!bin)
			return fail_no_memory();
		middle = fmin(fmax(middle, (double)stats->min), (double)stats->max);
		*bin = (struct bin){ clock_to_ns(middle, hz), stats->bucket[i] };
	}
	return 0;
}

static void describe_server(struct result_server *server, const struct endpoint *endpoint)
{
	server->size = endpoint->size;
	server->block_size = endpoint->block_size;
	server->max_transfer = endpoint->max_transfer;
	server->nsid = endpoint->nsid;
	TEXT_COPY(server->nqn, endpoint->nqn);
	TEXT_COPY(server->model, endpoint->model);
	TEXT_COPY(server->serial, endpoint->serial);
	TEXT_COPY(server->firmware, endpoint->firmware);
	if (!uuid_is_null(endpoint->uuid))
		uuid_unparse_lower(endpoint->uuid, server->uuid);
}

static int describe_endpoint(struct result *result, const struct endpoint *endpoint)
{
	describe_server(&result->server, endpoint);
	result->soft = endpoint->soft;
	result->relaxed_ordering = endpoint->relaxed_ordering;
	result->poll_queues = endpoint->poll_queues;
	if (endpoint->engine)
		TEXT_COPY(result->workload.engine, endpoint->engine);
	for (u32 i = 0; i < endpoint->rail_count; i++) {
		const struct endpoint_rail *from = &endpoint->rails[i];
		struct result_rail *rail = LIST_APPEND(&result->rails);

		if (!rail)
			return fail_no_memory();
		*rail = (struct result_rail){ .port = from->port, .numa_node = from->numa_node,
					      .mtu = from->mtu, .server_mtu = from->server_mtu,
					      .gid_index = from->gid_index };
		TEXT_COPY(rail->device, from->device);
		TEXT_COPY(rail->address, address_format(&from->address).s);
		result->loopback |= address_is_local(&from->address);
	}
	result_set_ceiling(result);
	return 0;
}

int tally_finish(struct tally *tally, const struct endpoint *endpoint)
{
	struct result *result = &tally->result;
	bool mixed = !strcmp(result->workload.op, operation_names[OP_RW]);
	struct krio_stats all = { };

	for (int op = 0; op < KRIO_DIRECTIONS; op++) {
		krio_stats_merge(&all, &tally->stats[op]);
		if (mixed)
			figures_from_stats(&result->directions[op], &tally->stats[op], tally->hz,
					   tally->seconds, tally->path->stages);
	}
	figures_from_stats(&result->total, &all, tally->hz, tally->seconds, tally->path->stages);
	if (all.ios) {
		finish_costs(tally, result);
		finish_counts(tally, endpoint, result);
	}
	result->retries = tally->counters.retries;
	result->rate_held = !isnan(result->workload.rate_iops) && all.ios &&
			    tally->late_seconds <= tally->seconds * RATE_TOLERANCE;
	return describe_endpoint(result, endpoint) ?: finish_histogram(result, &all, tally->hz) ?:
	       timeline_export(&tally->timeline, result);
}
