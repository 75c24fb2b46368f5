// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "base/units.h"
#include "module/describe.h"
#include "module/traffic.h"
#include "path/path.h"
#include "result/print.h"
#include "result/write.h"

static void compute(const struct statistics *statistics, double seconds, struct figures *figures)
{
	for (int op = 0; op < KRIO_DIRECTIONS; op++) {
		figures_from_stats(&figures[op], &statistics->directions[op], statistics->clock_hz,
				   seconds, STAGES_ALL);
		/* The module keeps the extremes of the whole, not those of an interval. */
		if (!isnan(seconds)) {
			figures[op].latency_ns[LATENCY_MIN] = NAN;
			figures[op].latency_ns[LATENCY_MAX] = NAN;
		}
	}
}

void traffic_to_json(const struct statistics *statistics, double seconds, json_object *object)
{
	struct figures figures[KRIO_DIRECTIONS];

	compute(statistics, seconds, figures);
	json_put_string(object, "name", statistics->name);
	json_put_u64(object, "clock_hz", statistics->clock_hz);
	for (int op = 0; op < KRIO_DIRECTIONS; op++)
		fields_to_json(figures_fields, &figures[op],
			       json_put_object(object, direction_names[op]));
	counters_to_json(&statistics->counters, object);
	json_put_u64(object, "reconnects", statistics->reconnects);
	rails_to_json(&statistics->rails, object);
}

static void time_row(struct table *table, const char *group, const char *name, double read,
		     double write)
{
	if (isnan(read) && isnan(write))
		return;
	table_cell(table, "%s %s", group, name);
	table_cell(table, "%s", show_ns(read).s);
	table_cell(table, "%s", show_ns(write).s);
}

static void text_row(struct table *table, const char *name, const char *read, const char *write)
{
	table_cell(table, "%s", name);
	table_cell(table, "%s", read);
	table_cell(table, "%s", write);
}

static void count_row(struct table *table, const char *name, double read, double write)
{
	table_cell(table, "%s", name);
	table_cell(table, "%.0f", read);
	table_cell(table, "%.0f", write);
}

static int print_figures(const char *name, const struct figures *read, const struct figures *write)
{
	struct table table;

	TABLE_START(&table, name, ">READ", ">WRITE");
	count_row(&table, "I/Os", (double)read->ios, (double)write->ios);
	text_row(&table, "bytes", format_size(read->bytes).s, format_size(write->bytes).s);
	count_row(&table, "errors", (double)read->errors, (double)write->errors);
	if (!isnan(read->seconds)) {
		count_row(&table, "IOPS", read->iops, write->iops);
		text_row(&table, "rate", format_bandwidth(read->bytes_per_second).s,
			 format_bandwidth(write->bytes_per_second).s);
	}
	for (int i = 0; i < LATENCY_FIGURES; i++)
		time_row(&table, "latency", latency_names[i], read->latency_ns[i],
			 write->latency_ns[i]);
	for (int i = 0; i < KRIO_STAGES; i++)
		time_row(&table, "mean", stage_names[i], read->stages[i].ns, write->stages[i].ns);
	time_row(&table, "mean", "wake-up (in remote)", read->wake.ns, write->wake.ns);
	return table_print(&table);
}

static void rail_row(struct table *table, const struct rail *rail)
{
	table_cell(table, "%s", rail_name(rail).s);
	table_cell(table, "%s", state_name(rail->state));
	table_cell(table, "%u", rail->queues);
	table_cell(table, "%llu", rail->counters.commands);
	table_cell(table, "%s", format_size(rail->counters.bytes).s);
	table_cell(table, "%llu", rail->counters.doorbells);
	table_cell(table, "%llu", rail->counters.completions);
	table_cell(table, "%llu", rail->counters.sleeps);
}

int traffic_print(const struct statistics *statistics, double seconds)
{
	struct figures figures[KRIO_DIRECTIONS];
	struct table table;
	int status;

	compute(statistics, seconds, figures);
	status = print_figures(statistics->name, &figures[KRIO_OP_READ], &figures[KRIO_OP_WRITE]);
	if (status)
		return status;
	putchar('\n');
	TABLE_START(&table, "RAIL", "STATE", ">QUEUES", ">COMMANDS", ">BYTES", ">DOORBELLS",
		    ">COMPLETIONS", ">SLEEPS");
	for (u32 i = 0; i < statistics->rails.count; i++)
		rail_row(&table, &statistics->rails.rail[i]);
	status = table_print(&table);
	if (statistics->reconnects || statistics->counters.retries)
		printf("Rails lost: %llu. I/Os issued again: %llu.\n", statistics->reconnects,
		       statistics->counters.retries);
	return status;
}
