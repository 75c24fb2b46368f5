# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The top Makefile's test targets. See Documentation/testing.rst.

TEST_PROGRAMS := $(patsubst selftests/progs/%.c,$(O)/selftests/%,$(wildcard selftests/progs/*.c))
TEST_LINK = $(TOOL_CPPFLAGS) $(CPPFLAGS) $(TOOL_CFLAGS) $(CFLAGS) $(LDFLAGS) -MMD -MP \
	-o $@ $< $(O)/tool.a -Wl,--as-needed $(TOOL_LIBS)

# KDIR names a guest kernel only when the user sets it.
GUEST_KERNEL := $(if $(filter file undefined,$(origin KDIR)),$(K),$(abspath $(KDIR)))
# These scripts run make with settings of their own.
FRESH := env -u MAKEFLAGS -u MAKELEVEL -u KDIR
GUEST := $(FRESH) selftests/guest/run --kernel $(or $(GUEST_KERNEL),6.12)

test: prerequisites
	@$(FRESH) QUICK=$(if $(GUEST_KERNEL)$(T),,1) \
		selftests/run "host $(or $(GUEST_KERNEL),6.1 6.12)" $(T:%='%')

test-debug: prerequisites
	@$(FRESH) selftests/run "$(addprefix debug:,$(or $(RDMA),rxe siw))" $(T:%='%')

MATRIX := $(or $(K),5.10 6.1 6.12 7.3 arm64)

test-matrix: prerequisites
	@.ci/install packages-matrix
	@$(FRESH) KERNELS="$(MATRIX)" .ci/lint module
	@$(FRESH) selftests/run "$(MATRIX)" $(T:%='%')

test-here: all test-programs
	@selftests/run here $(T:%='%')

# An empty batch is the scan for leaks.
soak: prerequisites
	@$(GUEST) $(if $(filter debug,$(K)),--test) --guests 2 --timeout 86400 -- \
		sh -c 'selftests/soak/soak.sh && selftests/guest/batch'

demo: prerequisites
	@$(GUEST) -- selftests/guest/demo

shell: prerequisites
	@$(GUEST)

fuzz: prerequisites
	@$(FRESH) selftests/fuzz/run $(or $(SECONDS),600) $(T)

lint: prerequisites
	@$(FRESH) .ci/lint $(T)

prerequisites:
	@.ci/install

tool-flags:
	@echo $(TOOL_CPPFLAGS) $(TOOL_CFLAGS)

test-programs: $(TEST_PROGRAMS)

guest-programs: tools test-programs module

$(O)/selftests/%: selftests/progs/%.c $(O)/tool.a
	@mkdir -p $(@D)
	$(CC) $(TEST_LINK)

# Freestanding, because a 32-bit C library conflicts with the cross compilers.
ifeq ($(shell $(CC) -print-multiarch 2> /dev/null),x86_64-linux-gnu)
$(O)/selftests/caller32: selftests/progs/caller32.c tools/libkrio/layout.c uapi/krio_ioctl.h
	@mkdir -p $(@D)
	$(CC) -m32 -O2 -Wall -ffreestanding -fno-stack-protector -fno-pie -nostdlib -static \
		-Iuapi -idirafter /usr/include/x86_64-linux-gnu -o $@ $(filter %.c,$^)
endif

# Headers in selftests/unit/NAME/ take the place of the tool's.
$(O)/selftests/unit/%: selftests/unit/%.c $(O)/tool.a
	@mkdir -p $(@D)
	$(CC) -iquote selftests/unit/$* -Iselftests/unit/$* $(TEST_LINK)

test-programs $(O)/selftests/unit/buffer: $(O)/selftests/cuda/libcuda.so.1

$(O)/selftests/cuda/libcuda.so.1: selftests/mock/libcuda.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Wall $(CFLAGS) -shared -fPIC -Wl,-soname,$(@F) -o $@ $<

$(O)/selftests/fuzz/%: selftests/fuzz/%.c $(O)/tool.a
	@mkdir -p $(@D)
	$(CC) -fsanitize=fuzzer $(TEST_LINK)

.PHONY: soak fuzz test test-debug test-here demo shell lint prerequisites
.PHONY: test-matrix tool-flags test-programs guest-programs

-include $(wildcard $(O)/selftests/*.d $(O)/selftests/*/*.d)
