// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns, intervals and verdicts, on paths whose latency is known because it is made up. */
#include <ftw.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sysroot.h"
#include "measure/measure.h"
#include "measure/ports.h"
#include "measure/timeline.h"
#include "measure/usage.h"
#include "module/connection.h"
#include "result/compare.h"
#include "unit.h"

enum { BYPASS, KERNEL, RDMA, TCP, FAKES };

static const double latency_us[FAKES] = { 5, 7, 100, 102 };
static struct path fakes[FAKES];
static struct path_entry entries[FAKES];
static struct contender contenders[FAKES];
static struct target targets[FAKES];
static struct result_set set;
static char turns[256];
static int open_count[FAKES], unable;
static bool soft;
static const char *aside;	/* what the paths say of an error, though none had one */
static struct krio_outcome failure;

static int fake_open(const struct path *path, const struct target *target,
		     const struct connect_options *options, struct session **session)
{
	int index = (int)(path - fakes);

	CHECK(index < RDMA || !(open_count[RDMA] + open_count[TCP]));
	open_count[index]++;
	*session = calloc(1, sizeof(**session));
	**session = (struct session){ path, { 1 << 30, 512, .soft = soft } };
	return 0;
}

static void fake_close(struct session *session)
{
	open_count[session->path - fakes]--;
	free(session);
}

/* All of an I/O's time is in `post`, with a little noise from round to round. */
static int fake_run(struct session *session, struct round *round)
{
	int index = (int)(session->path - fakes);
	u64 cycles = (u64)clock_to_cycles(latency_us[index] * 1000 + unit_below(50), round->clock_hz);
	struct krio_io io = { { 0, 0, 0, cycles, cycles, cycles }, .length = round->load.record };

	if (index == unable)
		return fail(STATUS_CANNOT, "not today");
	if (round->load.ios)
		turns[strlen(turns)] = (char)('0' + index);
	for (u64 i = 0; i < round->load.ios; i++)
		krio_stats_add(&round->lanes->stats[KRIO_OP_READ], &io);
	round->lanes->outcome = (struct krio_outcome){ .start = 1, .end = 1 + round->load.ios * cycles };
	if (aside)
		fail_record("%s", aside);
	if (failure.error && index == TCP)
		round->lanes->outcome = failure;
	return 0;
}

static int compare_fakes(bool optional)
{
	static const char *const names[] = { "bypass", "kernel", "stock-rdma", "stock-tcp" };
	struct measurement measurement = { WORKLOAD_DEFAULT, CONNECT_OPTIONS_DEFAULT, contenders,
					   FAKES, { } };
	int status;

	for (int i = 0; i < FAKES; i++) {
		fakes[i] = (struct path){ names[i], STAGES_ALL, .open = fake_open, .run = fake_run,
					  .close = fake_close };
		entries[i] = (struct path_entry){ &fakes[i], .exclusive = i >= RDMA };
		contenders[i] = (struct contender){ &entries[i], &targets[i], .optional = optional };
	}
	memset(turns, 0, sizeof(turns));
	fail_clear();
	result_set_free(&set);
	measurement.workload.total = 1 << 20;
	measurement.workload.rounds = 5;
	status = workload_settle(&measurement.workload, true) ?: measure_begin(&set) ?:
		 measure(&measurement, &set);
	set.clock.emulated = false;
	for (int i = 0; i < FAKES; i++)
		CHECK_EQ(open_count[i], 0);
	return status;
}

static const char *verdict(void)
{
	static char text[8192];
	json_object *root = json_object_new_object();

	comparison_to_json(&set, true, root);
	TEXT_COPY(text, json_object_to_json_string(json_object_object_get(root, "verdict")));
	json_object_put(root);
	return text;
}

TEST(paths_take_turns_and_differences_have_intervals)
{
	struct difference difference;

	unable = -1;
	CHECK_EQ(compare_fakes(false), 0);
	CHECK_STR(turns, "01231230230130120123");
	CHECK(difference_of(&set.results.items[BYPASS], &set.results.items[KERNEL], &difference));
	CHECK_NEAR(difference.latency_ns.value, 2000, 51);
	CHECK(difference.latency_ns.margin > 0 && difference.latency_ns.margin < 100);
	CHECK_NEAR(difference.stage_ns[KRIO_STAGE_POST].value, 2000, 51);
	CHECK_NEAR(difference.stage_ns[KRIO_STAGE_REMOTE].value, 0, 0);
	CHECK_NEAR(difference.share, 2.0 / 7, 0.01);
}

TEST(a_difference_is_that_of_the_results_however_uneven_the_rounds)
{
	struct figures slow[] = { { 900, .latency_ns[LATENCY_MEAN] = 10 },
				  { 100, .latency_ns[LATENCY_MEAN] = 110 } };
	struct figures fast[] = { { 500, .latency_ns[LATENCY_MEAN] = 5 },
				  { 500, .latency_ns[LATENCY_MEAN] = 5 } };
	const struct result from = { .rounds = { fast, 2 } }, to = { .rounds = { slow, 2 } };
	struct difference difference;

	CHECK(difference_of(&from, &to, &difference));
	CHECK_NEAR(difference.latency_ns.value, 15, 1e-9);
	CHECK_NEAR(difference.share, 0.75, 1e-9);
}

/* Both differences are 2 us. One is 29% of its I/O, and the other 2%. */
TEST(advice_goes_by_the_share_and_needs_hardware)
{
	unable = -1;
	CHECK_EQ(compare_fakes(false), 0);
	CHECK_HAS(verdict(), "Bypass pays");
	CHECK_HAS(verdict(), "TCP does as well");
	soft = true;
	CHECK_EQ(compare_fakes(false), 0);
	soft = false;
	CHECK_HAS(verdict(), "\"bypass_over_kernel\", \"advice\": null");
	CHECK_HAS(verdict(), "\"rdma_over_tcp\", \"advice\": null");
}

TEST(only_an_optional_path_is_left_out)
{
	unable = KERNEL;
	CHECK_EQ(compare_fakes(true), 0);
	CHECK_EQ(set.results.count, FAKES - 1);
	CHECK_STR(contenders[KERNEL].left_out, "not today");
	CHECK_EQ(compare_fakes(false), STATUS_CANNOT);
	CHECK_STR(fail_message(), "kernel: not today");
}

TEST(a_failure_has_its_own_cause)
{
	aside = "an old fault";
	unable = KERNEL;
	CHECK_EQ(compare_fakes(false), STATUS_CANNOT);
	CHECK_STR(fail_message(), "kernel: not today");
	unable = -1;
	failure = (struct krio_outcome){ .error = -EBADMSG, .error_offset = 7 };
	CHECK_EQ(compare_fakes(false), STATUS_FAULT);
	CHECK_HAS(fail_message(), "stock-tcp: wrong byte at offset 7 ");
	aside = NULL;
	failure = (struct krio_outcome){ .error = -ENODEV, .error_offset = NO_OFFSET };
	CHECK_EQ(compare_fakes(false), STATUS_FAULT);
	CHECK_HAS(fail_message(), "the I/O to  failed: No such device");
	failure.error = 0;
}

TEST(only_a_fault_of_the_round_is_blamed)
{
	static struct connection before = { .state = KRIO_STATE_LIVE, .rails.count = 2 }, now;
	const struct rail *rails = now.rails.rail;

	TEXT_COPY(before.rails.rail[0].message, "last week's");
	now = before;
	CHECK(!connection_blame(&before, &now));
	now.reconnects++;
	CHECK(connection_blame(&before, &now) == &rails[0]);
	TEXT_COPY(now.rails.rail[1].message, "today's");
	CHECK(connection_blame(&before, &now) == &rails[1]);
	before = now;
	now.reconnects++;
	CHECK(!connection_blame(&before, &now));
	before = now;
	now.state = KRIO_STATE_RECONNECTING;
	CHECK(connection_blame(&before, &now));
}

/* Pipes stand in for two CPUs' counters. What comes before the first tick is set-up. */
TEST(core_events_are_those_between_ticks)
{
	static const u64 ios[] = { 0, 100, 300, 600 };
	static struct usage_meter meter = { .counter_count = 2 * CORE_EVENTS };
	struct usage usage = { };

	for (u32 i = 0; i < meter.counter_count; i++) {
		int ends[2];

		CHECK(!pipe(ends));
		meter.counters[i] = ends[0];
		for (size_t tick = 0; tick < ARRAY_SIZE(ios); tick++) {
			u64 each = i % CORE_EVENTS == CORE_CYCLES ? 30 : 70;
			u64 count = ios[tick] ? 1000000 + ios[tick] * each : 0;

			CHECK(write(ends[1], &count, sizeof(count)) == sizeof(count));
		}
		close(ends[1]);
	}
	for (size_t tick = 0; tick < ARRAY_SIZE(ios); tick++)
		usage_tick(&meter, ios[tick], &usage);
	usage_close(&meter);
	CHECK_EQ(usage.counted_ios, 500);
	CHECK_EQ(usage.events[CORE_CYCLES], 500 * 60);
	CHECK_EQ(usage.events[CORE_INSTRUCTIONS], 500 * 140);
}

TEST(students_t_matches_the_tables)
{
	CHECK_NEAR(student_t(0.95, 1), 12.706, 0.001);
	CHECK_NEAR(student_t(0.95, 4), 2.776, 0.001);
	CHECK_NEAR(student_t(0.99, 8), 3.355, 0.001);
	CHECK_NEAR(student_t(0.95, 1e5), 1.960, 0.001);
}

static double normal(void)
{
	double u = (1 + unit_below(1 << 30)) / 0x1p30, v = unit_below(1 << 30) / 0x1p30;

	return sqrt(-2 * log(u)) * cos(2 * M_PI * v);
}

TEST(intervals_hold_the_truth_19_times_in_20)
{
	int mean_hits = 0, welch_hits = 0;

	for (int i = 0; i < 1000; i++) {
		struct spread from = { }, to = { };
		struct estimate mean, change;

		for (int round = 0; round < 5; round++) {
			spread_add(&from, 100 + normal());
			spread_add(&to, 110 + 3 * normal());
		}
		mean = spread_mean(&from, CONFIDENCE);
		change = spread_welch(&from, &to, CONFIDENCE);
		mean_hits += fabs(mean.value - 100) < mean.margin;
		welch_hits += fabs(change.value - 10) < change.margin;
	}
	CHECK_NEAR(mean_hits, 950, 28);
	CHECK_NEAR(welch_hits, 950, 28);
}

TEST(a_timeline_of_57_hours_stays_small_and_true)
{
	static struct timeline timeline;
	const double setup = 0.25, seconds = 19 * 3600;
	struct result result;

	for (int round = 0; round < 3; round++) {
		for (u64 tenth = 1; tenth < seconds * 10; tenth++)
			timeline_tick(&timeline, (struct mark){ setup + tenth / 10.0, tenth * 100 });
		timeline_end_round(&timeline, setup, (struct mark){ seconds, seconds * 1000 });
	}
	result_init(&result);
	CHECK_EQ(timeline_export(&timeline, &result), 0);
	CHECK_NEAR(result.timeline.count, 0.75 * TIMELINE_POINTS, 0.25 * TIMELINE_POINTS + 1);
	CHECK_NEAR(result.timeline.items[result.timeline.count - 1].seconds, 3 * seconds, 1e-6);
	for (size_t i = 0; i < result.timeline.count; i++)
		CHECK_NEAR(result.timeline.items[i].bytes_per_second, 1000, 1e-3);
	result_free(&result);
}

static void put_counter(const char *root, const char *name, const char *value)
{
	char path[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s/sys/class/infiniband/mlx5_0/ports/1/%s", root, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	CHECK(file && fputs(value, file) >= 0 && !fclose(file));
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *where)
{
	return remove(path);
}

TEST(only_counters_of_trouble_that_moved_are_kept)
{
	static struct port_snapshot snapshots[2];
	const struct endpoint endpoint = { .rails = { { "mlx5_0", 1 }, { "mlx5_0", 1 } },
					   .rail_count = 2 };
	char root[] = "/tmp/krio-XXXXXX";
	struct result result;

	CHECK(mkdtemp(root));
	put_counter(root, "counters/link_downed", "255\n");
	put_counter(root, "counters/symbol_error", "N/A (no PMA)\n");
	CHECK_EQ(sysroot_set(root), 0);
	for (int i = 0; i < 2; i++) {
		put_counter(root, "counters/port_rcv_data", i ? "900\n" : "1\n");
		put_counter(root, "hw_counters/ack_deferred", i ? "900\n" : "1\n");
		put_counter(root, "hw_counters/rnr_nak_retry_err", i ? "12\n" : "5\n");
		ports_snapshot(&endpoint, &snapshots[i]);
	}
	sysroot_set(NULL);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	result_init(&result);
	CHECK_EQ(ports_add_moved(&snapshots[0], &snapshots[1], &result), 0);
	CHECK_EQ(result.port_counters.count, 1);
	CHECK_STR(result.port_counters.items->name, "rnr_nak_retry_err");
	CHECK_EQ(result.port_counters.items->delta, 7);
	result_free(&result);
}
