/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The commands on one queue pair: slots, capsules, work requests, and the
 * checks on all that comes back. One thread at a time uses a link.
 */
#ifndef KRIO_CORE_LINK_H
#define KRIO_CORE_LINK_H

#include "fault.h"
#include "nvme.h"
#include "request.h"

/* Work requests per post, and completions per poll. */
#define KRIO_BATCH		32
/* Receives are posted again this many at a time. */
#define KRIO_RECV_GROUP		16U

#include <krio_wire.h>

/* A command id is a slot and a generation, so that a repeated one shows. */
#define KRIO_SLOT_BITS		10
#define KRIO_MAX_SLOTS		((1U << KRIO_SLOT_BITS) - 1)
/* What a keyed SGL's length can hold, and every device's largest message. */
#define KRIO_MAX_TRANSFER	(1U << 23)

#define KRIO_WHERE_FORMAT	"%s port %u, GID %d (%s), interface %s"

/* How large a link's rings are, and so its queue pair. */
struct krio_link_size {
	u32 depth;
	u32 sends;		/* a power of two */
	u32 receives;		/* whole groups */
};

/* How requests become commands. */
struct krio_format {
	enum krio_protocol protocol;
	u32 nsid;
	u32 block_shift;
	u32 max_transfer;
	u32 max_in_capsule;
	/* The mem protocol: the server's memory, and a byte for empty reads. */
	u64 remote_addr;
	u32 remote_key;
	u32 scratch_key;
	u64 scratch_addr;
	bool confirm_writes;	/* iWARP completes a write before it arrives */
};

#define KRIO_AWAIT_RESPONSE	(1U << 0)
#define KRIO_AWAIT_SEND		(1U << 1)

struct krio_slot {
	struct krio_req *req;
	u64 since;
	u16 id;
	u16 awaits;		/* KRIO_AWAIT_*; 0 while the slot is free */
	u16 next_free;
	bool may_invalidate;
};

struct krio_receive {
	struct krio_recv_wr wr;
	struct krio_sge sge;
};

/* A request with KRIO_OP_RAW is one of these. */
struct krio_raw {
	struct krio_req req;
	struct krio_nvme_command command;
	u64 result;
};

struct krio_link {
	/* The owner provides these, sized by @size, before krio_link_start(). */
	struct krio_wire wire;
	struct krio_link_size size;
	u32 rail;
	bool lacks_keys;	/* a buffer may have none on this rail */
	struct krio_slot *slots;
	struct krio_receive *receives;
	struct krio_nvme_command *capsules;
	struct krio_nvme_response *responses;
	/* The controller provides this once the link is connected. */
	struct krio_format format;

	u32 first_free;		/* size.depth if there is none */
	u32 sent;		/* send queue positions, which wrap */
	u32 signalled;
	u32 retired;
	u32 received;		/* receives used up and not yet posted again */
	u32 next_refill;
	struct krio_send_wr *lead;	/* the owner's, to go before the next batch */
	struct krio_counters counters;

	struct krio_work work[KRIO_BATCH];
	struct krio_sge sge[KRIO_BATCH][2];
	struct krio_wc wc[KRIO_BATCH];

	char where[160];	/* the local device and port, for messages */
	struct krio_fault fault;
};

/* Sizes a link for up to @depth commands; false if the device is too small. */
bool krio_link_size(struct krio_link_size *size, enum krio_protocol protocol, u32 depth,
		    u32 max_work_requests, u32 max_completions);
int krio_link_start(struct krio_link *link);
int krio_link_issue(struct krio_link *link, struct krio_req_list *pending, u32 max_requests);
int krio_link_reap(struct krio_link *link, struct krio_req_list *done, u64 *interrupt);
int krio_link_check_age(struct krio_link *link, u64 now, u64 limit);

/* The completion queue must hold everything, since an error flushes it all. */
static inline u32 krio_link_completions(const struct krio_link_size *size)
{
	return size->sends + size->receives;
}

/*
 * Drivers give their first completion vectors the CPUs near the device, in the
 * order in which a run's threads take those CPUs, and low queue ids go first.
 */
static inline u32 krio_link_vector(u16 qid, u32 vectors)
{
	return qid && vectors ? (qid - 1U) % vectors : 0;
}

/* Send queue entries come back with completions, not with responses. */
static inline u32 krio_link_room(const struct krio_link *link)
{
	return link->size.sends - (link->sent - link->retired);
}

/* A command takes up to two entries. */
static inline bool krio_link_can_issue(const struct krio_link *link)
{
	return link->first_free < link->size.depth && krio_link_room(link) >= 2;
}

static inline bool krio_link_in_capsule(const struct krio_link *link, bool write, u32 length)
{
	return write && length <= link->format.max_in_capsule;
}

/* Gives the CPU back the memory of a request that has no command in flight. */
static inline void krio_link_take_data(const struct krio_link *link, const struct krio_req *req)
{
	if (likely(req->issued) && unlikely(req->buffer[link->rail].sync))
		krio_buffer_take(&req->buffer[link->rail], req->buffer_offset, req->io.length);
}

/*
 * The owner's own work requests, each of which needs room. A deferred one is
 * unsignalled and shares the next doorbell; up to an eighth of the send queue
 * may be deferred at once. A posted one is done when its ticket is.
 */
void krio_link_defer(struct krio_link *link, struct krio_send_wr *wr);
int krio_link_post(struct krio_link *link, struct krio_send_wr *wr, u32 *ticket);

static inline bool krio_link_ticket_done(const struct krio_link *link, u32 ticket)
{
	return (s32)(link->retired - ticket) >= 0;
}

#endif
