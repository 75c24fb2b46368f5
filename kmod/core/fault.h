/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Why a connection failed, in words for whoever has to mend it. */
#ifndef KRIO_CORE_FAULT_H
#define KRIO_CORE_FAULT_H

#include <krio_env.h>

#define KRIO_FAULT_LEN 512

struct krio_fault {
	const char *step;	/* what is being done, or NULL: it leads the text */
	int error;		/* 0, or a negative errno */
	char text[KRIO_FAULT_LEN];
};

static inline void krio_fault_clear(struct krio_fault *fault)
{
	fault->step = NULL;
	fault->error = 0;
	fault->text[0] = '\0';
}

/* Keeps the first fault, as later ones follow from it. */
__printf(3, 4)
void krio_fault_record(struct krio_fault *fault, int error, const char *format, ...);

/* The same as an expression whose value is @error, which is evaluated twice. */
#define krio_fault(fault, error, ...) (krio_fault_record(fault, error, __VA_ARGS__), (error))

/* Passes @from on to @fault, and returns its error. */
int krio_fault_from(struct krio_fault *fault, const struct krio_fault *from);

const char *krio_nvme_status_name(u32 status);
int krio_nvme_status_errno(u32 status);

#endif
