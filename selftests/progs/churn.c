// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A load that knows what the storage must hold.
 *
 *	churn run NAME LEDGER PROGRESS	read and write /dev/krio/NAME until SIGTERM
 *	churn audit FILE LEDGER		check FILE, the server's side, against the ledger
 *
 * Each extent belongs to one issuer, which has one I/O on it at a time. Every
 * write stamps each sector with a new version. A sector must hold at least the
 * latest version that was acknowledged, and at most the latest that was issued.
 * The ledger is a shared file, so it survives a kill. PROGRESS holds the least
 * number of writes that any thread has completed, and the number of failed I/Os.
 */
#include <err.h>
#include <libkrio.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/pattern.h"

#define SECTOR		512
#define THREADS		3	/* the last uses the node's read and write calls */
#define DEPTH		4
#define PER_SLOT	4
#define EXTENTS		(THREADS * DEPTH * PER_SLOT)
#define PITCH		(64 << 10)

struct extent {
	u64 acknowledged;
	u64 issued;
};

struct thread {
	pthread_t id;
	unsigned int index, seed;
	u8 *buffer;
	u64 writes;
};

static struct extent *ledger;
static struct thread threads[THREADS];
static int fd;
static u64 failures;
static bool stopping;

/*
 * Small enough for a capsule, or not, or large enough to be split. On siw all
 * fit a capsule: it never completes an RDMA READ that nvmet has outstanding
 * when it disconnects, and nvmet then hangs.
 */
static u32 length_of(u32 extent)
{
	static const u32 lengths[PER_SLOT] = { SECTOR, 4096, 3 * 4096 + SECTOR, PITCH };
	const char *device = getenv("KRIO_RDMA");

	return lengths[extent % (device && !strcmp(device, "siw") ? 2 : PER_SLOT)];
}

static void stamp(u8 *data, u32 extent, u64 version)
{
	for (u32 at = 0; at < length_of(extent); at += SECTOR) {
		krio_pattern_fill(data + at, version << 32 | (extent * PITCH + at), SECTOR);
		memcpy(data + at, &version, sizeof(version));
	}
}

static void check(const u8 *data, u32 extent)
{
	static const u8 zeros[SECTOR];
	const struct extent *known = &ledger[extent];

	for (u32 at = 0; at < length_of(extent); at += SECTOR) {
		u64 offset = extent * PITCH + at, version;

		memcpy(&version, data + at, sizeof(version));
		if (version ? krio_pattern_check(data + at + 8, (version << 32 | offset) + 8,
						 SECTOR - 8) != SECTOR - 8 :
			      memcmp(data + at, zeros, SECTOR) != 0)
			errx(1, "wrong bytes in the sector at %llu", offset);
		if (version < known->acknowledged || version > known->issued)
			errx(1, "the sector at %llu has version %llu, not %llu to %llu", offset,
			     version, known->acknowledged, known->issued);
	}
}

/* Fills @slot's buffer for its next I/O, and returns the extent and the direction as a tag. */
static u32 begin(struct thread *thread, u32 slot)
{
	u32 extent = (thread->index * DEPTH + slot) * PER_SLOT + rand_r(&thread->seed) % PER_SLOT;
	bool write = rand_r(&thread->seed) % 2;

	if (write)
		stamp(thread->buffer + slot * PITCH, extent, ++ledger[extent].issued);
	else
		memset(thread->buffer + slot * PITCH, 0xee, length_of(extent));
	return extent << 1 | write;
}

static u32 slot_of(u32 tag)
{
	return (tag >> 1) / PER_SLOT % DEPTH;
}

static void end(struct thread *thread, u32 tag, int error)
{
	if (error == -ENODEV)
		WRITE_ONCE(stopping, true);
	if (error) {
		__atomic_add_fetch(&failures, 1, __ATOMIC_RELAXED);
		/* A server that refuses at once would otherwise be flooded. */
		usleep(20000);
	} else if (tag & 1) {
		ledger[tag >> 1].acknowledged = ledger[tag >> 1].issued;
		WRITE_ONCE(thread->writes, thread->writes + 1);
	} else {
		check(thread->buffer + slot_of(tag) * PITCH, tag >> 1);
	}
}

static void use_calls(struct thread *thread)
{
	for (u32 slot = 0; !READ_ONCE(stopping); slot = (slot + 1) % DEPTH) {
		u32 tag = begin(thread, slot), length = length_of(tag >> 1);
		u8 *data = thread->buffer + slot * PITCH;
		off_t offset = (tag >> 1) * PITCH;
		ssize_t done = tag & 1 ? pwrite(fd, data, length, offset) : pread(fd, data, length, offset);

		end(thread, tag, done == length ? 0 : done < 0 ? -errno : -EIO);
	}
}

static void issue(struct thread *thread, struct krio_ioq *queue, int region, u32 slot)
{
	u32 tag = begin(thread, slot);

	if ((tag & 1 ? krio_prep_write : krio_prep_read)(queue, region, slot * PITCH,
							  length_of(tag >> 1), (tag >> 1) * PITCH, tag))
		errx(2, "the queue is full");
}

static void use_queue(struct thread *thread)
{
	int region = krio_register_memory(fd, thread->buffer, DEPTH * PITCH,
					  KRIO_REGION_READ | KRIO_REGION_WRITE);
	struct krio_ioq *queue;
	int active, error = region < 0 ? region : krio_ioq_create(fd, DEPTH, 0, &queue);

	if (error)
		errx(2, "cannot set up a queue: %s", strerror(-error));
	for (active = 0; active < DEPTH; active++)
		issue(thread, queue, region, active);
	while (active) {
		const struct krio_completion *done;
		int count = krio_submit_and_wait(queue, 1, &done);

		if (count < 0)
			errx(2, "cannot submit: %s", strerror(-count));
		for (; count--; done++) {
			end(thread, done->tag, done->error);
			if (READ_ONCE(stopping))
				active--;
			else
				issue(thread, queue, region, slot_of(done->tag));
		}
	}
	krio_ioq_destroy(queue);
}

static void *work(void *argument)
{
	struct thread *thread = argument;

	thread->buffer = aligned_alloc(PITCH, DEPTH * PITCH);
	if (!thread->buffer)
		err(2, "a buffer");
	if (thread->index == THREADS - 1)
		use_calls(thread);
	else
		use_queue(thread);
	return NULL;
}

static void publish(int progress)
{
	u64 least = ~0ULL;
	char line[48];

	for (int i = 0; i < THREADS; i++)
		if (READ_ONCE(threads[i].writes) < least)
			least = READ_ONCE(threads[i].writes);
	if (pwrite(progress, line, sprintf(line, "%-20llu %-20llu\n", least, READ_ONCE(failures)), 0) < 0)
		err(2, "the progress file");
}

static void run(const char *name, const char *progress_path)
{
	int progress = open(progress_path, O_WRONLY | O_CREAT, 0600);
	sigset_t term;

	fd = krio_open(name, O_RDWR);
	if (fd < 0 || progress < 0)
		errx(2, "cannot open %s or %s", name, progress_path);
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	for (unsigned int i = 0; i < THREADS; i++) {
		threads[i] = (struct thread){ .index = i, .seed = ledger[0].issued * THREADS + i };
		if (pthread_create(&threads[i].id, NULL, work, &threads[i]))
			errx(2, "cannot start a thread");
	}
	while (!READ_ONCE(stopping) &&
	       sigtimedwait(&term, NULL, &(struct timespec){ .tv_nsec = 50000000 }) != SIGTERM)
		publish(progress);
	WRITE_ONCE(stopping, true);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i].id, NULL);
	publish(progress);
}

static void audit(const char *path)
{
	static u8 data[PITCH];
	u64 writes = 0;

	fd = open(path, O_RDONLY);
	for (u32 extent = 0; extent < EXTENTS; extent++) {
		if (pread(fd, data, PITCH, extent * PITCH) != PITCH)
			err(2, "%s", path);
		check(data, extent);
		writes += ledger[extent].acknowledged;
	}
	if (!writes)
		errx(1, "no write was ever acknowledged");
	printf("%llu\n", writes);
}

int main(int argc, char **argv)
{
	const size_t size = EXTENTS * sizeof(*ledger);
	int file = argc >= 4 ? open(argv[3], O_RDWR | O_CREAT, 0600) : -1;

	if (file < 0 || ftruncate(file, size))
		errx(2, "usage: churn run NAME LEDGER PROGRESS, or churn audit FILE LEDGER");
	ledger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (ledger == MAP_FAILED)
		err(2, "%s", argv[3]);
	if (argc == 5)
		run(argv[2], argv[4]);
	else
		audit(argv[2]);
	return 0;
}
