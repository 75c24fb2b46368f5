#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# timeout: 600
#
# A server that breaks the protocol: progs/bad_server.c.
# quick: 6.1
. "${0%/*}/lib.sh"

PATHS=(kernel bypass)
AT_FAULT='the I/O at offset 16384 of .* failed: '
LOAD=(-n 32k -r 4k --verify --wait sleep --warmup 0)
SILENT='no answer came|did not answer'
CUT_OFF='closed the connection|rejected it|completion with error'
HANDSHAKES=(accept connect io-accept io-connect)
BRING_UP=(capabilities configure status discovery controller queues list namespace descriptors ana)

declare -A DOING=(
	[accept]='connecting a queue pair' [io-accept]='connecting a queue pair'
	[connect]='connecting the admin queue' [io-connect]='connecting an I/O queue'
	[capabilities]="reading the controller's capabilities" [configure]='enabling the controller'
	[status]='waiting for the controller to be ready' [discovery]='reading the discovery log'
	[controller]='identifying the controller' [queues]='asking for queues'
	[list]='listing the namespaces' [namespace]='identifying the namespace'
	[descriptors]='identifying the namespace' [ana]='reading the ANA state'
)

# misbehave PORT CASE...: sets SERVER and LOG
misbehave() {
	LOG=$TMP/server$1
	spawn bad_server "$ADDR" "$@" > "$LOG"
	SERVER=$PID
	wait_until 30 has_logged ready
	defer nothing_stray "$LOG"
}

has_logged() {
	[[ $(< "$LOG") == *"$1"* ]]
}

nothing_stray() {
	! grep stray "$1"
}

# attempt PORT PATH STEP:FAULT: a run that should fail; its message goes to DIR/PORT
attempt() {
	local url=nvme://$ADDR:$1/nqn.2026-01.test:model operation="read" options=()

	[[ $3 != discovery:* ]] || url=nvme://$ADDR:$1
	[[ $3 != *:mem-* ]] || url=mem://$ADDR:$1
	[[ $3 != write:* ]] || operation="write"
	[[ $3 != *:silence ]] || options=(--io-timeout 2s)
	[[ $2 == bypass ]] || options+=(--fail-after 1ms)
	krio run "$operation" seq "$url" --path "$2" "${LOAD[@]}" "${options[@]}" \
		> /dev/null 2> "$DIR/$1"
}

# start PORT STEP:FAULT=REGEX...: try each on each of PATHS. The next starts once the last
# has met its fault, so that they wait out their deadlines together.
start() {
	local port=$1 case path cases=()

	shift
	DIR=$TMP WAITING=()
	for case; do
		for path in "${PATHS[@]}"; do
			cases+=("${case%%=*}")
		done
	done
	misbehave "$port" "${cases[@]}"
	for case; do
		for path in "${PATHS[@]}"; do
			spawn record "$port" "$path" "${case%%=*}"
			wait_until 60 has_met "$port"
			WAITING+=("$((port++)) $path $case")
		done
	done
}

# On a starved machine a deadline may pass that the fault has nothing to do with.
record() {
	local status

	for _ in 1 2 3; do
		status=0
		attempt "$@" || status=$?
		[[ $(< "$DIR/$1") == *"no answer came"* ]] || break
		[[ $3 != *:silence ]] || ! has_logged "reached $1" || break
	done
	echo "$status" > "$DIR/$1.status"
}

has_met() {
	has_logged "reached $1" || [[ -s $DIR/$1.status ]]
}

# conclude SECONDS: each run that was started must end by then, with one line that fits
conclude() {
	local entry port path case status message wrong=()

	for entry in "${WAITING[@]}"; do
		read -r port path case <<< "$entry"
		wait_until "$1" test -s "$DIR/$port.status"
		read -r status < "$DIR/$port.status"
		message=$(< "$DIR/$port")
		echo "$path ${case%%=*}: $status $message"
		[[ $status == [13] && $message != *$'\n'* && $message =~ ${case#*=} ]] ||
			wrong+=("$path $case")
	done
	((${#wrong[@]} == 0)) || fail "wrong endings: $(printf '\n%s' "${wrong[@]}")"
	wait_until 20 nothing_pinned
}

refused() {
	start 5000 "$@"
	conclude 30
}

# at_steps FAULT REGEX STEP...
at_steps() {
	local step cases=()

	for step in "${@:3}"; do
		cases+=("$step:$1=${DOING[$step]}: .*($2)")
	done
	refused "${cases[@]}"
}

# These two take the 30 s that a whole bring-up may, so they run behind the other tests.
setup() {
	need_guest
	module_load
	start 6000 "status:never=${DOING[status]}: still not done" \
		"discovery:changing=${DOING[discovery]}: still not done"
}

test_silence_in_a_handshake() {
	at_steps silence "$SILENT" "${HANDSHAKES[@]}"
}

test_hang_up_in_a_handshake() {
	at_steps hang-up "$CUT_OFF" "${HANDSHAKES[@]}"
}

# The paths share all that tells these steps apart, so each takes one of the faults.
test_silence_in_bring_up() {
	PATHS=(kernel)
	at_steps silence "$SILENT" "${BRING_UP[@]}"
}

test_hang_up_in_bring_up() {
	PATHS=(bypass)
	at_steps hang-up "$CUT_OFF" "${BRING_UP[@]}"
}

test_bad_responses() {
	refused "connect:unknown-id=${DOING[connect]}: .*not outstanding" \
		"configure:repeat=not outstanding" \
		"queues:short=${DOING[queues]}: .*response of 8 bytes" \
		"list:long=${DOING[list]}: .*(error|closed)"
}

# Soft devices without memory windows do not tell user space of an invalidation.
test_an_invalidation_unasked() {
	has_memory_windows || PATHS=(kernel)
	refused "controller:invalidate=${DOING[controller]}: .*(invalidated|error|closed)" \
		"read:invalidate=$AT_FAULT.*(invalidated|error|closed)"
}

test_absurd_data() {
	refused "controller:zeros=${DOING[controller]}: controller 7 now calls itself 0" \
		"namespace:ones=${DOING[namespace]}: its blocks have 2\^255 bytes" \
		"namespace:huge=${DOING[namespace]}: it claims 18446744073709551615 blocks" \
		"discovery:endless=${DOING[discovery]}: it has 18446744073709551615 entries"
}

test_another_version_of_mem() {
	refused accept:mem-{accepts,rejects}'=version 99 .*upgrade krio on this host'
}

test_faults_under_load() {
	refused "read:silence=$AT_FAULT.*did not answer" \
		"read:unknown-id=$AT_FAULT.*not outstanding" \
		"read:short=$AT_FAULT.*response of 8 bytes" \
		read:{hang-up,long}"=$AT_FAULT.*(error|closed)"
}

test_keys_reach_no_further() {
	PATHS=(kernel bypass pread)
	refused {read:{before,after,backwards},write:backwards}"=$AT_FAULT.*(error|closed)"
}

has_reconnected() {
	[[ $(krio show "$1" --json) =~ \"reconnects\":\ [1-9] ]]
}

# Older rxe fails the queue pair without telling either end.
read_finds_a_reconnect() {
	dd if="/dev/krio/$1" of=/dev/null bs=4k count=1 status=none && has_reconnected "$1"
}

test_a_pread_key_ends_with_its_call() {
	misbehave 5000 read:late
	connect_as late "nvme://$ADDR:5000" --keep-alive 1h
	dd if=/dev/krio/late of=/dev/null bs=4k skip=4 count=1 status=none
	expect 1 '' has_reconnected late
	kill -USR1 "$SERVER"
	wait_until 20 read_finds_a_reconnect late
}

test_a_refused_queue_leaves_the_others() {
	misbehave 5000 io-connect:busy
	connect_as busy "nvme://$ADDR:5000" --queues 2
	expect 3 "${DOING[io-connect]}" krio run read seq busy "${LOAD[@]}" -th 2
	run krio run read seq busy "${LOAD[@]}"
	expect 1 '' has_reconnected busy
}

test_one_lie_costs_no_byte() {
	local cases=(read:{unknown-id,repeat,short,long,invalidate,hang-up,after}:once) i

	misbehave 5000 "${cases[@]}"
	for i in "${!cases[@]}"; do
		run krio run read seq "nvme://$ADDR:$((5000 + i))" "${LOAD[@]}" --json
		has_logged "reached $((5000 + i))"
		assert_match "$OUT" '"ios": 8,.*"reconnects": 1'
	done
}

test_odd_but_lawful() {
	misbehave 5000 :tiny :escapes
	run krio run read seq "nvme://$ADDR:5000" -n 256k -r 64k -q 4 --verify --wait sleep
	connect_as odd "nvme://$ADDR:5001"
	assert_json '.model == "?[2J??\""'
}

# The server looks at every bit of every capsule, in this test as in the others.
test_nothing_of_the_kernel_is_sent() {
	local path

	misbehave 5000 :small-addresses
	for path in kernel app pread; do
		run krio run rw rand "nvme://$ADDR:5000" -r 1k..2k -n 32k --verify --wait sleep \
			--warmup 0 --path "$path"
	done
}

test_endless_bring_up() {
	conclude 60
}

run_tests "$@"
