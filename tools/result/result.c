// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "result/schema.h"

/* A tail percentile needs this many samples beyond it to be more than the maximum. */
#define TAIL_SAMPLES 10

const char *const direction_names[] = { "read", "write", NULL };

const char *const latency_names[] = {
	"min", "mean", "p50", "p90", "p99", "p99.9", "p99.99", "max", NULL
};

const char *const stage_names[] = { "queue", "prepare", "post", "remote", "deliver", NULL };

void figures_init(struct figures *figures)
{
	memset(figures, 0, sizeof(*figures));
	fields_init(figures_fields, figures);
}

void result_init(struct result *result)
{
	memset(result, 0, sizeof(*result));
	fields_init(result_fields, result);
}

void result_free(struct result *result)
{
	fields_free(result_fields, result);
}

void result_set_free(struct result_set *set)
{
	fields_free(result_set_fields, set);
}

struct result_name result_name(const struct result *result)
{
	struct result_name name;

	snprintf(name.s, sizeof(name.s), "%s%s%s", result->label, result->label[0] ? " " : "",
		 result->path);
	return name;
}

u64 latency_rank(enum latency figure, u64 ios)
{
	static const u64 one_in[LATENCY_FIGURES] = {
		[LATENCY_P50] = 2, [LATENCY_P90] = 10, [LATENCY_P99] = 100,
		[LATENCY_P99_9] = 1000, [LATENCY_P99_99] = 10000,
	};
	u64 beyond;

	if (!one_in[figure])
		return 0;
	beyond = ios / one_in[figure];
	return beyond >= (figure == LATENCY_P50 ? 1 : TAIL_SAMPLES) ? ios - beyond : 0;
}

static struct stage_mean mean_of(__int128 cycles, u64 ios, u64 hz)
{
	double mean = (double)cycles / (double)ios;

	return (struct stage_mean){ clock_to_ns(mean, hz), mean };
}

void figures_from_stats(struct figures *figures, const struct krio_stats *stats, u64 hz,
			double seconds, u32 stages)
{
	__int128 sum = 0;

	figures_init(figures);
	figures->ios = stats->ios;
	figures->bytes = stats->bytes;
	figures->errors = stats->errors;
	figures->seconds = seconds;
	if (seconds > 0) {
		figures->iops = (double)stats->ios / seconds;
		figures->bytes_per_second = (double)stats->bytes / seconds;
	}
	if (!stats->ios)
		return;
	for (int stage = 0; stage < KRIO_STAGES; stage++) {
		sum += stats->stage[stage];
		if (stages & 1U << stage)
			figures->stages[stage] = mean_of(stats->stage[stage], stats->ios, hz);
	}
	if (stats->wake)
		figures->wake = mean_of(stats->wake, stats->ios, hz);
	for (int i = 0; i < LATENCY_FIGURES; i++) {
		u64 rank = latency_rank(i, stats->ios);

		if (rank)
			figures->latency_ns[i] = clock_to_ns((double)krio_stats_at_rank(stats, rank), hz);
	}
	figures->latency_ns[LATENCY_MIN] = clock_to_ns((double)stats->min, hz);
	figures->latency_ns[LATENCY_MEAN] = mean_of(sum, stats->ios, hz).ns;
	figures->latency_ns[LATENCY_MAX] = clock_to_ns((double)stats->max, hz);
}
