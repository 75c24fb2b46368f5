#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck disable=SC2016 # jq has variables too
#
# `krio run` and `krio compare` on files: all that does not depend on the path.
. "${0%/*}/../lib.sh"

# Sets FILE to 4 MiB of the pattern, in a folder of its own that takes direct I/O.
make_file() {
	DIR=$(mktemp -d -p /var/tmp)
	defer rm -r "$DIR"
	FILE=$DIR/file
	run krio run create seq "$FILE" -n 4m -r 64k -th 3 --verify
}

flip_byte() {
	local byte

	byte=$(od -An -tu1 -j"$2" -N1 "$1")
	printf %b "\\$(printf %o $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# refused_unchanged REGEX OPTION...: a write to FILE is refused
refused_unchanged() {
	cp "$FILE" "$DIR/before"
	expect 3 "$1.*--force" krio run write seq "$FILE" "${@:2}"
	cmp "$FILE" "$DIR/before"
}

test_total_is_exact_and_unseen_figures_are_absent() {
	make_file
	run krio run READ Seq "$FILE" -n 4000k -r 4KiB -th 3 -q 2 -dio --wait sleep --json
	assert_json '.schema == 1 and .clock.hz > 1e6 and .host.kernel == $k' --arg k "$(uname -r)"
	assert_json '.results[0] | .ios == 1000 and .bytes == 4096000 and .errors == 0,
		.path == "file" and .wait == "sleep" and .threads == 3 and .depth == 2,
		(.rounds | length) == 1 and .workload.warmup_seconds == 0,
		([.histogram[][1]] | add) == 1000, (.stages | keys) == ["queue"],
		.latency_ns.p99 > 0 and .latency_ns["p99.9"] == null, .per_io.doorbells == null,
		.cpu.ns_per_io > 0'
}

test_default_run_has_rounds_and_a_warm_up() {
	make_file
	run krio run read rand "$FILE" --json
	assert_json '.results[0] | (.rounds | length) == 5 and .workload.warmup_seconds > 0,
		([.rounds[].ios] | add) == .ios, (.timeline[-1][0] / .seconds - 1 | fabs) < 1e-6'
}

test_other_work_on_the_cpu_is_recorded() {
	local cpu

	make_file
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	spawn taskset -c "$cpu" sh -c 'while :; do :; done'
	run krio run read rand "$FILE" --time 1 --cpus "$cpu" --json
	assert_json '.results[0].cpu.contention | . > 0.2 and . < 1'
	run krio run read rand "$FILE" -n 4k --json
	assert_json '.results[0].cpu.contention == null'
}

test_sweep_has_every_size() {
	make_file
	run krio run read rand "$FILE" -r 4k..48k --time 20ms --json
	assert_json '[.results[].record / 1024] == [4, 8, 16, 32, 48]'
	expect 0 'RECORD +IOPS.*32 KiB' krio run read rand "$FILE" -r 4k..48k --time 20ms
}

test_wrong_byte_is_reported_at_its_offset() {
	make_file
	expect 0 'was right' krio run read strided "$FILE" -n 4m -r 16k -th 5 --verify
	flip_byte "$FILE" 3000001
	expect 1 'wrong byte at offset 3000001 ' krio run read seq "$FILE" -n 4m -th 2 --verify --json
	assert_json '.results[0] | .verify and .errors == 1 and (.error | test("3000001"))'
	run krio run read seq "$FILE" -n 2m -th 7 --verify
}

test_bad_workloads_are_refused_before_any_io() {
	make_file
	cp "$FILE" "$DIR/before"
	expect 2 'not aligned' krio run write seq "$FILE" -r 1000 -n 1m
	expect 2 'not aligned' krio run write seq "$FILE" -r 4k..9000
	expect 2 'not a multiple of the record' krio run write seq "$FILE" -r 12k -n 1m
	expect 2 'past the end.*--wrap' krio run write seq "$FILE" -n 8m
	expect 2 'past the end' krio run write rand "$FILE" --offset 3m --size 2m
	expect 2 'stride' krio run write strided "$FILE" -th 2 --stride 12k
	expect 2 'rw workload only' krio run write seq "$FILE" --rate 10,10
	expect 2 'cannot reach.*use file' krio run write seq "$FILE" --path kernel
	expect 2 'new connection' krio run write seq "$FILE" --tos 4
	expect 2 'is the target' krio run write seq "$FILE" --output "$DIR/./file"
	expect 2 'already exists' krio run create seq "$FILE" -n 1m
	expect 3 'cannot write' krio run write seq "$FILE" --output "$DIR/no/out"
	expect 3 'passed' krio run write seq "$FILE" --start-at @1000
	cmp "$FILE" "$DIR/before"
	expect 2 'not aligned' krio run create seq "$DIR/new" -r 1000 -n 1000000
	assert_eq "$(ls -A "$DIR")" $'before\nfile'
	run krio run read seq "$FILE" -n 8m --wrap --verify
}

test_guard_takes_blank_files_and_its_own_writes() {
	make_file
	truncate -s 4m "$DIR/blank"
	run krio run write rand "$DIR/blank" -r 12k -n 1200k -q 3
	run krio run write seq "$DIR/blank" -n 4m -r 64k
	run krio run rw rand "$DIR/blank" -n 1m
}

test_guard_finds_one_foreign_byte() {
	make_file
	flip_byte "$FILE" 2500000
	refused_unchanged 'offset 2499584'
	run krio run write seq "$FILE" -n 2m
	flip_byte "$FILE" 4194303
	refused_unchanged 'offset 4193792' -n 4k
	run krio run write seq "$FILE" -n 4m --force --verify
	run krio run read seq "$FILE" -n 4m --verify
}

test_guard_names_a_file_system() {
	PATH=$PATH:/sbin
	need_command mkfs.ext4
	make_file
	mkfs.ext4 -qF "$FILE"
	refused_unchanged 'signature of ext4' --offset 2m -n 4k
}

test_write_stays_in_its_range() {
	make_file
	truncate -s 4m "$DIR/blank"
	run krio run write rand "$DIR/blank" --offset 1m --size 64k --time 50ms
	cmp -n 1048576 "$DIR/blank" /dev/zero
	cmp -i 1114112 -n 3080192 "$DIR/blank" /dev/zero
	expect 1 differ cmp "$DIR/blank" /dev/zero
}

test_rate_per_direction_and_whether_it_held() {
	make_file
	run krio run rw rand "$FILE" --rate 300,100 -n 400k --json
	assert_json '.results[0] | .read.ios == 75 and .write.ios == 25 and .seconds >= 0.2499,
		.rate_held or .iops < 400'
	expect 0 'did NOT hold' krio run read rand "$FILE" --rate 100m -n 4m
}

test_samples_agree_with_the_result() {
	local -a sorted

	make_file
	run krio run read rand "$FILE" -n 160m -th 2 -q 4 --samples "$DIR/csv" --slowest 3 --json
	mapfile -t sorted < <(tail -n +2 "$DIR/csv" | cut -d, -f17 | sort -n)
	assert_eq "${#sorted[@]}" 40960
	assert_json '.results[0] | (.latency_ns.p50 / $p50 - 1 | fabs) < 0.01,
		(.latency_ns.p99 / $p99 - 1 | fabs) < 0.01, (.latency_ns.max - $max | fabs) < 1,
		(.slowest | length) == 3, (.slowest[2].latency_ns - $third | fabs) < 1' \
		--argjson p50 "${sorted[20479]}" --argjson p99 "${sorted[40550]}" \
		--argjson max "${sorted[-1]}" --argjson third "${sorted[-3]}"
	expect 3 'No space' krio run read rand "$FILE" --time 1h --samples /dev/full
}

test_trace_has_every_io() {
	make_file
	run krio run read rand "$FILE" -n 400k -q 4 --trace "$DIR/trace"
	run cat "$DIR/trace"
	assert_json '[.traceEvents[] | select(.name == "read")] | group_by(.id2) |
		length == 100, (.[] | map(.ph) == ["b", "e"] and .[0].ts < .[1].ts)'
}

test_output_has_the_hosts_name_and_survives_a_failure() {
	local saved

	make_file
	saved=$DIR/${HOSTNAME%%.*}.json
	run krio run read seq "$FILE" -n 1m --output "$DIR/{host}.json" --json
	assert_eq "$(< "$saved")" "$OUT"
	cp "$saved" "$DIR/before"
	expect 3 'does not exist' krio run read seq "$DIR/missing" --output "$saved"
	cmp "$saved" "$DIR/before"
}

test_start_at_waits() {
	local start=$((EPOCHSECONDS + 2))

	make_file
	run krio run read seq "$FILE" -n 4k --start-at "$start" --json
	assert_json '(.started | fromdate) >= $start' --argjson start "$start"
}

has_samples() {
	[[ $(find "$DIR" -name '.krio-*' -size +8k) ]]
}

test_ctrl_c_delivers_what_was_measured() {
	make_file
	spawn krio run read rand "$FILE" --time 1h --samples "$DIR/csv" --output "$DIR/out"
	wait_until 30 has_samples
	stop "$PID" INT
	assert_eq "$STATUS" 3
	run cat "$DIR/out"
	assert_json '.results[0] | .interrupted and .ios == $rows - 1' \
		--argjson rows "$(wc -l < "$DIR/csv")"
}

test_compare_pairs_its_targets() {
	make_file
	run krio compare read seq old="$FILE" new="$FILE" -n 256k --warmup 10ms --json
	assert_json '[.results[] | .label, (.rounds | length)] == ["old", 9, "new", 9],
		(.differences | length) == 1,
		(.differences[0] | .from == 0 and .to == 1 and .latency_ns.low < .latency_ns.high),
		(.differences[0].latency_ns.value - .results[1].latency_ns.mean +
		 .results[0].latency_ns.mean | fabs) < 1'
	expect 0 'B file +A file .*\+/-' krio compare "$FILE" "$FILE" --time 10ms --warmup 10ms
	run krio compare "$FILE" "$FILE" --time 10ms --warmup 10ms --verify --json
	assert_json '.differences == []'
}

test_compare_refuses_what_it_cannot_compare() {
	make_file
	expect 2 'nothing to compare' krio compare "$FILE"
	expect 2 'confidence interval' krio compare "$FILE" "$FILE" --rounds 1
	expect 2 "label 'a'" krio compare a="$FILE" a="$FILE"
	expect 2 'kernel path cannot reach' krio compare "$FILE" "$FILE" --paths file,kernel
}

run_tests "$@"
