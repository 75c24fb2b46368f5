// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A report as text, as JSON and in other tools' formats. */
#include <math.h>

#include "report/report.h"
#include "result/write.h"

/* A larger fleet's table has only its outliers. */
#define LISTED_NODES 32

static const enum metric columns[] = {
	METRIC_BANDWIDTH, METRIC_IOPS, METRIC_MEAN, METRIC_P50, METRIC_P99,
	METRIC_LATENCY + LATENCY_P99_9,
};

static void remark(struct trait_text *text, const char *sentence)
{
	size_t used = strlen(text->s);

	text_copy(text->s + used, sizeof(text->s) - used, sentence);
}

struct trait_text group_remarks(const struct group *group)
{
	const struct result *total = &group->total;
	struct trait_text text = { };

	if (group->staggered)
		remark(&text,
		       "The nodes did not start together, so the total may be more than they reach at once; use --start-at. ");
	if (total->soft)
		remark(&text,
		       "A software RDMA device ran this: it has no ceiling, and says little about a card. ");
	if (total->loopback)
		remark(&text, "A node was its own server. ");
	if (total->interrupted)
		remark(&text, "A run was interrupted. ");
	if (total->retries || total->reconnects)
		remark(&text, "There were retries or reconnects. ");
	if (text.s[0])
		text.s[strlen(text.s) - 1] = '\0';
	return text;
}

static const struct outlier *outlier_at(const struct group *group, const struct series *node)
{
	for_each_item(outlier, &group->outliers)
		if (outlier->series == node)
			return outlier;
	return NULL;
}

static double ceiling_share(const struct series *node)
{
	return metric_of_series(node, METRIC_BANDWIDTH) /
	       series_latest(node)->result->ceiling.bytes_per_second;
}

static void add_row(struct table *table, const char *name, const struct series *node,
		    const char *mark)
{
	table_cell(table, "%s", name);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_cell(table, "%s",
			   metric_format(columns[i], metric_of_series(node, columns[i])).s);
	table_cell(table, isfinite(ceiling_share(node)) ? "%.0f%%" : "-",
		   100 * ceiling_share(node));
	table_cell(table, "%s", mark);
}

static int print_table(const struct group *group)
{
	struct table table;

	TABLE_START(&table, "NODE", ">BANDWIDTH", ">IOPS", ">MEAN", ">P50", ">P99", ">P99.9",
		    ">OF CEILING", "NOTE");
	for (const struct series *node = group->series; node < group->series + group->nodes;
	     node++) {
		bool outlier = outlier_at(group, node);
		char mark[48] = "";

		if (node->count > 1)
			sprintf(mark, "%zu runs%s", node->count, outlier ? ", outlier" : "");
		else if (outlier)
			TEXT_COPY(mark, "outlier");
		if (outlier || group->nodes <= LISTED_NODES)
			add_row(&table, run_node(node->runs).s, node, mark);
	}
	if (group->nodes > 1)
		add_row(&table, "total",
			&(struct series){ &(struct run){ NULL, &group->total }, 1 },
			"");
	return table_print(&table);
}

static void print_stages(const struct figures *total)
{
	const char *lead = "Stages: ";

	for (int stage = 0; stage < KRIO_STAGES; stage++) {
		if (isnan(total->stages[stage].ns))
			continue;
		printf("%s%s %s", lead, stage_names[stage], format_ns(total->stages[stage].ns).s);
		lead = ", ";
	}
	if (lead[0] == ',')
		putchar('\n');
}

int report_print(const struct report *report)
{
	for_each_item(group, &report->groups) {
		int status;

		printf("%s%s: %zu node%s\n", group == report->groups.items ? "" : "\n",
		       printable(workload_title(group->sample).s).s, group->nodes,
		       group->nodes == 1 ? "" : "s");
		status = print_table(group);
		if (status)
			return status;
		print_stages(&group->total.total);
		if (group_remarks(group).s[0])
			puts(group_remarks(group).s);
		for_each_item(outlier, &group->outliers) {
			printf("Outlier: %s: %s\n", printable(run_node(outlier->series->runs).s).s,
			       printable(outlier_describe(outlier).s).s);
			if (group->nodes > group->outliers.count)
				printf("  %s\n", outlier->stack[0] ? printable(outlier->stack).s :
				       "Its stack is like the others'; run 'krio check' on it.");
		}
	}
	return 0;
}

static void put_node_name(json_object *object, const struct series *node)
{
	json_put_string(object, "host", node->runs->set->host.name);
	json_put_string(object, "port", result_ports(node->runs->result).s);
}

static void put_node(json_object *object, const struct series *node)
{
	put_node_name(object, node);
	json_put_string(object, "target", node->runs->result->target);
	json_put_u64(object, "runs", node->count);
	json_put_double(object, "bytes_per_second", metric_of_series(node, METRIC_BANDWIDTH));
	json_put_double(object, "iops", metric_of_series(node, METRIC_IOPS));
	json_put_double(object, "mean_ns", metric_of_series(node, METRIC_MEAN));
	json_put_double(object, "p99_ns", metric_of_series(node, METRIC_P99));
	json_put_double(object, "ceiling_share", ceiling_share(node));
}

static void put_outlier(json_object *object, const struct outlier *outlier)
{
	put_node_name(object, outlier->series);
	json_put_string(object, "message", outlier_describe(outlier).s);
	json_put_string(object, "stack", outlier->stack[0] ? outlier->stack : NULL);
	json_put_bool(object, "failed", outlier->failed);
	if (outlier->failed)
		return;
	json_put_string(object, "metric", metric_name(outlier->metric));
	json_put_double(object, "value", outlier->value);
	json_put_double(object, "typical", outlier->typical);
	json_put_string(object, "stage", outlier->stage < 0 ? NULL : stage_names[outlier->stage]);
}

static void put_group(json_object *object, const struct group *group)
{
	static const char *const of_one_node[] = {
		"target", "error", "relaxed_ordering", "rate_held", "cpu", "per_io", "server",
		"rails", "poll_queues", "sampled", "port_counters", "rounds", "slowest",
	};
	json_object *list;

	fields_to_json(result_fields, &group->total, object);
	for (size_t i = 0; i < ARRAY_SIZE(of_one_node); i++)
		json_object_object_del(object, of_one_node[i]);
	json_put_bool(object, "staggered", group->staggered);
	list = json_put_array(object, "outliers");
	for_each_item(outlier, &group->outliers)
		put_outlier(json_append_object(list), outlier);
	list = json_put_array(object, "nodes");
	for (size_t i = 0; i < group->nodes; i++)
		put_node(json_append_object(list), &group->series[i]);
}

int report_print_json(const struct report *report)
{
	json_object *root = json_object_new_object(), *list = json_put_array(root, "results");

	for_each_item(group, &report->groups)
		put_group(json_append_object(list), group);
	json_put_u64(root, "silent_hosts", report->fleet.documents.silent_hosts);
	return json_print(root);
}

void report_print_format(const struct report *report, enum format format)
{
	struct formatter formatter = { .format = format, .several = report->groups.count > 1 };

	if (format == FORMAT_CSV)
		for_each_item(run, &report->fleet.runs)
			format_result(&formatter, run->set, run->result, 1);
	else
		for_each_item(group, &report->groups)
			format_result(&formatter, NULL, &group->total, group->nodes);
}
