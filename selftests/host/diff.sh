#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# krio diff and krio-bisect, on results with chosen figures.
# shellcheck disable=SC2016 # the dollars are jq's
. "${0%/*}/../lib.sh"
. "${0%/*}/results.bash"

SLOW='{post: 2e6, remote: 4e6}'
NOISY='{post: 1e6, remote: 4e6}; [0.7, 1.3, 0.8, 1.2, 1]'

# diffs STATUS REGEX [OPTION...]
diffs() {
	expect "$1" "$2" krio diff "$TMP/old" "$TMP/new" "${@:3}"
}

test_a_regression_is_named_with_its_stage_and_the_stack() {
	make_result old 'node("a")'
	make_result new "node(\"a\"; $SLOW)"' | .host.ofed = "5.6-2.0.9.0"'
	diffs 1 'stage post grew by 1.00 ms, 20.0% of the I/O'
	assert_match "$OUT" 'ofed +5.4-3.0.1.0 +5.6-2.0.9.0'
	diffs 1 '' --json
	assert_json '.verdict == "regression" and .results[0].stage == "post" and
		     [.stack[].what] == ["ofed"]'
	diffs 0 'Verdict: same' --threshold 25%
	diffs 0 'Verdict: same' --metric remote
	expect 0 'Verdict: better' krio diff "$TMP/new" "$TMP/old"
}

test_says_how_much_of_the_io_a_difference_is() {
	make_result old 'node("a"; {post: 2460, remote: 6.5e6})'
	make_result new 'node("a"; {post: 4610, remote: 6.5e6})'
	diffs 0 'post +2.46 us +4.61 us +\+87.4% +\+-[0-9.]+% +\+0.03%'
	assert_match "$OUT" 'Verdict: same'
}

test_noise_or_one_round_is_unclear_however_many_ios() {
	make_result old "node(\"a\"; $NOISY)"
	make_result new "node(\"a\"; $SLOW)"
	diffs 0 'Verdict: unclear'
	make_result old 'node("a"; {post: 1e6, remote: 4e6}; [1])'
	diffs 0 'Verdict: unclear.*--rounds'
}

test_scattered_rounds_may_drift_however_many_they_are() {
	local rounds='[range(50) | 0.7, 1.3]'

	make_result old "node(\"a\"; {remote: 5e6}; $rounds)"
	make_result new "node(\"a\"; {remote: 7e6}; $rounds)"
	diffs 0 'Verdict: unclear'
	make_result new "node(\"a\"; {remote: 5e7}; $rounds)"
	diffs 1 'stage remote grew'
}

test_steady_other_load_is_no_verdict() {
	local busy='.results[0].cpu.contention'

	make_result old 'node("a")'
	make_result new "node(\"a\"; $SLOW) | $busy = 0.2"
	diffs 0 'new run, other work took 20%.*Verdict: unclear'
	expect 0 'Verdict: unclear' krio diff "$TMP/new" "$TMP/old"
	make_result new "node(\"a\"; $SLOW) | $busy = 0.02"
	diffs 1 'stage post grew'
	make_result old 'range(8) | node("n\(.)")'
	make_result new "range(8) | node(\"n\(.)\"; $SLOW) | $busy = 0.2"
	diffs 0 'Verdict: unclear'
}

test_one_long_round_is_cut_into_stretches() {
	local cut='.results[0] |= (.rounds = [] | .bytes_per_second as $rate |
		.timeline = [range(1; 51) | [., $rate * (1 + (. % 3 - 1) / 100)]])'

	make_result old "node(\"a\") | $cut"
	make_result new "node(\"a\"; $SLOW) | $cut"
	diffs 1 'stage post grew'
	expect 0 'Verdict: same' krio diff "$TMP/old" "$TMP/old"
}

test_a_tail_is_judged_on_request() {
	make_result old 'node("a")'
	make_result new 'node("a") | .results[0].rounds[].latency_ns.p99 *= 2'
	diffs 0 'Verdict: same'
	diffs 1 'p99 \+100' --metric P99
	diffs 0 'Verdict: unclear' --metric p99.9
	diffs 2 "'p98' is unknown" --metric p98
}

test_refuses_other_workloads() {
	local change

	make_result old 'node("a")'
	for change in '.record = 4096' '.depth = 2' '.threads = 1' '.wait = "sleep"' \
		      '.path = "bypass"' '.workload.order = "rand"' '.target = "mem://server"'; do
		make_result new "node(\"a\") | .results[0] |= ($change)"
		diffs 2 "workloads differ: a ran 'kernel read seq 4 MiB, depth 1, 8 threads, poll'"
	done
	make_result new 'node("a") | .results[0].verify = true'
	diffs 2 'of a --verify run'
}

test_a_failed_run_is_a_regression() {
	make_result old 'node("a")'
	make_result new 'node("a") | .results[0] += {errors: 1, error: "retries exceeded"}'
	diffs 1 'new run failed: retries exceeded'
}

test_two_files_may_be_of_two_hosts() {
	make_result old 'node("a")'
	make_result new 'node("b") | .results[0].rails[0].device = "mlx5_1"'
	diffs 0 'Verdict: same'
}

test_folders_match_by_host_and_port() {
	local second='.results[0].rails[0].port = 2'

	make_result old/1 'node("a"), node("b")'
	make_result old/2 "node(\"a\"; $SLOW) | $second"
	make_result new/x "node(\"a\"; $SLOW) | $second"
	make_result new/y 'node("c"), node("b"), node("a")'
	diffs 0 'Verdict: same'
	make_result new/y 'node("a")'
	diffs 1 'Missing: b mlx5_0/1'
	make_result new/y 'node("a"), node("b")'
	rm "$TMP/new/x"
	diffs 1 'Missing: a mlx5_0/2'
}

test_boots_are_pooled() {
	local boots='to_entries[] | .key as $i | node("a"; {remote: .value}) | .host.boot_id = "\($i)"'

	make_result old/runs "[5.0e6, 4.4e6, 5.6e6] | $boots"
	make_result new/runs "[5.5e6, 4.9e6, 5.8e6] | $boots"
	diffs 0 '' --json
	assert_json '.verdict == "unclear" and (.results[0] | .unit == "boot" and .new_samples == 3)'
	make_result new/runs "[7.5e6, 7.9e6, 7.7e6] | $boots"
	diffs 1 'From 3 and 3 boots'
}

test_groups_by_firmware_and_board_id() {
	local other='.host.devices[0] |= (.board_id = "MT_2" | .fw_ver = "20.1")'

	make_result old/all "range(8) | node(\"n\(.)\"; $NOISY), (node(\"m\(.)\") | $other)"
	make_result new/all 'range(8) | (node("n\(.)"; {post: 1e6, remote: (5e6 + . * 1e4)}) |
		.host.devices[0].fw_ver = "16.35.3006"), (node("m\(.)") | '"$other)"
	diffs 1 'MT_0000000010 +16.35.2000 -> 16.35.3006 +8 .* regression in remote'
	assert_match "$OUT" 'MT_2 +20.1 +8 .* same'
	assert_match "$OUT" 'firmware +16.35.2000 +16.35.3006 +n0 and 7 more'
}

test_refuses_a_check_against_a_result() {
	make_result old 'node("a")'
	echo '{"findings": [{"level": "ok", "device": "d", "check": "c", "message": ""}]}' > "$TMP/new"
	diffs 2 'like with like'
}

# bisects STATUS COMMAND...
bisects() {
	expect "$1" '' "${0%/*}/../../tools/krio-bisect" "$TMP/good" --tries 2 -- "${@:2}"
}

test_bisect_answers() {
	make_result good 'node("a")'
	make_result slow "node(\"a\"; $SLOW)"
	make_result noisy "node(\"a\"; $NOISY)"
	make_result other 'node("a") | .results[0].depth = 4'
	bisects 0 cat "$TMP/good"
	bisects 1 cat "$TMP/slow"
	bisects 125 cat "$TMP/noisy"
	assert_match "$ERR" 'still unclear after 2 runs'
	bisects 125 false
	bisects 255 cat "$TMP/other"
	rm "$TMP/good"
	bisects 255 cat "$TMP/slow"
}

test_git_bisect_finds_the_commit() {
	local git=(git -C "$TMP/tree" -c user.name=test -c user.email=test@example.com) step

	need_command git
	make_result good 'node("a")'
	git init -q "$TMP/tree"
	for step in 0 1 2 3 4 5 6 7; do
		case $step in
		3) make_result tree/result "node(\"a\"; $NOISY)" ;;
		[0-4]) make_result tree/result 'node("a")' ;;
		*) make_result tree/result "node(\"a\"; $SLOW)" ;;
		esac
		"${git[@]}" add result
		"${git[@]}" commit -q --allow-empty -m "step $step"
	done
	run "${git[@]}" bisect start HEAD HEAD~7
	expect 0 'is the first bad commit.*step 5' "${git[@]}" bisect run \
		"$(realpath "${0%/*}/../../tools/krio-bisect")" "$TMP/good" -- cat result
	assert_match "$ERR$OUT" 'still unclear'
}

run_tests "$@"
