#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The acceptance run of krio check, and the passive checks on a live host.
# quick: 6.1
. "${0%/*}/lib.sh"

STEPS='"connect", "register", "poll", "sleep", "sizes", "deep-queue", "reconnect", "invalidate"'

# at STACK LEVEL: a filter for the stack's checks that have the level
at() {
	echo "([.findings[] | select(.level == \"$2\" and (.device | split(\",\") | index(\"$1\"))) |
		.check] | sort)"
}

assert_accepted() {
	local keys='memory window bound and invalidated'

	has_memory_windows || keys='no type 2 memory window'
	assert_json "$(at user ok) - [\"path-mtu\"] == ([$STEPS] | sort)"
	assert_json "$(at kernel ok) - [\"path-mtu\"] == ([$STEPS] | sort)"
	[[ ! $RDMA ]] || assert_match "$OUT" "32 reads, each registered and deregistered.* $keys"
	assert_json "$(at both ok) == [\"same-data\"]"
}

test_reads_this_host() {
	local level=ok

	need_guest
	has_symbol_versions || level=unknown
	run krio check --json
	assert_json "[.findings[] | select(.check == \"module\") | .level] == [\"$level\"]"
	assert_json '[.findings[] | select(.level == "ok") | .check] as $ok |
		     ["kernel", "rdma-core", "ib_core", "state", "mtu", "gids"] - $ok == []'
	expect 0 'software device has no ceiling' krio limits
}

# reinstall MODULE PERL: edits the module's file until the test ends
reinstall() {
	local file

	need_guest
	file=$(modinfo -n "$1")
	[[ -e $TMP/$1 ]] || cp "$file" "$TMP/$1"
	defer cp "$TMP/$1" "$file"
	perl -0777 -pe "$2" "$TMP/$1" > "$file"
}

# with_field KEY=VALUE: the Perl that puts it in a module's information
with_field() {
	printf 's/\\0%s=/\\0=%s/;' "${1%%=*}" "${1%%=*}"
	printf 's/\\0vermagic=[^\\0]*/pack("a" . length $&, "\\0%s")/e' "$1"
}

test_names_the_dummy_of_ofed() {
	reinstall nvme-rdma "$(with_field 'description=dummy kernel module')"
	expect 0 "nvme-rdma is OFED's dummy.*mlnx-nvme-dkms.*mem://" krio check
	reinstall nvmet-rdma "$(with_field 'description=dummy kernel module')"
	expect 3 "nvmet.rdma is OFED's empty dummy.*mlnx-nvme-dkms.*mem://" \
		krio serve --ram 1m --listen "$ADDR" --allow-any
}

# As after OFED's upgrade, and after its first installation, until a restart.
test_the_running_ib_core_is_not_the_installed_one() {
	local edit

	for edit in "$(with_field srcversion=0123456789ABCDEF)" 's/\0intree=Y/\0outree=Y/'; do
		reinstall ib_core "$edit"
		expect 1 'fail +ib_core .*not the installed one; it is held by .*rdma_cm' krio check
	done
}

test_nvme_passes_and_only_reads() {
	local loop reads sectors writes

	need_guest
	need_module loop
	head -c 8M /dev/urandom > "$TMP/disk"
	loop=$(losetup -f --show "$TMP/disk")
	defer losetup -d "$loop"
	serve_start "$loop" --writable
	run krio check "$TARGET" --json
	assert_accepted
	read -r reads _ sectors _ writes _ < "/sys/block/${loop##*/}/stat"
	assert_eq "$writes" 0 "the number of writes"
	((reads > 0 && sectors < 24 << 11)) || fail "it read $sectors sectors"
	[[ ! -d /sys/module/krio ]] || fail "the module is still loaded"
}

test_mem_passes_with_bandwidth() {
	serve_start --memory 1m
	run krio check "$TARGET" --bandwidth --json
	assert_accepted
	assert_json '[.findings[] | select(.check == "sizes") | .message | test("1 B to 1 MiB")] | all'
	assert_json '[.findings[] | select(.check == "bandwidth") | .level] | unique == ["unknown"]'
}

test_without_root_the_kernel_is_unknown() {
	need_guest
	serve_start --memory 64k
	chmod a+rw /dev/infiniband/*
	cp "$(command -v krio)" /dev/shm/krio
	defer rm /dev/shm/krio
	run setpriv --reuid 65534 --regid 65534 --clear-groups /dev/shm/krio check "$TARGET" --json
	assert_json "$(at user ok) - [\"path-mtu\"] == ([$STEPS] | sort)"
	assert_json "$(at kernel unknown) == [\"connect\"]"
}

test_no_server_fails_on_both_stacks() {
	serve_start --memory 64k
	serve_stop
	expect 1 'not ok [0-9]+ connect user' krio check "$TARGET" --format ktap
	assert_match "$OUT" 'not ok [0-9]+ connect (user,)?kernel'
	assert_match "$OUT" 'sizes user,kernel # SKIP'
}

test_a_disk_that_fails_reads() {
	need_guest
	need_module dm_mod
	run dmsetup create --noudevsync broken --table '0 16384 error'
	defer wait_until 20 dmsetup remove --noudevsync broken
	run dmsetup mknodes broken
	serve_start /dev/mapper/broken --writable
	expect 1 '' krio check "$TARGET" --json
	assert_json "$(at user fail) == [\"register\"] and $(at kernel fail) == [\"register\"]"
}

test_formats_of_run_and_compare() {
	need_target --ram 4m
	expect 0 '^Data rate was [0-9.]+ Kbytes/sec.*bytesTransferred 65536$' \
		krio run read seq "$TARGET" -n 64k -r 4k --format gpfsperf
	expect 0 $'t_typical[^\n]*\n 4096 +16 [^\n]*\n 8192 +8 ' \
		krio run read seq "$TARGET" -n 64k -r 4k..8k --format perftest
	expect 0 $'^host,[^\n]*\n[^\n]*,bypass,[^\n]*\n[^\n]*,kernel,' \
		krio compare "$TARGET" --paths bypass,kernel -n 16k --rounds 2 --format csv
}

run_tests "$@"
