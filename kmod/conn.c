// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/xarray.h>

#include "conn.h"
#include "netlink.h"
#include "node.h"
#include "pool.h"
#include "qp.h"

/*
 * By minor number, from before a connection is made until it is gone, so that
 * its name stays taken. Minors are not reused soon, so that a node that is
 * being opened cannot come to mean other storage.
 */
static DEFINE_XARRAY_ALLOC1(conns);
static DEFINE_MUTEX(conns_lock);
static u32 conn_count, next_minor;

static void release(struct kref *kref)
{
	struct krio_conn *conn = container_of(kref, struct krio_conn, kref);
	u32 i;

	for (i = 0; i < conn->shared_count; i++)
		krio_channel_free(conn->shared[i]);
	for (i = 0; i < conn->rail_count; i++)
		krio_rail_free(conn->rails[i]);
	kvfree(conn->stats);
	kvfree(conn->by_cpu);
	kfree(conn);
}

void krio_conn_put(struct krio_conn *conn)
{
	kref_put(&conn->kref, release);
}

struct krio_conn *krio_conn_alloc(void)
{
	struct krio_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return NULL;
	kref_init(&conn->kref);
	mutex_init(&conn->lock);
	mutex_init(&conn->hold_lock);
	INIT_LIST_HEAD(&conn->channels);
	INIT_LIST_HEAD(&conn->regions);
	INIT_DELAYED_WORK(&conn->attach_work, krio_pool_attach_work);
	conn->by_cpu = kvcalloc(nr_cpu_ids, sizeof(*conn->by_cpu), GFP_KERNEL);
	conn->stats = kvcalloc(KRIO_DIRECTIONS, sizeof(*conn->stats), GFP_KERNEL);
	if (conn->by_cpu && conn->stats)
		return conn;
	krio_conn_put(conn);
	return NULL;
}

struct krio_rail *krio_conn_add_rail(struct krio_conn *conn)
{
	struct krio_rail *rail = krio_rail_alloc(conn, conn->rail_count);

	if (rail)
		conn->rails[conn->rail_count++] = rail;
	return rail;
}

static struct krio_conn *find(const char *name) __must_hold(&conns_lock)
{
	struct krio_conn *conn;
	unsigned long minor;

	xa_for_each(&conns, minor, conn)
		if (!strcmp(conn->name, name))
			return conn;
	return NULL;
}

static struct krio_conn *get_if_open(struct krio_conn *conn) __must_hold(&conns_lock)
{
	if (!conn || !conn->open)
		return NULL;
	kref_get(&conn->kref);
	return conn;
}

struct krio_conn *krio_conn_by_name(const char *name)
{
	struct krio_conn *conn;

	mutex_lock(&conns_lock);
	conn = get_if_open(find(name));
	mutex_unlock(&conns_lock);
	return conn;
}

struct krio_conn *krio_conn_by_minor(u32 minor)
{
	struct krio_conn *conn;

	mutex_lock(&conns_lock);
	conn = get_if_open(xa_load(&conns, minor));
	mutex_unlock(&conns_lock);
	return conn;
}

/* The first from *@minor on, which is moved to it. */
struct krio_conn *krio_conn_next(unsigned long *minor)
{
	struct krio_conn *conn;

	mutex_lock(&conns_lock);
	xa_for_each_start(&conns, *minor, conn, *minor)
		if (get_if_open(conn))
			break;
	mutex_unlock(&conns_lock);
	return conn;
}

static int reserve(struct krio_conn *conn, struct krio_fault *fault)
{
	int error = 0;

	mutex_lock(&conns_lock);
	if (find(conn->name))
		error = krio_fault(fault, -EEXIST,
				   "a connection named %s exists; disconnect it, or choose another name",
				   conn->name);
	else if (conn_count == KRIO_MAX_CONNECTIONS)
		error = krio_fault(fault, -EMFILE, "there are %u connections, which is the limit",
				   conn_count);
	else if (xa_alloc_cyclic(&conns, &conn->minor, conn, XA_LIMIT(1, MINORMASK), &next_minor,
				 GFP_KERNEL) < 0)
		error = krio_fault(fault, -ENOMEM, "out of memory");
	else
		conn_count++;
	mutex_unlock(&conns_lock);
	return error;
}

/* Ends all I/O and frees the name. Open files keep a connection that only fails. */
static void shut_down(struct krio_conn *conn)
{
	struct krio_channel *channel;
	u32 i;

	mutex_lock(&conn->lock);
	conn->closed = true;
	list_for_each_entry(channel, &conn->channels, node)
		krio_channel_cancel(channel, -ENODEV);
	mutex_unlock(&conn->lock);
	for (i = 0; i < conn->rail_count; i++)
		krio_rail_close(conn->rails[i]);
	cancel_delayed_work_sync(&conn->attach_work);

	mutex_lock(&conns_lock);
	xa_erase(&conns, conn->minor);
	conn_count--;
	mutex_unlock(&conns_lock);
}

/* Takes in what a rail found on its first association. The first one says which storage. */
void krio_conn_learn(struct krio_conn *conn, const struct krio_rail *rail)
{
	lockdep_assert_held(&conn->lock);
	if (!conn->identity.size) {
		conn->identity = rail->ctrl->identity;
		conn->config.nsid = conn->identity.nsid;
		conn->numa_node = rail->numa_node;
		conn->soft = krio_device_is_soft(rail->device);
	}
	conn->queues = min_not_zero(conn->queues, rail->ctrl->queues);
	conn->queue_depth = min_not_zero(conn->queue_depth, rail->ctrl->queue_depth);
	conn->max_transfer = min_not_zero(conn->max_transfer, rail->ctrl->max_transfer);
	conn->mr_pages = min_not_zero(conn->mr_pages, rail->limits.mr_pages);
}

/* Every rail must connect, but one that ANA bars for now may stand by. */
static int connect_rails(struct krio_conn *conn, struct krio_fault *fault)
{
	u32 standing_by = 0, i;

	if (conn->config.protocol == KRIO_PROTOCOL_NVME && !conn->config.subsys_nqn[0] &&
	    krio_rail_discover(conn->rails[0], fault))
		return fault->error;
	for (i = 0; i < conn->rail_count; i++) {
		int error = krio_rail_connect(conn->rails[i], fault);
		size_t length = strlen(fault->text);

		if (error == -EHOSTDOWN && ++standing_by < conn->rail_count) {
			krio_rail_retry(conn->rails[i], fault);
			krio_fault_clear(fault);
		} else if (error) {
			if (conn->rail_count > 1)
				scnprintf(fault->text + length, sizeof(fault->text) - length,
					  " (rail %pISpc)", &conn->rails[i]->address);
			return error;
		}
	}
	return 0;
}

static void announce(struct krio_conn *conn, const char *message)
{
	mutex_lock(&conn->lock);
	krio_netlink_event(conn, NULL, message);
	mutex_unlock(&conn->lock);
}

int krio_conn_open(struct krio_conn *conn, struct krio_fault *fault)
{
	int error = reserve(conn, fault);

	if (error)
		return error;
	error = connect_rails(conn, fault);
	if (error)
		goto shut_down;

	/* Whoever sees the node waits here until it can be opened. */
	mutex_lock(&conns_lock);
	error = krio_node_add(conn);
	if (!error) {
		kref_get(&conn->kref);
		conn->open = true;
	}
	mutex_unlock(&conns_lock);
	if (!error) {
		announce(conn, "connected");
		return 0;
	}
	fault->step = "making the device node";
	krio_fault_record(fault, error, "error %d", error);
shut_down:
	shut_down(conn);
	return error;
}

/* The caller has a reference. Only the first to come does anything. */
void krio_conn_close(struct krio_conn *conn)
{
	bool first;

	mutex_lock(&conns_lock);
	first = conn->open;
	conn->open = false;
	mutex_unlock(&conns_lock);
	if (!first)
		return;
	krio_node_remove(conn);
	shut_down(conn);
	announce(conn, "disconnected");
	krio_conn_put(conn);
}

void krio_conn_close_all(void)
{
	struct krio_conn *conn;
	unsigned long minor = 0;

	while ((conn = krio_conn_next(&minor))) {
		krio_conn_close(conn);
		krio_conn_put(conn);
	}
}

enum krio_state krio_conn_state(const struct krio_conn *conn)
{
	u32 i;

	if (conn->closed)
		return KRIO_STATE_CLOSED;
	for (i = 0; i < conn->rail_count; i++)
		if (conn->rails[i]->state == KRIO_STATE_LIVE)
			return KRIO_STATE_LIVE;
	return KRIO_STATE_RECONNECTING;
}

/* Adds the connection's to @stats, unless that is NULL, and updates the rails' counters. */
void krio_conn_sum_stats(struct krio_conn *conn, struct krio_stats *stats)
{
	struct krio_channel *channel;
	int i;

	for (i = 0; stats && i < KRIO_DIRECTIONS; i++)
		krio_stats_merge(&stats[i], &conn->stats[i]);
	list_for_each_entry(channel, &conn->channels, node) {
		mutex_lock(&channel->lock);
		krio_channel_fold_counters(channel);
		for (i = 0; stats && i < KRIO_DIRECTIONS; i++)
			krio_stats_merge(&stats[i], &channel->stats[i]);
		mutex_unlock(&channel->lock);
	}
}

/* A run in progress keeps its statistics, and so its part of the counters. */
void krio_conn_reset_stats(struct krio_conn *conn)
{
	const size_t size = KRIO_DIRECTIONS * sizeof(*conn->stats);
	struct krio_channel *channel;
	u32 i;

	krio_conn_sum_stats(conn, NULL);
	memset(conn->stats, 0, size);
	for (i = 0; i < conn->rail_count; i++)
		conn->rails[i]->counters = (struct krio_counters){ };
	list_for_each_entry(channel, &conn->channels, node) {
		struct krio_rail *rail = channel->qp ? channel->qp->rail : conn->rails[0];

		mutex_lock(&channel->lock);
		if (channel->for_run)
			krio_counters_merge(&rail->counters, &channel->counters);
		else
			memset(channel->stats, 0, size);
		mutex_unlock(&channel->lock);
	}
}
