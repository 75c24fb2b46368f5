// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "base/output.h"
#include "result/print.h"

struct column {
	const char *title;
	size_t offset;		/* of a double, in a result or in its figures */
	struct text (*show)(double value);
	bool always;		/* else it is left out if no row has a value */
};

struct text show_ns(double ns)
{
	return isnan(ns) ? (struct text){ "-" } : format_ns(ns);
}

static struct text show_number(double value)
{
	struct text text;

	snprintf(text.s, sizeof(text.s), "%.*f", (value < 99.95) + (value < 9.995), value);
	return text;
}

static struct text show_seconds(double seconds)
{
	return format_ns(seconds * 1e9);
}

static struct text show_share(double share)
{
	struct text text;

	snprintf(text.s, sizeof(text.s), "%.1f%%", 100 * share);
	return text;
}

#define FIGURE(member)	offsetof(struct figures, member)
#define RESULT(member)	offsetof(struct result, member)

static const struct column speed_columns[] = {
	{ ">IOPS", FIGURE(iops), show_number, true },
	{ ">BANDWIDTH", FIGURE(bytes_per_second), format_bandwidth, true },
	{ ">MIN", FIGURE(latency_ns[LATENCY_MIN]), format_ns, false },
	{ ">MEAN", FIGURE(latency_ns[LATENCY_MEAN]), format_ns, true },
	{ ">P50", FIGURE(latency_ns[LATENCY_P50]), format_ns, true },
	{ ">P99", FIGURE(latency_ns[LATENCY_P99]), format_ns, true },
	{ ">P99.9", FIGURE(latency_ns[LATENCY_P99_9]), format_ns, true },
	{ ">MAX", FIGURE(latency_ns[LATENCY_MAX]), format_ns, true },
	{ }
};

static const struct column stage_columns[] = {
	{ ">QUEUE", FIGURE(stages[KRIO_STAGE_QUEUE].ns), format_ns, true },
	{ ">PREPARE", FIGURE(stages[KRIO_STAGE_PREPARE].ns), format_ns, true },
	{ ">POST", FIGURE(stages[KRIO_STAGE_POST].ns), format_ns, true },
	{ ">REMOTE", FIGURE(stages[KRIO_STAGE_REMOTE].ns), format_ns, true },
	{ ">DELIVER", FIGURE(stages[KRIO_STAGE_DELIVER].ns), format_ns, true },
	{ ">WAKE-UP IN REMOTE", FIGURE(wake.ns), format_ns, false },
	{ }
};

static const struct column cpu_columns[] = {
	{ ">CPU/IO", RESULT(cpu.ns_per_io), format_ns, true },
	{ ">CPU/GB", RESULT(cpu.seconds_per_gb), show_seconds, true },
	{ ">CMDS/IO", RESULT(per_io.commands), show_number, false },
	{ ">DOORBELLS/IO", RESULT(per_io.doorbells), show_number, false },
	{ ">COMPLETIONS/IO", RESULT(per_io.completions), show_number, false },
	{ ">SYSCALLS/IO", RESULT(per_io.system_calls), show_number, false },
	{ }
};

/* What only real hardware has. */
static const struct column hardware_columns[] = {
	{ ">CORE CYCLES/IO", RESULT(cpu.cycles_per_io), show_number, false },
	{ ">INSTRUCTIONS/IO", RESULT(cpu.instructions_per_io), show_number, false },
	{ ">CEILING", RESULT(ceiling.bytes_per_second), format_bandwidth, false },
	{ ">REACHED", RESULT(ceiling.share), show_share, false },
	{ }
};

static double value_of(const struct column *column, const void *base)
{
	return *(const double *)((const char *)base + column->offset);
}

/* A table of some columns, of the results themselves or of their figures. */
struct sheet {
	struct table table;
	const struct rows *rows;
	const struct column *columns;
	bool of_figures;
};

static const void *base_of(const struct sheet *sheet, const struct result *result)
{
	return sheet->of_figures ? (const void *)&result->total : result;
}

static bool is_shown(const struct sheet *sheet, const struct column *column)
{
	bool shown = column->always;

	/* The names of paths take its room. */
	if (!sheet->rows->by_record && !strcmp(column->title, ">MIN"))
		return false;
	for (size_t i = 0; i < sheet->rows->count; i++)
		shown |= !isnan(value_of(column, base_of(sheet, &sheet->rows->items[i])));
	return shown;
}

static void add_row(struct sheet *sheet, const char *name, const void *base)
{
	table_cell(&sheet->table, "%s", name);
	for (const struct column *column = sheet->columns; column->title; column++) {
		double value = value_of(column, base);

		if (is_shown(sheet, column))
			table_cell(&sheet->table, "%s", isnan(value) ? "-" : column->show(value).s);
	}
}

static struct result_name row_name(const struct rows *rows, const struct result *result)
{
	struct result_name name = result_name(result);

	if (rows->by_record)
		TEXT_COPY(name.s, format_size(result->record).s);
	return name;
}

static int print_sheet(const struct rows *rows, const struct column *columns, bool of_figures)
{
	struct sheet sheet = { .rows = rows, .columns = columns, .of_figures = of_figures };
	const struct column *column = columns;

	while (column->title && !is_shown(&sheet, column))
		column++;
	if (!column->title)
		return 0;
	table_init(&sheet.table);
	table_column(&sheet.table, rows->by_record ? "RECORD" : "PATH");
	for (; column->title; column++)
		if (is_shown(&sheet, column))
			table_column(&sheet.table, column->title);
	for (const struct result *result = rows->items; result < rows->items + rows->count; result++) {
		add_row(&sheet, row_name(rows, result).s, base_of(&sheet, result));
		for (int op = 0; of_figures && op < KRIO_DIRECTIONS; op++)
			if (result->directions[op].ios)
				add_row(&sheet, op == KRIO_OP_READ ? "  read" : "  write",
					&result->directions[op]);
	}
	putchar('\n');
	return table_print(&sheet.table);
}

static void add_stage(struct table *table, const char *name, const struct stage_mean *mean,
		      const struct figures *figures)
{
	if (isnan(mean->ns))
		return;
	table_cell(table, "%s", name);
	table_cell(table, "%s", format_ns(mean->ns).s);
	table_cell(table, "%.0f", mean->cycles);
	table_cell(table, "%s", show_share(mean->ns / figures->latency_ns[LATENCY_MEAN]).s);
}

/* One result has room for its cycles and shares. */
static int print_stage_list(const struct figures *figures)
{
	struct table table;

	TABLE_START(&table, "STAGE", ">MEAN", ">CYCLES", ">SHARE");
	for (int stage = 0; stage < KRIO_STAGES; stage++) {
		add_stage(&table, stage_names[stage], &figures->stages[stage], figures);
		if (stage == KRIO_STAGE_REMOTE)
			add_stage(&table, "  wake-up", &figures->wake, figures);
	}
	putchar('\n');
	return table_print(&table);
}

static int print_stages(const struct rows *rows)
{
	bool worth_it = false;

	/* A path that sees only its own queue has nothing to show without a fixed rate. */
	for (size_t i = 0; i < rows->count; i++)
		worth_it |= !isnan(rows->items[i].total.stages[KRIO_STAGE_REMOTE].ns) ||
			    !isnan(rows->items[i].workload.rate_iops);
	if (!worth_it)
		return 0;
	if (rows->count == 1 && !rows->items->directions[KRIO_OP_WRITE].ios)
		return print_stage_list(&rows->items->total);
	return print_sheet(rows, stage_columns, true);
}

static int print_slowest(const struct rows *rows, const struct result *result)
{
	struct table table;

	if (!result->slowest.count)
		return 0;
	printf("\nThe slowest I/Os%s%s:\n", rows->count > 1 ? " of " : "",
	       rows->count > 1 ? printable(row_name(rows, result).s).s : "");
	TABLE_START(&table, ">LATENCY", ">QUEUE", ">PREPARE", ">POST", ">REMOTE", ">DELIVER",
		    ">CPU", "OP", ">OFFSET");
	for (size_t i = 0; i < result->slowest.count; i++) {
		const struct slow_io *io = &result->slowest.items[i];

		table_cell(&table, "%s", show_ns(io->latency_ns).s);
		for (int stage = 0; stage < KRIO_STAGES; stage++)
			table_cell(&table, "%s", show_ns(io->stage_ns[stage]).s);
		table_cell(&table, "%u", io->cpu);
		table_cell(&table, "%s", io->op);
		table_cell(&table, "%llu", io->offset);
	}
	return table_print(&table);
}

int print_tables(const struct rows *rows)
{
	int status = print_sheet(rows, speed_columns, true) ?: print_stages(rows) ?:
		     print_sheet(rows, cpu_columns, false) ?:
		     print_sheet(rows, hardware_columns, false);

	for (size_t i = 0; i < rows->count; i++)
		status = status ?: print_slowest(rows, &rows->items[i]);
	return status;
}
