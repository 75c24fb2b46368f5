// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fault.h"
#include "text.h"

void krio_fault_record(struct krio_fault *fault, int error, const char *format, ...)
{
	int used = 0;
	va_list args;

	if (fault->error)
		return;
	fault->error = error;
	if (fault->step)
		used = snprintf(fault->text, sizeof(fault->text), "%.80s: ", fault->step);
	va_start(args, format);
	vsnprintf(fault->text + used, sizeof(fault->text) - used, format, args);
	va_end(args);
	/* A limit on length may have cut a character in two. */
	krio_tame_text(fault->text);
}

int krio_fault_from(struct krio_fault *fault, const struct krio_fault *from)
{
	return krio_fault(fault, from->error, "%s", from->text);
}

static const struct status {
	u16 code;
	int error;
	const char *name;
} statuses[] = {
	{ 0x001, -EOPNOTSUPP, "unknown command" },
	{ 0x002, -EIO, "invalid field in the command" },
	{ 0x004, -EIO, "data transfer error" },
	{ 0x006, -EIO, "internal error" },
	{ 0x007, -EIO, "command aborted" },
	{ 0x00b, -ENXIO, "no such namespace" },
	{ 0x00c, -EIO, "command out of sequence" },
	{ 0x00f, -EIO, "wrong data length" },
	{ 0x015, -EACCES, "operation denied" },
	{ 0x020, -EROFS, "the namespace is write-protected" },
	{ 0x080, -EIO, "block out of range" },
	{ 0x081, -ENOSPC, "capacity exceeded" },
	{ 0x082, -EIO, "the namespace is not ready" },
	{ 0x083, -EBADE, "reservation conflict" },
	{ 0x180, -EPROTO, "incompatible format" },
	{ 0x181, -EBUSY, "the controller is busy" },
	{ 0x182, -EIO, "invalid parameter" },
	{ 0x184, -EACCES, "this host is not allowed" },
	{ 0x191, -EACCES, "authentication required" },
	{ 0x280, -EIO, "write fault" },
	{ 0x281, -EIO, "unrecovered read error" },
	{ 0x286, -EACCES, "access denied" },
	{ 0x300, -EIO, "internal path error" },
	{ 0x301, -EIO, "path lost for good (ANA)" },
	{ 0x302, -EIO, "path inaccessible (ANA)" },
	{ 0x303, -EIO, "path in transition (ANA)" },
	{ 0, -EIO, "unlisted error" },
};

static const struct status *find_status(u32 code)
{
	const struct status *status = statuses;

	while (status->code && status->code != code)
		status++;
	return status;
}

const char *krio_nvme_status_name(u32 status)
{
	return find_status(status)->name;
}

int krio_nvme_status_errno(u32 status)
{
	return find_status(status)->error;
}
