#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Huge pages, dma-bufs and a stand-in GPU's memory, on the module's paths.
# quick: 6.12
. "${0%/*}/lib.sh"

setup() {
	need_guest
	need_target --ram 16m
	export LD_LIBRARY_PATH=$SELFTESTS/cuda
	[[ ! ${KRIO_BUILD-} ]] || LD_LIBRARY_PATH=$KRIO_BUILD/selftests/cuda
}

# reads STATUS REGEX PATH BUFFER [OPTION...]
reads() {
	expect "$1" "$2" krio run read rand "$TARGET" -n $((4096 / SCALE))k -r 64k -q 4 -th 2 \
		--wait sleep --path "$3" --buffer "${@:4}"
}

need_udmabuf() {
	[[ -e /dev/udmabuf ]] || skip "the kernel has no udmabuf"
}

test_huge_pages() {
	local path

	[[ -e /proc/sys/vm/nr_hugepages ]] || skip "the kernel has no huge pages"
	reads 3 'vm.nr_hugepages' kernel huge
	sysctl -q vm.nr_hugepages=2
	defer sysctl -q vm.nr_hugepages=0
	for path in kernel app bypass; do
		reads 0 '' "$path" huge --verify
	done
	wait_until 10 grep -qE '^HugePages_Free: +2$' /proc/meminfo
}

test_dmabuf() {
	local path

	if [[ ! -e /dev/udmabuf ]]; then
		reads 3 CONFIG_UDMABUF app dmabuf
		return
	fi
	for path in kernel app; do
		reads 0 '' "$path" dmabuf --verify
	done
	# Newer kernels have no limit by default.
	echo 64 > /sys/module/udmabuf/parameters/size_limit_mb
	reads 3 size_limit_mb app dmabuf -r 16m -n 256m -q 8
}

test_gpu_without_export_needs_a_copy() {
	local path

	export KRIO_CUDA_NO_EXPORT=1
	for path in kernel app bypass; do
		reads 3 'cannot be exported.*operation not supported' "$path" cuda:0
	done
	reads 0 '' bounce cuda:0
}

test_gpu_exports_a_dmabuf() {
	need_udmabuf
	reads 0 '' kernel cuda:0
	reads 0 '' app cuda:0
}

run_tests "$@"
