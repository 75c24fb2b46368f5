#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The tracepoints, through each tool that kernel developers use.
# kernels: 6.12
. "${0%/*}/lib.sh"

STAGES='queue prepare post remote deliver'
READS=(krio run read seq traced -n 40k --wait sleep)

setup() {
	need_target --ram 1m
	module_load
	connect_as traced "$TARGET"
}

# has_ten_requests FILE: each with every event, in order, under one id
has_ten_requests() {
	assert_eq "$(awk 'match($0, /krio_[a-z]+: +id=[0-9a-f]+/) {
			split(substr($0, RSTART + 5, RLENGTH - 5), part, /: +id=/)
			seen[part[2]] = seen[part[2]] " " part[1]
		}
		END { for (id in seen) count[seen[id]]++; for (s in count) print count[s] s }' "$1")" \
		"10 submit $STAGES" "the requests"
}

test_perf() {
	local path

	need_command perf
	for path in kernel app pread; do
		run perf record -a -B -N --synth=no --no-bpf-event -o "$TMP/data" -e 'krio:*' -- \
			"${READS[@]}" --path "$path"
		perf script -i "$TMP/data" -F event,trace > "$TMP/text"
		has_ten_requests "$TMP/text"
	done
}

test_trace_cmd_sees_stages_and_states() {
	need_command trace-cmd
	run trace-cmd start -e krio
	defer trace-cmd reset
	run "${READS[@]}" --json
	trace-cmd show > "$TMP/text"
	has_ten_requests "$TMP/text"
	assert_json '.results[0].stages.remote.mean_cycles * 10 - $sum | fabs < 1' --argjson sum \
		"$(awk -F 'cycles=' '/krio_remote/ { sum += $2 } END { printf "%.0f", sum }' "$TMP/text")"
	connect_as brief "$TARGET"
	run krio disconnect brief
	expect 0 'name=brief rail=0 from=connecting to=live.*from=live to=closed' trace-cmd show
}

test_bpftrace() {
	need_command bpftrace
	# A guest's headers are not installed. Debian keeps the common ones in a folder apart.
	if [[ ${KRIO_KDIR-} ]]; then
		local -x BPFTRACE_KERNEL_BUILD=$KRIO_KDIR BPFTRACE_KERNEL_SOURCE

		BPFTRACE_KERNEL_SOURCE=$(realpath "$KRIO_KDIR/include/..")
		BPFTRACE_KERNEL_SOURCE=${BPFTRACE_KERNEL_SOURCE/%-amd64/-common}
	fi
	expect 0 '@reads: 10' bpftrace -e 'tracepoint:krio:krio_remote /args->cycles > 0/ { @reads = count(); }' \
		-c "$(command -v krio) ${READS[*]:1}"
}

run_tests "$@"
