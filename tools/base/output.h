/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tables for people and JSON for scripts, both on stdout. */
#ifndef KRIO_OUTPUT_H
#define KRIO_OUTPUT_H

#include <json.h>

#include <krio_env.h>

#include "base/fail.h"

struct libscols_table;

/* A table that ran out of memory ignores further cells and fails to print. */
struct table {
	struct libscols_table *columns;
	struct libscols_line *row;
	size_t next;
	bool broken;
};

void table_init(struct table *table);
/* A title that starts with '>' makes a right-aligned column. */
void table_column(struct table *table, const char *title);
/* Both of those, with a title for each column. */
#define TABLE_START(table, ...) table_start(table, (const char *const[]){ __VA_ARGS__, NULL })
void table_start(struct table *table, const char *const *titles);
/* Fills the next cell, from left to right and row after row. */
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* Also frees the table. */
int table_print(struct table *table);

struct printable {
	char s[512];
};

/* Others' text for a terminal, outside a table: control characters become '?'. */
struct printable printable(const char *text);

/* Sentences, to be folded at 80 columns. A zeroed one is empty. */
struct paragraph {
	char s[4096];
	size_t length;
};

void paragraph_add(struct paragraph *text, const char *format, ...) PRINTF_LIKE(2, 3);
/* Starts the first line with @lead and the others with @indent, and empties @text. */
void paragraph_print(struct paragraph *text, const char *lead, const char *indent);

/* Each adds a member. NULL, NaN and infinity become null. */
void json_put_string(json_object *object, const char *key, const char *value);
void json_put_u64(json_object *object, const char *key, u64 value);
void json_put_int(json_object *object, const char *key, s64 value);
void json_put_double(json_object *object, const char *key, double value);
void json_put_bool(json_object *object, const char *key, bool value);
json_object *json_put_object(json_object *object, const char *key);
json_object *json_put_array(json_object *object, const char *key);
json_object *json_append_object(json_object *array);

/* Print @root and release it: indented, or on one line for a stream. */
int json_print(json_object *root);
int json_print_line(json_object *root);
int json_write(FILE *stream, json_object *root);

#endif
