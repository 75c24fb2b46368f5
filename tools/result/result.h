/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a run found, as plain data: measure/ produces it, and tables, JSON,
 * reports and diffs only read it. Documentation/results.rst has each field.
 *
 * A double that is absent is NAN, and a string that is unknown is empty. Every
 * list comes from malloc(), and result_set_free() frees them all.
 */
#ifndef KRIO_RESULT_H
#define KRIO_RESULT_H

#include "base/clock.h"
#include "base/list.h"
#include "core/stats.h"

#define RESULT_SCHEMA 1

enum latency {
	LATENCY_MIN,
	LATENCY_MEAN,
	LATENCY_P50,
	LATENCY_P90,
	LATENCY_P99,
	LATENCY_P99_9,
	LATENCY_P99_99,
	LATENCY_MAX,
	LATENCY_FIGURES
};

/* The JSON keys. Each list ends with NULL. */
extern const char *const direction_names[KRIO_DIRECTIONS + 1];
extern const char *const latency_names[LATENCY_FIGURES + 1];
extern const char *const stage_names[KRIO_STAGES + 1];

struct stage_mean {
	double ns;
	double cycles;
};

/* Of any set of I/Os: a whole result, one direction or one round. */
struct figures {
	u64 ios;
	u64 bytes;
	u64 errors;
	double seconds;
	double iops;
	double bytes_per_second;
	double latency_ns[LATENCY_FIGURES];
	struct stage_mean stages[KRIO_STAGES];
	struct stage_mean wake;		/* the part of `remote` after the interrupt */
	double cpu_ns_per_io;		/* interrupt work included; not per direction */
};

/* @count I/Os took @ns, to within 0.8%. A histogram rises, and has no empty bin. */
struct bin {
	double ns;
	u64 count;
};

/* The rate over the stretch that ends @seconds into the measured time. */
struct moment {
	double seconds;
	double bytes_per_second;
};

/* With a result's record, depth, threads and wait, all that defines its I/O. */
struct result_workload {
	char op[8];		/* create, read, write or rw */
	char order[8];		/* seq, rand or strided */
	double read_share;	/* 0 to 1 */
	u64 offset;
	u64 size;		/* of the range that was used */
	u64 stride;		/* bytes, or 0 */
	u64 total;		/* bytes per round, or 0 */
	double time_seconds;	/* per round */
	double warmup_seconds;
	double rate_iops;	/* that was asked for */
	u64 seed;
	char buffer[16];
	char engine[16];	/* of the file and stock paths */
	char cpus[256];		/* a list like 0-3,8 */
};

struct result_rail {
	char device[64];
	u32 port;
	int numa_node;		/* or -1 */
	u32 mtu;
	u32 server_mtu;
	int gid_index;		/* or -1 */
	char address[80];	/* the server's */
};

struct result_server {
	u64 size;
	u32 block_size;
	u32 max_transfer;
	char nqn[KRIO_NQN_LEN + 1];
	u32 nsid;
	char model[41];
	char serial[21];
	char firmware[9];
	char uuid[37];
};

struct result_cpu {
	double ns_per_io;		/* the issuing threads and interrupts */
	double interrupt_ns_per_io;	/* their part, with workqueues */
	double seconds_per_gb;
	double cycles_per_io;		/* of the core, not of the clock */
	double instructions_per_io;
	double contention;		/* the share of the CPUs that other work took */
};

/* Contention from here up is worth a remark. */
#define NOTABLE_CONTENTION 0.05

struct result_per_io {
	double commands;
	double doorbells;
	double completions;
	double sleeps;
	double system_calls;
};

/* The best payload rate that the link and the slot allow for this workload. */
struct result_ceiling {
	double bytes_per_second;
	double share;		/* of it that the result reached */
	char bottleneck[64];
};

/* An error or congestion counter that moved during the run. */
struct port_counter {
	char device[64];
	u32 port;
	char name[64];
	u64 delta;
};

struct slow_io {
	double latency_ns;
	double stage_ns[KRIO_STAGES];
	double at_seconds;	/* its start, from that of the first warm-up or round */
	u64 offset;
	char op[8];
	u32 thread;
	u32 cpu;
};

/* One workload of one record size, on one path to one target. */
struct result {
	char label[64];
	char target[512];
	char path[16];
	char wait[8];		/* poll or sleep */
	u32 record;
	u32 depth;
	u32 threads;
	struct figures total;
	struct figures directions[KRIO_DIRECTIONS];	/* only for rw */
	struct result_workload workload;

	bool verify;		/* never compare such a result */
	bool interrupted;
	bool soft;		/* a software RDMA device */
	bool loopback;
	bool relaxed_ordering;
	bool poll_queues;	/* the file or stock path took no interrupts */
	bool sampled;		/* every I/O was kept, which costs a little */
	bool rate_held;		/* if the workload has a rate */
	u64 retries;
	u64 reconnects;
	char error[512];	/* why it ended early */

	struct result_cpu cpu;
	struct result_per_io per_io;
	struct result_ceiling ceiling;
	struct result_server server;

	LIST_OF(struct result_rail) rails;
	LIST_OF(struct port_counter) port_counters;
	LIST_OF(struct figures) rounds;
	LIST_OF(struct bin) histogram;
	LIST_OF(struct moment) timeline;
	LIST_OF(struct slow_io) slowest;
};

struct host_device {
	char name[64];
	char fw_ver[64];
	char board_id[64];
	char driver[32];
};

struct host_info {
	char name[65];
	char kernel[65];
	char ofed[64];
	char rdma_core[32];
	char boot_id[37];
	char cpu[64];
	char governor[32];
	char idle_states[128];	/* the enabled ones */
	char mitigations[2048];
	char iommu[32];

	LIST_OF(struct host_device) devices;
};

/* One file of results: what one command measured on one host. */
struct result_set {
	u32 schema;
	char version[32];	/* krio's */
	char started[32];	/* in UTC, as 2027-01-02T13:20:02Z */
	struct host_info host;
	struct clock_info clock;

	LIST_OF(struct result) results;
};

/* Leave every figure absent, every string empty and every count 0. */
void figures_init(struct figures *figures);
void result_init(struct result *result);

void result_free(struct result *result);
void result_set_free(struct result_set *set);

struct result_name {
	char s[96];
};

/* Its label, if it has one, and its path. */
struct result_name result_name(const struct result *result);

/* The 1-based rank of a percentile among @ios, or 0 if they are too few for it. */
u64 latency_rank(enum latency figure, u64 ios);

/* Fills in @figures from @stats; @stages has a bit for each one that was seen. */
void figures_from_stats(struct figures *figures, const struct krio_stats *stats, u64 hz,
			double seconds, u32 stages);

#endif
