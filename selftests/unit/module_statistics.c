// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/fail.h"
#include "core/version.h"
#include "module/module.h"
#include "module/statistics.h"
#include "unit.h"

static struct statistics before, now, alone;

static void add_random(struct statistics *one, struct statistics *other)
{
	struct krio_io io = { .length = 512, .op = unit_below(KRIO_DIRECTIONS) };

	for (int i = 1; i < KRIO_STAMPS; i++)
		io.stamp[i] = io.stamp[i - 1] + unit_below(2ULL << unit_below(30));
	krio_stats_add(&one->directions[io.op], &io);
	krio_stats_add(&other->directions[io.op], &io);
}

static void fill(int earlier, int later)
{
	static const struct statistics empty;

	before = empty;
	now = empty;
	alone = empty;
	for (int i = 0; i < earlier; i++)
		add_random(&before, &now);
	for (int i = 0; i < later; i++)
		add_random(&alone, &now);
}

TEST(an_interval_equals_its_own_ios)
{
	for (int round = 0; round < 50; round++) {
		fill((int)unit_below(300), (int)unit_below(300));
		statistics_subtract(&now, &before);
		for (int op = 0; op < KRIO_DIRECTIONS; op++) {
			const struct krio_stats *got = &now.directions[op];
			const struct krio_stats *want = &alone.directions[op];

			CHECK(got->ios == want->ios && got->bytes == want->bytes);
			CHECK(!memcmp(got->stage, want->stage, sizeof(got->stage)));
			for (u64 rank = 1; rank <= want->ios; rank += 7) {
				double value = (double)krio_stats_at_rank(want, rank);

				CHECK_NEAR((double)krio_stats_at_rank(got, rank), value, value / 100);
			}
		}
	}
}

TEST(a_reset_starts_the_interval)
{
	fill(50, 200);
	now = alone;
	statistics_subtract(&now, &before);
	CHECK(!memcmp(&now, &alone, sizeof(now)));
}

TEST(a_histogram_stays_within_its_array)
{
	static const u64 counts[4] = { 1, 2, 3, 4 }, sum[2] = { ~0ULL - 4, ~0ULL };
	struct nl_msg *message = netlink_request(&(struct netlink){ }, KRIO_CMD_STATS_GET, 0, "a");
	struct nlattr *nest = nla_nest_start(message, KRIO_A_WRITE);
	struct netlink_reply reply;

	nla_put_u32(message, KRIO_A_STATS_FIRST_BUCKET, KRIO_HIST_BUCKETS - 2);
	nla_put(message, KRIO_A_STATS_BUCKETS, sizeof(counts), counts);
	nla_put(message, KRIO_A_STATS_WAKE_CYCLES, sizeof(sum), sum);
	nla_nest_end(message, nest);
	CHECK_EQ(netlink_parse(message, &reply), 0);
	directions_read(&reply, now.directions);
	nlmsg_free(message);
	CHECK_EQ(now.directions[KRIO_OP_WRITE].bucket[KRIO_HIST_BUCKETS - 1], 2);
	CHECK(now.directions[KRIO_OP_WRITE].wake == -5);
	CHECK_EQ(now.directions[KRIO_OP_READ].ios, 0);
}

TEST(a_server_cannot_write_to_the_terminal)
{
	struct nl_msg *message = netlink_request(&(struct netlink){ }, KRIO_CMD_CONN_GET, 0,
						 "a\033[2J\nlonger than the array");
	struct netlink_reply reply;
	char text[8];

	CHECK_EQ(netlink_parse(message, &reply), 0);
	attr_take_text(text, reply.attr[KRIO_A_NAME]);
	nlmsg_free(message);
	CHECK_STR(text, "a?[2J?l");
}

static int greeted_by(u32 abi)
{
	struct nl_msg *message = netlink_request(&(struct netlink){ }, KRIO_CMD_MODULE_GET, 0, NULL);
	struct module_info info = { };
	struct netlink_reply reply;
	int status;

	CHECK(!nla_put_u32(message, KRIO_A_ABI, abi) && !nla_put_string(message, KRIO_A_VERSION, "9.8"));
	CHECK_EQ(netlink_parse(message, &reply), 0);
	fail_clear();
	status = module_info_read(&reply, &info);
	nlmsg_free(message);
	return status;
}

TEST(another_abi_names_both_versions_and_which_to_upgrade)
{
	CHECK_EQ(greeted_by(KRIO_ABI), 0);
	CHECK_EQ(greeted_by(KRIO_ABI + 1), STATUS_CANNOT);
	CHECK(strstr(fail_message(), "krio " KRIO_VERSION) && strstr(fail_message(), "module is 9.8"));
	CHECK(strstr(fail_message(), "upgrade the tool"));
	CHECK_EQ(greeted_by(KRIO_ABI - 1), STATUS_CANNOT);
	CHECK(strstr(fail_message(), "upgrade the module"));
}
