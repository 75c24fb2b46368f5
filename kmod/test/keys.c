// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Strict mode's MRs: when each key is alive, and what it reaches. */
#include <linux/delay.h>
#include <linux/hashtable.h>

#include "model.h"

enum state {
	FREE,
	REGISTERING,	/* usable only behind the registration, on its queue pair */
	VALID,
	INVALIDATING,	/* not usable, but not yet dead */
};

struct model_mr {
	struct hlist_node node;
	struct ib_mr *mr;
	enum state state;
	const struct ib_qp *qp;		/* that is changing the state, while it exists */
	u32 key;
	int access;
	u64 addr;
	u64 length;
	u32 capacity;
	u32 count;
	u64 page[];			/* a DMA address in each */
};

static DEFINE_HASHTABLE(mrs, 10);

/* A key's low byte is the caller's to change. */
static struct model_mr *find(const struct ib_device *device, u32 key)
{
	struct model_mr *model;

	hash_for_each_possible(mrs, model, node, key >> 8)
		if (model->mr->device == device && model->mr->lkey >> 8 == key >> 8)
			return model;
	return NULL;
}

static struct model_mr *find_live(const struct ib_qp *qp, u32 key)
{
	struct model_mr *model = find(qp->device, key);

	return model && model->key == key && model->state != FREE && model->mr->pd == qp->pd ?
	       model : NULL;
}

static void set_state(struct model_mr *model, enum state state, const struct ib_qp *qp)
{
	int change = (state != FREE) - (model->state != FREE);
	u32 i;

	for (i = 0; change && i < model->count; i++) {
		struct piece *piece = krio_piece_at(model->page[i], 1);

		if (piece)
			piece->keys += change;
	}
	model->state = state;
	model->qp = qp;
}

struct ib_mr *krio_strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct model_mr *model;
	struct ib_mr *mr;

	if (krio_inject_failure() || pages == READ_ONCE(krio_refuse_mr_pages))
		return ERR_PTR(-ENOMEM);
	if (READ_ONCE(krio_mr_delay_ms))
		msleep(krio_mr_delay_ms);
	if (!krio_is_strict(pd->device))
		return ib_alloc_mr(pd, type, pages);
	if (VIOLATION(pages > min(krio_max_mr_pages, pd->device->attrs.max_fast_reg_page_list_len),
		      "an MR larger than the device's limit"))
		return ERR_PTR(-EINVAL);
	model = kzalloc(struct_size(model, page, pages), GFP_KERNEL);
	mr = model ? ib_alloc_mr(pd, type, pages) : ERR_PTR(-ENOMEM);
	if (IS_ERR(mr)) {
		kfree(model);
		return mr;
	}
	model->mr = mr;
	model->capacity = pages;
	mutex_lock(&krio_model_lock);
	hash_add(mrs, &model->node, mr->lkey >> 8);
	mutex_unlock(&krio_model_lock);
	return mr;
}

static int ignore_page(struct ib_mr *mr, u64 addr)
{
	return 0;
}

/* Lays the pages out as a card's driver would. The software device gets small ones. */
static void check_huge_pages(struct scatterlist *list, int count, unsigned int page_size)
{
	struct ib_mr mr = { .page_size = page_size };

	VIOLATION(ib_sg_to_pages(&mr, list, count, NULL, ignore_page) != count,
		  "a huge page with a gap in it");
	VIOLATION(mr.iova & (page_size - 1) & PAGE_MASK, "a huge page that is misaligned");
	krio_huge_mrs++;
}

int krio_strict_map_mr(struct ib_mr *mr, struct scatterlist *list, int count, unsigned int *offset,
		       unsigned int page_size)
{
	struct scatterlist *entry;
	struct model_mr *model;
	int i;

	if (krio_inject_failure())
		return -ENOMEM;
	mutex_lock(&krio_model_lock);
	if (page_size > PAGE_SIZE && krio_device_is_soft(mr->device)) {
		check_huge_pages(list, count, page_size);
		page_size = PAGE_SIZE;
	}
	model = find(mr->device, mr->lkey);
	if (model && !VIOLATION(model->state != FREE, "new pages for an MR whose key is alive") &&
	    !VIOLATION(count > model->capacity, "more pages than the MR holds")) {
		model->count = count;
		for_each_sg(list, entry, count, i) {
			krio_piece_at(sg_dma_address(entry), sg_dma_len(entry));
			model->page[i] = sg_dma_address(entry);
		}
	}
	mutex_unlock(&krio_model_lock);
	return ib_map_mr_sg(mr, list, count, offset, page_size);
}

int krio_strict_dereg_mr(struct ib_mr *mr)
{
	struct model_mr *model;

	mutex_lock(&krio_model_lock);
	model = find(mr->device, mr->lkey);
	if (model) {
		VIOLATION(model->qp, "an MR is freed under a work request that names it");
		set_state(model, FREE, NULL);
		hash_del(&model->node);
		kfree(model);
	}
	mutex_unlock(&krio_model_lock);
	return ib_dereg_mr(mr) ?: READ_ONCE(krio_fail_dereg) ? -EIO : 0;
}

void krio_key_register(const struct ib_qp *qp, const struct ib_reg_wr *wr)
{
	struct model_mr *model = find(qp->device, wr->key);

	if (VIOLATION(!model || model->mr != wr->mr || model->mr->pd != qp->pd || model->state != FREE,
		      "a registration of an MR that is not free"))
		return;
	VIOLATION(wr->access & IB_ACCESS_REMOTE_WRITE && !(wr->access & IB_ACCESS_LOCAL_WRITE),
		  "remote write access without local");
	VIOLATION(offset_in_page(wr->mr->iova ^ model->page[0]), "an MR's address is misaligned");
	model->key = wr->key;
	model->access = wr->access;
	model->addr = wr->mr->iova;
	model->length = wr->mr->length;
	set_state(model, REGISTERING, qp);
}

/* The server may have used and invalidated the key before this is known. */
void krio_key_registered(const struct ib_qp *qp, u32 key)
{
	struct model_mr *model = find_live(qp, key);

	if (model && model->state == REGISTERING)
		set_state(model, VALID, NULL);
}

void krio_key_invalidate(const struct ib_qp *qp, u32 key)
{
	struct model_mr *model = find_live(qp, key);

	if (!VIOLATION(!model || model->state == INVALIDATING, "an invalidation of a dead key"))
		set_state(model, INVALIDATING, qp);
}

void krio_key_invalidated(const struct ib_qp *qp, u32 key)
{
	struct model_mr *model = find_live(qp, key);

	if (model)
		set_state(model, FREE, NULL);
}

static void check_pages(const struct model_mr *model, u64 addr, u32 length, int access)
{
	bool written = access & (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);
	u64 i = PFN_DOWN(addr) - PFN_DOWN(model->addr);

	for (; i <= PFN_DOWN(addr + length - 1) - PFN_DOWN(model->addr); i++) {
		const struct piece *piece = krio_piece_at(model->page[i], 1);

		VIOLATION(piece && piece->given <= 0, "a transfer without a sync for the device");
		VIOLATION(piece && piece->direction == (written ? DMA_TO_DEVICE : DMA_FROM_DEVICE),
			  "a transfer against its mapping's direction");
	}
}

void krio_key_use(const struct ib_qp *qp, u32 key, u64 addr, u32 length, int access)
{
	const struct model_mr *model = find_live(qp, key);

	if (VIOLATION(!model || model->state == INVALIDATING, "a use of a dead key") ||
	    VIOLATION(model->state == REGISTERING && model->qp != qp,
		      "a use of a key whose registration has not completed") ||
	    VIOLATION((model->access & access) != access, "a use of a key without the access") ||
	    VIOLATION(addr < model->addr || addr + length > model->addr + model->length,
		      "an address outside its MR"))
		return;
	check_pages(model, addr, length, access);
}

void krio_keys_forget_qp(const struct ib_qp *qp)
{
	struct model_mr *model;
	int bucket;

	hash_for_each(mrs, bucket, model, node)
		if (model->qp == qp)
			model->qp = NULL;
}

void krio_keys_check_leaks(void)
{
	VIOLATION(!hash_empty(mrs), "an MR was never freed");
}
