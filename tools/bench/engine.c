// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What timing and verification cost on this CPU, without any device. */
#include <err.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "core/clock.h"
#include "core/pattern.h"
#include "core/stats.h"

#define TIMED_IOS	200
#define CHECKED_BYTES	(1ULL << 30)
#define ROUNDS		5

static struct krio_stats stats;

/* Every stamp that the module takes for an I/O at depth 1, and its record. */
static void __attribute__((noinline)) time_one(struct krio_io *io)
{
#pragma GCC unroll 8
	for (int i = 0; i < KRIO_STAMPS; i++) {
		if (i == KRIO_STAMP_COMPLETED)
			io->interrupt = krio_cycles();
		io->stamp[i] = krio_cycles();
	}
	asm volatile("" : : : "memory");
	krio_stats_add(&stats, io);
}

/* Single-stepping counts exactly, with or without performance counters. */
static long count_instructions(int ios)
{
	pid_t child = fork();
	long steps = 0;
	int status;

	if (!child) {
		struct krio_io io = { .length = 4096 };

		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP))
			_exit(1);
		while (ios--)
			time_one(&io);
		_exit(0);
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) &&
	       !ptrace(PTRACE_SINGLESTEP, child, NULL, NULL))
		steps++;
	if (child < 0 || status)
		errx(1, "cannot single-step a process here");
	return steps;
}

static bool check(const u8 *data, size_t size)
{
	return krio_pattern_check(data, 0, size) == size;
}

/* The C library's speed through as many bytes: the zeroes behind the pattern. */
static bool scan(const u8 *data, size_t size)
{
	return !memchr(data + size, 1, size);
}

static double rate(bool (*pass)(const u8 *data, size_t size), const u8 *data, size_t size)
{
	u64 start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (u64 done = 0; done < CHECKED_BYTES; done += size) {
		if (!pass(data, size))
			errx(1, "the data is wrong");
		asm volatile("" : : "r"(data) : "memory");
	}
	return (double)CHECKED_BYTES / (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
}

static void print_rates(size_t size)
{
	u8 *data = malloc(2 * size);
	double checked = 0, scanned = 0;

	if (!data)
		errx(1, "out of memory");
	krio_pattern_fill(data, 0, size);
	memset(data + size, 0, size);
	for (int i = 0; i < ROUNDS; i++) {
		checked = fmax(checked, rate(check, data, size));
		scanned = fmax(scanned, rate(scan, data, size));
	}
	printf("%10zu  %11.1f  %11.1f  %5.2f\n", size >> 10, checked, scanned, checked / scanned);
	free(data);
}

int main(void)
{
	long extra = count_instructions(2 * TIMED_IOS) - count_instructions(TIMED_IOS);

	printf("Stamps and histogram: %ld instructions per I/O\n\n", extra / TIMED_IOS);
	printf("record KiB  verify GB/s  memchr GB/s  ratio\n");
	for (size_t size = 4 << 10; size <= 1 << 30; size *= 64)
		print_rates(size);
	printf("\n");
	return 0;
}
