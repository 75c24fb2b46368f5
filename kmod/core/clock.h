/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The ordered cycle counter. It is the same one in the kernel and outside. */
#ifndef KRIO_CORE_CLOCK_H
#define KRIO_CORE_CLOCK_H

#include <krio_env.h>

#if defined(__x86_64__)

#define KRIO_CLOCK_NAME "tsc"

/* The fence keeps the read behind every earlier instruction. */
static inline u64 krio_cycles(void)
{
	u64 low, high;

	asm volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return low | high << 32;
}

#elif defined(__aarch64__)

#define KRIO_CLOCK_NAME "cntvct"

static inline u64 krio_cycles(void)
{
	u64 cycles;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(cycles) : : "memory");
	return cycles;
}

#else
#error "krio has a cycle counter for x86-64 and arm64 only"
#endif

#ifdef KRIO_TEST
u64 krio_planted_cycles(unsigned int stage);
#else
static inline u64 krio_planted_cycles(unsigned int stage)
{
	return 0;
}
#endif

/* The stamp that ends @stage. A test build can plant a delay before it. */
static inline u64 krio_stage_end(unsigned int stage)
{
	u64 delay = krio_planted_cycles(stage), now = krio_cycles();
	u64 start = now;

	while (now - start < delay)
		now = krio_cycles();
	return now;
}

#endif
