/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which channel has which queue pair, on which rail. */
#ifndef KRIO_POOL_H
#define KRIO_POOL_H

#include "channel.h"
#include "conn.h"

/* For I/O. During an outage a channel opens without a queue pair. */
struct krio_channel *krio_pool_open(struct krio_conn *conn, int cpu, bool for_run);
/* The channel has no request. It keeps its statistics until it is freed. */
void krio_pool_close(struct krio_channel *channel);
/*
 * The channel that read and write calls on this CPU share. With @insist, a
 * refused queue pair gives another CPU's channel, or one that waits for its own.
 */
struct krio_channel *krio_pool_shared(struct krio_conn *conn, bool insist);

void krio_pool_destroy(struct krio_rail *rail) __must_hold(&rail->conn->lock);
void krio_pool_resume(struct krio_conn *conn) __must_hold(&conn->lock);
void krio_pool_attach_work(struct work_struct *work);

#endif
