// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <glob.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/sysroot.h"
#include "core/clock.h"
#include "path/buffer.h"
#include "path/engine.h"
#include "path/file.h"
#include "path/sparse.h"
#include "path/workers.h"

/* Where nobody says: some file systems serve anything finer through their cache, silently. */
#define SAFE_BLOCK_SIZE	4096

static const struct engine *const engines[] = { &libaio_engine, &io_uring_engine };

struct file_worker {
	struct engine_queue queue;
	struct buffer staging;	/* if the CPU cannot reach the lane's buffer */
};

static struct file_session *file_of(struct session *session)
{
	return container_of(session, struct file_session, session);
}

static int parse_engine(const char *text, void *value)
{
	const char *const names[] = { engines[0]->name, engines[1]->name, NULL };

	return parse_choice(text, names, value);
}

const struct cli_option file_option_table[] = {
	{ "engine", NULL, "NAME", parse_engine, offsetof(struct connect_options, engine),
	  "for the file and stock paths: libaio (default) or io_uring" },
	{}
};

const struct engine *file_engine(const struct connect_options *options)
{
	return engines[options->engine];
}

static int fail_not_direct(const char *path)
{
	return fail(STATUS_CANNOT,
		    "%s cannot take direct I/O, and buffered I/O would time the page cache; use another file system or a block device",
		    path);
}

static int reserve(int fd, const char *path, u64 size)
{
	if (fcntl(fd, F_SETFL, O_DIRECT))
		return fail_not_direct(path);
	/* Writes that extend a file go one at a time. */
	if (!fallocate(fd, 0, 0, (off_t)size) || (errno == EOPNOTSUPP && !ftruncate(fd, (off_t)size)))
		return 0;
	return fail(STATUS_CANNOT, "cannot make room for %s in %s: %m; lower -n",
		    format_size(size).s, path);
}

int file_create(const char *path, u64 size)
{
	int status, fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0 && errno == EEXIST)
		return fail(STATUS_MISUSE,
			    "%s already exists; remove it, or write to it with 'krio run write'", path);
	if (fd < 0)
		return fail(STATUS_CANNOT, "cannot create %s: %m", path);
	status = reserve(fd, path, size);
	if (status)
		unlink(path);
	close(fd);
	return status;
}

/*
 * A partition's queue is its parent's. An NVMe multipath device may claim to
 * poll although its paths cannot, or the reverse, so all must agree.
 */
static bool has_poll_queues(dev_t device)
{
	char pattern[128];
	glob_t flags;
	bool has;

	snprintf(pattern, sizeof(pattern),
		 "/sys/dev/block/%u:%u/{,../}{device/nvme*/nvme*c*n*/,}queue/io_poll",
		 major(device), minor(device));
	has = !glob(pattern, GLOB_BRACE, NULL, &flags);
	for (size_t i = 0; has && i < flags.gl_pathc; i++)
		has = !strcmp(sys_line("%s", flags.gl_pathv[i]).s, "1");
	globfree(&flags);
	return has;
}

/* Outside a hole, ext4 refuses a direct read of one odd byte. */
static bool ext4_caches(int fd)
{
	struct statfs about;
	char byte;

	return !fstatfs(fd, &about) && about.f_type == EXT4_SUPER_MAGIC &&
	       sparse_find(fd, 0, 2) == NO_OFFSET && pread(fd, &byte, 1, 1) == 1;
}

/* Returns 0 if the file system would quietly use its cache. */
static u32 direct_alignment(int fd)
{
#ifdef STATX_DIOALIGN
	struct statx about;

	if (!statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &about) &&
	    about.stx_mask & STATX_DIOALIGN)
		return about.stx_dio_offset_align > about.stx_dio_mem_align ?
		       about.stx_dio_offset_align : about.stx_dio_mem_align;
#endif
	return ext4_caches(fd) ? 0 : SAFE_BLOCK_SIZE;
}

static int learn_shape(struct file_session *file, const struct stat *about)
{
	struct endpoint *endpoint = &file->session.endpoint;

	if (file->regular) {
		endpoint->block_size = direct_alignment(file->fd);
		if (!endpoint->block_size)
			return fail_not_direct(file->path);
		endpoint->size = about->st_size - about->st_size % endpoint->block_size;
	} else {
		if (ioctl(file->fd, BLKSSZGET, &endpoint->block_size) ||
		    ioctl(file->fd, BLKGETSIZE64, &endpoint->size))
			return fail(STATUS_CANNOT, "cannot learn the size of %s: %m", file->path);
		file->poll_queues = has_poll_queues(about->st_rdev);
	}
	endpoint->max_transfer = KRIO_MAX_RECORD;
	endpoint->rails[0].numa_node = -1;
	return 0;
}

static int fail_open(const char *path)
{
	if (errno == EINVAL)
		return fail_not_direct(path);
	if (errno == EBUSY)
		return fail(STATUS_CANNOT,
			    "cannot write to %s: it is mounted or otherwise in use; see 'lsblk %s'",
			    path, path);
	if (errno == ENOENT)
		return fail(STATUS_CANNOT,
			    "%s does not exist; 'krio run create seq FILE -n SIZE' makes a file", path);
	return fail(STATUS_CANNOT, "cannot open %s: %m", path);
}

int file_attach(struct file_session *file, const char *path, const struct connect_options *options)
{
	int status, flags = O_DIRECT | O_CLOEXEC | (options->writable ? O_RDWR : O_RDONLY);
	struct stat about;

	if (stat(path, &about))
		return fail_open(path);
	file->regular = S_ISREG(about.st_mode);
	if (!file->regular && !S_ISBLK(about.st_mode))
		return fail(STATUS_MISUSE, "%s is neither a file nor a block device", path);
	if (!file->regular && options->writable)
		flags |= O_EXCL;
	file->fd = open(path, flags);
	if (file->fd < 0)
		return fail_open(path);
	TEXT_COPY(file->path, path);
	file->engine = file_engine(options);
	status = learn_shape(file, &about);
	if (status)
		close(file->fd);
	return status;
}

static int refuse_sparse(const struct file_session *file, const struct krio_workload *load)
{
	u64 gap;

	if (!file->regular || load->write_share == KRIO_SHARE_ALL)
		return 0;
	gap = sparse_find(file->fd, load->start,
			  load->start + load->span - load->span % load->record);
	if (gap == NO_OFFSET)
		return 0;
	return fail(STATUS_CANNOT,
		    "%s is sparse: it has no data at offset %llu, so reading it would not reach the storage; make a full file with 'krio run create seq FILE -n SIZE'",
		    file->path, gap);
}

static bool polls_driver(const struct file_session *file, const struct krio_workload *load)
{
	return load->flags & KRIO_WORKLOAD_POLL && file->poll_queues && file->engine->polls_driver;
}

static int file_prepare(struct worker *worker)
{
	const struct file_session *file = file_of(worker->session);
	const struct krio_workload *load = &worker->round->load;
	const struct buffer *buffer = &worker->lane->buffer;
	struct file_worker *self = calloc(1, sizeof(*self));
	int status = 0;

	if (!self)
		return fail_no_memory();
	if (!buffer->data)
		status = buffer_alloc_staging(buffer, -1, &self->staging);
	self->queue = (struct engine_queue){
		.fd = file->fd,
		.data = buffer->data ?: self->staging.data,
		.record = load->record,
		.depth = load->depth,
		.poll = load->flags & KRIO_WORKLOAD_POLL,
		.poll_driver = polls_driver(file, load),
	};
	if (!status)
		status = file->engine->create(&self->queue);
	if (status) {
		buffer_free(&self->staging);
		free(self);
		return status;
	}
	worker->state = self;
	return 0;
}

static bool copy(const struct worker *worker, struct krio_req *req)
{
	const struct file_worker *self = worker->state;

	req->error = buffer_stage(&worker->lane->buffer, &self->staging, req);
	return !req->error;
}

static void issue(struct worker *worker, const struct engine *engine)
{
	struct file_worker *self = worker->state;
	u64 now = krio_cycles(), slot = 0;
	struct krio_req *req;

	while ((req = krio_job_take(&worker->job, now))) {
		slot = slot ?: krio_stage_end(KRIO_STAGE_QUEUE);
		req->io.stamp[KRIO_STAMP_SLOT] = slot;
		req->io.stamp[KRIO_STAMP_PREPARED] = slot;
		req->io.stamp[KRIO_STAMP_POSTED] = slot;
		if (self->staging.data && req->io.op == KRIO_OP_WRITE && !copy(worker, req))
			krio_req_push(&self->queue.done, req);
		else
			engine->add(&self->queue, req);
	}
}

/* The whole batch is stamped before any of it is verified. */
static void deliver(struct worker *worker)
{
	struct file_worker *self = worker->state;
	u64 now = krio_cycles();
	struct krio_req *req;

	for (req = self->queue.done.head; req; req = req->next) {
		if (unlikely(req->error == -ENODATA))
			fail_record("%s gave a short transfer at offset %llu; did it shrink or fill up?",
				    file_of(worker->session)->path, req->io.offset);
		if (self->staging.data && req->io.op == KRIO_OP_READ && !req->error) {
			copy(worker, req);
			now = krio_cycles();
		}
		req->io.stamp[KRIO_STAMP_COMPLETED] = now;
		req->io.stamp[KRIO_STAMP_DELIVERED] = now;
	}
	while ((req = krio_req_pop(&self->queue.done)))
		krio_job_complete(&worker->job, req);
}

static void file_loop(struct worker *worker)
{
	const struct engine *engine = file_of(worker->session)->engine;
	struct file_worker *self = worker->state;
	struct krio_job *job = &worker->job;
	u64 timeout_ns;
	int err = 0;

	while (!err) {
		issue(worker, engine);
		if (krio_job_finished(job))
			break;
		timeout_ns = worker_timeout_ns(worker);
		/* The job may have been stopped just now, with nothing in flight. */
		if (self->queue.done.head || (!job->active && timeout_ns == KRIO_NO_TIMEOUT))
			timeout_ns = 0;
		err = engine->enter(&self->queue, timeout_ns);
		if (self->queue.done.head)
			deliver(worker);
	}
	if (err) {
		fail_record("%s failed: %s", engine->name, strerror(-err));
		worker_abandon(worker, err);
	}
	worker->lane->system_calls = self->queue.system_calls;
}

static void file_release(struct worker *worker)
{
	struct file_worker *self = worker->state;

	file_of(worker->session)->engine->destroy(&self->queue);
	buffer_free(&self->staging);
	free(self);
}

int file_run(struct session *session, struct round *round)
{
	static const struct worker_ops ops = { file_prepare, file_loop, file_release };
	const struct file_session *file = file_of(session);
	int status = refuse_sparse(file, &round->load);

	session->endpoint.engine = file->engine->name;
	session->endpoint.poll_queues = polls_driver(file, &round->load);
	return status ?: workers_run(session, round, &ops);
}

int file_read(struct session *session, void *data, u64 offset, u32 length)
{
	const struct file_session *file = file_of(session);
	u64 block = session->endpoint.block_size, skip = offset % block;
	u64 size = round_up_to(skip + length, block);
	struct buffer aligned;
	int status = buffer_alloc(&(struct buffer_choice){}, size, -1, &aligned);
	ssize_t got;

	if (status)
		return status;
	got = pread(file->fd, aligned.data, size, (off_t)(offset - skip));
	if (got < (ssize_t)(skip + length))
		status = fail(STATUS_FAULT, "cannot read %s at offset %llu: %s", file->path, offset,
			      got < 0 ? strerror(errno) : "it ends there");
	else
		status = buffer_copy_out(&aligned, skip, data, length);
	buffer_free(&aligned);
	return status;
}

int file_flush(struct session *session)
{
	const struct file_session *file = file_of(session);

	if (fdatasync(file->fd))
		return fail(STATUS_FAULT, "cannot flush %s: %m", file->path);
	return 0;
}

static int file_open(const struct path *path, const struct target *target,
		     const struct connect_options *options, struct session **session)
{
	struct file_session *file = calloc(1, sizeof(*file));
	int status;

	if (!file)
		return fail_no_memory();
	status = file_attach(file, target->text, options);
	if (status) {
		free(file);
		return status;
	}
	file->session.path = path;
	*session = &file->session;
	return 0;
}

static void file_close(struct session *session)
{
	struct file_session *file = file_of(session);

	close(file->fd);
	free(file);
}

const struct path file_path = {
	.name = "file",
	.stages = FILE_STAGES,
	.open = file_open,
	.run = file_run,
	.read = file_read,
	.flush = file_flush,
	.close = file_close,
};
