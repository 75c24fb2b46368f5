#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The test build: a device that forgives nothing, small limits, and failing calls.
# guest: --test
# timeout: 900
# quick: 6.12
. "${0%/*}/lib.sh"
. "${0%/*}/faults.bash"

setup() {
	serve_start --memory 1m --writable
	MEMORY=$TARGET
	serve_start --ram 4m
}

# exercise PARAMETER...: strict mode's warnings fail the test
exercise() {
	local load

	module_load "$@"
	for load in 'kernel -r 64k -q 4 -n 1m' 'app -r 1k -q 40 -n 400k --force' \
		    'pread -r 4k -th 3 -n 120k --force' 'pread -r 128k -n 512k --force'; do
		# shellcheck disable=SC2086 # the words are options
		run krio run rw rand "$TARGET" --verify --wait sleep --size 1m --path $load
	done
	run krio run rw rand "$MEMORY" -r 7 -q 5 -n 700 --force --verify --wait sleep
	run krio run rw rand "$MEMORY" -r 50000 -q 2 -n 500000 --verify --wait sleep
}

test_every_path() {
	exercise
}

test_a_small_device() {
	exercise max_wr=32 max_sge=1 max_inline=0 max_mr_pages=4
}

test_capsules_that_are_not_inline() {
	exercise max_inline=48
}

# huge_mrs BUFFER: sets OUT to how many MRs with huge pages a run makes
huge_mrs() {
	local count=/sys/module/krio/parameters/huge_mrs

	echo 0 > "$count"
	run krio run read seq "$TARGET" --verify --wait sleep -r 1m -q 3 -n 3m --buffer "$1"
	OUT=$(< "$count")
}

# Strict mode's copies would not be contiguous.
test_huge_pages_where_they_are_whole() {
	local transparent=/sys/kernel/mm/transparent_hugepage/enabled

	[[ $RDMA != siw ]] || skip "an MR on siw is smaller than a huge page"
	module_load strict=0 huge_pages=1
	sysctl -q vm.nr_hugepages=2
	defer sysctl -q vm.nr_hugepages=0
	huge_mrs huge
	((OUT >= 2)) || fail "two huge pages gave $OUT such MRs"
	[[ $(< "$transparent") =~ \[(.*)\] ]]
	defer eval "echo ${BASH_REMATCH[1]} > $transparent"
	echo never > "$transparent"
	# Taking scattered pages for huge ones would be a violation.
	huge_mrs host
}

drop_connections() {
	local NQN link

	for link in /sys/kernel/config/nvmet/ports/*/subsystems/*; do
		NQN=${link##*/}
		port_close "${link%/subsystems/*}"
		port_open "${link%/subsystems/*}"
	done
}

test_a_buffer_that_the_device_refuses_fails_alone() {
	local LANE=refusing

	module_load
	connect_as "$LANE" "$TARGET"
	spawn krio run read rand "$LANE" --time 1h -r 20k --wait sleep 2> "$TMP/error"
	wait_until 30 is_reading
	echo 5 > /sys/module/krio/parameters/refuse_mr_pages
	drop_connections
	await "$PID"
	assert_eq "$STATUS" 1 "the run's exit status"
	assert_match "$(< "$TMP/error")" 'failed: registering memory'
	expect 3 'RDMA device is out of memory' prlimit --memlock=8388608 krio run read seq "$LANE" -r 20k
	run krio run read seq "$LANE" -n 64k -r 8k --verify --wait sleep
}

# The buffer's 32 MRs take more than three keep-alive timeouts.
test_slow_registration_keeps_the_connection_alive() {
	local LANE=slow

	module_load max_mr_pages=4
	connect_as "$LANE" "$TARGET" --keep-alive "$KEEP_ALIVE"
	spawn krio run read rand "$LANE" --time 1h -r 16k -q 32 --wait sleep
	wait_until 30 is_reading
	echo $((KEEP_ALIVE * 100)) > /sys/module/krio/parameters/mr_delay_ms
	drop_connections
	wait_until 30 reconnects_past 0
	wait_until 30 shows ', live'
	run krio stats "$LANE" --reset
	wait_until 30 is_reading
}

# The key is in fact dead, so forcing the module out is safe.
test_memory_stays_pinned_if_its_key_cannot_be_ended() {
	local before

	[[ ! -e /sys/kernel/debug/kmemleak ]] || skip "it leaks on purpose"
	module_load strict=0
	defer rmmod --force krio
	connect_as stuck "$TARGET"
	before=$(pinned_pages)
	echo 1 > /sys/module/krio/parameters/fail_dereg
	run krio run read seq stuck -n 64k -r 64k --wait sleep
	echo 0 > /sys/module/krio/parameters/fail_dereg
	run krio disconnect stuck
	assert_eq $(($(pinned_pages) - before)) 16 "the number of pages left pinned"
	run krio show --json
	assert_match "$OUT" '"pinned_bytes": 65536'
	assert_match "$(dmesg | tail)" 'could not end a key'
	expect 1 'in use' rmmod krio
}

# The first call to ib_core that fails is the new queue pair's.
test_a_refused_queue_pair_is_asked_for_again_or_elsewhere() {
	local fail_nth=/sys/module/krio/parameters/fail_nth

	module_load
	connect_as one "$TARGET" --keep-alive 1h
	echo 1 > "$fail_nth"
	dd if=/dev/krio/one of=/dev/null bs=4k count=1 status=none
	assert_eq "$(< "$fail_nth")" 0 "the number of calls until the failure"
	connect_as two "nvme://$ADDR,$ADDR" --keep-alive 1h
	echo 1 > "$fail_nth"
	run krio run read seq two --path pread -n 16k --verify --wait sleep
	assert_eq "$(< "$fail_nth")" 0 "the number of calls until the failure"
}

test_each_verbs_call_fails() {
	need_sturdy_listener
	module_load
	run fail_each /sys/module/krio/parameters/fail_nth "$TARGET"
	note "$OUT calls failed"
	wait_until 20 nothing_pinned
}

run_tests "$@"
