// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "clock.h"
#include "link.h"
#include "stats.h"

/*
 * A send's id is the send queue position after it, and above that the slot that
 * awaits it, plus one. A receive's is its index.
 */
#define ID_SLOT_SHIFT	32
#define ID_RECEIVE	(1ULL << 63)

#define MIN_SENDS	8U

/* The same in ib_core and in libibverbs. */
#define WC_RETRY_EXCEEDED	12
#define WC_RNR_RETRY_EXCEEDED	13

/*
 * There are twice as many receives as commands, and a group more, so that they
 * can be posted again after a batch of commands rather than in its way.
 */
bool krio_link_size(struct krio_link_size *size, enum krio_protocol protocol, u32 depth,
		    u32 max_work_requests, u32 max_completions)
{
	for (; depth; depth--) {
		u32 groups = (2 * depth + 2 * KRIO_RECV_GROUP - 1) / KRIO_RECV_GROUP;

		size->depth = depth;
		size->receives = protocol == KRIO_PROTOCOL_NVME ? groups * KRIO_RECV_GROUP : 0;
		for (size->sends = MIN_SENDS; size->sends < 2 * depth;)
			size->sends *= 2;
		if (size->sends <= max_work_requests && size->receives <= max_work_requests &&
		    krio_link_completions(size) <= max_completions)
			return true;
	}
	return false;
}

static int refill(struct krio_link *link)
{
	for (; link->received >= KRIO_RECV_GROUP; link->received -= KRIO_RECV_GROUP) {
		int error;

		krio_wire_give_responses(&link->wire, link->next_refill, KRIO_RECV_GROUP);
		error = krio_wire_post_recv(&link->wire, &link->receives[link->next_refill].wr);
		if (unlikely(error))
			return krio_fault(&link->fault, -EIO, "posting receives on %s gave error %d",
					  link->where, error);
		link->counters.doorbells++;
		link->next_refill += KRIO_RECV_GROUP;
		if (link->next_refill == link->size.receives)
			link->next_refill = 0;
	}
	return 0;
}

/* Builds what never changes, and posts the receives. */
int krio_link_start(struct krio_link *link)
{
	u32 i;

	for (i = 0; i < link->size.depth; i++)
		link->slots[i] = (struct krio_slot){ .id = i, .next_free = i + 1 };
	for (i = 0; i < KRIO_BATCH; i++)
		link->work[i].wr.sg_list = link->sge[i];
	for (i = 0; i < link->size.receives; i++) {
		struct krio_receive *receive = &link->receives[i];

		receive->sge.addr = link->wire.responses + i * sizeof(*link->responses);
		receive->sge.length = sizeof(*link->responses);
		receive->sge.lkey = link->wire.lkey;
		receive->wr.wr_id = ID_RECEIVE | i;
		receive->wr.sg_list = &receive->sge;
		receive->wr.num_sge = 1;
		receive->wr.next = (i + 1) % KRIO_RECV_GROUP ? &receive[1].wr : NULL;
	}
	link->received = link->size.receives;
	return refill(link);
}

/* The part of a request that one command carries. */
struct piece {
	u64 offset;
	u64 addr;
	u32 length;
	struct krio_key key;
};

static void cut(const struct krio_link *link, struct krio_req *req, struct piece *piece)
{
	const struct krio_buffer *buffer = &req->buffer[link->rail];
	u64 addr = buffer->base + req->buffer_offset + req->issued;
	u64 in_key = (1ULL << buffer->shift) - (addr & ((1ULL << buffer->shift) - 1));
	u32 length = req->io.length - req->issued;

	if (length > link->format.max_transfer)
		length = link->format.max_transfer;
	if (length > in_key)
		length = (u32)in_key;
	if (unlikely(buffer->sync) && !req->issued)
		krio_buffer_give(buffer, req->buffer_offset, req->io.length);
	piece->offset = req->io.offset + req->issued;
	piece->addr = addr;
	piece->length = length;
	piece->key = buffer->key[addr >> buffer->shift];
	req->issued += length;
}

/* Fills in work request @n. Unless a slot awaits it, one in many is signalled. */
static struct krio_send_wr *add_work(struct krio_link *link, u32 n, const struct krio_slot *awaiting)
{
	struct krio_work *work = &link->work[n];
	struct krio_send_wr *wr = &work->wr;

	wr->next = &(work + 1)->wr;
	wr->wr_id = ++link->sent;
	wr->num_sge = 1;
	wr->send_flags = 0;
	if (awaiting)
		wr->wr_id |= (u64)((awaiting->id & KRIO_MAX_SLOTS) + 1) << ID_SLOT_SHIFT;
	if (awaiting || link->sent - link->signalled >= link->size.sends / 4) {
		wr->send_flags = KRIO_SEND_SIGNALED;
		link->signalled = link->sent;
	}
	return wr;
}

static void encode(const struct krio_link *link, const struct krio_req *req,
		   const struct piece *piece, struct krio_nvme_command *command)
{
	static const u8 opcodes[] = {
		[KRIO_OP_READ] = KRIO_NVME_READ,
		[KRIO_OP_WRITE] = KRIO_NVME_WRITE,
		[KRIO_OP_FLUSH] = KRIO_NVME_FLUSH,
	};
	u32 blocks = piece->length >> link->format.block_shift;

	if (unlikely(req->io.op == KRIO_OP_RAW)) {
		*command = container_of(req, struct krio_raw, req)->command;
		return;
	}
	command->opcode = opcodes[req->io.op];
	command->nsid = cpu_to_le32(link->format.nsid);
	command->dw10 = cpu_to_le64(piece->offset >> link->format.block_shift);
	command->dw12 = cpu_to_le64(blocks ? blocks - 1 : 0);
	command->dw14 = 0;
}

/*
 * A capsule belongs to a send queue position, not to a slot: the device may
 * send it again after the response has come. For the same reason a command
 * whose data goes in its capsule is not over until the send has completed.
 */
static u32 add_command(struct krio_link *link, u32 n, struct krio_slot *slot,
		       const struct piece *piece)
{
	const struct krio_req *req = slot->req;
	u32 index = link->sent & (link->size.sends - 1);
	struct krio_nvme_command *command = &link->capsules[index];
	bool in_capsule = krio_link_in_capsule(link, req->io.op == KRIO_OP_WRITE, piece->length);
	struct krio_send_wr *wr = add_work(link, n, in_capsule ? slot : NULL);
	struct krio_sge *sge = link->sge[n];

	encode(link, req, piece, command);
	command->flags = KRIO_NVME_USES_SGL;
	command->id = cpu_to_le16(slot->id);
	slot->awaits = KRIO_AWAIT_RESPONSE;
	slot->may_invalidate = false;
	if (in_capsule) {
		command->sgl_addr = 0;
		command->sgl = cpu_to_le64(KRIO_NVME_SGL_IN_CAPSULE << 56 | piece->length);
		sge[1] = (struct krio_sge){ piece->addr, piece->length, piece->key.local };
		wr->num_sge = 2;
		slot->awaits |= KRIO_AWAIT_SEND;
	} else {
		u64 type = KRIO_NVME_SGL_KEYED;

		if (unlikely(req->flags & KRIO_REQ_ONE_SHOT) && piece->length == req->io.length) {
			type = KRIO_NVME_SGL_KEYED_INVALIDATE;
			slot->may_invalidate = true;
		}
		command->sgl_addr = cpu_to_le64(piece->addr);
		command->sgl = cpu_to_le64(type << 56 | (u64)piece->key.remote << 24 |
					   piece->length);
	}

	wr->opcode = KRIO_WR_SEND;
	sge->length = sizeof(*command);
	sge->lkey = link->wire.lkey;
	if (link->wire.can_inline && !in_capsule) {
		sge->addr = (unsigned long)command;
		wr->send_flags |= KRIO_SEND_INLINE;
	} else {
		sge->addr = link->wire.capsules + index * sizeof(*command);
		krio_wire_give_capsule(&link->wire, index);
	}
	return n + 1;
}

static u32 add_rdma(struct krio_link *link, u32 n, const struct krio_slot *awaiting, bool write,
		    const struct piece *piece)
{
	add_work(link, n, awaiting)->opcode = write ? KRIO_WR_WRITE : KRIO_WR_READ;
	link->sge[n][0] = (struct krio_sge){ piece->addr, piece->length, piece->key.local };
	krio_work_set_remote(&link->work[n], link->format.remote_addr + piece->offset,
			     link->format.remote_key);
	return n + 1;
}

/* A read completes only after the writes before it, so one byte is a fence. */
static u32 add_access(struct krio_link *link, u32 n, struct krio_slot *slot,
		      const struct piece *piece)
{
	const struct krio_format *format = &link->format;
	u8 op = slot->req->io.op;
	struct piece fence;

	slot->awaits = KRIO_AWAIT_SEND;
	if (op == KRIO_OP_READ || (op == KRIO_OP_WRITE && !format->confirm_writes))
		return add_rdma(link, n, slot, op == KRIO_OP_WRITE, piece);
	if (op == KRIO_OP_WRITE)
		n = add_rdma(link, n, NULL, true, piece);
	fence = (struct piece){ 0, format->scratch_addr, 1, { .local = format->scratch_key } };
	return add_rdma(link, n, slot, false, &fence);
}

/* Adds the next command of @req, from work request @n on; returns the next @n. */
static u32 add(struct krio_link *link, u32 n, struct krio_req *req, u64 now)
{
	struct krio_slot *slot = &link->slots[link->first_free];
	struct piece piece = { };

	link->first_free = slot->next_free;
	slot->id += 1U << KRIO_SLOT_BITS;
	slot->req = req;
	slot->since = now;
	req->commands++;
	if (likely(req->io.length))
		cut(link, req, &piece);
	link->counters.commands++;
	link->counters.bytes += piece.length;
	if (link->format.protocol == KRIO_PROTOCOL_MEM)
		return add_access(link, n, slot, &piece);
	return add_command(link, n, slot, &piece);
}

/* Deferred work is kept newest first, with nothing after the oldest. */
static int post(struct krio_link *link, struct krio_send_wr *first)
{
	int error;

	while (unlikely(link->lead)) {
		struct krio_send_wr *wr = link->lead;

		link->lead = wr->next;
		wr->next = first;
		first = wr;
	}
	link->counters.doorbells++;
	error = krio_wire_post_send(&link->wire, first);
	if (unlikely(error))
		return krio_fault(&link->fault, -EIO, "posting a command on %s gave error %d",
				  link->where, error);
	return 0;
}

/*
 * Posts one batch, with one doorbell, from the first @max_requests of @pending.
 * There must be one, and krio_link_can_issue() must hold. A request leaves the
 * list, and gets its stamps, with its last command.
 */
int krio_link_issue(struct krio_link *link, struct krio_req_list *pending, u32 max_requests)
{
	u64 slot = krio_stage_end(KRIO_STAGE_QUEUE), prepared, posted;
	struct krio_req *first = pending->head, *req = first;
	u32 n = 0;
	int error;

	do {
		n = add(link, n, req, slot);
		if (req->issued == req->io.length) {
			req->commands--;
			req = req->next;
			max_requests--;
		}
	} while (req && max_requests && n < KRIO_BATCH - (u32)link->format.confirm_writes &&
		 krio_link_can_issue(link));
	pending->head = req;
	link->work[n - 1].wr.next = NULL;

	prepared = krio_stage_end(KRIO_STAGE_PREPARE);
	error = post(link, &link->work[0].wr);
	posted = krio_stage_end(KRIO_STAGE_POST);

	for (; first != req; first = first->next) {
		first->io.stamp[KRIO_STAMP_SLOT] = slot;
		first->io.stamp[KRIO_STAMP_PREPARED] = prepared;
		first->io.stamp[KRIO_STAMP_POSTED] = posted;
		krio_trace_posted(first);
	}
	return error ? error : refill(link);
}

void krio_link_defer(struct krio_link *link, struct krio_send_wr *wr)
{
	wr->wr_id = ++link->sent;
	wr->send_flags = 0;
	wr->next = link->lead;
	link->lead = wr;
}

int krio_link_post(struct krio_link *link, struct krio_send_wr *wr, u32 *ticket)
{
	link->signalled = ++link->sent;
	*ticket = link->sent;
	wr->wr_id = link->sent;
	wr->send_flags = KRIO_SEND_SIGNALED;
	wr->next = NULL;
	return post(link, wr);
}

/* What the completions of one poll share. */
struct harvest {
	struct krio_req_list *done;
	u64 now;
	u64 interrupt;
};

static void arrived(struct krio_link *link, struct krio_slot *slot, u16 what,
		    const struct harvest *harvest)
{
	struct krio_req *req = slot->req;
	struct krio_io *io = &req->io;

	slot->awaits &= ~what;
	if (slot->awaits)
		return;
	slot->next_free = link->first_free;
	link->first_free = slot->id & KRIO_MAX_SLOTS;
	if (--req->commands)
		return;
	io->stamp[KRIO_STAMP_COMPLETED] = harvest->now;
	io->interrupt = harvest->interrupt > io->stamp[KRIO_STAMP_POSTED] ? harvest->interrupt : 0;
	krio_link_take_data(link, req);
	krio_trace_completed(req);
	krio_req_push(harvest->done, req);
}

static int take_invalidation(struct krio_link *link, struct krio_slot *slot, u32 key)
{
	if (!slot->may_invalidate || key != slot->req->buffer[link->rail].key->remote)
		return krio_fault(&link->fault, -EPROTO,
				  "the server invalidated a key that it was not asked to");
	slot->req->flags |= KRIO_REQ_INVALIDATED;
	return 0;
}

/* A path error says nothing about the I/O, which another rail may yet do. */
static int take_status(struct krio_link *link, struct krio_req *req, u16 status)
{
	if (KRIO_NVME_IS_PATH_ERROR(status) && req->io.op != KRIO_OP_RAW)
		return krio_fault(&link->fault, -ENOLINK, "the server reports: %s (status %#x)",
				  krio_nvme_status_name(status), status);
	req->error = krio_nvme_status_errno(status);
	req->status = status;
	return 0;
}

static int take_response(struct krio_link *link, const struct krio_wc *wc,
			 const struct harvest *harvest)
{
	const struct krio_nvme_response *response = &link->responses[(u32)wc->wr_id];
	struct krio_slot *slot;
	u16 id, status;
	int error;

	link->received++;
	if (unlikely(wc->byte_len != sizeof(*response)))
		return krio_fault(&link->fault, -EPROTO, "the server sent a response of %u bytes",
				  wc->byte_len);
	krio_wire_take_response(&link->wire, (u32)wc->wr_id);
	id = le16_to_cpu(response->id);
	slot = (id & KRIO_MAX_SLOTS) < link->size.depth ? &link->slots[id & KRIO_MAX_SLOTS] : NULL;
	if (unlikely(!slot || slot->id != id || !(slot->awaits & KRIO_AWAIT_RESPONSE)))
		return krio_fault(&link->fault, -EPROTO,
				  "the server answered command %#x, which is not outstanding", id);

	if (unlikely(krio_wc_invalidated(wc))) {
		error = take_invalidation(link, slot, krio_wc_invalidated_key(wc));
		if (error)
			return error;
	}
	status = KRIO_NVME_STATUS(le16_to_cpu(response->status));
	if (unlikely(status)) {
		error = take_status(link, slot->req, status);
		if (error)
			return error;
	}
	if (unlikely(slot->req->io.op == KRIO_OP_RAW))
		container_of(slot->req, struct krio_raw, req)->result =
			le64_to_cpu(response->result);
	arrived(link, slot, KRIO_AWAIT_RESPONSE, harvest);
	return 0;
}

static int take_failure(struct krio_link *link, const struct krio_wc *wc)
{
	const char *hint = "";

	if (wc->status == WC_RETRY_EXCEEDED)
		hint = "; the server stopped answering: check that it is up, the link, and the MTU at both ends";
	else if (wc->status == WC_RNR_RETRY_EXCEEDED && link->format.protocol != KRIO_PROTOCOL_MEM)
		hint = "; the server had no receive posted";
	return krio_fault(&link->fault, -ECONNABORTED,
			  "completion with error %d (%s, vendor code %#x) on %s%s", (int)wc->status,
			  krio_wc_status_text(wc), wc->vendor_err, link->where, hint);
}

/*
 * Polls once, and moves the requests that are complete to @done. Consumes
 * *@interrupt, the time of the latest one. Returns how many completions there
 * were. After an error, which is in @link->fault, the link is of no more use.
 */
int krio_link_reap(struct krio_link *link, struct krio_req_list *done, u64 *interrupt)
{
	int count = krio_wire_poll(&link->wire, link->wc, KRIO_BATCH), i;
	struct harvest harvest;

	if (!count)
		return 0;
	if (unlikely(count < 0))
		return krio_fault(&link->fault, -EIO, "polling %s gave error %d", link->where,
				  count);
	harvest.done = done;
	harvest.interrupt = READ_ONCE(*interrupt);
	harvest.now = krio_stage_end(KRIO_STAGE_REMOTE);
	WRITE_ONCE(*interrupt, 0);
	link->counters.completions += count;

	for (i = 0; i < count; i++) {
		const struct krio_wc *wc = &link->wc[i];
		u32 awaiting = (u32)(wc->wr_id >> ID_SLOT_SHIFT);

		if (unlikely(wc->status))
			return take_failure(link, wc);
		if (wc->wr_id & ID_RECEIVE) {
			int error = take_response(link, wc, &harvest);

			if (unlikely(error))
				return error;
			continue;
		}
		link->retired = (u32)wc->wr_id;
		if (awaiting)
			arrived(link, &link->slots[awaiting - 1], KRIO_AWAIT_SEND, &harvest);
	}
	return count;
}

/* Fails the link if a command has been out for @limit. Reap all first. */
int krio_link_check_age(struct krio_link *link, u64 now, u64 limit)
{
	u32 i;

	for (i = 0; i < link->size.depth; i++)
		if (link->slots[i].awaits && (s64)(now - link->slots[i].since) > (s64)limit)
			return krio_fault(&link->fault, -ETIMEDOUT,
					  "the server did not answer a command in time, on %s",
					  link->where);
	return 0;
}
