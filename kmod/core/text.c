// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "text.h"

size_t krio_utf8_length(const char *text)
{
	const u8 *s = (const u8 *)text;
	size_t length = s[0] < 0xc2 || s[0] > 0xf4 ? 0 : 2 + (s[0] >= 0xe0) + (s[0] >= 0xf0), i;

	if (s[0] < 0x80)
		return 1;
	if ((s[0] == 0xe0 && s[1] < 0xa0) || (s[0] == 0xed && s[1] >= 0xa0) ||
	    (s[0] == 0xf0 && s[1] < 0x90) || (s[0] == 0xf4 && s[1] >= 0x90))
		return 0;
	for (i = 1; i < length; i++)
		if ((s[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

/* C0, DEL and C1; and U+2028 to U+202E and U+2066 to U+2069, which break or reorder a line. */
static bool is_control(const u8 *s)
{
	if (s[0] == 0xe2)
		return (s[1] == 0x80 && s[2] >= 0xa8 && s[2] <= 0xae) ||
		       (s[1] == 0x81 && s[2] >= 0xa6 && s[2] <= 0xa9);
	return s[0] < ' ' || s[0] == 0x7f || (s[0] == 0xc2 && s[1] < 0xa0);
}

void krio_tame_text(char *text)
{
	while (*text) {
		size_t length = krio_utf8_length(text);

		if (length && !is_control((const u8 *)text))
			text += length;
		else
			*text++ = '?';
	}
}

void krio_copy_text(char *to, const char *from, size_t size)
{
	size_t length;

	for (length = 0; length < size && from[length]; length++)
		to[length] = from[length];
	while (length && to[length - 1] == ' ')
		length--;
	memset(to + length, 0, size + 1 - length);
	krio_tame_text(to);
}
