// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/units.h"
#include "fleet/stack.h"

#define LONG_TRAIT 60

const char *const trait_names[TRAITS] = {
	"kernel", "ofed", "rdma-core", "krio", "driver", "firmware", "board id", "cpu", "governor",
	"idle states", "mitigations", "iommu", "ceiling", "mtu", "relaxed ordering", "server",
	"target", "range", "cpus",
};

static bool has_item(const char *list, const char *item, size_t length)
{
	for (; *list; list += strspn(list, ",;| ")) {
		size_t span = strcspn(list, ",;|");

		if (span == length && !memcmp(list, item, length))
			return true;
		list += span;
	}
	return false;
}

static void add_item(struct trait_text *list, const char *item, size_t length)
{
	size_t used = strlen(list->s);

	if (length && !has_item(list->s, item, length))
		snprintf(list->s + used, sizeof(list->s) - used, "%s%.*s", used ? ", " : "",
			 (int)length, item);
}

static bool uses_device(const struct result *result, const char *device)
{
	if (!result || !result->rails.count)
		return true;
	for_each_item(rail, &result->rails)
		if (!strcmp(rail->device, device))
			return true;
	return false;
}

static void list_devices(const struct run *run, enum trait trait, struct trait_text *text)
{
	for_each_item(device, &run->set->host.devices) {
		const char *value = trait == TRAIT_DRIVER ? device->driver :
				    trait == TRAIT_FIRMWARE ? device->fw_ver : device->board_id;

		if (uses_device(run->result, device->name))
			add_item(text, value, strlen(value));
	}
}

static void describe_result(const struct result *result, enum trait trait, struct trait_text *text)
{
	char *out = text->s;

	if (trait == TRAIT_CEILING && result->ceiling.bytes_per_second > 0)
		sprintf(out, "%s (%s)", format_bandwidth(result->ceiling.bytes_per_second).s,
			result->ceiling.bottleneck);
	else if (trait == TRAIT_CEILING && result->soft)
		TEXT_COPY(text->s, "a software device");
	else if (trait == TRAIT_MTU && result->rails.count)
		TEXT_COPY(text->s,
			  format_mtu(result->rails.items->mtu, result->rails.items->server_mtu).s);
	else if (trait == TRAIT_ORDERING)
		TEXT_COPY(text->s, result->relaxed_ordering ? "on" : "off");
	else if (trait == TRAIT_SERVER && result->server.model[0])
		sprintf(out, "%s %s", result->server.model, result->server.firmware);
	else if (trait == TRAIT_TARGET)
		TEXT_COPY(text->s, result->target);
	else if (trait == TRAIT_RANGE && result->workload.size)
		sprintf(out, "%s from %s", format_size(result->workload.size).s,
			format_size(result->workload.offset).s);
	else if (trait == TRAIT_CPUS)
		TEXT_COPY(text->s, result->workload.cpus);
}

struct trait_text trait_of(const struct run *run, enum trait trait)
{
	const struct host_info *host = &run->set->host;
	const char *const plain[TRAITS] = {
		[TRAIT_KERNEL] = host->kernel,
		[TRAIT_OFED] = host->ofed,
		[TRAIT_RDMA_CORE] = host->rdma_core,
		[TRAIT_KRIO] = run->set->version,
		[TRAIT_CPU] = host->cpu,
		[TRAIT_GOVERNOR] = host->governor,
		[TRAIT_IDLE_STATES] = host->idle_states,
		[TRAIT_MITIGATIONS] = host->mitigations,
		[TRAIT_IOMMU] = host->iommu,
	};
	struct trait_text text = { };

	if (plain[trait])
		snprintf(text.s, sizeof(text.s), "%s", plain[trait]);
	else if (trait < TRAITS_OF_HOST)
		list_devices(run, trait, &text);
	else
		describe_result(run->result, trait, &text);
	if (!text.s[0])
		TEXT_COPY(text.s, "none");
	return text;
}

static struct trait_text without(const char *list, const char *other)
{
	struct trait_text rest = { };

	for (; *list; list += strspn(list, ",;| ")) {
		size_t length = strcspn(list, ",;|");

		if (!has_item(other, list, length))
			add_item(&rest, list, length);
		list += length;
	}
	if (!rest.s[0])
		TEXT_COPY(rest.s, "none");
	return rest;
}

void trait_trim(struct trait_text *a, struct trait_text *b)
{
	struct trait_text only_a = without(a->s, b->s), only_b = without(b->s, a->s);

	if (strlen(a->s) + strlen(b->s) > 2 * LONG_TRAIT && strcmp(only_a.s, only_b.s)) {
		*a = only_a;
		*b = only_b;
	}
}
