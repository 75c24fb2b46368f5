// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <getopt.h>
#include <stdint.h>

#include "base/cli.h"
#include "base/fail.h"
#include "base/units.h"

#define MAX_NAMES	160
#define FIRST_VALUE	256	/* above the characters that getopt returns */

struct common {
	bool json;
	bool help;
};

static const struct cli_option common_options[] = {
	{ "json", NULL, NULL, cli_flag, offsetof(struct common, json), "print JSON for scripts" },
	{ "help", "h", NULL, cli_flag, offsetof(struct common, help), "print this help" },
	{ }
};

/* All the options of one command. getopt's names map to them by value. */
struct table {
	struct option names[MAX_NAMES + 1];
	const struct cli_option *option[MAX_NAMES];
	void *value[MAX_NAMES];
	char letters[2 * MAX_NAMES + 2];
	int name_count;
	int count;
};

static void add_name(struct table *table, const char *name, const struct cli_option *option)
{
	table->names[table->name_count++] = (struct option){
		.name = name,
		.has_arg = option->argument ? required_argument : no_argument,
		.val = FIRST_VALUE + table->count,
	};
}

static void add_group(struct table *table, const struct cli_group *group)
{
	for (const struct cli_option *option = group->options; option->name; option++) {
		char *letter = table->letters + strlen(table->letters);

		add_name(table, option->name, option);
		if (option->alias && option->alias[1]) {
			add_name(table, option->alias, option);
		} else if (option->alias) {
			letter[0] = option->alias[0];
			letter[1] = option->argument ? ':' : '\0';
		}
		table->option[table->count] = option;
		table->value[table->count++] = (char *)group->values + option->offset;
	}
}

static int index_of(const struct table *table, int found)
{
	for (int i = 0; i < table->count; i++) {
		const char *alias = table->option[i]->alias;

		if (found == FIRST_VALUE + i || (alias && alias[0] == found && !alias[1]))
			return i;
	}
	return -1;
}

static void print_help(const struct command *command, const struct table *table)
{
	const char *form = command->usage, *lead = "Usage:";

	do {
		int length = (int)strcspn(form, "\n");

		printf("%-6s krio %s %.*s\n", lead, command->name, length, form);
		form += length;
		lead = "";
	} while (*form++);
	printf("\n%s.\n\n", command->summary);
	for (int i = 0; i < table->count; i++) {
		const struct cli_option *option = table->option[i];
		char alias[16] = "", names[64];

		if (option->alias)
			snprintf(alias, sizeof(alias), "-%s, ", option->alias);
		snprintf(names, sizeof(names), "%s--%s %s", alias, option->name,
			 option->argument ? option->argument : "");
		printf("  %-26s %s\n", names, option->help);
	}
}

static int apply(const struct command *command, const struct table *table, int found,
		 const char *word)
{
	int index = index_of(table, found), status;

	if (found == ':')
		return fail(STATUS_MISUSE, "%s needs a value; see 'krio %s --help'", word,
			    command->name);
	if (index < 0)
		return fail(STATUS_MISUSE, "unknown or ambiguous option %s; see 'krio %s --help'",
			    word, command->name);
	status = table->option[index]->parse(optarg, table->value[index]);
	if (status)
		fail_prefix("--%s: ", table->option[index]->name);
	return status;
}

int cli_parse(const struct command *command, int argc, char **argv,
	      const struct cli_group *groups, struct cli_args *args)
{
	struct table table = { .letters = ":" };
	struct common common = { };
	int found;

	for (; groups && groups->options; groups++)
		add_group(&table, groups);
	add_group(&table, &(struct cli_group){ common_options, &common });

	optind = 0;
	while ((found = getopt_long_only(argc, argv, table.letters, table.names, NULL)) != -1) {
		int status = apply(command, &table, found, argv[optind - 1]);

		if (status)
			return status;
	}
	if (common.help) {
		print_help(command, &table);
		return STATUS_HELPED;
	}
	*args = (struct cli_args){ argv + optind, argc - optind, common.json };
	return 0;
}

int cli_expect(const struct command *command, const struct cli_args *args, int min, int max)
{
	if (args->count > max)
		return fail(STATUS_MISUSE, "unexpected argument '%s'; see 'krio %s --help'",
			    args->words[max], command->name);
	if (args->count < min)
		return fail(STATUS_MISUSE, "an argument is missing; use krio %s %.*s",
			    command->name, (int)strcspn(command->usage, "\n"), command->usage);
	return 0;
}

int cli_flag(const char *text, void *value)
{
	*(bool *)value = true;
	return 0;
}

int cli_string(const char *text, void *value)
{
	*(const char **)value = text;
	return 0;
}

int cli_append(const char *text, void *value)
{
	struct cli_list *list = value;

	if (list->count == CLI_LIST_MAX)
		return fail(STATUS_MISUSE, "may be given at most %d times", CLI_LIST_MAX);
	list->items[list->count++] = text;
	return 0;
}

int cli_count(const char *text, void *value)
{
	return parse_u32(text, 1, UINT32_MAX, value);
}

int cli_u64(const char *text, void *value)
{
	return parse_integer(text, 0, UINT64_MAX, value);
}

int cli_size(const char *text, void *value)
{
	return parse_size(text, value);
}

int cli_duration(const char *text, void *value)
{
	return parse_duration(text, value);
}

int cli_percent(const char *text, void *value)
{
	return parse_percent(text, value);
}
