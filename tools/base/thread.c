// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "base/units.h"

void *alloc_lines(size_t size)
{
	size_t whole = round_up_to(size, CACHE_LINES);
	void *memory = aligned_alloc(CACHE_LINES, whole);

	return memory ? memset(memory, 0, whole) : NULL;
}

int thread_start(pthread_t *id, void *(*function)(void *), void *argument)
{
	sigset_t all, old;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	error = pthread_create(id, NULL, function, argument);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	errno = error;
	return error ? -1 : 0;
}
