// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "handshake.h"
#include "mem.h"

/* Reasons for a rejection on InfiniBand and RoCE. iWARP gives an errno. */
#define REJECT_NO_LISTENER	8
#define REJECT_BAD_MTU		26

/* The next value would stand for the device's maximum in librdmacm. */
#define MAX_READS		254

void krio_handshake_answer(struct krio_cm_answer *answer, int event, int status, const void *data,
			   size_t length)
{
	*answer = (struct krio_cm_answer){ .event = event, .status = status };
	if (!data)
		return;
	answer->length = length < sizeof(answer->data) ? length : sizeof(answer->data);
	memcpy(answer->data, data, answer->length);
}

/* An NVMe server reads from this host; with mem it is the other way. */
void krio_handshake_request(const struct krio_ctrl *ctrl, u16 qid, u32 depth, u32 reads_in,
			    u32 reads_out, struct krio_cm_request *request)
{
	const struct krio_mem_header mem = {
		.magic = cpu_to_le32(KRIO_MEM_MAGIC),
		.version = cpu_to_le16(KRIO_MEM_VERSION),
	};
	const struct krio_nvme_cm_request nvme = {
		.qid = cpu_to_le16(qid),
		.receive_size = cpu_to_le16(qid ? depth + 1 : KRIO_NVME_ADMIN_DEPTH + 1),
		.send_size = cpu_to_le16(qid ? depth : KRIO_NVME_ADMIN_DEPTH),
		.controller = cpu_to_le16(qid ? ctrl->id : 0),
	};

	memset(request, 0, sizeof(*request));
	if (ctrl->config->protocol == KRIO_PROTOCOL_MEM) {
		memcpy(request->data, &mem, sizeof(mem));
		request->length = sizeof(mem);
		request->reads_out = reads_out < MAX_READS ? reads_out : MAX_READS;
	} else {
		memcpy(request->data, &nvme, sizeof(nvme));
		request->length = sizeof(nvme);
		request->reads_in = reads_in < MAX_READS ? reads_in : MAX_READS;
	}
}

static bool from_mem_server(const struct krio_cm_answer *answer)
{
	const struct krio_mem_header *header = (const void *)answer->data;

	return answer->length >= sizeof(*header) && le32_to_cpu(header->magic) == KRIO_MEM_MAGIC;
}

static int not_a_mem_server(struct krio_fault *fault)
{
	return krio_fault(fault, -EPROTO,
			  "what listens there is not 'krio serve --memory'; check the port, or try nvme://");
}

static int not_an_nvme_server(struct krio_fault *fault)
{
	return krio_fault(fault, -EPROTO,
			  "what listens there is not an NVMe server; check the port, or try mem://");
}

static int wrong_version(const struct krio_mem_header *header, struct krio_fault *fault)
{
	u16 version = le16_to_cpu(header->version);

	return krio_fault(fault, -EPROTONOSUPPORT,
			  "the server speaks version %u of the mem protocol and this host version %u; upgrade krio on %s",
			  version, KRIO_MEM_VERSION,
			  version < KRIO_MEM_VERSION ? "the server" : "this host");
}

static u32 lawful_mtu(u32 mtu)
{
	return mtu >= 256 && mtu <= 4096 && !(mtu & (mtu - 1)) ? mtu : 0;
}

static int take_offer(struct krio_ctrl *ctrl, u16 qid, struct krio_link *link,
		      const struct krio_cm_answer *answer, struct krio_fault *fault)
{
	const struct krio_mem_offer *offer = (const void *)answer->data;
	u64 size = le64_to_cpu(offer->size), addr = le64_to_cpu(offer->addr);
	struct krio_identity *identity = &ctrl->identity;

	if (!from_mem_server(answer))
		return not_a_mem_server(fault);
	if (le16_to_cpu(offer->header.version) != KRIO_MEM_VERSION)
		return wrong_version(&offer->header, fault);
	if (answer->length < KRIO_MEM_OFFER_MIN || !size || size >> 63 || addr + size < addr)
		return krio_fault(fault, -EPROTO, "the server's offer of memory is malformed");
	if (ctrl->config->writable && !(le32_to_cpu(offer->flags) & KRIO_MEM_WRITABLE))
		return krio_fault(fault, -EROFS,
				  "the server's memory is read-only; start it with --writable");
	if (!qid) {
		ctrl->server_mtu = lawful_mtu(le32_to_cpu(offer->mtu));
		identity->size = size;
		identity->block_size = 1;
		memcpy(identity->uuid, offer->id, sizeof(identity->uuid));
		snprintf(identity->model, sizeof(identity->model), "krio memory server");
	} else if (size != identity->size ||
		   memcmp(identity->uuid, offer->id, sizeof(identity->uuid)) != 0) {
		return krio_fault(fault, -ESTALE, "the server has been restarted with other memory");
	}
	link->format.remote_addr = addr;
	link->format.remote_key = le32_to_cpu(offer->key);
	return 0;
}

/* RoCE takes the client's MTU unasked, so a mismatch shows only when a long packet is lost. */
static void name_mtus(struct krio_link *link, u32 mtu, u32 server_mtu)
{
	size_t used = strlen(link->where);

	if (mtu && server_mtu && mtu != server_mtu)
		snprintf(link->where + used, sizeof(link->where) - used,
			 ", MTU %u here but %u on the server", mtu, server_mtu);
	else if (mtu)
		snprintf(link->where + used, sizeof(link->where) - used, ", MTU %u", mtu);
}

int krio_handshake_accepted(struct krio_ctrl *ctrl, u16 qid, struct krio_link *link, u32 mtu,
			    const struct krio_cm_answer *answer, struct krio_fault *fault)
{
	const struct krio_nvme_cm_reply *reply = (const void *)answer->data;
	int error = 0;

	if (ctrl->config->protocol == KRIO_PROTOCOL_MEM)
		error = take_offer(ctrl, qid, link, answer, fault);
	else if (reply->format)
		error = not_an_nvme_server(fault);
	name_mtus(link, ctrl->iwarp ? 0 : mtu, ctrl->server_mtu);
	return error;
}

static int mem_rejected(const struct krio_cm_answer *answer, struct krio_fault *fault)
{
	const struct krio_mem_header *header = (const void *)answer->data;

	if (!from_mem_server(answer))
		return not_a_mem_server(fault);
	switch (le16_to_cpu(header->refusal)) {
	case KRIO_MEM_REFUSED_VERSION:
		return wrong_version(header, fault);
	case KRIO_MEM_REFUSED_ADDRESS:
		return krio_fault(fault, -EACCES,
				  "the server does not admit this host's address; add it with --allow-net");
	default:
		return krio_fault(fault, -EBUSY, "the server has no room for another queue pair");
	}
}

static int nvme_rejected(const struct krio_cm_answer *answer, struct krio_fault *fault)
{
	static const char *const reasons[] = {
		"no reason given", "wrong private data length", "unknown format",
		"invalid queue id", "invalid send queue size", "invalid receive queue size",
		"out of resources", "invalid IRD", "invalid ORD", "invalid controller id",
	};
	const struct krio_nvme_cm_reply *reply = (const void *)answer->data;
	u16 reason = le16_to_cpu(reply->value);

	if (reply->format || reason >= ARRAY_SIZE(reasons))
		return not_an_nvme_server(fault);
	return krio_fault(fault, -ECONNREFUSED, "the server rejected it: %s (code %d)",
			  reasons[reason], answer->status);
}

static int no_listener(struct krio_fault *fault)
{
	return krio_fault(fault, -ECONNREFUSED,
			  "no server listens on that port; start one, or check the address");
}

static int no_answer(struct krio_fault *fault)
{
	return krio_fault(fault, -ETIMEDOUT,
			  "no answer came; check that the server is up and has RDMA on that address");
}

static int rejected(enum krio_protocol protocol, const struct krio_cm_answer *answer,
		    struct krio_fault *fault)
{
	if (answer->status == REJECT_NO_LISTENER || (answer->status < 0 && !answer->length))
		return no_listener(fault);
	if (answer->status == REJECT_BAD_MTU)
		return krio_fault(fault, -ECONNREFUSED,
				  "the server's port cannot carry this end's MTU; make the two equal");
	if (protocol == KRIO_PROTOCOL_MEM)
		return mem_rejected(answer, fault);
	return nvme_rejected(answer, fault);
}

int krio_handshake_not_started(int error, struct krio_fault *fault)
{
	if (error == -ECONNREFUSED)
		return no_listener(fault);
	if (error == -ETIMEDOUT)
		return no_answer(fault);
	if (error == -EADDRNOTAVAIL || error == -ENODEV)
		return krio_fault(fault, -ENODEV, "the local address has no RDMA device");
	return krio_fault(fault, error, "the connection manager gave error %d", error);
}

int krio_handshake_failed(enum krio_protocol protocol, const struct krio_cm_answer *answer,
			  struct krio_fault *fault)
{
	switch (answer->event) {
	case KRIO_CM_ADDRESS_ERROR:
		if (answer->status == -ENODEV)
			return krio_fault(fault, -ENODEV,
					  "the interface that leads there has no RDMA device");
		fallthrough;
	case KRIO_CM_ROUTE_ERROR:
		return krio_fault(fault, -EHOSTUNREACH,
				  "no RDMA route leads there (error %d); check the address, the link and, on InfiniBand, the subnet manager",
				  answer->status);
	case KRIO_CM_REJECTED:
		return rejected(protocol, answer, fault);
	case KRIO_CM_UNREACHABLE:
	case KRIO_CM_TIMEOUT:
		return no_answer(fault);
	case KRIO_CM_DISCONNECTED:
		return krio_fault(fault, -ECONNRESET, "the server closed the connection");
	case KRIO_CM_DEVICE_REMOVAL:
		return krio_fault(fault, -ENETDOWN, "the RDMA device is being removed");
	case KRIO_CM_ADDRESS_CHANGE:
		return krio_fault(fault, -ENETRESET, "the local address moved to another port");
	default:
		return krio_fault(fault, -ECONNABORTED,
				  "the connection manager reported event %d with status %d",
				  answer->event, answer->status);
	}
}
