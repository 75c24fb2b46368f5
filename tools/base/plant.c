// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Test builds only: KRIO_PLANT="STAGE CYCLES" delays the end of that stage. */
#include <stdlib.h>

#include "core/clock.h"

#ifdef KRIO_TEST

static unsigned long planted_stage;
static u64 planted_cycles;

static void __attribute__((constructor)) read_plant(void)
{
	char *text = getenv("KRIO_PLANT");

	if (!text)
		return;
	planted_stage = strtoul(text, &text, 10);
	planted_cycles = strtoull(text, NULL, 10);
}

u64 krio_planted_cycles(unsigned int stage)
{
	return stage == planted_stage ? planted_cycles : 0;
}

#endif
