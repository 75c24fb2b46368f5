// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Makes each call in the module fail in turn, while it connects, registers,
 * runs and does I/O. Prints how many failures it injected.
 *
 *	fail_each COUNTER TARGET
 *
 * COUNTER counts calls down and fails the one that reaches 0: the test build's
 * fail_nth parameter for ib_core, or /proc/thread-self/fail-nth for allocations
 * and copies.
 * Each operation may fail or succeed, but must leave nothing and harm no data.
 */
#include <err.h>
#include <errno.h>
#include <libkrio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/fail.h"
#include "core/pattern.h"
#include "module/connection.h"

#define NAME	"fail-each"
#define SIZE	(16 << 10)
#define LIMIT	20000

static struct connect_options options = { .tos = -1, .queues = 8, .queue_depth = 4 };
static struct target target;
static struct module module;
static int counter;
static u8 *buffer;

static void arm(int nth)
{
	char text[16];

	if (pwrite(counter, text, snprintf(text, sizeof(text), "%d", nth), 0) < 0 &&
	    (nth || errno != EFAULT))
		err(2, "cannot set the counter");
}

/* Returns whether the failure happened. If not, it may yet hit the copy in one of these calls. */
static bool disarm(void)
{
	char text[16] = "";

	if (pread(counter, text, sizeof(text) - 1, 0) <= 0)
		return false;
	arm(0);
	return !atoi(text);
}

static bool connect_once(void)
{
	struct connection connection;

	fail_clear();
	return !connection_create(&module, NAME, &target, &options, false, &connection);
}

static void check_data(void)
{
	if (krio_pattern_check(buffer, 0, SIZE) != SIZE)
		errx(1, "a read that succeeded gave wrong bytes");
}

static void use_queue(int fd)
{
	int region = krio_register_memory(fd, buffer, SIZE, KRIO_REGION_READ);
	struct krio_ioq *queue;

	if (region < 0 || krio_ioq_create(fd, 2, 0, &queue))
		return;
	if (!krio_read(queue, region, 0, SIZE, 0))
		check_data();
	krio_ioq_destroy(queue);
}

static void use_run(int fd)
{
	int region = krio_register_memory(fd, buffer, SIZE, KRIO_REGION_READ);
	struct krio_run_thread threads[] = { { 0, region, -1 }, { SIZE / 2, region, -1 } };
	struct krio_run_start start = {
		.workload = { .span = SIZE, .ios = 2, .record = SIZE / 2, .depth = 1, .threads = 2,
			      .flags = KRIO_WORKLOAD_VERIFY | KRIO_WORKLOAD_SAMPLES },
		.threads = (uintptr_t)threads,
	};
	struct krio_run_wait wait = { .timeout_ms = 1000, .running = 1 };

	if (region < 0 || ioctl(fd, KRIO_IOC_RUN_START, &start) < 0)
		return;
	while (wait.running)
		ioctl(fd, KRIO_IOC_RUN_WAIT, &wait);
	if (wait.ios != 2)
		errx(1, "a run that started did not outlast one failure");
	check_data();
}

static void use_call(int fd)
{
	if (pread(fd, buffer, SIZE, 0) == SIZE)
		check_data();
}

/* With @use NULL, the failure is in connecting. Returns whether it happened. */
static bool attempt(void (*use)(int fd), int nth)
{
	bool injected, connected;
	int fd;

	memset(buffer, 0, SIZE);
	if (use && !connect_once())
		errx(1, "cannot connect after a failure: %s", fail_message());
	arm(nth);
	connected = use || connect_once();
	fd = use ? krio_open(NAME, O_RDONLY) : -1;
	if (fd >= 0)
		use(fd);
	injected = disarm();
	if (!injected && !connected)
		errx(1, "cannot connect: %s", fail_message());
	if (!injected && use)
		check_data();
	if (fd >= 0)
		close(fd);
	/* A connect may also fail by losing its reply. */
	if (connection_destroy(&module, NAME) && connected)
		errx(1, "cannot disconnect: %s", fail_message());
	return injected;
}

int main(int argc, char **argv)
{
	void (*const uses[])(int fd) = { NULL, use_queue, use_run, use_call };
	int total = 0;

	if (argc != 3)
		errx(2, "usage: fail_each COUNTER TARGET");
	counter = open(argv[1], O_RDWR);
	buffer = aligned_alloc(sysconf(_SC_PAGESIZE), SIZE);
	if (counter < 0 || !buffer || target_resolve(argv[2], &options, &target) || module_open(&module))
		errx(2, "cannot start: %s", fail_message());
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		int nth = 1;

		while (attempt(uses[i], nth))
			if (++nth > LIMIT)
				errx(1, "the calls never end");
		if (nth == 1)
			errx(1, "nothing could be made to fail");
		total += nth - 1;
	}
	printf("%d\n", total);
	return 0;
}
