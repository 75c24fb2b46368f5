// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/sysroot.h"
#include "core/clock.h"

#define BRACKET_TRIES	64
#define READS		64
#define SPAN_NS		(20 * NSEC_PER_MSEC)

#if defined(__x86_64__)
#include <cpuid.h>

#define KERNEL_SOURCE "tsc"

/* The counter and the kernel's clock, at one instant. */
struct instant {
	u64 cycles;
	u64 ns;
};

/* The tightest bracket is one that nothing interrupted. */
static struct instant read_instant(void)
{
	struct instant best = { };
	u64 tightest = UINT64_MAX;

	for (int i = 0; i < BRACKET_TRIES; i++) {
		u64 before = krio_cycles(), ns = clock_ns(CLOCK_MONOTONIC_RAW);
		u64 width = krio_cycles() - before;

		if (width < tightest) {
			tightest = width;
			best = (struct instant){ before + width / 2, ns };
		}
	}
	return best;
}

/* The kernel does not publish the rate, but its raw clock runs by it. */
static u64 counter_hz(void)
{
	struct instant from = read_instant(), to;
	struct timespec rest = { .tv_nsec = SPAN_NS };

	while (nanosleep(&rest, &rest) && errno == EINTR)
		;
	to = read_instant();
	if (to.cycles <= from.cycles || to.ns <= from.ns)
		return 0;
	return llround((double)(to.cycles - from.cycles) * 1e9 / (double)(to.ns - from.ns));
}

static bool cpu_is_emulated(void)
{
	u32 leaf, hypervisor[3];

	__cpuid(0x40000000, leaf, hypervisor[0], hypervisor[1], hypervisor[2]);
	return !memcmp(hypervisor, "TCGTCGTCGTCG", sizeof(hypervisor));
}

#else

#define KERNEL_SOURCE "arch_sys_counter"

static u64 counter_hz(void)
{
	u64 hz;

	asm volatile("mrs %0, cntfrq_el0" : "=r"(hz));
	return hz;
}

/* Implementer 0 is reserved for software. */
static bool cpu_is_emulated(void)
{
	struct sys_text id = sys_line("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");

	return !strncmp(id.s, "0x0000000000", 12);
}

#endif

static u64 read_cost(void)
{
	u64 least = UINT64_MAX;

	for (int i = 0; i < BRACKET_TRIES; i++) {
		u64 first = krio_cycles(), last = first;

		for (int j = 0; j < READS; j++)
			last = krio_cycles();
		if (last - first < least)
			least = last - first;
	}
	return (least + READS / 2) / READS;
}

/* The kernel takes a counter that drifts or jumps off this list. */
static int require_trust(void)
{
	struct sys_text sources =
		sys_line("/sys/devices/system/clocksource/clocksource0/available_clocksource");

	if (!sources.s[0])
		return fail(STATUS_CANNOT,
			    "cannot learn whether the kernel trusts the cycle counter; mount /sys");
	if (!strstr(sources.s, KERNEL_SOURCE))
		return fail(STATUS_CANNOT,
			    "the kernel does not trust the cycle counter (%s), so times would be wrong; its clock sources are '%s', and 'dmesg | grep -i clocksource' says why",
			    KERNEL_SOURCE, sources.s);
	return 0;
}

int clock_calibrate(struct clock_info *clock)
{
	int status = require_trust();

	if (status)
		return status;
	*clock = (struct clock_info){
		.source = KRIO_CLOCK_NAME,
		.hz = counter_hz(),
		.read_cycles = read_cost(),
		.emulated = cpu_is_emulated(),
	};
	if (!clock->hz)
		return fail(STATUS_CANNOT,
			    "the cycle counter has no rate, so nothing can be timed; check the firmware or the hypervisor");
	return 0;
}
