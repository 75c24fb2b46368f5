/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which CPUs the threads run on. */
#ifndef KRIO_CPUS_H
#define KRIO_CPUS_H

#include "path/path.h"

/* Thread N runs on @cpu[N % @count]. */
struct cpu_list {
	int cpu[KRIO_MAX_QUEUES];
	u32 count;
};

/* A list like 0-3,8, into a struct cpu_list. */
cli_parser cpus_parse;
void cpus_format(const struct cpu_list *cpus, char *text, size_t size);

/* Gives each thread a core of its own near the rails, while there are enough. */
int cpus_choose(const struct endpoint *endpoint, u32 threads, struct cpu_list *cpus);

/* Refuses a list that the user gave, if it names a CPU that is not online. */
int cpus_check(const struct cpu_list *cpus);

/* Whether each thread has its own CPU, with one left for everything else. */
bool cpus_can_poll(const struct cpu_list *cpus, u32 threads);

/* Returns -1 if it is not known. */
int cpu_numa_node(int cpu);

#endif
