/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's one way to ib_core, so that a test build can stand in between. */
#ifndef KRIO_VERBS_H
#define KRIO_VERBS_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#ifdef KRIO_TEST
#include "test/strict.h"
#else
#define krio_strict_limits(...)		((void)0)
#define krio_is_strict(...)		false
#define krio_strict_exit()		((void)0)
#endif

#define KRIO_HUGE_PAGE SZ_2M

/* What krio may ask of a device. */
struct krio_limits {
	u32 work_requests;
	u32 completions;
	u32 send_sges;
	u32 mr_pages;		/* the kernel's pages */
	u32 mr_page_size;	/* the device's, which may be smaller */
	bool huge_pages;	/* an MR may have pages of KRIO_HUGE_PAGE instead */
	bool may_inline;
};

static inline bool krio_device_is_soft(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_RXE || device->ops.driver_id == RDMA_DRIVER_SIW;
}

static inline void krio_device_limits(const struct ib_device *device, struct krio_limits *limits)
{
	enum rdma_driver_id driver = device->ops.driver_id;
	bool mlx5_or_irdma = driver == RDMA_DRIVER_MLX5 || driver == RDMA_DRIVER_I40IW;
	u64 mr_entries = device->attrs.max_fast_reg_page_list_len;

	/* irdma may give a longer list two levels, and then registers it as if it had one. */
	if (driver == RDMA_DRIVER_I40IW)
		mr_entries = min_t(u64, mr_entries, 512);
	limits->work_requests = device->attrs.max_qp_wr;
	limits->completions = device->attrs.max_cqe;
	limits->send_sges = device->attrs.max_send_sge;
	limits->mr_page_size = device->attrs.page_size_cap & PAGE_SIZE ? PAGE_SIZE : SZ_4K;
	limits->mr_pages = min(mr_entries * limits->mr_page_size, device->attrs.max_mr_size) >>
			   PAGE_SHIFT;
	/* Few kernel clients inline, and bnxt_re, for one, then sends nothing. */
	limits->may_inline = mlx5_or_irdma || krio_device_is_soft(device);
	/* A driver may offer a page size and honour it for user MRs alone, as older bnxt_re does. */
	limits->huge_pages = mlx5_or_irdma && device->attrs.page_size_cap & KRIO_HUGE_PAGE;
	krio_strict_limits(limits);
}

static inline bool krio_dma_needs_sync(struct ib_device *device, u64 addr)
{
	if (ib_uses_virt_dma(device))
		return krio_is_strict(device);
	return dma_need_sync(device->dma_device, addr);
}

#endif
