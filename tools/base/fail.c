// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/fail.h"
#include "core/text.h"

#define MESSAGE_SIZE 2048

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char message[MESSAGE_SIZE];

void fail_record(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	pthread_mutex_lock(&lock);
	if (!message[0])
		vsnprintf(message, sizeof(message), format, args);
	pthread_mutex_unlock(&lock);
	va_end(args);
}

void fail_prefix(const char *format, ...)
{
	char prefix[MESSAGE_SIZE];
	va_list args;
	size_t used;

	va_start(args, format);
	vsnprintf(prefix, sizeof(prefix), format, args);
	va_end(args);
	pthread_mutex_lock(&lock);
	used = strlen(prefix);
	memmove(message + used, message, sizeof(message) - used - 1);
	memcpy(message, prefix, used);
	pthread_mutex_unlock(&lock);
}

void fail_append(const char *format, ...)
{
	va_list args;
	size_t used;

	va_start(args, format);
	pthread_mutex_lock(&lock);
	used = strlen(message);
	vsnprintf(message + used, sizeof(message) - used, format, args);
	pthread_mutex_unlock(&lock);
	va_end(args);
}

const char *fail_message(void)
{
	return message;
}

void fail_clear(void)
{
	message[0] = '\0';
}

void notice(const char *format, ...)
{
	char line[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	krio_tame_text(line);
	fprintf(stderr, "krio: %s\n", line);
}
