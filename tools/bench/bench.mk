# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make bench [B=CASES] [M=MEASURE] [K=KERNEL] [TARGET=nvme://...] [BENCH_FLAGS=...]
# make bench-engine
# See Documentation/performance.rst.

bench: $(if $(TARGET),all,prerequisites) $(if $(B),,bench-engine)
	@$(FRESH) tools/bench/bench $(B) $(M:%=--measure %) $(GUEST_KERNEL:%=--kernel %) \
		$(TARGET:%=--target '%') $(BENCH_FLAGS)

bench-engine: $(O)/bench-engine
	@$<

$(O)/bench-engine: tools/bench/engine.c $(O)/tool.a
	$(CC) $(TEST_LINK)

.PHONY: bench bench-engine
