// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What a caller may not do, and the stated limits from both sides. callers.sh
 * runs each in a process of its own, with "ram" connected to a writable server
 * of the pattern, and MEMORY naming a memory server.
 */
#include <fcntl.h>
#include <libkrio.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../model/controller.h"
#include "../unit/unit.h"
#include "core/clock.h"
#include "core/link.h"
#include "core/pattern.h"
#include "requests.h"

#define BLOCK	4096UL
#define NOBODY	65534
#define PINNERS	4

static struct netlink netlink;
static struct target memory;
static int control;

static u8 *map(size_t size, int protection, int flags, int fd)
{
	u8 *data = mmap(NULL, size, protection, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	CHECK(data != MAP_FAILED);
	return data;
}

static u8 *anonymous(size_t size)
{
	return map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, -1);
}

static int open_node(const char *name, int mode)
{
	int fd = krio_open(name, mode);

	CHECK(fd >= 0);
	return fd;
}

static void begin(void)
{
	struct connect_options options = CONNECT_OPTIONS_DEFAULT;

	CHECK(!target_resolve(getenv("MEMORY"), &options, &memory) && !netlink_open(&netlink));
	control = open("/dev/krio/control", O_RDWR);
	CHECK(control >= 0);
}

static int connect_with(const char *name, u32 rails, int type, u32 value)
{
	struct nl_msg *request = connect_request(&netlink, name, &memory, rails);

	nla_put_u32(request, KRIO_A_OWNER_FD, control);
	nla_put_u32(request, KRIO_A_QUEUE_DEPTH, 1);
	nla_put_u32(request, type, value);
	return ask(&netlink, request);
}

static int command(u8 number, const char *name)
{
	return ask(&netlink, netlink_request(&netlink, number, 0, name));
}

static void become_nobody(u32 capabilities)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct data[2] = { { capabilities, capabilities, 0 } };

	CHECK(!prctl(PR_SET_KEEPCAPS, 1) && !setgid(NOBODY) && !setuid(NOBODY));
	CHECK(!syscall(SYS_capset, &header, data));
}

static int start_run(int fd, int region, u32 threads, u32 depth, u32 record)
{
	struct krio_run_thread each[KRIO_MAX_QUEUES + 1];
	const struct krio_run_start start = {
		{ .span = record, .ios = threads, .record = record, .depth = depth,
		  .threads = threads },
		(uintptr_t)each,
	};

	for (u32 i = 0; i < threads; i++)
		each[i] = (struct krio_run_thread){ 0, region, -1 };
	return ioctl(fd, KRIO_IOC_RUN_START, &start) < 0 ? errno : 0;
}

/* Neither on root's socket and open file, nor on a socket of the caller's own. */
static void check_powerless(int fd)
{
	int region = krio_register_memory(fd, anonymous(BLOCK), BLOCK, KRIO_REGION_READ);

	CHECK(region >= 0);
	CHECK_EQ(start_run(fd, region, 1, 1, BLOCK), EPERM);
	for (int own = 0; own < 2; own++) {
		CHECK_EQ(connect_with("mine", 1, KRIO_A_QUEUES, 1), EPERM);
		CHECK_EQ(command(KRIO_CMD_DISCONNECT, "ram"), EPERM);
		CHECK_EQ(command(KRIO_CMD_STATS_RESET, "ram"), EPERM);
		CHECK_EQ(command(KRIO_CMD_RUN_GET, NULL), EPERM);
		CHECK_EQ(command(KRIO_CMD_MODULE_GET, NULL), 0);
		CHECK_EQ(command(KRIO_CMD_CONN_GET, "ram"), 0);
		CHECK_EQ(command(KRIO_CMD_STATS_GET, "ram"), 0);
		CHECK(!netlink_open(&netlink));
	}
	CHECK_EQ(krio_open("ram", O_RDONLY), -EACCES);
	CHECK_EQ(krio_open("control", O_RDONLY), -EACCES);
}

static void unprivileged(u32 capabilities, int namespaces)
{
	int fd = open_node("ram", O_RDONLY);

	begin();
	become_nobody(capabilities);
	CHECK(!unshare(namespaces));
	check_powerless(fd);
}

TEST(nobody) { unprivileged(0, 0); }
TEST(network_administrator) { unprivileged(1U << CAP_NET_ADMIN, 0); }
TEST(user_namespace) { unprivileged(0, CLONE_NEWUSER); }

TEST(open_mode_bounds_queues)
{
	int reader = open_node("ram", O_RDONLY), writer = open("/dev/krio/ram", O_WRONLY);
	u8 *data = anonymous(BLOCK);
	struct krio_ioq *queue;

	CHECK_EQ(krio_register_memory(writer, data, BLOCK, KRIO_REGION_READ), -EBADF);
	CHECK_EQ(krio_register_memory(writer, data, BLOCK, KRIO_REGION_WRITE), 0);
	CHECK_EQ(krio_ioq_create(writer, 1, 0, &queue), 0);
	CHECK_EQ(krio_read(queue, 0, 0, BLOCK, 0), -EFAULT);
	CHECK_EQ(start_run(writer, 0, 1, 1, BLOCK), EFAULT);
	CHECK(model_is_zero(data, BLOCK));

	CHECK_EQ(krio_register_memory(reader, data, BLOCK, KRIO_REGION_WRITE), -EROFS);
	CHECK_EQ(krio_register_memory(reader, data, BLOCK, KRIO_REGION_READ), 0);
	CHECK_EQ(krio_ioq_create(reader, 1, 0, &queue), 0);
	CHECK_EQ(krio_write(queue, 0, 0, BLOCK, 0), -EROFS);
}

static void *pin_all_allowed(void *argument)
{
	const size_t page = sysconf(_SC_PAGESIZE);
	int fd = (int)(uintptr_t)argument;
	u8 *data = anonymous(page);
	uintptr_t count = 0;

	while (krio_register_memory(fd, data, page, KRIO_REGION_READ) >= 0)
		count++;
	return (void *)count;
}

/* In a user namespace the caller has CAP_IPC_LOCK, which must count for nothing. */
TEST(memlock_spans_files_threads_and_processes)
{
	const rlim_t pages = 32, bytes = pages * sysconf(_SC_PAGESIZE);
	uintptr_t fds[PINNERS], total = 0;
	pthread_t threads[PINNERS];
	void *count;
	int status;

	for (int i = 0; i < PINNERS; i++)
		fds[i] = open_node("ram", O_RDONLY);
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }));
	become_nobody(0);
	CHECK(!unshare(CLONE_NEWUSER));
	for (int i = 0; i < PINNERS; i++)
		CHECK(!pthread_create(&threads[i], NULL, pin_all_allowed, (void *)fds[i]));
	for (int i = 0; i < PINNERS; i++) {
		CHECK(!pthread_join(threads[i], &count));
		total += (uintptr_t)count;
	}
	CHECK_EQ(total, pages);
	/* The user's other processes find it used up too. */
	if (!fork())
		_exit(!!pin_all_allowed((void *)fds[0]));
	CHECK(wait(&status) > 0 && !status);
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, 0 }));
	CHECK_EQ(krio_register_memory((int)fds[0], anonymous(BLOCK), BLOCK, KRIO_REGION_READ),
		 -EPERM);
}

/* DISK_FILE is on a file system that writes its pages back. */
TEST(unfit_memory)
{
	int fd = open_node("ram", O_RDWR), file = open(getenv("DISK_FILE"), O_RDWR);
	struct krio_queue_create create = { .depth = 1 };
	u8 *unfit[] = {
		map(BLOCK, PROT_READ, MAP_PRIVATE, -1),
		map(BLOCK, PROT_READ, MAP_SHARED, -1),
		map(BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED, file),
		map(BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED,
		    ioctl(fd, KRIO_IOC_QUEUE_CREATE, &create)),
		(u8 *)-(1UL << 40),
	};

	become_nobody(0);
	for (size_t i = 0; i < ARRAY_SIZE(unfit); i++)
		for (u32 flags = KRIO_REGION_READ; flags <= KRIO_REGION_WRITE; flags++)
			CHECK_EQ(krio_register_memory(fd, unfit[i], BLOCK, flags), -EFAULT);
	CHECK(krio_register_memory(fd, map(BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE, file), BLOCK,
				   KRIO_REGION_READ) >= 0);
}

static void check_io(const struct krio_io *io, u64 since, u32 length)
{
	for (int i = 0; i < KRIO_STAMPS; i++)
		CHECK(!io->stamp[i] || (io->stamp[i] >= since && io->stamp[i] <= krio_cycles()));
	CHECK(!io->interrupt || (io->interrupt >= since && io->interrupt <= krio_cycles()));
	CHECK(!io->offset && io->length == length && !io->op && !io->flags && !io->cpu);
}

/* Every byte that comes back is zero, or accounted for. */
TEST(answers_are_initialised)
{
	const size_t page = sysconf(_SC_PAGESIZE);
	int fd = open_node("ram", O_RDONLY);
	int queue = ioctl(fd, KRIO_IOC_QUEUE_CREATE, &(struct krio_queue_create){ .depth = 2 });
	struct krio_queue_area *area = (void *)map(page, PROT_READ | PROT_WRITE, MAP_SHARED, queue);
	struct krio_submission *submissions = (void *)(area + 1);
	struct krio_completion *done = (void *)(submissions + 2);
	struct krio_io *last = mmap(NULL, page, PROT_READ, MAP_SHARED, fd, KRIO_MMAP_LAST_IO);
	u8 *data = anonymous(BLOCK);
	struct krio_counters counters;
	u64 since = krio_cycles();
	struct krio_info info;

	CHECK(!ioctl(fd, KRIO_IOC_INFO, memset(&info, 0xee, sizeof(info))));
	CHECK(info.abi == KRIO_ABI && info.flags < 8 && info.numa_node < 64);
	CHECK(!ioctl(queue, KRIO_IOC_COUNTERS, memset(&counters, 0xee, sizeof(counters))));
	CHECK(model_is_zero(&counters, sizeof(counters)) && model_is_zero(last, page));
	CHECK(model_is_zero(area->reserved, page - sizeof(area->timeout_ns)));
	CHECK(mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, queue, 0) == MAP_FAILED);
	CHECK(mmap(NULL, page, PROT_READ, MAP_SHARED, queue, (off_t)page) == MAP_FAILED);
	CHECK(mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, fd, KRIO_MMAP_LAST_IO) == MAP_FAILED);

	CHECK_EQ(krio_register_memory(fd, data, BLOCK, KRIO_REGION_READ), 0);
	submissions[1].length = BLOCK;
	CHECK_EQ(ioctl(queue, KRIO_IOC_ENTER, KRIO_ENTER(2, 2)), 2);
	CHECK(done[0].error == -EINVAL && !done[0].status && !done[1].error && !done[1].status);
	check_io(&done[0].io, since, 0);
	check_io(&done[1].io, since, BLOCK);
	CHECK_EQ(pread(fd, data, BLOCK, 0), BLOCK);
	check_io(last, since, BLOCK);
	CHECK(model_is_zero(last + 1, page - sizeof(*last)));
}

TEST(most_connections)
{
	char name[16];

	begin();
	for (int count = 1; count < KRIO_MAX_CONNECTIONS; count++) {
		snprintf(name, sizeof(name), "many%d", count);
		CHECK_EQ(connect_with(name, 1, KRIO_A_QUEUES, 1), 0);
	}
	CHECK_EQ(connect_with("more", 1, KRIO_A_QUEUES, 1), EMFILE);
	CHECK_EQ(pread(open_node(name, O_RDONLY), anonymous(BLOCK), BLOCK, 0), BLOCK);
	CHECK_EQ(ask(&netlink, netlink_request(&netlink, KRIO_CMD_CONN_GET, NLM_F_DUMP, NULL)), 0);
	CHECK_EQ(command(KRIO_CMD_DISCONNECT, "many1"), 0);
	CHECK_EQ(connect_with("more", 1, KRIO_A_QUEUES, 1), 0);
	close(control);
}

static void check_read(struct krio_ioq *queue, int region, u8 *data, u64 at)
{
	memset(data + at, 0, BLOCK);
	CHECK_EQ(krio_read(queue, region, at, BLOCK, BLOCK), 0);
	CHECK_EQ(krio_pattern_check(data + at, BLOCK, BLOCK), BLOCK);
}

TEST(most_rails_and_queues)
{
	u8 *data = anonymous(BLOCK);
	struct krio_ioq *queue;
	int fd;

	begin();
	CHECK_EQ(connect_with("wide", KRIO_MAX_RAILS + 1, KRIO_A_QUEUES, 1), EINVAL);
	CHECK_EQ(connect_with("wide", 1, KRIO_A_QUEUES, KRIO_MAX_QUEUES + 1), ERANGE);
	CHECK_EQ(connect_with("wide", KRIO_MAX_RAILS, KRIO_A_QUEUES, KRIO_MAX_QUEUES), 0);
	fd = open_node("wide", O_RDONLY);
	CHECK_EQ(krio_register_memory(fd, data, BLOCK, KRIO_REGION_READ), 0);
	CHECK_EQ(start_run(fd, 0, KRIO_MAX_QUEUES + 1, 1, BLOCK), EINVAL);
	for (int count = 0; count < KRIO_MAX_QUEUES; count++) {
		CHECK_EQ(krio_ioq_create(fd, 1, 0, &queue), 0);
		check_read(queue, 0, data, 0);
	}
	CHECK_EQ(krio_ioq_create(fd, 1, 0, &queue), -ENOSPC);
	close(control);
}

TEST(greatest_depth)
{
	u8 *data = anonymous(BLOCK * (KRIO_MAX_DEPTH + 1));
	const struct krio_completion *done;
	struct krio_ioq *queue;
	int fd;

	begin();
	CHECK_EQ(connect_with("deep", 1, KRIO_A_QUEUE_DEPTH, KRIO_MAX_SLOTS + 1), ERANGE);
	CHECK_EQ(connect_with("deep", 1, KRIO_A_QUEUE_DEPTH, KRIO_MAX_SLOTS), 0);
	fd = open_node("deep", O_RDONLY);
	CHECK_EQ(krio_register_memory(fd, data, BLOCK * (KRIO_MAX_DEPTH + 1), KRIO_REGION_READ), 0);
	CHECK_EQ(ioctl(fd, KRIO_IOC_QUEUE_CREATE,
		       &(struct krio_queue_create){ .depth = KRIO_MAX_DEPTH + 1 }), -1);
	CHECK_EQ(krio_ioq_create(fd, KRIO_MAX_DEPTH, 0, &queue), 0);
	for (u64 i = 0; i < KRIO_MAX_DEPTH; i++)
		CHECK_EQ(krio_prep_read(queue, 0, i * 64, 64, i * 64, i), 0);
	CHECK_EQ(krio_submit_and_wait(queue, KRIO_MAX_DEPTH, &done), KRIO_MAX_DEPTH);
	CHECK_EQ(krio_pattern_check(data, 0, 64UL * KRIO_MAX_DEPTH), 64UL * KRIO_MAX_DEPTH);
	CHECK_EQ(start_run(fd, 0, 1, KRIO_MAX_DEPTH + 1, BLOCK), EINVAL);
	CHECK_EQ(start_run(fd, 0, 1, KRIO_MAX_DEPTH, BLOCK), 0);
	close(control);
}

TEST(most_regions)
{
	int fd = open_node("ram", O_RDONLY);
	u8 *data = anonymous(BLOCK);
	struct krio_ioq *queue;

	CHECK_EQ(krio_register_memory(fd, data, KRIO_MAX_REGION_SIZE + BLOCK, KRIO_REGION_READ),
		 -EINVAL);
	for (int count = 0; count < KRIO_MAX_REGIONS; count++)
		CHECK_EQ(krio_register_memory(fd, data, BLOCK, KRIO_REGION_READ), count);
	CHECK_EQ(krio_register_memory(fd, data, BLOCK, KRIO_REGION_READ), -EMFILE);
	CHECK_EQ(krio_ioq_create(fd, 1, 0, &queue), 0);
	check_read(queue, KRIO_MAX_REGIONS - 1, data, 0);
	CHECK_EQ(krio_read(queue, KRIO_MAX_REGIONS, 0, BLOCK, 0), -ENOENT);
}

/* The same few huge pages, mapped over and over. */
TEST(largest_region)
{
	const u64 size = KRIO_MAX_REGION_SIZE, piece = 32 << 20;
	int fd = open_node("ram", O_RDONLY), pages = memfd_create("pages", MFD_HUGETLB);
	u8 *space = map(size + 2 * piece, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE, -1);
	u8 *data = space + -(uintptr_t)space % piece;
	struct krio_ioq *queue;

	CHECK(!ftruncate(pages, (off_t)piece));
	for (u64 at = 0; at <= size; at += piece)
		CHECK(mmap(data + at, piece, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pages,
			   0) == data + at);
	CHECK_EQ(krio_register_memory(fd, data, size, KRIO_REGION_READ), 0);
	CHECK_EQ(krio_ioq_create(fd, 1, 0, &queue), 0);
	check_read(queue, 0, data, size - BLOCK);
	CHECK_EQ(krio_read(queue, 0, size, BLOCK, 0), -EFAULT);
	CHECK_EQ(krio_read(queue, 0, 0, KRIO_MAX_RECORD + BLOCK, 0), -EINVAL);
	CHECK_EQ(krio_unregister(fd, 0), 0);
}
