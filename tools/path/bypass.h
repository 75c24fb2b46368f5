/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the bypass path offers beyond path.h. */
#ifndef KRIO_BYPASS_H
#define KRIO_BYPASS_H

#include "path/path.h"

/*
 * Reads into @data @count times, untimed, each time with a new registration.
 * Sets *@windowed if each read also had a memory window bound and invalidated.
 */
int bypass_cycle_keys(struct session *session, void *data, u32 length, u32 count, bool *windowed);

#endif
