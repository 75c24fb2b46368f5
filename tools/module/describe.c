// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <uuid.h>

#include "base/units.h"
#include "module/describe.h"

static const char *protocol_name(const struct connection *connection)
{
	return connection->protocol == KRIO_PROTOCOL_MEM ? "mem" : "nvme";
}

static const char *spread_name(const struct connection *connection)
{
	return spread_names[connection->spread == KRIO_SPREAD_NUMA];
}

static const char *access_name(const struct connection *connection)
{
	return connection->writable ? "writable" : "read-only";
}

static const char *ana_name(s32 state)
{
	switch (state) {
	case -1:
		return NULL;
	case 1:
		return "optimized";
	case 2:
		return "non-optimized";
	case 3:
		return "inaccessible";
	case 4:
		return "persistent-loss";
	case 15:
		return "change";
	}
	return "unknown";
}

struct address_text rail_name(const struct rail *rail)
{
	struct sockaddr_storage address = rail_address(rail);

	return address_format(&address);
}

static void put_known_text(json_object *object, const char *key, const char *text)
{
	json_put_string(object, key, text[0] ? text : NULL);
}

static void put_known(json_object *object, const char *key, s64 value, bool known)
{
	if (known)
		json_put_int(object, key, value);
	else
		json_put_string(object, key, NULL);
}

void counters_to_json(const struct krio_counters *counters, json_object *object)
{
	json_object *member = json_put_object(object, "counters");

	json_put_u64(member, "commands", counters->commands);
	json_put_u64(member, "bytes", counters->bytes);
	json_put_u64(member, "doorbells", counters->doorbells);
	json_put_u64(member, "completions", counters->completions);
	json_put_u64(member, "sleeps", counters->sleeps);
	json_put_u64(member, "retries", counters->retries);
}

static void rail_to_json(const struct rail *rail, json_object *object)
{
	json_put_string(object, "address", rail_name(rail).s);
	put_known_text(object, "source", rail->source);
	json_put_string(object, "state", state_name(rail->state));
	put_known_text(object, "device", rail->device);
	put_known(object, "port", rail->device_port, rail->device[0]);
	put_known(object, "numa_node", rail->numa_node, rail->numa_node >= 0);
	json_put_bool(object, "soft", rail->soft);
	put_known(object, "mtu", rail->mtu, rail->mtu);
	put_known(object, "server_mtu", rail->server_mtu, rail->server_mtu);
	put_known(object, "gid_index", rail->gid_index, rail->gid_index >= 0);
	json_put_string(object, "ana_state", ana_name(rail->ana_state));
	json_put_u64(object, "queues", rail->queues);
	counters_to_json(&rail->counters, object);
	put_known_text(object, "message", rail->message);
}

void rails_to_json(const struct rails *rails, json_object *object)
{
	json_object *array = json_put_array(object, "rails");

	for (u32 i = 0; i < rails->count; i++)
		rail_to_json(&rails->rail[i], json_append_object(array));
}

static void storage_to_json(const struct connection *connection, json_object *object)
{
	char uuid[UUID_STR_LEN];

	uuid_unparse(connection->uuid, uuid);
	put_known_text(object, "nqn", connection->nqn);
	put_known(object, "nsid", connection->nsid, connection->nsid);
	json_put_u64(object, "size", connection->size);
	json_put_u64(object, "block_size", connection->block_size);
	json_put_u64(object, "max_transfer", connection->max_transfer);
	put_known_text(object, "model", connection->model);
	put_known_text(object, "serial", connection->serial);
	put_known_text(object, "firmware", connection->firmware);
	json_put_string(object, "uuid", uuid_is_null(connection->uuid) ? NULL : uuid);
}

void connection_to_json(const struct connection *connection, json_object *object)
{
	char node[sizeof(NODE_FOLDER) + KRIO_NAME_LEN];

	snprintf(node, sizeof(node), NODE_FOLDER "%s", connection->name);
	json_put_string(object, "name", connection->name);
	json_put_string(object, "node", node);
	json_put_string(object, "protocol", protocol_name(connection));
	json_put_string(object, "state", state_name(connection->state));
	json_put_bool(object, "writable", connection->writable);
	json_put_bool(object, "temporary", connection->temporary);
	storage_to_json(connection, object);
	put_known_text(object, "host_nqn", connection->host_nqn);
	put_known(object, "tos", connection->tos, connection->tos >= 0);
	json_put_u64(object, "queues", connection->queues);
	json_put_u64(object, "queue_depth", connection->queue_depth);
	json_put_u64(object, "keep_alive_ms", connection->keep_alive_ms);
	json_put_u64(object, "io_timeout_ms", connection->io_timeout_ms);
	json_put_u64(object, "fail_after_ms", connection->fail_after_ms);
	json_put_string(object, "spread", spread_name(connection));
	json_put_u64(object, "reconnects", connection->reconnects);
	json_put_u64(object, "regions", connection->regions);
	json_put_u64(object, "pinned_bytes", connection->pinned_bytes);
	rails_to_json(&connection->rails, object);
}

void connection_columns(struct table *table)
{
	TABLE_START(table, "NAME", "STATE", ">SIZE", ">BLOCK", "ACCESS", ">RAILS", ">PINNED",
		    "TARGET");
}

void connection_row(struct table *table, const struct connection *connection)
{
	u32 live = 0;

	for (u32 i = 0; i < connection->rails.count; i++)
		live += connection->rails.rail[i].state == KRIO_STATE_LIVE;
	table_cell(table, "%s", connection->name);
	table_cell(table, "%s", state_name(connection->state));
	table_cell(table, "%s", format_size(connection->size).s);
	table_cell(table, "%s", format_size(connection->block_size).s);
	table_cell(table, "%s", access_name(connection));
	table_cell(table, "%u/%u", live, connection->rails.count);
	table_cell(table, "%s", format_size(connection->pinned_bytes).s);
	table_cell(table, "%s://%s%s%s", protocol_name(connection),
		   rail_name(&connection->rails.rail[0]).s, connection->nqn[0] ? "/" : "",
		   connection->nqn);
}

static void known_cell(struct table *table, int value, bool known)
{
	table_cell(table, known ? "%d" : "-", value);
}

static void rail_row(struct table *table, const struct rail *rail)
{
	const char *ana = ana_name(rail->ana_state);

	table_cell(table, "%s", rail_name(rail).s);
	table_cell(table, "%s", state_name(rail->state));
	table_cell(table, rail->device[0] ? "%s/%u%s" : "-", rail->device, rail->device_port,
		   rail->soft ? " (software)" : "");
	table_cell(table, "%s", rail->source[0] ? rail->source : "-");
	known_cell(table, rail->gid_index, rail->gid_index >= 0);
	table_cell(table, "%s", rail->mtu ? format_mtu(rail->mtu, rail->server_mtu).s : "-");
	known_cell(table, rail->numa_node, rail->numa_node >= 0);
	table_cell(table, "%s", ana ? ana : "-");
	table_cell(table, "%u", rail->queues);
}

static int print_rails(const struct rails *rails)
{
	struct table table;
	int status;

	TABLE_START(&table, "RAIL", "STATE", "DEVICE", "SOURCE", ">GID", ">MTU", ">NUMA", "ANA",
		    ">QUEUES");
	for (u32 i = 0; i < rails->count; i++)
		rail_row(&table, &rails->rail[i]);
	status = table_print(&table);
	for (u32 i = 0; i < rails->count; i++)
		if (rails->rail[i].message[0])
			printf("Latest fault of %s: %s\n", rail_name(&rails->rail[i]).s,
			       rails->rail[i].message);
	return status;
}

static void print_nvme(const struct connection *connection)
{
	printf("  subsystem   %s, namespace %u\n", connection->nqn, connection->nsid);
	printf("  server      %s, serial %s, firmware %s\n", connection->model, connection->serial,
	       connection->firmware);
	printf("  host        %s\n", connection->host_nqn);
}

int connection_print(const struct connection *connection)
{
	printf(NODE_FOLDER "%s: %s, %s, %s%s\n", connection->name, protocol_name(connection),
	       state_name(connection->state), access_name(connection),
	       connection->temporary ? ", temporary" : "");
	printf("  size        %s in blocks of %s, up to %s a command\n",
	       format_size(connection->size).s, format_size(connection->block_size).s,
	       format_size(connection->max_transfer).s);
	if (connection->protocol == KRIO_PROTOCOL_NVME)
		print_nvme(connection);
	printf("  queues      up to %u of depth %u, spread %s\n", connection->queues,
	       connection->queue_depth, spread_name(connection));
	if (connection->tos >= 0)
		printf("  tos         %d\n", connection->tos);
	printf("  timeouts    keep-alive %g s, I/O %g s, fail after %g s\n",
	       connection->keep_alive_ms / 1e3, connection->io_timeout_ms / 1e3,
	       connection->fail_after_ms / 1e3);
	printf("  pinned      %s in %u regions\n", format_size(connection->pinned_bytes).s,
	       connection->regions);
	printf("  reconnects  %llu\n\n", connection->reconnects);
	return print_rails(&connection->rails);
}
