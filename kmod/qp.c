// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/netdevice.h>

#include "channel.h"
#include "conn.h"
#include "core/clock.h"
#include "qp.h"
#include "rail.h"
#include "window.h"

/*
 * A device's removal waits until its ids are destroyed, and a rail destroys its
 * last one after all else, so failing the rail is all that removal takes.
 */
static int cm_event(struct rdma_cm_id *cm, struct rdma_cm_event *event)
{
	struct krio_qp *qp = cm->context;
	struct krio_fault fault = { };
	struct krio_cm_answer answer;

	krio_handshake_answer(&answer, event->event, event->status, event->param.conn.private_data,
			      event->param.conn.private_data_len);
	switch (event->event) {
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		if (READ_ONCE(qp->refused))
			break;
		fallthrough;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		krio_handshake_failed(qp->rail->conn->config.protocol, &answer, &fault);
		krio_rail_fail(qp->rail, &fault);
		break;
	default:
		if (READ_ONCE(qp->answered))
			break;
		qp->answer = answer;
		/* The waiter reads the answer once it sees this. */
		smp_store_release(&qp->answered, true);
		wake_up(&qp->rail->handshakes);
	}
	return 0;
}

static void async_event(struct ib_event *event, void *context)
{
	struct krio_qp *qp = context;

	if (event->event == IB_EVENT_CQ_ERR || event->event == IB_EVENT_QP_FATAL ||
	    event->event == IB_EVENT_QP_REQ_ERR || event->event == IB_EVENT_QP_ACCESS_ERR)
		krio_rail_failf(qp->rail, -ECONNABORTED, "%s on %s", ib_event_msg(event->event),
				qp->link.where);
}

/* The owner polls in its own thread: the interrupt only wakes it. */
static void cq_event(struct ib_cq *cq, void *context)
{
	struct krio_qp *qp = context;
	struct krio_channel *channel;

	WRITE_ONCE(qp->armed, false);
	rcu_read_lock();
	channel = rcu_dereference(qp->owner);
	if (likely(channel)) {
		WRITE_ONCE(channel->queue.interrupt, krio_cycles());
		krio_channel_kick(channel);
	}
	rcu_read_unlock();
}

/* Returns false if a completion may be there that will not interrupt. */
bool krio_qp_arm(struct krio_qp *qp)
{
	if (READ_ONCE(qp->armed))
		return true;
	WRITE_ONCE(qp->armed, true);
	if (likely(!ib_req_notify_cq(qp->link.wire.cq,
				     IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS)))
		return true;
	WRITE_ONCE(qp->armed, false);
	return false;
}

static bool has_answer(struct krio_qp *qp)
{
	/* Pairs with cm_event(). */
	return smp_load_acquire(&qp->answered);
}

/* Waits for the outcome of the connection manager call that returned @error. */
static int await(struct krio_qp *qp, int error, enum krio_cm_event expected,
		 struct krio_fault *fault)
{
	static const struct krio_cm_answer silence = { .event = KRIO_CM_TIMEOUT };
	struct krio_rail *rail = qp->rail;
	const struct krio_cm_answer *answer;

	if (error)
		return krio_handshake_not_started(error, fault);
	wait_event_timeout(rail->handshakes, has_answer(qp) || krio_rail_failed(rail),
			   max_t(long, qp->deadline - jiffies, 0));
	if (krio_rail_failed(rail))
		return krio_fault_from(fault, &rail->fault);
	answer = has_answer(qp) ? &qp->answer : &silence;
	if (answer->event != expected)
		return krio_handshake_failed(rail->conn->config.protocol, answer, fault);
	return 0;
}

static int resolve(struct krio_qp *qp, struct krio_fault *fault)
{
	struct krio_rail *rail = qp->rail;
	struct sockaddr_storage source = rail->source;
	int error;

	/* An I/O queue must leave by the admin queue's device. Either family's port is here. */
	if (qp->qid) {
		source = rail->admin_qp->cm->route.addr.src_addr;
		((struct sockaddr_in *)&source)->sin_port = 0;
	}
	if (rail->conn->tos >= 0)
		rdma_set_service_type(qp->cm, rail->conn->tos);

	fault->step = "resolving the address";
	error = rdma_resolve_addr(qp->cm, source.ss_family ? (struct sockaddr *)&source : NULL,
				  (struct sockaddr *)&rail->address, KRIO_RESOLVE_TIMEOUT_MS);
	error = await(qp, error, KRIO_CM_ADDRESS_RESOLVED, fault);
	if (error)
		return error;
	if (qp->qid && qp->cm->device != rail->device)
		return krio_fault(fault, -EXDEV, "the route has moved to another device");

	fault->step = "resolving the route";
	WRITE_ONCE(qp->answered, false);
	return await(qp, rdma_resolve_route(qp->cm, KRIO_RESOLVE_TIMEOUT_MS),
		     KRIO_CM_ROUTE_RESOLVED, fault);
}

static void describe(struct krio_qp *qp)
{
	const struct rdma_dev_addr *addr = &qp->cm->route.addr.dev_addr;
	static const char *const types[] = {
		[IB_GID_TYPE_IB] = "InfiniBand",
		[IB_GID_TYPE_ROCE] = "RoCE v1",
		[IB_GID_TYPE_ROCE_UDP_ENCAP] = "RoCE v2",
	};
	const struct ib_gid_attr *gid = addr->sgid_attr;
	bool iwarp = rdma_protocol_iwarp(qp->cm->device, qp->cm->port_num);
	struct net_device *interface;

	rcu_read_lock();
	interface = dev_get_by_index_rcu(&init_net, addr->bound_dev_if);
	scnprintf(qp->link.where, sizeof(qp->link.where), KRIO_WHERE_FORMAT,
		  dev_name(&qp->cm->device->dev), qp->cm->port_num, gid ? gid->index : -1,
		  iwarp ? "iWARP" : gid ? types[gid->gid_type] : "unknown",
		  interface ? interface->name : "unknown");
	rcu_read_unlock();
}

/* Makes a queue pair that knows its device and its route, but has no verbs objects yet. */
struct krio_qp *krio_qp_resolve(struct krio_rail *rail, u16 qid, struct krio_fault *fault)
{
	struct krio_qp *qp = kzalloc_node(sizeof(*qp), GFP_KERNEL, rail->numa_node);

	if (!qp) {
		krio_fault_record(fault, -ENOMEM, "out of memory");
		return NULL;
	}
	qp->rail = rail;
	qp->qid = qid;
	qp->link.rail = rail->index;
	qp->deadline = jiffies + msecs_to_jiffies(KRIO_HANDSHAKE_TIMEOUT_MS);
	qp->cm = rdma_create_id(&init_net, cm_event, qp, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(qp->cm)) {
		krio_handshake_not_started(PTR_ERR(qp->cm), fault);
		kfree(qp);
		return NULL;
	}
	if (resolve(qp, fault)) {
		krio_qp_free(qp);
		return NULL;
	}
	describe(qp);
	return qp;
}

/* A ring is physically contiguous, so that any part of it can be synced. */
static void *alloc_ring(struct krio_qp *qp, size_t size, enum dma_data_direction direction,
			u64 *addr)
{
	struct krio_wire *wire = &qp->link.wire;
	void *ring = kzalloc_node(size, GFP_KERNEL, qp->rail->numa_node);

	if (!ring)
		return NULL;
	*addr = ib_dma_map_single(wire->device, ring, size, direction);
	if (ib_dma_mapping_error(wire->device, *addr)) {
		kfree(ring);
		return NULL;
	}
	wire->sync |= krio_dma_needs_sync(wire->device, *addr);
	return ring;
}

static int alloc_rings(struct krio_qp *qp)
{
	struct krio_link *link = &qp->link;
	int node = qp->rail->numa_node;

	link->slots = kzalloc_node(L1_CACHE_ALIGN(link->size.depth * sizeof(*link->slots)), GFP_KERNEL,
				   node);
	if (!link->slots)
		return -ENOMEM;
	if (!link->size.receives)
		return 0;
	link->receives = kvzalloc_node(link->size.receives * sizeof(*link->receives), GFP_KERNEL,
				       node);
	link->capsules = alloc_ring(qp, link->size.sends * sizeof(*link->capsules), DMA_TO_DEVICE,
				    &link->wire.capsules);
	link->responses = alloc_ring(qp, link->size.receives * sizeof(*link->responses),
				     DMA_FROM_DEVICE, &link->wire.responses);
	return link->receives && link->capsules && link->responses ? 0 : -ENOMEM;
}

static void free_rings(struct krio_link *link)
{
	if (link->responses)
		ib_dma_unmap_single(link->wire.device, link->wire.responses,
				    link->size.receives * sizeof(*link->responses), DMA_FROM_DEVICE);
	if (link->capsules)
		ib_dma_unmap_single(link->wire.device, link->wire.capsules,
				    link->size.sends * sizeof(*link->capsules), DMA_TO_DEVICE);
	kfree(link->responses);
	kfree(link->capsules);
	kvfree(link->receives);
	kfree(link->slots);
}

static int create_cq(struct krio_qp *qp)
{
	struct krio_wire *wire = &qp->link.wire;
	struct ib_cq_init_attr attr = {
		.cqe = krio_link_completions(&qp->link.size),
		.comp_vector = krio_link_vector(qp->qid, wire->device->num_comp_vectors),
	};
	struct ib_cq *cq = ib_create_cq(wire->device, cq_event, async_event, qp, &attr);

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	wire->cq = cq;
	return 0;
}

static int create_qp(struct krio_qp *qp, u32 inline_bytes)
{
	struct krio_link *link = &qp->link;
	struct ib_qp_init_attr attr = {
		.event_handler = async_event,
		.qp_context = qp,
		.send_cq = link->wire.cq,
		.recv_cq = link->wire.cq,
		.cap.max_send_wr = link->size.sends,
		.cap.max_recv_wr = max(link->size.receives, 1U),
		.cap.max_send_sge = link->wire.can_gather ? 2 : 1,
		.cap.max_recv_sge = 1,
		.cap.max_inline_data = inline_bytes,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int error = rdma_create_qp(qp->cm, qp->rail->pd, &attr);

	link->wire.qp = qp->cm->qp;
	link->wire.can_inline = inline_bytes && attr.cap.max_inline_data >= inline_bytes;
	return error;
}

static int create(struct krio_qp *qp, struct krio_fault *fault)
{
	struct krio_rail *rail = qp->rail;
	struct krio_link *link = &qp->link;
	int error;

	fault->step = "creating a queue pair";
	if (!krio_link_size(&link->size, rail->conn->config.protocol,
			    krio_ctrl_depth(rail->ctrl, qp->qid), rail->limits.work_requests,
			    rail->limits.completions))
		return krio_fault(fault, -EOPNOTSUPP, "%s has too shallow queues", link->where);
	link->wire.device = rail->device;
	link->wire.lkey = rail->pd->local_dma_lkey;
	link->wire.can_gather = rail->limits.send_sges >= 2;

	error = alloc_rings(qp);
	if (!error)
		error = create_cq(qp);
	/* Only trying tells whether a device can inline a capsule: it refuses, or grants less. */
	if (!error && (!rail->limits.may_inline || create_qp(qp, sizeof(*link->capsules))))
		error = create_qp(qp, 0);
	if (error)
		return krio_fault(fault, error, "error %d on %s", error, link->where);
	return krio_link_start(link) ? krio_fault_from(fault, &link->fault) : 0;
}

/* Creates the verbs objects, on the rail's protection domain, and shakes hands. */
int krio_qp_connect(struct krio_qp *qp, struct krio_fault *fault)
{
	const struct ib_device_attr *attrs = &qp->cm->device->attrs;
	struct krio_ctrl *ctrl = qp->rail->ctrl;
	struct krio_cm_request request;
	int error = create(qp, fault);

	if (error)
		return error;
	krio_handshake_request(ctrl, qp->qid, qp->link.size.depth, attrs->max_qp_rd_atom,
			       attrs->max_qp_init_rd_atom, &request);
	fault->step = "connecting a queue pair";
	WRITE_ONCE(qp->answered, false);
	error = await(qp, rdma_connect(qp->cm, &(struct rdma_conn_param)KRIO_CM_PARAM(request)),
		      KRIO_CM_ESTABLISHED, fault);
	if (error)
		return error;
	qp->established = true;
	return krio_handshake_accepted(ctrl, qp->qid, &qp->link, krio_qp_mtu(qp), &qp->answer,
				       fault);
}

/* iWARP has no path record. */
u32 krio_qp_mtu(const struct krio_qp *qp)
{
	const struct sa_path_rec *path = qp->cm->route.path_rec;

	return path ? ib_mtu_enum_to_int(path->mtu) : 0;
}

/* iWARP would close gently, which takes a timeout if the server is dead. */
void krio_qp_disconnect(struct krio_qp *qp)
{
	if (!qp->established)
		return;
	qp->established = false;
	rdma_disconnect(qp->cm);
	if (qp->rail->ctrl->iwarp)
		ib_modify_qp(qp->link.wire.qp, &(struct ib_qp_attr){ .qp_state = IB_QPS_ERR },
			     IB_QP_STATE);
}

/*
 * After this the device does nothing more for the queue pair: not what was
 * posted, and not what the server asks. No completion is awaited, as every
 * request is accounted for in the link's slots.
 */
void krio_qp_halt(struct krio_qp *qp)
{
	if (!qp->link.wire.qp)
		return;
	krio_qp_disconnect(qp);
	rdma_destroy_qp(qp->cm);
	qp->link.wire.qp = NULL;
}

/* Leaves only the id, which keeps the device from being removed. */
void krio_qp_release(struct krio_qp *qp)
{
	struct krio_wire *wire = &qp->link.wire;

	if (!wire->device)
		return;
	krio_qp_halt(qp);
	krio_windows_free(qp);
	if (wire->cq)
		ib_destroy_cq(wire->cq);
	free_rings(&qp->link);
	wire->device = NULL;
}

void krio_qp_free(struct krio_qp *qp)
{
	krio_qp_release(qp);
	rdma_destroy_id(qp->cm);
	kfree(qp);
}
