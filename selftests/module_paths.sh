#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What is particular to the kernel, app, pread and bounce paths.
. "${0%/*}/lib.sh"

PATHS=(kernel app pread bounce)

setup() {
	need_guest
	module_load
	serve_start --ram 16m --writable
	connect_as ram "$TARGET" --writable
}

test_every_io_is_counted_and_staged() {
	local path wait

	for path in "${PATHS[@]}"; do
		for wait in poll sleep; do
			run krio run rw rand ram -n 1m -r 16k -th 2 --verify --force --path "$path" \
				--wait "$wait" --json
			assert_json ".results[0] | .path == \"$path\" and .ios == 64 and .errors == 0"
			assert_json '.results[0] | [.stages[].mean_ns] as $s | ($s | length) == 5 and
				($s | min) >= 0 and (($s | add) - .latency_ns.mean | fabs) < 1'
		done
	done
	nothing_pinned
}

# A read is a send and a receive. At depth 1 each has a doorbell, but for batches of receives.
test_doorbells_completions_and_system_calls_per_io() {
	local -A calls=([kernel]=0 [app]=1 [pread]=1 [bounce]=1 [bypass]=null)
	local path

	for path in "${!calls[@]}"; do
		run krio run read rand ram -n 512k --rounds 2 --wait sleep --path "$path" --json
		assert_json ".results[0].per_io | .system_calls == ${calls[$path]},
			.commands == 1, (.doorbells, .completions | . >= 1 and . < 1.25)"
	done
	expect 0 'DOORBELLS/IO +COMPLETIONS/IO +SYSCALLS/IO' \
		krio run read rand ram -n 64k --wait sleep
	run krio run read rand ram -n 128k -q 32 --wait sleep --json
	assert_json '.results[0].per_io.doorbells < 0.25'
}

test_pread_does_not_count_the_io_of_others() {
	connect_as busy "$TARGET"
	spawn krio run read rand busy --time 1h --rate 200 --wait sleep &> /dev/null
	wait_until 30 is_reading busy
	run krio run read rand busy --time 1s --wait sleep --path pread --json
	assert_json '.results[0].per_io | .commands == null or .commands == 1'
	stop "$PID" INT
}

test_the_slowest_and_the_trace_have_every_stage() {
	local path cpu=$(($(nproc) - 1))

	for path in kernel app; do
		run krio run read rand ram -n 80k --cpus "$cpu" --wait sleep --path "$path" --slowest 2 \
			--trace "$TMP/trace" --json
		assert_json '.results[0] | .latency_ns.max - .slowest[0].latency_ns | fabs < 1'
		assert_json '.results[0].slowest[] | .cpu == '"$cpu"' and (.stage_ns | length) == 5 and
			((.stage_ns | add) - .latency_ns | fabs) < 1'
		OUT=$(< "$TMP/trace")
		assert_json '[.traceEvents[] | select(.ph == "b")] | group_by(.id2) | length == 20,
			(.[] | map(.name) | join(" ") == "read queue prepare post remote deliver")'
	done
}

test_a_cpu_that_is_not_there_is_named() {
	expect 3 'CPU 63 is not online' krio run read rand ram -n 8k -th 2 --cpus 0,63
}

test_the_module_sees_the_same_reads() {
	local path

	for path in "${PATHS[@]}"; do
		run krio stats ram --reset
		run krio run read seq ram -n 160k -r 4k --rate 400 --wait sleep --path "$path"
		run krio stats ram --json
		assert_json '.connections[0].read.ios == 40'
	done
}

test_dmabuf() {
	local path

	[[ -e /dev/udmabuf ]] || skip "the kernel has no udmabuf"
	for path in kernel app bounce; do
		run krio run rw seq ram -n 1m -r 64k -q 4 --verify --force --buffer dmabuf --path "$path"
	done
	expect 3 'ordinary pages' krio run read seq ram -n 1m --buffer dmabuf --path pread
}

test_refusals() {
	expect 2 'cannot keep a depth of 2' krio run read seq ram -n 64k -q 2 --path pread
	connect_as narrow "$TARGET" --queues 2
	run krio run read seq narrow -n 64k -r 4k -th 2 --path app
	run krio run read seq narrow -n 64k -r 4k -th 3 --path pread
}

test_memlock_limit() {
	local path

	for path in kernel app bounce; do
		expect 3 '\(8388608 bytes\).*limit is 1 MiB' \
			prlimit --memlock=1048576 setpriv --bounding-set -ipc_lock \
			krio run read seq ram -n 8m -r 4m -th 2 --path "$path"
		assert_eq "${ERR//[^$'\n']/}" '' "what separates several messages"
	done
	nothing_pinned
}

is_reading() {
	(($(krio stats "$1" --json | jq '.connections[0].read.ios') > 1))
}

test_disconnect_ends_a_run() {
	local path

	for path in "${PATHS[@]}"; do
		connect_as doomed "$TARGET"
		spawn krio run read rand doomed --time 1h --wait sleep --path "$path" &> "$TMP/log"
		wait_until 30 is_reading doomed
		run krio disconnect doomed
		await "$PID"
		assert_eq "$STATUS" 1 "the status of $path, after '$(< "$TMP/log")',"
	done
	wait_until 20 nothing_pinned
}

run_tests "$@"
