/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Others' text, made safe for a terminal, a log and JSON. */
#ifndef KRIO_CORE_TEXT_H
#define KRIO_CORE_TEXT_H

#include <krio_env.h>

/* The length of the valid UTF-8 sequence at @text, or 0. */
size_t krio_utf8_length(const char *text);

/* Turns each byte that is not UTF-8, or is of a control character, into '?'. */
void krio_tame_text(char *text);

/* Copies a padded field from the wire as a tame string; @to has @size + 1. */
void krio_copy_text(char *to, const char *from, size_t size);

#endif
