// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fail.h"
#include "base/memlock.h"
#include "base/units.h"
#include "core/pattern.h"
#include "serve/memory.h"
#include "serve/ram.h"
#include "serve/stop.h"

#define HANDSHAKE_SECONDS	30
#define BACKLOG			1024
#define TICK_MS			1000

struct memory_client {
	LIST_ENTRY(memory_client) link;
	struct rdma_cm_id *id;
	time_t deadline;	/* of the handshake */
};

static time_t seconds_now(void)
{
	return (time_t)(clock_ns(CLOCK_MONOTONIC) / NSEC_PER_SEC);
}

static struct memory_device *find_device(struct memory_server *server, struct ibv_context *verbs)
{
	for (u32 i = 0; i < KRIO_MAX_RAILS; i++)
		if (server->devices[i].verbs == verbs)
			return &server->devices[i];
	return NULL;
}

static int open_device(struct memory_server *server, struct ibv_context *verbs)
{
	unsigned int access = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_RELAXED_ORDERING;
	struct memory_device *device = find_device(server, NULL);
	struct ibv_device_attr attr;

	if (server->writable)
		access |= IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	device->verbs = verbs;
	device->pd = ibv_alloc_pd(verbs);
	/* No work is ever posted, but a queue pair must name a CQ. */
	device->cq = device->pd ? ibv_create_cq(verbs, 1, NULL, NULL, 0) : NULL;
	if (!device->cq || ibv_query_device(verbs, &attr))
		return fail(STATUS_CANNOT, "cannot use %s: %m", verbs->device->name);
	/* librdmacm gives 255 a meaning of its own. */
	device->max_reads = attr.max_qp_rd_atom < RDMA_MAX_RESP_RES ? attr.max_qp_rd_atom :
								      RDMA_MAX_RESP_RES - 1;
	device->mr = ibv_reg_mr(device->pd, server->data, server->size, access);
	if (device->mr)
		return 0;
	if (errno == ENOMEM || errno == EPERM)
		return fail_memlock(server->size * (device - server->devices + 1));
	return fail(STATUS_CANNOT, "%s cannot register the memory: %m; ask for less",
		    verbs->device->name);
}

static void drop_client(struct memory_server *server, struct memory_client *client)
{
	LIST_REMOVE(client, link);
	server->client_count--;
	rdma_disconnect(client->id);
	rdma_destroy_qp(client->id);
	rdma_destroy_id(client->id);
	free(client);
}

/* Drops those in @list that are on @verbs, or whose deadline is before @now. */
static void drop_clients(struct memory_server *server, struct memory_clients *list,
			 struct ibv_context *verbs, time_t now)
{
	struct memory_client *client, *next;

	for (client = LIST_FIRST(list); client; client = next) {
		next = LIST_NEXT(client, link);
		if (client->id->verbs == verbs || client->deadline < now)
			drop_client(server, client);
	}
}

static void close_device(struct memory_server *server, struct ibv_context *verbs)
{
	struct memory_device *device = find_device(server, verbs);

	drop_clients(server, &server->connecting, verbs, 0);
	drop_clients(server, &server->connected, verbs, 0);
	if (device->mr)
		ibv_dereg_mr(device->mr);
	if (device->cq)
		ibv_destroy_cq(device->cq);
	if (device->pd)
		ibv_dealloc_pd(device->pd);
	*device = (struct memory_device){ };
	for (u32 i = 0; i < KRIO_MAX_RAILS; i++) {
		if (server->listeners[i] && server->listeners[i]->verbs == verbs) {
			rdma_destroy_id(server->listeners[i]);
			server->listeners[i] = NULL;
		}
	}
}

/*
 * A soft device's removal waits until no process has it open, and librdmacm has
 * no call that closes one. So its descriptors are turned into harmless ones.
 */
static void lose_device(struct memory_server *server, struct ibv_context *verbs)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int fds[] = { verbs->cmd_fd, verbs->async_fd };

	notice("%s was removed", verbs->device->name);
	close_device(server, verbs);
	if (null < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		dup3(null, fds[i], O_CLOEXEC);
	close(null);
}

/* That wait may come before the removal's event, but the device's node goes first. */
static void find_lost_devices(struct memory_server *server)
{
	for (u32 i = 0; i < KRIO_MAX_RAILS; i++) {
		struct ibv_context *verbs = server->devices[i].verbs;

		if (verbs && access(verbs->device->dev_path, F_OK) && errno == ENOENT)
			lose_device(server, verbs);
	}
}

static struct krio_mem_header make_header(u16 refusal)
{
	return (struct krio_mem_header){
		.magic = cpu_to_le32(KRIO_MEM_MAGIC),
		.version = cpu_to_le16(KRIO_MEM_VERSION),
		.refusal = cpu_to_le16(refusal),
	};
}

/* iWARP drivers differ on which of the two fields has the peer's number of reads. */
static u8 reads_asked(const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *asked = &event->param.conn;

	if (event->id->verbs->device->transport_type == IBV_TRANSPORT_IWARP &&
	    asked->initiator_depth > asked->responder_resources)
		return asked->initiator_depth;
	return asked->responder_resources;
}

/* iWARP leaves the size of packets to TCP. */
static u32 port_mtu(struct rdma_cm_id *id)
{
	struct ibv_port_attr port;

	if (id->verbs->device->transport_type == IBV_TRANSPORT_IWARP ||
	    ibv_query_port(id->verbs, id->port_num, &port))
		return 0;
	return 128U << port.active_mtu;
}

static int send_offer(const struct memory_server *server, const struct memory_device *device,
		      struct rdma_cm_id *id, u8 reads)
{
	struct krio_mem_offer offer = {
		.header = make_header(0),
		.addr = cpu_to_le64((uintptr_t)server->data),
		.size = cpu_to_le64(server->size),
		.key = cpu_to_le32(device->mr->rkey),
		.flags = cpu_to_le32(server->writable ? KRIO_MEM_WRITABLE : 0),
		.mtu = cpu_to_le32(port_mtu(id)),
	};
	struct rdma_conn_param param = {
		.private_data = &offer,
		.private_data_len = sizeof(offer),
		.responder_resources = reads < device->max_reads ? reads : device->max_reads,
	};

	memcpy(offer.id, server->id, sizeof(offer.id));
	return rdma_accept(id, &param);
}

static bool accept_client(struct memory_server *server, const struct memory_device *device,
			  struct rdma_cm_id *id, u8 reads)
{
	struct memory_client *client = calloc(1, sizeof(*client));
	struct ibv_qp_init_attr attr = {
		.send_cq = device->cq,
		.recv_cq = device->cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};

	/* Not every provider sets it. */
	errno = 0;
	if (!client || rdma_create_qp(id, device->pd, &attr))
		goto free_client;
	if (send_offer(server, device, id, reads))
		goto destroy_qp;
	client->id = id;
	client->deadline = seconds_now() + HANDSHAKE_SECONDS;
	id->context = client;
	LIST_INSERT_HEAD(&server->connecting, client, link);
	server->client_count++;
	return true;

destroy_qp:
	rdma_destroy_qp(id);
free_client:
	free(client);
	return false;
}

/* @error is the errno behind it, or 0. */
static void refuse(struct memory_server *server, struct rdma_cm_id *id, u16 refusal, int error)
{
	static const char *const reasons[] = {
		[KRIO_MEM_REFUSED_VERSION] = "it speaks another protocol or version",
		[KRIO_MEM_REFUSED_ADDRESS] = "no --allow-net covers it",
		[KRIO_MEM_REFUSED_BUSY] = "there is no room for another queue pair",
	};
	struct krio_mem_header header = make_header(refusal);
	time_t now = seconds_now();

	/* One line a second at most: clients must not fill the log. */
	if (now != server->last_notice)
		notice("refused %s: %s%s%s", address_host(&id->route.addr.dst_storage).s,
		       reasons[refusal], error ? ": " : "", error ? strerror(error) : "");
	server->last_notice = now;
	rdma_reject(id, &header, sizeof(header));
	rdma_destroy_id(id);
}

/* Destroying an id waits for its events to be acknowledged, so that comes first. */
static void handle_request(struct memory_server *server, struct rdma_cm_event *event)
{
	struct rdma_cm_id *id = event->id;
	const struct memory_device *device = find_device(server, id->verbs);
	u16 refusal = handshake_judge(server->admission, server->client_count,
				      &id->route.addr.dst_storage, event->param.conn.private_data,
				      event->param.conn.private_data_len);
	u8 reads = reads_asked(event);

	rdma_ack_cm_event(event);
	if (refusal || !device)
		refuse(server, id, refusal ?: KRIO_MEM_REFUSED_BUSY, 0);
	else if (!accept_client(server, device, id, reads))
		refuse(server, id, KRIO_MEM_REFUSED_BUSY, errno);
}

static void handle_event(struct memory_server *server, struct rdma_cm_event *event)
{
	struct memory_client *client = event->id->context;
	struct ibv_context *verbs = event->id->verbs;
	enum rdma_cm_event_type type = event->event;

	rdma_ack_cm_event(event);
	if (type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
		lose_device(server, verbs);
	} else if (client && type == RDMA_CM_EVENT_ESTABLISHED) {
		LIST_REMOVE(client, link);
		LIST_INSERT_HEAD(&server->connected, client, link);
	} else if (client && type != RDMA_CM_EVENT_ADDR_CHANGE) {
		drop_client(server, client);
	}
}

static bool is_listening(const struct memory_server *server)
{
	for (u32 i = 0; i < KRIO_MAX_RAILS; i++)
		if (server->listeners[i])
			return true;
	return false;
}

static int take_event(struct memory_server *server)
{
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(server->channel, &event))
		return errno == EAGAIN || errno == EINTR ? 0 :
		       fail(STATUS_FAULT, "cannot read connection events: %m");
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		handle_request(server, event);
	else
		handle_event(server, event);
	return 0;
}

int memory_run(struct memory_server *server)
{
	int status = 0;

	while (!status && !stop_requested(server->channel->fd, TICK_MS)) {
		drop_clients(server, &server->connecting, NULL, seconds_now());
		find_lost_devices(server);
		status = take_event(server);
		if (!is_listening(server))
			return fail(STATUS_FAULT,
				    "no RDMA device is left; start the server again once one is back");
	}
	return status;
}

static int make_data(struct memory_server *server)
{
	int status = ram_check_fits(server->size);
	char *data;

	if (status)
		return status;
	data = mmap(NULL, server->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (data == MAP_FAILED)
		return fail_no_memory();
	server->data = data;
	madvise(data, server->size, MADV_HUGEPAGE);
	for (u64 offset = 0; offset < server->size; offset += RAM_FILL_STEP) {
		u64 left = server->size - offset;

		if (stop_requested(-1, 0))
			return STATUS_STOPPED;
		krio_pattern_fill(data + offset, offset, left < RAM_FILL_STEP ? left : RAM_FILL_STEP);
	}
	uuid_generate_random(server->id);
	return 0;
}

static int listen_on(struct memory_server *server, struct sockaddr_storage address,
		     struct rdma_cm_id **id)
{
	int status = 0;

	if (rdma_create_id(server->channel, id, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(*id, (struct sockaddr *)&address))
		return fail_listen(&address, "rdma", errno);
	if (!find_device(server, (*id)->verbs))
		status = open_device(server, (*id)->verbs);
	if (!status && rdma_listen(*id, BACKLOG))
		status = fail_listen(&address, "rdma", errno);
	return status;
}

int memory_open(struct memory_server *server, const struct listen_rails *rails)
{
	int status = make_data(server);

	if (status)
		return status;
	server->channel = rdma_create_event_channel();
	if (!server->channel || fcntl(server->channel->fd, F_SETFL, O_NONBLOCK))
		return fail(STATUS_CANNOT, "cannot open the RDMA connection manager: %m");
	for (u32 i = 0; i < rails->count && !status; i++)
		status = listen_on(server, rails->rail[i].address, &server->listeners[i]);
	return status;
}

void memory_close(struct memory_server *server)
{
	for (u32 i = 0; i < KRIO_MAX_RAILS; i++)
		if (server->devices[i].verbs)
			close_device(server, server->devices[i].verbs);
	for (u32 i = 0; i < KRIO_MAX_RAILS; i++)
		if (server->listeners[i])
			rdma_destroy_id(server->listeners[i]);
	if (server->channel)
		rdma_destroy_event_channel(server->channel);
	if (server->data)
		munmap(server->data, server->size);
}
