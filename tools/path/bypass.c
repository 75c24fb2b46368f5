// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The bypass path: the engine on libibverbs, in this process. It stops at its first error. */
#include <semaphore.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fail.h"
#include "base/memlock.h"
#include "core/identify.h"
#include "core/run.h"
#include "limits/port.h"
#include "module/connection.h"
#include "path/buffer.h"
#include "path/bypass.h"
#include "path/workers.h"
#include "verbs/window.h"

struct bypass {
	struct session session;
	struct target target;
	struct krio_ctrl_config config;
	enum krio_spread spread;
	u32 io_timeout_ms;
	struct association rails[KRIO_MAX_RAILS];
	u32 rail_count;		/* that allow I/O */
	struct pair *pair_of[KRIO_MAX_QUEUES];	/* each thread's, in this round */

	pthread_t keeper;
	bool has_keeper;
	sem_t closing;
	struct krio_fault lost;	/* set by the keeper, and then @failed */
	bool failed;
};

static struct bypass *bypass_of(struct session *session)
{
	return container_of(session, struct bypass, session);
}

static int check_rail(const struct bypass *bypass, const struct association *rail,
		      struct krio_fault *fault)
{
	return krio_ctrl_check_storage(&rail->ctrl, &bypass->rails[0].identity, fault);
}

static void *keep_alive(void *argument)
{
	struct bypass *bypass = argument;

	while (!bypass->lost.error) {
		u64 due = clock_ns(CLOCK_MONOTONIC) + bypass->config.keep_alive_ms * NSEC_PER_MSEC / 3;
		struct timespec until = timespec_of(due);

		if (!sem_clockwait(&bypass->closing, CLOCK_MONOTONIC, &until))
			return NULL;
		for (u32 i = 0; i < bypass->rail_count && !bypass->lost.error; i++)
			if (!association_task(&bypass->rails[i], KRIO_CTRL_KEEP_ALIVE, &bypass->lost))
				check_rail(bypass, &bypass->rails[i], &bypass->lost);
	}
	krio_store_release(&bypass->failed, true);
	return NULL;
}

static void bypass_close(struct session *session)
{
	struct bypass *bypass = bypass_of(session);

	sem_post(&bypass->closing);
	if (bypass->has_keeper)
		pthread_join(bypass->keeper, NULL);
	for (u32 i = 0; i < bypass->rail_count; i++)
		association_close(&bypass->rails[i]);
	sem_destroy(&bypass->closing);
	free(bypass);
}

static int open_rail(struct bypass *bypass, u32 index, int tos, struct krio_fault *fault)
{
	struct association *rail = &bypass->rails[bypass->rail_count];

	*rail = (struct association){ .route = bypass->target.rails[index], .tos = tos,
				      .ctrl.config = &bypass->config };
	if (!association_open(rail, fault) && krio_ctrl_is_discovery(&rail->ctrl)) {
		association_close(rail);
		return krio_discovery_choose(&rail->ctrl.discovery, &bypass->config, fault);
	}
	if (fault->error || check_rail(bypass, rail, fault)) {
		association_close(rail);
		return fault->error;
	}
	bypass->config.nsid = rail->identity.nsid;
	bypass->rail_count++;
	return 0;
}

/* Every rail must connect, but one that ANA bars is left out. */
static int open_rails(struct bypass *bypass, int tos, struct krio_fault *fault)
{
	u32 barred = 0;

	if (bypass->config.protocol == KRIO_PROTOCOL_NVME && !bypass->config.subsys_nqn[0])
		open_rail(bypass, 0, tos, fault);
	for (u32 i = 0; !fault->error && i < bypass->target.rail_count; i++)
		if (open_rail(bypass, i, tos, fault) == -EHOSTDOWN &&
		    ++barred < bypass->target.rail_count)
			krio_fault_clear(fault);
	return fault->error;
}

static void describe_rail(const struct association *rail, struct endpoint *endpoint)
{
	const char *device = ibv_get_device_name(rail->pd->context->device);
	struct endpoint_rail *out = &endpoint->rails[endpoint->rail_count++];

	*out = (struct endpoint_rail){
		.port = rail->admin->cm->port_num,
		.numa_node = device_numa_node(device),
		.mtu = rail->mtu,
		.server_mtu = rail->ctrl.server_mtu,
		.gid_index = rail->gid_index,
		.address = rail->route.address,
	};
	TEXT_COPY(out->device, device);
	endpoint->soft |= device_is_soft(device);
	endpoint->hidden_calls = endpoint->soft;
	endpoint->relaxed_ordering |= rail->relaxed_ordering;
	if (!endpoint->max_threads || rail->ctrl.queues < endpoint->max_threads)
		endpoint->max_threads = rail->ctrl.queues;
	if (!endpoint->max_transfer || rail->ctrl.max_transfer < endpoint->max_transfer)
		endpoint->max_transfer = rail->ctrl.max_transfer;
}

static void describe(const struct bypass *bypass, struct endpoint *endpoint)
{
	const struct krio_identity *identity = &bypass->rails[0].identity;

	endpoint->size = identity->size;
	endpoint->block_size = identity->block_size;
	endpoint->nsid = identity->nsid;
	memcpy(endpoint->nqn, bypass->config.subsys_nqn, sizeof(endpoint->nqn));
	memcpy(endpoint->model, identity->model, sizeof(endpoint->model));
	memcpy(endpoint->serial, identity->serial, sizeof(endpoint->serial));
	memcpy(endpoint->firmware, identity->firmware, sizeof(endpoint->firmware));
	memcpy(endpoint->uuid, krio_identity_uuid(identity), sizeof(endpoint->uuid));
	for (u32 i = 0; i < bypass->rail_count; i++)
		describe_rail(&bypass->rails[i], endpoint);
}

static int connect_rails(struct bypass *bypass, struct connect_options options)
{
	struct krio_fault fault = { };

	if (bypass->target.kind == TARGET_CONNECTION) {
		int status = connection_as_target(&bypass->target, &options);

		if (status)
			return status;
	}
	association_configure(&bypass->config, &bypass->target, &options);
	bypass->spread = options.spread;
	bypass->io_timeout_ms = options.io_timeout_ms ?: KRIO_DEFAULT_IO_TIMEOUT_MS;
	if (open_rails(bypass, options.tos, &fault))
		return fail_connecting(bypass->target.text, &fault);
	describe(bypass, &bypass->session.endpoint);
	bypass->has_keeper = !thread_start(&bypass->keeper, keep_alive, bypass);
	return bypass->has_keeper ? 0 : fail(STATUS_CANNOT, "could not start a thread: %m");
}

static int bypass_open(const struct path *path, const struct target *target,
		       const struct connect_options *options, struct session **session)
{
	struct bypass *bypass = calloc(1, sizeof(*bypass));
	int status;

	if (!bypass)
		return fail_no_memory();
	bypass->session.path = path;
	bypass->target = *target;
	sem_init(&bypass->closing, 0, 0);
	status = connect_rails(bypass, *options);
	if (status)
		bypass_close(&bypass->session);
	else
		*session = &bypass->session;
	return status;
}

/* The @index-th queue pair of @rail, which is connected if it is the next. */
static int take_pair(struct bypass *bypass, struct association *rail, u32 index, struct pair **pair)
{
	struct krio_fault fault = { };

	if (krio_load_acquire(&bypass->failed))
		return fail(STATUS_FAULT, "lost %s: %s", bypass->target.text, bypass->lost.text);
	if (index == rail->pair_count && association_add_pair(rail, &fault))
		return fail_connecting(bypass->target.text, &fault);
	*pair = rail->pairs[index];
	return 0;
}

/* As in the module: an optimised path, then a near one if asked, then a quiet one. */
static int assign_pairs(struct bypass *bypass, const struct round *round)
{
	u32 used[KRIO_MAX_RAILS] = { };
	int status = 0;

	for (u32 thread = 0; !status && thread < round->load.threads; thread++) {
		u64 least = ~0ULL;
		u32 best = 0;

		for (u32 i = 0; i < bypass->rail_count; i++) {
			bool near = bypass->spread != KRIO_SPREAD_NUMA ||
				    sys_exists("/sys/devices/system/node/node%d/cpu%d",
					       bypass->session.endpoint.rails[i].numa_node,
					       round->lanes[thread].cpu);
			u64 cost = krio_ctrl_cost(&bypass->rails[i].ctrl, !near, used[i]);

			if (cost < least) {
				least = cost;
				best = i;
			}
		}
		status = take_pair(bypass, &bypass->rails[best], used[best]++, &bypass->pair_of[thread]);
	}
	return status;
}

static int prepare(struct worker *worker)
{
	const struct krio_workload *load = &worker->round->load;
	struct pair *pair = bypass_of(worker->session)->pair_of[worker->thread];
	const struct buffer *buffer = &worker->lane->buffer;
	struct registration *registration;
	int error = buffer_require_direct(buffer);

	if (error)
		return error;
	registration = malloc(sizeof(*registration));
	if (!registration)
		return fail_no_memory();
	error = association_register(pair->association, buffer->data, buffer->dmabuf, buffer->size,
				     krio_workload_access(load), registration);
	if (error) {
		free(registration);
		return fail_register(buffer, load->threads, -error);
	}
	for (u32 i = 0; i < load->depth; i++)
		worker->reqs[i].buffer = &registration->buffer;
	pair->link.counters = (struct krio_counters){ };
	pair->system_calls = 0;
	worker->state = registration;
	return 0;
}

/* A command is only late if its completion is not waiting in the queue. */
static void check_health(struct bypass *bypass, struct pair *pair, u64 now, u64 clock_hz)
{
	if (krio_load_acquire(&bypass->failed))
		krio_fault_from(&pair->link.fault, &bypass->lost);
	if (krio_link_check_age(&pair->link, now, clock_hz / 1000 * bypass->io_timeout_ms) ||
	    pair->link.fault.error)
		pair_fail(pair);
	else
		pair_check_events(pair);
}

static void loop(struct worker *worker)
{
	const u64 clock_hz = worker->round->clock_hz, period = clock_hz / 1000 * ASSOCIATION_CHECK_MS;
	bool poll = worker->round->load.flags & KRIO_WORKLOAD_POLL;
	struct bypass *bypass = bypass_of(worker->session);
	struct pair *pair = bypass->pair_of[worker->thread];
	struct krio_job *job = &worker->job;
	u64 check_at = job->outcome.start + period;

	while (!krio_job_finished(job)) {
		int count;
		u64 now;

		krio_run_submit(job, &pair->queue);
		count = pair_progress(pair);
		now = krio_run_deliver(job, &pair->queue) ? job->outcome.end : krio_cycles();
		if (unlikely(now > check_at) && count >= 0 && count < KRIO_BATCH) {
			check_at = now + period;
			check_health(bypass, pair, now, clock_hz);
		} else if (!count && !poll && !krio_job_finished(job)) {
			u64 timeout_ns = worker_timeout_ns(worker);

			pair_sleep(pair, timeout_ns == KRIO_NO_TIMEOUT ?
					 ASSOCIATION_CHECK_MS * NSEC_PER_MSEC : timeout_ns);
		}
	}
	worker->lane->counters = pair->link.counters;
	/* What a failure takes back is not issued again here. */
	worker->lane->counters.retries = 0;
	worker->lane->system_calls = pair->system_calls;
	if (pair->link.fault.error)
		fail_record("%s", pair->link.fault.text);
}

static void release(struct worker *worker)
{
	registration_end(worker->state);
	free(worker->state);
}

static int bypass_run(struct session *session, struct round *round)
{
	static const struct worker_ops ops = { prepare, loop, release };
	int status = assign_pairs(bypass_of(session), round);

	return status ? status : workers_run(session, round, &ops);
}

static int do_untimed(struct bypass *bypass, struct krio_req *req, const char *what)
{
	struct krio_fault fault = { };
	struct pair *pair = NULL;
	int status = take_pair(bypass, &bypass->rails[0], 0, &pair);

	if (status)
		return status;
	if (pair_execute(pair, req, bypass->io_timeout_ms, &fault) || req->error)
		return fail(STATUS_FAULT, "cannot %s %s: %s", what, bypass->target.text,
			    fault.error ? fault.text : krio_nvme_status_name(req->status));
	return 0;
}

static int read_into(struct bypass *bypass, const struct registration *registration, u64 offset,
		     u32 length)
{
	struct krio_req req = {
		.io = { .op = KRIO_OP_READ, .offset = offset, .length = length },
		.buffer = &registration->buffer,
	};

	return do_untimed(bypass, &req, "read");
}

static int read_through(struct bypass *bypass, struct ibv_mw *window,
			struct registration *registration, u64 offset, u32 length)
{
	struct krio_fault fault = { };
	struct pair *pair = NULL;
	int status = take_pair(bypass, &bypass->rails[0], 0, &pair);

	if (!status && !window_bind(window, pair, registration, &fault))
		status = read_into(bypass, registration, offset, length);
	if (!status && (fault.error || window_invalidate(window, pair, &fault)))
		return fail(STATUS_FAULT, "%s", fault.text);
	return status;
}

/* With a *@window, which a failure frees: one that is still bound would hold the memory. */
static int register_and_read(struct bypass *bypass, struct ibv_mw **window, void *data, u64 offset,
			     u32 length)
{
	struct registration registration;
	int status, error = association_register(&bypass->rails[0], data, -1, length,
						 KRIO_REGION_READ | (*window ? REGION_WINDOWS : 0),
						 &registration);

	if (error == -ENOMEM || error == -EPERM)
		return fail_memlock(length);
	if (error)
		return fail(STATUS_CANNOT, "cannot register memory: %s", strerror(-error));
	status = *window ? read_through(bypass, *window, &registration, offset, length) :
			   read_into(bypass, &registration, offset, length);
	if (status)
		window_free(window);
	error = registration_end(&registration);
	if (error && !status)
		return fail(STATUS_FAULT, "cannot deregister memory: %s", strerror(-error));
	return status;
}

static int bypass_read(struct session *session, void *data, u64 offset, u32 length)
{
	return register_and_read(bypass_of(session), &(struct ibv_mw *){ NULL }, data, offset, length);
}

/* A window takes a new key only once its last one is dead, so each read proves the one before. */
int bypass_cycle_keys(struct session *session, void *data, u32 length, u32 count, bool *windowed)
{
	struct bypass *bypass = bypass_of(session);
	struct ibv_mw *window = window_alloc(&bypass->rails[0]);
	int status = 0;

	*windowed = window;
	while (!status && count--)
		status = register_and_read(bypass, &window, data, 0, length);
	window_free(&window);
	return status;
}

static int bypass_flush(struct session *session)
{
	return do_untimed(bypass_of(session), &(struct krio_req){ .io.op = KRIO_OP_FLUSH }, "flush");
}

const struct path bypass_path = {
	.name = "bypass",
	.stages = STAGES_ALL,
	.open = bypass_open,
	.run = bypass_run,
	.read = bypass_read,
	.flush = bypass_flush,
	.close = bypass_close,
};
