/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the cycle counter of core/clock.h is worth on this machine. */
#ifndef KRIO_CLOCK_H
#define KRIO_CLOCK_H

#include <time.h>

#include "base/units.h"

struct clock_info {
	char source[16];
	u64 hz;
	u64 read_cycles;	/* what one stamp costs */
	bool emulated;		/* the CPU is */
};

/* Takes some 20 ms. Fails if the kernel does not trust the counter. */
int clock_calibrate(struct clock_info *clock);

static inline u64 clock_ns(clockid_t id)
{
	struct timespec now;

	clock_gettime(id, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline struct timespec timespec_of(u64 ns)
{
	return (struct timespec){ (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };
}

static inline double clock_to_ns(double cycles, u64 hz)
{
	return cycles * 1e9 / (double)hz;
}

static inline double clock_to_cycles(double ns, u64 hz)
{
	return ns * (double)hz / 1e9;
}

#endif
