/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Quantities as people type them, and as krio prints them. */
#ifndef KRIO_UNITS_H
#define KRIO_UNITS_H

#include <krio_env.h>

#define NSEC_PER_MSEC	1000000ULL
#define NSEC_PER_SEC	1000000000ULL

static inline u64 round_up_to(u64 size, u64 unit)
{
	return (size + unit - 1) / unit * unit;
}

/* Copies @text without its surrounding space; false if that does not fit. */
bool text_trim(const char *text, char *out, size_t size);

/* Copies as much of @text as fits into the char array @array. */
#define TEXT_COPY(array, text) text_copy(array, sizeof(array), text)
void text_copy(char *out, size_t size, const char *text);

/* Parsers ignore surrounding space, and letter case unless it has a meaning. */
int parse_integer(const char *text, u64 min, u64 max, u64 *value);
int parse_u32(const char *text, u32 min, u32 max, u32 *value);
/* 4k and 4KiB are 4096. 4KB could be either and is refused. */
int parse_size(const char *text, u64 *bytes);
/* A bare number is seconds. */
int parse_duration(const char *text, u64 *ns);
int parse_percent(const char *text, double *fraction);
/* 10Gb/s and 10Gbps are bits, 1GB/s is 10^9 bytes, 1GiB/s is 2^30. */
int parse_bandwidth(const char *text, double *bytes_per_second);
/* Finds @text in @names, which ends with NULL, or fails with the choices. */
int parse_choice(const char *text, const char *const *names, unsigned int *index);

/* Some editors start a file with a byte order mark. */
static inline const char *skip_bom(const char *text)
{
	return text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3);
}

/* Returned by value, so that `format_size(n).s` can be a printf argument. */
struct text {
	char s[32];
};

struct text format_mtu(u32 own, u32 server);		/* 4096, 4096 (server 1024) */
struct text format_size(u64 bytes);			/* 4 KiB, 1.50 GiB */
struct text format_ns(double ns);			/* 4.61 us */
struct text format_bandwidth(double bytes_per_second);	/* 5.06 GB/s */

#endif
