// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/netlink.h>

#include "core/identify.h"
#include "core/version.h"
#include "main.h"
#include "qp.h"
#include "report.h"

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, KRIO_A_PAD);
}

static int put_flag(struct sk_buff *skb, int type, bool set)
{
	return set ? nla_put_flag(skb, type) : 0;
}

static int put_text(struct sk_buff *skb, int type, const char *text)
{
	return text[0] ? nla_put_string(skb, type, text) : 0;
}

static int result(bool failed)
{
	return failed ? -EMSGSIZE : 0;
}

int krio_report_module(struct sk_buff *skb)
{
	return result(nla_put_u32(skb, KRIO_A_ABI, KRIO_ABI) ||
		      nla_put_string(skb, KRIO_A_VERSION, KRIO_VERSION) ||
		      nla_put_string(skb, KRIO_A_BUILT_AGAINST, KRIO_BUILT_AGAINST) ||
		      put_u64(skb, KRIO_A_CLOCK_HZ, krio_clock_hz) ||
		      nla_put_u32(skb, KRIO_A_REGIONS, atomic_read(&krio_region_count)) ||
		      put_u64(skb, KRIO_A_PINNED_BYTES,
			      atomic64_read(&krio_pinned_pages) << PAGE_SHIFT));
}

static int put_address(struct sk_buff *skb, int type, const struct sockaddr_storage *address)
{
	u32 scope = address->ss_family == AF_INET6 ?
		    ((const struct sockaddr_in6 *)address)->sin6_scope_id : 0;
	char text[KRIO_ADDRESS_LEN + 1];

	if (address->ss_family == AF_UNSPEC)
		return 0;
	if (scope)
		scnprintf(text, sizeof(text), "%pISc%%%u", address, scope);
	else
		scnprintf(text, sizeof(text), "%pISc", address);
	return nla_put_string(skb, type, text);
}

/* Only a live rail's association stands still under the connection's lock. */
static bool put_association(struct sk_buff *skb, const struct krio_rail *rail)
{
	const struct rdma_cm_id *cm = rail->admin_qp->cm;
	const struct ib_gid_attr *gid = cm->route.addr.dev_addr.sgid_attr;
	u32 mtu = krio_qp_mtu(rail->admin_qp), server_mtu = rail->ctrl->server_mtu;
	u32 ana_state = READ_ONCE(rail->ctrl->ana_state);

	return nla_put_string(skb, KRIO_A_RAIL_DEVICE, dev_name(&cm->device->dev)) ||
	       nla_put_u32(skb, KRIO_A_RAIL_DEVICE_PORT, cm->port_num) ||
	       nla_put_s32(skb, KRIO_A_RAIL_NUMA_NODE, rail->numa_node) ||
	       put_flag(skb, KRIO_A_RAIL_SOFT, krio_device_is_soft(cm->device)) ||
	       (mtu && nla_put_u32(skb, KRIO_A_RAIL_MTU, mtu)) ||
	       (server_mtu && nla_put_u32(skb, KRIO_A_RAIL_SERVER_MTU, server_mtu)) ||
	       (gid && nla_put_u32(skb, KRIO_A_RAIL_GID_INDEX, gid->index)) ||
	       (ana_state && nla_put_u32(skb, KRIO_A_RAIL_ANA_STATE, ana_state));
}

static int put_rail(struct sk_buff *skb, const struct krio_rail *rail)
{
	/* Either family's port is in the same place. */
	u16 port = ntohs(((const struct sockaddr_in *)&rail->address)->sin_port);
	struct nlattr *nest = nla_nest_start(skb, KRIO_A_RAIL);

	if (!nest || put_address(skb, KRIO_A_RAIL_ADDRESS, &rail->address) ||
	    nla_put_u16(skb, KRIO_A_RAIL_PORT, port) ||
	    put_address(skb, KRIO_A_RAIL_SOURCE, &rail->source) ||
	    nla_put_u32(skb, KRIO_A_RAIL_STATE, rail->state) ||
	    (rail->state == KRIO_STATE_LIVE && put_association(skb, rail)) ||
	    nla_put_u32(skb, KRIO_A_RAIL_QUEUES, rail->in_use) ||
	    nla_put_64bit(skb, KRIO_A_RAIL_COUNTERS, sizeof(rail->counters), &rail->counters,
			  KRIO_A_RAIL_PAD) ||
	    put_text(skb, KRIO_A_RAIL_MESSAGE, rail->message))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_rails(struct sk_buff *skb, const struct krio_conn *conn)
{
	u32 i;

	for (i = 0; i < conn->rail_count; i++)
		if (put_rail(skb, conn->rails[i]))
			return -EMSGSIZE;
	return put_u64(skb, KRIO_A_RECONNECTS, conn->reconnects);
}

static bool put_settings(struct sk_buff *skb, const struct krio_conn *conn)
{
	const struct krio_ctrl_config *config = &conn->config;

	return nla_put_u32(skb, KRIO_A_PROTOCOL, config->protocol) ||
	       put_text(skb, KRIO_A_SUBSYS_NQN, config->subsys_nqn) ||
	       (config->nsid && nla_put_u32(skb, KRIO_A_NSID, config->nsid)) ||
	       put_text(skb, KRIO_A_HOST_NQN, config->host_nqn) ||
	       put_flag(skb, KRIO_A_WRITABLE, config->writable) ||
	       put_flag(skb, KRIO_A_TEMPORARY, conn->temporary) ||
	       (conn->tos >= 0 && nla_put_u8(skb, KRIO_A_TOS, conn->tos)) ||
	       nla_put_u32(skb, KRIO_A_QUEUES, conn->queues) ||
	       nla_put_u32(skb, KRIO_A_QUEUE_DEPTH, conn->queue_depth) ||
	       nla_put_u32(skb, KRIO_A_KEEP_ALIVE_MS, config->keep_alive_ms) ||
	       nla_put_u32(skb, KRIO_A_IO_TIMEOUT_MS, conn->io_timeout_ms) ||
	       nla_put_u32(skb, KRIO_A_FAIL_AFTER_MS, conn->fail_after_ms) ||
	       nla_put_u32(skb, KRIO_A_SPREAD, conn->spread);
}

static bool put_identity(struct sk_buff *skb, const struct krio_identity *identity)
{
	return put_u64(skb, KRIO_A_SIZE, identity->size) ||
	       nla_put_u32(skb, KRIO_A_BLOCK_SIZE, identity->block_size) ||
	       put_text(skb, KRIO_A_MODEL, identity->model) ||
	       put_text(skb, KRIO_A_SERIAL, identity->serial) ||
	       put_text(skb, KRIO_A_FIRMWARE, identity->firmware) ||
	       nla_put(skb, KRIO_A_UUID, sizeof(identity->uuid), krio_identity_uuid(identity));
}

int krio_report_conn(struct sk_buff *skb, struct krio_conn *conn)
{
	const struct krio_region *region;
	u32 regions = 0;
	u64 pages = 0;

	krio_conn_sum_stats(conn, NULL);
	list_for_each_entry(region, &conn->regions, node) {
		regions++;
		pages += region->page_count;
	}
	return result(nla_put_string(skb, KRIO_A_NAME, conn->name) ||
		      nla_put_u32(skb, KRIO_A_STATE, krio_conn_state(conn)) ||
		      put_settings(skb, conn) || put_identity(skb, &conn->identity) ||
		      nla_put_u32(skb, KRIO_A_MAX_TRANSFER, conn->max_transfer) ||
		      nla_put_u32(skb, KRIO_A_REGIONS, regions) ||
		      put_u64(skb, KRIO_A_PINNED_BYTES, pages << PAGE_SHIFT) ||
		      put_rails(skb, conn));
}

static size_t buckets_size(const struct krio_stats *stats)
{
	return (krio_hist_bucket(stats->max) - krio_hist_bucket(stats->min) + 1) * sizeof(u64);
}

size_t krio_report_stats_size(const struct krio_stats *stats)
{
	return buckets_size(&stats[KRIO_OP_READ]) + buckets_size(&stats[KRIO_OP_WRITE]);
}

static int put_sums(struct sk_buff *skb, int type, const __int128 *sums, int count)
{
	u64 halves[2 * KRIO_STAGES];
	int i;

	for (i = 0; i < count; i++) {
		halves[2 * i] = sums[i] > 0 ? (u64)sums[i] : 0;
		halves[2 * i + 1] = sums[i] > 0 ? (u64)(sums[i] >> 64) : 0;
	}
	return nla_put_64bit(skb, type, 2 * count * sizeof(u64), halves, KRIO_A_STATS_PAD);
}

static int put_direction(struct sk_buff *skb, int type, const struct krio_stats *stats)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	u32 first = krio_hist_bucket(stats->min);

	if (!nest || nla_put_u64_64bit(skb, KRIO_A_STATS_IOS, stats->ios, KRIO_A_STATS_PAD) ||
	    nla_put_u64_64bit(skb, KRIO_A_STATS_BYTES, stats->bytes, KRIO_A_STATS_PAD) ||
	    nla_put_u64_64bit(skb, KRIO_A_STATS_ERRORS, stats->errors, KRIO_A_STATS_PAD) ||
	    nla_put_u64_64bit(skb, KRIO_A_STATS_MIN_CYCLES, stats->min, KRIO_A_STATS_PAD) ||
	    nla_put_u64_64bit(skb, KRIO_A_STATS_MAX_CYCLES, stats->max, KRIO_A_STATS_PAD) ||
	    put_sums(skb, KRIO_A_STATS_STAGE_CYCLES, stats->stage, KRIO_STAGES) ||
	    put_sums(skb, KRIO_A_STATS_WAKE_CYCLES, &stats->wake, 1) ||
	    nla_put_u32(skb, KRIO_A_STATS_FIRST_BUCKET, first) ||
	    nla_put_64bit(skb, KRIO_A_STATS_BUCKETS, buckets_size(stats), &stats->bucket[first],
			  KRIO_A_STATS_PAD))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static bool put_figures(struct sk_buff *skb, const struct krio_stats *stats,
			const struct krio_counters *counters)
{
	return put_direction(skb, KRIO_A_READ, &stats[KRIO_OP_READ]) ||
	       put_direction(skb, KRIO_A_WRITE, &stats[KRIO_OP_WRITE]) ||
	       nla_put_64bit(skb, KRIO_A_COUNTERS, sizeof(*counters), counters, KRIO_A_PAD);
}

int krio_report_stats(struct sk_buff *skb, const struct krio_conn *conn,
		      const struct krio_stats *stats)
{
	struct krio_counters counters = { };
	u32 i;

	for (i = 0; i < conn->rail_count; i++)
		krio_counters_merge(&counters, &conn->rails[i]->counters);
	return result(nla_put_string(skb, KRIO_A_NAME, conn->name) ||
		      put_u64(skb, KRIO_A_CLOCK_HZ, krio_clock_hz) ||
		      put_figures(skb, stats, &counters) || put_rails(skb, conn));
}

int krio_report_runner(struct sk_buff *skb, const struct krio_runner *runner)
{
	const struct krio_outcome *outcome = &runner->job.outcome;

	if (outcome->error && (nla_put_u32(skb, KRIO_A_ERRNO, -outcome->error) ||
			       put_u64(skb, KRIO_A_ERROR_OFFSET, outcome->error_offset) ||
			       nla_put_u32(skb, KRIO_A_ERROR_STATUS, outcome->error_status)))
		return -EMSGSIZE;
	return result(nla_put_u32(skb, KRIO_A_CPU, runner->job.cpu) ||
		      put_u64(skb, KRIO_A_CPU_NS, runner->cpu_ns) ||
		      put_u64(skb, KRIO_A_START_CYCLES, outcome->start) ||
		      put_u64(skb, KRIO_A_END_CYCLES, outcome->end) ||
		      put_figures(skb, runner->channel->stats, &runner->channel->counters));
}

int krio_report_event(struct sk_buff *skb, const struct krio_conn *conn,
		      const struct krio_rail *rail, const char *message)
{
	return result(nla_put_string(skb, KRIO_A_NAME, conn->name) ||
		      nla_put_u32(skb, KRIO_A_STATE, krio_conn_state(conn)) ||
		      nla_put_string(skb, KRIO_A_MESSAGE, message) || (rail && put_rail(skb, rail)));
}
