/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A queue pair: its connection manager id, its verbs objects and its rings. */
#ifndef KRIO_QP_H
#define KRIO_QP_H

#include "core/handshake.h"

struct krio_rail;

struct krio_qp {
	struct krio_link link;
	struct krio_rail *rail;
	struct krio_channel __rcu *owner;	/* changes under the connection's lock */
	bool armed;			/* the next completion will interrupt */
	struct krio_windows *windows;	/* for read and write calls, or NULL */

	struct list_head node;		/* in the rail's pool */
	struct rdma_cm_id *cm;
	unsigned long deadline;		/* of the handshake */
	struct krio_cm_answer answer;
	bool answered;
	bool established;
	bool refused;			/* by the server, so its end is not the rail's */
	u16 qid;
};

struct krio_qp *krio_qp_resolve(struct krio_rail *rail, u16 qid, struct krio_fault *fault);
int krio_qp_connect(struct krio_qp *qp, struct krio_fault *fault);
u32 krio_qp_mtu(const struct krio_qp *qp);
bool krio_qp_arm(struct krio_qp *qp);

/* The steps of the end, each of which includes those before it. */
void krio_qp_disconnect(struct krio_qp *qp);
void krio_qp_halt(struct krio_qp *qp);
void krio_qp_release(struct krio_qp *qp);
void krio_qp_free(struct krio_qp *qp);

#endif
