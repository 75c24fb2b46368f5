// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/cred.h>
#include <linux/hugetlb.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "conn.h"
#include "dmabuf.h"
#include "mapping.h"
#include "region.h"

#define ACCESS_FLAGS	(KRIO_REGION_READ | KRIO_REGION_WRITE)
#define PIN_BATCH	512UL

atomic_t krio_region_count;
atomic64_t krio_pinned_pages;

/*
 * The limit is on the user's total, as io_uring's is: a region can outlive the
 * process that made it.
 */
static int charge(struct krio_region *region)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	atomic_long_t *locked = &current_user()->locked_vm;

	if (!can_do_mlock())
		return -EPERM;
	if (!capable(CAP_IPC_LOCK)) {
		if (atomic_long_add_return(region->page_count, locked) > limit) {
			atomic_long_sub(region->page_count, locked);
			return -ENOMEM;
		}
		region->payer = get_current_cred();
	}
	region->mm = current->mm;
	mmgrab(region->mm);
	atomic64_add(region->page_count, &region->mm->pinned_vm);
	atomic64_add(region->page_count, &krio_pinned_pages);
	return 0;
}

/* What stays pinned stays counted. */
static void uncharge(struct krio_region *region)
{
	if (region->exposed)
		return;
	atomic64_sub(region->page_count, &krio_pinned_pages);
	atomic64_sub(region->page_count, &region->mm->pinned_vm);
	mmdrop(region->mm);
	if (region->payer) {
		atomic_long_sub(region->page_count, &region->payer->user->locked_vm);
		put_cred(region->payer);
	}
}

/* A file system does not expect its pages to change behind its back; not every kernel refuses. */
static bool belongs_to_a_file(struct page **pages, unsigned long count)
{
	while (count--) {
		struct folio *folio = page_folio(*pages++);

		if (!folio_test_anon(folio) && !folio_test_swapbacked(folio) &&
		    !folio_test_hugetlb(folio))
			return true;
	}
	return false;
}

static void unpin(struct page **pages, unsigned long count, bool dirty)
{
	while (count) {
		unsigned long batch = min(count, PIN_BATCH);

		unpin_user_pages_dirty_lock(pages, batch, dirty);
		pages += batch;
		count -= batch;
		cond_resched();
	}
}

/* Always for writing: otherwise a later store could move the caller to another page. */
static int pin(struct krio_region *region, unsigned long start)
{
	unsigned long pinned = 0;
	int error = 0;

	region->pages = kvmalloc_array(region->page_count, sizeof(*region->pages),
				       GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!region->pages)
		return -ENOMEM;
	while (!error && pinned < region->page_count) {
		int count = pin_user_pages_fast(start + (pinned << PAGE_SHIFT),
						min(region->page_count - pinned, PIN_BATCH),
						FOLL_WRITE | FOLL_LONGTERM, region->pages + pinned);

		if (count <= 0) {
			error = count ? count : -EFAULT;
			break;
		}
		if (belongs_to_a_file(region->pages + pinned, count))
			error = -EFAULT;
		else if (fatal_signal_pending(current))
			error = -EINTR;
		pinned += count;
		cond_resched();
	}
	if (error) {
		unpin(region->pages, pinned, false);
		kvfree(region->pages);
	}
	return error;
}

static void let_go(struct krio_region *region)
{
	if (region->exposed)
		return;
	if (region->dmabuf) {
		krio_dmabuf_put(region->dmabuf);
		return;
	}
	if (region->data)
		vunmap(region->data - region->head);
	unpin(region->pages, region->page_count, region->flags & KRIO_REGION_READ);
	kvfree(region->pages);
}

static void unmap_everywhere(struct krio_region *region) __must_hold(&region->conn->lock)
{
	u32 i;

	for (i = 0; i < region->conn->rail_count; i++)
		krio_mapping_remove(region, i);
}

/* A rail that is down, or goes down now, registers the region when it comes back. */
static int enlist(struct krio_region *region)
{
	struct krio_conn *conn = region->conn;
	int error;
	u32 i;

	if (mutex_lock_killable(&conn->lock))
		return -EINTR;
	error = conn->closed ? -ENODEV : 0;
	for (i = 0; !error && i < conn->rail_count; i++) {
		if (krio_rail_usable(conn->rails[i]))
			error = krio_mapping_add(region, conn->rails[i]);
		if (krio_rail_failed(conn->rails[i]))
			error = 0;
	}
	if (error)
		unmap_everywhere(region);
	else
		list_add_tail(&region->node, &conn->regions);
	mutex_unlock(&conn->lock);
	return error;
}

static int check(const struct krio_conn *conn, const struct krio_register *request)
{
	if (request->flags & ~(ACCESS_FLAGS | KRIO_REGION_DMABUF) || !(request->flags & ACCESS_FLAGS))
		return -EINVAL;
	if (!request->length || request->length > KRIO_MAX_REGION_SIZE ||
	    (request->addr | request->length) & (conn->identity.block_size - 1))
		return -EINVAL;
	return request->addr > U64_MAX - KRIO_MAX_REGION_SIZE - PAGE_SIZE ? -EFAULT : 0;
}

struct krio_region *krio_region_create(struct krio_conn *conn, const struct krio_register *request)
{
	struct krio_region *region;
	int error = check(conn, request);

	if (error)
		return ERR_PTR(error);
	region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);
	if (!region)
		return ERR_PTR(-ENOMEM);
	region->conn = conn;
	region->flags = request->flags;
	region->length = request->length;
	region->head = offset_in_page(request->addr);
	region->page_count = PFN_UP(region->head + region->length);

	error = charge(region);
	if (error)
		goto free;
	if (request->flags & KRIO_REGION_DMABUF)
		error = krio_dmabuf_get(request, &region->dmabuf);
	else
		error = pin(region, request->addr & PAGE_MASK);
	if (error)
		goto uncharge;
	error = enlist(region);
	if (error)
		goto let_go;
	atomic_inc(&krio_region_count);
	return region;

let_go:
	let_go(region);
uncharge:
	uncharge(region);
free:
	kfree(region);
	return ERR_PTR(error);
}

/* The keys die before the pages are let go. */
void krio_region_destroy(struct krio_region *region)
{
	mutex_lock(&region->conn->lock);
	list_del(&region->node);
	unmap_everywhere(region);
	mutex_unlock(&region->conn->lock);
	let_go(region);
	uncharge(region);
	atomic_dec(&krio_region_count);
	kfree(region);
}

/* Sets @region->data. The open file's lock serialises callers. */
int krio_region_map_for_cpu(struct krio_region *region)
{
	void *first_page;

	if (region->data)
		return 0;
	if (region->dmabuf)
		first_page = krio_dmabuf_memory(region->dmabuf);
	else
		first_page = vmap(region->pages, region->page_count, VM_MAP, PAGE_KERNEL);
	if (!first_page)
		return region->dmabuf ? -EOPNOTSUPP : -ENOMEM;
	region->data = first_page + region->head;
	return 0;
}

struct krio_region *krio_region_alloc_page(u32 flags)
{
	struct krio_region *region = kzalloc(sizeof(*region) + sizeof(*region->pages), GFP_KERNEL);

	if (!region)
		return NULL;
	region->pages = (struct page **)(region + 1);
	region->pages[0] = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!region->pages[0]) {
		kfree(region);
		return NULL;
	}
	region->flags = flags;
	region->length = PAGE_SIZE;
	region->page_count = 1;
	region->data = page_address(region->pages[0]);
	return region;
}

void krio_region_free_page(struct krio_region *region)
{
	if (region && !region->exposed)
		__free_page(region->pages[0]);
	kfree(region);
}
