// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdlib.h>

#include "check/findings.h"

/* Longer lists of devices are counted in the table, and spelt out below it. */
#define DEVICES_WIDTH 24

const char *const level_names[LEVELS + 1] = { "ok", "unknown", "warn", "fail" };

static bool join(struct finding *finding, const char *device)
{
	char *joined;

	if (asprintf(&joined, "%s,%s", finding->devices, device) < 0)
		return false;
	free(finding->devices);
	finding->devices = joined;
	return true;
}

static bool add(struct findings *findings, const struct fault *fault, const char *device,
		const char *message)
{
	struct finding *new;

	for_each_item(old, &findings->all)
		if (old->level == fault->level && !strcmp(old->check, fault->check) &&
		    !strcmp(old->message, message))
			return join(old, device);
	new = LIST_APPEND(&findings->all);
	if (!new)
		return false;
	*new = (struct finding){ fault->level, fault->check, strdup(device), strdup(message),
				 fault->cost, fault->fix };
	return new->devices && new->message;
}

void found(struct findings *findings, const struct fault *fault, const char *device,
	   const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	findings->broken = findings->broken || !add(findings, fault, device, message);
}

size_t findings_at(const struct findings *findings, enum level level)
{
	size_t count = 0;

	for_each_item(finding, &findings->all)
		count += finding->level == level;
	return count;
}

static void add_row(struct table *table, const struct finding *finding)
{
	const char *devices = finding->devices;
	size_t others = 0;

	for (const char *c = devices; *c; c++)
		others += *c == ',';
	table_cell(table, "%s", level_names[finding->level]);
	table_cell(table, "%s", finding->check);
	if (others && strlen(devices) > DEVICES_WIDTH)
		table_cell(table, "%.*s and %zu more", (int)strcspn(devices, ","), devices, others);
	else
		table_cell(table, "%s", devices);
	table_cell(table, "%s", finding->message);
}

static void print_advice(const struct finding *finding, const char *lead)
{
	if (finding->cost)
		printf("%sCost: %s.\n%sFix: %s.\n", lead, finding->cost, lead, finding->fix);
}

int findings_print_table(const struct findings *findings)
{
	struct table table;
	int status;

	if (findings->broken)
		return fail_no_memory();
	TABLE_START(&table, "LEVEL", "CHECK", "DEVICE", "FINDING");
	for_each_item(finding, &findings->all)
		add_row(&table, finding);
	status = table_print(&table);
	for (enum level level = LEVEL_FAIL; level >= LEVEL_WARN; level--) {
		for_each_item(finding, &findings->all) {
			if (finding->level != level)
				continue;
			printf("\n%s: %s: %s\n", level_names[level], printable(finding->devices).s,
			       printable(finding->message).s);
			print_advice(finding, "  ");
		}
	}
	printf("\n%zu ok, %zu unknown, %zu warn, %zu fail\n", findings_at(findings, LEVEL_OK),
	       findings_at(findings, LEVEL_UNKNOWN), findings_at(findings, LEVEL_WARN),
	       findings_at(findings, LEVEL_FAIL));
	return status;
}

/* KTAP has no warning, so one passes with its diagnostics. What is unknown is skipped. */
int findings_print_ktap(const struct findings *findings)
{
	if (findings->broken)
		return fail_no_memory();
	printf("KTAP version 1\n1..%zu\n", findings->all.count);
	for_each_item(finding, &findings->all) {
		struct printable devices = printable(finding->devices);

		for (char *c = devices.s; (c = strchr(c, '#'));)
			*c = '?';
		printf("# %s: %s\n", level_names[finding->level], printable(finding->message).s);
		print_advice(finding, "# ");
		printf("%sok %td %s %s%s\n", finding->level == LEVEL_FAIL ? "not " : "",
		       finding - findings->all.items + 1, finding->check, devices.s,
		       finding->level == LEVEL_UNKNOWN ? " # SKIP unknown" : "");
	}
	return 0;
}

int findings_to_json(const struct findings *findings, json_object *root)
{
	json_object *list = json_put_array(root, "findings");

	if (findings->broken)
		return fail_no_memory();
	for_each_item(finding, &findings->all) {
		json_object *entry = json_append_object(list);

		json_put_string(entry, "level", level_names[finding->level]);
		json_put_string(entry, "device", finding->devices);
		json_put_string(entry, "check", finding->check);
		json_put_string(entry, "message", finding->message);
		if (finding->cost) {
			json_put_string(entry, "cost", finding->cost);
			json_put_string(entry, "fix", finding->fix);
		}
	}
	return 0;
}

void findings_free(struct findings *findings)
{
	for_each_item(finding, &findings->all) {
		free(finding->devices);
		free(finding->message);
	}
	free(findings->all.items);
}
