/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What threads need to stay out of each other's way. */
#ifndef KRIO_THREAD_H
#define KRIO_THREAD_H

#include <pthread.h>

#define CACHE_LINES	128	/* processors fetch them in pairs */
#define OWN_LINES	__attribute__((aligned(CACHE_LINES)))

/* Zeroed memory that shares no cache line with any other. Free it with free(). */
void *alloc_lines(size_t size);

/* The thread blocks signals, so that Ctrl-C fails none of its calls. Sets errno. */
int thread_start(pthread_t *id, void *(*function)(void *), void *argument);

#endif
