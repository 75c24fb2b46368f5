#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What krio says of a fabric that loses packets, as RoCE does between different MTUs.
# guest: --guests 2
# kernels: 6.12
# timeout: 600
. "${0%/*}/lib.sh"

setup() {
	need_guest
	module_load
	NODE=2 serve_start --memory 1m
}

# ends CLIENT SERVER: the interfaces' MTUs, until the test ends
ends() {
	ip link set rail0 mtu "$1"
	defer ip link set rail0 mtu 9000
	peer 2 ip link set rail0 mtu "$2"
	defer peer 2 ip link set rail0 mtu 9000
}

test_the_smaller_client_works_and_shows_both() {
	ends 1500 9000
	run krio compare "$TARGET" --paths bypass,kernel --rounds 2 -n 16k --warmup 0 --json
	assert_json '[.results[].rails[] | [.mtu, .server_mtu]] == [[1024, 4096], [1024, 4096]]'
	expect 0 'MTU[[:space:]]+1024[[:space:]]+\(server[[:space:]]+4096\)' krio run read seq "$TARGET" -n 16k
	expect 0 'warn +path-mtu +user,kernel .*MTU 1024, and the server.s port 4096' \
		krio check "$TARGET"
	connect_as uneven "$TARGET"
	expect 0 '1024 \(server 4096\)' krio show uneven
}

test_the_larger_client_names_both_when_a_read_fails() {
	local path

	ends 9000 1500
	for path in bypass kernel; do
		expect 1 'MTU 4096 here but 1024 on the server' \
			krio run read seq "$TARGET" -n 4k --path "$path" --wait sleep --fail-after 1
	done
}

test_the_larger_client_fails_its_check() {
	ends 9000 1500
	expect 1 'fail +path-mtu +user,kernel .*MTU 4096, and the server.s port 1024' \
		krio check "$TARGET" --io-timeout 1 --fail-after 1
}

received() {
	echo "$(< /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts)"
}

received_over() {
	(($(received) > $1))
}

# cut_off PATH: the link goes silent during a run. Sets OUT to all that it said.
cut_off() {
	local before

	before=$(received)
	spawn krio run read rand "$TARGET" --time 1h --path "$1" --wait sleep --fail-after 1 \
		--keep-alive 60 &> "$TMP/said"
	wait_until 60 received_over $((before + 50))
	# Soft-RoCE would learn of a packet that its own host drops.
	peer 2 tc qdisc add dev rail0 root netem delay 200s
	await "$PID" 120
	peer 2 tc qdisc delete dev rail0 root
	OUT=$(< "$TMP/said")
	assert_eq "$STATUS" 1 "the exit status"
}

test_error_12_is_decoded_with_its_place_and_the_counters() {
	local path where='rxe0 port 1, GID [0-9]+ \(RoCE v2\), interface rail0, MTU 4096'

	for path in bypass kernel; do
		cut_off "$path"
		assert_match "$OUT" "error 12 \(transport retry counter exceeded[^)]*\) on $where; the server"
		assert_match "$OUT" 'Port counters moved:.*retry_exceeded_err'
	done
}

run_tests "$@"
