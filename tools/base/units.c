// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <strings.h>

#include "base/fail.h"
#include "base/units.h"

#define DIGITS		"0123456789"
#define SPACE		" \t\r\n"
#define PREFIXES	"kmgtp"

/* A long double holds every u64 exactly. */
struct quantity {
	long double number;
	char unit[16];
};

bool text_trim(const char *text, char *out, size_t size)
{
	size_t length;

	text += strspn(text, SPACE);
	for (length = strlen(text); length && strchr(SPACE, text[length - 1]); length--)
		;
	if (length >= size)
		return false;
	memcpy(out, text, length);
	out[length] = '\0';
	return true;
}

void text_copy(char *out, size_t size, const char *text)
{
	*(char *)mempcpy(out, text, strnlen(text, size - 1)) = '\0';
}

/* Takes plain decimals only: strtold() alone would admit signs, hex and "nan". */
static bool split(const char *text, struct quantity *quantity)
{
	const char *start = text + strspn(text, SPACE), *end = start + strspn(start, DIGITS);
	char digits[48] = "";

	if (*end == '.' && isdigit((unsigned char)end[1]))
		end += 1 + strspn(end + 1, DIGITS);
	if (end == start || (size_t)(end - start) >= sizeof(digits))
		return false;
	memcpy(digits, start, end - start);
	quantity->number = strtold(digits, NULL);
	return text_trim(end, quantity->unit, sizeof(quantity->unit));
}

/* Consumes a prefix at *@unit and returns its power: 1 for k, 0 for none. */
static int take_prefix(const char **unit)
{
	const char *prefix = **unit ? strchr(PREFIXES, tolower((unsigned char)**unit)) : NULL;

	if (!prefix)
		return 0;
	++*unit;
	return (int)(prefix - PREFIXES) + 1;
}

static bool is_one_of(const char *unit, const char *const *names)
{
	for (; *names; names++)
		if (!strcasecmp(unit, *names))
			return true;
	return false;
}

#define ONE_OF(unit, ...) is_one_of(unit, (const char *const[]){ __VA_ARGS__, NULL })

int parse_integer(const char *text, u64 min, u64 max, u64 *value)
{
	struct quantity q;

	if (!split(text, &q) || q.unit[0] || strchr(text, '.'))
		return fail(STATUS_MISUSE, "'%s' is not a whole number", text);
	if (q.number < min || q.number > max)
		return fail(STATUS_MISUSE, "'%s' is out of range; use %llu to %llu", text, min,
			    max);
	*value = (u64)q.number;
	return 0;
}

int parse_u32(const char *text, u32 min, u32 max, u32 *value)
{
	u64 number;
	int status = parse_integer(text, min, max, &number);

	if (!status)
		*value = (u32)number;
	return status;
}

int parse_size(const char *text, u64 *bytes)
{
	struct quantity q = { };
	const char *unit = q.unit;
	bool valid = split(text, &q);
	int power = take_prefix(&unit);
	typeof(q.number) value = ldexpl(q.number, 10 * power);

	if (valid && power && ONE_OF(unit, "b"))
		return fail(STATUS_MISUSE,
			    "'%s' could be decimal or binary; write %Lg%ciB for binary, or the number of bytes",
			    text, q.number, toupper((unsigned char)q.unit[0]));
	if (!valid || !(power ? ONE_OF(unit, "", "i", "ib") : ONE_OF(unit, "", "b", "byte", "bytes")))
		return fail(STATUS_MISUSE, "'%s' is not a size; use a form like 512, 4k or 1GiB",
			    text);
	if (value > INT64_MAX)
		return fail(STATUS_MISUSE, "'%s' is too large; the limit is 8 EiB", text);
	if (value != floorl(value))
		return fail(STATUS_MISUSE, "'%s' is not a whole number of bytes", text);
	*bytes = (u64)value;
	return 0;
}

static double ns_per(const char *unit)
{
	if (ONE_OF(unit, "ns", "nsec"))
		return 1;
	if (ONE_OF(unit, "us", "usec", "µs", "μs"))
		return 1e3;
	if (ONE_OF(unit, "ms", "msec"))
		return 1e6;
	if (ONE_OF(unit, "", "s", "sec", "secs", "second", "seconds"))
		return 1e9;
	if (ONE_OF(unit, "m", "min", "mins", "minute", "minutes"))
		return 60e9;
	if (ONE_OF(unit, "h", "hr", "hour", "hours"))
		return 3600e9;
	return ONE_OF(unit, "d", "day", "days") ? 86400e9 : 0;
}

int parse_duration(const char *text, u64 *ns)
{
	struct quantity q;

	if (!split(text, &q) || ns_per(q.unit) == 0)
		return fail(STATUS_MISUSE, "'%s' is not a time; use a form like 500us, 5ms, 10s or 2h",
			    text);
	q.number *= ns_per(q.unit);
	if (q.number > 365 * ns_per("d"))
		return fail(STATUS_MISUSE, "'%s' is too long; the limit is 365 days", text);
	*ns = (u64)roundl(q.number);
	return 0;
}

int parse_percent(const char *text, double *fraction)
{
	struct quantity q;

	if (!split(text, &q) || !ONE_OF(q.unit, "", "%"))
		return fail(STATUS_MISUSE, "'%s' is not a percentage; use a form like 5%%", text);
	if (!q.unit[0] && q.number > 0 && q.number < 1)
		return fail(STATUS_MISUSE, "'%s' could be a fraction or a percentage; add a %% sign",
			    text);
	*fraction = (double)(q.number / 100);
	return 0;
}

int parse_bandwidth(const char *text, double *bytes_per_second)
{
	struct quantity q = { };
	const char *unit = q.unit;
	bool valid = split(text, &q);
	int power = take_prefix(&unit);
	bool binary = power && tolower((unsigned char)*unit) == 'i', bits;

	unit += binary;
	bits = ONE_OF(unit, "bit", "bit/s", "bits/s", "bit/sec");
	if (!valid || !(bits || ONE_OF(unit, "b/s", "b/sec", "bps")))
		return fail(STATUS_MISUSE,
			    "'%s' is not a bandwidth; use a form like 100Gb/s, 5GB/s or 1347MiB/s",
			    text);
	bits = bits || (!binary && unit[0] == 'b');
	*bytes_per_second = (double)q.number * pow(binary ? 1024 : 1000, power) / (bits ? 8 : 1);
	return 0;
}

int parse_choice(const char *text, const char *const *names, unsigned int *index)
{
	char word[64];

	for (unsigned int i = 0; text_trim(text, word, sizeof(word)) && names[i]; i++) {
		if (!strcasecmp(word, names[i])) {
			*index = i;
			return 0;
		}
	}
	fail_record("'%s' is unknown; use %s", text, names[0]);
	for (unsigned int i = 1; names[i]; i++)
		fail_append("%s%s", names[i + 1] ? ", " : " or ", names[i]);
	return STATUS_MISUSE;
}

/* Three significant digits, in the largest unit that leaves at least 1. */
static struct text scale(double value, double base, const char *const *units)
{
	struct text text;

	for (; fabs(value) >= base && units[1]; units++)
		value /= base;
	snprintf(text.s, sizeof(text.s), "%.*f %s",
		 (fabs(value) < 99.95) + (fabs(value) < 9.995), value, *units);
	return text;
}

struct text format_mtu(u32 own, u32 server)
{
	struct text text;

	snprintf(text.s, sizeof(text.s), server && server != own ? "%u (server %u)" : "%u", own,
		 server);
	return text;
}

struct text format_size(u64 bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL };
	struct text text;
	u64 whole = bytes;
	int power = 0;

	for (; whole && whole % 1024 == 0; power++)
		whole /= 1024;
	if (whole > 9999)
		return scale((double)bytes, 1024, units);
	snprintf(text.s, sizeof(text.s), "%llu %s", whole, units[power]);
	return text;
}

struct text format_ns(double ns)
{
	return scale(ns, 1000, (const char *const[]){ "ns", "us", "ms", "s", NULL });
}

struct text format_bandwidth(double bytes_per_second)
{
	return scale(bytes_per_second, 1000,
		     (const char *const[]){ "B/s", "kB/s", "MB/s", "GB/s", "TB/s", NULL });
}
