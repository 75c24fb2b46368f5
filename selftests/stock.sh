#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The stock paths: each uses its own transport, and no controller outlives them.
# kernels: 6.1 6.12
# quick: 6.1
. "${0%/*}/lib.sh"

setup() {
	need_guest
	serve_start --ram 16m --writable
}

no_controller() {
	! compgen -G '/sys/class/nvme/nvme*' > /dev/null
}

# Sets RDMA_PACKETS and TCP_SEGMENTS to how many were received so far.
count() {
	RDMA_PACKETS=$(< /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts)
	TCP_SEGMENTS=$(awk '/^Tcp: [0-9]/ { print $11 }' /proc/net/snmp)
}

# reads PATH OPTION...: 256 of them. Sets RDMA_PACKETS and TCP_SEGMENTS to what they took.
reads() {
	local packets segments

	count
	packets=$RDMA_PACKETS segments=$TCP_SEGMENTS
	run krio run read rand "$TARGET" --path "$@" -n 1m -r 4k --warmup 0 --rounds 1 --verify --json
	assert_json ".results[0] | .path == \"$1\" and .ios == 256 and .loopback"
	count
	RDMA_PACKETS=$((RDMA_PACKETS - packets)) TCP_SEGMENTS=$((TCP_SEGMENTS - segments))
	no_controller
}

test_rdma_uses_only_rdma() {
	reads stock-rdma --wait sleep
	((RDMA_PACKETS >= 3 * 256 && TCP_SEGMENTS == 0))
	assert_json '.results[0] | .soft and .rails[0].device == "rxe0"'
}

test_tcp_uses_only_tcp() {
	reads stock-tcp --wait sleep
	((TCP_SEGMENTS >= 2 * 256 && RDMA_PACKETS == 0))
}

test_says_whether_the_driver_was_polled() {
	local polled=true

	# Its multipath disks cannot be polled.
	[[ $(uname -r) != 5.10.* ]] || polled=false
	reads stock-rdma --wait poll --engine io_uring
	assert_json ".results[0].poll_queues == $polled"
	reads stock-rdma --wait poll --engine libaio
	assert_json '.results[0].poll_queues == false'
	reads stock-tcp --wait poll --engine io_uring
	assert_json '.results[0].poll_queues == false'
}

test_compares_both_in_turn() {
	run krio compare read rand "nvme://$ADDR" --paths stock-rdma,stock-tcp -n 256k -r 4k \
		--rounds 2 --wait sleep --json
	assert_json '[.results[].path] == ["stock-rdma", "stock-tcp"]'
	no_controller
}

test_writes_what_another_path_reads() {
	truncate -s 4m "$TMP/blank"
	serve_start "$TMP/blank" --writable --listen "[$ADDR6]"
	run krio run write seq "$TARGET" --path stock-rdma -n 4m -r 1m --wait sleep --verify
	run krio run read seq "$TARGET" --path stock-tcp -n 4m -r 1m --wait sleep --verify
}

test_refuses_a_subsystem_in_use() {
	stock_connect tcp "$TARGET"
	expect 3 "already uses.*$STOCK_CTRL" krio run read seq "$TARGET" --path stock-rdma -n 4k
	assert_eq "$(cat /sys/class/nvme/*/state)" live
}

test_errors_leave_nothing() {
	local subsystem=${TARGET%/1}

	expect 3 'cannot connect' krio run read seq "nvme://$ADDR:4499" --path stock-tcp
	expect 3 'cannot connect' krio run read seq "${subsystem}x" --path stock-rdma
	expect 3 'no such namespace' krio run read seq "$subsystem/7" --path stock-rdma
	expect 3 'comma' krio run read seq "$subsystem,tos=1" --path stock-tcp
	expect 2 'block' krio run read seq "$TARGET" --path stock-tcp -r 100
	no_controller
}

is_reading() {
	awk '$3 ~ /^nvme/ && $4 > 100 { found = 1 } END { exit !found }' /proc/diskstats
}

start_reading() {
	spawn setsid krio run read rand "$TARGET" --path stock-rdma -r 4k --time 200 --wait sleep
	wait_until 30 is_reading
}

test_ctrl_c_disconnects() {
	start_reading
	kill -INT -- "-$PID"
	await "$PID"
	no_controller
}

test_kill_disconnects() {
	start_reading
	kill -KILL -- "-$PID"
	wait_until 30 no_controller
}

run_tests "$@"
