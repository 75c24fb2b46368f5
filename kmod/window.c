// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "channel.h"
#include "conn.h"
#include "mapping.h"
#include "window.h"

#define MAX_WINDOWS 32U

struct krio_window {
	struct ib_mr *mr;		/* made at first use */
	struct krio_view *view;		/* NULL while it is free */
	struct krio_key key[2];		/* by the top bit of an address */
	struct ib_reg_wr registration;
	bool keyless;
	bool closing;
	u32 ticket;			/* of the invalidation */
	unsigned long deadline;
};

struct krio_windows {
	u32 count;
	bool wanted;			/* somebody waits for one */
	struct krio_window window[];
};

static struct krio_window *find_free(struct krio_qp *qp)
{
	u32 count = min3(MAX_WINDOWS, qp->link.size.depth, qp->link.size.sends / 8), i;

	if (unlikely(!qp->windows)) {
		qp->windows = kzalloc_node(struct_size(qp->windows, window, count), GFP_KERNEL,
					   qp->rail->numa_node);
		if (!qp->windows)
			return ERR_PTR(-ENOMEM);
		qp->windows->count = count;
	}
	if (!krio_link_room(&qp->link))
		return ERR_PTR(-EBUSY);
	for (i = 0; i < count; i++)
		if (!qp->windows->window[i].view)
			return &qp->windows->window[i];
	qp->windows->wanted = true;
	return ERR_PTR(-EBUSY);
}

static int make_key(struct krio_qp *qp, struct krio_window *window, struct krio_view *view,
		    int mapped)
{
	u32 flags = view->direction == DMA_FROM_DEVICE ? KRIO_REGION_READ : KRIO_REGION_WRITE;
	struct krio_rail *rail = qp->rail;
	int error;

	if (unlikely(!window->mr)) {
		struct ib_mr *mr = krio_mr_alloc(rail, krio_window_pages(rail->limits.mr_pages));

		if (IS_ERR(mr))
			return -ENOMEM;
		window->mr = mr;
	}
	error = krio_mr_prepare(rail, window->mr, view->list, mapped, rail->limits.mr_page_size, 0,
				flags, &window->registration);
	if (error)
		return error;
	krio_link_defer(&qp->link, &window->registration.wr);
	window->key[0] = (struct krio_key){ window->mr->lkey, window->mr->rkey };
	return 0;
}

int krio_window_open(struct krio_qp *qp, struct krio_view *view)
{
	struct krio_window *window = find_free(qp);
	struct krio_rail *rail = qp->rail;
	int mapped, error = 0;

	if (IS_ERR(window))
		return PTR_ERR(window);
	mapped = ib_dma_map_sg(rail->device, view->list, view->count, view->direction);
	if (mapped <= 0)
		return -ENOMEM;
	/* Data that travels in its capsule needs no key that the server could use. */
	window->keyless = mapped == 1 && krio_link_in_capsule(&qp->link, view->direction == DMA_TO_DEVICE,
							      sg_dma_len(view->list));
	if (window->keyless) {
		window->key[0] = (struct krio_key){ .local = qp->link.wire.lkey };
		window->key[1] = window->key[0];
	} else {
		error = make_key(qp, window, view, mapped);
	}
	if (error) {
		ib_dma_unmap_sg(rail->device, view->list, view->count, view->direction);
		return error;
	}
	window->closing = false;
	window->view = view;
	view->window = window;
	view->buffer[rail->index] = (struct krio_buffer){
		.base = window->keyless ? sg_dma_address(view->list) : window->mr->iova,
		.key = window->key,
		.shift = 63,
	};
	return 0;
}

static void unmap(struct krio_qp *qp, struct krio_window *window)
{
	struct krio_view *view = window->view;

	ib_dma_unmap_sg(qp->rail->device, view->list, view->count, view->direction);
	view->window = NULL;
	window->view = NULL;
}

static void invalidate(struct krio_qp *qp, struct krio_window *window)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = window->key->remote,
	};

	window->closing = true;
	window->deadline = jiffies + msecs_to_jiffies(qp->rail->conn->io_timeout_ms);
	if (krio_link_post(&qp->link, &wr, &window->ticket))
		krio_rail_fail(qp->rail, &qp->link.fault);
}

void krio_window_close(struct krio_qp *qp, struct krio_view *view, bool dead)
{
	struct krio_window *window = view->window;

	if (dead || window->keyless ||
	    (window->closing && krio_link_ticket_done(&qp->link, window->ticket))) {
		unmap(qp, window);
		if (unlikely(qp->windows->wanted)) {
			qp->windows->wanted = false;
			krio_channel_kick(rcu_dereference_raw(qp->owner));
		}
	} else if (!window->closing && krio_link_room(&qp->link)) {
		invalidate(qp, window);
	} else if (window->closing && time_after(jiffies, window->deadline)) {
		krio_rail_failf(qp->rail, -ETIMEDOUT, "a key was not invalidated in time on %s",
				qp->link.where);
	}
}

void krio_windows_free(struct krio_qp *qp)
{
	u32 i;

	for (i = 0; qp->windows && i < qp->windows->count; i++) {
		struct krio_window *window = &qp->windows->window[i];
		bool dead = !window->mr || krio_mr_free(window->mr);

		if (window->view && (dead || window->keyless)) {
			unmap(qp, window);
		} else if (window->view) {
			window->view->count = 0;
			window->view->window = NULL;
		}
	}
	kfree(qp->windows);
	qp->windows = NULL;
}
