// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* All that a server says before the first I/O, and again at each keep-alive. */
#include "fuzz.h"

#include "../model/association.h"
#include "core/mem.h"

static struct association a;
static struct krio_link link;
static struct krio_nvme_discovery_entry entries[KRIO_MAX_DISCOVERY_ENTRIES];

/* Changes a few bytes of a good answer, or its status or result. */
static void meddle(struct model *model, enum model_step step)
{
	const struct {
		void *data;
		size_t size;
	} parts[STEPS] = {
		[STEP_STATUS] = { &model->slow_polls, 1 },
		[STEP_DISCOVERY] = { &model->entry,
				     (u8 *)&model->slow_polls - (u8 *)&model->entry },
		[STEP_CONTROLLER] = { &model->id, 2048 },
		[STEP_LIST] = { model->list, 16 },
		[STEP_NAMESPACE] = { &model->ns, 384 },
		[STEP_DESCRIPTORS] = { model->descriptors, MODEL_PAGE },
		[STEP_ANA] = { model->ana, MODEL_PAGE },
	};

	for (u32 choice; (choice = unit_below(8));) {
		size_t at = parts[step].size ? unit_below(parts[step].size) : 0;
		size_t length = 1 + unit_below(16), room = parts[step].size - at;

		if (choice == 1)
			model->status[step] = unit_below(1 << 11);
		else if (choice == 2 || !room)
			fuzz_take(&model->result[step], sizeof(model->result[step]));
		else if (choice == 3)
			memset((u8 *)parts[step].data + at, (int)unit_below(256), room);
		else
			fuzz_take((u8 *)parts[step].data + at, length < room ? length : room);
	}
}

/* Starts from the answer of a good server of either kind, and changes part of it. */
static int shake_hands(u16 qid)
{
	const struct krio_mem_offer offer = {
		.header = { .magic = htole32(KRIO_MEM_MAGIC), htole16(KRIO_MEM_VERSION) },
		.size = htole64(MODEL_PAGE),
	};
	int event = unit_below(4) ? (int)unit_below(18) - 1 : KRIO_CM_ESTABLISHED;
	int status = (signed char)unit_below(256);
	size_t at = unit_below(sizeof(offer));
	struct krio_cm_answer answer;
	u8 data[UINT8_MAX] = { };

	if ((a.config.protocol == KRIO_PROTOCOL_MEM) == !unit_below(2))
		memcpy(data, &offer, sizeof(offer));
	fuzz_take(data + at, unit_below(sizeof(offer)));
	krio_handshake_answer(&answer, event, status, data, sizeof(data) - unit_below(256));
	if (event == KRIO_CM_ESTABLISHED)
		return krio_handshake_accepted(&a.ctrl, qid, &link, 4096, &answer, &a.fault);
	CHECK(krio_handshake_failed(a.config.protocol, &answer, &a.fault) < 0);
	return a.fault.error;
}

/* What the I/O path relies on without looking again. */
static void check_accepted(void)
{
	const struct krio_identity *identity = &a.ctrl.identity;
	const struct krio_ctrl *ctrl = &a.ctrl;

	krio_ctrl_format(ctrl, identity, &link);
	CHECK(identity->size && !(identity->size >> 63));
	CHECK(identity->block_size == 1U << link.format.block_shift);
	CHECK(identity->block_size <= MODEL_PAGE && !(identity->size % identity->block_size));
	CHECK(ctrl->max_transfer >= MODEL_PAGE && ctrl->max_transfer <= KRIO_MAX_TRANSFER);
	CHECK(!(ctrl->max_transfer % identity->block_size) && ctrl->max_in_capsule <= 16384);
	CHECK(ctrl->queues && ctrl->queues <= a.config.queues);
	CHECK(ctrl->queue_depth && ctrl->queue_depth <= a.config.queue_depth);
	CHECK(ctrl->keep_alive_ms >= a.config.keep_alive_ms);
	CHECK(is_printable(identity->serial) && is_printable(identity->model) &&
	      is_printable(identity->firmware) && is_printable(a.config.subsys_nqn));
	if (a.config.protocol == KRIO_PROTOCOL_MEM)
		CHECK(link.format.remote_addr + identity->size > link.format.remote_addr);
	else
		CHECK(identity->nsid && identity->nsid != ~0U && identity->block_size >= 512);
}

static int keep_alive(void)
{
	struct krio_identity before = a.ctrl.identity;
	int error = association_task(&a, KRIO_CTRL_KEEP_ALIVE);

	return error ?: krio_ctrl_check_storage(&a.ctrl, &before, &a.fault);
}

static int use_server(void)
{
	bool nvme = a.config.protocol == KRIO_PROTOCOL_NVME;
	int error = 0;

	a.ctrl.discovery.log = unit_below(2) ? entries : NULL;
	if (nvme && unit_below(2))
		error = association_discover(&a);
	error = error ?: shake_hands(0) ?: association_task(&a, KRIO_CTRL_BRING_UP);
	if (error)
		return error;
	check_accepted();
	error = shake_hands(1);
	if (!error && nvme)
		error = keep_alive();
	if (error)
		return error;
	check_accepted();
	return association_task(&a, KRIO_CTRL_SHUT_DOWN);
}

static void fuzz(void)
{
	int error;

	association_init(&a);
	a.meddle = meddle;
	a.config.protocol = unit_below(2);
	a.config.writable = unit_below(2);
	a.config.nsid = unit_below(2);
	error = use_server();
	CHECK(error == a.fault.error && error <= 0 && !error == !a.fault.text[0]);
	CHECK(is_printable(a.fault.text));
}
