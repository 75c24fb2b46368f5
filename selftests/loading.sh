#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Why the module will not load. This guest distrusts its TSC, so no load succeeds.
# The last tests lock the kernel down for good, each further than the one before.
# guest: --append tsc=unstable
# kernels: 6.1 6.12
# quick: 6.1
. "${0%/*}/lib.sh"

setup() {
	need_guest
	RELEASE=$(uname -r)
	BUILT=$KRIO_BUILD/kmod/$RELEASE/krio.ko
	# A copy of the tool loads the module that lies beside it.
	TOOL=$TMP/krio
	MODULE=$TMP/kmod/$RELEASE/krio.ko
	mkdir -p "${MODULE%/*}"
	cp "$KRIO_BUILD/krio" "$TOOL"
	chmod go+x "$TMP"
}

# refused REGEX [PREFIX...]: a connection needs the module, and must say why there is none
refused() {
	expect 3 "$1" "${@:2}" "$TOOL" connect "mem://$ADDR" --name a
	[[ ! -d /sys/module/krio ]]
}

# check_says LEVEL REGEX
check_says() {
	OUT=$("$TOOL" check --json) || true
	assert_json '.findings | map(select(.check == "module")) |
		length == 1 and .[0].level == $level and (.[0].message | test($text))' \
		--arg level "$1" --arg text "$2"
}

# expecting_other SYMBOL: the module, as if built against another version of SYMBOL
expecting_other() {
	need_symbol_versions
	perl -0777 -pe 's/.{8}('"$1"'\0{8})/pack("Q", 1) . $1/se or die' "$BUILT" > "$MODULE"
}

# As sign-file does; that of another release's kernel does not run here.
sign_with_own_key() {
	openssl req -x509 -nodes -newkey rsa:1024 -subj /CN=Stranger -keyout "$TMP/key" \
		-out "$TMP/certificate"
	openssl cms -sign -binary -noattr -nocerts -md sha256 -outform DER -in "$BUILT" \
		-signer "$TMP/certificate" -inkey "$TMP/key" |
		perl -0777 -pe '$_ .= pack("x2 C x5 N", 2, length) . "~Module signature appended~\n"' |
		cat "$BUILT" - > "$MODULE"
}

test_no_module_for_this_kernel() {
	rm -f "$MODULE"
	refused "no krio module for kernel ${RELEASE//+/.}.*dkms install krio/[0-9]"
	check_says unknown 'no krio.ko'
}

test_untrusted_cycle_counter() {
	cp "$BUILT" "$MODULE"
	refused 'does not trust .* cycle counter'
	expect 3 'does not trust the cycle counter' "$TOOL" run read seq "$TOOL" -r 512 -n 512
}

test_built_against_another_ib_core() {
	expecting_other ib_alloc_mr
	expect 1 'Invalid' insmod "$MODULE"
	refused 'another ib_core \(they disagree about ib_alloc_mr\).*dkms unbuild krio/'
	check_says fail 'another ib_core'
	expecting_other rdma_resolve_addr
	refused 'another ib_core \(they disagree about rdma_resolve_addr\)'
}

test_symbol_that_ib_core_lacks() {
	perl -0777 -pe 's/\0ib_alloc_mr\0/\0ib_alloc_xx\0/g or die' "$BUILT" > "$MODULE"
	refused 'another ib_core \(dmesg names the symbols\)'
}

test_built_for_another_kernel() {
	expecting_other module_layout
	refused 'built for another kernel than'
}

test_not_root() {
	cp "$BUILT" "$MODULE"
	refused 'needs root' setpriv --reuid 65534 --regid 65534 --clear-groups
	refused 'not permitted to load .* outside a container' setpriv --bounding-set -sys_module
}

test_rdma_stack_is_missing_or_broken() {
	local file

	need_symbol_versions
	cp "$BUILT" "$MODULE"
	file=$(modinfo -n rdma_cm)
	rmmod rdma_ucm rdma_cm
	defer modprobe rdma_ucm
	cp "$file" "$TMP/rdma_cm.ko"
	defer cp "$TMP/rdma_cm.ko" "$file"
	perl -0777 -i -pe 's/.{8}(ib_register_client\0{8})/pack("Q", 1) . $1/se;
		s/~Module signature appended~\n$//' "$file"
	refused 'needs rdma_cm, which does not load: Invalid argument'
	rm "$file"
	refused 'needs rdma_cm, which kernel .* does not have'
}

test_forbidden_by_modprobe_d() {
	cp "$BUILT" "$MODULE"
	rmmod rdma_ucm rdma_cm
	defer modprobe rdma_ucm
	echo 'install rdma_cm /bin/false' > /etc/modprobe.d/hardening.conf
	defer rm /etc/modprobe.d/hardening.conf
	refused "'install' line in /etc/modprobe.d keeps rdma_cm"
}

test_lockdown() {
	mount -t securityfs security /sys/kernel/security
	echo integrity > /sys/kernel/security/lockdown
	cp "$BUILT" "$MODULE"
	refused 'Secure Boot.*is not signed.*mokutil --import /var/lib/dkms/mok.pub'
	check_says fail 'is not signed'
	sign_with_own_key
	refused "Secure Boot.*signed by 'Stranger'.*mokutil --import"
	refused 'outside a container' setpriv --bounding-set -sys_module
}

test_signatures_enforced() {
	echo 1 > /sys/module/module/parameters/sig_enforce
	sign_with_own_key
	expect 1 'Key was rejected' insmod "$MODULE"
	mkdir -p /var/lib/shim-signed/mok
	touch /var/lib/shim-signed/mok/MOK.der
	refused "signed by 'Stranger'.*mokutil --import /var/lib/shim-signed/mok/MOK.der"
}

test_loading_disabled() {
	sign_with_own_key
	echo 1 > /proc/sys/kernel/modules_disabled
	refused 'kernel.modules_disabled'
}

run_tests "$@"
