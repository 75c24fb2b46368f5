// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which interfaces have an RDMA device, for the message of a connection that found none. */
#include <glob.h>
#include <ifaddrs.h>
#include <netinet/in.h>

#include "limits/port.h"
#include "target/target.h"

#define DEVICES RDMA_CLASS "/"

static bool is_usable(const struct sockaddr *address)
{
	if (address && address->sa_family == AF_INET6)
		return !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)address)->sin6_addr);
	return address && address->sa_family == AF_INET;
}

/* @path is a link named after an interface, or a file that holds such a name. */
static bool names_interface(const char *path, const char *interface)
{
	if (strstr(path, "/device/net/"))
		return !strcmp(basename(path), interface);
	return !strcmp(sys_line("%s", path).s, interface);
}

static bool append_interface(const struct ifaddrs *interface, const glob_t *links, bool first)
{
	for (size_t i = 0; i < links->gl_pathc; i++) {
		const char *device = links->gl_pathv[i] + strlen(DEVICES);

		if (!names_interface(links->gl_pathv[i], interface->ifa_name))
			continue;
		fail_append("%s %s (%.*s, %s)",
			    first ? "; these interfaces have an RDMA device:" : ",",
			    interface->ifa_name, (int)strcspn(device, "/"), device,
			    address_host((const void *)interface->ifa_addr).s);
		return true;
	}
	return false;
}

void fail_append_rdma_interfaces(void)
{
	struct ifaddrs *all;
	bool any = false;
	glob_t links;

	if (getifaddrs(&all))
		return;
	glob(DEVICES "*/{device/net/*,parent,ports/*/gid_attrs/ndevs/{?,??}}", GLOB_BRACE, NULL,
	     &links);
	for (const struct ifaddrs *one = all; one; one = one->ifa_next)
		if (is_usable(one->ifa_addr))
			any |= append_interface(one, &links, !any);
	if (!any)
		fail_append("; no interface here has both an RDMA device and an IP address; see 'krio check'");
	globfree(&links);
	freeifaddrs(all);
}
