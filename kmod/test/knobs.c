// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The parameters of a test build. */
#include <linux/moduleparam.h>

#include "core/clock.h"
#include "model.h"

static unsigned int plant_stage;
module_param(plant_stage, uint, 0600);
MODULE_PARM_DESC(plant_stage, "the stage to delay, counted from 0");

static unsigned int plant_cycles;
module_param(plant_cycles, uint, 0600);
MODULE_PARM_DESC(plant_cycles, "for how long");

static int fail_nth;
module_param(fail_nth, int, 0600);
MODULE_PARM_DESC(fail_nth, "counts calls to ib_core down, and fails the one that reaches 0");

static bool strict = true;
module_param(strict, bool, 0400);
MODULE_PARM_DESC(strict, "check the use of software devices as if they were cards");

unsigned int krio_max_wr = UINT_MAX;
module_param_named(max_wr, krio_max_wr, uint, 0400);
MODULE_PARM_DESC(max_wr, "the most work requests that a device's queue holds");

unsigned int krio_max_sge = UINT_MAX;
module_param_named(max_sge, krio_max_sge, uint, 0400);
MODULE_PARM_DESC(max_sge, "the most pieces that a send gathers");

unsigned int krio_max_inline = UINT_MAX;
module_param_named(max_inline, krio_max_inline, uint, 0400);
MODULE_PARM_DESC(max_inline, "the most bytes that a send inlines");

unsigned int krio_max_mr_pages = UINT_MAX;
module_param_named(max_mr_pages, krio_max_mr_pages, uint, 0400);
MODULE_PARM_DESC(max_mr_pages, "the most pages that an MR holds");

static bool huge_pages;
module_param(huge_pages, bool, 0400);
MODULE_PARM_DESC(huge_pages, "devices take MRs with huge pages");

unsigned int krio_huge_mrs;
module_param_named(huge_mrs, krio_huge_mrs, uint, 0600);
MODULE_PARM_DESC(huge_mrs, "counts those");

unsigned int krio_refuse_mr_pages = UINT_MAX;
module_param_named(refuse_mr_pages, krio_refuse_mr_pages, uint, 0600);
MODULE_PARM_DESC(refuse_mr_pages, "allocating an MR of this many pages fails");

unsigned int krio_mr_delay_ms;
module_param_named(mr_delay_ms, krio_mr_delay_ms, uint, 0600);
MODULE_PARM_DESC(mr_delay_ms, "how long allocating an MR takes");

bool krio_fail_dereg;
module_param_named(fail_dereg, krio_fail_dereg, bool, 0600);
MODULE_PARM_DESC(fail_dereg, "freeing an MR reports a failure");

DEFINE_MUTEX(krio_model_lock);

u64 krio_planted_cycles(unsigned int stage)
{
	return stage == READ_ONCE(plant_stage) ? READ_ONCE(plant_cycles) : 0;
}

bool krio_inject_failure(void)
{
	int left;

	do {
		left = READ_ONCE(fail_nth);
	} while (left > 0 && cmpxchg(&fail_nth, left, left - 1) != left);
	return left == 1;
}

bool krio_is_strict(struct ib_device *device)
{
	return strict && ib_uses_virt_dma(device);
}

void krio_strict_limits(struct krio_limits *limits)
{
	limits->work_requests = min(limits->work_requests, krio_max_wr);
	limits->send_sges = min(limits->send_sges, krio_max_sge);
	limits->mr_pages = min(limits->mr_pages, krio_max_mr_pages);
	limits->huge_pages |= huge_pages;
}

void krio_strict_exit(void)
{
	if (!strict)
		return;
	krio_dma_check_leaks();
	krio_keys_check_leaks();
}
