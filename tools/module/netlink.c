// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netlink/genl/ctrl.h>
#include <unistd.h>

#include "base/fail.h"
#include "core/text.h"
#include "module/netlink.h"

/* Room for the largest reply and its acknowledgment, or for a burst of events. */
#define RECEIVE_BUFFER (1 << 20)

struct call {
	netlink_reader *reader;
	void *context;
	u32 sequence;
	int status;
	int error;
	bool finished;
	char reason[MODULE_MESSAGE_SIZE];
};

void attr_copy_text(char *text, size_t size, const struct nlattr *attr)
{
	if (!attr)
		return;
	nla_strlcpy(text, attr, size);
	krio_tame_text(text);
}

bool netlink_resolve(struct netlink *netlink)
{
	netlink->family = -1;
	/* Asking for an unknown family would have the kernel try to load it. */
	if (!access("/sys/module/" KRIO_FAMILY_NAME, F_OK))
		netlink->family = genl_ctrl_resolve(netlink->socket, KRIO_FAMILY_NAME);
	return netlink->family >= 0;
}

int netlink_open(struct netlink *netlink)
{
	int on = 1, err;

	*netlink = (struct netlink){ .socket = nl_socket_alloc() };
	if (!netlink->socket)
		return fail_no_memory();
	err = genl_connect(netlink->socket);
	if (err) {
		netlink_close(netlink);
		return fail(STATUS_CANNOT, "cannot open a netlink socket: %s", nl_geterror(err));
	}
	nl_socket_enable_msg_peek(netlink->socket);
	nl_socket_set_buffer_size(netlink->socket, RECEIVE_BUFFER, 0);
	setsockopt(nl_socket_get_fd(netlink->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(netlink->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	netlink_resolve(netlink);
	return 0;
}

void netlink_close(struct netlink *netlink)
{
	nl_socket_free(netlink->socket);
	netlink->socket = NULL;
}

struct nl_msg *netlink_request(const struct netlink *netlink, u8 command, int flags,
			       const char *name)
{
	struct nl_msg *request = nlmsg_alloc();

	if (request &&
	    genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, netlink->family, 0, flags, command,
			KRIO_FAMILY_VERSION) &&
	    (!name || !nla_put_string(request, KRIO_A_NAME, name)))
		return request;
	nlmsg_free(request);
	return NULL;
}

int netlink_parse(struct nl_msg *message, struct netlink_reply *reply)
{
	reply->header = nlmsg_hdr(message);
	if (genlmsg_parse(reply->header, 0, reply->attr, KRIO_A_MAX, NULL))
		return fail(STATUS_CANNOT, "the module sent a malformed netlink message");
	return 0;
}

/* After a failure the remaining replies are skipped, so that the socket stays usable. */
static int on_reply(struct nl_msg *message, void *context)
{
	struct call *call = context;
	struct netlink_reply reply;

	if (!call->status)
		call->status = netlink_parse(message, &reply);
	if (call->status)
		return NL_SKIP;
	attr_take_text(call->reason, reply.attr[KRIO_A_MESSAGE]);
	if (call->reader)
		call->status = call->reader(&reply, call->context);
	return NL_OK;
}

static int on_end(struct nl_msg *message, void *context)
{
	((struct call *)context)->finished = true;
	return NL_STOP;
}

/* A reply's message, where one came first, says more than the acknowledgment's. */
static int on_error(struct sockaddr_nl *peer, struct nlmsgerr *error, void *context)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN);
	struct call *call = context;

	if (!call->reason[0] && header->nlmsg_flags & NLM_F_ACK_TLVS)
		attr_take_text(call->reason,
			       nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG));
	call->error = -error->error;
	call->finished = true;
	return NL_SKIP;
}

/* A call that could not send or receive leaves a gap in the sequence, or its replies. */
static int on_sequence(struct nl_msg *message, void *context)
{
	return nlmsg_hdr(message)->nlmsg_seq == ((struct call *)context)->sequence ? NL_OK : NL_SKIP;
}

static int exchange(struct nl_sock *socket, struct nl_msg *request, struct call *call)
{
	struct nl_cb *callbacks = nl_cb_alloc(NL_CB_DEFAULT);
	int err;

	if (!callbacks)
		return -NLE_NOMEM;
	nl_cb_set(callbacks, NL_CB_SEQ_CHECK, NL_CB_CUSTOM, on_sequence, call);
	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_reply, call);
	nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_end, call);
	nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, on_end, call);
	nl_cb_err(callbacks, NL_CB_CUSTOM, on_error, call);
	err = nl_send_auto(socket, request);
	call->sequence = nlmsg_hdr(request)->nlmsg_seq;
	while (err >= 0 && !call->finished)
		err = nl_recvmsgs(socket, callbacks);
	nl_cb_put(callbacks);
	return err;
}

int netlink_call(struct netlink *netlink, struct nl_msg *request, netlink_reader *reader,
		 void *context)
{
	struct call call = { .reader = reader, .context = context };
	int err = request ? exchange(netlink->socket, request, &call) : -NLE_NOMEM;

	nlmsg_free(request);
	netlink->error = call.error;
	if (call.reason[0] && call.error)
		return fail(STATUS_CANNOT, "%s", call.reason);
	if (call.error == EPERM)
		return fail(STATUS_CANNOT, "this needs CAP_SYS_ADMIN; run it as root");
	if (call.error)
		return fail(STATUS_CANNOT, "the module refused: %s", strerror(call.error));
	if (err < 0)
		return fail(STATUS_CANNOT, "cannot talk to the module: %s", nl_geterror(err));
	return call.status;
}
