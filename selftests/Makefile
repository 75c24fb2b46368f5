# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The scenarios as a kselftest collection.
#
# make run_tests                    run them on this machine
# make install INSTALL_PATH=DIR     add them to the kselftest folder DIR

INSTALL_PATH ?= ../build/kselftest
COLLECTION = $(DESTDIR)$(INSTALL_PATH)/krio
LIST = $(DESTDIR)$(INSTALL_PATH)/kselftest-list.txt

# Left out: those that need the test variant, a special guest or, as ynl.sh does, source trees.
TEST_PROGS := $(filter-out lib.sh ynl.sh,$(shell grep -LE '^. (guest:|kernels: debug$$)' *.sh))
TEST_FILES := lib.sh splats.awk $(wildcard *.bash)
TEST_GEN_FILES := $(patsubst progs/%.c,../build/selftests/%,$(wildcard progs/*.c)) \
	../build/selftests/cuda

all:
	$(MAKE) -C .. test-programs

run_tests:
	$(MAKE) -C .. test-here

install: all
	mkdir -p $(COLLECTION)
	cp -r $(TEST_PROGS) $(TEST_FILES) $(TEST_GEN_FILES) $(COLLECTION)
	echo timeout=900 > $(COLLECTION)/settings
	touch $(LIST)
	sed -i '/^krio:/d' $(LIST)
	printf 'krio:%s\n' $(TEST_PROGS) >> $(LIST)

.PHONY: all run_tests install
