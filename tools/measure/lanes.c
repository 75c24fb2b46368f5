// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <unistd.h>

#include "base/fail.h"
#include "core/pattern.h"
#include "measure/lanes.h"

#define FILL_CHUNK 65536

static u64 buffer_size(const struct workload *workload, u32 record)
{
	return workload->depth * KRIO_RECORD_PITCH(record);
}

int lanes_check(const struct workload *workload)
{
	u64 each = buffer_size(workload, workload->records.last), all = each * workload->threads;
	u64 limit = (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 * 3;

	if (each > KRIO_MAX_REGION_SIZE)
		return fail(STATUS_MISUSE,
			    "each thread would need a buffer of %s, and the limit is %s; lower -r or -q",
			    format_size(each).s, format_size(KRIO_MAX_REGION_SIZE).s);
	if (workload->buffer.kind != BUFFER_CUDA && all > limit)
		return fail(STATUS_CANNOT,
			    "the buffers would take %s, more than three quarters of this host's memory; lower -r, -q or -th",
			    format_size(all).s);
	return 0;
}

/* What krio writes is then recognisably its own, and does not compress. */
static int fill(const struct buffer *buffer, u64 position)
{
	u8 chunk[FILL_CHUNK];
	int status = 0;

	for (u64 at = 0; at < buffer->size && !status; at += sizeof(chunk)) {
		size_t length = buffer->size - at < sizeof(chunk) ? buffer->size - at : sizeof(chunk);

		krio_pattern_fill(chunk, position + at, length);
		status = buffer_copy_in(buffer, at, chunk, length);
	}
	return status;
}

int lanes_create(const struct workload *workload, u32 record, struct lane **lanes)
{
	u64 size = buffer_size(workload, record);
	int status = 0;

	*lanes = alloc_lines(workload->threads * sizeof(**lanes));
	if (!*lanes)
		return fail_no_memory();
	for (u32 i = 0; i < workload->threads && !status; i++) {
		struct lane *lane = &(*lanes)[i];

		lane->cpu = workload->cpus.cpu[i % workload->cpus.count];
		status = buffer_alloc(&workload->buffer, size, cpu_numa_node(lane->cpu),
				      &lane->buffer);
		if (!status && workload_writes(workload))
			status = fill(&lane->buffer, i * size);
	}
	if (status)
		lanes_destroy(*lanes, workload->threads);
	return status;
}

void lanes_destroy(struct lane *lanes, u32 threads)
{
	for (u32 i = 0; i < threads; i++)
		buffer_free(&lanes[i].buffer);
	free(lanes);
}
