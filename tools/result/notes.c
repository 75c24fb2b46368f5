// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sentences above and below the tables. */
#include <math.h>

#include "base/output.h"
#include "result/print.h"

#define INDENT "          "

static const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

static bool same_target(const struct result *a, const struct result *b)
{
	return !strcmp(a->label, b->label) && !strcmp(a->target, b->target);
}

static bool is_comparison(const struct result_set *set)
{
	for_each_item(result, &set->results)
		if (strcmp(result->path, set->results.items->path) ||
		    !same_target(result, set->results.items))
			return true;
	return false;
}

static void say_workload(struct paragraph *text, const struct result_set *set)
{
	const struct result *first = set->results.items, *last = first + set->results.count - 1;
	const struct result_workload *workload = &first->workload;

	paragraph_add(text, "%s %s, ", workload->op, workload->order);
	if (!strcmp(workload->op, "rw"))
		paragraph_add(text, "%.3g%% reads, ", 100 * workload->read_share);
	paragraph_add(text, "%s", format_size(first->record).s);
	if (last->record != first->record)
		paragraph_add(text, " to %s", format_size(last->record).s);
	paragraph_add(text, " records, %u thread%s, depth %u", first->threads,
		      plural(first->threads), first->depth);
}

static void say_rounds(struct paragraph *text, const struct result *result)
{
	const struct result_workload *workload = &result->workload;

	paragraph_add(text, "%zu", result->rounds.count);
	if (workload->total)
		paragraph_add(text, " of %s", format_size(workload->total).s);
	if (!isnan(workload->time_seconds))
		paragraph_add(text, " %s %s", workload->total ? "or" : "of",
			      format_ns(workload->time_seconds * 1e9).s);
	if (workload->warmup_seconds > 0)
		paragraph_add(text, ", after a warm-up of %s",
			      format_ns(workload->warmup_seconds * 1e9).s);
}

static void say_target(struct paragraph *text, const struct result *result)
{
	paragraph_add(text, "%s%s%s, %s", result->label, result->label[0] ? " = " : "",
		      result->target, format_size(result->server.size).s);
	if (result->workload.size < result->server.size / 100 * 99)
		paragraph_add(text, " (%s used)", format_size(result->workload.size).s);
	for_each_item(rail, &result->rails) {
		paragraph_add(text, "%s %s", rail == result->rails.items ? ", over" : ",", rail->device);
		if (rail->server_mtu && rail->server_mtu != rail->mtu)
			paragraph_add(text, " at MTU %s", format_mtu(rail->mtu, rail->server_mtu).s);
	}
}

static void say_relaxed_ordering(struct paragraph *text, const struct result_set *set)
{
	size_t on = 0, off = 0;

	for_each_item(result, &set->results) {
		bool registers = !isnan(result->total.stages[KRIO_STAGE_REMOTE].ns);

		on += registers && result->relaxed_ordering;
		off += registers && !result->relaxed_ordering;
	}
	if (on || off)
		paragraph_add(text, ", relaxed ordering %s", !off ? "on" : on ? "DIFFERS" : "off");
}

static void say_settings(struct paragraph *text, const struct result_set *set)
{
	const struct result *first = set->results.items;
	const char *engine = "", *cpus = first->workload.cpus;

	if (!is_comparison(set))
		paragraph_add(text, "path %s, ", first->path);
	paragraph_add(text, "wait %s, CPU%s %s, %s buffer", first->wait,
		      strpbrk(cpus, ",-") ? "s" : "", cpus, first->workload.buffer);
	say_relaxed_ordering(text, set);
	for_each_item(result, &set->results)
		if (result->workload.engine[0])
			engine = result->workload.engine;
	if (engine[0])
		paragraph_add(text, ", engine %s", engine);
}

void print_heading(const struct result_set *set)
{
	const struct result *first = set->results.items;
	struct paragraph text = { };

	say_workload(&text, set);
	paragraph_print(&text, "Workload  ", INDENT);
	say_rounds(&text, first);
	paragraph_print(&text, "Rounds    ", INDENT);
	for_each_item(result, &set->results) {
		if (result->record != first->record || (result > first && same_target(result, result - 1)))
			continue;
		say_target(&text, result);
		paragraph_print(&text, "Target    ", INDENT);
	}
	say_settings(&text, set);
	paragraph_print(&text, is_comparison(set) ? "All paths " : "Settings  ", INDENT);
	printf("Clock     %s at %.3f MHz; reading it costs %llu cycles (%s)\n", set->clock.source,
	       (double)set->clock.hz / 1e6, set->clock.read_cycles,
	       format_ns(clock_to_ns((double)set->clock.read_cycles, set->clock.hz)).s);
}

struct notes {
	const struct result_set *set;
	struct paragraph text;
	bool any;
};

/* Prints the text so far as a note about @result, or with NULL about all. */
static void note(struct notes *notes, const struct result *result)
{
	const struct result *first = notes->set->results.items;
	bool sweep = first[notes->set->results.count - 1].record != first->record;
	struct paragraph line = { };

	if (!notes->text.length)
		return;
	if (!notes->any)
		putchar('\n');
	notes->any = true;
	if (result && is_comparison(notes->set))
		paragraph_add(&line, "%s%s", result_name(result).s, sweep ? ", " : ": ");
	if (result && sweep)
		paragraph_add(&line, "%s: ", format_size(result->record).s);
	paragraph_add(&line, "%s", notes->text.s);
	paragraph_print(&line, "* ", "  ");
	notes->text = (struct paragraph){ };
}

static void note_rate(struct notes *notes, const struct result *result)
{
	double asked = result->workload.rate_iops;

	if (isnan(asked) || !result->total.ios)
		return;
	paragraph_add(&notes->text, "The rate of %.6g IOPS (%s) ", asked,
		      format_bandwidth(asked * result->record).s);
	if (result->rate_held)
		paragraph_add(&notes->text, "held.");
	else
		paragraph_add(&notes->text,
			      "did NOT hold: the run reached %.0f%% of it, and latency includes the backlog.",
			      floor(100 * result->total.iops / asked));
	note(notes, result);
}

static void note_trouble(struct notes *notes, const struct result *result)
{
	struct paragraph *text = &notes->text;

	if (result->error[0])
		paragraph_add(text, "An error ended the run after %llu I/Os.", result->total.ios);
	note(notes, result);
	if (result->retries || result->reconnects)
		paragraph_add(text,
			      "The run saw %llu reconnect%s and %llu retried I/O%s; its figures include the outage.",
			      result->reconnects, plural(result->reconnects), result->retries,
			      plural(result->retries));
	note(notes, result);
	for (size_t i = 0; i < result->port_counters.count; i++) {
		const struct port_counter *counter = &result->port_counters.items[i];

		paragraph_add(text, "%s %s/%u %s +%llu", i ? "," : "Port counters moved:",
			      counter->device, counter->port, counter->name, counter->delta);
	}
	note(notes, result);
}

static void note_cut_short(struct notes *notes)
{
	for_each_item(result, &notes->set->results)
		if (result->interrupted && !notes->text.length)
			paragraph_add(&notes->text, "Interrupted: this is what was measured until then.");
	note(notes, NULL);
}

static void note_verify(struct notes *notes)
{
	const struct result *first = notes->set->results.items;
	bool right = first->workload.read_share > 0;

	if (!first->verify)
		return;
	for_each_item(result, &notes->set->results)
		right &= !result->error[0];
	paragraph_add(&notes->text,
		      "%s--verify takes time between I/Os, so do not compare these figures.",
		      right ? "Every byte that was read was right. " : "");
	note(notes, NULL);
}

static void note_machine(struct notes *notes)
{
	const char *what[3];
	bool soft = false, loopback = false;
	int count = 0;

	for_each_item(result, &notes->set->results) {
		soft |= result->soft;
		loopback |= result->loopback;
	}
	if (soft)
		what[count++] = "a software RDMA device";
	if (notes->set->clock.emulated)
		what[count++] = "an emulated CPU";
	if (loopback)
		what[count++] = "loopback (the server is this host)";
	for (int i = 0; i < count; i++)
		paragraph_add(&notes->text, "%s %s", !i ? "Measured on" : i + 1 < count ? "," : " and",
			      what[i]);
	if (count)
		paragraph_add(&notes->text, ": the figures say little about a real fabric.");
	note(notes, NULL);
}

static void note_contention(struct notes *notes)
{
	double most = 0;

	for_each_item(result, &notes->set->results)
		most = fmax(most, result->cpu.contention);
	if (most >= NOTABLE_CONTENTION)
		paragraph_add(&notes->text,
			      "Other work was taking %.0f%% of the CPUs' time, which may have slowed the run.",
			      100 * most);
	note(notes, NULL);
}

static void note_driver_interrupts(struct notes *notes)
{
	const struct result_set *set = notes->set;
	bool others_poll = false;

	for_each_item(result, &set->results)
		others_poll |= !result->workload.engine[0] || result->poll_queues;
	for_each_item(result, &set->results) {
		if (result->record != set->results.items->record || !result->workload.engine[0] ||
		    result->poll_queues || strcmp(result->wait, "poll") || !others_poll)
			continue;
		paragraph_add(&notes->text, "%s %s", notes->text.length ? "," :
			      "The thread polls, but the driver still takes interrupts, on:",
			      result_name(result).s);
	}
	note(notes, NULL);
}

void print_notes(const struct result_set *set)
{
	struct notes notes = { .set = set };

	note_cut_short(&notes);
	for_each_item(result, &set->results) {
		note_trouble(&notes, result);
		note_rate(&notes, result);
	}
	note_verify(&notes);
	note_driver_interrupts(&notes);
	note_contention(&notes);
	note_machine(&notes);
}
