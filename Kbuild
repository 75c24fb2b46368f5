# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

obj-m := krio.o

krio-y := $(addprefix kmod/, \
	admin.o channel.o conn.o direct.o dmabuf.o file.o main.o mapping.o netlink.o \
	node.o pool.o qp.o rail.o region.o report.o runner.o settings.o trace.o uqueue.o window.o)
krio-y += $(addprefix kmod/core/, \
	ctrl.o fault.o handshake.o identify.o job.o link.o pattern.o queue.o stats.o text.o)

ccflags-y := -I$(src)/kmod -I$(src)/uapi -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

ifdef KRIO_TEST
krio-y += $(addprefix kmod/test/,dma.o keys.o knobs.o queues.o)
ccflags-y += -DKRIO_TEST
endif

include $(src)/kmod/compat/Kbuild.include
