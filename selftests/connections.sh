#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# connect, disconnect, show, stats and monitor, and the module's coming and going.
# timeout: 600
. "${0%/*}/lib.sh"

setup() {
	need_guest
	serve_start --ram 16m --writable
	RAM=$TARGET
}

loaded() {
	[[ -d /sys/module/krio ]]
}

has_connections() {
	(($(krio show --json | jq '.connections | length') == $1))
}

read_blocks() {
	dd if="/dev/krio/$1" of=/dev/null bs=4k count="$2" status=none
}

test_looking_loads_nothing() {
	expect 0 'no connections' krio show
	expect 0 'no connections' krio stats
	run krio show --json
	assert_json '.module == null and .connections == []'
	expect 3 'no connection named a' krio show a
	expect 3 'no connection named a' krio stats a
	expect 3 'no connection named a' krio disconnect a
	expect 1 '' loaded
}

test_connect_show_disconnect() {
	defer module_unload
	expect 0 '/dev/krio/one: nvme, live, read-only' krio connect "$RAM" --name one
	connect_as Two.2 "$RAM" --writable --queues 3 --queue-depth 9 --tos 32 --keep-alive 7s
	[[ -c /dev/krio/one && -c /dev/krio/Two.2 ]] || fail "a node is missing"
	expect 0 'one +live +16 MiB.*read-only.*built against' krio show
	expect 0 "$ADDR:4420 +live +${RDMA}0/1" krio show /dev/krio/one
	run krio show Two.2 --json
	assert_json '.module.abi == 1 and (.connections | length) == 1'
	assert_json '.connections[0] | .writable and .size == 16777216 and .queues == 3 and
		.queue_depth == 9 and .tos == 32 and .keep_alive_ms == 7000 and .rails[0].soft'
	expect 3 'one' krio connect "$RAM" --name one
	read_blocks one 1
	run krio disconnect one
	[[ ! -e /dev/krio/one ]] || fail "the node is still there"
	has_connections 1
	read_blocks Two.2 1
}

test_ipv6() {
	module_load
	serve_start --ram 1m --listen "[$ADDR6]:4431"
	connect_as six "$TARGET" --source "$ADDR6"
	assert_json ".rails[0].address == \"[$ADDR6]:4431\" and .rails[0].source == \"$ADDR6\""
	run krio run read seq six -n 1m -r 64k --verify
}

test_bad_requests() {
	local name

	for name in '' control .a -a a/b 'a b' 12345678901234567890123456789012; do
		expect 2 'cannot name a connection' krio connect "$RAM" --name="$name"
	done
	expect 2 'needs a name' krio connect "$RAM"
	expect 2 'not a server' krio connect /etc/passwd --name a
	expect 3 'cannot connect to nvme' krio connect "nvme://$ADDR:4499" --name a
	expect 3 'nqn.2014-08.org.example:none' \
		krio connect "nvme://$ADDR/nqn.2014-08.org.example:none" --name a
	expect 1 '' loaded
}

test_unprivileged() {
	local as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)

	module_load
	connect_as a "$RAM"
	expect 0 'a +live' "${as_nobody[@]}" krio show
	run "${as_nobody[@]}" krio stats a
	expect 3 root "${as_nobody[@]}" krio connect "$RAM" --name b
	expect 3 root "${as_nobody[@]}" krio disconnect a
	expect 3 root "${as_nobody[@]}" krio stats a --reset
	expect 3 'Permission denied' "${as_nobody[@]}" krio run read seq a --path app -n 4k
}

test_stats() {
	module_load
	connect_as a "$RAM" --writable
	connect_as b "$RAM"
	read_blocks a 120
	dd if=/dev/krio/a of=/dev/krio/a bs=8k count=5 status=none
	expect 0 'I/Os +125 +5.*latency p90.*mean remote' krio stats a
	run krio stats --json
	assert_json '[.connections[] | [.name, .read.ios]] | sort == [["a", 125], ["b", 0]]'
	run krio stats a --reset --json
	assert_json '.connections[0] | .read.bytes == 532480 and .write.bytes == 40960 and
		.rails[0].counters.commands == 130'
	assert_json '.connections[0].read | .latency_ns as $l | $l.min <= $l.p50 and $l.p50 <= $l.max
		and $l["p99.9"] == null and (([.stages[].mean_ns] | add) - $l.mean | fabs) < 1'
	run krio stats a --json
	assert_json '.connections[0] | .read.ios == 0 and .rails[0].counters.commands == 0'
}

intervals_add_up_to() {
	[[ $(jq -s '[.[].connections[0].read.ios] | add' "$TMP/intervals") == "$1" ]]
}

test_stats_intervals() {
	module_load
	connect_as a "$RAM"
	read_blocks a 7
	spawn krio stats a --interval 200ms --json > "$TMP/intervals"
	wait_until 20 test -s "$TMP/intervals"
	read_blocks a 30
	wait_until 20 intervals_add_up_to 30
	OUT=$(head -n "$(wc -l < "$TMP/intervals")" "$TMP/intervals")
	assert_json '.connections[0].read | select(.ios > 0) | [.stages[].mean_ns] as $s |
		($s | length) == 5 and (($s | add) - .latency_ns.mean | fabs) < 1'
	expect 0 'I/Os +0 +0.*IOPS +0 +0' krio stats --interval 10ms --count 1
}

test_monitor_follows_the_module() {
	spawn krio monitor --json > "$TMP/events" 2> "$TMP/ready"
	spawn krio monitor > "$TMP/lines" 2> "$TMP/ready2"
	wait_until 20 test -s "$TMP/ready" -a -s "$TMP/ready2"
	expect 1 '' loaded
	for name in first second; do
		module_load
		run krio connect "$RAM" --name "$name"
		run krio disconnect "$name"
		wait_until 20 grep -q "$name closed" "$TMP/lines"
		wait_until 20 grep -q "\"$name\",\"state\":\"closed\"" "$TMP/events"
		module_unload
	done
	run jq -s . "$TMP/events"
	assert_json 'any(.name == "second" and .state == "live")'
}

start_run() {
	spawn krio run read rand "$RAM" --time 1h --rate 20 --wait sleep --path "$1" > /dev/null
}

test_the_last_run_unloads() {
	local first

	start_run kernel
	first=$PID
	wait_until 30 has_connections 1
	start_run app
	wait_until 30 has_connections 2
	stop "$first" INT
	has_connections 1
	stop "$PID" INT
	expect 1 '' loaded
}

test_a_run_leaves_what_others_need() {
	module_load
	run krio run read seq "$RAM" -n 4k --path kernel
	loaded
	module_unload

	start_run kernel
	wait_until 30 has_connections 1
	connect_as kept "$RAM"
	stop "$PID" INT
	read_blocks kept 1
}

# The copy of the tool finds a module that expects another version of one symbol.
test_module_for_another_ib_core() {
	local folder

	[[ ${KRIO_BUILD-} ]] || skip "needs the build tree"
	folder=kmod/$(uname -r)
	cp "$KRIO_BUILD/krio" "$TMP"
	expect 3 'no krio module for kernel' "$TMP/krio" connect "$RAM" --name a
	need_symbol_versions
	assert_match "$(krio check || true)" 'krio.ko matches the installed ib_core'
	mkdir -p "$TMP/$folder"
	perl -0777 -pe 's/.{8}(__ib_alloc_pd\0{8})/pack("Q", 1) . $1/se' \
		"$KRIO_BUILD/$folder/krio.ko" > "$TMP/$folder/krio.ko"
	expect 3 'another ib_core.*__ib_alloc_pd' "$TMP/krio" connect "$RAM" --name a
}

run_tests "$@"
