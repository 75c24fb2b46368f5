#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# timeout: 600
#
# krio serve over NVMe-oF, against the distribution's driver.
# quick: 6.1
. "${0%/*}/lib.sh"

NVMET=/sys/kernel/config/nvmet

setup() {
	need_guest
	need_module nvmet
	need_module null_blk
	need_module loop
}

served() {
	jq -r "$1" <<< "$SERVE_JSON"
}

# connect rdma|tcp [OPTION=VALUE...]
connect() {
	local port

	port=$(served "first(.listeners[] | select(.transport == \"$1\")).port")
	stock_connect "$1" "nvme://$ADDR:$port/${TARGET#nvme://*/}" "${@:2}"
}

leftovers() {
	compgen -G "$NVMET/*/*" || :
	compgen -G '/sys/kernel/config/nullb/*/' || :
	compgen -G '/sys/block/loop*/loop' || :
	compgen -G '/run/krio-serve/*' || :
}

is_clean() {
	[[ -z $(leftovers) ]]
}

# random_file PATH
random_file() {
	head -c 1M /dev/urandom > "$1"
}

# loop_attach FILE [OPTION...]: sets LOOP
loop_attach() {
	LOOP=$(losetup --find --show "$@")
	defer losetup --detach "$LOOP"
}

# refused STATUS REGEX ARGUMENT...
refused() {
	expect "$1" "$2" timeout 60 krio serve "${@:3}" --listen "$ADDR" --allow-any
}

word_at() {
	dd if="$1" bs=4k skip=$(($2 / 4096)) count=1 iflag=direct status=none |
		od -An -tx8 -j $(($2 % 4096)) -N8
}

pattern_at() {
	printf ' %016x' $((($1 / 8 + 1) * 0x9e3779b97f4a7c15))
}

test_ram_holds_the_pattern_on_both_transports() {
	local transport last=$((5 * 2 ** 20 - 8))

	serve_start --ram 5m
	for transport in rdma tcp; do
		connect "$transport"
		assert_eq "$(word_at "$STOCK_DEV" 0)" "$(pattern_at 0)"
		assert_eq "$(word_at "$STOCK_DEV" "$last")" "$(pattern_at "$last")"
		stock_disconnect
	done
	printf '\0' | dd of="$(served .device)" bs=1 seek=7 conv=fsync status=none
	connect rdma
	assert_eq "$(word_at "$STOCK_DEV" 0)" " 003779b97f4a7c15"
}

test_null_gives_zeros_and_counts_reads() {
	local stat before after long=256k

	serve_start --null 1t --block-size 4k
	stat=/sys/block/$(served '.device[5:]')/stat
	# Debian clears every new page, which would hide the difference.
	assert_eq "$(cat /sys/kernel/config/nullb/krio_*/memory_backed)" 1
	connect rdma
	cmp -n 64k "$STOCK_DEV" /dev/zero
	read -ra before < "$stat"
	dd if="$STOCK_DEV" of=/dev/null bs=4k count=20 iflag=direct status=none
	# Linux 5.10's null_blk splits longer reads.
	compgen -G '/sys/kernel/config/nullb/krio_*/max_sectors' > /dev/null || long=64k
	dd if="$STOCK_DEV" of=/dev/null bs="$long" count=3 iflag=direct status=none
	read -ra after < "$stat"
	assert_eq $((after[0] - before[0])) 23 "the number of reads"
	assert_eq $((after[2] - before[2])) $((20 * 8 + 3 * ${long%k} * 2)) "the number of sectors"
}

test_delay_holds_each_read() {
	local stat

	serve_start --null 1g --delay 200ms
	dd if="$(served .device)" of=/dev/null bs=4k count=2 iflag=direct status=none
	read -ra stat < "/sys/block/$(served '.device[5:]')/stat"
	((stat[3] >= 400)) || fail "two reads took ${stat[3]} ms"
}

test_null_stops_before_memory_runs_out() {
	((SCALE == 1)) || skip "fills all of memory"
	serve_start --null 1t
	# The device goes away under dd.
	timeout 200 dd if=/dev/zero of="$(served .device)" bs=1M oflag=direct status=none || :
	await "$SERVE_PID"
	assert_eq "$STATUS" 1
}

# check_read_only SOURCE FILE BLOCK_SIZE TRANSPORT
check_read_only() {
	local sum

	sum=$(cksum < "$2")
	serve_start "$1" --block-size "$3"
	connect "$4"
	assert_eq "$(blockdev --getss "$STOCK_DEV")" "$3"
	expect 1 'error' dd if=/dev/zero of="$STOCK_DEV" bs="$3" count=1 oflag=direct
	expect 1 'failed' blkdiscard --force --zeroout --length 64k "$STOCK_DEV"
	# nvmet may report success for a discard that did nothing.
	blkdiscard --force "$STOCK_DEV" || :
	assert_eq "$(dd if="$STOCK_DEV" bs=256k iflag=direct status=none | cksum)" "$sum"
	stock_disconnect
	serve_stop
	assert_eq "$(cksum < "$2")" "$sum"
}

test_a_file_is_read_only() {
	random_file "$TMP/disk"
	check_read_only "$TMP/disk" "$TMP/disk" 512 rdma
	check_read_only "$TMP/disk" "$TMP/disk" 4096 tcp
	wait_until 10 is_clean
}

test_a_device_is_read_only() {
	random_file "$TMP/disk"
	loop_attach "$TMP/disk"
	check_read_only "$LOOP" "$TMP/disk" 512 tcp
	OUT=$SERVE_JSON assert_json .direct_io
	check_read_only "$LOOP" "$TMP/disk" 4096 rdma
}

# check_writable SOURCE [ARGUMENT...]
check_writable() {
	random_file "$TMP/new"
	serve_start "$@" --writable
	connect rdma
	dd if="$TMP/new" of="$STOCK_DEV" bs=64k oflag=direct conv=fsync status=none
	cmp "$TMP/new" "$TMP/disk"
	stock_disconnect
	serve_stop
}

test_writable_takes_writes() {
	random_file "$TMP/disk"
	check_writable "$TMP/disk"
	loop_attach "$TMP/disk"
	check_writable "$LOOP"
	assert_eq "$(served .device)" "$LOOP"
	check_writable "$LOOP" --block-size 4k
}

test_writable_needs_the_disk_to_itself() {
	need_module ext4
	truncate -s 8M "$TMP/disk"
	mkfs.ext4 -q "$TMP/disk"
	loop_attach "$TMP/disk"
	mkdir "$TMP/mnt"
	refused 3 "in use by $LOOP" "$TMP/disk" --writable
	serve_start "$LOOP" --writable
	expect 32 'busy' mount -t ext4 "$LOOP" "$TMP/mnt"
	serve_stop
	mount -t ext4 "$LOOP" "$TMP/mnt"
	defer umount "$TMP/mnt"
	refused 3 'is in use' "$LOOP" --writable
	random_file "$TMP/mnt/file"
	check_read_only "$TMP/mnt/file" "$TMP/mnt/file" 512 rdma
	OUT=$SERVE_JSON assert_json .direct_io
}

# identify ARGUMENT...: sets ID
identify() {
	serve_start "$@"
	ID=$(served '[.nqn, .uuid, .serial] | join(" ")')
	serve_stop
}

test_identity_follows_the_storage() {
	local first serial

	random_file "$TMP/a"
	ln -s a "$TMP/link"
	serve_start "$TMP/a"
	connect rdma
	first="$(served .nqn) $(< "/sys/block/${STOCK_DEV#/dev/}/uuid")"
	read -r serial < "/sys/class/nvme/$STOCK_CTRL/serial"
	# Linux 5.10's nvmet takes it for a number, and shows its bytes in reverse.
	[[ $serial == "$(served .serial)" ]] || serial=$(fold -w2 <<< "$serial" | tac | tr -d '\n')
	first+=" $serial"
	stock_disconnect
	serve_stop
	identify "$TMP/link"
	assert_eq "$ID" "$first"
	cp "$TMP/a" "$TMP/b"
	mv "$TMP/b" "$TMP/a"
	identify "$TMP/a"
	[[ $ID != "$first" ]] || fail "a new file has the old one's identity"

	loop_attach "$TMP/a"
	identify "$LOOP"
	first=$ID
	identify "$LOOP"
	assert_eq "$ID" "$first"
	identify --ram 1m
	first=$ID
	identify --ram 1m
	[[ $ID != "$first" ]] || fail "new RAM has the old identity"
}

test_admits_only_the_named_hosts() {
	local first

	serve_start --null 1m --allow-nqn nqn.2024-01.test:other
	first=$SERVE_PID
	if (connect rdma) 2> /dev/null; then
		fail "a host that was not named got in"
	fi
	serve_start --null 1m --listen "$ADDR:4430" --allow-nqn nqn.2024-01.test:other \
		--allow-nqn "$(< /etc/nvme/hostnqn)"$'\r'
	serve_stop "$first"
	connect rdma
	stock_disconnect
	serve_stop
	assert_eq "$(leftovers)" ""
}

test_rails_share_one_subsystem() {
	local address

	rail_add
	serve_start --ram 1m --listen "$ADDR2" --listen "[$ADDR6]:4430" --nqn nqn.2024-01.test:a
	assert_eq "$TARGET" "nvme://$ADDR2:4420,[$ADDR6]:4430/nqn.2024-01.test:a/1"
	for address in "$ADDR2" "[$ADDR6]:4430"; do
		stock_connect rdma "nvme://$address/nqn.2024-01.test:a"
		assert_eq "$(word_at "$STOCK_DEV" 8)" "$(pattern_at 8)"
		stock_disconnect
	done
	# The server must not hold a device open.
	spawn rdma link delete "${RDMA}1"
	await "$PID"
	serve_stop
}

test_discovery_leads_to_the_tcp_port() {
	local referrals='[]'

	[[ $RDMA == rxe ]] || referrals='["5420"]'
	need_module nvme_rdma
	serve_start --null 1m
	run nvme discover -t rdma -a "$ADDR" -s 4420 -o json
	assert_json "any(.records[]; .subnqn == \"$(served .nqn)\")"
	assert_json "[.records[] | select(.trtype == \"tcp\").trsvcid] == $referrals"
}

test_each_signal_cleans_up() {
	local signal

	for signal in INT TERM HUP; do
		serve_start --ram 1m --allow-nqn nqn.2024-01.test:host
		stop "$SERVE_PID" "$signal"
		assert_eq "$STATUS" 0
		assert_eq "$(leftovers)" ""
	done
}

test_clashes_leave_the_first_server_alone() {
	local before

	random_file "$TMP/disk"
	serve_start "$TMP/disk"
	before=$(leftovers)
	refused 3 "$ADDR:4420 is already in use" --ram 1m
	refused 3 'already served' --ram 1m --nqn "$(served .nqn)"
	refused 3 'in use by /dev/loop' "$TMP/disk" --writable
	assert_eq "$(leftovers)" "$before"
	connect rdma
	cmp "$STOCK_DEV" "$TMP/disk"
}

test_cleans_up_after_a_killed_server() {
	local port

	random_file "$TMP/disk"
	serve_start "$TMP/disk" --allow-nqn nqn.2024-01.test:host
	stop "$SERVE_PID" KILL
	serve_start "$TMP/disk" --writable
	stop "$SERVE_PID" KILL
	serve_start --ram 1m
	stop "$SERVE_PID" KILL

	# Somebody replaces one of the dead server's ports with their own.
	port=$(served '.configfs.ports[0]')
	rm "$port"/subsystems/*
	[[ $RDMA == rxe ]] || rmdir "$port/referrals/tcp"
	rmdir "$port"
	mkdir "$port"
	defer rmdir "$port"
	serve_start --ram 1m
	serve_stop
	assert_eq "$(leftovers)" "$port"
}

test_says_what_is_wrong() {
	: > "$TMP/empty"
	truncate -s 4608 "$TMP/odd"
	refused 3 'is empty' "$TMP/empty"
	refused 3 '4608 bytes, not a whole number of 4096-byte' "$TMP/odd" --block-size 4k
	refused 3 'No such file' "$TMP/missing"
	refused 2 'neither a file nor' "$TMP"
	refused 3 'does not fit in memory' --ram 1t
	refused 3 "not an address of this machine.*$ADDR" --null 1m --listen 10.77.0.200
	refused 3 "wildcard.*$ADDR" --null 1m --listen 0.0.0.0
	ip link add plain up type dummy
	defer ip link delete plain
	ip address add 10.79.0.1/24 dev plain
	refused 3 "has no RDMA device.*$ADDR" --null 1m --listen 10.79.0.1
	assert_eq "$(leftovers)" ""
	loop_attach "$TMP/odd" --sector-size 4096 --read-only
	refused 2 'has blocks of 4096' "$LOOP" --block-size 512
	refused 3 'is read-only' "$LOOP" --writable
	cp "$(command -v krio)" /dev/shm/krio
	defer rm /dev/shm/krio
	expect 3 'only root' setpriv --reuid 65534 /dev/shm/krio serve --null 1m --listen "$ADDR" \
		--allow-any
}

run_tests "$@"
