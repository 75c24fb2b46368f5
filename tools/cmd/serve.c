// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <unistd.h>

#include "base/output.h"
#include "base/units.h"
#include "commands.h"
#include "core/nvme.h"
#include "serve/disk.h"
#include "serve/memory.h"
#include "serve/nvmet.h"
#include "serve/ram.h"
#include "serve/scratch.h"
#include "serve/stop.h"

#define MAX_SIZE	(1ULL << 50)
/* Well below the 30 seconds after which the block layer gives up on a request. */
#define MAX_DELAY_NS	(20 * NSEC_PER_SEC)
#define WATCH_MS	50

struct serve {
	const char *path;
	u64 ram, null, memory;
	u64 delay_ns;
	u32 block_size;
	bool writable;
	bool json;
	struct cli_list listen, hosts;
	struct admission admission;
	struct listen_rails rails;
	struct nvmet nvmet;
};

static int parse_capacity(const char *text, void *value)
{
	int status = cli_size(text, value);
	u64 *size = value;

	if (!status && (!*size || *size > MAX_SIZE))
		return fail(STATUS_MISUSE, "the size must be from 1 byte to %s",
			    format_size(MAX_SIZE).s);
	return status;
}

static int parse_scratch(const char *text, void *value)
{
	int status = parse_capacity(text, value);

	if (!status && *(u64 *)value % SCRATCH_UNIT)
		return fail(STATUS_MISUSE, "'%s' is not a whole number of MiB, as 64m or 1g is", text);
	return status;
}

static int parse_delay(const char *text, void *value)
{
	int status = cli_duration(text, value);

	if (!status && *(u64 *)value > MAX_DELAY_NS)
		return fail(STATUS_MISUSE, "'%s' is above the limit of %s; give a unit, as in 5ms",
			    text, format_ns(MAX_DELAY_NS).s);
	return status;
}

static int parse_block_size(const char *text, void *value)
{
	u64 size;
	int status = parse_size(text, &size);

	if (status)
		return status;
	if (size != 512 && size != 4096)
		return fail(STATUS_MISUSE, "'%s' is neither 512 nor 4k", text);
	*(u32 *)value = (u32)size;
	return 0;
}

static int parse_nqn(const char *text, void *value)
{
	return nvmet_parse_nqn(text, value);
}

static int parse_host(const char *text, void *value)
{
	char nqn[KRIO_NQN_LEN + 1];

	return nvmet_parse_nqn(text, nqn) ?: cli_append(text, value);
}

static int parse_network(const char *text, void *value)
{
	struct admission *admission = value;

	if (admission->count == ARRAY_SIZE(admission->networks))
		return fail(STATUS_MISUSE, "may be given at most %u times", admission->count);
	return network_parse(text, &admission->networks[admission->count++]);
}

#define AT(member) offsetof(struct serve, member)

static const struct cli_option options[] = {
	{ "ram", NULL, "SIZE", parse_scratch, AT(ram), "serve a RAM disk that holds the pattern" },
	{ "null", NULL, "SIZE", parse_scratch, AT(null), "serve a disk of zeros" },
	{ "memory", NULL, "SIZE", parse_capacity, AT(memory), "serve the pattern as mem://" },
	{ "listen", NULL, "ADDR[:PORT]", cli_append, AT(listen), "listen here; may be repeated" },
	{ "allow-nqn", NULL, "NQN", parse_host, AT(hosts), "admit this host; may be repeated" },
	{ "allow-net", NULL, "CIDR", parse_network, AT(admission),
	  "admit this network to --memory; may be repeated" },
	{ "allow-any", NULL, NULL, cli_flag, AT(admission.any), "admit everyone" },
	{ "writable", NULL, NULL, cli_flag, AT(writable),
	  "let clients write to a file, a device or --memory" },
	{ "delay", NULL, "TIME", parse_delay, AT(delay_ns), "hold each I/O of --ram or --null" },
	{ "block-size", NULL, "512|4k", parse_block_size, AT(block_size),
	  "default: a device's own, or else 512" },
	{ "nqn", NULL, "NQN", parse_nqn, AT(nvmet.nqn), "the subsystem's name" },
	{ }
};

static int check_options(const struct serve *serve)
{
	const char *allow = serve->memory ? "--allow-net CIDR" : "--allow-nqn NQN";
	bool named = serve->hosts.count || serve->admission.count;

	if (!!serve->path + !!serve->ram + !!serve->null + !!serve->memory != 1)
		return fail(STATUS_MISUSE,
			    "name one thing to serve: FILE, DEVICE, --ram SIZE, --null SIZE or --memory SIZE");
	if (serve->delay_ns && !serve->ram && !serve->null)
		return fail(STATUS_MISUSE, "--delay works only with --ram or --null");
	if (serve->memory && (serve->block_size || serve->nvmet.nqn[0] || serve->hosts.count))
		return fail(STATUS_MISUSE,
			    "--memory has no blocks or NQNs, and admits clients by --allow-net");
	if (!serve->memory && serve->admission.count)
		return fail(STATUS_MISUSE,
			    "--allow-net works only with --memory; NVMe admits hosts by --allow-nqn");
	if (named && serve->admission.any)
		return fail(STATUS_MISUSE, "give %s or --allow-any, not both", allow);
	if (!named && !serve->admission.any)
		return fail(STATUS_MISUSE, "say who may connect, with %s%s or --allow-any", allow,
			    serve->memory ? "" : " (from the client's /etc/nvme/hostnqn)");
	return 0;
}

static json_object *describe(const char *target, u64 size, bool writable, const uuid_t id)
{
	json_object *root = json_object_new_object();
	char uuid[UUID_STR_LEN];

	uuid_unparse_lower(id, uuid);
	json_put_string(root, "target", target);
	json_put_u64(root, "size", size);
	json_put_bool(root, "writable", writable);
	json_put_string(root, "uuid", uuid);
	return root;
}

static void describe_nvmet(json_object *root, const struct nvmet *nvmet,
			   const struct backing *backing)
{
	json_object *configfs, *paths, *listeners;

	json_put_string(root, "nqn", nvmet->nqn);
	json_put_string(root, "serial", nvmet->serial);
	json_put_u64(root, "block_size", backing->block_size);
	json_put_string(root, "device", backing->device);
	json_put_bool(root, "direct_io", !backing->cached);
	listeners = json_put_array(root, "listeners");
	configfs = json_put_object(root, "configfs");
	json_put_string(configfs, "subsystem", nvmet->subsystem.s);
	paths = json_put_array(configfs, "ports");
	for (u32 i = 0; i < nvmet->port_count; i++) {
		const struct nvmet_port *port = &nvmet->ports[i];
		json_object *listener = json_append_object(listeners);

		json_put_string(listener, "transport", port->transport);
		json_put_string(listener, "address", address_host(&port->address).s);
		json_put_u64(listener, "port", address_port(&port->address));
		json_object_array_add(paths, json_object_new_string(port->path.s));
	}
}

static const char *member(json_object *root, const char *key)
{
	return json_object_get_string(json_object_object_get(root, key));
}

/* Releases @root. */
static int announce(const struct serve *serve, json_object *root)
{
	if (serve->json)
		return json_print_line(root);
	puts(member(root, "target"));
	fflush(stdout);
	notice("serving %s, %s, to %s; Ctrl-C stops",
	       format_size(json_object_get_uint64(json_object_object_get(root, "size"))).s,
	       strcmp(member(root, "writable"), "true") ? "read-only" : "writable",
	       serve->admission.any ? "anyone" : "those named");
	json_object_put(root);
	return 0;
}

static int announce_nvmet(const struct serve *serve, const struct backing *backing)
{
	char target[sizeof(struct rails_text) + KRIO_NQN_LEN + 16];
	json_object *root;

	snprintf(target, sizeof(target), "nvme://%s/%s/1", rails_format(&serve->rails).s,
		 serve->nvmet.nqn);
	root = describe(target, backing->size, backing->writable, backing->uuid);
	describe_nvmet(root, &serve->nvmet, backing);
	if (backing->cached)
		notice("%s allows no direct I/O in %u-byte blocks, so reads use the page cache",
		       serve->path, backing->block_size);
	return announce(serve, root);
}

/* A null disk keeps what is written to it, and may be larger than memory. */
static int wait_for_stop(const struct serve *serve, const struct backing *backing)
{
	while (!stop_requested(-1, serve->null ? WATCH_MS : -1)) {
		if (serve->null && !ram_spare() && scratch_was_written(backing))
			return fail(STATUS_FAULT,
				    "stopped: what clients wrote to --null has filled memory; serve a smaller one");
	}
	return 0;
}

static int serve_nvme(struct serve *serve)
{
	struct backing backing = {
		.size = serve->ram ?: serve->null,
		.block_size = serve->block_size,
		.writable = serve->writable,
	};
	int status, closed;

	if (geteuid())
		return fail(STATUS_CANNOT,
			    "only root can set up the kernel's NVMe target; use sudo, or --memory");
	serve->nvmet.hosts = &serve->hosts;
	status = rails_probe(&serve->rails) ?: nvmet_load(&serve->nvmet) ?: configfs_open();
	if (status)
		return status;
	status = serve->path ? disk_open(&backing, serve->path) :
			       scratch_open(&backing, serve->ram, serve->delay_ns);
	status = status ?: nvmet_export(&serve->nvmet, &backing, &serve->rails) ?:
		 announce_nvmet(serve, &backing) ?: wait_for_stop(serve, &backing);
	closed = configfs_close();
	disk_close(&backing);
	return closed ?: status;
}

static int serve_memory(struct serve *serve)
{
	struct memory_server server = {
		.size = serve->memory,
		.writable = serve->writable,
		.admission = &serve->admission,
	};
	char target[sizeof(struct rails_text) + 8];
	int status = rails_probe(&serve->rails) ?: memory_open(&server, &serve->rails);

	snprintf(target, sizeof(target), "mem://%s", rails_format(&serve->rails).s);
	status = status ?:
		 announce(serve, describe(target, server.size, server.writable, server.id)) ?:
		 memory_run(&server);
	memory_close(&server);
	return status;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct serve serve = { };
	struct cli_group groups[] = { { options, &serve }, { } };
	struct cli_args args;
	int status = cli_parse(command, argc, argv, groups, &args) ?:
		     cli_expect(command, &args, 0, 1);

	if (status)
		return status;
	serve.path = args.count ? args.words[0] : NULL;
	serve.json = args.json;
	status = check_options(&serve) ?:
		 rails_parse(&serve.listen, serve.memory ? KRIO_MEM_PORT : KRIO_NVME_PORT,
			     &serve.rails) ?:
		 stop_init();
	if (status)
		return status;
	return serve.memory ? serve_memory(&serve) : serve_nvme(&serve);
}

const struct command serve_command = {
	.name = "serve",
	.usage = "FILE|DEVICE|--ram SIZE|--null SIZE --listen ADDR --allow-nqn NQN|--allow-any\n"
		 "--memory SIZE --listen ADDR --allow-net CIDR|--allow-any",
	.summary = "Serve storage over NVMe-oF, or memory for one-sided RDMA",
	.run = run,
};
