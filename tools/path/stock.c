// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The stock paths: the file path, on a temporary connection by the distribution's driver. */
#include <fcntl.h>
#include <libnvme.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <unistd.h>
#include <uuid.h>

#include "base/clock.h"
#include "base/kmod.h"
#include "base/units.h"
#include "core/text.h"
#include "limits/port.h"
#include "path/engine.h"
#include "path/file.h"
#include "path/guardian.h"
#include "serve/configfs.h"
#include "verbs/association.h"

#define APPEAR_SECONDS	8
#define APPEAR_POLL_US	5000
#define RESOLVE_MS	2000
#define CONTROLLER	"/sys/class/nvme/%s"

struct stock {
	struct file_session file;
	struct guardian guardian;
	char disk[64];		/* the namespace, in the controller's folder */
	char device[64];
};

static int choose_from(const struct nvme_ns_list *list, u32 *nsid)
{
	if (!list->ns[0] || (*nsid && le32_to_cpu(list->ns[0]) != *nsid))
		return fail(STATUS_CANNOT, "the subsystem has no such namespace; check the target");
	if (!*nsid && list->ns[1])
		return fail(STATUS_MISUSE,
			    "the subsystem has several namespaces; name one, as nvme://ADDR/NQN/NSID");
	*nsid = le32_to_cpu(list->ns[0]);
	return 0;
}

/* Checks @nsid, or with 0 finds the only one. */
static int choose_namespace(const char *controller, u32 *nsid)
{
	struct nvme_ns_list list;
	char path[64];
	int fd, status;

	snprintf(path, sizeof(path), "/dev/%s", controller);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail(STATUS_CANNOT, "cannot open %s: %m", path);
	if (nvme_identify_active_ns_list(fd, *nsid ? *nsid - 1 : 0, &list))
		status = fail(STATUS_CANNOT, "%s does not list its namespaces; see dmesg", path);
	else
		status = choose_from(&list, nsid);
	close(fd);
	return status;
}

/* With multipath, the controller has nvme0c1n1, which is the hidden half of nvme0n1. */
static bool find_device(struct stock *stock, u32 nsid)
{
	const char *controller = stock->guardian.controller;
	struct sys_list disks = sys_list("nvme*n*", CONTROLLER, controller);
	int fd = -1;

	for (int i = 0; i < disks.count && fd < 0; i++) {
		const char *disk = sys_list_name(&disks, i);
		u64 found;

		if (!sys_u64(&found, CONTROLLER "/%s/nsid", controller, disk) || found != nsid)
			continue;
		TEXT_COPY(stock->disk, disk);
		snprintf(stock->device, sizeof(stock->device), "/dev/nvme%lu%s",
			 strtoul(disk + strlen("nvme"), NULL, 10), strrchr(disk, 'n'));
		fd = open(stock->device, O_RDONLY | O_CLOEXEC);
	}
	sys_list_free(&disks);
	return fd >= 0 && !close(fd);
}

static int await_device(struct stock *stock, u32 nsid)
{
	u64 deadline = clock_ns(CLOCK_MONOTONIC) + APPEAR_SECONDS * NSEC_PER_SEC;

	while (!find_device(stock, nsid)) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return fail(STATUS_CANNOT,
				    "namespace %u of %s did not become a block device in %d seconds; see dmesg",
				    nsid, stock->guardian.controller, APPEAR_SECONDS);
		usleep(APPEAR_POLL_US);
	}
	return 0;
}

static void describe_server(struct stock *stock)
{
	struct endpoint *endpoint = &stock->file.session.endpoint;
	const char *controller = stock->guardian.controller;
	u64 kib;

	TEXT_COPY(endpoint->nqn, sys_line(CONTROLLER "/subsysnqn", controller).s);
	TEXT_COPY(endpoint->model, sys_line(CONTROLLER "/model", controller).s);
	TEXT_COPY(endpoint->serial, sys_line(CONTROLLER "/serial", controller).s);
	TEXT_COPY(endpoint->firmware, sys_line(CONTROLLER "/firmware_rev", controller).s);
	uuid_parse(sys_line(CONTROLLER "/%s/uuid", controller, stock->disk).s, endpoint->uuid);
	if (sys_u64(&kib, CONTROLLER "/%s/queue/max_sectors_kb", controller, stock->disk))
		endpoint->max_transfer = (u32)kib << 10;
}

/* The driver does not say which device it uses, so ask rdma_cm what it was told. */
static void describe_rdma_device(const struct target_rail *route, struct endpoint *endpoint)
{
	struct sockaddr_storage source = route->source, address = route->address;
	struct endpoint_rail *rail = &endpoint->rails[0];
	struct ibv_port_attr attributes;
	struct rdma_cm_id *id;

	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		return;
	if (!rdma_resolve_addr(id, source.ss_family == AF_UNSPEC ? NULL : (struct sockaddr *)&source,
			       (struct sockaddr *)&address, RESOLVE_MS) && id->verbs) {
		TEXT_COPY(rail->device, id->verbs->device->name);
		rail->port = id->port_num;
		rail->numa_node = device_numa_node(rail->device);
		endpoint->soft = device_is_soft(rail->device);
		if (!ibv_query_port(id->verbs, id->port_num, &attributes))
			rail->mtu = 128U << attributes.active_mtu;
	}
	rdma_destroy_id(id);
}

/* A device with one queue gets a scheduler by default, which only adds work. */
static int drop_scheduler(const struct stock *stock)
{
	char queue[160];

	snprintf(queue, sizeof(queue), CONTROLLER "/%s/queue", stock->guardian.controller,
		 stock->disk);
	return configfs_set(queue, (const struct setting[]){ { "scheduler", "none" }, {} });
}

static int attach(struct stock *stock, const struct target *target,
		  const struct connect_options *options)
{
	struct endpoint *endpoint = &stock->file.session.endpoint;
	int status;

	endpoint->nsid = target->nsid;
	status = choose_namespace(stock->guardian.controller, &endpoint->nsid);
	if (!status)
		status = await_device(stock, endpoint->nsid);
	if (!status)
		status = drop_scheduler(stock);
	if (!status)
		status = file_attach(&stock->file, stock->device, options);
	if (status)
		return status;
	describe_server(stock);
	endpoint->rail_count = 1;
	endpoint->rails[0] = (struct endpoint_rail){
		.numa_node = -1,
		.gid_index = -1,
		.address = target->rails[0].address,
	};
	if (stock->file.session.path == &stock_rdma_path)
		describe_rdma_device(&target->rails[0], endpoint);
	return 0;
}

static int check(const struct path *path, const struct target *target)
{
	if (target->rail_count > 1)
		return fail(STATUS_MISUSE, "the %s path uses one address; name only one",
			    path->name);
	if (geteuid())
		return fail(STATUS_CANNOT, "the %s path connects the kernel's driver; run as root",
			    path->name);
	return kmod_load(path == &stock_rdma_path ? "nvme_rdma" : "nvme_tcp");
}

static bool has_iwarp(void)
{
	struct sys_list devices = sys_list("*", RDMA_CLASS);
	bool found = false;

	for (int i = 0; i < devices.count; i++)
		found |= !!strstr(sys_line(RDMA_CLASS "/%s/node_type", sys_list_name(&devices, i)).s,
				  "RNIC");
	sys_list_free(&devices);
	return found;
}

/* iWARP shares TCP's ports, so there TCP has another, which the discovery log may give. */
static void follow_referral(struct target *target, const struct connect_options *options)
{
	struct sockaddr_storage *address = &target->rails[0].address;
	struct krio_discovery discovery;

	if (discovery_read(target, options, &discovery)) {
		discovery.entries = 0;
		fail_clear();
	}
	for (u32 i = 0; i < discovery.entries; i++) {
		const struct krio_nvme_discovery_entry *entry = &discovery.log[i];
		char host[sizeof(entry->address) + 1], port[sizeof(entry->service) + 1];

		krio_copy_text(host, entry->address, sizeof(entry->address));
		krio_copy_text(port, entry->service, sizeof(entry->service));
		/* Either family's port is in the same place. */
		if (entry->transport == KRIO_NVME_TRANSPORT_TCP && !strcmp(host, address_host(address).s))
			((struct sockaddr_in *)address)->sin_port = htons(strtoul(port, NULL, 10));
	}
	free(discovery.log);
}

static int stock_open(const struct path *path, const struct target *target,
		      const struct connect_options *options, struct session **session)
{
	struct target reached = *target;
	const struct guardian_request request = {
		.transport = path == &stock_rdma_path ? "rdma" : "tcp",
		.target = &reached,
		.options = options,
		/* nvme-tcp's poll queues sleep where they must not, in Linux 6.1 and 6.12. */
		.poll_queues = path == &stock_rdma_path && file_engine(options)->polls_driver,
	};
	int status = check(path, target);
	struct stock *stock;

	if (status)
		return status;
	stock = calloc(1, sizeof(*stock));
	if (!stock)
		return fail_no_memory();
	stock->file.session.path = path;
	if (path == &stock_tcp_path && has_iwarp())
		follow_referral(&reached, options);
	status = guardian_connect(&request, &stock->guardian);
	if (status)
		goto free_stock;
	status = attach(stock, &reached, options);
	if (status)
		goto disconnect;
	*session = &stock->file.session;
	return 0;

disconnect:
	guardian_disconnect(&stock->guardian);
free_stock:
	free(stock);
	return status;
}

static void stock_close(struct session *session)
{
	struct stock *stock = container_of(session, struct stock, file.session);

	close(stock->file.fd);
	guardian_disconnect(&stock->guardian);
	free(stock);
}

#define STOCK_PATH(path_name) {		\
	.name = path_name,		\
	.stages = FILE_STAGES,		\
	.open = stock_open,		\
	.run = file_run,		\
	.read = file_read,		\
	.flush = file_flush,		\
	.close = stock_close,		\
}

const struct path stock_rdma_path = STOCK_PATH("stock-rdma");
const struct path stock_tcp_path = STOCK_PATH("stock-tcp");
