// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdint.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/units.h"
#include "core/mem.h"
#include "core/nvme.h"
#include "target/target.h"

#define PLACEHOLDER	"{host}"
#define LETTERS		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

int expand_host(const char *text, char *out, size_t size)
{
	struct utsname host;
	size_t used = 0;

	uname(&host);
	for (const char *c = text; *c;) {
		bool here = !strncasecmp(c, PLACEHOLDER, strlen(PLACEHOLDER));
		size_t length = here ? strcspn(host.nodename, ".") : 1;

		if (length >= size - used)
			return fail(STATUS_MISUSE, "'%.40s...' is longer than %zu bytes", text,
				    size - 1);
		memcpy(out + used, here ? host.nodename : c, length);
		used += length;
		c += here ? strlen(PLACEHOLDER) : 1;
	}
	out[used] = '\0';
	return 0;
}

static int parse_rail(const char *text, u16 default_port, struct target *target)
{
	if (target->rail_count == KRIO_MAX_RAILS)
		return fail(STATUS_MISUSE, "a target may have at most %d addresses",
			    KRIO_MAX_RAILS);
	/* In fd00::1:4420 the last part could be the port. */
	if (!strchr(text, '[') && strchr(text, ':') != strrchr(text, ':'))
		return fail(STATUS_MISUSE,
			    "'%s' has several colons; put an IPv6 address in brackets, as in [fd00::1]:4420",
			    text);
	return address_resolve(text, default_port, &target->rails[target->rail_count++].address);
}

/* @path is NQN[/NSID]. An NQN may itself hold slashes. */
static int parse_namespace(char *path, struct target *target)
{
	char *last = strrchr(path, '/');
	u64 nsid = 0;

	if (last && !last[1]) {
		*last = '\0';
		last = strrchr(path, '/');
	}
	if (last && !last[1 + strspn(last + 1, "0123456789")]) {
		if (parse_integer(last + 1, 1, UINT32_MAX - 1, &nsid)) {
			fail_prefix("the namespace id: ");
			return STATUS_MISUSE;
		}
		*last = '\0';
	}
	target->nsid = (u32)nsid;
	return nqn_parse(path, target->nqn);
}

static int parse_sources(const char *text, struct target *target)
{
	char copy[sizeof(target->text)], *rest = copy;
	int status = expand_host(text, copy, sizeof(copy));
	u32 count = 0;

	for (; !status && rest && count < target->rail_count; count++) {
		struct target_rail *rail = &target->rails[count];

		status = address_resolve(strsep(&rest, ","), 0, &rail->source);
		if (!status && rail->source.ss_family != rail->address.ss_family)
			status = fail(STATUS_MISUSE, "%s cannot reach %s; use IPv4 or IPv6 for both",
				      address_host(&rail->source).s, address_host(&rail->address).s);
	}
	if (!status && (rest || count < target->rail_count))
		status = fail(STATUS_MISUSE, "give one address for each of the target's; it has %u",
			      target->rail_count);
	if (status)
		fail_prefix("--source: ");
	return status;
}

/* @rest follows the scheme. */
static int parse_url(char *rest, struct connect_options *options, struct target *target)
{
	bool nvme = target->kind == TARGET_NVME;
	char *rails = strsep(&rest, "/");
	int status = 0;

	if (rest && *rest && !nvme)
		return fail(STATUS_MISUSE, "a memory server has no '/%s'; use mem://ADDR[:PORT]",
			    rest);
	if (rest)
		status = parse_namespace(rest, target);
	while (!status && rails)
		status = parse_rail(strsep(&rails, ","), nvme ? KRIO_NVME_PORT : KRIO_MEM_PORT,
				    target);
	if (!status && options->source)
		status = parse_sources(options->source, target);
	return status ? status : identity_resolve(options);
}

static int parse_connection(const char *name, struct target *target)
{
	if (!name[0] || strlen(name) > KRIO_NAME_LEN || strchr(name, '/'))
		return fail(STATUS_MISUSE, "'%s' is not a connection; 'krio show' lists them",
			    target->text);
	target->kind = TARGET_CONNECTION;
	TEXT_COPY(target->name, name);
	return 0;
}

static int parse_local(struct target *target)
{
	const char *text = target->text;
	char node[sizeof(NODE_FOLDER) + sizeof(target->text)];

	if (!strncmp(text, NODE_FOLDER, strlen(NODE_FOLDER)))
		return parse_connection(text + strlen(NODE_FOLDER), target);
	target->kind = TARGET_FILE;
	snprintf(node, sizeof(node), NODE_FOLDER "%s", text);
	if (strchr(text, '/') || text[0] == '.' || access(node, F_OK))
		return 0;
	if (!access(text, F_OK))
		return fail(STATUS_MISUSE, "'%s' is both a connection and a file; write %s or ./%s",
			    text, node, text);
	return parse_connection(text, target);
}

int target_resolve(const char *text, struct connect_options *options, struct target *target)
{
	char url[sizeof(target->text)];
	size_t scheme;
	int status;

	memset(target, 0, sizeof(*target));
	status = expand_host(text, target->text, sizeof(target->text));
	if (status)
		return status;
	if (!text_trim(target->text, url, sizeof(url)) || !url[0])
		return fail(STATUS_MISUSE,
			    "the target is empty; give nvme://ADDR, mem://ADDR, a connection or a file");
	scheme = strspn(url, LETTERS "+-");
	if (strncmp(url + scheme, "://", 3))
		return parse_local(target);
	memcpy(target->text, url, strlen(url) + 1);
	url[scheme] = '\0';
	if (strcasecmp(url, "nvme") && strcasecmp(url, "mem"))
		return fail(STATUS_MISUSE, "'%s://' is not a kind of target; use nvme:// or mem://",
			    url);
	target->kind = strcasecmp(url, "nvme") ? TARGET_MEM : TARGET_NVME;
	return parse_url(url + scheme + 3, options, target);
}
