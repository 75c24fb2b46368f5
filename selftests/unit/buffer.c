// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Buffers, with the stand-in CUDA driver; and the file path's data through each kind. */
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fail.h"
#include "path/buffer.h"
#include "path/file.h"
#include "unit.h"

#define SIZE	(256 << 10)
#define RECORD	(16 << 10)

static const struct buffer_choice host = { BUFFER_HOST, 0 }, gpu = { BUFFER_CUDA, 0 };

/* The build folder is on a disk, which /tmp need not be. */
static const char *beside_program(const char *name)
{
	static char path[2 * PATH_MAX];
	char self[PATH_MAX];

	CHECK(realpath("/proc/self/exe", self));
	snprintf(path, sizeof(path), "%s/%s", dirname(self), name);
	return path;
}

/* Once it is loaded, its name finds it rather than a real driver. */
static void use_mock(void)
{
	CHECK(dlopen(beside_program("../cuda/libcuda.so.1"), RTLD_NOW));
	setenv("KRIO_CUDA_NO_EXPORT", "1", 1);
	fail_clear();
}

static void randomise(u8 *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		data[i] = (u8)unit_random();
}

TEST(names_parse_as_typed)
{
	static const char *const good[][2] = {
		{ "host", "host" }, { " HUGE ", "huge" }, { "DmaBuf", "dmabuf" },
		{ "cuda:0", "cuda:0" }, { " CUDA:12 ", "cuda:12" },
	};
	static const char *const bad[] = { "", "cuda", "cuda:", "cuda:N", "cuda:-1", "host:1", "gpu" };
	struct buffer_choice choice;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		CHECK_EQ(buffer_parse(good[i][0], &choice), 0);
		CHECK_STR(buffer_name(&choice).s, good[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK_EQ(buffer_parse(bad[i], &choice), STATUS_MISUSE);
}

TEST(host_memory_is_present_and_not_inherited)
{
	long page = sysconf(_SC_PAGESIZE);
	struct buffer buffer;
	u8 present[3];
	int result;

	CHECK_EQ(buffer_alloc(&host, 2 * page + 1, 0, &buffer), 0);
	CHECK_EQ(buffer.size, 3 * page);
	CHECK(!mincore(buffer.data, buffer.size, present));
	CHECK(present[0] & present[1] & present[2] & 1);
	if (!fork())
		_exit(mincore(buffer.data, buffer.size, present) ? 0 : 1);
	CHECK(wait(&result) > 0);
	CHECK_EQ(result, 0);
	buffer_free(&buffer);
	buffer_free(&buffer);
}

struct copy {
	const struct buffer *buffer;
	u64 offset;
	u32 length;
	u8 data[SIZE];
};

static void *copy_in(void *argument)
{
	struct copy *copy = argument;

	return buffer_copy_in(copy->buffer, copy->offset, copy->data, copy->length) ? copy : NULL;
}

static void check_copies(const struct buffer_choice *choice)
{
	static u8 model[SIZE], got[SIZE];
	static struct copy copy;
	struct buffer buffer;
	pthread_t thread;
	void *failed;

	memset(model, 0, SIZE);
	CHECK_EQ(buffer_alloc(choice, SIZE, -1, &buffer), 0);
	for (int i = 0; i < 20; i++) {
		copy.buffer = &buffer;
		copy.offset = unit_below(SIZE);
		copy.length = unit_below(SIZE - copy.offset) / 8 + 1;
		randomise(copy.data, copy.length);
		memcpy(model + copy.offset, copy.data, copy.length);
		CHECK(!pthread_create(&thread, NULL, copy_in, &copy));
		CHECK(!pthread_join(thread, &failed) && !failed);
	}
	CHECK_EQ(buffer_copy_out(&buffer, 0, got, SIZE), 0);
	buffer_free(&buffer);
	CHECK(!memcmp(got, model, SIZE));
}

TEST(any_thread_copies)
{
	use_mock();
	check_copies(&host);
	check_copies(&gpu);
}

TEST(gpu_failures_say_why)
{
	struct buffer buffer;

	use_mock();
	CHECK_EQ(buffer_alloc(&(struct buffer_choice){ BUFFER_CUDA, 3 }, SIZE, -1, &buffer),
		 STATUS_CANNOT);
	CHECK_HAS(fail_message(), "cuda:3: invalid device ordinal");
	fail_clear();
	CHECK_EQ(buffer_alloc(&gpu, 1 << 30, -1, &buffer), STATUS_CANNOT);
	CHECK_HAS(fail_message(), "1 GiB on the GPU: out of memory");
	fail_clear();
	CHECK_EQ(buffer_alloc(&gpu, SIZE, -1, &buffer), 0);
	CHECK_EQ(buffer_require_direct(&buffer), STATUS_CANNOT);
	CHECK_HAS(fail_message(), "operation not supported");
	buffer_free(&buffer);
}

/* With a slot for each record, the buffer and the file correspond byte for byte. */
static void transfer(struct session *session, struct lane *lane, u32 write_share)
{
	struct round round = {
		.load = { .span = SIZE, .ios = SIZE / RECORD, .record = RECORD,
			  .depth = SIZE / RECORD, .threads = 1, .write_share = write_share },
		.lanes = lane,
		.clock_hz = NSEC_PER_SEC,
	};

	CHECK_EQ(file_path.run(session, &round), 0);
	CHECK_EQ(lane->outcome.error, 0);
}

TEST(file_path_stages_gpu_memory)
{
	const struct connect_options options = { .writable = true };
	static struct target target = { .kind = TARGET_FILE };
	static struct lane lane = { .cpu = -1 };
	static u8 sent[SIZE], got[SIZE];
	struct session *session;

	use_mock();
	snprintf(target.text, sizeof(target.text), "%.4000s.%d", beside_program("file"), getpid());
	CHECK_EQ(file_create(target.text, SIZE), 0);
	CHECK_EQ(file_path.open(&file_path, &target, &options, &session), 0);
	unlink(target.text);
	randomise(sent, SIZE);
	CHECK_EQ(buffer_alloc(&gpu, SIZE, -1, &lane.buffer), 0);
	CHECK_EQ(buffer_copy_in(&lane.buffer, 0, sent, SIZE), 0);
	transfer(session, &lane, KRIO_SHARE_ALL);
	CHECK_EQ(file_path.read(session, got, 3, SIZE - 5), 0);
	CHECK(!memcmp(got, sent + 3, SIZE - 5));
	buffer_free(&lane.buffer);

	CHECK_EQ(buffer_alloc(&gpu, SIZE, -1, &lane.buffer), 0);
	transfer(session, &lane, 0);
	CHECK_EQ(buffer_copy_out(&lane.buffer, 0, got, SIZE), 0);
	CHECK(!memcmp(got, sent, SIZE));
	buffer_free(&lane.buffer);
	file_path.close(session);
}
