// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: bad_server ADDRESS PORT STEP:FAULT[:once]...
 *
 * A small NVMe over RDMA server for each argument, on PORT and those after it.
 * Each is well-behaved until STEP, a name from model_kinds or "accept" or
 * "io-accept". Reads and writes go wrong only at FAULT_OFFSET. The storage holds
 * krio's pattern. Prints "ready", "reached PORT" at each fault, and a line that
 * starts with "stray" for anything that the client should not have sent.
 */
#include <poll.h>
#include <pthread.h>
#include <rdma/rdma_verbs.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "../model/controller.h"
#include "core/mem.h"
#include "core/pattern.h"

#define FAULT_OFFSET	16384
#define BLOCK_SHIFT	9
#define DEPTH		32
#define CONNECT_BUSY	0x181
#define IN_CAPSULE	1024
#define MAX_DATA	(MODEL_PAGE << 4)

#define MUST(condition)	((condition) ? (void)0 : (perror(#condition), exit(1)))

struct site {
	int port;
	const char *step;
	const char *fault;
	bool once;
	bool reached;
	struct rdma_cm_id *listener;
	struct model model;
};

struct client {
	struct site *site;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	bool io;
	bool first_io;
	u8 capsules[2 * DEPTH][64 + IN_CAPSULE];
	__le64 response[4];
	u8 data[MAX_DATA];
};

static sigset_t go_ahead;

static void complain(const struct client *client, const char *what)
{
	printf("stray: %s on port %d\n", what, client->site->port);
}

/* Returns the fault to commit now, or an empty string. */
static const char *fault_at(struct site *site, const char *step)
{
	if (strcmp(site->step, step) || (site->once && site->reached))
		return "";
	if (!site->reached)
		printf("reached %d\n", site->port);
	site->reached = true;
	return site->fault;
}

static bool is(const char *fault, const char *name)
{
	return !strcmp(fault, name);
}

/* Returns false once the connection is lost. */
static bool await(struct client *client, struct ibv_cq *cq, struct ibv_wc *wc)
{
	struct pollfd fds[] = { { cq->channel->fd, POLLIN, 0 },
				{ client->id->channel->fd, POLLIN, 0 } };
	void *context;

	for (;;) {
		MUST(!ibv_req_notify_cq(cq, 0));
		if (ibv_poll_cq(cq, 1, wc))
			return wc->status == IBV_WC_SUCCESS;
		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 || fds[1].revents)
			return false;
		MUST(!ibv_get_cq_event(cq->channel, &cq, &context));
		ibv_ack_cq_events(cq, 1);
	}
}

static bool perform(struct client *client, struct ibv_send_wr wr, void *data, u32 length)
{
	struct ibv_sge sge = { (uintptr_t)data, length, client->mr->lkey };
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	return !ibv_post_send(client->id->qp, &wr, &bad) && await(client, client->id->send_cq, &wc);
}

static bool transfer(struct client *client, bool to_client, u64 addr, u32 key, u32 length)
{
	return perform(client, (struct ibv_send_wr){
		.opcode = to_client ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
		.wr.rdma = { addr, key },
	}, client->data, length);
}

static bool respond(struct client *client, const struct model_command *command, u16 status,
		    u64 result, const char *fault)
{
	bool invalidate = is(fault, "invalidate") ||
			  (command->sgl_type == SGL_INVALIDATE && !is(fault, "late"));
	u16 id = is(fault, "unknown-id") ? ~command->id : command->id;

	client->response[0] = htole64(result);
	client->response[1] = htole64((u64)status << 49 | (u64)id << 32);
	return perform(client, (struct ibv_send_wr){
		.opcode = invalidate ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND,
		.invalidate_rkey = command->key,
		.wr.rdma.rkey = command->key,	/* where the provider of siw looks for it */
	}, client->response, is(fault, "short") ? 8 : is(fault, "long") ? 32 : 16);
}

/* If the client allows it, the command goes on to succeed, which a test does not expect. */
static bool trespass(struct client *client, const struct model_command *command, const char *fault)
{
	bool to_client = command->step == STEP_READ;

	if (is(fault, "before"))
		return transfer(client, to_client, command->addr - 1, command->key, 1);
	if (is(fault, "after"))
		return transfer(client, to_client, command->addr + command->length, command->key,
				1);
	if (is(fault, "backwards"))
		return transfer(client, !to_client, command->addr, command->key, 1);
	return true;
}

static void audit_data(struct client *client, const struct model_command *command)
{
	u64 offset = model_offset(command, BLOCK_SHIFT);

	if (command->step != STEP_WRITE && !model_connect_is_clean((void *)client->data))
		complain(client, "bytes in a Connect's data");
	if (command->step == STEP_WRITE &&
	    krio_pattern_check(client->data, offset, command->length) != command->length)
		complain(client, "bytes in a write");
}

static bool execute(struct client *client, const struct model_command *command, const u8 *capsule,
		    const char *fault)
{
	enum model_step step = command->step;
	bool inward = step == STEP_CONNECT || step == STEP_IO_CONNECT || step == STEP_WRITE;
	u64 result = 0;
	u16 status = 0;
	int signal;

	if (command->sgl_type == SGL_IN_CAPSULE)
		memcpy(client->data, capsule + 64, command->length);
	else if (inward && !transfer(client, false, command->addr, command->key, command->length))
		return false;
	if (inward)
		audit_data(client, command);
	if (step == STEP_READ)
		krio_pattern_fill(client->data, model_offset(command, BLOCK_SHIFT),
				  command->length);
	else if (!client->io)
		status = model_execute(&client->site->model, command, client->data, &result);
	if (!inward && command->length &&
	    !transfer(client, true, command->addr, command->key, command->length))
		return false;
	if (!respond(client, command, status, result, fault))
		return false;
	if (is(fault, "late") && !sigwait(&go_ahead, &signal))
		return transfer(client, true, command->addr, command->key, 1);
	return !is(fault, "repeat") || respond(client, command, status, result, "");
}

static bool take_capsule(struct client *client, const u8 *capsule, u32 length)
{
	struct model_command command = { };
	const char *complaint = model_decode(&command, capsule, client->io, BLOCK_SHIFT);
	const char *fault = "";

	if (!complaint && length != 64 + (command.sgl_type == SGL_IN_CAPSULE ? command.length : 0))
		complaint = "a capsule of the wrong length";
	if (!complaint && command.length > MAX_DATA)
		complaint = "a transfer above the limit";
	if (!complaint && is(client->site->fault, "small-addresses") && command.addr >> 24)
		complaint = "an address that is no offset";
	if (complaint) {
		complain(client, complaint);
		return false;
	}
	if (command.step < STEP_READ || model_offset(&command, BLOCK_SHIFT) == FAULT_OFFSET)
		fault = fault_at(client->site, model_kinds[command.step].name);
	/* A client that reads the log for ever must not take the whole machine. */
	if (is(fault, "changing"))
		poll(NULL, 0, 100);
	if (is(fault, "silence") || is(fault, "hang-up"))
		return is(fault, "silence");
	if (is(fault, "busy") && !client->first_io)
		return respond(client, &command, CONNECT_BUSY, 0, "");
	return trespass(client, &command, fault) && execute(client, &command, capsule, fault);
}

static bool post_receive(struct client *client, u8 *capsule)
{
	return !rdma_post_recv(client->id, capsule, capsule, sizeof(*client->capsules), client->mr);
}

static bool shake_hands(struct client *client)
{
	const struct krio_mem_header future = { htole32(KRIO_MEM_MAGIC), htole16(99),
						htole16(KRIO_MEM_REFUSED_VERSION) };
	const struct rdma_conn_param *request = &client->id->event->param.conn;
	const u8 *bytes = request->private_data, reply[32] = { 0, 0, DEPTH };
	struct rdma_conn_param param = { reply, sizeof(reply), .initiator_depth = 1 };
	const char *fault;

	client->io = bytes[0] == 0 && (bytes[2] || bytes[3]);
	client->first_io = bytes[2] == 1 && !bytes[3];
	if (!model_is_zero(bytes + 10, request->private_data_len > 10 ?
			   request->private_data_len - 10 : 0))
		complain(client, "bytes in the private data");
	fault = fault_at(client->site, client->io ? "io-accept" : "accept");
	if (is(fault, "silence"))
		pause();
	if (is(fault, "hang-up") || is(fault, "mem-rejects")) {
		rdma_reject(client->id, is(fault, "hang-up") ? "\0\0\6\0\0\0\0" : (void *)&future,
			    8);
		return false;
	}
	if (is(fault, "mem-accepts"))
		param = (struct rdma_conn_param){ &future, sizeof(future),
						  .responder_resources = 1 };
	for (size_t i = 0; i < ARRAY_SIZE(client->capsules); i++)
		MUST(post_receive(client, client->capsules[i]));
	return !rdma_accept(client->id, &param);
}

static void *serve_client(void *argument)
{
	struct client *client = argument;
	struct ibv_wc wc;
	bool alive;

	/* iWARP places what it reads as a remote write would. */
	client->mr = rdma_reg_write(client->id, client, sizeof(*client));
	MUST(client->mr);
	alive = shake_hands(client);
	while (alive && await(client, client->id->recv_cq, &wc))
		alive = take_capsule(client, (u8 *)(uintptr_t)wc.wr_id, wc.byte_len) &&
			post_receive(client, (u8 *)(uintptr_t)wc.wr_id);
	rdma_disconnect(client->id);
	rdma_destroy_ep(client->id);
	rdma_dereg_mr(client->mr);
	free(client);
	return NULL;
}

static void start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, function, argument) && !pthread_detach(thread));
}

static void *serve_site(void *argument)
{
	for (struct site *site = argument;;) {
		struct client *client = calloc(1, sizeof(*client));

		MUST(client);
		client->site = site;
		/* A client may have given up already. */
		if (rdma_get_request(site->listener, &client->id))
			free(client);
		else
			start_thread(serve_client, client);
	}
	return NULL;
}

/* The faults that are only a matter of what the server says. */
static void describe(struct model *model, const char *fault)
{
	model_init(model);
	model->result[STEP_CAPABILITIES] = is(fault, "tiny") ? 1 : DEPTH - 1;
	model->id.mdts = is(fault, "tiny") ? 1 : 4;
	model->id.ioccsz = htole32((64 + IN_CAPSULE) / 16);
	if (is(fault, "never"))
		model->slow_polls = ~0ULL;
	else if (is(fault, "changing"))
		model->log_changes = ~0ULL;
	else if (is(fault, "endless"))
		model->entries = ~0ULL;
	else if (is(fault, "ones"))
		memset(&model->ns, 0xff, sizeof(model->ns));
	else if (is(fault, "huge"))
		model->ns.nsze = ~0ULL;
	else if (is(fault, "zeros"))
		memset(&model->id, 0, sizeof(model->id));
	else if (is(fault, "escapes"))
		memcpy(model->id.mn, "\033[2J\a\n\"", 7);
}

static void open_site(const char *address, int port, char *text)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE | RAI_NUMERICHOST,
				       .ai_port_space = RDMA_PS_TCP }, *found;
	struct ibv_qp_init_attr attr = { .cap = { 4, 2 * DEPTH, 1, 1, 0 }, .sq_sig_all = 1 };
	struct site *site = calloc(1, sizeof(*site));
	char service[16];

	MUST(site);
	site->port = port;
	site->step = strsep(&text, ":");
	site->fault = strsep(&text, ":") ?: "";
	site->once = text;
	describe(&site->model, site->fault);
	snprintf(service, sizeof(service), "%d", port);
	MUST(!rdma_getaddrinfo(address, service, &hints, &found));
	MUST(!rdma_create_ep(&site->listener, found, NULL, &attr) &&
	     !rdma_listen(site->listener, 8));
	rdma_freeaddrinfo(found);
	start_thread(serve_site, site);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	sigaddset(&go_ahead, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go_ahead, NULL);
	MUST(argc > 3);
	for (int i = 3; i < argc; i++)
		open_site(argv[1], atoi(argv[2]) + i - 3, argv[i]);
	puts("ready");
	return pause();
}
