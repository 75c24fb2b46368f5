// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <search.h>
#include <stdlib.h>

#include "diff/diff.h"

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int note_trait(struct diff *diff, const struct stack_change *change)
{
	struct stack_change *known = NULL;

	for_each_item(other, &diff->stack)
		if (other->trait == change->trait && !strcmp(other->old.s, change->old.s) &&
		    !strcmp(other->new.s, change->new.s))
			known = other;
	if (!known) {
		known = LIST_APPEND(&diff->stack);
		if (!known)
			return fail_no_memory();
		*known = *change;
	}
	known->hosts += !tfind(change->host, &known->seen, compare_names);
	return tsearch(change->host, &known->seen, compare_names) ? 0 : fail_no_memory();
}

int diff_note_stack(struct diff *diff, const struct run *old, const struct run *new)
{
	enum trait count = old->result ? TRAITS : TRAITS_OF_HOST;
	int status = 0;

	for (enum trait trait = 0; trait < count && !status; trait++) {
		struct stack_change change = {
			.trait = trait,
			.old = trait_of(old, trait),
			.new = trait_of(new, trait),
			.host = new->set->host.name,
		};

		if (!strcmp(change.old.s, change.new.s))
			continue;
		trait_trim(&change.old, &change.new);
		status = note_trait(diff, &change);
	}
	return status;
}

double pair_share(const struct pair *pair, enum metric metric)
{
	const struct change *change = &pair->changes[metric];

	return (change->new - change->old) / pair->changes[METRIC_MEAN].old;
}

/* The stage that grew most, unless that is too little to explain a regression. */
static int blame(const double shares[KRIO_STAGES], double threshold)
{
	double most = threshold / 2;
	int blamed = -1;

	for (int stage = 0; stage < KRIO_STAGES; stage++) {
		if (shares[stage] > most) {
			most = shares[stage];
			blamed = stage;
		}
	}
	return blamed;
}

static enum verdict last_of(enum verdict a, enum verdict b)
{
	return a > b ? a : b;
}

static void judge_pair(const struct diff *diff, struct pair *pair)
{
	const struct diff_rules *rules = &diff->rules;
	double shares[KRIO_STAGES];

	for (enum metric metric = 0; metric < METRICS; metric++)
		pair->changes[metric] = judge_change(pair->old, pair->new, metric,
						     diff->confidence);
	for (int i = 0; i < rules->metric_count; i++)
		pair->verdict = last_of(pair->verdict,
					judge_verdict(pair->changes[rules->metrics[i]].relative,
						      rules->metrics[i], rules->threshold));
	for (int stage = 0; stage < KRIO_STAGES; stage++)
		shares[stage] = pair_share(pair, METRIC_STAGE + stage);
	if (pair->verdict == VERDICT_REGRESSION)
		pair->stage = blame(shares, rules->threshold);
	pair->failed = series_failure(pair->new);
	if (pair->failed)
		pair->verdict = VERDICT_REGRESSION;
	else if (series_failure(pair->old))
		pair->verdict = VERDICT_UNCLEAR;
}

static bool same_trait(const struct series *a, const struct series *b, enum trait trait)
{
	return !strcmp(trait_of(series_latest(a), trait).s, trait_of(series_latest(b), trait).s);
}

/* Pairs come in the order of their workloads, so only the last cohorts can fit. */
static struct cohort *find_cohort(struct diff *diff, const struct pair *pair)
{
	struct cohort new = { .first = pair, .stage = -1 };

	for (size_t i = diff->cohorts.count; i--;) {
		const struct pair *first = diff->cohorts.items[i].first;

		if (workload_compare(first->old->runs->result, pair->old->runs->result))
			break;
		if (same_trait(first->new, pair->new, TRAIT_BOARD) &&
		    same_trait(first->new, pair->new, TRAIT_FIRMWARE) &&
		    same_trait(first->old, pair->old, TRAIT_FIRMWARE))
			return &diff->cohorts.items[i];
	}
	return LIST_ADD(&diff->cohorts, new) ? NULL : &diff->cohorts.items[diff->cohorts.count - 1];
}

static int join_cohort(struct diff *diff, const struct pair *pair)
{
	struct cohort *cohort = find_cohort(diff, pair);

	if (!cohort)
		return STATUS_CANNOT;
	cohort->nodes++;
	cohort->load_margins += judge_load_margin(pair->old, pair->new);
	cohort->of_nodes = last_of(cohort->of_nodes, pair->verdict);
	for (int i = 0; i < diff->rules.metric_count; i++)
		spread_add(&cohort->relative[i],
			   pair->changes[diff->rules.metrics[i]].relative.value);
	for (int stage = 0; stage < KRIO_STAGES; stage++)
		cohort->stage_shares[stage] += pair_share(pair, METRIC_STAGE + stage);
	return 0;
}

/* The nodes are samples too, and together show a change that is lost in each one's noise. */
static void judge_cohort(const struct diff *diff, struct cohort *cohort)
{
	const struct diff_rules *rules = &diff->rules;

	for (int i = 0; i < rules->metric_count; i++) {
		struct estimate *estimate = &cohort->estimates[i];
		enum metric metric = rules->metrics[i];

		*estimate = spread_mean(&cohort->relative[i], judge_confidence(diff->cohorts.count));
		/* A job that runs on all of them would look like a change that they share. */
		estimate->margin += cohort->load_margins / (double)cohort->nodes;
		if (cohort->nodes == 1)
			*estimate = cohort->first->changes[metric].relative;
		cohort->verdict = last_of(cohort->verdict,
					  judge_verdict(*estimate, metric, rules->threshold));
	}
	if (cohort->nodes == 1 ||
	    (cohort->verdict == VERDICT_UNCLEAR && cohort->of_nodes < VERDICT_UNCLEAR))
		cohort->verdict = cohort->of_nodes;
	if (cohort->verdict == VERDICT_REGRESSION)
		cohort->stage = blame(cohort->stage_shares,
				      rules->threshold * (double)cohort->nodes);
}

static bool is_one_host(const struct fleet *fleet)
{
	for_each_item(set, &fleet->sets)
		if (strcmp((*set)->host.name, fleet->sets.items[0]->host.name))
			return false;
	return !fleet->documents.from_folder;
}

static void conclude(struct diff *diff)
{
	bool faulty = diff->missing || diff->unchecked.count;

	for_each_item(cohort, &diff->cohorts) {
		judge_cohort(diff, cohort);
		diff->verdict = last_of(diff->verdict, cohort->verdict);
		faulty = faulty || cohort->of_nodes == VERDICT_REGRESSION;
	}
	for_each_item(check, &diff->checks)
		faulty = faulty || check->worse;
	if (faulty)
		diff->verdict = VERDICT_REGRESSION;
}

int diff_compute(struct diff *diff)
{
	int status;

	if (!(diff->old.runs.count && diff->new.runs.count) &&
	    !(diff->old.findings.count && diff->new.findings.count))
		return fail(STATUS_MISUSE,
			    "one side holds results and the other a check; compare like with like");
	diff->by_node = !is_one_host(&diff->old) || !is_one_host(&diff->new);
	status = diff_pair_up(diff) ?: diff_checks(diff);
	diff->confidence = judge_confidence(diff->pairs.count - diff->missing ?: 1);
	for_each_item(pair, &diff->pairs) {
		if (status || !pair->new)
			continue;
		judge_pair(diff, pair);
		status = join_cohort(diff, pair) ?:
			 diff_note_stack(diff, series_latest(pair->old), series_latest(pair->new));
	}
	if (!status)
		conclude(diff);
	return status;
}

static void keep_name(void *name)
{
}

void diff_free(struct diff *diff)
{
	for_each_item(change, &diff->stack)
		tdestroy(change->seen, keep_name);
	free(diff->unchecked.items);
	free(diff->checks.items);
	free(diff->stack.items);
	free(diff->cohorts.items);
	free(diff->pairs.items);
	fleet_free(&diff->new);
	fleet_free(&diff->old);
}
