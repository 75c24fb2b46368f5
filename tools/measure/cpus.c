// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/sysroot.h"
#include "base/units.h"
#include "measure/cpus.h"

#define CPU_FOLDER "/sys/devices/system/cpu/cpu%d"

struct candidate {
	int cpu;
	int node;
	long core;		/* its first CPU */
	u32 core_threads;	/* placed on that core so far */
	bool taken;
};

static int add_range(struct cpu_list *cpus, char *range)
{
	const char *from = strsep(&range, "-");
	u64 first, last;
	int status = parse_integer(from, 0, CPU_SETSIZE - 1, &first);

	if (!status)
		status = parse_integer(range ? range : from, first, CPU_SETSIZE - 1, &last);
	if (status)
		return status;
	for (u64 cpu = first; cpu <= last; cpu++) {
		for (u32 i = 0; i < cpus->count; i++)
			if (cpus->cpu[i] == (int)cpu)
				return fail(STATUS_MISUSE, "CPU %llu is named twice", cpu);
		/* No thread would get one of the rest. */
		if (cpus->count < ARRAY_SIZE(cpus->cpu))
			cpus->cpu[cpus->count++] = (int)cpu;
	}
	return 0;
}

int cpus_parse(const char *text, void *value)
{
	struct cpu_list *cpus = value;
	char *copy = strdup(text), *rest = copy;
	int status = copy ? 0 : fail_no_memory();

	cpus->count = 0;
	while (!status && rest)
		status = add_range(cpus, strsep(&rest, ","));
	free(copy);
	if (status)
		fail_append("; give a list like 0-3,8");
	return status;
}

void cpus_format(const struct cpu_list *cpus, char *text, size_t size)
{
	size_t used = 0;

	text[0] = '\0';
	for (u32 first = 0, last; first < cpus->count && used < size; first = last + 1) {
		last = first;
		while (last + 1 < cpus->count && cpus->cpu[last + 1] == cpus->cpu[last] + 1)
			last++;
		used += snprintf(text + used, size - used, last > first ? "%s%d-%d" : "%s%d",
				 first ? "," : "", cpus->cpu[first], cpus->cpu[last]);
	}
}

int cpu_numa_node(int cpu)
{
	struct sys_list nodes = sys_list("node[0-9]*", CPU_FOLDER, cpu);
	long node = nodes.count ? strtol(sys_list_name(&nodes, 0) + strlen("node"), NULL, 10) : -1;

	sys_list_free(&nodes);
	return (int)node;
}

static struct candidate describe(int cpu)
{
	struct sys_text siblings = sys_line(CPU_FOLDER "/topology/thread_siblings_list", cpu);

	return (struct candidate){
		.cpu = cpu,
		.node = cpu_numa_node(cpu),
		.core = siblings.s[0] ? strtol(siblings.s, NULL, 10) : cpu,
	};
}

/* The lower the better. The first core gets most of a host's housekeeping. */
static u32 cost(const struct candidate *candidate, int node)
{
	bool far = node >= 0 && candidate->node != node;

	return far << 16 | candidate->core_threads << 1 | !candidate->core;
}

static int take_best(struct candidate *candidates, u32 count, int node)
{
	struct candidate *best = candidates;

	for (u32 i = 1; i < count; i++)
		if (best->taken ||
		    (!candidates[i].taken && cost(&candidates[i], node) < cost(best, node)))
			best = &candidates[i];
	best->taken = true;
	for (u32 i = 0; i < count; i++)
		candidates[i].core_threads += candidates[i].core == best->core;
	return best->cpu;
}

int cpus_choose(const struct endpoint *endpoint, u32 threads, struct cpu_list *cpus)
{
	struct candidate candidates[CPU_SETSIZE] = { };
	u32 count = 0, rails = endpoint->rail_count;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return fail(STATUS_CANNOT, "cannot learn which CPUs to use: %m; give --cpus");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			candidates[count++] = describe(cpu);
	cpus->count = threads < count ? threads : count;
	for (u32 i = 0; i < cpus->count; i++)
		cpus->cpu[i] = take_best(candidates, count,
					 rails ? endpoint->rails[i % rails].numa_node : -1);
	return 0;
}

/* Only an online CPU has a topology. */
int cpus_check(const struct cpu_list *cpus)
{
	for (u32 i = 0; i < cpus->count; i++)
		if (!sys_line(CPU_FOLDER "/topology/core_id", cpus->cpu[i]).s[0])
			return fail(STATUS_CANNOT, "CPU %d is not online; choose others with --cpus",
				    cpus->cpu[i]);
	return 0;
}

bool cpus_can_poll(const struct cpu_list *cpus, u32 threads)
{
	return cpus->count >= threads && sysconf(_SC_NPROCESSORS_ONLN) > threads;
}
