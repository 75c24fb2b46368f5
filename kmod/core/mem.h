/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The mem protocol: one exchange of connection private data, after which the
 * client issues RDMA READs and WRITEs and the server's CPU does nothing.
 */
#ifndef KRIO_CORE_MEM_H
#define KRIO_CORE_MEM_H

#include <krio_env.h>

#define KRIO_MEM_PORT		4421
#define KRIO_MEM_MAGIC		0x6d72696bU
#define KRIO_MEM_VERSION	1

enum krio_mem_refusal {
	KRIO_MEM_REFUSED_VERSION = 1,
	KRIO_MEM_REFUSED_ADDRESS,
	KRIO_MEM_REFUSED_BUSY,
};

/* The whole of a request and of a rejection, and the start of an offer. */
struct krio_mem_header {
	__le32 magic;
	__le16 version;		/* the sender's */
	__le16 refusal;		/* enum krio_mem_refusal, or 0 */
};

#define KRIO_MEM_WRITABLE	(1U << 0)

/* What the server accepts with. */
struct krio_mem_offer {
	struct krio_mem_header header;
	__le64 addr;
	__le64 size;
	__le32 key;
	__le32 flags;
	u8 id[16];		/* new whenever the contents are */
	/* The first release ends here, and what an offer leaves out counts as 0. */
	__le32 mtu;		/* of the server's port, in bytes; 0 if unknown */
	__le32 reserved;
};

#define KRIO_MEM_OFFER_MIN	offsetof(struct krio_mem_offer, mtu)

#endif
