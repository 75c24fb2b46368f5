// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>

#include "limits/explain.h"

static const struct {
	const char *key;
	const char *title;
} flows[FLOWS] = {
	[FLOW_READ] = { "read", "reading" },
	[FLOW_WRITE] = { "write", "writing" },
	[FLOW_WRITE_SMALL] = { "write_small_completions", "writing with 64-byte completions" },
	[FLOW_BOTH] = { "both", "both at once, each way" },
};

static const char *bottleneck(struct ceiling ceiling)
{
	return ceiling.pcie_bound ? "PCIe" : "link";
}

static void PRINTF_LIKE(4, 5) add_step(struct table *table, const char *part, double rate,
				       const char *format, ...)
{
	char step[160];
	va_list args;

	va_start(args, format);
	vsnprintf(step, sizeof(step), format, args);
	va_end(args);
	table_cell(table, "%s", part);
	table_cell(table, "%.1f", rate / 1e9);
	table_cell(table, "%.2f", rate / 8e9);
	table_cell(table, "%.0f", rate / 8 / (1 << 20));
	table_cell(table, "%s", step);
}

static void add_link(struct table *table, const struct chain *chain)
{
	const struct link *link = &chain->link;

	add_step(table, link->name, link->signalled, "signalled");
	add_step(table, "", link->data, "after %s", link->encoding);
	add_step(table, "", link_payload_rate(link), "in packets of %u%s + %u bytes", link->mtu,
		 chain->mtu_assumed ? " (assumed)" : "", link_packet_overhead(link));
}

static void add_pcie(struct table *table, const struct chain *chain)
{
	u32 completion = pcie_completion_overhead(chain->pcie);
	char name[48];

	snprintf(name, sizeof(name), "PCIe %s", pcie_name(chain->pcie).s);
	add_step(table, name, pcie_signalled(chain->pcie), "signalled");
	add_step(table, "", pcie_data(chain->pcie), "after %s", pcie_encoding(chain->pcie));
	add_step(table, "", chain_pcie_rate(chain, FLOW_READ),
		 "the card writes memory: %u%s + %u bytes", chain->payload,
		 chain->payload_assumed ? " (assumed)" : "", pcie_request_overhead(chain->pcie));
	add_step(table, "", chain_pcie_rate(chain, FLOW_WRITE),
		 "the card reads memory: at best %u + %u bytes",
		 chain->payload < chain->request ? chain->payload : chain->request, completion);
	add_step(table, "", chain_pcie_rate(chain, FLOW_WRITE_SMALL),
		 "the card reads memory: at worst %u + %u bytes", PCIE_SMALL_COMPLETION,
		 completion);
	add_step(table, "", chain_pcie_rate(chain, FLOW_BOTH),
		 "both, with a request for each %u bytes read", chain->request);
}

static double share_of(const struct chain *chain, double measured, enum flow flow)
{
	return measured / chain_ceiling(chain, flow).rate / (flow == FLOW_BOTH ? 2 : 1);
}

static void print_judgement(const struct chain *chain, double measured)
{
	enum flow flow;
	enum plausibility verdict = chain_judge(chain, measured, &flow);

	printf("\nThe measured %.1f Gb/s is %.0f%% of the ceiling for %s: ", measured / 1e9,
	       100 * share_of(chain, measured, flow),
	       flow == FLOW_BOTH ? "both directions together" : flows[flow].title);
	if (verdict == RATE_PLAUSIBLE)
		printf("plausible, and %s-bound.\n", bottleneck(chain_ceiling(chain, flow)));
	else if (verdict == RATE_LOW)
		puts("low.\nLook at the server, the fabric, the record size and the depth, and run 'krio check'.");
	else if (verdict == RATE_TWO_WAY)
		puts("impossible in one direction.");
	else
		puts("impossible.\nCheck its unit, and whether a cache or a second port served it.");
}

int chain_print(const struct chain *chain, double measured)
{
	struct table table;
	int status;

	TABLE_START(&table, "PART", ">Gb/s", ">GB/s", ">MiB/s", "STEP");
	if (chain->link.data)
		add_link(&table, chain);
	if (chain->pcie.gen)
		add_pcie(&table, chain);
	for (enum flow flow = 0; flow < FLOWS; flow++) {
		struct ceiling ceiling = chain_ceiling(chain, flow);

		if (flow != FLOW_WRITE_SMALL || ceiling.pcie_bound)
			add_step(&table, flow ? "" : "Ceiling", ceiling.rate, "%s: %s-bound",
				 flows[flow].title, bottleneck(ceiling));
	}
	status = table_print(&table);
	if (!chain->link.data || !chain->pcie.gen)
		printf("The %s is not known, and may allow less; name it with --%s.\n",
		       chain->pcie.gen ? "link" : "PCIe slot", chain->pcie.gen ? "link" : "pcie");
	if (measured)
		print_judgement(chain, measured);
	return status;
}

static void link_to_json(const struct chain *chain, json_object *object)
{
	json_put_string(object, "name", chain->link.name);
	json_put_string(object, "encoding", chain->link.encoding);
	json_put_u64(object, "mtu", chain->link.mtu);
	json_put_bool(object, "mtu_assumed", chain->mtu_assumed);
	json_put_u64(object, "packet_overhead", link_packet_overhead(&chain->link));
	json_put_double(object, "signalled_gbps", chain->link.signalled / 1e9);
	json_put_double(object, "data_gbps", chain->link.data / 1e9);
	json_put_double(object, "payload_gbps", link_payload_rate(&chain->link) / 1e9);
}

static void pcie_to_json(const struct chain *chain, json_object *object)
{
	json_object *payload;

	json_put_string(object, "name", pcie_name(chain->pcie).s);
	json_put_string(object, "encoding", pcie_encoding(chain->pcie));
	json_put_u64(object, "mps", chain->payload);
	json_put_bool(object, "mps_assumed", chain->payload_assumed);
	json_put_u64(object, "mrrs", chain->request);
	json_put_double(object, "signalled_gbps", pcie_signalled(chain->pcie) / 1e9);
	json_put_double(object, "data_gbps", pcie_data(chain->pcie) / 1e9);
	payload = json_put_object(object, "payload_gbps");
	for (enum flow flow = 0; flow < FLOWS; flow++)
		json_put_double(payload, flows[flow].key, chain_pcie_rate(chain, flow) / 1e9);
}

static void judgement_to_json(const struct chain *chain, double measured, json_object *object)
{
	static const char *const verdicts[] = { "low", "plausible", "two-way", "impossible" };
	enum flow flow;

	json_put_double(object, "gbps", measured / 1e9);
	json_put_string(object, "verdict", verdicts[chain_judge(chain, measured, &flow)]);
	json_put_string(object, "against", flows[flow].key);
	json_put_double(object, "share", share_of(chain, measured, flow));
	json_put_string(object, "bottleneck", bottleneck(chain_ceiling(chain, flow)));
}

void chain_to_json(const struct chain *chain, double measured, json_object *object)
{
	json_object *ceilings;

	json_put_string(object, "link", NULL);
	json_put_string(object, "pcie", NULL);
	json_put_string(object, "ceilings", NULL);
	if (chain->link.data)
		link_to_json(chain, json_put_object(object, "link"));
	if (chain->pcie.gen)
		pcie_to_json(chain, json_put_object(object, "pcie"));
	if (!chain_ceiling(chain, FLOW_READ).rate)
		return;
	ceilings = json_put_object(object, "ceilings");
	for (enum flow flow = 0; flow < FLOWS; flow++) {
		json_object *entry = json_put_object(ceilings, flows[flow].key);
		struct ceiling ceiling = chain_ceiling(chain, flow);

		json_put_double(entry, "gbps", ceiling.rate / 1e9);
		json_put_string(entry, "bottleneck", bottleneck(ceiling));
	}
	if (measured)
		judgement_to_json(chain, measured, json_put_object(object, "measured"));
}
