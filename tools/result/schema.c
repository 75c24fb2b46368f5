// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <stdlib.h>

#include "result/schema.h"

/* Each table defines OWNER as the struct that it describes. */
#define MEMBER(member) (((OWNER *)NULL)->member)

#define TYPE_OF(member) _Generic(MEMBER(member), \
	char * : FIELD_STRING, bool : FIELD_BOOL, int : FIELD_INT, u32 : FIELD_U32, \
	u64 : FIELD_U64, double : FIELD_DOUBLE)

#define KEYED(key, member, flags) \
	{ key, TYPE_OF(member), flags, offsetof(OWNER, member), sizeof(MEMBER(member)), NULL }
#define VALUE(member)		KEYED(#member, member, 0)
#define REQUIRED(member)	KEYED(#member, member, FIELD_REQUIRED)
#define OBJECT(key, member, fields, flags) \
	{ key, FIELD_OBJECT, flags, offsetof(OWNER, member), sizeof(MEMBER(member)), fields }
#define LIST(type, member, fields, flags) \
	{ #member, type, flags, offsetof(OWNER, member), sizeof(*MEMBER(member).items), fields }
#define ELEMENT(key, index, flags) \
	{ key, FIELD_DOUBLE, flags, (index) * sizeof(double), sizeof(double), NULL }

static const struct field latency_fields[] = {
	ELEMENT("min", LATENCY_MIN, 0),
	ELEMENT("mean", LATENCY_MEAN, 0),
	ELEMENT("p50", LATENCY_P50, 0),
	ELEMENT("p90", LATENCY_P90, 0),
	ELEMENT("p99", LATENCY_P99, 0),
	ELEMENT("p99.9", LATENCY_P99_9, 0),
	ELEMENT("p99.99", LATENCY_P99_99, 0),
	ELEMENT("max", LATENCY_MAX, 0),
	{ }
};

#define OWNER struct stage_mean
static const struct field mean_fields[] = {
	KEYED("mean_ns", ns, 0),
	KEYED("mean_cycles", cycles, 0),
	{ }
};

#define STAGE_MEAN(key, stage) \
	{ key, FIELD_OBJECT, FIELD_SPARSE, (stage) * sizeof(OWNER), sizeof(OWNER), mean_fields }

static const struct field stage_fields[] = {
	STAGE_MEAN("queue", KRIO_STAGE_QUEUE),
	STAGE_MEAN("prepare", KRIO_STAGE_PREPARE),
	STAGE_MEAN("post", KRIO_STAGE_POST),
	STAGE_MEAN("remote", KRIO_STAGE_REMOTE),
	STAGE_MEAN("deliver", KRIO_STAGE_DELIVER),
	{ }
};

static const struct field stage_ns_fields[] = {
	ELEMENT("queue", KRIO_STAGE_QUEUE, FIELD_SPARSE),
	ELEMENT("prepare", KRIO_STAGE_PREPARE, FIELD_SPARSE),
	ELEMENT("post", KRIO_STAGE_POST, FIELD_SPARSE),
	ELEMENT("remote", KRIO_STAGE_REMOTE, FIELD_SPARSE),
	ELEMENT("deliver", KRIO_STAGE_DELIVER, FIELD_SPARSE),
	{ }
};

#undef OWNER
#define OWNER struct figures
const struct field figures_fields[] = {
	REQUIRED(ios),
	REQUIRED(bytes),
	VALUE(errors),
	REQUIRED(seconds),
	VALUE(iops),
	VALUE(bytes_per_second),
	OBJECT("latency_ns", latency_ns, latency_fields, FIELD_REQUIRED),
	OBJECT("stages", stages, stage_fields, 0),
	OBJECT("wake", wake, mean_fields, FIELD_SPARSE),
	KEYED("cpu_ns_per_io", cpu_ns_per_io, FIELD_SPARSE),
	{ }
};

#undef OWNER
#define OWNER struct bin
static const struct field bin_fields[] = { REQUIRED(ns), REQUIRED(count), { } };

#undef OWNER
#define OWNER struct moment
static const struct field moment_fields[] = { REQUIRED(seconds), REQUIRED(bytes_per_second), { } };

#undef OWNER
#define OWNER struct result_workload
static const struct field workload_fields[] = {
	VALUE(op), VALUE(order), VALUE(read_share), VALUE(offset), VALUE(size), VALUE(stride),
	VALUE(total), VALUE(time_seconds), VALUE(warmup_seconds), VALUE(rate_iops), VALUE(seed),
	VALUE(buffer), VALUE(engine), VALUE(cpus), { }
};

#undef OWNER
#define OWNER struct result_rail
static const struct field rail_fields[] = {
	VALUE(device), VALUE(port), VALUE(numa_node), VALUE(mtu), VALUE(gid_index), VALUE(address),
	VALUE(server_mtu),
	{ }
};

#undef OWNER
#define OWNER struct result_server
static const struct field server_fields[] = {
	VALUE(size), VALUE(block_size), VALUE(max_transfer), VALUE(nqn), VALUE(nsid), VALUE(model),
	VALUE(serial), VALUE(firmware), VALUE(uuid), { }
};

#undef OWNER
#define OWNER struct result_cpu
static const struct field cpu_fields[] = {
	VALUE(ns_per_io), VALUE(interrupt_ns_per_io), VALUE(seconds_per_gb), VALUE(cycles_per_io),
	VALUE(instructions_per_io), VALUE(contention), { }
};

#undef OWNER
#define OWNER struct result_per_io
static const struct field per_io_fields[] = {
	VALUE(commands), VALUE(doorbells), VALUE(completions), VALUE(sleeps), VALUE(system_calls),
	{ }
};

#undef OWNER
#define OWNER struct result_ceiling
static const struct field ceiling_fields[] = {
	VALUE(bytes_per_second), VALUE(share), VALUE(bottleneck), { }
};

#undef OWNER
#define OWNER struct port_counter
static const struct field port_counter_fields[] = {
	VALUE(device), VALUE(port), VALUE(name), VALUE(delta), { }
};

#undef OWNER
#define OWNER struct slow_io
static const struct field slow_io_fields[] = {
	VALUE(latency_ns), OBJECT("stage_ns", stage_ns, stage_ns_fields, 0), VALUE(at_seconds),
	VALUE(offset), VALUE(op), VALUE(thread), VALUE(cpu), { }
};

#undef OWNER
#define OWNER struct result
const struct field result_fields[] = {
	VALUE(label),
	VALUE(target),
	REQUIRED(path),
	REQUIRED(wait),
	REQUIRED(record),
	REQUIRED(depth),
	REQUIRED(threads),
	{ "", FIELD_INLINE, 0, offsetof(OWNER, total), sizeof(MEMBER(total)), figures_fields },
	OBJECT("read", directions[KRIO_OP_READ], figures_fields, FIELD_SPARSE),
	OBJECT("write", directions[KRIO_OP_WRITE], figures_fields, FIELD_SPARSE),
	OBJECT("workload", workload, workload_fields, 0),
	VALUE(verify),
	VALUE(interrupted),
	VALUE(soft),
	VALUE(loopback),
	VALUE(relaxed_ordering),
	VALUE(poll_queues),
	VALUE(sampled),
	VALUE(rate_held),
	VALUE(retries),
	VALUE(reconnects),
	VALUE(error),
	OBJECT("cpu", cpu, cpu_fields, 0),
	OBJECT("per_io", per_io, per_io_fields, 0),
	OBJECT("ceiling", ceiling, ceiling_fields, FIELD_SPARSE),
	OBJECT("server", server, server_fields, 0),
	LIST(FIELD_LIST, rails, rail_fields, 0),
	LIST(FIELD_LIST, port_counters, port_counter_fields, 0),
	LIST(FIELD_LIST, rounds, figures_fields, 0),
	LIST(FIELD_ROWS, histogram, bin_fields, 0),
	LIST(FIELD_ROWS, timeline, moment_fields, 0),
	LIST(FIELD_LIST, slowest, slow_io_fields, 0),
	{ }
};

#undef OWNER
#define OWNER struct host_device
static const struct field device_fields[] = {
	VALUE(name), VALUE(fw_ver), VALUE(board_id), VALUE(driver), { }
};

#undef OWNER
#define OWNER struct host_info
const struct field host_fields[] = {
	REQUIRED(name), VALUE(kernel), VALUE(ofed), LIST(FIELD_LIST, devices, device_fields, 0),
	VALUE(boot_id), VALUE(cpu), VALUE(governor), VALUE(idle_states), VALUE(mitigations),
	VALUE(iommu), VALUE(rdma_core), { }
};

#undef OWNER
#define OWNER struct clock_info
static const struct field clock_fields[] = {
	VALUE(source), VALUE(hz), VALUE(read_cycles), VALUE(emulated), { }
};

#undef OWNER
#define OWNER struct result_set
const struct field result_set_fields[] = {
	REQUIRED(schema),
	VALUE(version),
	VALUE(started),
	OBJECT("host", host, host_fields, FIELD_REQUIRED),
	OBJECT("clock", clock, clock_fields, 0),
	LIST(FIELD_LIST, results, result_fields, FIELD_REQUIRED),
	{ }
};

void fields_init(const struct field *fields, void *base)
{
	for (const struct field *field = fields; field->key; field++) {
		void *value = (char *)base + field->offset;

		if (field->type == FIELD_DOUBLE)
			*(double *)value = NAN;
		else if (field->type == FIELD_OBJECT || field->type == FIELD_INLINE)
			fields_init(field->members, value);
	}
}

static void free_list(const struct field *field, struct any_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		fields_free(field->members, (char *)list->items + i * field->size);
	free(list->items);
	*list = (struct any_list){ };
}

void fields_free(const struct field *fields, void *base)
{
	for (const struct field *field = fields; field->key; field++) {
		void *value = (char *)base + field->offset;

		if (field->type == FIELD_LIST || field->type == FIELD_ROWS)
			free_list(field, value);
		else if (field->members)
			fields_free(field->members, value);
	}
}
