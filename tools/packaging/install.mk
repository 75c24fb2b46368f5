# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make install         the tool, the library, the manual, the module's source and the module
# make install-dkms    the same, but DKMS builds the module, now and for each new kernel
# make install-tools   no module
# make uninstall       undoes any of these
#
# See Documentation/install.rst.

BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
SRCDIR ?= $(PREFIX)/src
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
UNITDIR ?= $(PREFIX)/lib/systemd/system
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
RST2MAN ?= rst2man

PACKAGING := tools/packaging
HEADERS := tools/libkrio/libkrio.h $(wildcard uapi/*.h)
PAGES := $(notdir $(basename $(wildcard Documentation/man/*.rst)))
page-path = $(MANDIR)/man$(subst .,,$(suffix $(1)))/$(1)
SOURCE_TREE = $(DESTDIR)$(SRCDIR)/krio-$(VERSION)
MODULE_SOURCES = Kbuild $(PACKAGING)/krio-dkms $(wildcard uapi/*.h) \
	$(shell find kmod -type f ! -name '*.o' ! -name '.*')
# Apart from DKMS's folders, so that neither takes the other's file for its own.
MODULE_FOLDER := extra/krio-source

# Only an installation into the running system updates that system's indexes.
LIVE = $(if $(DESTDIR),:,PATH="$$PATH:/usr/sbin:/sbin")
LDCONFIG = test "$$(id -u)" != 0 || $(LIVE) ldconfig

man: $(PAGES:%=$(O)/man/%)

$(O)/man/%: Documentation/man/%.rst
	@mkdir -p $(@D)
	$(RST2MAN) --halt=warning $< $@

install: install-tools install-source install-module

install-tools: tools man
	install -D -t "$(DESTDIR)$(BINDIR)" $(O)/krio tools/krio-bisect
	install -D -t "$(DESTDIR)$(LIBDIR)" $(O)/libkrio.so.1
	ln -sf libkrio.so.1 "$(DESTDIR)$(LIBDIR)/libkrio.so"
	install -Dm644 -t "$(DESTDIR)$(LIBDIR)" $(O)/libkrio.a
	install -Dm644 -t "$(DESTDIR)$(LIBDIR)/pkgconfig" $(O)/libkrio.pc
	install -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)" $(HEADERS)
	install -Dm644 -t "$(DESTDIR)$(MANDIR)/man3" $(filter %.3,$(PAGES:%=$(O)/man/%))
	install -Dm644 -t "$(DESTDIR)$(MANDIR)/man8" $(filter %.8,$(PAGES:%=$(O)/man/%))
	ln -sf krio-diff.8 "$(DESTDIR)$(MANDIR)/man8/krio-bisect.8"
	install -Dm644 $(PACKAGING)/krio.bash "$(DESTDIR)$(COMPLETIONDIR)/krio"
	install -Dm644 -t "$(DESTDIR)$(UDEVDIR)" $(PACKAGING)/60-krio.rules
	sed 's|@BINDIR@|$(BINDIR)|' $(PACKAGING)/krio-serve.service.in | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(UNITDIR)/krio-serve.service"
	$(LDCONFIG)

install-source:
	rm -rf "$(SOURCE_TREE)"
	install -d "$(SOURCE_TREE)"
	@tar -c --mode=u+w,go=u-w $(MODULE_SOURCES) | tar -xp --no-same-owner -C "$(SOURCE_TREE)"
	chmod -R go+rX "$(SOURCE_TREE)"
	sed 's/^PACKAGE_VERSION=.*/PACKAGE_VERSION="$(VERSION)"/' dkms.conf | \
		install -m644 /dev/stdin "$(SOURCE_TREE)/dkms.conf"

install-module: module
	install -Dm644 -t "$(DESTDIR)/lib/modules/$(KRELEASE)/$(MODULE_FOLDER)" $(MODULE_DIR)/krio.ko
	$(LIVE) depmod $(KRELEASE)

install-dkms: install-tools install-source
	@$(LIVE) sh -c 'command -v dkms' > /dev/null || { \
		echo "DKMS is not installed. Install the package dkms, or use 'make install'." >&2; \
		exit 1; }
	$(MAKE) uninstall-module
	$(LIVE) "$(SOURCE_TREE)/$(PACKAGING)/krio-dkms" remove
	$(LIVE) "$(SOURCE_TREE)/$(PACKAGING)/krio-dkms" update

uninstall: uninstall-module
	test ! -d "$(SOURCE_TREE)" || $(LIVE) "$(SOURCE_TREE)/$(PACKAGING)/krio-dkms" remove
	rm -rf "$(SOURCE_TREE)"
	rm -f $(foreach file,$(BINDIR)/krio $(BINDIR)/krio-bisect $(COMPLETIONDIR)/krio \
		$(addprefix $(LIBDIR)/,libkrio.so libkrio.so.1 libkrio.a pkgconfig/libkrio.pc) \
		$(addprefix $(INCLUDEDIR)/,$(notdir $(HEADERS))) \
		$(foreach page,$(PAGES) krio-bisect.8,$(call page-path,$(page))) \
		$(UDEVDIR)/60-krio.rules $(UNITDIR)/krio-serve.service,"$(DESTDIR)$(file)")
	$(LDCONFIG)

uninstall-module:
	@for folder in "$(DESTDIR)"/lib/modules/*/$(MODULE_FOLDER); do \
		test -w "$$folder" || continue; \
		kernel=$${folder%/$(MODULE_FOLDER)}; \
		rm -r "$$folder" && rmdir --ignore-fail-on-non-empty "$${folder%/*}" && \
			$(LIVE) depmod "$${kernel##*/}" || exit; \
	done

.PHONY: man install install-tools install-source install-module install-dkms
.PHONY: uninstall uninstall-module

include $(PACKAGING)/packages.mk
