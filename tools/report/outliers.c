// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The nodes that are worse than their peers, and what sets them apart. */
#include <math.h>
#include <stdlib.h>

#include "report/report.h"
#include "result/spread.h"

#define DEVIATIONS	4
/* Turns a median deviation into a standard one. */
#define MEDIAN_TO_SIGMA	1.4826
/* Tails vary far more than means, so a tail must be twice the typical one. */
#define TAIL_THRESHOLD	1.0

/* Of one metric over the nodes. */
struct norm {
	double typical;
	double sigma;
};

struct norms {
	struct norm of[METRICS];
	struct trait_text traits[TRAITS_SHARED];
	struct spread contention;	/* of the nodes that are no outliers */
};

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/*
 * The median and the spread come from the better half alone, so that slow
 * nodes cannot hide each other, even when they are half of the fleet.
 */
static struct norm norm_of(const struct group *group, enum metric metric, double *values)
{
	double sign = metric_is_rate(metric) ? -1 : 1;
	size_t count = 0, middle;

	for (size_t i = 0; i < group->nodes; i++) {
		values[count] = sign * metric_of_series(&group->series[i], metric);
		count += !isnan(values[count]);
	}
	if (!count)
		return (struct norm){ NAN, NAN };
	qsort(values, count, sizeof(*values), compare_doubles);
	middle = (count - 1) / 2;
	return (struct norm){
		sign * values[middle],
		MEDIAN_TO_SIGMA * (values[middle] - values[(middle + 1) / 2]),
	};
}

static bool stands_out(struct outlier *outlier, const struct norms *norms, enum metric metric,
		       double threshold)
{
	const struct norm *norm = &norms->of[metric];
	double value = metric_of_series(outlier->series, metric);
	double worse = metric_is_rate(metric) ? norm->typical - value : value - norm->typical;

	outlier->metric = metric;
	outlier->value = value;
	outlier->typical = norm->typical;
	return worse > threshold * norm->typical && worse > DEVIATIONS * norm->sigma;
}

static bool judge(struct outlier *outlier, const struct norms *norms, double threshold)
{
	outlier->failed = series_failure(outlier->series);
	outlier->stage = -1;
	for (int stage = 0; stage < KRIO_STAGES; stage++) {
		double excess = metric_of_series(outlier->series, METRIC_STAGE + stage) -
				norms->of[METRIC_STAGE + stage].typical;

		if (excess > fmax(outlier->stage_excess_ns,
				  norms->of[METRIC_MEAN].typical * threshold / 2)) {
			outlier->stage = stage;
			outlier->stage_excess_ns = excess;
		}
	}
	return stands_out(outlier, norms, METRIC_BANDWIDTH, threshold) ||
	       stands_out(outlier, norms, METRIC_MEAN, threshold / (1 - threshold)) ||
	       stands_out(outlier, norms, METRIC_P99, fmax(threshold, TAIL_THRESHOLD)) ||
	       outlier->failed;
}

/* What most of the other nodes have, by Boyer and Moore's vote. */
static struct trait_text usual_trait(const struct group *group, enum trait trait)
{
	const struct outlier *outlier = group->outliers.items;
	struct trait_text leader = { };
	size_t lead = 0;

	for (const struct series *node = group->series; node < group->series + group->nodes;
	     node++) {
		struct trait_text text = trait_of(series_latest(node), trait);

		if (outlier < group->outliers.items + group->outliers.count &&
		    outlier->series == node) {
			outlier++;
			continue;
		}
		if (!lead)
			leader = text;
		lead = strcmp(leader.s, text.s) ? lead - 1 : lead + 1;
	}
	return leader;
}

static int explain(struct outlier *outlier, const struct norms *norms)
{
	const struct run *run = series_latest(outlier->series);
	size_t size = 0;
	FILE *text = open_memstream(&outlier->stack, &size);

	if (!text)
		return fail_no_memory();
	for (enum trait trait = 0; trait < TRAITS_SHARED; trait++) {
		struct trait_text own = trait_of(run, trait), usual = norms->traits[trait];

		if (!usual.s[0] || !strcmp(own.s, usual.s))
			continue;
		trait_trim(&own, &usual);
		fprintf(text, "%s%s is %s, not %s", ftell(text) ? "; " : "", trait_names[trait],
			own.s, usual.s);
	}
	if (run->result->cpu.contention >= norms->contention.mean + NOTABLE_CONTENTION)
		fprintf(text, "%sother work took %.0f%% of its CPUs, not %.0f%%",
			ftell(text) ? "; " : "", 100 * run->result->cpu.contention,
			100 * norms->contention.mean);
	for_each_item(counter, &run->result->port_counters)
		fprintf(text, "%s%s rose by %llu", ftell(text) ? "; " : "", counter->name,
			counter->delta);
	return fclose(text) ? fail_no_memory() : 0;
}

int group_find_outliers(struct group *group, double threshold)
{
	double *values = calloc(group->nodes, sizeof(*values));
	struct norms norms = { };
	int status = 0;

	if (!values)
		return fail_no_memory();
	for (enum metric metric = 0; metric < METRICS; metric++)
		norms.of[metric] = norm_of(group, metric, values);
	free(values);
	for (size_t i = 0; i < group->nodes && !status; i++) {
		struct outlier outlier = { .series = &group->series[i] };

		if (judge(&outlier, &norms, threshold))
			status = LIST_ADD(&group->outliers, outlier);
		else
			spread_add(&norms.contention,
				   series_latest(outlier.series)->result->cpu.contention);
	}
	for (enum trait trait = 0; group->outliers.count && trait < TRAITS_SHARED; trait++)
		norms.traits[trait] = usual_trait(group, trait);
	for_each_item(outlier, &group->outliers)
		status = status ?: explain(outlier, &norms);
	return status;
}

struct trait_text outlier_describe(const struct outlier *outlier)
{
	enum metric metric = outlier->metric;
	struct trait_text text;
	int used;

	if (outlier->failed) {
		snprintf(text.s, sizeof(text.s), "failed: %s", series_failure(outlier->series));
		return text;
	}
	used = sprintf(text.s, "%s %s is %.0f%% %s the typical %s", metric_name(metric),
		       metric_format(metric, outlier->value).s,
		       100 * fabs(outlier->value / outlier->typical - 1),
		       metric_is_rate(metric) ? "below" : "above",
		       metric_format(metric, outlier->typical).s);
	if (outlier->stage >= 0)
		sprintf(text.s + used, "; stage %s takes %s longer", stage_names[outlier->stage],
			format_ns(outlier->stage_excess_ns).s);
	return text;
}
