// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A diff for people. Its last line starts with "Verdict: " and the verdict's name. */
#include <math.h>

#include "diff/diff.h"

/* With more nodes than this, only the first regressions get a table each. */
#define DETAILED_NODES 4

static struct text percent(double fraction, const char *sign)
{
	struct text text = { "" };
	int digits = fabs(fraction) < 0.001 && fraction ? 2 : 1;

	if (isfinite(fraction) && sign)
		snprintf(text.s, sizeof(text.s), "%s%.*f%%", sign, digits, 100 * fraction);
	else if (isfinite(fraction))
		snprintf(text.s, sizeof(text.s), "%+.*f%%", digits, 100 * fraction);
	return text;
}

static int print_stack(const struct diff *diff)
{
	struct table table;

	if (!diff->stack.count) {
		puts("The stack is the same.");
		return 0;
	}
	TABLE_START(&table, "STACK", "OLD", "NEW", "ON");
	for (enum trait trait = 0; trait < TRAITS; trait++) {
		for_each_item(change, &diff->stack) {
			if (change->trait != trait)
				continue;
			table_cell(&table, "%s", trait_names[trait]);
			table_cell(&table, "%s", change->old.s);
			table_cell(&table, "%s", change->new.s);
			table_cell(&table, change->hosts > 1 ? "%s and %zu more" : "%s",
				   change->host, change->hosts - 1);
		}
	}
	return table_print(&table);
}

static int print_checks(const struct diff *diff)
{
	struct table table;

	if (!diff->checks.count) {
		if (diff->old.findings.count)
			puts("No check changed its level.");
		return 0;
	}
	putchar('\n');
	TABLE_START(&table, "HOST", "CHECK", "DEVICE", "OLD", "NEW", "FINDING");
	for_each_item(change, &diff->checks) {
		const struct saved_finding *either = change->new ?: change->old;

		table_cell(&table, "%s", either->set->host.name);
		table_cell(&table, "%s", either->check);
		table_cell(&table, "%s", either->device);
		table_cell(&table, "%s", change->old ? level_names[change->old->level] : "-");
		table_cell(&table, "%s", change->new ? level_names[change->new->level] : "gone");
		table_cell(&table, "%s%s", change->worse ? "no longer passes: " : "",
			   change->new ? either->message ?: "passes now" : "it was not made");
	}
	return table_print(&table);
}

static bool is_judged(const struct diff *diff, enum metric metric)
{
	for (int i = 0; i < diff->rules.metric_count; i++)
		if (diff->rules.metrics[i] == metric)
			return true;
	return false;
}

static void add_figure(struct table *table, const struct diff *diff, const struct pair *pair,
		       enum metric metric)
{
	const struct change *change = &pair->changes[metric];
	bool judged = is_judged(diff, metric);
	bool part = metric >= METRIC_STAGE || metric == METRIC_MEAN;
	bool usual = part || metric < METRIC_LATENCY || metric == METRIC_P50 ||
		metric == METRIC_P99;

	if (!judged && (!usual || (isnan(change->old) && isnan(change->new))))
		return;
	table_cell(table, "%s%s", metric >= METRIC_STAGE ? "  " : "", metric_name(metric));
	table_cell(table, "%s", metric_format(metric, change->old).s);
	table_cell(table, "%s", metric_format(metric, change->new).s);
	table_cell(table, "%s", percent(change->relative.value, NULL).s);
	table_cell(table, "%s", percent(change->relative.margin, "+-").s);
	table_cell(table, "%s", part ? percent(pair_share(pair, metric), NULL).s : "");
	table_cell(table, "%s", judged ? verdict_names[judge_verdict(change->relative, metric,
								     diff->rules.threshold)] : "");
}

static void print_remarks(const struct series *series, const char *side)
{
	if (series_failure(series))
		printf("The %s run failed: %s\n", side, printable(series_failure(series)).s);
	if (judge_contention(series) >= NOTABLE_CONTENTION)
		printf("At the %s run, other work took %.0f%% of the CPUs' time, which widens the margins.\n",
		       side, 100 * judge_contention(series));
	for (const struct run *run = series->runs; run < series->runs + series->count; run++) {
		const struct result *result = run->result;

		if (result->interrupted)
			printf("The %s run was interrupted.\n", side);
		if (result->retries || result->reconnects)
			printf("The %s run saw %llu retries and %llu reconnects.\n", side,
			       result->retries, result->reconnects);
		for_each_item(counter, &result->port_counters)
			printf("In the %s run, %s rose by %llu.\n", side,
			       printable(counter->name).s, counter->delta);
	}
}

static int print_pair(const struct diff *diff, const struct pair *pair)
{
	enum unit unit = judge_unit(pair->old, pair->new);
	struct table table;
	int status;

	printf("\n%s: %s\n", printable(run_node(pair->new->runs).s).s,
	       printable(workload_title(pair->new->runs->result).s).s);
	TABLE_START(&table, "FIGURE", ">OLD", ">NEW", ">CHANGE", ">MARGIN", ">OF THE I/O",
		    "VERDICT");
	for (enum metric metric = 0; metric < METRICS; metric++) {
		if (metric != METRIC_MEAN && metric != METRIC_STAGE)
			add_figure(&table, diff, pair, metric);
		if (metric == METRIC_STAGE) {
			add_figure(&table, diff, pair, METRIC_MEAN);
			add_figure(&table, diff, pair, metric);
		}
	}
	status = table_print(&table);
	printf("From %zu and %zu %ss.\n", judge_count(pair->old, unit),
	       judge_count(pair->new, unit), unit_names[unit]);
	print_remarks(pair->old, "old");
	print_remarks(pair->new, "new");
	return status;
}

static int print_cohorts(const struct diff *diff)
{
	struct table table;
	char title[32];

	snprintf(title, sizeof(title), ">%s", metric_name(diff->rules.metrics[0]));
	putchar('\n');
	TABLE_START(&table, "WORKLOAD", "BOARD ID", "FIRMWARE", ">NODES", title, ">MARGIN",
		    "VERDICT");
	for_each_item(cohort, &diff->cohorts) {
		const struct run *new = series_latest(cohort->first->new);
		struct trait_text from = trait_of(series_latest(cohort->first->old),
						  TRAIT_FIRMWARE);
		struct trait_text to = trait_of(new, TRAIT_FIRMWARE);

		table_cell(&table, "%s", workload_title(new->result).s);
		table_cell(&table, "%s", trait_of(new, TRAIT_BOARD).s);
		table_cell(&table, strcmp(from.s, to.s) ? "%s -> %s" : "%s", from.s, to.s);
		table_cell(&table, "%zu", cohort->nodes);
		table_cell(&table, "%s", percent(cohort->estimates[0].value, NULL).s);
		table_cell(&table, "%s", percent(cohort->estimates[0].margin, "+-").s);
		table_cell(&table, "%s%s%s", verdict_names[cohort->verdict],
			   cohort->stage < 0 ? "" : " in ",
			   cohort->stage < 0 ? "" : stage_names[cohort->stage]);
	}
	return table_print(&table);
}

static void print_regression(const struct diff *diff, const struct pair *pair)
{
	printf("Regression: %s: %s:", printable(run_node(pair->new->runs).s).s,
	       printable(workload_title(pair->new->runs->result).s).s);
	for (int i = 0; i < diff->rules.metric_count; i++)
		printf("%s %s %s", i ? "," : "", metric_name(diff->rules.metrics[i]),
		       percent(pair->changes[diff->rules.metrics[i]].relative.value, NULL).s);
	if (pair->stage >= 0) {
		const struct change *change = &pair->changes[METRIC_STAGE + pair->stage];

		printf("; stage %s grew by %s, %s of the I/O's time", stage_names[pair->stage],
		       format_ns(change->new - change->old).s,
		       percent(pair_share(pair, METRIC_STAGE + pair->stage), "").s);
	}
	puts(pair->failed ? "; the new run failed" : "");
}

static void print_conclusion(const struct diff *diff)
{
	static const char *const meanings[] = {
		[VERDICT_SAME] = "nothing is worse by %g%% or more",
		[VERDICT_BETTER] = "better by more than %g%%",
		[VERDICT_UNCLEAR] = "a change of %g%% cannot be told from noise; use quiet hosts, longer --rounds, or more runs",
		[VERDICT_REGRESSION] = "worse by more than %g%%, failed or missing",
	};

	putchar('\n');
	for_each_item(pair, &diff->pairs) {
		if (!pair->new)
			printf("Missing: %s: %s\n", printable(run_node(pair->old->runs).s).s,
			       printable(workload_title(pair->old->runs->result).s).s);
		else if (pair->verdict == VERDICT_REGRESSION)
			print_regression(diff, pair);
	}
	for_each_item(host, &diff->unchecked)
		printf("Missing: %s: its check\n", printable(*host).s);
	if (diff->added)
		printf("New results with no old one to stand against: %zu\n", diff->added);
	printf("Verdict: %s (", verdict_names[diff->verdict]);
	if (diff->pairs.count)
		printf(meanings[diff->verdict], 100 * diff->rules.threshold);
	else
		printf(diff->verdict ? "a check no longer passes" : "every check that passed does");
	puts(")");
}

int diff_print(const struct diff *diff)
{
	bool several = diff->cohorts.count < diff->pairs.count - diff->missing;
	int status = print_stack(diff) ?: print_checks(diff), detailed = 0;

	if (!status && diff->by_node && diff->cohorts.count)
		status = print_cohorts(diff);
	for_each_item(pair, &diff->pairs)
		if (!status && pair->new &&
		    (!several ||
		     (pair->verdict == VERDICT_REGRESSION && detailed++ < DETAILED_NODES)))
			status = print_pair(diff, pair);
	if (!status)
		print_conclusion(diff);
	return status;
}
