#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What depends on the architecture, the page size or a back-fill.
# kernels: 6.1 6.12 debug arm64
# timeout: 600
. "${0%/*}/lib.sh"

setup() {
	need_guest
	module_load
	serve_start --ram 8m --writable
	RAM=$TARGET
}

# The records start and end inside a page of 64 KiB, or span several.
test_verified_io() {
	local path record

	note "$(uname -mr)"
	for path in kernel bypass app pread; do
		for record in 12k 192k; do
			run krio run rw rand "$RAM" -n 768k -r "$record" --verify --force --wait sleep \
				--path "$path" --json
			assert_json ".results[0] | .path == \"$path\" and .bytes == 786432 and .errors == 0"
		done
	done
	nothing_pinned
}

test_o_direct() {
	head -c 256k /dev/urandom > "$TMP/sent"
	serve_start --ram 1m --writable --listen "$ADDR:4421"
	connect_as scratch "$TARGET" --writable
	run dd if="$TMP/sent" of=/dev/krio/scratch bs=128k seek=1 oflag=direct conv=notrunc
	run dd if=/dev/krio/scratch of="$TMP/received" bs=4k skip=32 count=64 iflag=direct
	run cmp "$TMP/sent" "$TMP/received"
}

centiseconds() {
	local uptime

	read -r uptime _ < /proc/uptime
	echo $((10#${uptime/./}))
}

# No read can beat the disk's delay, and all of them fit in the time that passed.
test_clock() {
	local path start counter=tsc hz

	[[ $(uname -m) != aarch64 ]] || counter=cntvct
	run krio show --json
	hz=$(jq .module.clock_hz <<< "$OUT")
	serve_start --null 16m --delay 100ms --listen "$ADDR:4421"
	for path in kernel bypass; do
		start=$(centiseconds)
		run krio run read seq "$TARGET" -n 80k -r 4k --wait sleep --path "$path" --json
		assert_json ".clock | .source == \"$counter\" and (.hz / $hz - 1 | fabs) < 0.01"
		assert_json ".results[0] | .latency_ns.min >= 0.99e8 and
			.latency_ns.mean * .ios <= $(($(centiseconds) - start + 1)) * 1e7"
	done
}

test_built_against() {
	run krio show --json
	assert_json ".module.built_against == \"the kernel's own RDMA stack\""
}

run_tests "$@"
