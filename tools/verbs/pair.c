// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <limits.h>
#include <net/if.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/units.h"
#include "verbs/association.h"


static bool readable(int fd, u64 timeout_ns)
{
	struct timespec timeout = timespec_of(timeout_ns);

	return ppoll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, &timeout, NULL) > 0;
}

static bool take_event(struct pair *pair, u64 timeout_ns)
{
	struct rdma_cm_event *event;

	if (!readable(pair->events->fd, timeout_ns) || rdma_get_cm_event(pair->events, &event))
		return false;
	krio_handshake_answer(&pair->answer, event->event, event->status,
			      event->param.conn.private_data, event->param.conn.private_data_len);
	rdma_ack_cm_event(event);
	return true;
}

/* Waits for the outcome of the connection manager call that returned @failed. */
static int await(struct pair *pair, int failed, enum krio_cm_event expected,
		 struct krio_fault *fault)
{
	u64 now;

	if (failed)
		return krio_handshake_not_started(-errno, fault);
	pair->answer.event = KRIO_CM_TIMEOUT;
	while ((now = clock_ns(CLOCK_MONOTONIC)) < pair->deadline_ns &&
	       !take_event(pair, pair->deadline_ns - now))
		;
	if (pair->answer.event == (int)expected)
		return 0;
	return krio_handshake_failed(pair->association->ctrl.config->protocol, &pair->answer, fault);
}

static int resolve(struct pair *pair, struct krio_fault *fault)
{
	const struct association *association = pair->association;
	struct sockaddr_storage source = association->route.source;
	u8 tos = (u8)association->tos;
	int error;

	/* An I/O queue must leave by the admin queue's device. Either family's port is here. */
	if (pair->qid) {
		source = association->admin->cm->route.addr.src_storage;
		((struct sockaddr_in *)&source)->sin_port = 0;
	}
	fault->step = "resolving the address";
	if (rdma_create_id(pair->events, &pair->cm, pair, RDMA_PS_TCP) ||
	    (association->tos >= 0 &&
	     rdma_set_option(pair->cm, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos))))
		return krio_handshake_not_started(-errno, fault);
	error = await(pair, rdma_resolve_addr(pair->cm,
					      source.ss_family ? (struct sockaddr *)&source : NULL,
					      (struct sockaddr *)&association->route.address,
					      KRIO_RESOLVE_TIMEOUT_MS),
		      KRIO_CM_ADDRESS_RESOLVED, fault);
	if (error)
		return error;
	if (pair->qid && pair->cm->verbs != association->pd->context)
		return krio_fault(fault, -EXDEV, "the route has moved to another device");
	fault->step = "resolving the route";
	return await(pair, rdma_resolve_route(pair->cm, KRIO_RESOLVE_TIMEOUT_MS),
		     KRIO_CM_ROUTE_RESOLVED, fault);
}

struct pair *pair_resolve(struct association *association, u16 qid, struct krio_fault *fault)
{
	struct pair *pair = alloc_lines(sizeof(*pair));

	if (!pair) {
		krio_fault_record(fault, -ENOMEM, "out of memory");
		return NULL;
	}
	pair->association = association;
	pair->qid = qid;
	pair->deadline_ns = clock_ns(CLOCK_MONOTONIC) + KRIO_HANDSHAKE_TIMEOUT_MS * NSEC_PER_MSEC;
	pair->events = rdma_create_event_channel();
	if (!pair->events)
		krio_fault_record(fault, -ENODEV,
				  "user-space RDMA is not available (%m); it needs an RDMA device, its rdma-core provider and the rdma_ucm module");
	if (pair->events && !resolve(pair, fault))
		return pair;
	pair_free(pair);
	return NULL;
}

/* The GID is only known once the queue pair has a path. */
static void describe(struct pair *pair)
{
	static const char *const types[] = { "InfiniBand", "RoCE v1", "RoCE v2" };
	struct association *association = pair->association;
	char interface[IF_NAMESIZE] = "unknown";
	struct ibv_gid_entry gid = { };
	struct ibv_qp_init_attr ignored;
	struct ibv_qp_attr attr = { };

	ibv_query_qp(pair->cm->qp, &attr, IBV_QP_AV | IBV_QP_PATH_MTU, &ignored);
	ibv_query_gid_ex(pair->cm->verbs, pair->cm->port_num, attr.ah_attr.grh.sgid_index, &gid, 0);
	if_indextoname(gid.ndev_ifindex, interface);
	snprintf(pair->link.where, sizeof(pair->link.where), KRIO_WHERE_FORMAT,
		 ibv_get_device_name(pair->cm->verbs->device), pair->cm->port_num,
		 attr.ah_attr.grh.sgid_index,
		 association->ctrl.iwarp ? "iWARP" : types[gid.gid_type % ARRAY_SIZE(types)],
		 interface);
	if (!pair->qid) {
		association->gid_index = attr.ah_attr.grh.sgid_index;
		association->mtu = attr.path_mtu ? 128U << attr.path_mtu : 0;
	}
}

/* The two rings share one registration, which the server cannot reach. */
static bool alloc_rings(struct pair *pair)
{
	struct krio_link *link = &pair->link;
	size_t capsules = link->size.sends * sizeof(*link->capsules);
	size_t size = capsules + link->size.receives * sizeof(*link->responses);

	link->slots = alloc_lines(link->size.depth * sizeof(*link->slots));
	link->receives = calloc(link->size.receives + 1, sizeof(*link->receives));
	if (!link->slots || !link->receives ||
	    posix_memalign((void **)&link->capsules, sysconf(_SC_PAGESIZE), size))
		return false;
	memset(link->capsules, 0, size);
	link->responses = (void *)((char *)link->capsules + capsules);
	pair->rings = ibv_reg_mr(pair->association->pd, link->capsules, size, IBV_ACCESS_LOCAL_WRITE);
	link->wire.capsules = (uintptr_t)link->capsules;
	link->wire.responses = (uintptr_t)link->responses;
	link->wire.lkey = pair->rings ? pair->rings->lkey : 0;
	return pair->rings;
}

static bool create_cq(struct pair *pair)
{
	struct ibv_context *verbs = pair->cm->verbs;

	pair->completions = ibv_create_comp_channel(verbs);
	if (pair->completions)
		pair->link.wire.cq = ibv_create_cq(verbs, (int)krio_link_completions(&pair->link.size),
						   NULL, pair->completions,
						   (int)krio_link_vector(pair->qid,
									 verbs->num_comp_vectors));
	return pair->link.wire.cq;
}

static bool create_qp(struct pair *pair, u32 inline_bytes)
{
	struct krio_link *link = &pair->link;
	struct ibv_qp_init_attr attr = {
		.send_cq = link->wire.cq,
		.recv_cq = link->wire.cq,
		.cap = { .max_send_wr = link->size.sends,
			 .max_recv_wr = link->size.receives ? link->size.receives : 1,
			 .max_send_sge = link->wire.can_gather ? 2 : 1,
			 .max_recv_sge = 1,
			 .max_inline_data = inline_bytes },
		.qp_type = IBV_QPT_RC,
	};

	if (!rdma_create_qp(pair->cm, pair->association->pd, &attr))
		link->wire.qp = pair->cm->qp;
	link->wire.can_inline = inline_bytes && attr.cap.max_inline_data >= inline_bytes;
	return link->wire.qp;
}

static int create(struct pair *pair, struct krio_fault *fault)
{
	const struct association *association = pair->association;
	const struct ibv_device_attr *device = &association->device;
	const char *name = ibv_get_device_name(pair->cm->verbs->device);
	struct krio_link *link = &pair->link;

	fault->step = "creating a queue pair";
	snprintf(link->where, sizeof(link->where), "%s", name);
	if (!krio_link_size(&link->size, association->ctrl.config->protocol,
			    krio_ctrl_depth(&association->ctrl, pair->qid), device->max_qp_wr,
			    device->max_cqe))
		return krio_fault(fault, -EOPNOTSUPP, "%s has too shallow queues", name);
	link->wire.can_gather = device->max_sge >= 2;
	/* Only trying tells whether a device can inline a capsule. */
	if (!alloc_rings(pair) || !create_cq(pair) ||
	    !(create_qp(pair, sizeof(*link->capsules)) || create_qp(pair, 0))) {
		int error = errno ? -errno : -EIO;

		return krio_fault(fault, error, "%m on %s", name);
	}
	pair->queue.link = link;
	return krio_link_start(link) ? krio_fault_from(fault, &link->fault) : 0;
}

int pair_connect(struct pair *pair, struct krio_fault *fault)
{
	const struct ibv_device_attr *device = &pair->association->device;
	struct krio_ctrl *ctrl = &pair->association->ctrl;
	struct krio_cm_request request;
	int error = create(pair, fault);

	if (error)
		return error;
	krio_handshake_request(ctrl, pair->qid, pair->link.size.depth, device->max_qp_rd_atom,
			       device->max_qp_init_rd_atom, &request);
	fault->step = "connecting a queue pair";
	error = await(pair, rdma_connect(pair->cm, &(struct rdma_conn_param)KRIO_CM_PARAM(request)),
		      KRIO_CM_ESTABLISHED, fault);
	if (error)
		return error;
	describe(pair);
	return krio_handshake_accepted(ctrl, pair->qid, &pair->link, pair->association->mtu,
				       &pair->answer, fault);
}

static void halt(struct pair *pair)
{
	if (!pair->link.wire.qp)
		return;
	rdma_disconnect(pair->cm);
	rdma_destroy_qp(pair->cm);
	pair->link.wire.qp = NULL;
}

void pair_release(struct pair *pair)
{
	struct krio_link *link = &pair->link;

	halt(pair);
	if (link->wire.cq)
		ibv_destroy_cq(link->wire.cq);
	if (pair->completions)
		ibv_destroy_comp_channel(pair->completions);
	if (pair->rings)
		ibv_dereg_mr(pair->rings);
	free(link->capsules);
	free(link->receives);
	free(link->slots);
	memset(link, 0, sizeof(*link));
	pair->completions = NULL;
	pair->rings = NULL;
}

void pair_free(struct pair *pair)
{
	if (!pair)
		return;
	pair_release(pair);
	if (pair->cm)
		rdma_destroy_id(pair->cm);
	if (pair->events)
		rdma_destroy_event_channel(pair->events);
	free(pair);
}

/* The requests come back only when the server can no longer reach their memory. */
void pair_fail(struct pair *pair)
{
	halt(pair);
	if (pair->queue.link) {
		pair->queue.hold = &pair->hold;
		krio_queue_detach(&pair->queue, 0, 0);
	}
	krio_queue_cancel(&pair->queue, pair->link.fault.error);
}

/*
 * After a wake-up the caller goes straight for its completion. The event that
 * woke it is read before the next sleep, while the server is at work.
 */
void pair_sleep(struct pair *pair, u64 timeout_ns)
{
	struct ibv_cq *cq = pair->link.wire.cq;
	void *context;

	if (pair->signalled) {
		pair->signalled = false;
		pair->armed = false;
		pair->system_calls++;
		if (!ibv_get_cq_event(pair->completions, &cq, &context))
			ibv_ack_cq_events(cq, 1);
	}
	if (!pair->armed) {
		/* The caller polls once more: what came before this does not interrupt. */
		pair->armed = !ibv_req_notify_cq(cq, 0);
		return;
	}
	pair->system_calls++;
	pair->link.counters.sleeps++;
	pair->signalled = readable(pair->completions->fd, timeout_ns);
}

void pair_check_events(struct pair *pair)
{
	pair->system_calls++;
	if (!take_event(pair, 0))
		return;
	krio_handshake_failed(pair->association->ctrl.config->protocol, &pair->answer,
			      &pair->link.fault);
	pair_fail(pair);
}

/* Polls once, and sleeps if there was nothing. */
static void wait_a_little(struct pair *pair, u64 start, u32 timeout_ms)
{
	bool late = clock_ns(CLOCK_MONOTONIC) - start > timeout_ms * NSEC_PER_MSEC;

	if (pair_progress(pair))
		return;
	if (late) {
		krio_fault_record(&pair->link.fault, -ETIMEDOUT, "no answer came in %u ms on %s",
				  timeout_ms, pair->link.where);
		pair_fail(pair);
	} else {
		pair_sleep(pair, ASSOCIATION_CHECK_MS * NSEC_PER_MSEC);
		pair_check_events(pair);
	}
}

int pair_execute(struct pair *pair, struct krio_req *req, u32 timeout_ms, struct krio_fault *fault)
{
	u64 start = clock_ns(CLOCK_MONOTONIC);

	krio_queue_submit(&pair->queue, req);
	while (!krio_req_pop(&pair->queue.done))
		wait_a_little(pair, start, timeout_ms);
	return pair->link.fault.error ? krio_fault_from(fault, &pair->link.fault) : 0;
}

int pair_execute_work(struct pair *pair, struct ibv_send_wr *wr, u32 timeout_ms,
		      struct krio_fault *fault)
{
	u64 start = clock_ns(CLOCK_MONOTONIC);
	struct krio_link *link = &pair->link;
	u32 ticket = 0;

	if (!link->fault.error && krio_link_post(link, wr, &ticket))
		pair_fail(pair);
	while (!link->fault.error && !krio_link_ticket_done(link, ticket))
		wait_a_little(pair, start, timeout_ms);
	return link->fault.error ? krio_fault_from(fault, &link->fault) : 0;
}
