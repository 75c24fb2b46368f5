// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A diff for scripts. */
#include <math.h>

#include "diff/diff.h"

static void put_stage(json_object *object, int stage)
{
	json_put_string(object, "stage", stage < 0 ? NULL : stage_names[stage]);
}

static void put_estimate(json_object *object, struct estimate estimate)
{
	json_put_double(object, "change", estimate.value);
	json_put_double(object, "margin", estimate.margin);
}

static void put_changes(json_object *object, const struct pair *pair)
{
	json_object *figures = json_put_object(object, "figures");
	json_object *stages = json_put_object(object, "stages");

	for (enum metric metric = 0; metric < METRICS; metric++) {
		const struct change *change = &pair->changes[metric];
		json_object *entry;

		if (isnan(change->old) && isnan(change->new))
			continue;
		entry = json_put_object(metric < METRIC_STAGE ? figures : stages,
					metric_name(metric));
		json_put_double(entry, "old", change->old);
		json_put_double(entry, "new", change->new);
		put_estimate(entry, change->relative);
		if (metric >= METRIC_STAGE || metric == METRIC_MEAN)
			json_put_double(entry, "share_of_io", pair_share(pair, metric));
	}
}

static void put_pair(json_object *object, const struct pair *pair)
{
	const struct run *run = (pair->new ?: pair->old)->runs;
	enum unit unit;

	json_put_string(object, "host", run->set->host.name);
	json_put_string(object, "port", result_ports(run->result).s);
	json_put_string(object, "workload", workload_title(run->result).s);
	json_put_string(object, "verdict", pair->new ? verdict_names[pair->verdict] : "missing");
	if (!pair->new)
		return;
	unit = judge_unit(pair->old, pair->new);
	put_stage(object, pair->stage);
	json_put_bool(object, "failed", pair->failed);
	json_put_string(object, "unit", unit_names[unit]);
	json_put_u64(object, "old_samples", judge_count(pair->old, unit));
	json_put_u64(object, "new_samples", judge_count(pair->new, unit));
	json_put_double(object, "load_margin", judge_load_margin(pair->old, pair->new));
	put_changes(object, pair);
}

static void put_cohort(json_object *object, const struct diff *diff, const struct cohort *cohort)
{
	const struct run *new = series_latest(cohort->first->new);

	json_put_string(object, "workload", workload_title(new->result).s);
	json_put_string(object, "board_id", trait_of(new, TRAIT_BOARD).s);
	json_put_string(object, "old_firmware",
			trait_of(series_latest(cohort->first->old), TRAIT_FIRMWARE).s);
	json_put_string(object, "new_firmware", trait_of(new, TRAIT_FIRMWARE).s);
	json_put_u64(object, "nodes", cohort->nodes);
	json_put_string(object, "verdict", verdict_names[cohort->verdict]);
	put_stage(object, cohort->stage);
	for (int i = 0; i < diff->rules.metric_count; i++)
		put_estimate(json_put_object(object, metric_name(diff->rules.metrics[i])),
			     cohort->estimates[i]);
}

static void put_stack_change(json_object *object, const struct stack_change *change)
{
	json_put_string(object, "what", trait_names[change->trait]);
	json_put_string(object, "old", change->old.s);
	json_put_string(object, "new", change->new.s);
	json_put_string(object, "first_host", change->host);
	json_put_u64(object, "hosts", change->hosts);
}

static void put_check_change(json_object *object, const struct check_change *change)
{
	const struct saved_finding *either = change->new ?: change->old;

	json_put_string(object, "host", either->set->host.name);
	json_put_string(object, "check", either->check);
	json_put_string(object, "device", either->device);
	json_put_string(object, "old", change->old ? level_names[change->old->level] : NULL);
	json_put_string(object, "new", change->new ? level_names[change->new->level] : NULL);
	json_put_string(object, "message", change->new ? change->new->message : NULL);
	json_put_bool(object, "worse", change->worse);
}

int diff_print_json(const struct diff *diff)
{
	json_object *root = json_object_new_object(), *list;

	json_put_string(root, "verdict", verdict_names[diff->verdict]);
	json_put_double(root, "threshold", diff->rules.threshold);
	json_put_double(root, "confidence", diff->confidence);
	list = json_put_array(root, "stack");
	for_each_item(change, &diff->stack)
		put_stack_change(json_append_object(list), change);
	list = json_put_array(root, "checks");
	for_each_item(change, &diff->checks)
		put_check_change(json_append_object(list), change);
	list = json_put_array(root, "missing_checks");
	for_each_item(host, &diff->unchecked)
		json_put_string(json_append_object(list), "host", *host);
	list = json_put_array(root, "groups");
	for_each_item(cohort, &diff->cohorts)
		put_cohort(json_append_object(list), diff, cohort);
	list = json_put_array(root, "results");
	for_each_item(pair, &diff->pairs)
		put_pair(json_append_object(list), pair);
	json_put_u64(root, "added", diff->added);
	return json_print(root);
}
