/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The parts of a file that a read would find without reaching the storage. */
#ifndef KRIO_SPARSE_H
#define KRIO_SPARSE_H

#include "path/path.h"

/* Returns an offset in the range that has no data behind it, or NO_OFFSET. */
u64 sparse_find(int fd, u64 start, u64 end);

#endif
