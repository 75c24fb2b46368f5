// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether the kernel's modules fit together, and what a process may pin. */
#include <sys/resource.h>

#include "base/kmod.h"
#include "base/units.h"
#include "check/check.h"
#include "module/diagnose.h"

/* 8 threads, 32 deep, of 4 MiB records. */
#define AMPLE_MEMLOCK (1ULL << 30)

static const struct fault will_not_load = {
	LEVEL_FAIL, "module", "the kernel, app, pread and bounce paths cannot run",
	"do as the finding says; until then use --path bypass",
};

static const struct fault stale = {
	LEVEL_FAIL, "ib_core",
	"modules that are loaded from now on may not fit the running ib_core",
	"restart openibd or reboot, then rebuild the modules that use RDMA",
};

static const struct fault dummy = {
	LEVEL_WARN, "nvme",
	"'krio serve' needs nvmet-rdma for a disk, and stock-rdma needs nvme-rdma",
	"install mlnx-nvme-dkms or kmod-mlnx-nvme (mlnxofedinstall --with-nvmf), or use 'krio serve --memory' and mem://, which need neither",
};

static const struct fault low_memlock = {
	LEVEL_WARN, "memlock", "without root, a run that pins more than this fails",
	"raise it with 'ulimit -l', in limits.conf (then log in again), or with LimitMEMLOCK= for a service such as slurmd",
};

static bool has_symbol_versions(void)
{
	char vermagic[256];

	return kmod_info(module_location(), "vermagic", vermagic, sizeof(vermagic)) &&
	       strstr(vermagic, "modversions");
}

static void check_module(struct findings *findings)
{
	if (!sysroot_is_live())
		found_unknown(findings, "module", WHOLE_HOST, "a captured tree does not show it");
	else if (kmod_loaded(KRIO_FAMILY_NAME))
		found_ok(findings, "module", WHOLE_HOST,
			 "krio.ko is loaded on the running ib_core");
	else if (!module_is_installed())
		found_unknown(findings, "module", WHOLE_HOST,
			      "this kernel has no krio.ko; the bypass and file paths need none");
	else if (module_diagnose())
		found(findings, &will_not_load, WHOLE_HOST, "%s", fail_message());
	else if (!has_symbol_versions())
		found_unknown(findings, "module", WHOLE_HOST,
			      "this kernel has no symbol versions to compare krio.ko and ib_core by");
	else
		found_ok(findings, "module", WHOLE_HOST, "krio.ko matches the installed ib_core");
	fail_clear();
}

/* Few kernels' own modules have a source version, but OFED's taint the kernel. */
static bool ib_core_is_stale(void)
{
	bool external = strchr(sys_line("/sys/module/ib_core/taint").s, 'O');
	char installed[64] = "", value[128];

	if (!sysroot_is_live() || !sys_exists("/sys/module/ib_core/taint") ||
	    !kmod_info("ib_core", "name", value, sizeof(value)))
		return false;
	kmod_info("ib_core", "srcversion", installed, sizeof(installed));
	return strcmp(sys_line("/sys/module/ib_core/srcversion").s, installed) ||
	       external == kmod_info("ib_core", "intree", value, sizeof(value));
}

/* Each holder must go before ib_core can be unloaded, as an OFED restart does. */
static void check_ib_core(struct findings *findings)
{
	struct sys_list holders = sys_list("*", "/sys/module/ib_core/holders");
	char list[512] = "";

	for (int i = 0; i < holders.count; i++)
		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s", i ? ", " : "",
			 sys_list_name(&holders, i));
	sys_list_free(&holders);
	if (!sys_exists("/sys/module/ib_core"))
		found_unknown(findings, "ib_core", WHOLE_HOST,
			      "it is not loaded, or cannot be seen");
	else if (ib_core_is_stale())
		found(findings, &stale, WHOLE_HOST,
		      "the running ib_core is not the installed one; it is held by %s",
		      list[0] ? list : "nothing");
	else
		found_ok(findings, "ib_core", WHOLE_HOST, "held by %s", list[0] ? list : "nothing");
}

static void check_nvme(struct findings *findings)
{
	bool client = kmod_is_dummy("nvme-rdma"), server = kmod_is_dummy("nvmet-rdma");

	if (client || server)
		found(findings, &dummy, WHOLE_HOST, "%s OFED's dummy",
		      client && server ? "nvme-rdma and nvmet-rdma are" :
		      client ? "nvme-rdma is" : "nvmet-rdma is");
	else
		found_ok(findings, "nvme", WHOLE_HOST, "no NVMe module is OFED's dummy");
}

static void check_memlock(struct findings *findings)
{
	struct rlimit limit;

	if (!sysroot_is_live() || getrlimit(RLIMIT_MEMLOCK, &limit))
		found_unknown(findings, "memlock", WHOLE_HOST, "a captured tree does not show it");
	else if (limit.rlim_cur >= AMPLE_MEMLOCK)
		found_ok(findings, "memlock", WHOLE_HOST, "%s", limit.rlim_cur == RLIM_INFINITY ?
			 "unlimited" : format_size(limit.rlim_cur).s);
	else
		found(findings, &low_memlock, WHOLE_HOST,
		      "this process's limit is %s (%llu bytes); a run needs record x depth x threads",
		      format_size(limit.rlim_cur).s, (u64)limit.rlim_cur);
}

void check_modules(struct findings *findings)
{
	check_module(findings);
	check_ib_core(findings);
	if (sysroot_is_live())
		check_nvme(findings);
	check_memlock(findings);
}
