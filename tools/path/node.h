/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the paths through the module share: a connection, and its device node. */
#ifndef KRIO_PATH_NODE_H
#define KRIO_PATH_NODE_H

#include "module/connection.h"
#include "path/workers.h"

struct node {
	struct session session;
	struct module module;
	char name[KRIO_NAME_LEN + 1];
	bool temporary;		/* made for this session */
	bool writable;
	struct connection before;	/* as it was around the latest round */
	struct connection after;
	int fd;
};

static inline struct node *node_of(struct session *session)
{
	return container_of(session, struct node, session);
}

/* These serve as a path's operations. */
int node_open(const struct path *path, const struct target *target,
	      const struct connect_options *options, struct session **session);
int node_read(struct session *session, void *data, u64 offset, u32 length);
int node_flush(struct session *session);
void node_close(struct session *session);

/* Around a round: they count its reconnects, and explain an I/O error by its rail. */
int node_begin_round(struct node *node);
void node_end_round(struct node *node, struct round *round);
/* workers_run() between those two. */
int node_run_workers(struct session *session, struct round *round, const struct worker_ops *ops);

/* Opens the node once more. */
int node_open_file(const struct node *node, int *fd);
/* Registers @buffer with @fd, for the directions of @round and no other. */
int node_register(const struct round *round, const struct buffer *buffer, int fd, int *region);
/* For @error, a positive errno, from asking for a queue for each thread of @round. */
int node_fail_queues(const struct node *node, const struct round *round, int error);

/* Gives @io, which keeps its start, the stamps that the module took. */
static inline void node_take_stamps(struct krio_io *io, const struct krio_io *module, u64 delivered)
{
	for (int i = KRIO_STAMP_SLOT; i < KRIO_STAMP_DELIVERED; i++)
		io->stamp[i] = module->stamp[i];
	io->stamp[KRIO_STAMP_DELIVERED] = delivered;
	io->interrupt = module->interrupt;
	io->flags = module->flags;
}

#endif
