/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Type 2 memory windows: user space's only keys that work requests make and invalidate. */
#ifndef KRIO_VERBS_WINDOW_H
#define KRIO_VERBS_WINDOW_H

#include "verbs/association.h"

/* Returns NULL if the device has none. */
struct ibv_mw *window_alloc(const struct association *association);
void window_free(struct ibv_mw **window);

/* @registration has REGION_WINDOWS. The server is then given the window's key for it. */
int window_bind(struct ibv_mw *window, struct pair *pair, struct registration *registration,
		struct krio_fault *fault);
int window_invalidate(struct ibv_mw *window, struct pair *pair, struct krio_fault *fault);

#endif
