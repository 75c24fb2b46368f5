#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# timeout: 900
#
# Callers that are careless, unprivileged or at a limit. KRIO_CALLS makes the
# random ones go on for longer.
. "${0%/*}/lib.sh"

setup() {
	need_guest
	module_load
	serve_start --memory 2m
	export MEMORY=$TARGET
	serve_start --ram 2m --writable
	RAM=$TARGET
	connect_as ram "$RAM" --writable
}

is_gone() {
	[[ $(echo /dev/krio/*) == '/dev/krio/control /dev/krio/ram' ]] && nothing_pinned
}

boundary() {
	run boundaries "$1"
	wait_until 60 is_gone
}

crowd() {
	[[ $RDMA != siw ]] || skip "siw's library refuses a process its 72nd queue pair"
	boundary "$1"
}

test_nobody() { boundary nobody; }
test_network_administrator() { boundary network_administrator; }
test_user_namespace() { boundary user_namespace; }
test_open_mode_bounds_queues() { boundary open_mode_bounds_queues; }
test_memlock_is_per_user() { boundary memlock_spans_files_threads_and_processes; }
test_answers_are_initialised() { boundary answers_are_initialised; }
test_most_connections() { crowd most_connections; }
test_most_rails_and_queues() { crowd most_rails_and_queues; }
test_greatest_depth() { boundary greatest_depth; }
test_most_regions() { boundary most_regions; }

test_unfit_memory() {
	need_module loop
	truncate -s 1m "$TMP/disk"
	DISK_FILE=$(losetup --find --show "$TMP/disk")
	defer losetup --detach "$DISK_FILE"
	export DISK_FILE
	boundary unfit_memory
}

test_largest_region() {
	[[ ${KRIO_LONG-} ]] || skip "pinning 64 GiB is slow; set KRIO_LONG=1"
	echo 16 > /proc/sys/vm/nr_hugepages
	defer sysctl -q vm.nr_hugepages=0
	boundary largest_region
}

test_random() {
	need_sturdy_listener
	serve_start --ram 2m --writable --listen "$ADDR:4430"
	run random_caller "${KRIO_CALLS:-$((SCALE > 1 ? 600 : 4000))}" "$TARGET" "$RAM" "$MEMORY"
	note "succeeded/tried: ${OUT//$'\n'/, }"
	wait_until 60 is_gone
}

run_tests "$@"
