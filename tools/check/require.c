// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#include "base/fail.h"
#include "base/units.h"
#include "check/require.h"

#define SEPARATORS " \t\r=:,\"'"

const char *const component_names[COMPONENTS + 1] = {
	"kernel", "ofed", "rdma-core", "krio", "firmware",
};

/* People paste the name that ofed_info prints. */
static const char *bare_version(const char *word)
{
	const char *dash = strchr(word, '-');

	return dash && !fnmatch("*OFED*-*", word, FNM_CASEFOLD) ?
	       dash + strcspn(dash, "0123456789*") : word;
}

static int parse_line(struct requirements *requirements, char *line)
{
	size_t before = requirements->allowed.count;
	char *rest, *word = strtok_r(line, SEPARATORS, &rest);
	const char *board = "";
	unsigned int component;
	int status;

	if (!word)
		return 0;
	status = parse_choice(word, component_names, &component);
	if (!status && component == COMPONENT_FIRMWARE)
		board = strtok_r(NULL, SEPARATORS, &rest);
	while (!status && (word = strtok_r(NULL, SEPARATORS, &rest))) {
		if (strpbrk(word, "<>"))
			return fail(STATUS_MISUSE,
				    "there are no ranges; list versions, or patterns like 5.4-*");
		if (strcasecmp(word, "or") != 0)
			status = LIST_ADD(&requirements->allowed,
					  (struct allowance){ component, board,
							      bare_version(word) });
	}
	if (!status && requirements->allowed.count == before)
		return fail(STATUS_MISUSE,
			    "a version is missing; write 'ofed = 5.4-3.0.1.0' or 'firmware BOARD_ID = 28.41.1000'");
	return status;
}

/* Cuts up @requirements->text. */
static int requirements_parse(struct requirements *requirements)
{
	char *rest = (char *)skip_bom(requirements->text);

	for (int number = 1; rest; number++) {
		char *line = strsep(&rest, "\n");
		int status = parse_line(requirements, strsep(&line, "#"));

		if (status) {
			fail_prefix("line %d: ", number);
			return status;
		}
	}
	return requirements->allowed.count ? 0 : fail(STATUS_MISUSE, "it requires nothing");
}

int requirements_load(const char *path, struct requirements *requirements)
{
	FILE *file = fopen(path, "re");
	size_t size;
	int status;

	if (!file)
		return fail(STATUS_MISUSE, "cannot read %s: %m", path);
	requirements->text = calloc(1, REQUIRE_MAX_SIZE + 1);
	size = requirements->text ? fread(requirements->text, 1, REQUIRE_MAX_SIZE, file) : 0;
	if (!requirements->text)
		status = fail_no_memory();
	else if (ferror(file))
		status = fail(STATUS_MISUSE, "cannot read it: %m");
	else if (size == REQUIRE_MAX_SIZE)
		status = fail(STATUS_MISUSE, "it must be under %s",
			      format_size(REQUIRE_MAX_SIZE).s);
	else if (strlen(requirements->text) != size)
		status = fail(STATUS_MISUSE, "it is not plain text; save it as UTF-8");
	else
		status = requirements_parse(requirements);
	fclose(file);
	if (status)
		fail_prefix("%s: ", path);
	return status;
}

void requirements_free(struct requirements *requirements)
{
	free(requirements->allowed.items);
	free(requirements->text);
}

struct ruling requirements_rule(const struct requirements *requirements, enum component component,
				const char *board, const char *version)
{
	struct ruling ruling = { };

	for_each_item(rule, &requirements->allowed) {
		size_t used = strlen(ruling.allowed);

		if (rule->component != component)
			continue;
		if (fnmatch(rule->board, board, FNM_CASEFOLD)) {
			ruling.permission = ruling.permission ?: PERMISSION_OTHER_BOARDS;
			continue;
		}
		if (!fnmatch(rule->version, bare_version(version), FNM_CASEFOLD))
			return (struct ruling){ .permission = PERMISSION_GIVEN };
		ruling.permission = PERMISSION_DENIED;
		snprintf(ruling.allowed + used, sizeof(ruling.allowed) - used, "%s%s",
			 used ? " or " : "", rule->version);
	}
	return ruling;
}
