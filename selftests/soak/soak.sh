#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# KRIO_FAULTS random faults under a verified load, on KRIO_LANES lanes side by
# side, because a lane spends most of its time waiting out a held write. It
# needs two guests.
. "${0%/*}/../lib.sh"
. "${0%/*}/../faults.bash"

FAULTS=${KRIO_FAULTS:-1000}
LANES=${KRIO_LANES:-10}
PATIENCE=$((4 * PATIENCE))
MIX=(outage outage outage outage outage outage outage outage outage outage outage outage
     kill kill kill kill kill disconnect disconnect ana ana stall restart other_disk)
FAR_MIX=(device device loss delay cut)

# Each lane takes the next fault when it is free.
lane() {
	local faults=$TMP/faults finish=lane_finish fault begun
	local TMP=$TMP/$1

	_strict
	mkdir "$TMP"
	RANDOM=$((${KRIO_SEED:-1} * 100 + $1))
	if (($1 == LANES)); then
		MIX=("${FAR_MIX[@]}") finish=far_finish
		far_start
	else
		lane_start "$1"
	fi
	while mapfile -t begun < "$faults" && ((${#begun[@]} < FAULTS)); do
		fault=${MIX[RANDOM % ${#MIX[@]}]}
		echo "$fault" >> "$faults"
		((${#begun[@]} % 50)) || note "fault ${#begun[@]} after $SECONDS seconds"
		"fault_$fault"
	done
	"$finish"
	note "$LANE: $OUT acknowledged writes, all present"
}

no_page_is_pinned() {
	(($(pinned_pages) == 0))
}

test_soak() {
	local lanes=() i

	module_load
	: > "$TMP/faults"
	modprobe -a dm_delay loop nvmet_rdma nvmet_tcp
	for ((i = 1; i <= LANES; i++)); do
		spawn lane "$i"
		lanes+=("$PID")
	done
	for i in "${lanes[@]}"; do
		wait "$i"
	done
	note "$(sort "$TMP/faults" | uniq -c)"
	wait_until 20 nothing_pinned
	wait_until 20 no_page_is_pinned
	assert_eq "$(rdma resource show | grep -cvE ' pd [01] cq [01] qp [01] cm_id 0 mr 0 ' || true)" 0 \
		"the number of devices with objects left"
}

run_tests "$@"
