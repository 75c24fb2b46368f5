/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How much of the threads' CPUs other work takes: processes, interrupts or a hypervisor. */
#ifndef KRIO_CONTENTION_H
#define KRIO_CONTENTION_H

#include "measure/cpus.h"

/* Spins on @cpus in turn, for @ns in all. Returns the share of that time that it lost, or NAN. */
double contention_measure(const struct cpu_list *cpus, u64 ns, u64 hz);

#endif
