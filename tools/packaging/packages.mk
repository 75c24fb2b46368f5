# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make dist                    a tarball
# make deb, make rpm           krio, krio-dkms, libkrio and its development package
# make deb-module rpm-module   the module, prebuilt for the kernel of KDIR
#
# All of them land in build/packages/.

# The project has no address yet, and example.org is reserved. DEBEMAIL may hold a name too.
DEBFULLNAME ?= The krio authors
DEBEMAIL ?= krio@example.org
MAINTAINER ?= $(if $(findstring <,$(DEBEMAIL)),$(DEBEMAIL),$(DEBFULLNAME) <$(DEBEMAIL)>)

PACKAGES = $(abspath $(O))/packages
TARBALL = $(PACKAGES)/krio-$(VERSION).tar.gz
DEB_TREE = $(O)/deb/krio-$(VERSION)

ifneq ($(wildcard .git),)
DIST_FILES = git ls-files -z
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct)
else
DIST_FILES = find . \( -path ./build -o -name __pycache__ \) -prune -o ! -type d -printf '%P\0' | \
	LC_ALL=C sort -z
SOURCE_DATE_EPOCH ?= $(shell stat -c %Y kmod/core/version.h)
endif

date = $(shell LC_ALL=C date -u -d @$(SOURCE_DATE_EPOCH) $(1))
sed-text = $(subst ','\'',$(subst &,\&,$(subst |,\|,$(subst \,\\,$(1)))))
FILL = sed -e 's|@VERSION@|$(VERSION)|g; s|@MAINTAINER@|$(call sed-text,$(MAINTAINER))|' \
	-e 's|@DATE@|$(call date,-R)|; s|@DAY@|$(call date,'+%a %b %d %Y')|'
# The packages' own builds must not inherit this one's settings.
ALONE = env -u MAKEFLAGS -u MAKELEVEL -u O -u KRIO_TEST -u DESTDIR
RPMBUILD = $(ALONE) rpmbuild -D '_topdir $(abspath $(O))/rpm' -D '_rpmdir $(PACKAGES)' \
	-D '_srcrpmdir $(PACKAGES)' -D '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' \
	$(RPMFLAGS)

dist:
	@mkdir -p $(PACKAGES)
	$(DIST_FILES) > $(O)/dist-files
	tar -c -I 'gzip -n' -f $(TARBALL) --transform 's|^|krio-$(VERSION)/|S' \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go=u-w --mtime=@$(SOURCE_DATE_EPOCH) \
		--null -T $(O)/dist-files

deb: dist
	rm -rf $(O)/deb
	mkdir $(O)/deb
	cp $(TARBALL) $(O)/deb/krio_$(VERSION).orig.tar.gz
	tar -xf $(TARBALL) -C $(O)/deb
	cp -r $(DEB_TREE)/$(PACKAGING)/debian $(DEB_TREE)
	find $(DEB_TREE)/debian -type f -exec $(FILL) -i {} +
	cd $(DEB_TREE) && $(ALONE) dpkg-buildpackage --no-sign $(DEBFLAGS)
	cp $(O)/deb/*.deb $(PACKAGES)

$(O)/rpm/krio.spec: $(PACKAGING)/krio.spec.in FORCE
	@mkdir -p $(@D)
	$(FILL) $< > $@

rpm: dist $(O)/rpm/krio.spec
	$(RPMBUILD) -D '_sourcedir $(PACKAGES)' -ba $(O)/rpm/krio.spec

PREBUILT = $(abspath $(O))/prebuilt/$(KRELEASE)
FILL_KERNEL = $(FILL) -e 's|@KERNEL@|$(KRELEASE)|g'

# Stripping would void a signature.
prebuilt: module
	rm -rf $(PREBUILT)
	install -Dm644 -t $(PREBUILT) $(MODULE_DIR)/krio.ko COPYING
	grep -q 'Module signature appended' $(PREBUILT)/krio.ko || \
		$(CROSS_COMPILE)strip -g $(PREBUILT)/krio.ko
	@mkdir -p $(PACKAGES)

deb-module: DEB_NAME = krio-module-$(shell echo $(KRELEASE) | tr A-Z_ a-z-)
deb-module: prebuilt
	mkdir -p $(PREBUILT)/deb
	cp -r $(PACKAGING)/debian-module $(PREBUILT)/deb/debian
	cp $(addprefix $(PACKAGING)/debian/,changelog copyright) $(PREBUILT)/deb/debian
	find $(PREBUILT)/deb -type f -exec $(FILL_KERNEL) -e 's|@NAME@|$(DEB_NAME)|' -i {} +
	cd $(PREBUILT)/deb && $(ALONE) dpkg-buildpackage --no-sign -b $(DEBFLAGS)
	cp $(PREBUILT)/*.deb $(PACKAGES)

rpm-module: prebuilt
	$(FILL_KERNEL) $(PACKAGING)/krio-module.spec.in > $(PREBUILT)/krio-module.spec
	$(RPMBUILD) -D '_sourcedir $(PREBUILT)' -bb $(PREBUILT)/krio-module.spec

test-packages: prerequisites
	@.ci/install packages-packaging
	@$(FRESH) selftests/packages/run $(T)

.PHONY: dist deb rpm prebuilt deb-module rpm-module test-packages
