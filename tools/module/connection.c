// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netdb.h>

#include "base/fail.h"
#include "module/connection.h"

#define NAME_CHARACTERS	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

struct visit {
	connection_visitor *visitor;
	void *context;
};

const char *state_name(u32 state)
{
	static const char *const names[] = { "connecting", "live", "reconnecting", "closed" };

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

int connection_parse_name(const char *text, const char **name)
{
	size_t length;

	if (!strncmp(text, NODE_FOLDER, strlen(NODE_FOLDER)))
		text += strlen(NODE_FOLDER);
	length = strspn(text, NAME_CHARACTERS);
	*name = text;
	if (!length || length > KRIO_NAME_LEN || text[length] || strchr(".-", text[0]) ||
	    !strcmp(text, "control"))
		return fail(STATUS_MISUSE,
			    "'%s' cannot name a connection: use 1 to %d letters, digits, '.', '_' or '-', not starting with '.' or '-', and not 'control'",
			    text, KRIO_NAME_LEN);
	return 0;
}

int connection_optional_name(const struct command *command, const struct cli_args *args,
			     const char **name)
{
	int status = cli_expect(command, args, 0, 1);

	return status || !args->count ? status : connection_parse_name(args->words[0], name);
}

static struct sockaddr_storage numeric_address(const char *host, u16 port_number)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV }, *found;
	struct sockaddr_storage address = { };
	char port[8];

	snprintf(port, sizeof(port), "%u", port_number);
	if (!getaddrinfo(host, port, &hints, &found)) {
		memcpy(&address, found->ai_addr, found->ai_addrlen);
		freeaddrinfo(found);
	}
	return address;
}

struct sockaddr_storage rail_address(const struct rail *rail)
{
	return numeric_address(rail->address, rail->port);
}

static void read_rail(struct nlattr *nest, struct rail *rail)
{
	struct nlattr *attr[KRIO_A_RAIL_MAX + 1];

	*rail = (struct rail){ .numa_node = -1, .gid_index = -1, .ana_state = -1 };
	nla_parse_nested(attr, KRIO_A_RAIL_MAX, nest, NULL);
	attr_take_text(rail->address, attr[KRIO_A_RAIL_ADDRESS]);
	attr_take_text(rail->source, attr[KRIO_A_RAIL_SOURCE]);
	attr_take(rail->port, attr[KRIO_A_RAIL_PORT]);
	attr_take(rail->state, attr[KRIO_A_RAIL_STATE]);
	attr_take_text(rail->device, attr[KRIO_A_RAIL_DEVICE]);
	attr_take(rail->device_port, attr[KRIO_A_RAIL_DEVICE_PORT]);
	attr_take(rail->numa_node, attr[KRIO_A_RAIL_NUMA_NODE]);
	rail->soft = attr[KRIO_A_RAIL_SOFT];
	attr_take(rail->mtu, attr[KRIO_A_RAIL_MTU]);
	attr_take(rail->server_mtu, attr[KRIO_A_RAIL_SERVER_MTU]);
	attr_take(rail->gid_index, attr[KRIO_A_RAIL_GID_INDEX]);
	attr_take(rail->ana_state, attr[KRIO_A_RAIL_ANA_STATE]);
	attr_take(rail->queues, attr[KRIO_A_RAIL_QUEUES]);
	attr_take(rail->counters, attr[KRIO_A_RAIL_COUNTERS]);
	attr_take_text(rail->message, attr[KRIO_A_RAIL_MESSAGE]);
}

void rails_read(const struct netlink_reply *reply, struct rails *rails)
{
	struct nlattr *attr;
	int rest;

	rails->count = 0;
	nlmsg_for_each_attr(attr, reply->header, GENL_HDRLEN, rest)
		if (nla_type(attr) == KRIO_A_RAIL && rails->count < KRIO_MAX_RAILS)
			read_rail(attr, &rails->rail[rails->count++]);
}

static void read_settings(struct nlattr *const *attr, struct connection *connection)
{
	attr_take_text(connection->name, attr[KRIO_A_NAME]);
	attr_take(connection->protocol, attr[KRIO_A_PROTOCOL]);
	attr_take_text(connection->host_nqn, attr[KRIO_A_HOST_NQN]);
	connection->writable = attr[KRIO_A_WRITABLE];
	connection->temporary = attr[KRIO_A_TEMPORARY];
	connection->tos = attr[KRIO_A_TOS] ? nla_get_u8(attr[KRIO_A_TOS]) : -1;
	attr_take(connection->queues, attr[KRIO_A_QUEUES]);
	attr_take(connection->queue_depth, attr[KRIO_A_QUEUE_DEPTH]);
	attr_take(connection->keep_alive_ms, attr[KRIO_A_KEEP_ALIVE_MS]);
	attr_take(connection->io_timeout_ms, attr[KRIO_A_IO_TIMEOUT_MS]);
	attr_take(connection->fail_after_ms, attr[KRIO_A_FAIL_AFTER_MS]);
	attr_take(connection->spread, attr[KRIO_A_SPREAD]);
}

static void read_storage(struct nlattr *const *attr, struct connection *connection)
{
	attr_take_text(connection->nqn, attr[KRIO_A_SUBSYS_NQN]);
	attr_take(connection->nsid, attr[KRIO_A_NSID]);
	attr_take(connection->size, attr[KRIO_A_SIZE]);
	attr_take(connection->block_size, attr[KRIO_A_BLOCK_SIZE]);
	attr_take(connection->max_transfer, attr[KRIO_A_MAX_TRANSFER]);
	attr_take_text(connection->model, attr[KRIO_A_MODEL]);
	attr_take_text(connection->serial, attr[KRIO_A_SERIAL]);
	attr_take_text(connection->firmware, attr[KRIO_A_FIRMWARE]);
	attr_take(connection->uuid, attr[KRIO_A_UUID]);
}

static int read_connection(const struct netlink_reply *reply, void *context)
{
	struct connection *connection = context;

	memset(connection, 0, sizeof(*connection));
	read_settings(reply->attr, connection);
	read_storage(reply->attr, connection);
	attr_take(connection->state, reply->attr[KRIO_A_STATE]);
	attr_take(connection->reconnects, reply->attr[KRIO_A_RECONNECTS]);
	attr_take(connection->regions, reply->attr[KRIO_A_REGIONS]);
	attr_take(connection->pinned_bytes, reply->attr[KRIO_A_PINNED_BYTES]);
	rails_read(reply, &connection->rails);
	return 0;
}

static bool put_rail(struct nl_msg *request, const struct target_rail *rail)
{
	struct nlattr *nest = nla_nest_start(request, KRIO_A_RAIL | NLA_F_NESTED);

	return nest &&
	       !nla_put_string(request, KRIO_A_RAIL_ADDRESS, address_host(&rail->address).s) &&
	       !nla_put_u16(request, KRIO_A_RAIL_PORT, address_port(&rail->address)) &&
	       (rail->source.ss_family == AF_UNSPEC ||
		!nla_put_string(request, KRIO_A_RAIL_SOURCE, address_host(&rail->source).s)) &&
	       !nla_nest_end(request, nest);
}

static bool put_if_set(struct nl_msg *request, int type, u32 value)
{
	return !value || !nla_put_u32(request, type, value);
}

static bool put_target(struct nl_msg *request, const struct target *target,
		       const struct connect_options *options)
{
	for (u32 i = 0; i < target->rail_count; i++)
		if (!put_rail(request, &target->rails[i]))
			return false;
	if (target->kind == TARGET_MEM)
		return !nla_put_u32(request, KRIO_A_PROTOCOL, KRIO_PROTOCOL_MEM);
	return !nla_put_string(request, KRIO_A_HOST_NQN, options->host_nqn) &&
	       !nla_put(request, KRIO_A_HOST_ID, sizeof(options->host_id), options->host_id) &&
	       (!target->nqn[0] || !nla_put_string(request, KRIO_A_SUBSYS_NQN, target->nqn)) &&
	       put_if_set(request, KRIO_A_NSID, target->nsid);
}

static bool put_options(struct nl_msg *request, const struct connect_options *options)
{
	return (!options->writable || !nla_put_flag(request, KRIO_A_WRITABLE)) &&
	       (options->tos < 0 || !nla_put_u8(request, KRIO_A_TOS, (u8)options->tos)) &&
	       put_if_set(request, KRIO_A_QUEUES, options->queues) &&
	       put_if_set(request, KRIO_A_QUEUE_DEPTH, options->queue_depth) &&
	       put_if_set(request, KRIO_A_KEEP_ALIVE_MS, options->keep_alive_ms) &&
	       put_if_set(request, KRIO_A_IO_TIMEOUT_MS, options->io_timeout_ms) &&
	       put_if_set(request, KRIO_A_FAIL_AFTER_MS, options->fail_after_ms) &&
	       put_if_set(request, KRIO_A_SPREAD, options->spread);
}

int connection_create(struct module *module, const char *name, const struct target *target,
		      const struct connect_options *options, bool temporary,
		      struct connection *connection)
{
	struct nl_msg *request = netlink_request(&module->netlink, KRIO_CMD_CONNECT, 0, name);
	int status;

	if (!request || !put_target(request, target, options) || !put_options(request, options) ||
	    (temporary && nla_put_u32(request, KRIO_A_OWNER_FD, module->control))) {
		nlmsg_free(request);
		return fail_no_memory();
	}
	status = netlink_call(&module->netlink, request, read_connection, connection);
	if (status)
		fail_prefix("cannot connect to %s: ", target->text);
	if (module->netlink.error == ENODEV)
		fail_append_rdma_interfaces();
	return status;
}

int connection_call(struct module *module, u8 command, const char *name, netlink_reader *reader,
		    void *context)
{
	struct netlink *netlink = &module->netlink;
	bool failed_before = fail_message()[0];

	if (module_present(module)) {
		int status = netlink_call(netlink, netlink_request(netlink, command, 0, name),
					  reader, context);

		if (netlink->error != ENOENT)
			return status;
		if (!failed_before)
			fail_clear();
	}
	return fail(STATUS_CANNOT, "there is no connection named %s; 'krio show' lists them", name);
}

int connection_destroy(struct module *module, const char *name)
{
	return connection_call(module, KRIO_CMD_DISCONNECT, name, NULL, NULL);
}

int connection_get(struct module *module, const char *name, struct connection *connection)
{
	return connection_call(module, KRIO_CMD_CONN_GET, name, read_connection, connection);
}

static int visit_one(const struct netlink_reply *reply, void *context)
{
	const struct visit *visit = context;
	struct connection connection;

	read_connection(reply, &connection);
	return visit->visitor(&connection, visit->context);
}

int connection_each(struct module *module, const char *name, connection_visitor *visitor,
		    void *context)
{
	struct netlink *netlink = &module->netlink;
	struct visit visit = { visitor, context };

	if (name)
		return connection_call(module, KRIO_CMD_CONN_GET, name, visit_one, &visit);
	if (!module_present(module))
		return 0;
	return netlink_call(netlink, netlink_request(netlink, KRIO_CMD_CONN_GET, NLM_F_DUMP, NULL),
			    visit_one, &visit);
}

int connection_as_target(struct target *target, struct connect_options *options)
{
	struct connection connection;
	struct module module;
	int status = module_open(&module);

	if (status)
		return status;
	status = connection_get(&module, target->name, &connection);
	module_close(&module);
	if (status)
		return status;
	if (options->writable && !connection.writable)
		return fail_read_only(target->name);
	target->kind = connection.protocol == KRIO_PROTOCOL_MEM ? TARGET_MEM : TARGET_NVME;
	target->nsid = connection.nsid;
	memcpy(target->nqn, connection.nqn, sizeof(target->nqn));
	target->rail_count = connection.rails.count;
	for (u32 i = 0; i < target->rail_count; i++) {
		target->rails[i].address = rail_address(&connection.rails.rail[i]);
		target->rails[i].source = numeric_address(connection.rails.rail[i].source, 0);
	}
	options->tos = connection.tos;
	options->spread = connection.spread;
	options->queue_depth = connection.queue_depth;
	options->keep_alive_ms = connection.keep_alive_ms;
	options->io_timeout_ms = connection.io_timeout_ms;
	options->host_nqn_option = connection.host_nqn[0] ? connection.host_nqn : NULL;
	status = identity_resolve(options);
	options->host_nqn_option = NULL;
	return status;
}

/* A rail keeps its latest fault for good, so having one proves nothing. */
const struct rail *connection_blame(const struct connection *before, const struct connection *now)
{
	bool disturbed = now->reconnects != before->reconnects || before->state != KRIO_STATE_LIVE;
	const struct rail *suspect = NULL;
	u32 suspects = 0;

	for (u32 i = 0; i < now->rails.count; i++) {
		const struct rail *rail = &now->rails.rail[i];

		if (!rail->message[0])
			continue;
		if (strcmp(rail->message, before->rails.rail[i].message))
			return rail;
		suspect = rail;
		suspects++;
	}
	return now->state != KRIO_STATE_LIVE || (disturbed && suspects == 1) ? suspect : NULL;
}

int fail_read_only(const char *name)
{
	return fail(STATUS_CANNOT, "the connection %s is read-only; to write, connect with --writable",
		    name);
}
