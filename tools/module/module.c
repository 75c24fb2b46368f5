// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A module that holds ib_core blocks an OFED restart, so one that was loaded
 * for a run goes when the last run ends. The lease file orders loading and
 * unloading between processes, and names the instance that is on loan.
 */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/kmod.h"
#include "core/version.h"
#include "module/connection.h"
#include "module/diagnose.h"
#include "module/module.h"

#define LEASE_FILE	"/run/krio-module.lock"
#define CONTROL_NODE	NODE_FOLDER "control"

int module_info_read(const struct netlink_reply *reply, void *context)
{
	struct module_info *info = context;

	attr_take(info->abi, reply->attr[KRIO_A_ABI]);
	attr_take_text(info->version, reply->attr[KRIO_A_VERSION]);
	attr_take_text(info->built_against, reply->attr[KRIO_A_BUILT_AGAINST]);
	attr_take(info->clock_hz, reply->attr[KRIO_A_CLOCK_HZ]);
	attr_take(info->regions, reply->attr[KRIO_A_REGIONS]);
	attr_take(info->pinned_bytes, reply->attr[KRIO_A_PINNED_BYTES]);
	if (info->abi == KRIO_ABI)
		return 0;
	return fail(STATUS_CANNOT,
		    "this tool is krio %s (ABI %d) but the loaded module is %s (ABI %u); upgrade the %s",
		    KRIO_VERSION, KRIO_ABI, info->version, info->abi,
		    info->abi > KRIO_ABI ? "tool" : "module, and unload the old one with 'rmmod krio'");
}

static int greet(struct module *module)
{
	struct netlink *netlink = &module->netlink;

	return netlink_call(netlink, netlink_request(netlink, KRIO_CMD_MODULE_GET, 0, NULL),
			    module_info_read, &module->info);
}

int module_open(struct module *module)
{
	int status;

	*module = (struct module){ .control = -1 };
	status = netlink_open(&module->netlink);
	if (status || !module_present(module))
		return status;
	status = greet(module);
	if (status)
		netlink_close(&module->netlink);
	return status;
}

/* Returns a descriptor that holds the lock until it is closed, or -1. */
static int lease_lock(void)
{
	int lease = open(LEASE_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	while (lease >= 0 && flock(lease, LOCK_EX) && errno == EINTR)
		;
	return lease;
}

/* Differs at each load, so that a killed run's lease cannot cover a later modprobe. */
static u64 loaded_instance(void)
{
	struct stat folder;

	return stat("/sys/module/" KRIO_FAMILY_NAME, &folder) ? 0 : folder.st_ino;
}

static void lease_write(int lease, u64 instance)
{
	if (pwrite(lease, &instance, sizeof(instance), 0) < 0)
		notice("cannot write %s: %m", LEASE_FILE);
}

static bool lease_covers_module(int lease)
{
	u64 instance = 0;

	return pread(lease, &instance, sizeof(instance), 0) > 0 && instance &&
	       instance == loaded_instance();
}

static int load_and_hold(struct module *module, int lease)
{
	if (!kmod_loaded(KRIO_FAMILY_NAME)) {
		int err = kmod_insert(module_location());

		if (!err)
			lease_write(lease, loaded_instance());
		else if (err != -EEXIST)
			return fail_module_load(-err);
	}
	module->control = open(CONTROL_NODE, O_RDONLY | O_CLOEXEC);
	if (module->control < 0)
		return fail(STATUS_CANNOT, "cannot open %s: %m; %s", CONTROL_NODE,
			    errno == ENOENT ? "a container needs the host's /dev/krio" :
					      "run as root");
	if (!netlink_resolve(&module->netlink))
		return fail(STATUS_CANNOT,
			    "the module's netlink family is not visible here; run krio in the host's network namespace");
	return greet(module);
}

int module_borrow(struct module *module)
{
	int status, lease = lease_lock();

	if (lease < 0 && errno == EACCES)
		return fail(STATUS_CANNOT, "connecting through the krio module needs root");
	if (lease < 0)
		return fail(STATUS_CANNOT, "cannot open %s: %m", LEASE_FILE);
	*module = (struct module){ .control = -1 };
	status = netlink_open(&module->netlink);
	if (!status)
		status = load_and_hold(module, lease);
	close(lease);
	if (status)
		module_close(module);
	return status;
}

void module_keep(void)
{
	int lease = lease_lock();

	if (lease < 0)
		return;
	lease_write(lease, 0);
	close(lease);
}

static int count_one(const struct connection *connection, void *count)
{
	++*(u32 *)count;
	return 0;
}

static bool has_connections(struct module *module)
{
	u32 count = 0;

	return connection_each(module, NULL, count_one, &count) || count;
}

/* The kernel refuses the removal while another borrower has the control node open. */
static void give_back(struct module *module)
{
	int lease = lease_lock();

	close(module->control);
	module->control = -1;
	if (lease < 0)
		return;
	if (lease_covers_module(lease) && !has_connections(module))
		kmod_remove(KRIO_FAMILY_NAME);
	close(lease);
}

void module_close(struct module *module)
{
	if (module->control >= 0)
		give_back(module);
	netlink_close(&module->netlink);
}
