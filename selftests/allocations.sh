#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Each allocation in connect, register and run fails in turn.
# kernels: debug
# timeout: 1200
. "${0%/*}/lib.sh"

test_each_allocation_fails() {
	local kind

	need_guest
	need_sturdy_listener
	module_load strict=0
	serve_start --ram 1m
	for kind in failslab fail_page_alloc; do
		echo N > "/sys/kernel/debug/$kind/ignore-gfp-wait"
		echo 0 > "/sys/kernel/debug/$kind/verbose"
	done
	echo 0 > /sys/kernel/debug/fail_page_alloc/min-order
	run fail_each /proc/thread-self/fail-nth "$TARGET"
	note "$OUT allocations failed"
	wait_until 20 nothing_pinned
}

run_tests "$@"
