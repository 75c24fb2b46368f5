// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs/window.h"

/* bnxt_re claims them, and has none for user space. irdma and siw claim none. */
struct ibv_mw *window_alloc(const struct association *association)
{
	if (!(association->device.device_cap_flags &
	      (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)))
		return NULL;
	return ibv_alloc_mw(association->pd, IBV_MW_TYPE_2);
}

void window_free(struct ibv_mw **window)
{
	if (*window)
		ibv_dealloc_mw(*window);
	*window = NULL;
}

int window_bind(struct ibv_mw *window, struct pair *pair, struct registration *registration,
		struct krio_fault *fault)
{
	u32 access = krio_ctrl_access(&pair->association->ctrl, KRIO_REGION_READ);
	struct ibv_mr *mr = registration->mr;
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_BIND_MW,
		.bind_mw = { window, ibv_inc_rkey(window->rkey),
			     { mr, (uintptr_t)mr->addr, mr->length, access & IBV_ACCESS_REMOTE_WRITE } },
	};

	fault->step = "binding a memory window";
	if (pair_execute_work(pair, &wr, KRIO_ADMIN_TIMEOUT_MS, fault))
		return fault->error;
	window->rkey = wr.bind_mw.rkey;
	registration->key.remote = window->rkey;
	return 0;
}

int window_invalidate(struct ibv_mw *window, struct pair *pair, struct krio_fault *fault)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = window->rkey };

	fault->step = "invalidating a memory window";
	return pair_execute_work(pair, &wr, KRIO_ADMIN_TIMEOUT_MS, fault);
}
