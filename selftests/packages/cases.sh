#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What an admin does with the packages. Each test has its own layer over a clean root.
. "${0%/*}/../lib.sh"

HERE=$(realpath "${0%/*}")
TOP=${HERE%/*/*}
PACKAGES=$TOP/build/packages
LOGS=$TOP/build/package-logs

# new_root FOLDER[:FOLDER...]: a writable layer over these. Sets ROOT and LAYER.
new_root() {
	ROOT=$(mktemp -d -p "$TMP") LAYER=$(mktemp -d -p "$TMP")
	chmod 755 "$LAYER"
	mount -t overlay -o "lowerdir=$1,upperdir=$LAYER,workdir=$(mktemp -d -p "$TMP")" root "$ROOT"
	defer umount -R "$ROOT"
	mount -t proc proc "$ROOT/proc"
}

inside() {
	env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive \
		/usr/sbin/chroot "$ROOT" "$@"
}

apt_get() {
	inside apt-get -y -q --no-install-recommends -o Dpkg::Use-Pty=0 "$@"
}

# install_files DEB...
install_files() {
	local names=("${@##*/}")

	cp "$@" "$ROOT/tmp"
	apt_get install --reinstall "${names[@]/#//tmp/}"
	inside rm "${names[@]/#//tmp/}"
}

# boot STEP...: boot ROOT by its own kernel, initramfs and systemd, and run these steps of "booted"
boot() {
	local log=$LOGS/${TMP##*/}.log unit
	local line="root=root rootfstype=9p rootflags=trans=virtio,version=9p2000.L,cache=loose rw"

	line+=" console=ttyS0 quiet panic=-1 tsc=reliable no_timer_check mitigations=off cryptomgr.notests"
	# On a busy machine the guest's own calibration is far off, and its time-outs with it.
	line+=$(awk '/^bogomips/ { printf " tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo)
	line+=" norandmaps systemd.run=\"/root/booted $*\""
	line+=" systemd.run_success_action=poweroff systemd.run_failure_action=poweroff"
	# Slow under emulation, and of no use here.
	for unit in ldconfig systemd-{udev-trigger,journal-catalog-update,journal-flush,sysusers}; do
		line+=" systemd.mask=$unit.service"
	done
	cp "$HERE/booted" "$ROOT/root"
	rm -f "$ROOT/root/log"
	timeout 3000 qemu-system-x86_64 -accel tcg -cpu max,la57=off,erms=off,fsrm=off -smp 2 -m 2G \
		-machine q35,sata=off -nodefaults -display none -no-reboot -serial "file:$log" \
		-kernel "$ROOT/boot/vmlinuz-$KERNEL" -initrd "$ROOT/boot/initrd.img-$KERNEL" \
		-virtfs "local,mount_tag=root,path=$ROOT,security_model=passthrough,multidevs=remap" \
		-append "$line"
	tee -a "$log" < "$ROOT/root/log"
	awk -f "$SELFTESTS/splats.awk" "$log"
	assert_eq "$(tail -n 1 "$log")" passed "the end of $log"
}

# module KERNEL FIELD
module() {
	inside modinfo -k "$1" -F "$2" krio
}

# dkms_has KERNEL [VERSION]
dkms_has() {
	expect 0 "^krio/${2:-$VERSION}, $1, x86_64: installed" inside dkms status krio -k "$1"
	assert_match "$(module "$1" vermagic)" "^$1 "
	assert_eq "$(module "$1" version)" "${2:-$VERSION}"
}

# By name anywhere, and by content in the indexes.
nothing_remains() {
	assert_eq "$(find "$ROOT/" -xdev -path "$ROOT/root" -prune -o -name '*krio*' -printf '/%P ')" \
		'' "what remains"
	expect 1 '' grep -rl krio "$ROOT"/lib/modules/*/modules.* "$ROOT/etc/ld.so.cache" \
		"$ROOT/var/lib/dpkg/"{status,triggers}
}

project() {
	make -s -C "$TOP" -j"$(nproc)" "$@"
}

# It leaves files in TMPDIR.
lintian_passes() {
	TMPDIR=$TMP run lintian --allow-root --fail-on error "$@"
	note "$OUT"
}

setup() {
	mkdir -p "$LOGS"
	VERSION=$(sed -n 's/.*KRIO_VERSION "\(.*\)"/\1/p' "$TOP/kmod/core/version.h")
	KERNEL=$(ls "$BASE/lib/modules")
	CLOUD=${KERNEL%-amd64}-cloud-amd64
	DEBS=("$PACKAGES"/{krio,libkrio1,libkrio-dev}_"$VERSION"-1_amd64.deb
	      "$PACKAGES/krio-dkms_$VERSION-1_all.deb")
	{
		project deb
		new_root "$BASE"
		cp /etc/resolv.conf "$ROOT/etc"
		apt_get update
		CLEAN=$LAYER:$BASE
		_retire_root
		new_root "$CLEAN"
		install_files "${DEBS[@]}"
		INSTALLED=$LAYER:$CLEAN
		_retire_root
	} > "$LOGS/setup.log"
}

# A layer must be out of use before another lies on it.
_retire_root() {
	umount -R "$ROOT"
	unset '_deferred[-1]'
}

test_lintian() {
	lintian_passes "$TOP"/build/deb/*.changes
}

test_install_boot_compare_purge() {
	new_root "$INSTALLED"
	dkms_has "$KERNEL"
	assert_eq "$(module "$KERNEL" signer)" 'DKMS module signing key'
	expect 0 'libkrio.so.1 ' inside ldconfig -p
	boot compare node_modes service signature purge
	nothing_remains
}

test_second_kernel() {
	new_root "$INSTALLED"
	apt_get install linux-{image,headers}-"$CLOUD"
	dkms_has "$CLOUD"
	apt_get purge linux-{image,headers}-"$CLOUD"
	dkms_has "$KERNEL"
	apt_get purge 'krio*' 'libkrio*'
	nothing_remains
}

test_upgrade() {
	local next=$VERSION.1

	tar -xf "$PACKAGES/krio-$VERSION.tar.gz" -C "$TMP"
	sed -i "s/\"$VERSION\"/\"$next\"/" "$TMP/krio-$VERSION/kmod/core/version.h"
	make -s -C "$TMP/krio-$VERSION" deb DEBFLAGS=-A
	new_root "$INSTALLED"
	install_files "$TMP/krio-$VERSION/build/packages/krio-dkms_$next-1_all.deb" "${DEBS[0]}"
	dkms_has "$KERNEL" "$next"
	assert_eq "$(find "$ROOT"/{usr/src/krio*,var/lib/dkms/krio/[0-9]*} -prune -printf '%f ')" \
		"krio-$next $next "
	expect 1 disabled inside systemctl is-enabled krio-serve
	apt_get purge 'krio*' 'libkrio*'
	nothing_remains
}

# install_ofed VERSION [DEB...]: a stand-in for OFED's DKMS package, after the others
install_ofed() {
	local tree=$TMP/ofed-$1

	mkdir -p "$tree"/{DEBIAN,usr/src}
	cp -r "$HERE/ofed" "$tree/usr/src/mlnx-ofed-kernel-$1"
	sed -i "s/@VERSION@/$1/" "$tree"/usr/src/*/dkms.conf
	printf '%s\n' 'Package: mlnx-ofed-kernel-dkms' "Version: $1" 'Architecture: all' \
		'Maintainer: none' 'Description: a stand-in' > "$tree/DEBIAN/control"
	printf '#!/bin/sh\n%s\n' "/usr/lib/dkms/common.postinst mlnx-ofed-kernel $1" \
		> "$tree/DEBIAN/postinst"
	printf '#!/bin/sh\n%s\n' "dkms remove mlnx-ofed-kernel/$1 --all; rm -rf /usr/src/ofa_kernel" \
		> "$tree/DEBIAN/prerm"
	chmod +x "$tree"/DEBIAN/p*
	dpkg-deb -b "$tree"
	install_files "${@:2}" "$tree.deb"
}

test_follows_ofed() {
	local own

	new_root "$INSTALLED"
	own=$(module "$KERNEL" built_against)
	install_ofed 24.10
	assert_match "$(module "$KERNEL" built_against)" '24\.10'
	install_ofed 25.10
	assert_match "$(module "$KERNEL" built_against)" '25\.10'
	# By name, krio would come first.
	apt_get install linux-{image,headers}-"$CLOUD" > "$TMP/log" 2>&1
	expect 1 '' grep 'ib_core of .* has changed' "$TMP/log"
	dkms_has "$CLOUD"
	assert_match "$(module "$CLOUD" built_against)" '25\.10'
	apt_get purge linux-{image,headers}-"$CLOUD" mlnx-ofed-kernel-dkms
	assert_eq "$(module "$KERNEL" built_against)" "$own"
}

test_installed_together_with_ofed() {
	new_root "$CLEAN"
	install_ofed 24.10 "${DEBS[-1]}"
	dkms_has "$KERNEL"
	assert_match "$(module "$KERNEL" built_against)" '24\.10'
}

# prebuild MAKE_ARGUMENT...: for the root's kernel, whose headers the guests' cache has too
prebuild() {
	local kdir

	kdir=$("$SELFTESTS/guest/kernel" 6.1)
	[[ $(< "$kdir/release") == "$KERNEL" ]] || fail "the cached kernels differ; delete the cache"
	project "$@" KDIR="$kdir/build"
}

test_prebuilt_module() {
	local deb=$PACKAGES/krio-module-${KERNEL}_$VERSION-1_amd64.deb

	prebuild deb-module
	lintian_passes "$deb"
	new_root "$CLEAN"
	apt_get purge dkms
	install_files "${DEBS[0]}" "$deb"
	assert_match "$(module "$KERNEL" filename)" /extra/krio/krio.ko
	boot compare
	apt_get purge 'krio*'
	nothing_remains
}

# Debian has rpm but no database of its libraries, so dependencies go unchecked.
test_rpm() {
	local rpms

	prebuild rpm rpm-module RPMFLAGS=--nodeps
	expect 0 ' 0 errors' rpmlint -r "$HERE/rpmlintrc" "$PACKAGES"/*.rpm
	note "${OUT##*$'\n'}"
	new_root "$CLEAN"
	# The Debian package brings the libraries.
	install_files "${DEBS[0]}"
	apt_get purge krio
	apt_get install rpm
	cp "$PACKAGES"/*.{x86_64,noarch}.rpm "$ROOT/root"
	rpms=(/root/{{krio,libkrio,libkrio-devel}-"$VERSION"-1.x86_64,krio-dkms-"$VERSION"-1.noarch}.rpm)
	inside rpm -i --nodeps "${rpms[@]}"
	dkms_has "$KERNEL"
	inside rpm -U --nodeps --replacepkgs "${rpms[@]}"
	dkms_has "$KERNEL"
	expect 0 "krio $VERSION" inside krio --version
	inside rpm -e --nodeps krio krio-dkms libkrio libkrio-devel
	inside rpm -i --nodeps "/root/krio-module-$KERNEL-$VERSION-1.x86_64.rpm"
	assert_eq "$(module "$KERNEL" version)" "$VERSION"
	inside rpm -e --nodeps "krio-module-$KERNEL"
	inside ldconfig
	nothing_remains
}

test_from_source() {
	local make=(inside make -s -j"$(nproc)" -C /root/krio KDIR="/lib/modules/$KERNEL/build")

	new_root "$CLEAN"
	apt_get install git "${BUILD_PACKAGES[@]}"
	git clone -q --bare "file://$TOP" "$ROOT/root/krio.git"
	inside git clone -q file:///root/krio.git /root/krio
	"${make[@]}" install
	boot compare node_modes service
	"${make[@]}" install-dkms
	dkms_has "$KERNEL"
	assert_match "$(module "$KERNEL" filename)" /updates/dkms/
	"${make[@]}" uninstall
	nothing_remains
}

test_kselftest() {
	local runner

	runner=$("$SELFTESTS/guest/kernel" kselftest)/tools/testing/selftests
	new_root "$INSTALLED"
	apt_get install procps
	cp -r "$runner" "$ROOT/root/kselftest"
	make -s -j"$(nproc)" -C "$SELFTESTS" install DESTDIR="$ROOT" INSTALL_PATH=/root/kselftest
	boot kselftest
	note "$(grep -E '^(not )?ok .* selftests: ' "$ROOT/root/log" | grep -v SKIP)"
}

# As the manual lists them, so that the list is tested.
read -ra BUILD_PACKAGES < <(sed -n '/apt install build-essential/,/[^\\]$/p' \
	"$TOP/Documentation/install.rst" | sed 's/.*apt install//; s/\\//; s/"linux-headers.*//' | xargs)

run_tests "$@"
