/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A window shows one read or write call's pages to the server, for that call
 * only. A queue pair has a few, each an MR that is registered again and again.
 * All of this happens under the lock of the queue pair's channel.
 */
#ifndef KRIO_WINDOW_H
#define KRIO_WINDOW_H

#include "qp.h"

/* How many pages it shows, where an MR holds @mr_pages. */
static inline u32 krio_window_pages(u32 mr_pages)
{
	return min(mr_pages, 512U);
}

/* The caller's side. */
struct krio_view {
	struct scatterlist *list;
	int count;			/* becomes 0 if the pages must stay pinned for ever */
	enum dma_data_direction direction;
	struct krio_window *window;	/* NULL once the key is dead and the pages unmapped */
	struct krio_buffer buffer[KRIO_MAX_RAILS];
};

/* Queues the registration for the next post. Returns -EBUSY if it must wait. */
int krio_window_open(struct krio_qp *qp, struct krio_view *view);
/* Closes the window if @dead, or once it has killed the key; call again until it has. */
void krio_window_close(struct krio_qp *qp, struct krio_view *view, bool dead);
/* Closes them all. The queue pair has been halted. */
void krio_windows_free(struct krio_qp *qp);

#endif
