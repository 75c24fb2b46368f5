// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <libsmartcols.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/output.h"
#include "core/text.h"

#define LINE_WIDTH 80

void table_init(struct table *table)
{
	*table = (struct table){ .columns = scols_new_table() };
	table->broken = !table->columns || scols_table_set_column_separator(table->columns, "  ") ||
			scols_table_set_termforce(table->columns, SCOLS_TERMFORCE_NEVER);
}

void table_column(struct table *table, const char *title)
{
	bool right = title[0] == '>';

	table->broken = table->broken || !scols_table_new_column(table->columns, title + right, 0,
								 right ? SCOLS_FL_RIGHT : 0);
}

void table_start(struct table *table, const char *const *titles)
{
	table_init(table);
	for (; *titles; titles++)
		table_column(table, *titles);
}

void table_cell(struct table *table, const char *format, ...)
{
	char *text = NULL;
	va_list args;

	if (table->broken)
		return;
	if (!table->next)
		table->row = scols_table_new_line(table->columns, NULL);
	va_start(args, format);
	table->broken = !table->row || vasprintf(&text, format, args) < 0 ||
			scols_line_refer_data(table->row, table->next, text);
	va_end(args);
	table->next = (table->next + 1) % scols_table_get_ncols(table->columns);
}

/* In the C locale, libsmartcols would escape every byte beyond ASCII. */
int table_print(struct table *table)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
	bool broken = table->broken || scols_print_table(table->columns);

	uselocale(before);
	if (utf8)
		freelocale(utf8);
	scols_unref_table(table->columns);
	return broken ? fail_no_memory() : 0;
}

void paragraph_add(struct paragraph *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text->s + text->length, sizeof(text->s) - text->length, format, args);
	va_end(args);
	text->length = strlen(text->s);
}

void paragraph_print(struct paragraph *text, const char *lead, const char *indent)
{
	size_t column = 0;
	char *rest;

	for (char *word = strtok_r(text->s, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
		if (column && column + 1 + strlen(word) > LINE_WIDTH) {
			putchar('\n');
			column = 0;
			lead = indent;
		}
		column += printf("%s%s", column ? " " : lead, printable(word).s);
	}
	if (column)
		putchar('\n');
	*text = (struct paragraph){ };
}

struct printable printable(const char *text)
{
	struct printable out;

	snprintf(out.s, sizeof(out.s), "%s", text);
	krio_tame_text(out.s);
	return out;
}

/* JSON is UTF-8, and file names and sysfs need not be. */
void json_put_string(json_object *object, const char *key, const char *value)
{
	char *copy = value ? strdup(value) : NULL;

	for (char *c = copy; c && *c;) {
		size_t length = krio_utf8_length(c);

		if (length)
			c += length;
		else
			*c++ = '?';
	}
	json_object_object_add(object, key, copy ? json_object_new_string(copy) : NULL);
	free(copy);
}

void json_put_u64(json_object *object, const char *key, u64 value)
{
	json_object_object_add(object, key, json_object_new_uint64(value));
}

void json_put_int(json_object *object, const char *key, s64 value)
{
	json_object_object_add(object, key, json_object_new_int64(value));
}

void json_put_double(json_object *object, const char *key, double value)
{
	char digits[32];

	snprintf(digits, sizeof(digits), "%.12g", value);
	json_object_object_add(object, key,
			       isfinite(value) ? json_object_new_double_s(value, digits) : NULL);
}

void json_put_bool(json_object *object, const char *key, bool value)
{
	json_object_object_add(object, key, json_object_new_boolean(value));
}

json_object *json_put_object(json_object *object, const char *key)
{
	json_object *member = json_object_new_object();

	json_object_object_add(object, key, member);
	return member;
}

json_object *json_put_array(json_object *object, const char *key)
{
	json_object *member = json_object_new_array();

	json_object_object_add(object, key, member);
	return member;
}

json_object *json_append_object(json_object *array)
{
	json_object *element = json_object_new_object();

	json_object_array_add(array, element);
	return element;
}

static int print(FILE *stream, json_object *root, int flags)
{
	const char *text = json_object_to_json_string_ext(root,
							  flags | JSON_C_TO_STRING_NOSLASHESCAPE);
	int status = text ? 0 : fail_no_memory();

	if (text)
		fprintf(stream, "%s\n", text);
	fflush(stream);
	json_object_put(root);
	return status;
}

int json_write(FILE *stream, json_object *root)
{
	return print(stream, root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

int json_print(json_object *root)
{
	return json_write(stdout, root);
}

int json_print_line(json_object *root)
{
	return print(stdout, root, JSON_C_TO_STRING_PLAIN);
}
