// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fail.h"
#include "base/memlock.h"
#include "base/units.h"
#include "limits/port.h"
#include "verbs/association.h"

/* Roughly what the rings of a queue pair of the default depth pin. */
#define PAIR_BYTES (256U << 10)

void association_configure(struct krio_ctrl_config *config, const struct target *target,
			   const struct connect_options *options)
{
	*config = (struct krio_ctrl_config){
		.protocol = target->kind == TARGET_MEM ? KRIO_PROTOCOL_MEM : KRIO_PROTOCOL_NVME,
		.nsid = target->nsid,
		.queues = options->queues ?: KRIO_DEFAULT_QUEUES,
		.queue_depth = options->queue_depth ?: KRIO_DEFAULT_QUEUE_DEPTH,
		.keep_alive_ms = options->keep_alive_ms ?: KRIO_DEFAULT_KEEP_ALIVE_MS,
		.writable = options->writable,
	};
	memcpy(config->subsys_nqn, target->nqn, sizeof(config->subsys_nqn));
	memcpy(config->host_nqn, options->host_nqn, sizeof(config->host_nqn));
	memcpy(config->host_id, options->host_id, sizeof(config->host_id));
}

/* Where the kernel's MRs get relaxed ordering without asking, these ask. */
int association_register(const struct association *association, void *data, int dmabuf, u64 size,
			 u32 flags, struct registration *registration)
{
	int access = (int)krio_ctrl_access(&association->ctrl, flags) |
		     (flags & REGION_WINDOWS ? IBV_ACCESS_MW_BIND : 0) |
		     (association->relaxed_ordering ? IBV_ACCESS_RELAXED_ORDERING : 0);
	struct ibv_mr *mr = dmabuf >= 0 ?
		ibv_reg_dmabuf_mr(association->pd, 0, size, 0, dmabuf, access) :
		ibv_reg_mr_iova2(association->pd, data, size, (uintptr_t)data, access);

	if (!mr)
		return errno ? -errno : -EIO;
	*registration = (struct registration){
		.mr = mr,
		.key = { mr->lkey, mr->rkey },
		.buffer = { .base = dmabuf >= 0 ? 0 : (uintptr_t)data, .key = &registration->key,
			    .shift = 63 },
	};
	return 0;
}

int registration_end(struct registration *registration)
{
	int error = registration->mr ? ibv_dereg_mr(registration->mr) : 0;

	registration->mr = NULL;
	return -error;
}

static int add_page(struct association *association, struct krio_ctrl_page *page, u32 flags,
		    struct registration *registration)
{
	page->data = calloc(1, KRIO_NVME_PAGE);
	page->buffer = &registration->buffer;
	return page->data ? association_register(association, page->data, -1, KRIO_NVME_PAGE, flags,
						 registration) : -ENOMEM;
}

static int open_device(struct association *association, struct krio_fault *fault)
{
	struct ibv_context *verbs = association->admin->cm->verbs;
	struct krio_ctrl *ctrl = &association->ctrl;
	int error = -ibv_query_device(verbs, &association->device);

	fault->step = "opening the device";
	association->relaxed_ordering = device_relaxes_ordering(ibv_get_device_name(verbs->device));
	ctrl->iwarp = verbs->device->transport_type == IBV_TRANSPORT_IWARP;
	if (!error) {
		association->pd = ibv_alloc_pd(verbs);
		error = association->pd ? 0 : -errno;
	}
	if (!error)
		error = add_page(association, &ctrl->in, KRIO_REGION_READ, &association->in);
	if (!error)
		error = add_page(association, &ctrl->out, KRIO_REGION_WRITE, &association->out);
	return error ? krio_fault(fault, error, "%s on %s", strerror(-error),
				  ibv_get_device_name(verbs->device)) : 0;
}

int association_task(struct association *association, enum krio_ctrl_task task,
		     struct krio_fault *fault)
{
	u64 start = clock_ns(CLOCK_MONOTONIC);
	struct krio_ctrl *ctrl = &association->ctrl;
	struct krio_req *req;
	int error = 0;

	krio_ctrl_begin(ctrl, task);
	while (!error &&
	       (req = krio_ctrl_next(ctrl, (clock_ns(CLOCK_MONOTONIC) - start) / NSEC_PER_MSEC, fault))) {
		if (ctrl->pause_ms)
			usleep(ctrl->pause_ms * 1000);
		error = pair_execute(association->admin, req, KRIO_ADMIN_TIMEOUT_MS, fault);
		if (!error)
			error = krio_ctrl_complete(ctrl, fault);
	}
	return fault->error;
}

int association_open(struct association *association, struct krio_fault *fault)
{
	struct krio_ctrl *ctrl = &association->ctrl;

	association->admin = pair_resolve(association, 0, fault);
	if (!association->admin || open_device(association, fault) ||
	    pair_connect(association->admin, fault))
		return fault->error;
	krio_ctrl_format(ctrl, &ctrl->identity, &association->admin->link);
	if (association_task(association, KRIO_CTRL_BRING_UP, fault))
		return fault->error;
	association->identity = ctrl->identity;
	return 0;
}

int association_add_pair(struct association *association, struct krio_fault *fault)
{
	struct pair *pair = pair_resolve(association, association->pair_count + 1, fault);
	struct krio_ctrl *ctrl = &association->ctrl;
	struct krio_raw connect;

	if (pair && !pair_connect(pair, fault)) {
		krio_ctrl_format(ctrl, &association->identity, &pair->link);
		fault->step = "connecting an I/O queue";
		krio_ctrl_encode_connect(ctrl, pair->qid, pair->link.size.depth, &connect);
		if (ctrl->config->protocol == KRIO_PROTOCOL_NVME &&
		    !pair_execute(pair, &connect.req, KRIO_ADMIN_TIMEOUT_MS, fault))
			krio_ctrl_check_connect(ctrl, &connect, fault);
	}
	if (fault->error)
		pair_free(pair);
	else
		association->pairs[association->pair_count++] = pair;
	return fault->error;
}

/* Leaves what the caller set, and what the server said. */
void association_close(struct association *association)
{
	struct krio_ctrl *ctrl = &association->ctrl;
	bool healthy = association->identity.size;
	struct krio_fault ignored = { };

	for (u32 i = 0; i < association->pair_count; i++)
		healthy = healthy && association->pairs[i]->queue.link;
	if (healthy)
		association_task(association, KRIO_CTRL_SHUT_DOWN, &ignored);
	while (association->pair_count)
		pair_free(association->pairs[--association->pair_count]);
	if (association->admin)
		pair_release(association->admin);
	registration_end(&association->in);
	registration_end(&association->out);
	free(ctrl->in.data);
	free(ctrl->out.data);
	if (association->pd)
		ibv_dealloc_pd(association->pd);
	pair_free(association->admin);
	ctrl->in.data = NULL;
	ctrl->out.data = NULL;
	association->pd = NULL;
	association->admin = NULL;
}

int fail_connecting(const char *text, const struct krio_fault *fault)
{
	if (fault->error == -ENOMEM || fault->error == -EPERM)
		return fail_memlock(PAIR_BYTES);
	fail_record("cannot connect to %s: %s", text, fault->text);
	if (fault->error == -ENODEV)
		fail_append_rdma_interfaces();
	return STATUS_CANNOT;
}

int discovery_read(const struct target *target, const struct connect_options *options,
		   struct krio_discovery *discovery)
{
	struct association *association = calloc(1, sizeof(*association));
	struct krio_ctrl_config config;
	struct krio_fault fault = { };

	*discovery = (struct krio_discovery){
		.log = calloc(KRIO_MAX_DISCOVERY_ENTRIES, sizeof(*discovery->log)),
	};
	if (!association || !discovery->log) {
		free(association);
		return fail_no_memory();
	}
	association_configure(&config, target, options);
	config.subsys_nqn[0] = '\0';
	association->route = target->rails[0];
	association->tos = options->tos;
	association->ctrl.config = &config;
	association->ctrl.discovery = *discovery;
	association_open(association, &fault);
	association_close(association);
	*discovery = association->ctrl.discovery;
	free(association);
	return fault.error ? fail_connecting(target->text, &fault) : 0;
}
