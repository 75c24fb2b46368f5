/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the engine in core/ needs from its surroundings: here, from the kernel. */
#ifndef KRIO_ENV_H
#define KRIO_ENV_H

#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/sched.h>
#include <linux/string.h>
#include <linux/types.h>

#include <krio_ioctl.h>
#include <krio_netlink.h>

/* The other thread reads what was written before the release after its acquire. */
#define krio_load_acquire	smp_load_acquire
#define krio_store_release	smp_store_release

/* Between long computations. */
static inline void krio_yield(void)
{
	cond_resched();
}

#endif
