// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/fail.h"
#include "base/units.h"
#include "core/link.h"
#include "target/target.h"

#define HOUR_MS 3600000U

const char *const spread_names[] = { "round-robin", "numa", NULL };

static int parse_tos(const char *text, void *value)
{
	return parse_u32(text, 0, 255, value);
}

static int parse_queues(const char *text, void *value)
{
	return parse_u32(text, 1, KRIO_MAX_QUEUES, value);
}

static int parse_queue_depth(const char *text, void *value)
{
	return parse_u32(text, 1, KRIO_MAX_SLOTS, value);
}

static int parse_ms(const char *text, u32 min, u32 max, const char *range, u32 *ms)
{
	u64 ns;
	int status = parse_duration(text, &ns);

	if (status)
		return status;
	if (ns < min * NSEC_PER_MSEC || ns > max * NSEC_PER_MSEC)
		return fail(STATUS_MISUSE, "'%s' is out of range; use %s", text, range);
	*ms = (u32)(ns / NSEC_PER_MSEC);
	return 0;
}

static int parse_keep_alive(const char *text, void *value)
{
	return parse_ms(text, 1000, HOUR_MS, "1s to 1h", value);
}

static int parse_io_timeout(const char *text, void *value)
{
	return parse_ms(text, 100, HOUR_MS, "100ms to 1h", value);
}

static int parse_fail_after(const char *text, void *value)
{
	return parse_ms(text, 1, HOUR_MS, "1ms to 1h", value);
}

static int parse_spread(const char *text, void *value)
{
	return parse_choice(text, spread_names, value);
}

#define AT(member) offsetof(struct connect_options, member)

const struct cli_option route_option_table[] = {
	{ "source", NULL, "ADDR[,ADDR...]", cli_string, AT(source),
	  "the local address of each rail" },
	{ "tos", NULL, "N", parse_tos, AT(tos), "the traffic class, 0 to 255" },
	{ "host-nqn", NULL, "NQN", cli_string, AT(host_nqn_option),
	  "this host's name (default: /etc/nvme/hostnqn)" },
	{ }
};

const struct cli_option connect_option_table[] = {
	{ "queues", NULL, "N", parse_queues, AT(queues), "how many queues to ask the server for" },
	{ "queue-depth", NULL, "N", parse_queue_depth, AT(queue_depth), "commands per queue" },
	{ "keep-alive", NULL, "TIME", parse_keep_alive, AT(keep_alive_ms),
	  "the keep-alive timeout" },
	{ "io-timeout", NULL, "TIME", parse_io_timeout, AT(io_timeout_ms),
	  "how long a command may go unanswered" },
	{ "fail-after", NULL, "TIME", parse_fail_after, AT(fail_after_ms),
	  "how long I/O waits for a lost server" },
	{ "spread", NULL, "HOW", parse_spread, AT(spread),
	  "queues over rails: round-robin or numa" },
	{ }
};
