/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the engine in kmod/core needs from its surroundings: here, from libc. */
#ifndef KRIO_ENV_H
#define KRIO_ENV_H

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <krio_ioctl.h>
#include <krio_netlink.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define cpu_to_le16 htole16
#define cpu_to_le32 htole32
#define cpu_to_le64 htole64
#define le16_to_cpu le16toh
#define le32_to_cpu le32toh
#define le64_to_cpu le64toh

#define __printf(text, args)	__attribute__((format(printf, text, args)))
#define fallthrough		__attribute__((__fallthrough__))
#define likely(x)		__builtin_expect(!!(x), 1)
#define unlikely(x)		__builtin_expect(!!(x), 0)
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))

#define READ_ONCE(x)			__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value)		__atomic_store_n(&(x), value, __ATOMIC_RELAXED)
#define krio_load_acquire(ptr)		__atomic_load_n(ptr, __ATOMIC_ACQUIRE)
#define krio_store_release(ptr, value)	__atomic_store_n(ptr, value, __ATOMIC_RELEASE)

/* Between long computations. A process is preempted without asking. */
static inline void krio_yield(void)
{
}

#endif
