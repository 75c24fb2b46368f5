/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the connection manager carries for each queue pair, in either protocol. */
#ifndef KRIO_CORE_HANDSHAKE_H
#define KRIO_CORE_HANDSHAKE_H

#include "ctrl.h"

/* The connection manager's events, whose numbers are the kernel's ABI to librdmacm. */
enum krio_cm_event {
	KRIO_CM_ADDRESS_RESOLVED	= 0,
	KRIO_CM_ADDRESS_ERROR		= 1,
	KRIO_CM_ROUTE_RESOLVED		= 2,
	KRIO_CM_ROUTE_ERROR		= 3,
	KRIO_CM_UNREACHABLE		= 7,
	KRIO_CM_REJECTED		= 8,
	KRIO_CM_ESTABLISHED		= 9,
	KRIO_CM_DISCONNECTED		= 10,
	KRIO_CM_DEVICE_REMOVAL		= 11,
	KRIO_CM_ADDRESS_CHANGE		= 14,
	KRIO_CM_TIMEOUT			= -1,	/* none came */
};

struct krio_cm_answer {
	int event;
	int status;
	u32 length;
	u64 data[8];
};

void krio_handshake_answer(struct krio_cm_answer *answer, int event, int status, const void *data,
			   size_t length);

struct krio_cm_request {
	u64 data[sizeof(struct krio_nvme_cm_request) / sizeof(u64)];
	u8 length;
	u8 reads_in;
	u8 reads_out;
};

/* Initialises a struct rdma_conn_param, the kernel's or librdmacm's. */
#define KRIO_CM_PARAM(request) {			\
	.private_data = (request).data,			\
	.private_data_len = (request).length,		\
	.responder_resources = (request).reads_in,	\
	.initiator_depth = (request).reads_out,		\
	.flow_control = 1,				\
	.retry_count = 7,				\
	.rnr_retry_count = 7,				\
}

/* For queue @qid, on a device that can have this many RDMA READs coming in and going out. */
void krio_handshake_request(const struct krio_ctrl *ctrl, u16 qid, u32 depth, u32 reads_in,
			    u32 reads_out, struct krio_cm_request *request);

/*
 * Takes the acceptance of queue @qid, whose path has @mtu (0 if it is unknown).
 * For the admin queue, see krio_ctrl_begin() next.
 */
int krio_handshake_accepted(struct krio_ctrl *ctrl, u16 qid, struct krio_link *link, u32 mtu,
			    const struct krio_cm_answer *answer, struct krio_fault *fault);

/* Explains why a call to the connection manager returned @error. */
int krio_handshake_not_started(int error, struct krio_fault *fault);
/* Explains any event that was not the one awaited, and returns its errno. */
int krio_handshake_failed(enum krio_protocol protocol, const struct krio_cm_answer *answer,
			  struct krio_fault *fault);

#endif
