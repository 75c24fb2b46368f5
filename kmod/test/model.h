/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the parts of strict mode share. All of it is under krio_model_lock. */
#ifndef KRIO_TEST_MODEL_H
#define KRIO_TEST_MODEL_H

#define KRIO_STRICT_ITSELF
#include "verbs.h"

/* Evaluates to whether @condition is violated. */
#define VIOLATION(condition, text) WARN_ONCE(condition, "krio strict mode: " text "\n")

/*
 * One physically contiguous piece of a DMA mapping. The device gets a copy, so
 * a sync that is left out leaves one of the two with stale bytes.
 */
struct piece {
	struct page *page;	/* the original */
	u32 offset;
	u32 size;
	void *copy;		/* its address is the DMA address */
	enum dma_data_direction direction;
	bool ring;		/* mapped on its own, not in a list */
	s64 given;		/* bytes synced for the device, less those for the CPU */
	u32 given_at;		/* krio_qps_destroyed then */
	u32 keys;		/* live ones that reach it */
	u32 posted;		/* live queue pairs' work that may yet touch it, without an MR */
};

extern struct mutex krio_model_lock;
extern u32 krio_qps_destroyed;
extern unsigned int krio_max_wr, krio_max_sge, krio_max_inline, krio_max_mr_pages;
extern unsigned int krio_huge_mrs, krio_refuse_mr_pages, krio_mr_delay_ms;
extern bool krio_fail_dereg;

/* Warns, and returns NULL, unless one piece holds all of these bytes. */
struct piece *krio_piece_at(u64 addr, u64 size);
bool krio_is_dma_address(u64 addr);
/* Whether the CPU and the device see the same bytes of a ring. */
bool krio_piece_agrees(const struct piece *piece, u64 addr, u32 size);
void krio_dma_check_leaks(void);

/* @qp is the queue pair whose work request says so. */
void krio_key_register(const struct ib_qp *qp, const struct ib_reg_wr *wr);
void krio_key_registered(const struct ib_qp *qp, u32 key);
void krio_key_invalidate(const struct ib_qp *qp, u32 key);
void krio_key_invalidated(const struct ib_qp *qp, u32 key);
void krio_key_use(const struct ib_qp *qp, u32 key, u64 addr, u32 length, int access);
void krio_keys_forget_qp(const struct ib_qp *qp);
void krio_keys_check_leaks(void);

#endif
