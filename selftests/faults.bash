# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2153 # lib.sh shares its variables
#
# A lane is a disk, its server on an RDMA device of its own, a connection and a
# verified load (progs/churn.c). Each fault_ function breaks one of them, mends
# it, and returns when the load is moving again.

KEEP_ALIVE=$((SCALE > 1 ? 2 : 1))
HOLD=$((3 * KEEP_ALIVE + 2))
DISK_SECTORS=8192

table() {
	echo "0 $DISK_SECTORS delay $LOOP 0 $1"
}

# disk_delay MILLISECONDS
disk_delay() {
	dmsetup --noudevsync reload "$LANE" --table "$(table "$1")"
	dmsetup --noudevsync --nolockfs resume "$LANE"
}

lane_disk() {
	need_module dm_delay
	need_module loop
	IMAGE=$TMP/$LANE.img
	truncate -s $((DISK_SECTORS * 512)) "$IMAGE"
	LOOP=$(losetup --find --show "$IMAGE")
	defer losetup --detach "$LOOP"
	dmsetup --noudevsync create "$LANE" --uuid "krio-test-$LANE" --table "$(table 0)"
	defer dmsetup --noudevsync --retry remove "$LANE"
	DISK=/dev/$(dmsetup info -c --noheadings -o blkdevname "$LANE")
}

lane_device() {
	ip -batch - <<-EOF
		link add $LANE up mtu 9000 type dummy
		address add $LANE_ADDR/24 dev $LANE
	EOF
	defer ip link delete "$LANE"
	rdma link add "$RDMA$LANE" type "$RDMA" netdev "$LANE"
	defer rdma link delete "$RDMA$LANE"
}

# lane_serve DISK: also sets PORTS, the server's folders in configfs, RDMA's for LANE_ADDR first
lane_serve() {
	local port

	serve_start "$1" --writable --nqn "$NQN" --listen "$LANE_ADDR" ${SPARE:+--listen "$SPARE"}
	PORTS=()
	for port in /sys/kernel/config/nvmet/ports/*; do
		[[ -e $port/subsystems/$NQN && $(< "$port/addr_trtype") == rdma ]] || continue
		if [[ $(< "$port/addr_traddr") == "$LANE_ADDR" ]]; then
			PORTS=("$port" "${PORTS[@]}")
		else
			PORTS+=("$port")
		fi
	done
}

lane_connect() {
	run krio connect "nvme://$LANE_ADDR${SPARE:+,$SPARE}/$NQN" --name "$LANE" --writable \
		--queues 8 --keep-alive "$KEEP_ALIVE" --io-timeout "$KEEP_ALIVE" "$@"
}

load_start() {
	echo 0 0 > "$TMP/$LANE.progress"
	spawn churn run "$LANE" "$TMP/$LANE.ledger" "$TMP/$LANE.progress"
	LOAD=$PID
	load_moves
}

load_read() {
	! has_exited "$LOAD" || fail "the load has ended"
	read -r WRITES FAILURES < "$TMP/$LANE.progress"
}

load_past() {
	load_read && ((WRITES > $1))
}

# More writes than can have been in flight, by every thread.
load_moves() {
	load_read
	wait_until 90 load_past $((WRITES + 8))
}

load_fails() {
	load_read && ((FAILURES > $1))
}

load_ends() {
	await "$LOAD" 90
	assert_eq "$STATUS" 0 "the load's exit status"
}

# lane_start NUMBER [CONNECT OPTION...]; with SPARE set, that address is a second rail
lane_start() {
	need_guest
	LANE=lane$1 LANE_ADDR=10.78.$1.1 NQN=nqn.2027-01.test:lane$1
	lane_disk
	lane_device
	lane_serve "$DISK"
	lane_connect "${@:2}"
	defer _disconnect "$LANE"
	load_start
}

# Every acknowledged write must be on the disk. Sets OUT to their number.
lane_finish() {
	kill "$LOAD"
	load_ends
	run krio disconnect "$LANE"
	serve_stop
	run churn audit "$IMAGE" "$TMP/$LANE.ledger"
}

# shows REGEX: of the connection
shows() {
	[[ $(krio show "$LANE") =~ $1 ]]
}

is_reading() {
	[[ $(krio stats "$LANE" --json) =~ \"read\":\ \{[[:space:]]+\"ios\":\ [1-9] ]]
}

# By the kernel's own count.
pinned_pages() {
	sysctl -q vm.stat_refresh=1
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 } END { print n }' \
		/proc/vmstat
}

port_close() {
	rm "$1/subsystems/$NQN"
}

port_open() {
	ln -s "/sys/kernel/config/nvmet/subsystems/$NQN" "$1/subsystems/"
}

fault_outage() {
	port_close "${PORTS[0]}"
	port_open "${PORTS[0]}"
	load_moves
}

fault_restart() {
	serve_stop
	lane_serve "$DISK"
	load_moves
}

fault_other_disk() {
	truncate -s $((DISK_SECTORS * 512)) "$TMP/$LANE.other"
	serve_stop
	lane_serve "$TMP/$LANE.other"
	wait_until 30 shows 'other storage'
	fault_restart
	cmp -n $((DISK_SECTORS * 512)) "$TMP/$LANE.other" /dev/zero
}

reconnects_past() {
	shows 'reconnects +([0-9]+)' && ((BASH_REMATCH[1] > $1))
}

# Longer than the I/O timeout, and shorter than the hold.
fault_stall() {
	local before

	shows 'reconnects +([0-9]+)'
	before=${BASH_REMATCH[1]}
	disk_delay $((KEEP_ALIVE * 2500))
	wait_until 30 reconnects_past "$before"
	disk_delay 0
	load_moves
}

fault_ana() {
	echo inaccessible > "${PORTS[0]}/ana_groups/1/ana_state"
	wait_until 30 shows 'reconnecting'
	echo optimized > "${PORTS[0]}/ana_groups/1/ana_state"
	load_moves
}

fault_kill() {
	stop "$LOAD" KILL 2> /dev/null
	wait_until 60 shows ' 0 regions'
	load_start
}

fault_disconnect() {
	run krio disconnect "$LANE"
	load_ends
	lane_connect
	load_start
}

# The far lane's server is in guest 2, so that packets cross a link, and so that
# only the client loses its device: nvmet leaks a queue that connects meanwhile.
far_start() {
	LANE=far
	need_module sch_netem
	run peer 2 truncate -s $((DISK_SECTORS * 512)) /tmp/disk
	NODE=2 serve_start /tmp/disk --writable
	connect_as "$LANE" "$TARGET" --writable --queues 4 --keep-alive "$KEEP_ALIVE" --fail-after 10m
	netem loss 0%
	defer tc qdisc delete dev rail0 root
	load_start
}

far_finish() {
	kill "$LOAD"
	load_ends
	run krio disconnect "$LANE"
	peer 2 cat /tmp/disk > "$TMP/far.img"
	run churn audit "$TMP/far.img" "$TMP/$LANE.ledger"
}

netem() {
	tc qdisc replace dev rail0 root netem "$@"
}

fault_delay() {
	netem delay 20ms
	load_moves
	netem loss 0%
}

fault_loss() {
	netem loss 1%
	load_moves
	netem loss 0%
}

fault_cut() {
	netem loss 100%
	wait_until 60 shows 'reconnecting'
	netem loss 0%
	load_moves
}

fault_device() {
	rdma link delete "${RDMA}0"
	rdma link add "${RDMA}0" type "$RDMA" netdev rail0
	load_moves
}
