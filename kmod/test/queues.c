// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Strict mode's queue pairs: their room, and what each work request names. */
#include <linux/hashtable.h>

#include "core/nvme.h"
#include "model.h"

/* A send that is not known to be over. */
struct send {
	u64 id;
	bool signalled;
	enum ib_wr_opcode opcode;
	u32 key;
	u64 capsule;		/* its DMA address, or 0 */
	struct piece *data;	/* that it reaches without an MR, or NULL */
	struct krio_nvme_command command;
};

struct model_qp {
	struct hlist_node node;
	struct ib_qp *qp;
	struct ib_qp_cap cap;
	bool broken;		/* what it completes means nothing now */
	struct piece *capsules;
	struct piece *responses;
	u32 receives;
	u32 first;
	u32 count;
	struct send sends[];
};

static DEFINE_HASHTABLE(qps, 8);
u32 krio_qps_destroyed;

static struct model_qp *find(const struct ib_qp *qp)
{
	struct model_qp *model;

	hash_for_each_possible(qps, model, node, (unsigned long)qp)
		if (model->qp == qp)
			return model;
	return NULL;
}

int krio_strict_create_qp(struct rdma_cm_id *cm, struct ib_pd *pd, struct ib_qp_init_attr *attr)
{
	struct ib_qp_cap cap = attr->cap;
	struct model_qp *model;
	int error;

	if (krio_inject_failure())
		return -ENOMEM;
	if (!krio_is_strict(pd->device))
		return rdma_create_qp(cm, pd, attr);
	if ((cap.max_inline_data && !krio_max_inline) ||
	    VIOLATION(max(cap.max_send_wr, cap.max_recv_wr) >
		      min_t(u32, krio_max_wr, pd->device->attrs.max_qp_wr) ||
		      cap.max_send_sge > krio_max_sge, "a queue pair beyond the device's limits"))
		return -EINVAL;
	model = kvzalloc(struct_size(model, sends, cap.max_send_wr), GFP_KERNEL);
	error = model ? rdma_create_qp(cm, pd, attr) : -ENOMEM;
	if (error) {
		kvfree(model);
		return error;
	}
	/* A device with some room for inline data grants what it has, as i40iw does. */
	cap.max_inline_data = min(cap.max_inline_data, krio_max_inline);
	attr->cap.max_inline_data = cap.max_inline_data;
	model->qp = cm->qp;
	model->cap = cap;
	mutex_lock(&krio_model_lock);
	hash_add(qps, &model->node, (unsigned long)cm->qp);
	mutex_unlock(&krio_model_lock);
	return 0;
}

static const struct send *end_oldest(struct model_qp *model)
{
	const struct send *send = &model->sends[model->first];

	model->first = (model->first + 1) % model->cap.max_send_wr;
	model->count--;
	if (send->data)
		send->data->posted--;
	return send;
}

void krio_strict_destroy_qp(struct rdma_cm_id *cm)
{
	struct model_qp *model;

	mutex_lock(&krio_model_lock);
	model = find(cm->qp);
	if (model) {
		if (model->capsules)
			model->capsules->posted--;
		if (model->responses)
			model->responses->posted--;
		while (model->count)
			end_oldest(model);
		krio_keys_forget_qp(cm->qp);
		krio_qps_destroyed++;
		hash_del(&model->node);
		kvfree(model);
	}
	mutex_unlock(&krio_model_lock);
	rdma_destroy_qp(cm);
}

/* A ring counts as in use from a queue pair's first work request on it to its end. */
static struct piece *use_ring(struct model_qp *model, struct piece **ring, const struct ib_sge *sge,
			      enum dma_data_direction direction)
{
	struct piece *piece = krio_piece_at(sge->addr, sge->length);

	if (!piece || VIOLATION(sge->lkey != model->qp->pd->local_dma_lkey ||
				piece->direction != direction, "a ring with the wrong key or direction"))
		return NULL;
	if (!*ring) {
		*ring = piece;
		piece->posted++;
	}
	return piece;
}

/* An error flushes every work request, signalled or not. */
static void check_cq(const struct model_qp *model)
{
	VIOLATION(model->count + model->receives > model->qp->send_cq->cqe, "an overfull CQ");
}

static bool read_capsule(struct model_qp *model, const struct ib_send_wr *wr, struct send *send)
{
	const struct ib_sge *sge = wr->sg_list;

	if (wr->send_flags & IB_SEND_INLINE) {
		if (VIOLATION(wr->num_sge != 1 || sge->length > model->cap.max_inline_data,
			      "too much inline data") ||
		    VIOLATION(krio_is_dma_address(sge->addr), "inline data at a DMA address"))
			return false;
	} else {
		struct piece *piece = use_ring(model, &model->capsules, sge, DMA_TO_DEVICE);

		if (!piece || VIOLATION(!krio_piece_agrees(piece, sge->addr, sge->length),
					"a capsule without a sync for the device"))
			return false;
		send->capsule = sge->addr;
	}
	memcpy(&send->command, (void *)(unsigned long)sge->addr, sizeof(send->command));
	return true;
}

static void check_gathered(struct model_qp *model, const struct ib_sge *sge, struct send *send)
{
	VIOLATION(!send->signalled, "an unsignalled send from a caller's pages");
	if (sge->lkey != model->qp->pd->local_dma_lkey) {
		krio_key_use(model->qp, sge->lkey, sge->addr, sge->length, 0);
		return;
	}
	send->data = krio_piece_at(sge->addr, sge->length);
	if (!send->data)
		return;
	send->data->posted++;
	VIOLATION(send->data->given <= 0 || send->data->direction == DMA_FROM_DEVICE,
		  "a send from memory that is not mapped and synced for it");
}

/* An opcode's low bit says that data goes to the server, as does Connect's. */
static void check_command(struct model_qp *model, const struct ib_send_wr *wr, struct send *send)
{
	const struct krio_nvme_command *command = &send->command;
	u64 sgl;

	if (!read_capsule(model, wr, send))
		return;
	sgl = le64_to_cpu(command->sgl);
	if (wr->num_sge == 2) {
		check_gathered(model, &wr->sg_list[1], send);
	} else if (sgl & 0xffffff) {
		krio_key_use(model->qp, sgl >> 24, le64_to_cpu(command->sgl_addr), sgl & 0xffffff,
			     command->opcode & 1 ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE);
	}
}

static void check_send(struct model_qp *model, const struct ib_send_wr *wr)
{
	bool iwarp = rdma_protocol_iwarp(model->qp->device, 1);
	const struct ib_sge *sge = wr->sg_list;
	struct send *send;

	if (VIOLATION(model->count == model->cap.max_send_wr, "an overfull send queue") ||
	    VIOLATION(wr->num_sge > model->cap.max_send_sge, "too many pieces in a send"))
		return;
	send = &model->sends[(model->first + model->count++) % model->cap.max_send_wr];
	*send = (struct send){ wr->wr_id, wr->send_flags & IB_SEND_SIGNALED, wr->opcode };
	check_cq(model);
	if (wr->opcode == IB_WR_SEND) {
		check_command(model, wr, send);
	} else if (wr->opcode == IB_WR_REG_MR) {
		send->key = reg_wr(wr)->key;
		krio_key_register(model->qp, reg_wr(wr));
	} else if (wr->opcode == IB_WR_LOCAL_INV) {
		send->key = wr->ex.invalidate_rkey;
		krio_key_invalidate(model->qp, send->key);
	} else {
		krio_key_use(model->qp, sge->lkey, sge->addr, sge->length,
			     wr->opcode == IB_WR_RDMA_WRITE ? 0 :
			     iwarp ? IB_ACCESS_REMOTE_WRITE : IB_ACCESS_LOCAL_WRITE);
	}
}

int krio_strict_post_send(struct ib_qp *qp, const struct ib_send_wr *first)
{
	const struct ib_send_wr *wr;
	struct model_qp *model;

	if (krio_inject_failure())
		return -ENOMEM;
	mutex_lock(&krio_model_lock);
	model = find(qp);
	for (wr = first; model && wr; wr = wr->next)
		check_send(model, wr);
	mutex_unlock(&krio_model_lock);
	return ib_post_send(qp, first, NULL);
}

int krio_strict_post_recv(struct ib_qp *qp, const struct ib_recv_wr *first)
{
	const struct ib_recv_wr *wr;
	struct model_qp *model;

	if (krio_inject_failure())
		return -ENOMEM;
	mutex_lock(&krio_model_lock);
	model = find(qp);
	for (wr = first; model && wr; wr = wr->next) {
		use_ring(model, &model->responses, wr->sg_list, DMA_FROM_DEVICE);
		VIOLATION(++model->receives > model->cap.max_recv_wr, "an overfull receive queue");
		check_cq(model);
	}
	mutex_unlock(&krio_model_lock);
	return ib_post_recv(qp, first, NULL);
}

/* A completion ends the unsignalled sends before it too. Until then, a card may resend them. */
static void retire(struct model_qp *model, const struct ib_wc *wc)
{
	const struct send *send;

	do {
		if (VIOLATION(!model->count, "a completion for no send"))
			return;
		send = end_oldest(model);
		VIOLATION(send->capsule && memcmp(&send->command, (void *)(unsigned long)send->capsule,
						  sizeof(send->command)),
			  "a capsule changed before its send was over");
		if (send->opcode == IB_WR_REG_MR)
			krio_key_registered(model->qp, send->key);
		else if (send->opcode == IB_WR_LOCAL_INV)
			krio_key_invalidated(model->qp, send->key);
	} while (!send->signalled || send->id != wc->wr_id);
}

static void complete_work(struct model_qp *model, const struct ib_wc *wc)
{
	model->broken |= wc->status != IB_WC_SUCCESS;
	if (model->broken)
		return;
	if (!(wc->opcode & IB_WC_RECV)) {
		retire(model, wc);
		return;
	}
	model->receives--;
	if (wc->wc_flags & IB_WC_WITH_INVALIDATE)
		krio_key_invalidated(model->qp, wc->ex.invalidate_rkey);
}

/* Only a poll that has something to give counts as a call that may fail. */
int krio_strict_poll_cq(struct ib_cq *cq, int max, struct ib_wc *wc)
{
	int count = ib_poll_cq(cq, max, wc), i;

	if (count <= 0)
		return count;
	mutex_lock(&krio_model_lock);
	for (i = 0; i < count; i++) {
		struct model_qp *model = find(wc[i].qp);

		if (model)
			complete_work(model, &wc[i]);
	}
	mutex_unlock(&krio_model_lock);
	return krio_inject_failure() ? -EIO : count;
}
