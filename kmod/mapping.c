// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "admin.h"
#include "conn.h"
#include "dmabuf.h"
#include "mapping.h"

/* What one MR covers. Mapping no more at a time keeps each step short. */
struct part {
	struct sg_table table;			/* of pages, if this file mapped them */
	struct ib_mr *mr;
};

struct krio_mapping {
	struct ib_device *device;
	enum dma_data_direction direction;
	struct krio_attachment attached;	/* a dma-buf's, which its exporter mapped */
	u64 *addrs;				/* of each page; kept only for syncing */
	bool needs_sync;
	unsigned long part_count;
	struct part *parts;
	struct krio_key *keys;
};

/* Behind an IOMMU a sync covers one physically contiguous piece, so: by the page. */
static void sync(const struct krio_buffer *buffer, u64 offset, u32 length, bool for_device)
{
	const struct krio_mapping *mapping = buffer->sync;

	for (offset += buffer->base; length;) {
		u32 piece = min_t(u32, length, PAGE_SIZE - offset_in_page(offset));
		u64 addr = mapping->addrs[offset >> PAGE_SHIFT] + offset_in_page(offset);

		if (for_device)
			ib_dma_sync_single_for_device(mapping->device, addr, piece,
						      mapping->direction);
		else
			ib_dma_sync_single_for_cpu(mapping->device, addr, piece, mapping->direction);
		offset += piece;
		length -= piece;
	}
}

void krio_buffer_give(const struct krio_buffer *buffer, u64 offset, u32 length)
{
	sync(buffer, offset, length, true);
}

void krio_buffer_take(const struct krio_buffer *buffer, u64 offset, u32 length)
{
	sync(buffer, offset, length, false);
}

static struct page *page_at(const struct krio_region *region, unsigned long index)
{
	if (region->pages)
		return region->pages[index];
	return vmalloc_to_page(krio_dmabuf_memory(region->dmabuf) + (index << PAGE_SHIFT));
}

/* Puts into @addrs the addresses of @count pages, from the one at @first in @table on. */
static int list_pages(u64 *addrs, struct sg_table *table, unsigned long first, unsigned long count)
{
	unsigned long index = 0;
	struct scatterlist *entry;
	unsigned int i;

	for_each_sgtable_dma_sg(table, entry, i) {
		u64 addr = sg_dma_address(entry), end = addr + sg_dma_len(entry);

		if (!PAGE_ALIGNED(addr | end))
			return -EOPNOTSUPP;
		for (; addr < end && index < first + count; addr += PAGE_SIZE, index++)
			if (index >= first)
				addrs[index - first] = addr;
	}
	return index == first + count ? 0 : -EINVAL;
}

/*
 * An entry for each whole page suits every IOMMU and bounce buffer, and an IOMMU
 * joins them again. Only the bytes of an I/O are ever synced: the rest of a
 * first or last page is somebody else's.
 */
static int map_pages(struct krio_mapping *mapping, const struct krio_region *region,
		     struct part *part, unsigned long first, u32 count)
{
	struct scatterlist *entry;
	struct sg_table table;
	int error = sg_alloc_table(&table, count, GFP_KERNEL_ACCOUNT);
	u32 i;

	if (error)
		return error;
	for_each_sgtable_sg(&table, entry, i)
		sg_set_page(entry, page_at(region, first + i), PAGE_SIZE, 0);
	error = ib_dma_map_sgtable_attrs(mapping->device, &table, mapping->direction,
					 DMA_ATTR_SKIP_CPU_SYNC);
	if (error) {
		sg_free_table(&table);
		return error;
	}
	part->table = table;
	error = list_pages(mapping->addrs + first, &table, 0, count);
	for (i = 0; !error && i < count; i++)
		mapping->needs_sync |= krio_dma_needs_sync(mapping->device, mapping->addrs[first + i]);
	return error;
}

/*
 * The exporter of an attached dma-buf keeps it coherent. A device without DMA
 * cannot attach, but can use the pages if they are plain memory.
 */
static int attach(struct krio_mapping *mapping, const struct krio_region *region)
{
	struct krio_dmabuf *dmabuf = region->dmabuf;
	int error;

	if (ib_uses_virt_dma(mapping->device))
		return krio_dmabuf_memory(dmabuf) ? 0 : -EOPNOTSUPP;
	error = krio_dmabuf_attach(dmabuf, mapping->device->dma_device, &mapping->attached);
	return error ? error : list_pages(mapping->addrs, mapping->attached.table,
					  dmabuf->first_page, region->page_count);
}

struct ib_mr *krio_mr_alloc(const struct krio_rail *rail, u32 pages)
{
	return ib_alloc_mr(rail->pd, IB_MR_TYPE_MEM_REG, pages * (PAGE_SIZE / rail->limits.mr_page_size));
}

/* What is never given up may call back into this module, so that stays too. */
bool krio_mr_free(struct ib_mr *mr)
{
	int error = ib_dereg_mr(mr);

	if (!error)
		return true;
	pr_err_ratelimited("the device could not end a key (error %d); its memory stays pinned\n",
			   error);
	__module_get(THIS_MODULE);
	return false;
}

/*
 * Points @mr at the @count mapped entries of @list, under a new key, and fills
 * in @wr to register it for @flags. Its first page gets the address @addr, a
 * multiple of @page_size, so the server learns no address of this host.
 */
int krio_mr_prepare(const struct krio_rail *rail, struct ib_mr *mr, struct scatterlist *list,
		    int count, u32 page_size, u64 addr, u32 flags, struct ib_reg_wr *wr)
{
	int mapped = ib_map_mr_sg(mr, list, count, NULL, page_size);

	if (mapped != count)
		return mapped < 0 ? mapped : -EINVAL;
	mr->iova = addr + offset_in_page(mr->iova);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	*wr = (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = krio_ctrl_access(rail->ctrl, flags),
	};
	return 0;
}

/* Huge pages spare the device's translation cache, if each is whole in its address space. */
static u32 best_page_size(const struct krio_rail *rail, const u64 *addrs, u32 count)
{
	const u32 per_huge_page = KRIO_HUGE_PAGE / PAGE_SIZE;
	u32 i;

	if (!rail->limits.huge_pages || rail->limits.mr_pages < per_huge_page)
		return rail->limits.mr_page_size;
	for (i = 0; i < count; i++)
		if (i % per_huge_page ? addrs[i] != addrs[i - 1] + PAGE_SIZE :
					!IS_ALIGNED(addrs[i], KRIO_HUGE_PAGE))
			return rail->limits.mr_page_size;
	return KRIO_HUGE_PAGE;
}

/* Registers the @index-th MR's worth of the region, to the byte. */
static int add_mr(struct krio_mapping *mapping, const struct krio_region *region,
		  struct krio_rail *rail, struct scatterlist *list, unsigned long index)
{
	unsigned long first = index * rail->limits.mr_pages;
	u32 count = min_t(unsigned long, region->page_count - first, rail->limits.mr_pages), i;
	struct part *part = &mapping->parts[index];
	u64 end = region->head + region->length;
	struct ib_reg_wr wr;
	struct ib_mr *mr;
	int error = mapping->attached.table ? 0 : map_pages(mapping, region, part, first, count);

	if (error)
		return error;
	sg_init_table(list, count);
	for (i = 0; i < count; i++) {
		u64 page = (u64)(first + i) << PAGE_SHIFT;
		u32 skip = page ? 0 : region->head;

		sg_dma_address(&list[i]) = mapping->addrs[first + i] + skip;
		sg_dma_len(&list[i]) = min_t(u64, end - page, PAGE_SIZE) - skip;
	}
	mr = krio_mr_alloc(rail, count);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	part->mr = mr;
	error = krio_mr_prepare(rail, mr, list, count,
				best_page_size(rail, mapping->addrs + first, count),
				(u64)first << PAGE_SHIFT, region->flags, &wr);
	if (error)
		return error;
	mapping->keys[index] = (struct krio_key){ mr->lkey, mr->rkey };
	/* It must have completed before another queue pair uses the key. */
	return krio_admin_post(rail, &wr.wr);
}

static int add_mrs(struct krio_mapping *mapping, const struct krio_region *region,
		   struct krio_rail *rail)
{
	unsigned long longest = min_t(unsigned long, region->page_count, rail->limits.mr_pages), i;
	struct scatterlist *list = kvmalloc_array(longest, sizeof(*list), GFP_KERNEL);
	int error = list ? 0 : -ENOMEM;

	for (i = 0; !error && i < mapping->part_count; i++) {
		if (region->conn)
			krio_admin_stay_alive(rail);
		error = fatal_signal_pending(current) ? -EINTR :
			add_mr(mapping, region, rail, list, i);
		cond_resched();
	}
	kvfree(list);
	return error;
}

static void free_mapping(struct krio_mapping *mapping)
{
	kvfree(mapping->keys);
	kvfree(mapping->parts);
	kvfree(mapping->addrs);
	kfree(mapping);
}

static void unmap(struct krio_mapping *mapping, struct krio_region *region)
{
	struct part *part;

	for (part = mapping->parts; part < mapping->parts + mapping->part_count; part++) {
		if (part->mr && !krio_mr_free(part->mr)) {
			region->exposed = true;
		} else if (part->table.sgl) {
			ib_dma_unmap_sgtable_attrs(mapping->device, &part->table, mapping->direction,
						   DMA_ATTR_SKIP_CPU_SYNC);
			sg_free_table(&part->table);
		}
		cond_resched();
	}
	if (mapping->attached.table && !region->exposed)
		krio_dmabuf_detach(&mapping->attached);
	free_mapping(mapping);
}

static struct krio_mapping *alloc_mapping(const struct krio_region *region,
					  const struct krio_rail *rail)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NOWARN;
	struct krio_mapping *mapping = kzalloc(sizeof(*mapping), gfp);

	if (!mapping)
		return NULL;
	mapping->device = rail->device;
	if (!(region->flags & KRIO_REGION_READ))
		mapping->direction = DMA_TO_DEVICE;
	else
		mapping->direction = region->flags & KRIO_REGION_WRITE ? DMA_BIDIRECTIONAL :
									 DMA_FROM_DEVICE;
	mapping->part_count = DIV_ROUND_UP(region->page_count, rail->limits.mr_pages);
	mapping->addrs = kvmalloc_array(region->page_count, sizeof(*mapping->addrs), gfp);
	mapping->parts = kvcalloc(mapping->part_count, sizeof(*mapping->parts), gfp);
	mapping->keys = kvcalloc(mapping->part_count, sizeof(*mapping->keys), gfp);
	if (mapping->addrs && mapping->parts && mapping->keys)
		return mapping;
	free_mapping(mapping);
	return NULL;
}

int krio_mapping_add(struct krio_region *region, struct krio_rail *rail)
{
	struct krio_mapping *mapping = alloc_mapping(region, rail);
	int error;

	if (!mapping)
		return -ENOMEM;
	error = region->dmabuf ? attach(mapping, region) : 0;
	if (!error)
		error = add_mrs(mapping, region, rail);
	if (error) {
		unmap(mapping, region);
		return error;
	}
	if (!mapping->needs_sync) {
		kvfree(mapping->addrs);
		mapping->addrs = NULL;
	}
	region->mapping[rail->index] = mapping;
	region->buffer[rail->index] = (struct krio_buffer){
		.base = region->head,
		.key = mapping->keys,
		.shift = PAGE_SHIFT + ilog2(rail->limits.mr_pages),
		.sync = mapping->addrs ? mapping : NULL,
	};
	return 0;
}

void krio_mapping_remove(struct krio_region *region, u32 rail)
{
	if (region->mapping[rail])
		unmap(region->mapping[rail], region);
	region->mapping[rail] = NULL;
	region->buffer[rail] = (struct krio_buffer){ };
}
