#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Faults under a verified load.
# timeout: 900
# quick: 6.12
. "${0%/*}/lib.sh"
. "${0%/*}/faults.bash"

setup() {
	need_guest
	module_load
}

# survives FAULT...: without one failed I/O
survives() {
	local fault

	for fault; do
		"fault_$fault"
	done
	assert_eq "$FAILURES" 0 "the number of failed I/Os"
	lane_finish
	wait_until 20 nothing_pinned
}

has_events() {
	[[ $(< "$TMP/events") =~ $1 ]]
}

test_the_server_stops_and_monitor_says_so() {
	spawn krio monitor > "$TMP/events"
	lane_start 1
	fault_outage
	wait_until 10 has_events 'lane1.*reconnecting.*connected again'
	survives
}

test_the_server_comes_back_with_another_disk_and_then_its_own() {
	lane_start 1
	survives other_disk
}

test_the_disk_stalls() {
	lane_start 1
	survives stall
}

test_the_issuer_is_killed_or_disconnected() {
	lane_start 1
	survives kill disconnect
}

test_io_fails_over_and_follows_ana() {
	local SPARE=$ADDR

	lane_start 1
	echo inaccessible > "${PORTS[0]}/ana_groups/1/ana_state"
	wait_until 30 shows 'ANA state of this path, 3'
	load_moves
	echo optimized > "${PORTS[0]}/ana_groups/1/ana_state"
	wait_until 30 shows "$LANE_ADDR:4420 +live"
	port_close "${PORTS[1]}"
	load_moves
	shows "$SPARE:4420 +reconnecting"
	survives
}

test_io_fails_at_its_deadline_and_resumes_later() {
	lane_start 1 --fail-after 1s
	port_close "${PORTS[0]}"
	wait_until 10 load_fails 8
	port_open "${PORTS[0]}"
	load_moves
	lane_finish
}

WRITE_BLOCK=(dd if=/dev/zero of=/dev/krio/lane1 bs=4k count=1 conv=notrunc status=none)

# posted COMMANDS: since idle_lane
posted() {
	[[ $(krio stats "$LANE" --json) =~ \"commands\":\ ([0-9]+) && ${BASH_REMATCH[1]} == "$1" ]]
}

idle_lane() {
	lane_start 1
	kill "$LOAD"
	load_ends
	run krio stats "$LANE" --reset
}

test_a_lost_write_holds_only_what_overlaps_it() {
	local lost before KEEP_ALIVE=$((3 * PATIENCE))

	idle_lane
	defer disk_delay 0
	disk_delay 60000
	spawn "${WRITE_BLOCK[@]}" seek=10
	lost=$PID
	wait_until 10 posted 1
	wait_until 30 reconnects_past 0
	before=$SECONDS
	disk_delay 0
	"${WRITE_BLOCK[@]}" seek=11
	dd if="/dev/krio/$LANE" of=/dev/null bs=4k skip=10 count=1 status=none
	expect 1 '' has_exited "$lost"
	"${WRITE_BLOCK[@]}" seek=10
	((SECONDS - before >= 3 * KEEP_ALIVE)) || fail "held for only $((SECONDS - before)) seconds"
	await "$lost"
	assert_eq "$STATUS" 0 "the status of the retried write"
}

# The write to block 11 is posted at once; the second to block 10 only after the first.
test_a_killed_writers_write_cannot_land_on_a_later_one() {
	local KEEP_ALIVE=60 second

	idle_lane
	defer disk_delay 0
	disk_delay 60000
	spawn "${WRITE_BLOCK[@]}" seek=10
	wait_until 10 posted 1
	stop "$PID" KILL 2> /dev/null
	spawn "${WRITE_BLOCK[@]}" seek=10
	second=$PID
	wait_until 10 is_waiting "$second"
	spawn "${WRITE_BLOCK[@]}" seek=11
	wait_until 10 is_waiting "$PID"
	posted 2
	disk_delay 0
	await "$second"
	assert_eq "$STATUS" 0 "the status of the second write"
	posted 3
}

is_waiting() {
	[[ $(< "/proc/$1/stack") == *krio_channel_pause* ]]
}

test_a_measurement_says_that_it_saw_a_reconnect() {
	idle_lane
	spawn krio run read rand "$LANE" --time 1h -q 4 --wait sleep --json > "$TMP/json"
	wait_until 30 is_reading
	port_close "${PORTS[0]}"
	port_open "${PORTS[0]}"
	wait_until 30 reconnects_past 0
	wait_until 30 shows ', live'
	stop "$PID" INT
	OUT=$(< "$TMP/json")
	assert_json '.results[0] | .reconnects > 0 and .retries > 0 and .errors == 0'
}

# queues_in_use NUMBER: on the only rail
queues_in_use() {
	[[ $(krio show "$LANE" --json) =~ \"queues\":\ $1,[[:space:]]+\"counters ]]
}

test_a_queue_left_over_by_a_smaller_grant_waits_for_another() {
	local LANE=fewer NQN=nqn.2027-01.test:fewer first second
	local limit=/sys/kernel/config/nvmet/subsystems/$NQN/attr_qid_max

	serve_start --ram 1m --nqn "$NQN"
	[[ -e $limit ]] || skip "this nvmet cannot limit its queues"
	connect_as "$LANE" "$TARGET" --queues 2 --fail-after 10m
	spawn krio run read rand "$LANE" --time 1h --wait sleep
	first=$PID
	wait_until 30 is_reading
	spawn krio run read rand "$LANE" --time 1h --wait sleep --json > "$TMP/json"
	second=$PID
	wait_until 30 queues_in_use 2
	echo 1 > "$limit"
	wait_until 30 reconnects_past 0
	wait_until 30 queues_in_use 1
	stop "$first" INT
	run krio stats "$LANE" --reset
	wait_until 30 is_reading
	stop "$second" INT
	OUT=$(< "$TMP/json")
	assert_json '.results[0] | .reconnects == 1 and .errors == 0'
}

test_ctrl_c_in_an_outage_is_no_io_error() {
	idle_lane
	spawn krio run read rand "$LANE" --time 1h --wait sleep --json > "$TMP/json" 2> "$TMP/log"
	wait_until 30 is_reading
	port_close "${PORTS[0]}"
	wait_until 30 reconnects_past 0
	stop "$PID" INT
	assert_eq "$STATUS $(< "$TMP/log")" '3 krio: interrupted'
	OUT=$(< "$TMP/json")
	assert_json '.results[0] | .interrupted and .error == null and .reconnects == 1'
	port_open "${PORTS[0]}"
}

test_unloading_races_with_io() {
	lane_start 1
	expect 1 'in use' rmmod krio
	disk_delay 500
	stop "$LOAD" KILL 2> /dev/null
	module_unload
	disk_delay 0
	serve_stop
	run churn audit "$IMAGE" "$TMP/$LANE.ledger"
}

# The manual's run is KRIO_LOAD_ROUNDS=200.
test_load_connect_read_unload() {
	local round

	module_unload
	serve_start --ram 1m
	for ((round = ${KRIO_LOAD_ROUNDS:-3}; round; round--)); do
		run krio connect "$TARGET" --name again
		run krio run read seq again -n 64k --verify --wait sleep
		rmmod krio
	done
	[[ ! -e /dev/krio/again && $(rdma resource show pd) != *krio* ]] || fail "something is left"
}

test_many_connections_at_once() {
	local i count=$((SCALE > 1 ? 8 : 64)) readers=()

	module_load
	serve_start --ram 1m
	for ((i = 0; i < count; i++)); do
		run krio connect "$TARGET" --name "many$i" --queues 2 --queue-depth 8 --keep-alive 60s
	done
	for ((i = 0; i < count; i++)); do
		dd if="/dev/krio/many$i" of="$TMP/$i" bs=16k count=4 status=none &
		readers+=($!)
	done
	for i in "${readers[@]}"; do
		wait "$i"
	done
	head -c 64k "$(jq -r .device <<< "$SERVE_JSON")" > "$TMP/disk"
	assert_eq "$(sha1sum "$TMP"/[0-9]* "$TMP/disk" | cut -c1-40 | uniq -c | tr -s ' ' | cut -d' ' -f2)" \
		$((count + 1)) "the number of equal copies"
	module_unload
}

run_tests "$@"
