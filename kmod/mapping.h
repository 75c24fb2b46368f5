/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A region on one rail: its DMA addresses, and the MRs that give it keys. */
#ifndef KRIO_MAPPING_H
#define KRIO_MAPPING_H

#include "rail.h"
#include "region.h"

int krio_mapping_add(struct krio_region *region, struct krio_rail *rail);
/* Does nothing if the region has no mapping there. */
void krio_mapping_remove(struct krio_region *region, u32 rail);

struct ib_mr *krio_mr_alloc(const struct krio_rail *rail, u32 pages);
/* Returns false if the key may still work: its memory must then never be given up. */
bool krio_mr_free(struct ib_mr *mr);
int krio_mr_prepare(const struct krio_rail *rail, struct ib_mr *mr, struct scatterlist *list,
		    int count, u32 page_size, u64 addr, u32 flags, struct ib_reg_wr *wr);

#endif
