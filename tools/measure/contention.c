// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <sched.h>

#include "base/clock.h"
#include "core/clock.h"
#include "measure/contention.h"

/* Longer than a timer tick takes, and shorter than another task's turn. */
#define GAP_NS		100000
/* With more, each one's time would be over before the scheduler switched. */
#define MOST_CPUS	8

/* A hypervisor may not report what it takes, so this watches the clock for gaps. */
static double spin(u64 cycles, u64 gap)
{
	u64 start = krio_cycles(), last = start, lost = 0;

	do {
		u64 now = krio_cycles();

		if (now - last > gap)
			lost += now - last;
		last = now;
	} while (last - start <= cycles);
	return (double)lost / (double)(last - start);
}

double contention_measure(const struct cpu_list *cpus, u64 ns, u64 hz)
{
	u32 count = cpus->count < MOST_CPUS ? cpus->count : MOST_CPUS;
	cpu_set_t before, one;
	double sum = 0;

	if (sched_getaffinity(0, sizeof(before), &before))
		return NAN;
	for (u32 i = 0; i < count; i++) {
		CPU_ZERO(&one);
		CPU_SET(cpus->cpu[i], &one);
		sum += sched_setaffinity(0, sizeof(one), &one) ? NAN :
		       spin((u64)clock_to_cycles((double)ns / count, hz),
			    (u64)clock_to_cycles(GAP_NS, hz));
	}
	sched_setaffinity(0, sizeof(before), &before);
	return sum / count;
}
