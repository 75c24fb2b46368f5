#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The test library must fail what deserves to fail.
. "${0%/*}/../lib.sh"

# scenario STATUS REGEX BODY: run BODY as the one test of a script
scenario() {
	printf '. %q\ntest_it() {\n%s\n}\nrun_tests\n' "$SELFTESTS/lib.sh" "$3" > "$TMP/script"
	expect "$1" "$2" bash "$TMP/script"
}

test_failed_command_fails() {
	scenario 1 'script:3.*not ok 1 it' 'false; true'
	scenario 1 'not ok 1 it' 'false | true'
	scenario 1 'not ok 1 it' 'echo "$unset"'
}

test_status_4_alone_is_no_skip() {
	scenario 1 'not ok 1 it' 'exit 4'
	scenario 4 'ok 1 it # SKIP no card' 'skip no card'
}

test_assertions_fail() {
	scenario 1 'exited with 1, not 0' 'run false'
	scenario 1 'did not print /b/' 'expect 0 b echo a'
	scenario 1 "is 'a', not 'b'" 'assert_eq a b'
	scenario 1 'not ok' 'OUT=""; assert_json true'
	scenario 1 'not ok' 'OUT="[1, 2]"; assert_json ".[] == 2"'
	scenario 0 'ok 1 it' 'OUT="[2, 2]"; assert_json ".[] == 2"'
	scenario 1 'still false' 'wait_until 0 false'
}

test_deferred_steps_all_run_in_reverse() {
	scenario 1 'second.*broken.*first.*not ok' \
		'defer echo first; defer fail broken; defer echo second'
}

test_spawned_command_gets_sigint() {
	spawn sleep 100
	wait_until 10 grep -qx sleep "/proc/$PID/comm"
	stop "$PID" INT
	assert_eq "$STATUS" 130
}

test_spawned_command_ends_with_the_test() {
	scenario 0 '' 'spawn sleep 100; note "pid $PID"'
	assert_match "$OUT" 'pid ([0-9]+)'
	has_exited "${BASH_REMATCH[1]}"
}

test_kernel_faults_are_found() {
	local line

	for line in 'WARNING: CPU: 0 PID: 1 at a.c:1 f+0x1/0x2' 'BUG: KASAN: use-after-free in f' \
		    'INFO: task a:1 blocked for more than 120 seconds.' \
		    'watchdog: BUG: soft lockup - CPU#0 stuck' 'UBSAN: shift-out-of-bounds in a.c'; do
		printf '[ 1.0] one\n[ 2.0] %s\n[ 3.0] two\n' "$line" > "$TMP/log"
		expect 1 '2\.0' awk -v from=one -f "$SELFTESTS/splats.awk" "$TMP/log"
		run awk -v from=two -f "$SELFTESTS/splats.awk" "$TMP/log"
	done
}

test_only_one_signature_is_excused() {
	local warning='[ 2.0] WARNING: CPU: 0 PID: 6 at kernel/workqueue.c:2620 check_flush_dependency+0x1'

	printf '%s\n' '[ 1.0] workqueue: nvmet_tcp_io_work [nvmet_tcp] is flushing events:0x0' \
		"$warning" > "$TMP/log"
	run awk -f "$SELFTESTS/splats.awk" "$TMP/log"
	sed -i 's/nvmet_tcp_io_work/close_work/' "$TMP/log"
	expect 1 WARNING awk -f "$SELFTESTS/splats.awk" "$TMP/log"
}

run_tests "$@"
