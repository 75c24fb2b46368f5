// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A client of the mem protocol that shares no code with krio's own.
 *
 * mem_client ADDR:PORT read|write|hold|stall COUNT [VERSION]
 *
 * Makes COUNT connections. "read" checks the pattern through each, and "write"
 * first spoils it. "hold" keeps them until killed; so does "stall", which never
 * completes their handshakes.
 */
#include <rdma/rdma_verbs.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fail.h"
#include "core/mem.h"
#include "core/pattern.h"
#include "target/target.h"

#define TIMEOUT_MS	10000
#define READS		16
#define OFFSET		1001

static struct rdma_event_channel *channel;
static struct krio_mem_offer offer;

static int await_event(enum rdma_cm_event_type wanted)
{
	struct rdma_cm_event *event;
	enum rdma_cm_event_type type;
	size_t length;

	if (rdma_get_cm_event(channel, &event))
		return fail(STATUS_CANNOT, "no event: %m");
	type = event->event;
	length = event->param.conn.private_data_len;
	if (length)
		memcpy(&offer, event->param.conn.private_data,
		       length < sizeof(offer) ? length : sizeof(offer));
	rdma_ack_cm_event(event);
	if (type == wanted)
		return 0;
	return fail(STATUS_FAULT, "%s: refusal %u, version %u", rdma_event_str(type),
		    le16_to_cpu(offer.header.refusal), le16_to_cpu(offer.header.version));
}

/* Without a queue pair, librdmacm leaves the handshake's last message to its caller. */
static int shake_hands(struct rdma_cm_id *id, u16 version, bool stall)
{
	struct krio_mem_header header = { cpu_to_le32(KRIO_MEM_MAGIC), cpu_to_le16(version), 0 };
	struct rdma_conn_param param = {
		.private_data = &header,
		.private_data_len = sizeof(header),
		.initiator_depth = READS,
		.retry_count = 7,
		.qp_num = 0xff0000 + ntohs(rdma_get_src_port(id)),
	};
	struct ibv_qp_init_attr attr = { .cap = { READS, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };

	if ((!stall && rdma_create_qp(id, NULL, &attr)) || rdma_connect(id, &param))
		return fail(STATUS_CANNOT, "cannot connect: %m");
	return await_event(stall ? RDMA_CM_EVENT_CONNECT_RESPONSE : RDMA_CM_EVENT_ESTABLISHED);
}

static int find_route(struct sockaddr_storage *address, struct rdma_cm_id **id)
{
	if (rdma_create_id(channel, id, NULL, RDMA_PS_TCP) ||
	    rdma_resolve_addr(*id, NULL, (struct sockaddr *)address, TIMEOUT_MS) ||
	    await_event(RDMA_CM_EVENT_ADDR_RESOLVED) || rdma_resolve_route(*id, TIMEOUT_MS))
		return fail(STATUS_CANNOT, "cannot resolve the address: %m");
	return await_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static int transfer(struct rdma_cm_id *id, struct ibv_mr *mr, bool write)
{
	struct ibv_wc wc;

	if ((write ? rdma_post_write : rdma_post_read)(id, NULL, mr->addr, mr->length, mr,
						       IBV_SEND_SIGNALED,
						       le64_to_cpu(offer.addr) + OFFSET,
						       le32_to_cpu(offer.key)))
		return fail(STATUS_CANNOT, "cannot post: %m");
	/* Linux 5.10's rxe refuses an access without a word. */
	for (int ms = 0; ibv_poll_cq(id->send_cq, 1, &wc) != 1; ms++) {
		if (ms == 10000)
			return fail(STATUS_FAULT, "failed: no completion came");
		usleep(1000);
	}
	return wc.status ? fail(STATUS_FAULT, "failed: %s", ibv_wc_status_str(wc.status)) : 0;
}

static int check(struct rdma_cm_id *id, bool write)
{
	char data[4096] = { };
	struct ibv_mr *mr = rdma_reg_write(id, data, sizeof(data));
	int status = mr ? 0 : fail(STATUS_CANNOT, "cannot register: %m");

	status = status ?: (write ? transfer(id, mr, true) : 0) ?: transfer(id, mr, false);
	if (!status && krio_pattern_check(data, OFFSET, sizeof(data)) != sizeof(data))
		status = fail(STATUS_FAULT, "the data is not the pattern");
	if (mr)
		rdma_dereg_mr(mr);
	return status;
}

static int run(const char *server, const char *mode, long count, u16 version)
{
	bool stall = !strcmp(mode, "stall");
	struct sockaddr_storage address;
	int status = address_resolve(server, KRIO_MEM_PORT, &address);
	struct rdma_cm_id *id;

	channel = rdma_create_event_channel();
	for (long i = 0; i < count && !status; i++)
		status = find_route(&address, &id) ?: shake_hands(id, version, stall) ?:
			 stall ? 0 : check(id, !strcmp(mode, "write"));
	if (status)
		return status;
	printf("size %llu flags %u\n", (u64)le64_to_cpu(offer.size), le32_to_cpu(offer.flags));
	fflush(stdout);
	if (stall || !strcmp(mode, "hold"))
		pause();
	return 0;
}

int main(int argc, char **argv)
{
	int status = STATUS_MISUSE;

	if (argc >= 4)
		status = run(argv[1], argv[2], strtol(argv[3], NULL, 10),
			     argc > 4 ? strtol(argv[4], NULL, 10) : KRIO_MEM_VERSION);
	if (status)
		notice("%s", fail_message());
	return status;
}
