#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Installation under DESTDIR, the manual and completion. "make test-packages" does the rest.
. "${0%/*}/../lib.sh"

TOP=$(realpath "$SELFTESTS/..")

# The tool under test is already built.
make_in() {
	run env -u MAKEFLAGS make -C "$TOP" -j2 O="${KRIO_BUILD#"$TOP"/}" \
		SANITIZE=1 PREFIX=/opt/k DESTDIR="$1" "${@:2}"
}

setup() {
	STAGE="$TMP/a stage"
	PREFIX=$STAGE/opt/k
	read -r _ VERSION _ < <(krio --version)
	mapfile -t COMMANDS < <(krio --help | awk '/^  [a-z]/ { print $1 }')
	(umask 077 && make_in "$STAGE" install-tools install-source)
	# shellcheck source=/dev/null
	. "$PREFIX/share/bash-completion/completions/krio"
}

test_everything_is_under_the_prefix_and_readable() {
	assert_eq "$(find "$STAGE" ! -type d ! -path "$PREFIX/*")" '' "what is outside"
	assert_eq "$(find "$PREFIX" ! -type l \( ! -perm -444 -o -perm /022 \))" '' "a wrong mode"
	assert_eq "$(grep -rlF "$STAGE" "$STAGE")" '' "what names DESTDIR"
	assert_eq "$(find "$STAGE" -xtype l)" '' "a broken link"
	expect 0 "^krio $VERSION " "$PREFIX/bin/krio" --version
	grep -qx 'ExecStart=/opt/k/bin/krio serve .*' "$PREFIX/lib/systemd/system/krio-serve.service"
}

test_example_builds_from_the_installed_files() {
	local flags

	ln -s "$STAGE" "$TMP/root"
	export PKG_CONFIG_SYSROOT_DIR=$TMP/root PKG_CONFIG_LIBDIR=$TMP/root/opt/k/lib/pkgconfig
	expect 0 "^$VERSION$" pkg-config --modversion libkrio
	read -ra flags < <(pkg-config --cflags --libs libkrio)
	run cc -fsanitize=address,undefined -o "$TMP/read" "$TOP/tools/examples/read.c" "${flags[@]}"
}

test_uninstall_leaves_only_what_is_not_ours() {
	cp -a "$STAGE" "$TMP/copy"
	touch "$TMP/copy/opt/k/"{bin/krio-mine,share/man/man8/other.8}
	make_in "$TMP/copy" uninstall
	assert_eq "$(find "$TMP/copy" ! -type d -printf '%f\n' | sort | xargs)" 'krio-mine other.8'
}

# maintainer_is "NAME <ADDRESS>" [VARIABLE=VALUE...]
maintainer_is() {
	run env -u MAKEFLAGS -u DEBEMAIL -u DEBFULLNAME -u MAINTAINER "${@:2}" \
		make -C "$TOP" O="$TMP" "$TMP/rpm/krio.spec"
	assert_eq "$(sed -n 's/^Packager:\s*//p' "$TMP/rpm/krio.spec")" "$1"
}

test_maintainer_comes_from_the_environment() {
	local name="O'Neil & Co | \\1" address=a@site.example

	maintainer_is 'The krio authors <krio@example.org>'
	maintainer_is "$name <$address>" DEBFULLNAME="$name" DEBEMAIL="$address"
	maintainer_is "A B <$address>" DEBEMAIL="A B <$address>"
	maintainer_is "C <$address>" MAINTAINER="C <$address>" DEBEMAIL=other@site.example
}

# dkms_says FILE VARIABLE
dkms_says() (
	# shellcheck disable=SC2034 # as DKMS sets them
	dkms_tree=$TMP kernel_source_dir=/headers kernelver=9.9 arch=x86_64
	# shellcheck source=/dev/null
	. "$1"
	declare -n value=$2
	echo "${value[*]-}"
)

test_dkms_has_the_one_version() {
	assert_eq "$(dkms_says "$TOP/dkms.conf" PACKAGE_VERSION)" "$VERSION"
	assert_eq "$(dkms_says "$PREFIX/src/krio-$VERSION/dkms.conf" PACKAGE_VERSION)" "$VERSION"
}

test_dkms_waits_for_ofed_only_if_it_is_there() {
	local ofed

	for ofed in mlnx-ofed-kernel mlnx-ofa_kernel; do
		mkdir -p "$TMP/$ofed/24.10/source"
		assert_eq "$(dkms_says "$TOP/dkms.conf" BUILD_DEPENDS)" ''
		touch "$TMP/$ofed/24.10/source/dkms.conf"
		assert_eq "$(dkms_says "$TOP/dkms.conf" BUILD_DEPENDS)" "$ofed"
		rm "$TMP/$ofed/24.10/source/dkms.conf"
	done
}

test_each_command_has_a_page() {
	local command

	for command in "${COMMANDS[@]}"; do
		[[ -s $PREFIX/share/man/man8/krio-$command.8 ]] || fail "$command has no page"
		grep -qF "**krio-$command**" "$TOP/Documentation/man/krio.8.rst" ||
			fail "krio(8) does not name $command"
	done
}

# completes "LINE" "WORDS"
completes() {
	local IFS=$' \t\n'

	read -ra COMP_WORDS <<< "${1}X"
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	COMP_WORDS[-1]=${COMP_WORDS[-1]%X}
	(trap - ERR; set +eu; _krio krio; echo "${COMPREPLY[*]}") > "$TMP/words"
	assert_eq "$(< "$TMP/words")" "$2" "the completion of '$1'"
}

test_completes_commands_and_their_words() {
	completes 'krio ' "${COMMANDS[*]} --help --version"
	completes 'krio co' 'compare connect'
	completes 'krio run r' 'read rw'
	completes 'krio run read s' 'seq strided'
	completes 'krio run read seq s' ''
	completes 'krio compare w' 'write'
	completes 'krio nonsense --' ''
}

test_completes_every_option() {
	local command

	for command in "${COMMANDS[@]}"; do
		completes "krio $command --" \
			"$(krio "$command" --help | grep '^  -' | cut -c -28 | grep -oE -- '--[a-z0-9-]+' | xargs)"
	done
}

test_completes_values() {
	completes 'krio run --wait ' 'poll sleep'
	completes 'krio run --path stock' 'stock-rdma stock-tcp'
	completes 'krio run --wait = s' 'sleep'
	completes 'krio run --buffer c' 'cuda:'
	completes 'krio serve --block-size ' '512 4k'
	completes 'krio run -th ' ''
	completes 'krio run --verify w' 'write'
}

run_tests "$@"
