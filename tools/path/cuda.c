// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/fail.h"
#include "base/units.h"
#include "path/cuda.h"

#define CUDA_LIBRARY				"libcuda.so.1"
#define CU_POINTER_ATTRIBUTE_SYNC_MEMOPS	6
#define CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD	1

/* The driver packs smaller allocations together, at addresses that it cannot export. */
#define GPU_PAGE_SIZE	(2ULL << 20)

/* Each call returns 0 or a CUresult. */
static struct driver {
	int (*cuInit)(unsigned int flags);
	int (*cuGetErrorString)(int result, const char **text);
	int (*cuDeviceGet)(int *device, int ordinal);
	int (*cuDevicePrimaryCtxRetain)(void **context, int device);
	int (*cuDevicePrimaryCtxRelease_v2)(int device);
	int (*cuCtxSetCurrent)(void *context);
	int (*cuMemAlloc_v2)(u64 *address, size_t size);
	int (*cuMemFree_v2)(u64 address);
	int (*cuMemsetD8_v2)(u64 address, unsigned char value, size_t size);
	int (*cuPointerSetAttribute)(const void *value, int attribute, u64 address);
	int (*cuMemHostRegister_v2)(void *data, size_t size, unsigned int flags);
	int (*cuMemHostUnregister)(void *data);
	int (*cuMemcpyHtoD_v2)(u64 to, const void *from, size_t size);
	int (*cuMemcpyDtoH_v2)(void *to, u64 from, size_t size);
	/* NULL before CUDA 11.7. */
	int (*cuMemGetHandleForAddressRange)(void *handle, u64 address, size_t size, int type,
					     unsigned long long flags);
} driver;

/* A buffer's hold on its GPU's primary context. */
struct cuda_hold {
	int device;
	void *context;
	bool pinned;
	const char *export_refusal;
};

static const char *describe(int result)
{
	const char *text;

	return driver.cuGetErrorString(result, &text) ? "unknown CUDA error" : text;
}

static int check(int result, const char *action)
{
	if (result)
		return fail(STATUS_CANNOT, "CUDA cannot %s: %s", action, describe(result));
	return 0;
}

#define FIND(name) (driver.name = dlsym(library, #name))

static int load_locked(void)
{
	void *library = dlopen(CUDA_LIBRARY, RTLD_NOW);

	if (!library || !FIND(cuInit) || !FIND(cuGetErrorString) || !FIND(cuDeviceGet) ||
	    !FIND(cuDevicePrimaryCtxRetain) || !FIND(cuDevicePrimaryCtxRelease_v2) ||
	    !FIND(cuCtxSetCurrent) || !FIND(cuMemAlloc_v2) || !FIND(cuMemFree_v2) ||
	    !FIND(cuMemsetD8_v2) || !FIND(cuPointerSetAttribute) || !FIND(cuMemHostRegister_v2) ||
	    !FIND(cuMemHostUnregister) || !FIND(cuMemcpyHtoD_v2) || !FIND(cuMemcpyDtoH_v2))
		return fail(STATUS_CANNOT,
			    "cannot load the CUDA driver: %s; install NVIDIA's driver, or use --buffer host",
			    dlerror());
	FIND(cuMemGetHandleForAddressRange);
	return check(driver.cuInit(0), "start");
}

/* The library stays loaded: it has threads of its own. */
static int load(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool loaded;
	int status;

	pthread_mutex_lock(&lock);
	status = loaded ? 0 : load_locked();
	loaded = !status;
	pthread_mutex_unlock(&lock);
	return status;
}

/* The current context belongs to the thread. */
static int enter(const struct buffer *buffer)
{
	return check(driver.cuCtxSetCurrent(buffer->cuda->context), "select the GPU");
}

static int hold(struct buffer *buffer, int device)
{
	struct cuda_hold *cuda = calloc(1, sizeof(*cuda));
	int status;

	if (!cuda)
		return fail_no_memory();
	status = check(driver.cuDevicePrimaryCtxRetain(&cuda->context, device), "open the GPU");
	if (status) {
		free(cuda);
		return status;
	}
	cuda->device = device;
	buffer->cuda = cuda;
	return enter(buffer);
}

static int take_memory(struct buffer *buffer)
{
	const unsigned int on = 1;
	int result, status;

	buffer->size = round_up_to(buffer->size, GPU_PAGE_SIZE);
	result = driver.cuMemAlloc_v2(&buffer->device_address, buffer->size);
	if (result)
		return fail(STATUS_CANNOT,
			    "cannot allocate %s on the GPU: %s; lower the record size or the depth",
			    format_size(buffer->size).s, describe(result));
	/* Otherwise a copy may return before its data is on the GPU. */
	status = check(driver.cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
						    buffer->device_address),
		       "make copies synchronous");
	if (status)
		return status;
	return check(driver.cuMemsetD8_v2(buffer->device_address, 0, buffer->size),
		     "clear the buffer");
}

/* Returns NULL, or why it is impossible. */
static const char *export_dmabuf(struct buffer *buffer)
{
	int result, dmabuf;

	if (!driver.cuMemGetHandleForAddressRange)
		return "the CUDA driver is too old";
	result = driver.cuMemGetHandleForAddressRange(&dmabuf, buffer->device_address, buffer->size,
						      CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
	if (result)
		return describe(result);
	buffer->dmabuf = dmabuf;
	return NULL;
}

int cuda_alloc(struct buffer *buffer, u32 gpu)
{
	int device, result, status = load();

	if (status)
		return status;
	result = driver.cuDeviceGet(&device, (int)gpu);
	if (result)
		return fail(STATUS_CANNOT, "cannot use cuda:%u: %s; 'nvidia-smi -L' lists the GPUs",
			    gpu, describe(result));
	status = hold(buffer, device);
	if (!status)
		status = take_memory(buffer);
	if (!status)
		buffer->cuda->export_refusal = export_dmabuf(buffer);
	return status;
}

/* Pageable memory would cost a second copy, inside the driver. */
int cuda_pin_staging(struct buffer *staging, const struct buffer *buffer)
{
	int status = hold(staging, buffer->cuda->device);

	if (!status)
		status = check(driver.cuMemHostRegister_v2(staging->data, staging->size, 0),
			       "pin the staging buffer");
	if (!status)
		staging->cuda->pinned = true;
	return status;
}

void cuda_release(struct buffer *buffer)
{
	driver.cuCtxSetCurrent(buffer->cuda->context);
	if (buffer->cuda->pinned)
		driver.cuMemHostUnregister(buffer->data);
	if (buffer->device_address)
		driver.cuMemFree_v2(buffer->device_address);
	driver.cuDevicePrimaryCtxRelease_v2(buffer->cuda->device);
	free(buffer->cuda);
}

const char *cuda_export_refusal(const struct buffer *buffer)
{
	return buffer->cuda->export_refusal;
}

int cuda_copy_in(const struct buffer *buffer, u64 offset, const void *from, size_t length)
{
	int status = enter(buffer);

	if (status)
		return status;
	return check(driver.cuMemcpyHtoD_v2(buffer->device_address + offset, from, length),
		     "copy to the GPU");
}

int cuda_copy_out(const struct buffer *buffer, u64 offset, void *to, size_t length)
{
	int status = enter(buffer);

	if (status)
		return status;
	return check(driver.cuMemcpyDtoH_v2(to, buffer->device_address + offset, length),
		     "copy from the GPU");
}
