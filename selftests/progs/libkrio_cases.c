// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * libkrio as applications use it. libkrio.sh makes the connections: "ram" and
 * "readonly" hold the pattern, and "slow" takes a second for each I/O.
 */
#include <libkrio.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../unit/unit.h"
#include "base/units.h"
#include "core/pattern.h"
#include "path/buffer.h"

#define BLOCK	4096UL
#define MIB	(1UL << 20)
#define BOTH	(KRIO_REGION_READ | KRIO_REGION_WRITE)
#define NOBODY	65534

struct client {
	int fd;
	int region;
	struct krio_ioq *queue;
	struct krio_info info;
	u8 *data;
};

static u8 *map(size_t size)
{
	u8 *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(data != MAP_FAILED);
	return data;
}

static struct client attach(const char *name, size_t size, unsigned int depth, unsigned int flags)
{
	struct client c = { .fd = krio_open(name, O_RDWR), .data = map(size) };

	CHECK(c.fd >= 0);
	CHECK_EQ(krio_get_info(c.fd, &c.info), 0);
	c.region = krio_register_memory(c.fd, c.data, size, BOTH);
	CHECK(c.region >= 0);
	CHECK_EQ(krio_ioq_create(c.fd, depth, flags, &c.queue), 0);
	return c;
}

static void check_pattern(const u8 *data, u64 offset, size_t length)
{
	CHECK_EQ(krio_pattern_check(data, offset, length), length);
}

static void start_reads(const struct client *c, unsigned int count)
{
	const struct krio_completion *done;

	for (unsigned int i = 0; i < count; i++)
		CHECK_EQ(krio_prep_read(c->queue, c->region, i * BLOCK, BLOCK, i * BLOCK, i), 0);
	CHECK_EQ(krio_submit_and_wait(c->queue, 0, &done), 0);
}

static void finish_reads(const struct client *c, unsigned int count)
{
	const struct krio_completion *done;

	CHECK_EQ(krio_submit_and_wait(c->queue, count, &done), count);
	for (unsigned int i = 0; i < count; i++)
		CHECK_EQ(done[i].error, 0);
}

static void read_one_batch(unsigned int depth, unsigned int flags)
{
	struct client c = attach("ram", depth * BLOCK, depth, flags);
	const struct krio_completion *done;
	bool seen[KRIO_MAX_DEPTH] = { };
	struct krio_counters counters;

	for (unsigned int i = 0; i < depth; i++)
		CHECK_EQ(krio_prep_read(c.queue, c.region, i * BLOCK, BLOCK,
					unit_below(c.info.size / BLOCK) * BLOCK, i), 0);
	CHECK_EQ(krio_prep_flush(c.queue, 0), -EBUSY);
	CHECK_EQ(krio_submit_and_wait(c.queue, depth, &done), depth);
	for (unsigned int i = 0; i < depth; i++) {
		CHECK(done[i].tag < depth && !seen[done[i].tag] && !done[i].error);
		seen[done[i].tag] = true;
		check_pattern(c.data + done[i].tag * BLOCK, done[i].io.offset, BLOCK);
		for (int stamp = 1; stamp < KRIO_STAMPS; stamp++)
			CHECK(done[i].io.stamp[stamp] >= done[i].io.stamp[stamp - 1]);
		CHECK(done[i].io.stamp[KRIO_STAMP_COMPLETED] > done[i].io.stamp[KRIO_STAMP_START]);
	}
	CHECK_EQ(krio_ioq_counters(c.queue, &counters), 0);
	CHECK_EQ(counters.commands, depth);
	CHECK(!(flags & KRIO_QUEUE_POLL) || !counters.sleeps);
	krio_ioq_destroy(c.queue);
	CHECK_EQ(krio_unregister(c.fd, c.region), 0);
}

TEST(batch)
{
	read_one_batch(128, 0);
	read_one_batch(128, KRIO_QUEUE_POLL);
	read_one_batch(KRIO_MAX_DEPTH, 0);
}

/* The sizes lie on both sides of the limits of a capsule and of a command. */
TEST(write)
{
	static const u32 sizes[] = { BLOCK, 2 * BLOCK, 8 * BLOCK, MIB + BLOCK };
	struct client c = attach("ram", 4 * MIB, 1, 0);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (u32 j = 0; j < sizes[i]; j++)
			c.data[j] = (u8)unit_random();
		CHECK_EQ(krio_write(c.queue, c.region, 0, sizes[i], BLOCK), 0);
		CHECK_EQ(krio_flush(c.queue), 0);
		CHECK_EQ(krio_read(c.queue, c.region, 2 * MIB, sizes[i] + 2 * BLOCK, 0), 0);
		check_pattern(c.data + 2 * MIB, 0, BLOCK);
		CHECK(!memcmp(c.data + 2 * MIB + BLOCK, c.data, sizes[i]));
		check_pattern(c.data + 2 * MIB + BLOCK + sizes[i], BLOCK + sizes[i], BLOCK);
		krio_pattern_fill(c.data, BLOCK, sizes[i]);
		CHECK_EQ(krio_write(c.queue, c.region, 0, sizes[i], BLOCK), 0);
	}
}

/* Deeper than the server's queue, so that the loop must also be woken to post more. */
static void event_loop(unsigned int flags)
{
	const unsigned int depth = 256;
	struct client c = attach("ram", depth * BLOCK, depth, flags);
	struct epoll_event event = { .events = EPOLLIN };
	const struct krio_completion *done;
	int epoll = epoll_create1(0), left = depth;

	CHECK_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, krio_ioq_fd(c.queue), &event), 0);
	CHECK_EQ(epoll_wait(epoll, &event, 1, 0), 0);
	for (unsigned int i = 0; i < depth; i++)
		CHECK_EQ(krio_prep_read(c.queue, c.region, i * BLOCK, BLOCK, i * BLOCK, i), 0);
	for (;;) {
		int count = krio_submit_and_wait(c.queue, 0, &done);

		CHECK(count >= 0 && count <= left);
		left -= count;
		if (!left)
			break;
		CHECK_EQ(epoll_wait(epoll, &event, 1, 20000), 1);
	}
	check_pattern(c.data, 0, depth * BLOCK);
}

TEST(epoll)
{
	event_loop(0);
	event_loop(KRIO_QUEUE_POLL);
}

/* "impatient" gives up sooner than its server answers. No call ever waits in the module. */
TEST(epoll_deadline)
{
	struct client c = attach("impatient", BLOCK, 1, 0);
	struct pollfd watched = { .fd = krio_ioq_fd(c.queue), .events = POLLIN };
	const struct krio_completion *done;

	start_reads(&c, 1);
	do
		CHECK_EQ(poll(&watched, 1, 60000), 1);
	while (!krio_submit_and_wait(c.queue, 0, &done));
	CHECK_EQ(done->error, -ETIMEDOUT);
}

TEST(timeout)
{
	for (unsigned int flags = 0; flags <= KRIO_QUEUE_POLL; flags++) {
		struct client c = attach("slow", BLOCK, 1, flags);
		const struct krio_completion *done;

		CHECK_EQ(krio_submit_and_wait(c.queue, 1, &done), 0);
		start_reads(&c, 1);
		CHECK_EQ(krio_submit_and_wait_timeout(c.queue, 1, 0, &done), 0);
		CHECK_EQ(krio_submit_and_wait_timeout(c.queue, 1, NSEC_PER_MSEC, &done), 0);
		CHECK_EQ(krio_read(c.queue, c.region, 0, BLOCK, 0), -EBUSY);
		finish_reads(&c, 1);
	}
}

static void on_alarm(int signal)
{
}

TEST(signal)
{
	const struct itimerval often = { { .tv_usec = 50000 }, { .tv_usec = 50000 } };
	const struct sigaction action = { .sa_handler = on_alarm };
	struct client c = attach("slow", BLOCK, 1, 0);
	const struct krio_completion *done;

	CHECK(!sigaction(SIGALRM, &action, NULL) && !setitimer(ITIMER_REAL, &often, NULL));
	CHECK_EQ(krio_read(c.queue, c.region, 0, BLOCK, 0), 0);
	start_reads(&c, 1);
	CHECK_EQ(krio_submit_and_wait(c.queue, 1, &done), 0);
}

TEST(bad_submissions)
{
	struct client c = attach("ram", 2 * BLOCK, 2, 0);
	int sink = krio_register_memory(c.fd, c.data, BLOCK, KRIO_REGION_READ);
	int source = krio_register_memory(c.fd, c.data, BLOCK, KRIO_REGION_WRITE);
	const struct krio_completion *done;

	CHECK(sink >= 0 && source >= 0);
	CHECK_EQ(krio_read(c.queue, c.region, 0, BLOCK, c.info.size), -ERANGE);
	CHECK_EQ(krio_read(c.queue, c.region, 0, BLOCK, -BLOCK), -ERANGE);
	CHECK_EQ(krio_read(c.queue, c.region, 0, BLOCK, 1), -EINVAL);
	CHECK_EQ(krio_read(c.queue, c.region, 0, BLOCK - 1, 0), -EINVAL);
	CHECK_EQ(krio_read(c.queue, c.region, 0, 0, 0), -EINVAL);
	CHECK_EQ(krio_read(c.queue, c.region, BLOCK, 2 * BLOCK, 0), -EFAULT);
	CHECK_EQ(krio_read(c.queue, c.region, -BLOCK, BLOCK, 0), -EFAULT);
	CHECK_EQ(krio_read(c.queue, 999, 0, BLOCK, 0), -ENOENT);
	CHECK_EQ(krio_read(c.queue, c.region + 65536, 0, BLOCK, 0), -ENOENT);
	CHECK_EQ(krio_read(c.queue, source, 0, BLOCK, 0), -EFAULT);
	CHECK_EQ(krio_write(c.queue, sink, 0, BLOCK, 0), -EFAULT);
	CHECK(!memcmp(c.data, map(2 * BLOCK), 2 * BLOCK));

	CHECK_EQ(krio_prep_read(c.queue, 999, 0, BLOCK, 0, 0), 0);
	CHECK_EQ(krio_prep_read(c.queue, c.region, 0, BLOCK, 0, 1), 0);
	CHECK_EQ(krio_submit_and_wait(c.queue, 2, &done), 2);
	for (int i = 0; i < 2; i++)
		CHECK_EQ(done[i].error, done[i].tag ? 0 : -ENOENT);
	check_pattern(c.data, 0, BLOCK);
}

TEST(bad_setup)
{
	struct client c = attach("ram", BLOCK, 1, 0);
	int readonly = krio_open("/dev/krio/readonly", O_RDONLY);
	struct krio_ioq *queue;

	CHECK_EQ(krio_open("missing", O_RDONLY), -ENOENT);
	CHECK_EQ(krio_open("/dev/null", O_RDONLY), -ENOTTY);
	CHECK_EQ(krio_open("readonly", O_RDWR), -EROFS);
	CHECK(readonly >= 0);
	CHECK_EQ(krio_register_memory(readonly, c.data, BLOCK, BOTH), -EROFS);
	CHECK_EQ(krio_register_memory(c.fd, NULL, BLOCK, BOTH), -EFAULT);
	CHECK_EQ(krio_register_memory(c.fd, c.data + 1, BLOCK, BOTH), -EINVAL);
	CHECK_EQ(krio_register_memory(c.fd, c.data, BLOCK, 0), -EINVAL);
	CHECK_EQ(krio_register_dmabuf(c.fd, readonly, 0, BLOCK, BOTH), -EINVAL);
	CHECK_EQ(krio_unregister(c.fd, 999), -ENOENT);
	CHECK_EQ(krio_ioq_create(c.fd, 0, 0, &queue), -EINVAL);
	CHECK_EQ(krio_ioq_create(c.fd, KRIO_MAX_DEPTH + 1, 0, &queue), -EINVAL);
}

TEST(unregister_busy)
{
	struct client c = attach("slow", BLOCK, 1, 0);

	start_reads(&c, 1);
	CHECK_EQ(krio_unregister(c.fd, c.region), -EBUSY);
	finish_reads(&c, 1);
	CHECK_EQ(krio_unregister(c.fd, c.region), 0);
	CHECK_EQ(krio_read(c.queue, c.region, 0, BLOCK, 0), -ENOENT);
}

TEST(memlock)
{
	const struct rlimit limit = { MIB, MIB };
	int first, fd = krio_open("ram", O_RDONLY);
	u8 *data = map(2 * MIB);

	CHECK(!setrlimit(RLIMIT_MEMLOCK, &limit) && !setuid(NOBODY));
	CHECK_EQ(krio_register_memory(fd, data, 2 * MIB, KRIO_REGION_READ), -ENOMEM);
	first = krio_register_memory(fd, data, MIB, KRIO_REGION_READ);
	CHECK(first >= 0);
	CHECK_EQ(krio_register_memory(fd, data + MIB, MIB, KRIO_REGION_READ), -ENOMEM);
	CHECK_EQ(krio_unregister(fd, first), 0);
	CHECK(krio_register_memory(fd, data + MIB, MIB, KRIO_REGION_READ) >= 0);
}

/* An MR ends at a multiple of a MiB, counted from address 0 or from the region's start. */
TEST(gibibyte)
{
	static const u8 zeros[BLOCK];
	const size_t size = 1024 * MIB / strtoul(getenv("KRIO_SCALE") ?: "1", NULL, 0);
	const size_t page = sysconf(_SC_PAGESIZE);
	struct client c = attach("ram", BLOCK, 1, 0);
	u8 *space = map(size + 2 * MIB), *data = space + -(uintptr_t)space % MIB + page;
	int region = krio_register_memory(c.fd, data, size, BOTH);
	const u32 length = page + 2 * BLOCK;

	CHECK(region >= 0);
	for (size_t edge = MIB; edge < size; edge += MIB) {
		size_t at = edge - page - BLOCK;
		u64 offset = unit_below((c.info.size - length) / BLOCK) * BLOCK;

		CHECK_EQ(krio_read(c.queue, region, at, length, offset), 0);
		check_pattern(data + at, offset, length);
		CHECK(!memcmp(data + at - BLOCK, zeros, BLOCK));
		CHECK(!memcmp(data + at + length, zeros, BLOCK));
	}
	CHECK_EQ(krio_read(c.queue, region, size - 8 * MIB, 8 * MIB, 0), 0);
	check_pattern(data + size - 8 * MIB, 0, 8 * MIB);
	CHECK_EQ(krio_write(c.queue, region, size - 8 * MIB, 8 * MIB, 0), 0);
	CHECK_EQ(krio_read(c.queue, region, 0, 8 * MIB, 0), 0);
	check_pattern(data, 0, 8 * MIB);
}

TEST(dmabuf)
{
	const struct buffer_choice choice = { .kind = BUFFER_DMABUF };
	struct client c = attach("ram", BLOCK, 1, 0);
	struct buffer buffer;
	int region;

	CHECK_EQ(buffer_alloc(&choice, 4 * MIB, -1, &buffer), 0);
	CHECK_EQ(krio_register_dmabuf(c.fd, buffer.dmabuf, MIB, 4 * MIB, BOTH), -EINVAL);
	region = krio_register_dmabuf(c.fd, buffer.dmabuf, MIB, 3 * MIB, BOTH);
	CHECK(region >= 0);
	close(buffer.dmabuf);
	CHECK_EQ(krio_read(c.queue, region, 0, 3 * MIB, BLOCK), 0);
	check_pattern((u8 *)buffer.data + MIB, BLOCK, 3 * MIB);
	CHECK_EQ(krio_unregister(c.fd, region), 0);
}

/* The reads must land in the pinned pages, not in whatever takes their address. */
TEST(unmap)
{
	const size_t size = 16 * BLOCK;
	struct client c = attach("slow", size, 16, 0);

	start_reads(&c, 16);
	CHECK(mmap(c.data, size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
		   -1, 0) == c.data);
	krio_pattern_fill(c.data, 0, size);
	finish_reads(&c, 16);
	CHECK_EQ(krio_read(c.queue, c.region, 0, size, 0), 0);
	check_pattern(c.data, 0, size);
}

static void check_child(pid_t child)
{
	int status;

	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

/* Copy-on-write must not part the parent from the pages that the server writes. */
TEST(fork)
{
	const size_t size = 16 * BLOCK;
	struct client c = attach("ram", size, 16, 0), slow = attach("slow", size, 16, 0);
	int gate[2];
	pid_t child;
	char byte;

	start_reads(&slow, 16);
	CHECK(!pipe(gate));
	child = fork();
	if (!child) {
		close(gate[1]);
		_exit(read(gate[0], &byte, 1) || memcmp(c.data, map(size), size));
	}
	memset(c.data, 1, size);
	CHECK_EQ(krio_read(c.queue, c.region, 0, size, 0), 0);
	check_pattern(c.data, 0, size);
	close(gate[1]);
	check_child(child);
	finish_reads(&slow, 16);
}

TEST(exit)
{
	pid_t child = fork();
	struct client c;

	if (!child) {
		c = attach("slow", 16 * BLOCK, 16, 0);
		start_reads(&c, 16);
		_exit(0);
	}
	check_child(child);
	c = attach("slow", 16 * BLOCK, 16, 0);
	start_reads(&c, 16);
	finish_reads(&c, 16);
}

TEST(queue_outlives_file)
{
	struct client c = attach("slow", BLOCK, 1, 0);

	start_reads(&c, 1);
	close(c.fd);
	finish_reads(&c, 1);
	krio_ioq_destroy(c.queue);
}
