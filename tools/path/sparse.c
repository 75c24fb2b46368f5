// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "path/sparse.h"

#define EXTENT_BATCH 256

/* SEEK_HOLE misses these once their zeroes are in the page cache. */
static u64 find_unwritten(int fd, u64 start, u64 end)
{
	union {
		struct fiemap map;
		u8 room[sizeof(struct fiemap) + EXTENT_BATCH * sizeof(struct fiemap_extent)];
	} reply;
	struct fiemap *map = &reply.map;

	while (start < end) {
		*map = (struct fiemap){ .fm_start = start, .fm_length = end - start,
					.fm_flags = FIEMAP_FLAG_SYNC,
					.fm_extent_count = EXTENT_BATCH };
		if (ioctl(fd, FS_IOC_FIEMAP, map))
			break;
		for (u32 i = 0; i < map->fm_mapped_extents; i++) {
			const struct fiemap_extent *extent = &map->fm_extents[i];

			if (extent->fe_flags & FIEMAP_EXTENT_UNWRITTEN)
				return extent->fe_logical > start ? extent->fe_logical : start;
			start = extent->fe_logical + extent->fe_length;
		}
		if (map->fm_mapped_extents < EXTENT_BATCH || start <= map->fm_start)
			break;
	}
	return NO_OFFSET;
}

u64 sparse_find(int fd, u64 start, u64 end)
{
	off_t hole = lseek(fd, (off_t)start, SEEK_HOLE);
	struct stat about;

	if (hole >= 0 && (u64)hole < end)
		return hole;
	/* All that NFSv3 can tell. A tiny file may live in its inode. */
	if (!fstat(fd, &about) && !about.st_blocks && about.st_size > about.st_blksize)
		return start;
	return find_unwritten(fd, start, end);
}
