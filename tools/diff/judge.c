// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "diff/judge.h"

#define STRETCHES	5UL
/* The standard deviation of the rounds of an undisturbed run, at most, as a fraction. */
#define CALM		0.1
/* Keeps the margin finite. */
#define MOST_CONTENTION	0.999

const char *const verdict_names[] = { "same", "better", "unclear", "regression" };
const char *const unit_names[] = { "round", "run", "boot" };

/* Only one end of an interval can raise an alarm. The risk is shared out after Bonferroni. */
double judge_confidence(size_t comparisons)
{
	return 1 - 2 * FALSE_ALARM_RISK / (double)comparisons;
}

/*
 * A long run of one round is cut into stretches, which are as independent as
 * rounds would have been. Only its rate is known for each of them.
 */
static bool is_cut(const struct result *result)
{
	return result->rounds.count <= 1 && result->timeline.count >= 2 * STRETCHES &&
	       isnan(result->workload.rate_iops);
}

/* The rate in one stretch, as a multiple of the whole run's. */
static double pace(const struct result *result, size_t stretch)
{
	const struct moment *moments = result->timeline.items;
	size_t first = result->timeline.count * stretch / STRETCHES;
	size_t end = result->timeline.count * (stretch + 1) / STRETCHES;
	double start = first ? moments[first - 1].seconds : 0, at = start, bytes = 0;

	for (size_t i = first; i < end; at = moments[i++].seconds)
		bytes += moments[i].bytes_per_second * (moments[i].seconds - at);
	return bytes / (at - start) / result->total.bytes_per_second;
}

static size_t count_rounds(const struct result *result)
{
	return is_cut(result) ? STRETCHES : result->rounds.count ?: 1;
}

static bool ends_unit(const struct series *series, size_t index, enum unit unit)
{
	return unit != UNIT_BOOT || index + 1 == series->count ||
	       strcmp(series->runs[index].set->host.boot_id,
		      series->runs[index + 1].set->host.boot_id);
}

size_t judge_count(const struct series *series, enum unit unit)
{
	size_t count = 0;

	for (size_t i = 0; i < series->count; i++)
		count += unit == UNIT_ROUND ? count_rounds(series->runs[i].result) :
					      ends_unit(series, i, unit);
	return count;
}

enum unit judge_unit(const struct series *old, const struct series *new)
{
	enum unit unit = UNIT_BOOT;

	while (unit && (judge_count(old, unit) < 2 || judge_count(new, unit) < 2))
		unit--;
	return unit;
}

/* A round may be too short for a percentile that its run has. */
static void add_rounds(struct spread *spread, const struct result *result, enum metric metric)
{
	double whole = metric_of(&result->total, metric);
	size_t before = spread->count;

	/* At a fixed depth, the mean latency is the inverse of the rate. */
	if (is_cut(result) && (metric_is_rate(metric) || metric == METRIC_MEAN))
		for (size_t i = 0; i < STRETCHES; i++)
			spread_add(spread,
				   whole * pow(pace(result, i), metric == METRIC_MEAN ? -1 : 1));
	else
		for_each_item(round, &result->rounds)
			spread_add(spread, metric_of(round, metric));
	if (spread->count == before)
		spread_add(spread, whole);
}

/*
 * Whatever disturbs the rounds also drifts between runs, and more rounds do not
 * average that out. So the variance beyond a calm run's counts undivided.
 */
static void allow_for_drift(struct spread *rounds)
{
	double count = (double)rounds->count;

	rounds->squares += count * fmax(0, rounds->squares - (count - 1) * pow(CALM * rounds->mean, 2));
}

static struct spread sample(const struct series *series, enum metric metric, enum unit unit)
{
	struct spread samples = { }, within = { };

	for (size_t i = 0; i < series->count; i++) {
		add_rounds(unit == UNIT_ROUND ? &samples : &within, series->runs[i].result, metric);
		if (within.count && ends_unit(series, i, unit)) {
			spread_add(&samples, within.mean);
			within = (struct spread){ };
		}
	}
	if (unit == UNIT_ROUND)
		allow_for_drift(&samples);
	return samples;
}

double judge_contention(const struct series *series)
{
	struct spread runs = { };

	for (size_t i = 0; i < series->count; i++)
		spread_add(&runs, series->runs[i].result->cpu.contention);
	return fmin(fmax(runs.mean, 0), MOST_CONTENTION);
}

/* Steady load leaves the rounds alike. Losing a share L of the CPU can slow a run by L / (1 - L). */
double judge_load_margin(const struct series *old, const struct series *new)
{
	double lost = fmax(judge_contention(old), judge_contention(new));

	return lost / (1 - lost);
}

struct change judge_change(const struct series *old, const struct series *new, enum metric metric,
			   double confidence)
{
	enum unit unit = judge_unit(old, new);
	struct spread from = sample(old, metric, unit), to = sample(new, metric, unit);
	struct estimate step = spread_welch(&from, &to, confidence);
	struct change change = {
		from.count ? from.mean : NAN, to.count ? to.mean : NAN, { NAN, NAN }
	};

	if (change.old > 0)
		change.relative = (struct estimate){
			step.value / change.old,
			step.margin / change.old + judge_load_margin(old, new),
		};
	return change;
}

enum verdict judge_verdict(struct estimate relative, enum metric metric, double threshold)
{
	double worse = metric_is_rate(metric) ? -relative.value : relative.value;

	if (worse - relative.margin > threshold)
		return VERDICT_REGRESSION;
	if (worse + relative.margin < -threshold)
		return VERDICT_BETTER;
	return worse + relative.margin <= threshold ? VERDICT_SAME : VERDICT_UNCLEAR;
}
