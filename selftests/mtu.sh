#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Ends with different MTUs. RoCE connects them, and then loses each long packet.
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

# A card would give error 12, which unit/engine.c decodes. Soft-RoCE retries for ever
# where a card gives up, and answers with error 13 when it cannot send.
test_a_failed_completion_names_its_place_both_mtus_and_the_counters() {
	local path where='rxe0 port 1, GID [0-9]+ \(RoCE v2\), interface rail0'

	ends 9000 1500
	for path in bypass kernel; do
		expect 1 "error 13 \(RNR retry[^)]*\) on $where, MTU 4096 here but 1024 on the server" \
			krio run read seq "$TARGET" -n 4k --path "$path" --wait sleep --fail-after 1
		assert_match "$OUT" 'Port counters moved:.*rcvd_rnr_err'
	done
}

test_the_larger_client_fails_its_check() {
	ends 9000 1500
	expect 1 'fail +path-mtu +user,kernel .*MTU 4096, and the server.s port 1024' \
		krio check "$TARGET" --io-timeout 1 --fail-after 1
}

run_tests "$@"
