#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# krio report, its formats, and the files that it reads.
# shellcheck disable=SC2016 # the dollars are jq's
. "${0%/*}/../lib.sh"
. "${0%/*}/results.bash"

FOUR='node_at("n1"; 5.06), node_at("n2"; 5.05), node_at("n3"; 4.99)'

test_names_the_fourth_node_and_its_stack() {
	make_result all "$FOUR"', (node_at("n4"; 4.14) | .host.devices[0].fw_ver = "16.28.1002")'
	expect 1 'total +19.2 GB/s' krio report "$TMP/all"
	assert_match "$OUT" 'Outlier: n4 mlx5_0/1: bandwidth 4.14 GB/s is 18% below the typical 5.05'
	assert_match "$OUT" 'firmware is 16.28.1002, not 16.35.2000'
	expect 1 '' krio report "$TMP/all" --json
	assert_json '.results[0] | [.outliers[].host] == ["n4"] and
		     (.bytes_per_second - 19.24e9 | fabs) < 1e3 and (.nodes | length) == 4'
	run krio report "$TMP/all" --threshold 20%
}

test_an_outlier_that_was_busy_is_said_to_be() {
	make_result all 'node_at("a"; 5), node_at("b"; 5), (node_at("c"; 3) | .results[0].cpu.contention = 0.4)'
	expect 1 'Outlier: c .*other work took 40% of its CPUs, not 0%' krio report "$TMP/all"
	jq '.results[0].cpu.contention = 0.4' "$TMP/all" > "$TMP/alike"
	expect 1 "Its stack is like the others'" krio report "$TMP/alike"
}

test_even_nodes_have_no_outlier() {
	make_result all "$FOUR"
	run krio report "$TMP/all" --json
	assert_json '.results[0] | .outliers == [] and (.staggered | not)'
}

test_half_of_a_fleet_can_be_slow() {
	make_result all 'node_at("a"; 5), node_at("b"; 4), node_at("c"; 5.01), node_at("d"; 4.01)'
	expect 1 '' krio report "$TMP/all" --json
	assert_json '[.results[0].outliers[].host] == ["b", "d"]'
}

test_a_failed_node_is_named() {
	make_result all "$FOUR"', (node_at("n4"; 5) | .results[0].error = "retries exceeded")'
	expect 1 'Outlier: n4 mlx5_0/1: failed: retries exceeded' krio report "$TMP/all"
}

test_percentiles_come_from_merged_histograms() {
	local io='.results[0] |= (.ios = 5000 | .histogram'

	make_result all "(node(\"a\") | $io = [[1000, 5000]])),
			 (node(\"b\") | $io = [[1001, 4850], [90000, 150]]))"
	run krio report "$TMP/all" --json
	assert_json '.results[0].latency_ns | .p90 < 1002 and .p99 == 90000 and ."p99.99" == null'
}

test_repeated_runs_are_not_summed() {
	make_result one 'node_at("a"; 5)'
	make_result two 'node_at("a"; 4)'
	expect 0 'given twice' krio report "$TMP/one" "$TMP/two" "$TMP/one" --json
	assert_json '.results[0] | (.bytes_per_second - 4.5e9 | fabs) < 1e3 and .nodes[0].runs == 2'
}

test_says_when_nodes_did_not_run_together() {
	make_result all 'node("a"), (node("b") | .started = "2027-01-02T12:05:00Z")'
	expect 0 'did not start together' krio report "$TMP/all"
}

test_the_share_of_the_ceiling() {
	make_result all "$FOUR"' | .results[0].ceiling = {bytes_per_second: 1e10, bottleneck: "link"}'
	expect 0 'total .* 50%' krio report "$TMP/all"
}

test_reads_launchers_interleaved_output() {
	make_result a 'node_at("a"; 5)'
	make_result b 'node_at("localhost"; 5)'
	{
		paste -d '\n' <(sed 's/^/ 0: /' "$TMP/a") <(sed 's/^/b.example.com:  /; s/$/\r/' "$TMP/b") |
			sed '20a\ 0: krio: a notice'
		echo "clush: c: exited with exit code 3"
	} > "$TMP/all"
	run krio report - --json < "$TMP/all"
	assert_json '[.results[0].nodes[].host] == ["a", "b.example.com"]'
	echo "c: krio: cannot connect" >> "$TMP/all"
	expect 1 'c gave no result: krio: cannot connect' krio report "$TMP/all"
	head -n 100 "$TMP/all" > "$TMP/cut"
	expect 2 'cut: 0: it is truncated' krio report "$TMP/cut"
}

# refuses REGEX < CONTENT: also among good files, and for diff
refuses() {
	cat > "$TMP/in/bad"
	expect 2 "in/bad: .*$1" krio report "$TMP/in"
	assert_eq "$OUT" ""
	expect 2 "in/bad: .*$1" krio diff "$TMP/in/good" "$TMP/in/bad"
}

test_refuses_truncated_empty_and_foreign_files() {
	make_result in/good 'node("a")'
	refuses truncated < <(head -c 900 "$TMP/in/good")
	refuses empty < /dev/null
	refuses "not krio's" <<< 'Data rate was 5057593.05 Kbytes/sec'
	refuses "text like 'a: krio: cannot connect'" <<< 'a: krio: cannot connect'
	refuses "not krio's" <<< '{"fio version": "fio-3.33", "jobs": []}'
	refuses 'binary or UTF-16' < <(iconv -t UTF-16 "$TMP/in/good")
	refuses 'not valid JSON' <<< '{"schema": 1 "host"}'
	refuses 'schema 2, from krio 9.0' <<< '{"schema": 2, "version": "9.0"}'
	refuses '"ios" is missing' < <(jq 'del(.results[0].ios)' "$TMP/in/good")
	refuses '"record" is not a whole' < <(jq '.results[0].record = "4k"' "$TMP/in/good")
	refuses 'holds no result' < <(jq '.results = []' "$TMP/in/good")
	expect 2 'binary' krio report /dev/zero
	mkdir "$TMP/none"
	expect 2 'none: the folder is empty' krio report "$TMP/none"
}

# The sample is a real run's output. Never change it: every later version must read it.
test_schema_1_stays_readable() {
	run krio report "$SAMPLE" --json
	assert_json '[.results[] | [.path, .record, .ios, .latency_ns, .stages.remote.mean_ns]] | sort ==
		     ([$saved[0].results[] | [.path, .record, .ios, .latency_ns, .stages.remote.mean_ns]] |
		      sort)' --slurpfile saved "$SAMPLE"
	run krio diff "$SAMPLE" "$SAMPLE"
}

test_gpfsperf_line() {
	make_result one 'node("a") | .results[0] |= (.bytes = 107374182400 | .ios = 25600 |
		.bytes_per_second = 5057593050 | .iops = 1205.82 | .latency_ns.mean = 6557000)'
	run krio report "$TMP/one" --format gpfsperf
	assert_eq "$OUT" "Data rate was 5057593.05 Kbytes/sec, Op Rate was 1205.82 Ops/sec, $(
		)Avg Latency was 6.557 milliseconds, thread utilization 0.988, bytesTransferred 107374182400"
	expect 2 'not both' krio report "$TMP/one" --format csv --json
}

test_perftest_lines() {
	make_result wide 'node_at("a"; 1.048576)'
	expect 0 'BW average\[MB/sec\].* 4194304 +12500 +1000.00 +1000.00 +0.000250$' \
		krio report "$TMP/wide" --format perftest
	make_result lean 'node("a") | .results[0] |= (.threads = 1 | .record = 2 | .ios = 1000 |
		.histogram = [[2000, 500], [3000, 500]] |
		.latency_ns = {min: 2000, mean: 2500, p50: 2460, p99: 2990, max: 3000})'
	expect 0 't_typical.* 2 +1000 +2.00 +3.00 +2.46 +2.50 +0.50 +2.99 +nan$' \
		krio report "$TMP/lean" --format perftest
}

test_others_text_stays_text() {
	make_result all 'node_at("a"; 5), node_at("=2+3,\"<script>\u001b[2J"; 4) |
		.results[0].label = "<img src=x>"'
	expect 1 '' krio report "$TMP/all" --html "$TMP/page.html"
	[[ $OUT != *$'\e'* ]] || fail "an escape reached the terminal"
	expect 1 '' grep -E '<(script|img)' "$TMP/page.html"
	expect 1 $'\n"\'=2\+3,""<script>' krio report "$TMP/all" --format csv
}

test_csv_has_a_row_for_each_result() {
	make_result all "$FOUR"
	run krio report "$TMP/all" --format CSV
	run awk -F, 'NR == 1 { n = NF; for (i = 1; i <= n; i++) at[$i] = i; next }
		NF == n { printf "%s=%s ", $at["host"], $at["bytes_per_second"] }' <<< "$OUT"
	assert_eq "$OUT" "n1=5060000000 n2=5050000000 n3=4990000000 "
}

test_the_page_is_self_contained() {
	local part

	jq '.results[].ceiling = {bytes_per_second: 1e9}' "$SAMPLE" > "$TMP/sweep"
	run krio report "$TMP/sweep" --html "$TMP/page.html"
	for part in 'Tail latency' "class='bar'" 'Record sizes' "polyline class='dashed'" 'over time'; do
		run grep -F "$part" "$TMP/page.html"
	done
	expect 1 '' grep -Ei 'https?:|src=|href=|\b(nan|inf)\b' "$TMP/page.html"
	run krio report "$TMP/sweep" --html "$TMP/page.html"
	expect 2 'exists and is not an HTML page' krio report --html "$TMP/sweep" "$SAMPLE"
	run krio report "$TMP/sweep"
}

test_a_thousand_nodes() {
	make_result all 'range(1000) | node_at("n\(.)"; if . == 777 then 4 else 5 + . % 7 / 100 end)'
	expect 1 '' krio report "$TMP/all" --json --html "$TMP/page.html"
	assert_json '.results[0] | (.nodes | length) == 1000 and [.outliers[].host] == ["n777"]'
}

run_tests "$@"
