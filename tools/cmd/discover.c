// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "base/output.h"
#include "commands.h"
#include "core/text.h"
#include "verbs/association.h"

/* An entry of the log, as text that is safe to print. */
struct listing {
	const char *transport;
	const char *kind;
	char address[257];
	char port[33];
	char nqn[257];
	char target[600];	/* empty unless krio can connect to it */
};

static void read_entry(const struct krio_nvme_discovery_entry *entry, struct listing *out)
{
	static const char *const transports[] = { "other", "rdma", "fc", "tcp" };
	static const char *const kinds[] = { "other", "referral", "storage", "discovery" };
	bool ipv6;

	out->transport = transports[entry->transport < ARRAY_SIZE(transports) ? entry->transport : 0];
	out->kind = kinds[entry->subtype < ARRAY_SIZE(kinds) ? entry->subtype : 0];
	krio_copy_text(out->address, entry->address, sizeof(entry->address));
	krio_copy_text(out->port, entry->service, sizeof(entry->service));
	krio_copy_text(out->nqn, entry->nqn, sizeof(entry->nqn));
	ipv6 = strchr(out->address, ':');
	out->target[0] = '\0';
	if (entry->transport == KRIO_NVME_TRANSPORT_RDMA && entry->subtype == KRIO_NVME_SUBTYPE_NVM)
		snprintf(out->target, sizeof(out->target), "nvme://%s%s%s:%s/%s", ipv6 ? "[" : "",
			 out->address, ipv6 ? "]" : "", out->port, out->nqn);
}

static int print_json(const struct krio_discovery *discovery)
{
	json_object *root = json_object_new_object(), *entries = json_put_array(root, "entries");

	for (u32 i = 0; i < discovery->entries; i++) {
		json_object *entry = json_append_object(entries);
		struct listing listing;

		read_entry(&discovery->log[i], &listing);
		json_put_string(entry, "kind", listing.kind);
		json_put_string(entry, "transport", listing.transport);
		json_put_string(entry, "address", listing.address);
		json_put_string(entry, "port", listing.port);
		json_put_string(entry, "nqn", listing.nqn);
		json_put_string(entry, "target", listing.target[0] ? listing.target : NULL);
	}
	return json_print(root);
}

static int print_table(const struct krio_discovery *discovery, const char *host_nqn)
{
	struct table table;

	TABLE_START(&table, "KIND", "TRANSPORT", "TARGET");
	for (u32 i = 0; i < discovery->entries; i++) {
		struct listing listing;

		read_entry(&discovery->log[i], &listing);
		table_cell(&table, "%s", listing.kind);
		table_cell(&table, "%s", listing.transport);
		if (listing.target[0])
			table_cell(&table, "%s", listing.target);
		else
			table_cell(&table, "%s port %s, %s", listing.address, listing.port, listing.nqn);
	}
	if (!discovery->nqn[0][0])
		notice("the server offers no storage over RDMA to host %s", host_nqn);
	return table_print(&table);
}

static int discover(const struct target *target, const struct connect_options *options, bool json)
{
	struct krio_discovery discovery;
	int status = discovery_read(target, options, &discovery);

	if (!status)
		status = json ? print_json(&discovery) : print_table(&discovery, options->host_nqn);
	free(discovery.log);
	return status;
}

static int run_discover(const struct command *command, int argc, char **argv)
{
	struct connect_options options = CONNECT_OPTIONS_DEFAULT;
	const struct cli_group groups[] = { { route_option_table, &options }, { } };
	struct cli_args args;
	struct target target;
	char url[sizeof(target.text)];
	int status = cli_parse(command, argc, argv, groups, &args);

	if (!status)
		status = cli_expect(command, &args, 1, 1);
	if (status)
		return status;
	snprintf(url, sizeof(url), "%s%s", strstr(args.words[0], "://") ? "" : "nvme://",
		 args.words[0] + strspn(args.words[0], " \t"));
	status = target_resolve(url, &options, &target);
	if (!status && (target.kind != TARGET_NVME || target.nqn[0] || target.rail_count > 1))
		return fail(STATUS_MISUSE, "'%s' is not one address of an NVMe server", args.words[0]);
	return status ? status : discover(&target, &options, args.json);
}

const struct command discover_command = {
	.name = "discover",
	.usage = "ADDR[:PORT]",
	.summary = "List what an NVMe server offers this host",
	.run = run_discover,
};
