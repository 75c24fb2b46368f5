/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An association with a server, from user space. It ends at its first fault. */
#ifndef KRIO_ASSOCIATION_H
#define KRIO_ASSOCIATION_H

#include "target/target.h"
#include "verbs/pair.h"

/* How often a thread that waits looks up from its completion queue. */
#define ASSOCIATION_CHECK_MS 100

/* Memory with one key. */
struct registration {
	struct ibv_mr *mr;
	struct krio_key key;
	struct krio_buffer buffer;
};

struct association {
	/* The caller sets these, and ctrl.config, in a zeroed struct. */
	struct target_rail route;
	int tos;

	struct krio_ctrl ctrl;
	struct krio_identity identity;
	struct ibv_pd *pd;
	struct ibv_device_attr device;
	bool relaxed_ordering;
	u32 mtu;
	int gid_index;
	struct registration in;
	struct registration out;
	struct pair *admin;
	struct pair *pairs[KRIO_MAX_QUEUES];
	u32 pair_count;
};

void association_configure(struct krio_ctrl_config *config, const struct target *target,
			   const struct connect_options *options);
/* association_close() undoes any part of this. */
int association_open(struct association *association, struct krio_fault *fault);
void association_close(struct association *association);
int association_task(struct association *association, enum krio_ctrl_task task,
		     struct krio_fault *fault);
int association_add_pair(struct association *association, struct krio_fault *fault);

/* A flag beside KRIO_REGION_*: memory windows may be bound to it. */
#define REGION_WINDOWS (1U << 31)

/* For KRIO_REGION_* @flags, of @dmabuf unless that is -1. Returns a negative errno. */
int association_register(const struct association *association, void *data, int dmabuf, u64 size,
			 u32 flags, struct registration *registration);
int registration_end(struct registration *registration);

/* Reads the log at @target's first address. Free @discovery->log afterwards, come what may. */
int discovery_read(const struct target *target, const struct connect_options *options,
		   struct krio_discovery *discovery);

/* Leaves @fault as the message about @text, and returns STATUS_CANNOT. */
int fail_connecting(const char *text, const struct krio_fault *fault);

#endif
