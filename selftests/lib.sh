# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the variables are for the scripts
#
# The library of the scenario scripts. See Documentation/testing.rst.
# A process is slow to start under emulation, so this uses builtins where it can.

SELFTESTS=${BASH_SOURCE[0]%/*}
ADDR=${KRIO_ADDR-}
ADDR6=${KRIO_ADDR6-}
RDMA=${KRIO_RDMA-}
SCALE=${KRIO_SCALE:-1}
# When counting instructions, an idle guest's clock leaps ahead.
PATIENCE=$((${KRIO_ICOUNT:-0} ? 100 : SCALE > 1 ? 4 : 1))
KSFT_SKIP=4
# An installed collection keeps its helper programs beside the scripts.
[[ ${KRIO_BUILD-} ]] || PATH=$PATH:$SELFTESTS

# Verdicts

# note TEXT: a diagnostic that is shown even if the test passes
note() {
	local text=$*

	echo "# ${text//$'\n'/$'\n'# }" >&"$_ktap"
}

fail() {
	local i

	echo "$*" >&2
	for ((i = 1; i < ${#FUNCNAME[@]}; i++)); do
		[[ ${BASH_SOURCE[i]} == */lib.sh || ${FUNCNAME[i]} == main ]] ||
			echo "  at ${BASH_SOURCE[i]##*/}:${BASH_LINENO[i - 1]}" >&2
	done
	# A deferred step that fails must not cancel the others.
	[[ ${_unwinding-} != "$BASHPID" ]] || _unwind 1
	exit 1
}

skip() {
	echo "$*" > "$TMP/.skip"
	exit "$KSFT_SKIP"
}

need_guest() {
	[[ ${KRIO_GUEST-} ]] || skip "changes the machine's set-up, so it runs only in a guest"
}

need_command() {
	hash "$1" 2> /dev/null || skip "$1 is not installed"
}

need_module() {
	[[ -d /sys/module/$1 ]] || modprobe -q "$@" || skip "the kernel has no $1"
}

has_symbol_versions() {
	[[ $(modinfo -F vermagic ib_core) == *modversions* ]]
}

need_symbol_versions() {
	has_symbol_versions || skip "the kernel has no symbol versions"
}

has_memory_windows() {
	[[ $(ibv_devinfo -v) == *MEM_WINDOW_TYPE_2* ]]
}

# For tests in which a client closes before it is accepted.
need_sturdy_listener() {
	[[ $RDMA != siw ]] || skip "siw frees its listener if a client leaves before it is accepted"
}

# Assertions

# expect STATUS REGEX COMMAND...: REGEX must match stdout or stderr. Sets OUT and ERR.
expect() {
	local _want=$1 _regex=$2 _status=0

	shift 2
	"$@" > "$TMP/.out" 2> "$TMP/.err" || _status=$?
	_slurp OUT "$TMP/.out"
	_slurp ERR "$TMP/.err"
	((_status == _want)) ||
		fail "'$*' exited with $_status, not $_want:"$'\n'"$OUT"$'\n'"$ERR"
	[[ -z $_regex || $OUT =~ $_regex || $ERR =~ $_regex ]] ||
		fail "'$*' did not print /$_regex/:"$'\n'"$OUT"$'\n'"$ERR"
}

# run COMMAND...: must succeed. Sets OUT and ERR.
run() {
	expect 0 '' "$@"
}

# assert_eq ACTUAL EXPECTED [WHAT]
assert_eq() {
	[[ $1 == "$2" ]] || fail "${3:-the value} is '$1', not '$2'"
}

# assert_match TEXT REGEX
assert_match() {
	[[ $1 =~ $2 ]] || fail "/$2/ is not in: $1"
}

# assert_json FILTER [JQ_OPTION...]: OUT is not empty, and FILTER gives nothing but true
assert_json() {
	local answer

	answer=$(jq "${@:2}" "$1" <<< "$OUT") && [[ $answer =~ ^(true$'\n')*true$ ]] && return
	fail "'$1' is '$answer' for:"$'\n'"$OUT"
}

# _slurp VARIABLE FILE
_slurp() {
	local _lines IFS=$'\n'

	mapfile -t _lines < "$2"
	printf -v "$1" %s "${_lines[*]}"
}

# Waiting and cleaning up

# wait_until SECONDS COMMAND...: the deadline is stretched on slow kernels
wait_until() {
	local _limit=$(($1 * PATIENCE))
	local _deadline=$((SECONDS + _limit))

	shift
	until "$@"; do
		((SECONDS <= _deadline)) || fail "'$*' is still false after $_limit seconds"
		read -rt 0.1 -u "$_never" || true
	done
}

# defer COMMAND...: run when the test ends, last first. A failure fails the test.
defer() {
	_deferred+=("${*@Q}")
}

_unwind() {
	local _result=$1 _step _unwinding=$BASHPID

	trap - ERR
	set +e
	while ((${#_deferred[@]})); do
		_step=${_deferred[-1]}
		unset '_deferred[-1]'
		eval "$_step" && continue
		echo "clean-up failed: $_step" >&2
		_result=1
	done
	exit "$_result"
}

# A zombie counts: bash may not reap while it runs nothing but builtins.
has_exited() {
	local stat

	! read -r stat 2> /dev/null < "/proc/$1/stat" || [[ ${stat##*) } == Z* ]]
}

# spawn COMMAND...: start in the background, until the test ends. Sets PID.
spawn() {
	if declare -F "$1" > /dev/null; then
		"$@" &
	else
		# Without the trap, bash would have the command ignore SIGINT.
		(trap - INT QUIT && exec "$@") &
	fi
	PID=$!
	defer _reap "$PID"
}

# stop PID [SIGNAL]: signal a spawned command and wait for it. Sets STATUS.
stop() {
	kill -"${2:-TERM}" "$1" 2> /dev/null || true
	await "$1"
}

# await PID [SECONDS]: wait for a spawned command to end. Sets STATUS.
await() {
	wait_until "${2:-30}" has_exited "$1"
	STATUS=0
	wait "$1" || STATUS=$?
}

_reap() {
	has_exited "$1" && return 0
	kill "$1"
	(wait_until 30 has_exited "$1") && return 0
	kill -KILL "$1"
	return 1
}

# Servers and devices

# serve_start ARGUMENT...: start "krio serve". Sets TARGET, SERVE_JSON and SERVE_PID.
# Adds --listen and --allow-any unless given. With NODE=2, it runs in that guest.
serve_start() {
	local log=$TMP/.serve$((++_servers)) command=(krio serve "$@" --json) addr=$ADDR

	[[ $ADDR ]] || skip "needs its own server; set KRIO_ADDR to a local RDMA address"
	if [[ ${NODE-} ]]; then
		command=(peer "$NODE" "${command[@]}")
		addr=${ADDR%.*}.$NODE
	fi
	[[ " $*" == *" --listen"* ]] || command+=(--listen "$addr")
	[[ " $*" == *" --allow-"* ]] || command+=(--allow-any)
	spawn "${command[@]}" > "$log"
	SERVE_PID=$PID
	wait_until 60 _serve_ready "$log"
	[[ $SERVE_JSON =~ \"target\":\ *\"([^\"]+)\" ]] || fail "no target in: $SERVE_JSON"
	TARGET=${BASH_REMATCH[1]//\\/}
}

_serve_ready() {
	read -r SERVE_JSON < "$1" && return
	! has_exited "$SERVE_PID" || fail "krio serve ended before it was ready"
	return 1
}

# serve_stop [PID]
serve_stop() {
	stop "${1:-$SERVE_PID}"
	assert_eq "$STATUS" 0 "the exit status of krio serve"
}

# need_target [ARGUMENT...]: set TARGET to KRIO_TARGET, or else to a new server. Only read it.
need_target() {
	TARGET=${KRIO_TARGET-}
	(($#)) || set -- --ram 64m
	[[ $TARGET ]] || serve_start "$@"
}

# rail_add: a second RDMA device, ${RDMA}1 on rail1. Sets ADDR2.
rail_add() {
	need_guest
	ADDR2=10.77.1.${ADDR##*.}
	ip -batch - <<-EOF
		link add rail1 up mtu 9000 type dummy
		address add $ADDR2/24 dev rail1
	EOF
	defer _rail_remove
	rdma link add "${RDMA}1" type "$RDMA" netdev rail1
}

_rail_remove() {
	[[ ! -e /sys/class/infiniband/${RDMA}1 ]] || rdma link delete "${RDMA}1"
	ip link delete rail1
}

# stock_connect rdma|tcp nvme://ADDR[:PORT]/NQN[/NSID] [OPTION=VALUE...]
# Connect the distribution's driver until the test ends. Sets STOCK_DEV and STOCK_CTRL.
stock_connect() {
	local url='^nvme://(\[([^]]+)\]|([^:/]+))(:([0-9]+))?/([^/]+)(/([0-9]+))?$'
	local part fd reply options IFS=,

	need_guest
	need_module "nvme_$1"
	[[ $2 =~ $url ]] || fail "'$2' is not nvme://ADDR[:PORT]/NQN[/NSID]"
	part=("${BASH_REMATCH[@]}")
	options=("transport=$1" "traddr=${part[2]}${part[3]}" "trsvcid=${part[5]:-4420}"
		 "nqn=${part[6]}" "hostnqn=$(< /etc/nvme/hostnqn)" "hostid=$(< /etc/nvme/hostid)"
		 "${@:3}")
	reply=${options[*]}
	IFS=$' \t\n'
	exec {fd}<> /dev/nvme-fabrics
	echo -n "$reply" >&"$fd" || fail "the stock driver cannot connect with $reply"
	read -r reply < <(exec cat <&"$fd")
	exec {fd}>&-
	reply=${reply#instance=}
	STOCK_CTRL=nvme${reply%%,*}
	defer stock_disconnect "$STOCK_CTRL"
	wait_until 20 _stock_ready "${part[8]:-1}"
}

# With multipath, the controller's nvme0c1n1 is the hidden half of nvme0n1.
_stock_ready() {
	local path

	for path in /sys/class/nvme/"$STOCK_CTRL"/nvme*n"$1"; do
		[[ $path =~ /(nvme[0-9]+)(c[0-9]+)?(n[0-9]+)$ ]] || return
		STOCK_DEV=/dev/${BASH_REMATCH[1]}${BASH_REMATCH[3]}
	done
	{ : < "$STOCK_DEV"; } 2> /dev/null
}

# stock_disconnect [CONTROLLER]
stock_disconnect() {
	local control=/sys/class/nvme/${1:-$STOCK_CTRL}/delete_controller

	[[ ! -e $control ]] || echo 1 > "$control"
}

# connect_as NAME TARGET [OPTION...]: "krio connect", until the test ends. Sets OUT to its JSON.
connect_as() {
	run krio connect "${@:2}" --name "$1" --json
	defer _disconnect "$1"
}

_disconnect() {
	[[ ! -e /dev/krio/$1 ]] || krio disconnect "$1"
}

nothing_pinned() {
	[[ $(krio show --json) =~ \"regions\":\ 0,[[:space:]]+\"pinned_bytes\":\ 0[[:space:]]+\} ]]
}

# module_load [PARAMETER=VALUE...]: for tests that reach the module without the tool
module_load() {
	local release

	[[ -d /sys/module/krio ]] && return
	read -r release < /proc/sys/kernel/osrelease
	if [[ ${KRIO_BUILD-} ]]; then
		need_module rdma_cm
		insmod "$KRIO_BUILD/kmod/$release/krio.ko" "$@"
	else
		modprobe krio "$@"
	fi
	defer module_unload
}

module_unload() {
	[[ ! -d /sys/module/krio ]] || (wait_until 20 rmmod krio)
}

# Running

# Any command that fails ends the test, and says where.
_strict() {
	_deferred=()
	set -eEu -o pipefail
	trap 'fail "\"$BASH_COMMAND\" exited with $?"' ERR
	trap '_unwind $?' EXIT
	trap 'fail "interrupted"' TERM INT
}

_kernel_log_mark() {
	_mark="selftest $$: ${0##*/} $1:"
	[[ ${KRIO_NO_KERNEL-} || ! -w /dev/kmsg ]] || echo "<6>$_mark" > /dev/kmsg
}

_kernel_log_check() {
	[[ ${KRIO_NO_KERNEL-} || ! -w /dev/kmsg ]] ||
		dmesg -S | awk -v from="$_mark" -f "$SELFTESTS/splats.awk"
}

# _run_test NUMBER NAME
_run_test() {
	local status log TMP=$TMP/$2

	mkdir "$TMP"
	_kernel_log_mark "$2"
	(_strict; "test_$2") > "$TMP.log" 2>&1
	status=$?
	_kernel_log_check >> "$TMP.log" || status=1
	if ((status == KSFT_SKIP)) && [[ -e $TMP/.skip ]]; then
		echo "ok $1 $2 # SKIP $(< "$TMP/.skip")"
		((++_skipped))
		return
	fi
	if [[ -s $TMP.log ]] && ((status || ${KRIO_VERBOSE:-0})); then
		_slurp log "$TMP.log"
		note "$log"
	fi
	((status == 0)) || { echo -n "not " && ((++_failed)); }
	echo "ok $1 $2"
}

_run_all() {
	local name n=0 _failed=0 _skipped=0

	_strict
	_kernel_log_mark setup
	! declare -F setup > /dev/null || setup
	_kernel_log_check
	trap - ERR
	set +e
	echo "1..$#"
	for name; do
		_run_test $((++n)) "$name"
	done
	_kernel_log_mark clean-up
	exit $((_failed ? 1 : _skipped == n ? KSFT_SKIP : 0))
}

# run_tests [NAME...]: run setup, if there is one, then each test_NAME() in the script's order
run_tests() {
	local line status

	if (($# == 0)); then
		while read -r line; do
			[[ ! $line =~ ^test_([[:alnum:]_]+)\ ?\(\) ]] || set -- "$@" "${BASH_REMATCH[1]}"
		done < "$0"
	fi
	TMP=$(mktemp -d) || exit
	exec {_ktap}>&1 {_never}<> <(:)
	_servers=0
	# Outlive a signal, so that the tests finish cleaning up.
	trap : TERM INT
	echo "KTAP version 1"
	(_run_all "$@")
	status=$?
	[[ ! -e $TMP/.skip ]] || echo "1..0 # SKIP $(< "$TMP/.skip")"
	rm -rf "$TMP"
	exit "$status"
}
