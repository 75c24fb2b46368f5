// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Handshakes, bring-up, discovery and keep-alives, against the model controller. */
#include "unit.h"

#include "../model/association.h"
#include "core/mem.h"

static struct association a;
static struct krio_link link;

static u64 smaller(u64 x, u64 y)
{
	return x < y ? x : y;
}

static int bring_up(void)
{
	return association_task(&a, KRIO_CTRL_BRING_UP);
}

static void check_fault(int got, int error, const char *text)
{
	CHECK_HAS(a.fault.text, text);
	CHECK_EQ(got, error);
}

/* With @change made to a good server, @call must fail with @error and say @text. */
#define REFUSED(change, call, error, text) \
	(association_init(&a), (change), check_fault(call, error, text))

TEST(limits_are_the_lower_of_both_ends)
{
	for (int round = 0; round < 2000; round++) {
		u64 entries = 1 + unit_below(2000), maxcmd = unit_below(2000), page = unit_below(5);
		u64 sq = unit_below(300), cq = unit_below(300), mdts = unit_below(24);
		u64 capsule = unit_below(2000), granule = 100 * unit_below(100);

		association_init(&a);
		a.config.queues = 1 + unit_below(KRIO_MAX_QUEUES);
		a.config.queue_depth = 1 + unit_below(KRIO_MAX_SLOTS);
		a.model.result[STEP_CAPABILITIES] = page << 48 | 1 << 16 | entries;
		a.model.result[STEP_QUEUES] = cq << 16 | sq;
		a.model.id.maxcmd = htole16(maxcmd);
		a.model.id.mdts = mdts;
		a.model.id.ioccsz = htole32(4 + capsule);
		a.model.id.icdoff = htole16(!unit_below(8));
		a.model.id.kas = htole16(granule / 100);
		a.model.slow_polls = unit_below(4);
		CHECK_EQ(bring_up(), 0);
		CHECK_EQ(a.model.slow_polls, 0);
		CHECK_EQ(a.ctrl.queues, smaller(a.config.queues, smaller(sq, cq) + 1));
		CHECK_EQ(a.ctrl.queue_depth,
			 smaller(a.config.queue_depth, smaller(entries, maxcmd ?: entries)));
		CHECK_EQ(a.ctrl.max_transfer,
			 smaller(KRIO_MAX_TRANSFER, mdts ? 4096ULL << (page + mdts) : ~0U));
		CHECK_EQ(a.ctrl.max_in_capsule, a.model.id.icdoff ? 0 :
			 smaller(16 * capsule, 16384));
		CHECK(a.ctrl.keep_alive_ms - a.config.keep_alive_ms < (granule ?: 1));
		CHECK(!granule || !(a.ctrl.keep_alive_ms % granule));
		CHECK_EQ(NVME_CC_MPS(a.model.configuration), page);
	}
}

TEST(any_good_namespace)
{
	for (int round = 0; round < 2000; round++) {
		u32 nsid = 1 + unit_below(~0U - 1), format = unit_below(64);
		u32 shift = 9 + unit_below(4);
		u64 blocks = 1 + unit_below(1ULL << 50);

		association_init(&a);
		a.config.nsid = unit_below(2) ? nsid : 0;
		a.model.list[0] = htole32(nsid);
		a.model.ns = (struct nvme_id_ns){
			.nsze = htole64(blocks),
			.nlbaf = format + unit_below(64 - format),
			.flbas = (format & 0xf) | (format >> 4) << 5,
		};
		a.model.ns.lbaf[format].ds = shift;
		link.wire.can_gather = unit_below(2);
		a.model.id.ioccsz = htole32(260);
		CHECK_EQ(bring_up(), 0);
		CHECK_EQ(a.asked[STEP_LIST], !a.config.nsid);
		CHECK_EQ(a.ctrl.identity.size, blocks << shift);
		krio_ctrl_format(&a.ctrl, &a.ctrl.identity, &link);
		CHECK(link.format.nsid == nsid && link.format.block_shift == shift);
		CHECK_EQ(link.format.max_in_capsule, link.wire.can_gather ? 4096 : 0);
	}
}

TEST(what_the_server_is_told)
{
	struct krio_raw raw;

	association_init(&a);
	CHECK_EQ(bring_up(), 0);
	CHECK_STR(a.model.host.hostnqn, a.config.host_nqn);
	CHECK_STR(a.model.host.subsysnqn, MODEL_NQN);
	CHECK(!memcmp(a.model.host.hostid, a.config.host_id, 16));
	CHECK_EQ(le16toh(a.model.host.cntlid), 0xffff);
	CHECK_EQ(a.model.keep_alive_ms, a.config.keep_alive_ms);
	CHECK(NVME_CC_IOSQES(a.model.configuration) == 6 &&
	      NVME_CC_IOCQES(a.model.configuration) == 4);

	krio_ctrl_encode_connect(&a.ctrl, 3, 100, &raw);
	association_execute(&a, &raw, true);
	CHECK_EQ(le64toh(raw.command.dw10), 100ULL << 32 | 3 << 16);
	CHECK_EQ(le16toh(((struct nvmf_connect_data *)a.ctrl.out.data)->cntlid), 7);
	CHECK_EQ(association_task(&a, KRIO_CTRL_SHUT_DOWN), 0);
	CHECK_EQ(NVME_CC_SHN(a.model.configuration), NVME_CC_SHN_NORMAL);
}

TEST(text_is_trimmed_and_tamed)
{
	association_init(&a);
	memcpy(a.model.id.mn, "\033[2J\n\xff", 6);
	CHECK_EQ(bring_up(), 0);
	CHECK_STR(a.ctrl.identity.serial, "SERIAL");
	CHECK_STR(a.ctrl.identity.model, "?[2J??l");
	CHECK_STR(a.ctrl.identity.firmware, "12345678");
}

TEST(bad_controllers)
{
	struct model *m = &a.model;

	REFUSED(m->status[STEP_CONNECT] = 0x184, bring_up(), -EACCES,
		"connecting the admin queue: the server does not admit host nqn.2026-01.test:host");
	REFUSED((m->status[STEP_CONNECT] = 0x182, m->result[STEP_CONNECT] = 1 << 16 | 256),
		bring_up(), -ENOENT, "no subsystem " MODEL_NQN);
	REFUSED(m->result[STEP_CONNECT] |= 1 << 17, bring_up(), -EOPNOTSUPP, "authentication");
	REFUSED(m->result[STEP_CAPABILITIES] = 0, bring_up(), -EPROTO, "hold no command");
	REFUSED(m->result[STEP_STATUS] = 3, bring_up(), -EIO, "fatal error");
	REFUSED(m->slow_polls = ~0U, bring_up(), -ETIMEDOUT, "to be ready: still not done");
	REFUSED(m->id.cntlid = htole16(8), bring_up(), -EPROTO, "controller 7 now calls itself 8");
	REFUSED(m->id.sgls = htole32(1), bring_up(), -EPROTO, "no keyed SGLs");
}

TEST(bad_namespaces)
{
	struct model *m = &a.model;

	REFUSED(m->list[0] = 0, bring_up(), -ENXIO,
		"listing the namespaces: the subsystem has none");
	REFUSED(m->list[0] = ~0U, bring_up(), -ENXIO, "has none");
	REFUSED(m->list[1] = htole32(5), bring_up(), -ENOTUNIQ, "several (1, 5)");
	REFUSED(a.config.nsid = 2, bring_up(), -ENXIO, "has no namespace 2");
	REFUSED(m->ns.nsze = 0, bring_up(), -ENXIO, "has no namespace 1");
	REFUSED(m->ns.nsze = htole64(1ULL << 54), bring_up(), -EPROTO, "claims");
	REFUSED(m->ns.flbas = 1, bring_up(), -EPROTO, "block format 1 of 1");
	REFUSED(m->ns.lbaf[0].ds = 8, bring_up(), -EOPNOTSUPP, "2^8 bytes");
	REFUSED(m->ns.lbaf[0].ds = 13, bring_up(), -EOPNOTSUPP, "2^13 bytes");
	REFUSED(m->ns.lbaf[0].ms = htole16(8), bring_up(), -EOPNOTSUPP, "metadata");
	REFUSED(m->ns.nsattr = a.config.writable = true, bring_up(), -EROFS, "write-protected");
	REFUSED(memcpy(m->descriptors + 20, "\4\1\0\0\2", 5), bring_up(), -EOPNOTSUPP, "set 2");
}

TEST(only_optional_commands_may_be_refused)
{
	for (enum model_step step = 0; step < STEP_KEEP_ALIVE; step++) {
		bool optional = step == STEP_DESCRIPTORS || step == STEP_ANA;

		association_init(&a);
		a.model.status[step] = NVME_SC_INVALID_FIELD;
		check_fault(association_discover(&a) ?: bring_up(), optional ? 0 : -EIO,
			    optional ? "" : ": the server refused: invalid field");
		CHECK_EQ(a.asked[step], 1);
	}
}

static void check_keep_alive(int error, const char *text)
{
	struct krio_identity before = a.ctrl.identity;

	CHECK_EQ(association_task(&a, KRIO_CTRL_KEEP_ALIVE), 0);
	CHECK(a.asked[STEP_KEEP_ALIVE]);
	check_fault(krio_ctrl_check_storage(&a.ctrl, &before, &a.fault), error, text);
	krio_fault_clear(&a.fault);
}

TEST(a_keep_alive_sees_other_storage)
{
	association_init(&a);
	CHECK_EQ(bring_up(), 0);
	check_keep_alive(0, "");
	a.model.descriptors[19] = 1;
	check_keep_alive(-ESTALE, "identifier differs");
	a.model.ns.nguid[15] = 1;
	check_keep_alive(-ESTALE, "identifier differs");
	a.model.ns.eui64[7] = 1;
	check_keep_alive(-ESTALE, "identifier differs");
	a.model.ns.nsze = htole64(8);
	check_keep_alive(-ESTALE, "has 4096 in blocks of 512");
	a.model.ns.nsze = htole64(1);
	a.model.ns.lbaf[0].ds = 12;
	check_keep_alive(-ESTALE, "has 4096 in blocks of 4096");
}

TEST(the_ana_state_is_that_of_the_namespace)
{
	association_init(&a);
	((struct nvme_ana_log *)a.model.ana)->ngrps = htole16(0xffff);
	a.model.ns.anagrpid = htole32(9);
	model_ana_group(&a.model, 126)->grpid = htole32(9);
	CHECK_EQ(bring_up(), 0);
	for (u8 state = 1; state <= NVME_ANA_STATE_CHANGE; state++) {
		model_ana_group(&a.model, 126)->state = state;
		check_keep_alive(state < NVME_ANA_STATE_INACCESSIBLE ? 0 : -EHOSTDOWN, "");
	}
}

TEST(discovery_reads_every_entry)
{
	static struct krio_nvme_discovery_entry log[KRIO_MAX_DISCOVERY_ENTRIES];

	for (u32 round = 0; round < 40; round++) {
		u32 count = round ? round : KRIO_MAX_DISCOVERY_ENTRIES;

		association_init(&a);
		memset(log, 0, sizeof(log));
		a.ctrl.discovery.log = log;
		a.model.entries = count;
		a.model.log_changes = round % 4;
		a.model.entry.trtype = round % 3 ? NVMF_TRTYPE_RDMA : NVMF_TRTYPE_TCP;
		a.model.entry.subtype = round % 3 == 1 ? NVME_NQN_DISC : NVME_NQN_NVME;
		if (round % 3 != 2)
			strcpy(a.model.entry.subnqn, "another");
		CHECK_EQ(association_discover(&a), 0);
		CHECK_EQ(a.model.log_changes, 0);
		CHECK_STR(a.model.host.subsysnqn, NVME_DISC_SUBSYS_NAME);
		CHECK_STR(a.config.subsys_nqn, MODEL_NQN);
		for (u32 i = 0; i < count; i++)
			CHECK_STR(log[i].nqn, i + 1 < count ? a.model.entry.subnqn : MODEL_NQN);
	}
}

static const char *discovered(const char *nqn)
{
	struct krio_nvme_discovery_entry entry = {
		.transport = KRIO_NVME_TRANSPORT_RDMA,
		.subtype = KRIO_NVME_SUBTYPE_NVM,
	};

	association_init(&a);
	snprintf(entry.nqn, sizeof(entry.nqn), "%s", nqn);
	krio_discovery_add(&a.ctrl.discovery, &entry);
	CHECK_EQ(krio_discovery_choose(&a.ctrl.discovery, &a.config, &a.fault), 0);
	return a.config.subsys_nqn;
}

TEST(an_nqn_is_utf8_without_controls)
{
	const char *name = "nqn.2027-01.test:gr\u00f6\u00dfe-\u76d8-\U0001f4be";

	CHECK_STR(discovered(name), name);
	/* CSI as C1 and as one byte, an override of direction, an overlong and a cut character */
	CHECK_STR(discovered("a\xc2\x9bg\x9bh\xe2\x80\xaei\xc0\x9bj\xe7\x9b"), "a??g?h???i??j??");
}

TEST(bad_discovery_logs)
{
	struct model *m = &a.model;

	REFUSED(m->entries = 0, association_discover(&a), -EACCES, "offers none");
	REFUSED(m->entries = 1025, association_discover(&a), -E2BIG, "1025 entries");
	REFUSED(m->entries = 1ULL << 32 | 1, association_discover(&a), -E2BIG, "4294967297");
	REFUSED(m->log_changes = ~0U, association_discover(&a), -ETIMEDOUT, "log: still not done");
	REFUSED(m->log_format = 1, association_discover(&a), -EPROTO, "unknown format 1");
	REFUSED((m->entries = 9, memset(m->entry.subnqn, 'x', sizeof(m->entry.subnqn))),
		association_discover(&a), -ENOTUNIQ, "xxx and " MODEL_NQN);
}

static struct krio_mem_offer offer;

static int offered(u16 qid, size_t length)
{
	struct krio_cm_answer answer;

	a.config.protocol = KRIO_PROTOCOL_MEM;
	krio_handshake_answer(&answer, KRIO_CM_ESTABLISHED, 0, &offer, length);
	return krio_handshake_accepted(&a.ctrl, qid, &link, 4096, &answer, &a.fault);
}

static void good_offer(void)
{
	offer = (struct krio_mem_offer){
		.header = { .magic = htole32(KRIO_MEM_MAGIC), htole16(KRIO_MEM_VERSION) },
		htole64(0x7000), htole64(12345), htole32(99),
	};
}

#define BAD_OFFER(change, error, text) \
	REFUSED((good_offer(), change), offered(0, sizeof(offer)), error, text)

TEST(offers_of_memory)
{
	BAD_OFFER(offer.header.magic = 0, -EPROTO, "not 'krio serve --memory'");
	BAD_OFFER(offer.header.version = htole16(2), -EPROTONOSUPPORT, "upgrade krio on this host");
	BAD_OFFER(offer.header.version = 0, -EPROTONOSUPPORT, "upgrade krio on the server");
	BAD_OFFER(offer.size = 0, -EPROTO, "malformed");
	BAD_OFFER(offer.size = htole64(1ULL << 63), -EPROTO, "malformed");
	BAD_OFFER(offer.addr = htole64(-12344ULL), -EPROTO, "malformed");
	BAD_OFFER(a.config.writable = true, -EROFS, "read-only");
	for (size_t length = 0; length < 48; length++)
		REFUSED(good_offer(), offered(0, length), -EPROTO, "");

	association_init(&a);
	CHECK_EQ(offered(0, sizeof(offer)) ?: bring_up() ?: offered(1, sizeof(offer)), 0);
	CHECK_EQ(a.ctrl.identity.size, 12345);
	CHECK(link.format.remote_addr == 0x7000 && link.format.remote_key == 99);
	for (int iwarp = 0; iwarp < 2; iwarp++) {
		a.ctrl.iwarp = iwarp;
		krio_ctrl_format(&a.ctrl, &a.ctrl.identity, &link);
		CHECK_EQ(link.format.confirm_writes, iwarp);
	}
	offer.id[15] = 1;
	check_fault(offered(2, sizeof(offer)), -ESTALE, "restarted");
}

/* What a failure says of a link whose path has MTU 4096. */
static const char *where_after(size_t length, u32 server_mtu)
{
	association_init(&a);
	good_offer();
	offer.mtu = htole32(server_mtu);
	strcpy(link.where, "card");
	CHECK_EQ(offered(0, length), 0);
	return link.where;
}

TEST(the_servers_mtu_is_named_if_it_says_and_differs)
{
	CHECK_STR(where_after(sizeof(offer), 1024), "card, MTU 4096 here but 1024 on the server");
	CHECK_STR(where_after(sizeof(offer), 4096), "card, MTU 4096");
	CHECK_STR(where_after(sizeof(offer), 1500), "card, MTU 4096");
	CHECK_STR(where_after(48, 1024), "card, MTU 4096");
}

static int rejected(enum krio_protocol protocol, int status, const char *data, size_t length)
{
	struct krio_cm_answer answer;

	association_init(&a);
	krio_handshake_answer(&answer, KRIO_CM_REJECTED, status, data, length);
	return krio_handshake_failed(protocol, &answer, &a.fault);
}

TEST(rejections)
{
	check_fault(rejected(KRIO_PROTOCOL_NVME, 8, NULL, 0), -ECONNREFUSED, "no server listens");
	check_fault(rejected(KRIO_PROTOCOL_MEM, -ECONNREFUSED, NULL, 0), -ECONNREFUSED, "listens");
	check_fault(rejected(KRIO_PROTOCOL_NVME, 28, "\0\0\11", 4), -ECONNREFUSED, "controller id");
	check_fault(rejected(KRIO_PROTOCOL_NVME, 28, "\0\0\12", 4), -EPROTO, "not an NVMe server");
	check_fault(rejected(KRIO_PROTOCOL_NVME, 28, "kirm\1\0\1", 8), -EPROTO, "try mem://");
	check_fault(rejected(KRIO_PROTOCOL_MEM, 28, "\0\0\1", 4), -EPROTO, "try nvme://");
	check_fault(rejected(KRIO_PROTOCOL_MEM, 28, "kirm\2\0\1", 8), -EPROTONOSUPPORT,
		    "version 2");
	check_fault(rejected(KRIO_PROTOCOL_MEM, 28, "kirm\1\0\2", 8), -EACCES, "--allow-net");
	check_fault(rejected(KRIO_PROTOCOL_MEM, 28, "kirm\1\0\3", 8), -EBUSY, "no room");
}

static void check_request(u16 qid, const void *want, u8 length)
{
	struct krio_cm_request request;

	krio_handshake_request(&a.ctrl, qid, 8, 16, 16, memset(&request, 0xee, sizeof(request)));
	CHECK(request.length == length && !memcmp(request.data, want, length));
}

TEST(requests_have_no_stray_byte)
{
	association_init(&a);
	CHECK_EQ(bring_up(), 0);
	check_request(0, (u8[32]) { 0, 0, 0, 0, 32, 0, 31 }, 32);
	check_request(2, (u8[32]) { 0, 0, 2, 0, 9, 0, 8, 0, 7 }, 32);
	a.config.protocol = KRIO_PROTOCOL_MEM;
	check_request(2, "kirm\1\0\0", 8);
}

TEST(keys_allow_no_more_than_is_needed)
{
	const u32 landing = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;

	association_init(&a);
	CHECK_EQ(krio_ctrl_access(&a.ctrl, KRIO_REGION_READ), landing);
	CHECK_EQ(krio_ctrl_access(&a.ctrl, KRIO_REGION_WRITE), IBV_ACCESS_REMOTE_READ);
	a.config.protocol = KRIO_PROTOCOL_MEM;
	CHECK_EQ(krio_ctrl_access(&a.ctrl, KRIO_REGION_READ), IBV_ACCESS_LOCAL_WRITE);
	a.ctrl.iwarp = true;
	CHECK_EQ(krio_ctrl_access(&a.ctrl, KRIO_REGION_READ), landing);
	CHECK_EQ(krio_ctrl_access(&a.ctrl, KRIO_REGION_WRITE), 0);
}
