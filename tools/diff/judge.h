/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether a figure changed, judged by how much it varies when nothing has. */
#ifndef KRIO_JUDGE_H
#define KRIO_JUDGE_H

#include "fleet/metric.h"
#include "result/spread.h"

/* A whole takes the last of its parts' verdicts. */
enum verdict {
	VERDICT_SAME,		/* surely not worse by the threshold */
	VERDICT_BETTER,		/* surely better by more than it */
	VERDICT_UNCLEAR,
	VERDICT_REGRESSION,	/* surely worse by more than it */
};

extern const char *const verdict_names[];

/* What counts as one independent sample. */
enum unit {
	UNIT_ROUND,
	UNIT_RUN,
	UNIT_BOOT,
};

extern const char *const unit_names[];

/* The chance that any of a diff's comparisons calls a change at the threshold a regression. */
#define FALSE_ALARM_RISK 0.05

/* Of the interval for each of @comparisons. */
double judge_confidence(size_t comparisons);

struct change {
	double old, new;
	struct estimate relative;	/* (new - old) / old */
};

/* The largest unit of which both sides have several: boots differ more than rounds do. */
enum unit judge_unit(const struct series *old, const struct series *new);
size_t judge_count(const struct series *series, enum unit unit);

/* The share of the CPUs that other work took; 0 if it is not known. */
double judge_contention(const struct series *series);
/* The change that such work could explain. It is part of each change's margin. */
double judge_load_margin(const struct series *old, const struct series *new);

struct change judge_change(const struct series *old, const struct series *new, enum metric metric,
			   double confidence);
enum verdict judge_verdict(struct estimate relative, enum metric metric, double threshold);

#endif
