// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <linux/udmabuf.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/memlock.h"
#include "path/buffer.h"
#include "path/cuda.h"

#define MAX_NUMA_NODES	1024
#define CUDA_PREFIX	"cuda:"

static const char *const kind_names[] = {
	[BUFFER_HOST] = "host",
	[BUFFER_HUGE] = "huge",
	[BUFFER_DMABUF] = "dmabuf",
	[BUFFER_CUDA] = CUDA_PREFIX "N",
	NULL
};

int buffer_parse(const char *text, void *value)
{
	struct buffer_choice *choice = value;
	unsigned int kind = BUFFER_CUDA;
	u64 gpu = 0;
	int status;

	text += strspn(text, " \t");
	if (!strncasecmp(text, CUDA_PREFIX, strlen(CUDA_PREFIX)))
		status = parse_integer(text + strlen(CUDA_PREFIX), 0, INT_MAX, &gpu);
	else
		status = parse_choice(text, kind_names, &kind);
	if (!status)
		*choice = (struct buffer_choice){ kind, (u32)gpu };
	return status;
}

struct text buffer_name(const struct buffer_choice *choice)
{
	struct text name;

	if (choice->kind == BUFFER_CUDA)
		snprintf(name.s, sizeof(name.s), CUDA_PREFIX "%u", choice->gpu);
	else
		TEXT_COPY(name.s, kind_names[choice->kind]);
	return name;
}

/* Only a preference: containers forbid the call, and a node may have no memory. */
static void prefer_node(const struct buffer *buffer, int node)
{
	unsigned long mask[MAX_NUMA_NODES / LONG_BIT] = {};

	if (node < 0 || node >= MAX_NUMA_NODES)
		return;
	mask[node / LONG_BIT] = 1UL << node % LONG_BIT;
	syscall(SYS_mbind, buffer->data, buffer->size, MPOL_PREFERRED, mask, MAX_NUMA_NODES + 1, 0);
}

/* Maps @memfd, or with -1 anonymous memory. */
static int map(struct buffer *buffer, int memfd, int node)
{
	void *data = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE,
			  memfd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, memfd, 0);

	if (data == MAP_FAILED && buffer->kind == BUFFER_HUGE)
		return fail(STATUS_CANNOT,
			    "fewer than %s of huge pages are free; reserve more with 'sysctl vm.nr_hugepages=N', or use --buffer host",
			    format_size(buffer->size).s);
	if (data == MAP_FAILED)
		return fail(STATUS_CANNOT,
			    "cannot allocate a buffer of %s: %m; lower the record size or the depth",
			    format_size(buffer->size).s);
	buffer->data = data;
	if (madvise(data, buffer->size, MADV_DONTFORK))
		return fail(STATUS_CANNOT, "cannot keep a buffer from child processes: %m");
	prefer_node(buffer, node);
	memset(data, 0, buffer->size);
	return 0;
}

static int export_udmabuf(struct buffer *buffer, int memfd)
{
	struct udmabuf_create create = {
		.memfd = (u32)memfd,
		.flags = UDMABUF_FLAGS_CLOEXEC,
		.size = buffer->size,
	};
	int status = 0, device = open("/dev/udmabuf", O_RDWR | O_CLOEXEC);

	if (device < 0)
		return fail(STATUS_CANNOT,
			    "cannot open /dev/udmabuf: %m; --buffer dmabuf needs it, and a kernel with CONFIG_UDMABUF");
	if (!fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK))
		buffer->dmabuf = ioctl(device, UDMABUF_CREATE, &create);
	if (buffer->dmabuf < 0)
		status = fail(STATUS_CANNOT,
			      "cannot make a dma-buf of %s: %m; the limit is in /sys/module/udmabuf/parameters/size_limit_mb",
			      format_size(buffer->size).s);
	close(device);
	return status;
}

static int map_memfd(struct buffer *buffer, int memfd, int node)
{
	struct stat about;
	int status;

	if (fstat(memfd, &about))
		return fail(STATUS_CANNOT, "cannot learn a buffer's page size: %m");
	if (buffer->kind == BUFFER_HUGE)
		buffer->size = round_up_to(buffer->size, about.st_blksize);
	if (ftruncate(memfd, (off_t)buffer->size))
		return fail(STATUS_CANNOT, "cannot make a buffer of %s: %m",
			    format_size(buffer->size).s);
	status = map(buffer, memfd, node);
	if (!status && buffer->kind == BUFFER_DMABUF)
		status = export_udmabuf(buffer, memfd);
	return status;
}

static int alloc_shared(struct buffer *buffer, int node)
{
	unsigned int flags = buffer->kind == BUFFER_HUGE ? MFD_HUGETLB : MFD_ALLOW_SEALING;
	int status, memfd = memfd_create("krio", MFD_CLOEXEC | flags);

	if (memfd < 0)
		return fail(STATUS_CANNOT, "cannot make memory for --buffer %s: %m; use --buffer host",
			    kind_names[buffer->kind]);
	status = map_memfd(buffer, memfd, node);
	close(memfd);
	return status;
}

int buffer_alloc(const struct buffer_choice *choice, u64 size, int numa_node,
		 struct buffer *buffer)
{
	int status;

	*buffer = (struct buffer){
		.kind = choice->kind,
		.size = round_up_to(size, sysconf(_SC_PAGESIZE)),
		.dmabuf = -1,
	};
	if (choice->kind == BUFFER_HOST)
		status = map(buffer, -1, numa_node);
	else if (choice->kind == BUFFER_CUDA)
		status = cuda_alloc(buffer, choice->gpu);
	else
		status = alloc_shared(buffer, numa_node);
	if (status)
		buffer_free(buffer);
	return status;
}

int buffer_alloc_staging(const struct buffer *buffer, int numa_node, struct buffer *staging)
{
	const struct buffer_choice host = { .kind = BUFFER_HOST };
	int status = buffer_alloc(&host, buffer->size, numa_node, staging);

	if (!status && buffer->kind == BUFFER_CUDA)
		status = cuda_pin_staging(staging, buffer);
	if (status)
		buffer_free(staging);
	return status;
}

void buffer_free(struct buffer *buffer)
{
	if (!buffer->size)
		return;
	if (buffer->dmabuf >= 0)
		close(buffer->dmabuf);
	if (buffer->cuda)
		cuda_release(buffer);
	if (buffer->data)
		munmap(buffer->data, buffer->size);
	*buffer = (struct buffer){ .dmabuf = -1 };
}

int buffer_require_direct(const struct buffer *buffer)
{
	if (buffer->data || buffer->dmabuf >= 0)
		return 0;
	return fail(STATUS_CANNOT,
		    "the GPU's memory cannot be exported as a dma-buf: %s; direct access needs CUDA 11.7 and NVIDIA's open kernel driver, while --path bounce copies instead",
		    cuda_export_refusal(buffer));
}

int buffer_copy_in(const struct buffer *buffer, u64 offset, const void *from, size_t length)
{
	if (!buffer->data)
		return cuda_copy_in(buffer, offset, from, length);
	memcpy((u8 *)buffer->data + offset, from, length);
	return 0;
}

int buffer_copy_out(const struct buffer *buffer, u64 offset, void *to, size_t length)
{
	if (!buffer->data)
		return cuda_copy_out(buffer, offset, to, length);
	memcpy(to, (u8 *)buffer->data + offset, length);
	return 0;
}

int buffer_stage(const struct buffer *buffer, const struct buffer *staging,
		 const struct krio_req *req)
{
	void *staged = (u8 *)staging->data + req->buffer_offset;
	int status;

	if (req->io.op == KRIO_OP_WRITE)
		status = buffer_copy_out(buffer, req->buffer_offset, staged, req->io.length);
	else
		status = buffer_copy_in(buffer, req->buffer_offset, staged, req->io.length);
	return status ? -EFAULT : 0;
}

int fail_register(const struct buffer *buffer, u32 count, int error)
{
	if (error == ENOMEM || error == EPERM)
		return fail_memlock(buffer->size * count);
	if (error == EOPNOTSUPP && buffer->dmabuf >= 0)
		return fail(STATUS_CANNOT,
			    "the RDMA device cannot reach this dma-buf: it is a software device, or has no peer-to-peer route to the memory; --path bounce copies instead");
	return fail(STATUS_CANNOT, "cannot register a buffer of %s: %s",
		    format_size(buffer->size).s, strerror(error));
}
