#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The main job: verified reads on the kernel and bypass paths, and what goes wrong.
. "${0%/*}/lib.sh"

PATHS=(kernel bypass)
# The manual's run is KRIO_READ_MIB=1024.
MIB=${KRIO_READ_MIB:-$((SCALE > 1 ? 8 : 32))}

# field N FILE: the Nth word of a block device's stat file
field() {
	local words

	read -ra words < "$2"
	echo "${words[$1 - 1]}"
}

test_verified_read() {
	local path

	[[ ! ${KRIO_TARGET-} ]] || skip "needs a target that holds the pattern"
	serve_start --ram "${MIB}m"
	for path in "${PATHS[@]}"; do
		run krio run read seq "$TARGET" -n "${MIB}m" -r 4m -th $((SCALE > 1 ? 2 : 8)) -dio --verify \
			--path "$path" --json
		assert_json ".results[0] | .path == \"$path\" and .verify and .errors == 0 and
			.bytes == $MIB * 1048576"
	done
}

test_a_changed_byte_is_reported_at_its_offset() {
	local path

	serve_start --ram 4m --block-size 4k
	printf X | dd of="$(jq -r .device <<< "$SERVE_JSON")" bs=1 seek=3141592 conv=notrunc,fsync status=none
	for path in "${PATHS[@]}"; do
		expect 1 'offset 3141592' krio run read seq "$TARGET" -n 4m -r 256k -th 2 --verify --path "$path"
	done
}

test_the_target_counts_the_same() {
	local path order stat ios sectors

	serve_start --ram 4m
	stat=$(jq -r .device <<< "$SERVE_JSON")
	stat=/sys/block/${stat##*/}/stat
	for path in "${PATHS[@]}"; do
		for order in seq rand strided; do
			ios=$(field 1 "$stat") sectors=$(field 3 "$stat")
			run krio run read "$order" "$TARGET" -n 300k -r 1536 -th 3 -q 5 --path "$path" --json
			assert_json ".results[0] | .ios == $(($(field 1 "$stat") - ios)) and .ios == 200 and
				.bytes == $((($(field 3 "$stat") - sectors) * 512))"
		done
	done
}

test_compare_reads_any_target() {
	need_target --ram 4m
	run krio compare "$TARGET" --rounds 3 -n 64k --warmup 0 --wait sleep --json
	assert_json '[.results[].path] == ["bypass", "kernel", "app"]'
	assert_json '.results[] | .ios == 48 and .stages.remote.mean_ns > 0'
}

test_discovery() {
	[[ $ADDR6 ]] || skip "set KRIO_ADDR6 to a local RDMA address"
	serve_start --ram 1m --nqn nqn.2027-01.test:found --listen "[$ADDR6]:4432"
	run krio discover "[$ADDR6]:4432" --json
	assert_json "[.entries[].target | values] == [\"nvme://[$ADDR6]:4432/nqn.2027-01.test:found\"]"
	expect 0 'storage +rdma +nvme://' krio discover "NVMe://[$ADDR6]:4432"
	run krio compare "nvme://[$ADDR6]:4432" --rounds 2 -n 16k --warmup 0 --wait sleep --json
	assert_json '.results[].server.nqn == "nqn.2027-01.test:found"'
}

test_discovery_of_a_utf8_name() {
	local nqn=$'nqn.2027-01.test:gr\xc3\xb6\xc3\x9fe-\xe7\x9b\x98'

	serve_start --ram 1m --nqn "$nqn"
	expect 0 "storage +rdma +nvme://[^/]*/$nqn" krio discover "$ADDR"
	run krio compare "nvme://$ADDR" --paths bypass,kernel --rounds 2 -n 16k --warmup 0 --json
	assert_json "[.results[].server.nqn] == [\"$nqn\", \"$nqn\"]"
}

test_bypass_needs_no_module() {
	need_guest
	serve_start --ram 1m
	module_unload
	spawn krio run read rand "$TARGET" --time 1h --wait sleep --verify --path bypass --json > "$TMP/json"
	wait_until 30 is_issuing "$PID"
	[[ ! -d /sys/module/krio ]] || fail "the module was loaded"
	stop "$PID" INT
	OUT=$(< "$TMP/json")
	assert_json '.results[0] | .interrupted and .ios > 0 and .errors == 0'
}

is_issuing() {
	local stat

	stat=$(jq -r .device <<< "$SERVE_JSON")
	(($(field 1 "/sys/block/${stat##*/}/stat") > 20))
}

runner_count() {
	grep -l '^krio/' /proc/[0-9]*/comm 2> /dev/null | wc -l || true
}

all_is_gone() {
	nothing_pinned && [[ $(runner_count) == 0 && $(krio show) == *'no connections'* &&
		$(rdma resource show qp) != *'type RC'* ]]
}

test_kill_leaves_nothing() {
	need_guest
	serve_start --null 64m --delay 20ms
	module_load
	spawn krio run read rand "$TARGET" --time 1h -th 3 -q 8 --wait sleep
	wait_until 30 is_issuing
	assert_eq "$(runner_count)" 3 "the number of runner threads"
	expect 1 '' nothing_pinned
	stop "$PID" KILL
	wait_until 20 all_is_gone
	rmmod krio
}

# refused STATUS REGEX ARGUMENT...: one line, within 10 seconds, on both paths
refused() {
	local path start

	for path in "${PATHS[@]}"; do
		start=$SECONDS
		expect "$1" "$2" "${WRAPPER[@]}" krio run read seq "${@:3}" --path "$path"
		((SECONDS - start <= 10 * PATIENCE)) || fail "$path took $((SECONDS - start)) seconds"
		[[ $ERR != *$'\n'* && -z $OUT ]] || fail "more than one message: $OUT$ERR"
	done
}

test_each_mistake_gets_one_message() {
	local WRAPPER=()

	need_guest
	module_load
	serve_start --ram 8m --block-size 4k --listen "$ADDR:4433" --allow-nqn nqn.2027-01.test:friend
	refused 3 'does not admit host nqn' "$TARGET"
	refused 3 'offers none to host nqn' "nvme://$ADDR:4433"
	serve_start --ram 8m --block-size 4k
	refused 3 'no server listens' "nvme://$ADDR:4499"
	refused 3 'no subsystem nqn.2027-01.test:wrong' "nvme://$ADDR/nqn.2027-01.test:wrong"
	refused 3 'no namespace 7' "${TARGET%/1}/7"
	refused 2 '1536 bytes, is not aligned.*4096' "$TARGET" -r 1536
	refused 2 'past the end' "$TARGET" -n 16m
	refused 2 'past the end' "$TARGET" --offset 8m --size 4k
	WRAPPER=(prlimit --memlock=1048576 setpriv --bounding-set -ipc_lock)
	refused 3 '4194304 bytes.*limit is 1 MiB' "$TARGET" -r 4m
}

test_a_silent_address_ends_at_a_deadline() {
	local WRAPPER=()

	need_guest
	# siw's connect call returns only when TCP gives up.
	defer sysctl -q "net.ipv4.tcp_syn_retries=$(< /proc/sys/net/ipv4/tcp_syn_retries)"
	sysctl -q net.ipv4.tcp_syn_retries=1
	refused 3 'no answer came|no RDMA route|no server listens' "nvme://${ADDR%.*}.200"
}

test_an_interface_without_rdma_is_named() {
	local WRAPPER=()

	need_guest
	ip link add plain up type dummy
	defer ip link delete plain
	ip address add 10.77.9.1/24 dev plain
	refused 3 "no RDMA device.*rail0" nvme://10.77.9.2
}

run_tests "$@"
