#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Writes on every path, what they may not touch, mem://, and several rails.
. "${0%/*}/lib.sh"

setup() {
	need_guest
	module_load
}

test_each_path_lays_the_pattern_that_another_checks() {
	local path offset=0

	truncate -s 4m "$TMP/disk"
	serve_start "$TMP/disk" --writable
	expect 1 'offset 0' krio run read seq "$TARGET" -n 4k --verify
	for path in kernel bypass app pread bounce; do
		run krio run write seq "$TARGET" --offset "${offset}k" -n 64k -r 2k -th 2 --verify --path "$path"
		run krio run write strided "$TARGET" --offset $((offset + 64))k -n 448k -r 64k -th 2 \
			--verify --force --path "$path"
		((offset += 512))
	done
	run krio run read seq "$TARGET" -n "${offset}k" -r 512k --verify --path bypass
	serve_stop
	cmp -i "${offset}k:0" -n $(((4096 - offset) * 1024)) "$TMP/disk" /dev/zero
}

# unharmed FILE REGEX: a write workload is refused on both stacks, and FILE stays as it is
unharmed() {
	local path

	cp "$1" "$TMP/before"
	serve_start "$1" --writable
	for path in kernel bypass; do
		expect 3 "$2.*nothing was written" krio run write rand "$TARGET" -n 64k --path "$path"
	done
	serve_stop
	cmp "$1" "$TMP/before"
}

test_somebodys_data_is_not_written() {
	need_command mkfs.ext4
	mkfs.ext4 -q "$TMP/ext4" 2m
	unharmed "$TMP/ext4" ext4
	head -c 2m /dev/urandom > "$TMP/random"
	unharmed "$TMP/random" ''
	truncate -s 4m "$TMP/letter"
	printf 'Dear reader' | dd of="$TMP/letter" bs=1 seek=2000000 conv=notrunc status=none
	unharmed "$TMP/letter" ''
	serve_start "$TMP/letter" --writable
	run krio run write seq "$TARGET" -n 4m -r 1m --force
	expect 1 '' grep -q 'Dear reader' "$TMP/letter"
}

test_a_read_only_connection_takes_no_write() {
	local path

	truncate -s 1m "$TMP/disk"
	serve_start "$TMP/disk" --writable
	connect_as look "$TARGET"
	for path in kernel bypass app pread bounce; do
		expect 3 'read-only' krio run write seq look -n 64k --force --path "$path"
	done
	cmp -n 1048576 "$TMP/disk" /dev/zero
}

test_memory_from_one_byte_up() {
	local path

	serve_start --memory 1m --writable
	for path in kernel bypass app; do
		run krio run rw rand "$TARGET" -n 64 -r 1 -q 3 --force --verify --path "$path" --wait sleep
		run krio run rw seq "$TARGET" --offset 3 -n 900009 -r 100001 -th 2 --verify --path "$path" --json
		assert_json '.results[0] | .ios == 9 and .errors == 0'
	done
	run krio run read seq "$TARGET" -n 1m -r 1m --verify
	serve_start --memory 1m --listen "$ADDR:4434"
	for path in kernel bypass; do
		expect 3 'read-only' krio run write seq "$TARGET" -n 4k --path "$path"
		expect 3 'not an NVMe server' krio run read seq "nvme://$ADDR:4434" --path "$path"
	done
}

test_queues_spread_over_rails() {
	local path

	rail_add
	serve_start --ram 4m --listen "$ADDR" --listen "$ADDR2"
	connect_as both "nvme://$ADDR,$ADDR2"
	run krio run read seq both -n 1m -r 4k -th 4 --verify
	run krio stats both --json
	assert_json '[.connections[0].rails[].counters.commands] == [128, 128]'
	for path in bypass kernel; do
		run krio run read seq "nvme://$ADDR,$ADDR2" -n 64k -th 2 --spread numa --verify --path "$path" --json
		assert_json "[.results[0].rails[].device] == [\"${RDMA}0\", \"${RDMA}1\"]"
	done
}

test_rails_must_reach_the_same_storage() {
	local path

	serve_start --memory 1m --listen "$ADDR:4435"
	serve_start --memory 1m --listen "$ADDR:4436"
	for path in bypass kernel; do
		expect 3 'other storage' krio run read seq "mem://$ADDR:4435,$ADDR:4436" --path "$path"
	done
}

run_tests "$@"
