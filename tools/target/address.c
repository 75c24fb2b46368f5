// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdint.h>

#include "base/fail.h"
#include "base/units.h"
#include "target/target.h"

/* Cuts @text in place into a host and a port, which may be NULL. */
static int split_port(char *text, char **host, char **port)
{
	char *end = strchr(text, ']'), *colon = strchr(text, ':');

	*host = text;
	*port = NULL;
	if (text[0] == '[') {
		if (!end || (end[1] && end[1] != ':'))
			return fail(STATUS_MISUSE,
				    "'%s' is not an address; use a form like [fd00::1]:4420", text);
		*host = text + 1;
		*end = '\0';
		*port = end[1] ? end + 2 : NULL;
	} else if (colon && colon == strrchr(text, ':')) {
		*colon = '\0';
		*port = colon + 1;
	}
	return 0;
}

/* The resolver would take 10.1 for 10.0.0.1, and 010.0.0.1 for 8.0.0.1. */
static bool is_mistyped_ipv4(const char *host)
{
	struct in_addr ipv4;

	return !host[strspn(host, "0123456789.")] && inet_pton(AF_INET, host, &ipv4) != 1;
}

static int look_up(const char *host, u16 port, struct sockaddr_storage *address)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *found;
	char service[8];
	int error;

	if (!host[0])
		return fail(STATUS_MISUSE, "an address is empty; give a host name, IPv4 or [IPv6]");
	if (strchr(host, ':'))
		hints.ai_flags |= AI_NUMERICHOST;
	snprintf(service, sizeof(service), "%u", port);
	error = is_mistyped_ipv4(host) ? EAI_FAMILY : getaddrinfo(host, service, &hints, &found);
	if (error && (error == EAI_FAMILY || strchr(host, ':')))
		return fail(STATUS_MISUSE,
			    "'%s' is not an address; use a form like 192.0.2.1 or [fd00::1]", host);
	if (error)
		return fail(STATUS_CANNOT,
			    "could not look up the host '%s': %s; check the name, or give its address",
			    host, gai_strerror(error));
	memset(address, 0, sizeof(*address));
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

int address_resolve(const char *text, u16 default_port, struct sockaddr_storage *address)
{
	char copy[NI_MAXHOST], *host, *port;
	u64 number = default_port;
	int status;

	if (!text_trim(text, copy, sizeof(copy)))
		return fail(STATUS_MISUSE, "the address '%.40s...' is too long", text);
	status = split_port(copy, &host, &port);
	if (status)
		return status;
	if (port && parse_integer(port, 1, UINT16_MAX, &number)) {
		fail_prefix("the port of %s: ", host);
		return STATUS_MISUSE;
	}
	return look_up(host, (u16)number, address);
}

static struct address_text numeric_host(const struct sockaddr *address)
{
	struct address_text text = { };

	if (getnameinfo(address, sizeof(struct sockaddr_storage), text.s, KRIO_ADDRESS_LEN + 1,
			NULL, 0, NI_NUMERICHOST))
		text.s[0] = '\0';
	return text;
}

struct address_text address_host(const struct sockaddr_storage *address)
{
	return numeric_host((const struct sockaddr *)address);
}

struct address_text address_format(const struct sockaddr_storage *address)
{
	struct address_text text;

	snprintf(text.s, sizeof(text.s), address->ss_family == AF_INET6 ? "[%.63s]:%u" : "%.63s:%u",
		 address_host(address).s, address_port(address));
	return text;
}

u16 address_port(const struct sockaddr_storage *address)
{
	if (address->ss_family == AF_INET6)
		return ntohs(((const struct sockaddr_in6 *)address)->sin6_port);
	return ntohs(((const struct sockaddr_in *)address)->sin_port);
}

static bool same_host(const struct sockaddr *local, const struct sockaddr_storage *address)
{
	return local && !strcmp(numeric_host(local).s, address_host(address).s);
}

bool address_is_local(const struct sockaddr_storage *address)
{
	struct ifaddrs *all;
	bool local = false;

	if (!address->ss_family || getifaddrs(&all))
		return false;
	for (const struct ifaddrs *one = all; one; one = one->ifa_next)
		local = local || same_host(one->ifa_addr, address);
	freeifaddrs(all);
	return local;
}
