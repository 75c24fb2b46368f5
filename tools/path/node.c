// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <libkrio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/fail.h"
#include "limits/port.h"
#include "path/buffer.h"
#include "path/node.h"

static void describe(const struct connection *connection, struct endpoint *endpoint)
{
	endpoint->size = connection->size;
	endpoint->block_size = connection->block_size;
	endpoint->max_transfer = connection->max_transfer;
	endpoint->max_threads = connection->queues;
	endpoint->nsid = connection->nsid;
	TEXT_COPY(endpoint->nqn, connection->nqn);
	TEXT_COPY(endpoint->model, connection->model);
	TEXT_COPY(endpoint->serial, connection->serial);
	TEXT_COPY(endpoint->firmware, connection->firmware);
	memcpy(endpoint->uuid, connection->uuid, sizeof(endpoint->uuid));
	endpoint->rail_count = connection->rails.count;
	for (u32 i = 0; i < connection->rails.count; i++) {
		const struct rail *rail = &connection->rails.rail[i];

		endpoint->rails[i] = (struct endpoint_rail){
			.port = rail->device_port,
			.numa_node = rail->numa_node,
			.mtu = rail->mtu,
			.server_mtu = rail->server_mtu,
			.gid_index = rail->gid_index,
			.address = rail_address(rail),
		};
		TEXT_COPY(endpoint->rails[i].device, rail->device);
		endpoint->soft |= rail->soft;
		endpoint->relaxed_ordering |= device_relaxes_ordering(rail->device);
	}
}

static int make_temporary(struct node *node, const struct target *target,
			  const struct connect_options *options, struct connection *connection)
{
	u32 unique = 0;
	int status;

	/* Process ids repeat between containers, and one process may have several. */
	if (getrandom(&unique, sizeof(unique), 0) < 0)
		return fail(STATUS_CANNOT, "cannot make up a name for the connection: %m");
	snprintf(node->name, sizeof(node->name), "run-%d-%08x", getpid(), unique);
	status = module_borrow(&node->module);
	if (!status)
		status = connection_create(&node->module, node->name, target, options, true,
					   connection);
	node->temporary = !status;
	return status;
}

static int find_named(struct node *node, const struct target *target, struct connection *connection)
{
	int status;

	TEXT_COPY(node->name, target->name);
	status = module_open(&node->module);
	return status ? status : connection_get(&node->module, node->name, connection);
}

int node_open_file(const struct node *node, int *fd)
{
	*fd = krio_open(node->name, node->writable ? O_RDWR : O_RDONLY);
	if (*fd == -EROFS)
		return fail_read_only(node->name);
	if (*fd < 0)
		return fail(STATUS_CANNOT, "cannot open /dev/krio/%s: %s%s", node->name,
			    strerror(-*fd), *fd == -EACCES ? "; run as root or in its group" : "");
	return 0;
}

int node_open(const struct path *path, const struct target *target,
	      const struct connect_options *options, struct session **session)
{
	struct connection connection;
	struct node *node = malloc(sizeof(*node));
	int status;

	if (!node)
		return fail_no_memory();
	*node = (struct node){ .session.path = path, .module.control = -1, .fd = -1,
			       .writable = options->writable };
	if (target->kind == TARGET_CONNECTION)
		status = find_named(node, target, &connection);
	else
		status = make_temporary(node, target, options, &connection);
	if (!status)
		status = node_open_file(node, &node->fd);
	if (status) {
		node_close(&node->session);
		return status;
	}
	describe(&connection, &node->session.endpoint);
	*session = &node->session;
	return 0;
}

void node_close(struct session *session)
{
	struct node *node = node_of(session);

	if (node->fd >= 0)
		close(node->fd);
	/* Closing the module would end it too, but without waiting. */
	if (node->temporary)
		connection_destroy(&node->module, node->name);
	module_close(&node->module);
	free(node);
}

/*
 * A call on the node would take a queue for good, and a round may need them all.
 * So one is made only after ENOSPC, when it can share one that such calls have.
 */
static int do_untimed(const struct node *node, int region, u64 offset, u32 length)
{
	struct krio_ioq *queue;
	int err = krio_ioq_create(node->fd, 1, 0, &queue);

	if (!err) {
		err = length ? krio_read(queue, region, 0, length, offset) : krio_flush(queue);
		krio_ioq_destroy(queue);
	}
	return err;
}

static int read_pinned(const struct node *node, const struct buffer *buffer, u64 offset, u32 length)
{
	int err, region = krio_register_memory(node->fd, buffer->data, length, KRIO_REGION_READ);

	if (region < 0)
		return fail_register(buffer, 1, -region);
	err = do_untimed(node, region, offset, length);
	if (err == -ENOSPC)
		err = pread(node->fd, buffer->data, length, (off_t)offset) == length ? 0 : -EIO;
	krio_unregister(node->fd, region);
	if (err)
		return fail(STATUS_FAULT, "cannot read %u bytes at offset %llu: %s", length, offset,
			    strerror(-err));
	return 0;
}

int node_read(struct session *session, void *data, u64 offset, u32 length)
{
	const struct buffer_choice host = { };
	struct buffer aligned;
	int status = buffer_alloc(&host, length, -1, &aligned);

	if (!status)
		status = read_pinned(node_of(session), &aligned, offset, length);
	if (!status)
		memcpy(data, aligned.data, length);
	buffer_free(&aligned);
	return status;
}

int node_flush(struct session *session)
{
	const struct node *node = node_of(session);
	int err = do_untimed(node, 0, 0, 0);

	if (err == -ENOSPC)
		err = fsync(node->fd) ? -errno : 0;
	return err ? fail(STATUS_FAULT, "the server did not flush its cache: %s", strerror(-err)) : 0;
}

/* A wrong byte, or a server's refusal, is no fault of a rail. */
static bool lost_io(const struct round *round)
{
	for (u32 i = 0; i < round->load.threads; i++) {
		const struct krio_outcome *outcome = &round->lanes[i].outcome;

		if (outcome->error && outcome->error != -EBADMSG && !outcome->error_status)
			return true;
	}
	return false;
}

int node_begin_round(struct node *node)
{
	int status = connection_get(&node->module, node->name, &node->before);

	node->after = node->before;
	return status;
}

void node_end_round(struct node *node, struct round *round)
{
	const struct rail *rail;

	/* If somebody has disconnected it, this leaves the message that says so. */
	if (connection_get(&node->module, node->name, &node->after))
		return;
	round->reconnects = node->after.reconnects - node->before.reconnects;
	rail = connection_blame(&node->before, &node->after);
	if (rail && lost_io(round))
		fail_record("%s", rail->message);
}

int node_run_workers(struct session *session, struct round *round, const struct worker_ops *ops)
{
	int status = node_begin_round(node_of(session));

	if (!status)
		status = workers_run(session, round, ops);
	if (!status)
		node_end_round(node_of(session), round);
	return status;
}

int node_register(const struct round *round, const struct buffer *buffer, int fd, int *region)
{
	u32 access = krio_workload_access(&round->load);
	int status = buffer_require_direct(buffer);

	if (status)
		return status;
	if (buffer->dmabuf >= 0)
		*region = krio_register_dmabuf(fd, buffer->dmabuf, 0, buffer->size, access);
	else
		*region = krio_register_memory(fd, buffer->data, buffer->size, access);
	return *region < 0 ? fail_register(buffer, round->load.threads, -*region) : 0;
}

/* A server that refuses a queue as it did before leaves no trace but the old message. */
static void append_rail_faults(const struct node *node, const struct connection *now, int error)
{
	const struct rail *blamed = connection_blame(&node->before, now);
	bool local = error == ENOMEM || error == EINTR || error == EMFILE;

	for (const struct rail *rail = now->rails.rail; rail < now->rails.rail + now->rails.count;
	     rail++)
		if (blamed ? rail == blamed : !local && rail->message[0])
			fail_append("; a rail's latest fault: %s", rail->message);
}

/* Any thread may come here, so it has a socket of its own. */
int node_fail_queues(const struct node *node, const struct round *round, int error)
{
	struct connection now;
	struct module module;

	if (error == ENOSPC)
		return fail(STATUS_CANNOT,
			    "fewer than %u of the connection's %u queues are free; use fewer threads, or connect with more --queues",
			    round->load.threads, node->session.endpoint.max_threads);
	if (fail_message()[0])
		return STATUS_CANNOT;
	fail_record("cannot get a queue for each thread: %s", strerror(error));
	if (!module_open(&module)) {
		if (!connection_get(&module, node->name, &now))
			append_rail_faults(node, &now, error);
		module_close(&module);
	}
	return STATUS_CANNOT;
}
