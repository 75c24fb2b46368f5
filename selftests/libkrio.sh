#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# libkrio and the ioctls behind it. The cases are in progs/libkrio_cases.c.
. "${0%/*}/lib.sh"

setup() {
	need_guest
	module_load
	serve_start --ram 16m --writable
	connect_as ram "$TARGET" --writable
	connect_as readonly "$TARGET"
	serve_start --null 1g --delay 1s --writable --listen "$ADDR:4430"
	connect_as slow "$TARGET" --writable
}

# Each case leaves its files for the exit to close.
library() {
	expect 0 "ok 1 $1" libkrio_cases "$1"
	wait_until 20 nothing_pinned
}

test_batch() { library batch; }
test_write() { library write; }
test_epoll() { library epoll; }
test_timeout() { library timeout; }
test_signal() { library signal; }
test_bad_submissions() { library bad_submissions; }
test_bad_setup() { library bad_setup; }
test_unregister_busy() { library unregister_busy; }
test_memlock() { library memlock; }
test_gibibyte() { library gibibyte; }
test_unmap() { library unmap; }
test_fork() { library fork; }
test_exit() { library exit; }
test_queue_outlives_file() { library queue_outlives_file; }

test_epoll_deadline() {
	serve_start --null 1g --delay 3s --writable --listen "$ADDR:4431"
	connect_as impatient "$TARGET" --writable --io-timeout 1s --fail-after 1s
	library epoll_deadline
}

test_dmabuf() {
	[[ -e /dev/udmabuf ]] || skip "the kernel has no udmabuf"
	library dmabuf
}

test_32_bit_caller() {
	local status=0

	caller32 < /dev/krio/readonly || status=$?
	((status != KSFT_SKIP && status != 126)) || skip "this kernel runs no 32-bit x86 program"
	assert_eq "$status" 0 "its exit status"
}

test_example() {
	[[ ${KRIO_BUILD-} ]] || skip "the example is in the build tree"
	"$KRIO_BUILD/examples/read" readonly > "$TMP/example"
	dd if=/dev/krio/readonly bs=1M count=1 status=none | cmp - "$TMP/example"
	expect 1 'missing: No such file' "$KRIO_BUILD/examples/read" missing
}

run_tests "$@"
