// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/list.h"
#include "commands.h"
#include "module/traffic.h"

#define MIN_INTERVAL_NS	(10 * NSEC_PER_MSEC)

struct settings {
	const char *name;
	u64 interval_ns;
	u32 count;
	bool reset;
	bool json;
};

/* The statistics of every chosen connection at one moment. */
struct snapshot {
	LIST_OF(struct statistics) list;
	u64 taken_ns;
};

static int parse_interval(const char *text, void *value)
{
	int status = parse_duration(text, value);

	if (!status && *(u64 *)value < MIN_INTERVAL_NS)
		return fail(STATUS_MISUSE, "'%s' is too short; use 10ms or more", text);
	return status;
}

static const struct cli_option options[] = {
	{ "interval", "i", "TIME", parse_interval, offsetof(struct settings, interval_ns),
	  "print the figures of each such interval" },
	{ "count", "c", "N", cli_count, offsetof(struct settings, count),
	  "stop after N intervals" },
	{ "reset", NULL, NULL, cli_flag, offsetof(struct settings, reset),
	  "set the figures to zero after printing them" },
	{ }
};

static int add_name(const struct connection *connection, void *context)
{
	struct snapshot *snapshot = context;
	struct statistics *item = LIST_APPEND(&snapshot->list);

	if (!item)
		return fail_no_memory();
	TEXT_COPY(item->name, connection->name);
	return 0;
}

/* Connections come and go: unless it was named, one that has just ended is left out. */
static int take(struct module *module, const char *name, struct snapshot *snapshot)
{
	u32 kept = 0;
	int status;

	snapshot->list.count = 0;
	netlink_resolve(&module->netlink);
	status = connection_each(module, name, add_name, snapshot);
	snapshot->taken_ns = clock_ns(CLOCK_MONOTONIC);
	for (u32 i = 0; !status && i < snapshot->list.count; i++) {
		status = statistics_get(module, snapshot->list.items[i].name,
					&snapshot->list.items[kept]);
		kept += !status;
		if (status && !name && module->netlink.error == ENOENT) {
			fail_clear();
			status = 0;
		}
	}
	snapshot->list.count = kept;
	return status;
}

/* @seconds is NAN for totals. */
static int print(const struct snapshot *snapshot, double seconds, bool json)
{
	int status = 0;

	if (json) {
		json_object *root = json_object_new_object();
		json_object *array = json_put_array(root, "connections");

		for (u32 i = 0; i < snapshot->list.count; i++)
			traffic_to_json(&snapshot->list.items[i], seconds,
					json_append_object(array));
		return isnan(seconds) ? json_print(root) : json_print_line(root);
	}
	if (!snapshot->list.count)
		puts("There are no connections.");
	for (u32 i = 0; !status && i < snapshot->list.count; i++) {
		status = traffic_print(&snapshot->list.items[i], seconds);
		if (i + 1 < snapshot->list.count || !isnan(seconds))
			putchar('\n');
	}
	fflush(stdout);
	return status;
}

static int print_totals(struct module *module, const struct settings *settings)
{
	struct snapshot snapshot = { };
	int status = take(module, settings->name, &snapshot);

	for (u32 i = 0; settings->reset && !status && i < snapshot.list.count; i++)
		status = connection_call(module, KRIO_CMD_STATS_RESET, snapshot.list.items[i].name,
					 NULL, NULL);
	if (!status)
		status = print(&snapshot, NAN, settings->json);
	free(snapshot.list.items);
	return status;
}

static int print_interval(const struct snapshot *now, const struct snapshot *before, bool json)
{
	double seconds = (double)(now->taken_ns - before->taken_ns) / NSEC_PER_SEC;
	struct snapshot change = { };
	int status = 0;

	for_each_item(item, &now->list)
		status = status ?: LIST_ADD(&change.list, *item);
	for_each_item(item, &change.list)
		for_each_item(earlier, &before->list)
			if (!strcmp(earlier->name, item->name))
				statistics_subtract(item, earlier);
	status = status ?: print(&change, seconds, json);
	free(change.list.items);
	return status;
}

static void sleep_until(u64 ns)
{
	struct timespec until = timespec_of(ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
}

static int print_intervals(struct module *module, const struct settings *settings)
{
	struct snapshot snapshots[2] = { };
	int status = take(module, settings->name, &snapshots[0]);

	for (u64 i = 0; !status && !ferror(stdout) && (!settings->count || i < settings->count); i++) {
		struct snapshot *before = &snapshots[i % 2], *now = &snapshots[!(i % 2)];

		sleep_until(before->taken_ns + settings->interval_ns);
		status = take(module, settings->name, now);
		if (!status)
			status = print_interval(now, before, settings->json);
	}
	free(snapshots[0].list.items);
	free(snapshots[1].list.items);
	return status;
}

static int check(const struct settings *settings)
{
	if (settings->reset && settings->interval_ns)
		return fail(STATUS_MISUSE,
			    "--interval already prints each interval by itself; leave out --reset");
	if (settings->count && !settings->interval_ns)
		return fail(STATUS_MISUSE, "--count counts intervals; add --interval TIME");
	return 0;
}

static int run_stats(const struct command *command, int argc, char **argv)
{
	struct settings settings = { };
	const struct cli_group groups[] = { { options, &settings }, { } };
	struct module module;
	struct cli_args args;
	int status = cli_parse(command, argc, argv, groups, &args);

	if (!status)
		status = connection_optional_name(command, &args, &settings.name);
	if (!status)
		status = check(&settings);
	if (!status)
		status = module_open(&module);
	if (status)
		return status;
	settings.json = args.json;
	status = settings.interval_ns ? print_intervals(&module, &settings) :
					print_totals(&module, &settings);
	module_close(&module);
	return status;
}

const struct command stats_command = {
	.name = "stats",
	.usage = "[NAME] [--interval TIME [--count N]] [--reset]",
	.summary = "Print the connections' latencies, stages and traffic",
	.run = run_stats,
};
