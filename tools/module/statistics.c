// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "module/statistics.h"

/* A sum travels as its low half, then its high half. */
static void read_sums(const struct nlattr *attr, __int128 *sums, int count)
{
	u64 halves[KRIO_STAGES][2] = { };

	attr_take(halves, attr);
	for (int i = 0; i < count; i++)
		sums[i] = (__int128)((__uint128_t)halves[i][1] << 64 | halves[i][0]);
}

static void read_direction(struct nlattr *nest, struct krio_stats *stats)
{
	struct nlattr *attr[KRIO_A_STATS_MAX + 1];
	u32 first = 0;

	memset(stats, 0, sizeof(*stats));
	if (!nest || nla_parse_nested(attr, KRIO_A_STATS_MAX, nest, NULL))
		return;
	attr_take(stats->ios, attr[KRIO_A_STATS_IOS]);
	attr_take(stats->bytes, attr[KRIO_A_STATS_BYTES]);
	attr_take(stats->errors, attr[KRIO_A_STATS_ERRORS]);
	attr_take(stats->min, attr[KRIO_A_STATS_MIN_CYCLES]);
	attr_take(stats->max, attr[KRIO_A_STATS_MAX_CYCLES]);
	read_sums(attr[KRIO_A_STATS_STAGE_CYCLES], stats->stage, KRIO_STAGES);
	read_sums(attr[KRIO_A_STATS_WAKE_CYCLES], &stats->wake, 1);
	attr_take(first, attr[KRIO_A_STATS_FIRST_BUCKET]);
	if (first < KRIO_HIST_BUCKETS)
		nla_memcpy(stats->bucket + first, attr[KRIO_A_STATS_BUCKETS],
			   (int)((KRIO_HIST_BUCKETS - first) * sizeof(u64)));
}

void directions_read(const struct netlink_reply *reply, struct krio_stats *directions)
{
	read_direction(reply->attr[KRIO_A_READ], &directions[KRIO_OP_READ]);
	read_direction(reply->attr[KRIO_A_WRITE], &directions[KRIO_OP_WRITE]);
}

static int read_statistics(const struct netlink_reply *reply, void *context)
{
	struct statistics *statistics = context;

	memset(statistics, 0, sizeof(*statistics));
	attr_take_text(statistics->name, reply->attr[KRIO_A_NAME]);
	attr_take(statistics->clock_hz, reply->attr[KRIO_A_CLOCK_HZ]);
	attr_take(statistics->reconnects, reply->attr[KRIO_A_RECONNECTS]);
	attr_take(statistics->counters, reply->attr[KRIO_A_COUNTERS]);
	rails_read(reply, &statistics->rails);
	directions_read(reply, statistics->directions);
	return 0;
}

int statistics_get(struct module *module, const char *name, struct statistics *statistics)
{
	return connection_call(module, KRIO_CMD_STATS_GET, name, read_statistics, statistics);
}

/* Only a reset, or a new connection of the same name, makes a count go down. */
static u64 since(u64 now, u64 before)
{
	return now < before ? now : now - before;
}

static bool was_reset(const struct krio_stats *now, const struct krio_stats *before)
{
	for (u32 i = 0; i < KRIO_HIST_BUCKETS; i++)
		if (now->bucket[i] < before->bucket[i])
			return true;
	return now->ios < before->ios || now->bytes < before->bytes || now->errors < before->errors;
}

static void subtract_direction(struct krio_stats *now, const struct krio_stats *before)
{
	bool seen = false;

	now->ios -= before->ios;
	now->bytes -= before->bytes;
	now->errors -= before->errors;
	now->wake -= before->wake;
	for (int i = 0; i < KRIO_STAGES; i++)
		now->stage[i] -= before->stage[i];
	for (u32 i = 0; i < KRIO_HIST_BUCKETS; i++) {
		now->bucket[i] -= before->bucket[i];
		if (!now->bucket[i])
			continue;
		if (!seen)
			now->min = krio_hist_lowest(i);
		now->max = krio_hist_lowest(i + 1) - 1;
		seen = true;
	}
}

void counters_subtract(struct krio_counters *now, const struct krio_counters *before)
{
	now->commands = since(now->commands, before->commands);
	now->bytes = since(now->bytes, before->bytes);
	now->doorbells = since(now->doorbells, before->doorbells);
	now->completions = since(now->completions, before->completions);
	now->sleeps = since(now->sleeps, before->sleeps);
	now->retries = since(now->retries, before->retries);
}

void statistics_subtract(struct statistics *now, const struct statistics *before)
{
	now->reconnects = since(now->reconnects, before->reconnects);
	for (int op = 0; op < KRIO_DIRECTIONS; op++)
		if (was_reset(&now->directions[op], &before->directions[op]))
			return;
	for (int op = 0; op < KRIO_DIRECTIONS; op++)
		subtract_direction(&now->directions[op], &before->directions[op]);
	counters_subtract(&now->counters, &before->counters);
	for (u32 i = 0; i < now->rails.count; i++)
		counters_subtract(&now->rails.rail[i].counters, &before->rails.rail[i].counters);
}
