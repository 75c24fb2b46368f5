/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What changed between two sets of saved results and checks. */
#ifndef KRIO_DIFF_H
#define KRIO_DIFF_H

#include "diff/judge.h"
#include "fleet/stack.h"

#define JUDGED_MAX 2

struct diff_rules {
	enum metric metrics[JUDGED_MAX];
	int metric_count;
	double threshold;
};

#define DIFF_RULES_DEFAULT { { METRIC_MEAN, METRIC_BANDWIDTH }, 2, 0.05 }

/* One node's runs of one workload, before and after. */
struct pair {
	const struct series *old;
	const struct series *new;	/* NULL if it is missing */
	struct change changes[METRICS];
	enum verdict verdict;
	bool failed;			/* the new runs had I/O errors */
	int stage;			/* that explains a regression, or -1 */
};

/* The pairs of one workload with the same board ids and firmware. */
struct cohort {
	const struct pair *first;
	size_t nodes;
	struct spread relative[JUDGED_MAX];	/* over the nodes */
	struct estimate estimates[JUDGED_MAX];
	double stage_shares[KRIO_STAGES];	/* sums over the nodes */
	double load_margins;
	enum verdict of_nodes;
	enum verdict verdict;
	int stage;
};

struct stack_change {
	enum trait trait;
	struct trait_text old, new;
	const char *host;		/* the first that has it */
	size_t hosts;
	void *seen;			/* their names */
};

struct check_change {
	const struct saved_finding *old;	/* either may be NULL */
	const struct saved_finding *new;
	bool worse;
};

struct diff {
	struct fleet old, new;
	struct diff_rules rules;
	bool by_node;			/* else each side is one node, whatever its name */
	double confidence;

	LIST_OF(struct pair) pairs;
	LIST_OF(struct cohort) cohorts;
	LIST_OF(struct stack_change) stack;
	LIST_OF(struct check_change) checks;
	LIST_OF(const char *) unchecked;	/* hosts whose check is missing */
	size_t added;			/* series that only the new side has */
	size_t missing;
	enum verdict verdict;
};

/* Both fleets are loaded and sorted, and the rules are set. */
int diff_compute(struct diff *diff);
void diff_free(struct diff *diff);

/* Its steps. */
int diff_pair_up(struct diff *diff);
int diff_checks(struct diff *diff);
int diff_note_stack(struct diff *diff, const struct run *old, const struct run *new);

/* How much of the old I/O's mean time a change in a time is. */
double pair_share(const struct pair *pair, enum metric metric);

int diff_print(const struct diff *diff);
int diff_print_json(const struct diff *diff);

#endif
