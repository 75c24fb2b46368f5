// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "result/compare.h"
#include "result/print.h"

/* A smaller share of an I/O's time is no reason to change anything. */
#define WORTHWHILE_SHARE 0.05

/* What @base saves over @other. */
struct question {
	const char *key;
	const char *base;
	const char *other;
	const char *title;
	const char *if_large;
	const char *if_small;
	const char *if_reversed;
};

static const struct question questions[] = {
	{ "bypass_over_kernel", "bypass", "kernel", "Bypass over the kernel",
	  "Bypass pays for this workload.", "The kernel path costs too little to matter here.",
	  "The kernel path is the faster one here." },
	{ "rdma_over_tcp", "stock-rdma", "stock-tcp", "RDMA over TCP",
	  "RDMA pays for this workload.", "In time, TCP does as well here; weigh the CPU.",
	  "TCP is the faster one here; look at the fabric with 'krio check'." },
	{ "direct_over_copy", "app", "bounce", "Zero copy over a bounce copy",
	  "The copy is worth avoiding.", "In time, the copy costs too little to matter here.",
	  "The copy costs nothing here." },
};

/* Steps @rows, which starts zeroed, to the next run of results with one record size. */
static bool next_rows(const struct result_set *set, struct rows *rows)
{
	const struct result *end = set->results.items + set->results.count;

	rows->items = rows->items ? rows->items + rows->count : set->results.items;
	rows->count = 0;
	while (rows->items + rows->count < end &&
	       rows->items[rows->count].record == rows->items->record)
		rows->count++;
	return rows->count;
}

static const struct result *find(const struct rows *rows, const char *label, const char *path)
{
	for (size_t i = 0; i < rows->count; i++)
		if (!strcmp(rows->items[i].label, label) && !strcmp(rows->items[i].path, path))
			return &rows->items[i];
	return NULL;
}

/* The first row that has @result's target or, with @by_path, its path. */
static const struct result *first_like(const struct rows *rows, const struct result *result,
				       bool by_path)
{
	const struct result *row = rows->items;

	while (strcmp(by_path ? row->path : row->label, by_path ? result->path : result->label) != 0)
		row++;
	return row;
}

/*
 * Each result is set against its target's first path, and against the same path
 * on the first target that has it. Steps *@cursor, which starts at 0.
 */
static bool next_difference(const struct rows *rows, size_t *cursor, struct difference *difference)
{
	while (*cursor < 2 * rows->count) {
		bool across = *cursor >= rows->count;
		const struct result *to = &rows->items[(*cursor)++ - across * rows->count];
		const struct result *leader = first_like(rows, to, false);
		const struct result *twin = first_like(rows, to, true);

		if (twin == to && leader == to)
			twin = rows->items;
		if (difference_of(across ? twin : leader, to, difference))
			return true;
	}
	return false;
}

static bool is_clear(struct estimate estimate)
{
	return fabs(estimate.value) > estimate.margin;
}

/* The stage that accounts for most of a clear difference. */
static const char *main_stage(const struct difference *difference)
{
	double total = difference->latency_ns.value, most = 0.5;
	const char *name = NULL;

	for (int stage = 0; stage < KRIO_STAGES && is_clear(difference->latency_ns); stage++) {
		if (difference->stage_ns[stage].value / total > most) {
			most = difference->stage_ns[stage].value / total;
			name = stage_names[stage];
		}
	}
	return name;
}

static const char *reading(const struct difference *difference)
{
	if (isnan(difference->latency_ns.margin))
		return "too few rounds";
	if (!is_clear(difference->latency_ns))
		return "within noise";
	return difference->latency_ns.value > 0 ? "slower" : "faster";
}

static void add_difference(struct table *table, const struct difference *difference)
{
	struct estimate latency = difference->latency_ns;
	const char *stage = main_stage(difference);

	table_cell(table, "%s", result_name(difference->to).s);
	table_cell(table, "%s", result_name(difference->from).s);
	table_cell(table, "%s%s", latency.value < 0 ? "" : "+", format_ns(latency.value).s);
	table_cell(table, "%s%s", isnan(latency.margin) ? "" : "+/-", show_ns(latency.margin).s);
	table_cell(table, "%.1f%%", 100 * fabs(difference->share));
	table_cell(table, "%s%s%s", reading(difference), stage ? ", in " : "", stage ? stage : "");
}

static int print_differences(const struct rows *rows)
{
	struct difference difference;
	struct table table;
	size_t cursor = 0;

	if (!next_difference(rows, &cursor, &difference))
		return 0;
	TABLE_START(&table, "PATH", "AGAINST", ">MEAN", ">95% INTERVAL", ">OF I/O", "READING");
	do
		add_difference(&table, &difference);
	while (next_difference(rows, &cursor, &difference));
	putchar('\n');
	return table_print(&table);
}

static bool is_soft(const struct result_set *set)
{
	bool soft = false;

	for (size_t i = 0; i < set->results.count; i++)
		soft |= set->results.items[i].soft;
	return soft;
}

/* NULL where the figures support none. */
static const char *advice(const struct result_set *set, const struct question *question,
			  const struct difference *difference)
{
	struct estimate latency = difference->latency_ns;
	double share = fabs(difference->share);

	if (is_soft(set) || set->clock.emulated || isnan(latency.margin))
		return NULL;
	if (is_clear(latency) && share >= WORTHWHILE_SHARE)
		return latency.value > 0 ? question->if_large : question->if_reversed;
	if (share * (1 + latency.margin / fabs(latency.value)) < WORTHWHILE_SHARE)
		return question->if_small;
	return "The rounds vary too much to tell; add --rounds or --time.";
}

/* Steps *@cursor over each target's questions that the results can answer. */
static const struct question *next_answer(const struct rows *rows, size_t *cursor,
					  struct difference *difference)
{
	while (*cursor < rows->count * ARRAY_SIZE(questions)) {
		const struct result *result = &rows->items[*cursor / ARRAY_SIZE(questions)];
		const struct question *question = &questions[(*cursor)++ % ARRAY_SIZE(questions)];

		if (result == first_like(rows, result, false) &&
		    difference_of(find(rows, result->label, question->base),
				  find(rows, result->label, question->other), difference))
			return question;
	}
	return NULL;
}

static void print_answer(const struct result_set *set, const struct question *question,
			 const struct difference *difference)
{
	struct estimate latency = difference->latency_ns;
	double cpu = difference->cpu_seconds_per_gb.value;
	const char *label = difference->from->label, *words = advice(set, question, difference);
	struct paragraph text = { };

	paragraph_add(&text, "%s%s%s: %s %.2f us per I/O", question->title, label[0] ? " on " : "",
		      label, latency.value < 0 ? "loses" : "saves", fabs(latency.value) / 1000);
	if (!isnan(latency.margin))
		paragraph_add(&text, " (+/-%.2f%s)", latency.margin / 1000,
			      is_clear(latency) ? "" : ", within noise");
	paragraph_add(&text, ", %.1f%% of the I/O's time, and takes %s %s CPU per GB. %s",
		      100 * fabs(difference->share), format_ns(fabs(cpu) * 1e9).s,
		      cpu < 0 ? "more" : "less", words ? words : "");
	paragraph_print(&text, "* ", "  ");
}

void verdict_print(const struct result_set *set)
{
	const struct question *question;
	struct difference difference;
	struct paragraph text = { };
	struct rows rows = { };
	bool any = false;

	while (next_rows(set, &rows)) {
		size_t cursor = 0;

		for (int i = 0; (question = next_answer(&rows, &cursor, &difference)); i++) {
			if (!i)
				printf("\nVerdict for %s records:\n", format_size(rows.items->record).s);
			print_answer(set, question, &difference);
			any = true;
		}
	}
	if (any && is_soft(set))
		paragraph_add(&text, "No advice: on a software RDMA device, bypass enters the kernel on every post, and TCP beats RDMA.");
	else if (any && set->clock.emulated)
		paragraph_add(&text, "No advice: the CPU is emulated.");
	paragraph_print(&text, "", "");
}

int comparison_print(const struct result_set *set)
{
	struct rows rows = { };
	int status = 0;

	print_heading(set);
	while (!status && next_rows(set, &rows)) {
		if (rows.count < set->results.count)
			printf("\n--- %s records ---\n", format_size(rows.items->record).s);
		status = print_tables(&rows) ?: print_differences(&rows);
	}
	print_notes(set);
	return status;
}

static void put_estimate(json_object *object, const char *key, struct estimate estimate)
{
	json_object *member = json_put_object(object, key);

	json_put_double(member, "value", estimate.value);
	json_put_double(member, "low", estimate.value - estimate.margin);
	json_put_double(member, "high", estimate.value + estimate.margin);
}

static json_object *append_difference(json_object *array, const struct result_set *set,
				      const struct difference *difference)
{
	json_object *object = json_append_object(array), *stages;

	json_put_u64(object, "from", difference->from - set->results.items);
	json_put_u64(object, "to", difference->to - set->results.items);
	put_estimate(object, "latency_ns", difference->latency_ns);
	json_put_double(object, "share", difference->share);
	json_put_bool(object, "significant", is_clear(difference->latency_ns));
	put_estimate(object, "iops", difference->iops);
	put_estimate(object, "cpu_seconds_per_gb", difference->cpu_seconds_per_gb);
	stages = json_put_object(object, "stage_ns");
	for (int stage = 0; stage < KRIO_STAGES; stage++)
		if (!isnan(difference->stage_ns[stage].value))
			put_estimate(stages, stage_names[stage], difference->stage_ns[stage]);
	return object;
}

void comparison_to_json(const struct result_set *set, bool verdict, json_object *root)
{
	json_object *differences = json_put_array(root, "differences");
	json_object *answers = verdict ? json_put_array(root, "verdict") : NULL;
	const struct question *question;
	struct difference difference;
	struct rows rows = { };

	while (next_rows(set, &rows)) {
		for (size_t cursor = 0; next_difference(&rows, &cursor, &difference);)
			append_difference(differences, set, &difference);
		for (size_t cursor = 0;
		     verdict && (question = next_answer(&rows, &cursor, &difference));) {
			json_object *answer = append_difference(answers, set, &difference);

			json_put_string(answer, "question", question->key);
			json_put_string(answer, "advice", advice(set, question, &difference));
		}
	}
}
