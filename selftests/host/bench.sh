#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The benchmark's choice of cases, and whom it charges for a sample.
. "${0%/*}/../lib.sh"

BENCH=${0%/*}/../../tools/bench

# value EXPRESSION: sets OUT
value() {
	PYTHONPATH=$BENCH run /usr/bin/python3 -B -c "
from cases import select
from samples import Frame, Place, place, steady
print($1)"
}

# owner TASK MODULE...: the innermost frame's comes first. Sets OUT.
owner() {
	value "place('$1', [Frame('f', module) for module in '${*:2}'.split()]).owner"
}

test_expands_cases() {
	value "*(case for group in select(['FIO,app::4KiB,1m:32'], None) for case in group)"
	assert_eq "${OUT//:32:1:sleep/}" 'fio:read:4k app:read:4k fio:read:1m app:read:1m'
	value "sorted({case.measure for group in select([], None) for case in group})"
	assert_eq "$OUT" "['instructions', 'time']"
}

test_refuses_what_would_mislead() {
	expect 1 'neither a suite' "$BENCH/bench" headlines
	expect 1 'not a number' "$BENCH/bench" 'app:read:4k;'
	expect 1 'count its waiting' "$BENCH/bench" app:read:4k:1:1:poll
	expect 1 'at depth 1' "$BENCH/bench" fio-pread:read:4k:8
	expect 1 'needs --overwrite' "$BENCH/bench" fio:write --target nvme://127.0.0.1
	assert_match "$ERR" 'no case is left'
}

test_innermost_owner_is_charged() {
	owner krio kernel rdma_rxe krio kernel
	assert_eq "$OUT" rxe
	owner kworker/u4:0 kernel krio ib_core rdma_rxe
	assert_eq "$OUT" client
	owner fio kernel null_blk kernel
	assert_eq "$OUT" target
	owner fio kernel ib_core
	assert_eq "$OUT" client
	owner perf kernel
	assert_eq "$OUT" other
}

test_set_up_is_left_out() {
	local owners="['client'] * 500 + ['rxe'] + ['client'] * 500 + ['rxe', 'rxe', 'client'] * 100"

	value "*(each.owner[0] for each in steady([Place(o, None, '') for o in $owners + ['other']]))"
	assert_match "$OUT" '^(r )?(c r r ){89,90}c( r)?$'
}

run_tests "$@"
