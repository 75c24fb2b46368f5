#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Memory does not grow with the number of I/Os, and a queue takes little.
# kernels: 6.1 6.12
# quick: 6.12
. "${0%/*}/lib.sh"
. "${0%/*}/faults.bash"

QUEUES=16

setup() {
	need_guest
	module_load
	serve_start --null 1g
}

# peak PATH SIZE: sets OUT to the tool's largest resident set, in KiB
peak() {
	run /usr/bin/time -f %M krio run read rand "$TARGET" --path "$1" -r 512 -q 32 -n "$2" \
		--wait sleep
	OUT=${ERR##*$'\n'}
}

test_ten_times_the_ios_take_the_same() {
	local path few

	need_command /usr/bin/time
	for path in kernel app; do
		peak "$path" 1m
		few=$OUT
		peak "$path" 10m
		note "$path: $few KiB for 2,048 I/Os, $OUT KiB for 20,480"
		((OUT - few < 512)) || fail "it has grown"
	done
}

# kernel_memory: sets OUT, in KiB
kernel_memory() {
	OUT=$(awk '/^(SUnreclaim|VmallocUsed|KernelStack):/ { sum += $2 } END { print sum }' /proc/meminfo)
}

# A memory server keeps next to nothing in the kernel, where nvmet would outweigh the client.
test_a_queue_takes_less_than_a_mebibyte() {
	local LANE=small before

	serve_start --memory 1m
	connect_as "$LANE" "$TARGET" --queues "$QUEUES"
	kernel_memory
	before=$OUT
	spawn krio run read rand "$LANE" --time 1h -r 64 -q 128 -th "$QUEUES" --rate 100 --wait sleep
	wait_until 60 is_reading
	kernel_memory
	OUT=$(((OUT - before) / QUEUES))
	note "$OUT KiB a queue at depth 128, with both ends' software queue pairs"
	((OUT > 0 && OUT < 1024)) || fail "that is out of range"
}

run_tests "$@"
