/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the fuzz targets share. Each defines fuzz(), and takes its choices from the input. */
#ifndef KRIO_FUZZ_H
#define KRIO_FUZZ_H

#include <locale.h>
#include <stdint.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

#include <krio_env.h>

#define FAIL(format, ...) \
	(fprintf(stderr, "%s:%d: " format "\n", __FILE__, __LINE__, __VA_ARGS__), abort())
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))

static const u8 *fuzz_next;
static size_t fuzz_left;

static void fuzz(void);

/* Copies as much as is left, and returns how much that was. */
static inline size_t fuzz_take(void *to, size_t length)
{
	if (length > fuzz_left)
		length = fuzz_left;
	memcpy(to, fuzz_next, length);
	fuzz_next += length;
	fuzz_left -= length;
	return length;
}

/* As in the unit tests, so that the models serve both. */
static inline u64 unit_below(u64 limit)
{
	__le64 value = 0;

	fuzz_take(&value, limit > 1 ? (71 - __builtin_clzll(limit - 1)) / 8 : 0);
	return le64toh(value) % limit;
}

/* The rest of the input, in memory that the sanitizer guards exactly. */
static inline char *fuzz_text(void)
{
	return strndup((const char *)fuzz_next, fuzz_left);
}

/* What a server says must not be able to steer a terminal. */
static inline bool is_printable(const char *text)
{
	static locale_t utf8;
	mbstate_t state = { };
	size_t length;
	wchar_t c;

	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	uselocale(utf8);
	while ((length = mbrtowc(&c, text, strlen(text) + 1, &state)) - 1 < 4 && !iswcntrl(c))
		text += length;
	uselocale(LC_GLOBAL_LOCALE);
	return !length;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_next = data;
	fuzz_left = size;
	fuzz();
	return 0;
}

#endif
