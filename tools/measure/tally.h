/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Adds up the rounds of one result. */
#ifndef KRIO_TALLY_H
#define KRIO_TALLY_H

#include "measure/timeline.h"
#include "measure/usage.h"
#include "measure/workload.h"

struct tally {
	struct result result;
	const struct path *path;
	struct krio_stats stats[KRIO_DIRECTIONS];
	struct krio_counters counters;
	u64 counted_ios;	/* of the rounds that have commands in @counters */
	u64 system_calls;
	struct usage usage;
	struct timeline timeline;
	double seconds;
	double late_seconds;	/* behind a fixed rate's schedule, at the rounds' ends */
	u64 hz;
};

void tally_init(struct tally *tally, const struct path *path, const struct workload *workload,
		const struct krio_workload *load, u64 hz);

/* @called is the counter just before the path's run(); @cpu_ns is from usage_end(). */
int tally_add(struct tally *tally, const struct round *round, u64 called, double cpu_ns);

/* Completes @tally->result. */
int tally_finish(struct tally *tally, const struct endpoint *endpoint);

#endif
