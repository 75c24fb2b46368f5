// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/memlock.h"
#include "base/units.h"

static bool may_pass_limit(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { };

	return !syscall(SYS_capget, &header, sets) && sets->effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

int fail_memlock(u64 needed)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return fail(STATUS_CANNOT,
			    "could not pin %s (%llu bytes): out of memory; ask for less",
			    format_size(needed).s, needed);
	if (may_pass_limit())
		return fail(STATUS_CANNOT,
			    "could not pin %s (%llu bytes): the host or the RDMA device is out of memory, so ask for less; in a container, the memlock limit of %s may apply",
			    format_size(needed).s, needed, format_size(limit.rlim_cur).s);
	return fail(STATUS_CANNOT,
		    "could not pin %s (%llu bytes): this process's memlock limit is %s (%llu bytes); %s",
		    format_size(needed).s, needed, format_size(limit.rlim_cur).s,
		    (u64)limit.rlim_cur,
		    "raise it with 'ulimit -l', limits.conf (then log in again) or LimitMEMLOCK=");
}
