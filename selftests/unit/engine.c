// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Links and queues, on the model card. The properties are the checks in ../model/. */
#include "unit.h"

#include "../model/traffic.h"

#define BLOCK	4096U
#define LINK	(&traffic.card.link)
#define TOTALS	traffic.totals

static void exercise(enum krio_protocol protocol, u32 depth, u32 events, u32 steps)
{
	traffic_begin(protocol, depth, events);
	while (steps--)
		traffic_step();
	traffic_finish();
}

static void exercise_many(enum krio_protocol protocol, u32 events)
{
	TOTALS = (struct traffic_totals){ };
	for (int round = 0; round < 100; round++)
		exercise(protocol, 1 + unit_below(round % 2 ? 6 : 48), events, 600);
	CHECK(TOTALS.done && TOTALS.split);
}

TEST(nvme_moves_every_byte_once)
{
	exercise_many(KRIO_PROTOCOL_NVME, TRAFFIC_ERRORS);
	CHECK(TOTALS.in_capsule && TOTALS.failed && TOTALS.invalidated);
}

TEST(mem_moves_every_byte_once)
{
	exercise_many(KRIO_PROTOCOL_MEM, 0);
}

TEST(own_work_shares_the_send_queue)
{
	exercise_many(KRIO_PROTOCOL_NVME, TRAFFIC_OWN_WORK);
	exercise_many(KRIO_PROTOCOL_MEM, TRAFFIC_OWN_WORK);
}

/* The rings change size at multiples of 8, so each side of those stands for the rest. */
TEST(every_size_of_link)
{
	for (u32 depth = 1; depth <= KRIO_MAX_SLOTS; depth++)
		if (depth < 72 || (depth + 1) % 128 < 3)
			exercise(depth % 3 ? KRIO_PROTOCOL_NVME : KRIO_PROTOCOL_MEM, depth,
				 TRAFFIC_OWN_WORK, 100);
}

TEST(sizes_fit_the_device)
{
	for (u32 depth = 1; depth <= KRIO_MAX_SLOTS; depth++) {
		u32 entries = 32 + unit_below(4096), completions = 40 + unit_below(8192);
		struct krio_link_size size, larger;

		CHECK(krio_link_size(&size, KRIO_PROTOCOL_NVME, depth, entries, completions));
		CHECK(size.depth <= depth && size.sends <= entries && size.receives <= entries);
		CHECK(krio_link_completions(&size) <= completions);
		CHECK(krio_link_size(&larger, KRIO_PROTOCOL_NVME, size.depth + 1, ~0U, ~0U));
		CHECK(size.depth == depth || larger.sends > entries || larger.receives > entries ||
		      krio_link_completions(&larger) > completions);
		CHECK(!krio_link_size(&size, KRIO_PROTOCOL_MEM, depth, 7, completions));
	}
}

TEST(losses_lose_and_repeat_nothing)
{
	exercise_many(KRIO_PROTOCOL_NVME, TRAFFIC_LOSSES | TRAFFIC_ERRORS | TRAFFIC_OWN_WORK);
	CHECK(TOTALS.retried && TOTALS.held);
	exercise_many(KRIO_PROTOCOL_MEM, TRAFFIC_LOSSES);
	CHECK(TOTALS.retried && TOTALS.held);
}

TEST(cancelling_returns_only_what_is_at_rest)
{
	exercise_many(KRIO_PROTOCOL_NVME, TRAFFIC_CANCELS | TRAFFIC_LOSSES | TRAFFIC_ERRORS);
	CHECK(TOTALS.cancelled);
}

TEST(lies_cannot_lose_a_request)
{
	exercise_many(KRIO_PROTOCOL_NVME, ~0U);
	CHECK(TOTALS.refused);
}

/* A link on which a block is one command. Requests 0 to 7 are the test's. */
static void begin(void)
{
	do
		traffic_begin(KRIO_PROTOCOL_NVME, 8, 0);
	while (traffic.req_count < 8 || traffic.card.buffer->shift != 63);
}

static struct krio_req *send_one(u32 index, u8 op, u64 block)
{
	struct krio_req *req = traffic_submit(index, op, block * BLOCK, BLOCK, 0);

	traffic_issue();
	return req;
}

TEST(a_lost_write_holds_only_writes_that_touch_it)
{
	begin();
	send_one(0, KRIO_OP_WRITE, 5);
	send_one(1, KRIO_OP_READ, 9);
	traffic_lose_link();
	traffic_submit(2, KRIO_OP_WRITE, 4 * BLOCK, 2 * BLOCK, 0);
	send_one(3, KRIO_OP_WRITE, 4);
	send_one(4, KRIO_OP_WRITE, 6);
	send_one(5, KRIO_OP_WRITE, 9);
	send_one(6, KRIO_OP_READ, 5);
	traffic_settle();
	CHECK(traffic.active == 2 && traffic.reqs[0].active && traffic.reqs[2].active);
	traffic_finish();
}

TEST(a_hold_lasts_as_long_as_asked)
{
	const struct krio_io write = { .offset = BLOCK, .length = 1, .op = KRIO_OP_WRITE };

	begin();
	send_one(0, KRIO_OP_WRITE, 1);
	krio_queue_detach(&traffic.queue, 1000, 500);
	CHECK_EQ(LINK->counters.retries, 1);
	CHECK(krio_hold_blocks(&traffic.hold, &write, 1499));
	CHECK(!krio_hold_blocks(&traffic.hold, &write, 1500));

	krio_queue_cancel(&traffic.queue, -ECANCELED);
	traffic_attach();
	send_one(1, KRIO_OP_WRITE, 7);
	krio_queue_detach(&traffic.queue, 2000, 500);
	CHECK(!krio_hold_blocks(&traffic.hold, &write, 2001));
}

TEST(patience_runs_from_the_first_stall)
{
	struct krio_req *early, *late;

	begin();
	early = send_one(0, KRIO_OP_READ, 0);
	krio_queue_detach(&traffic.queue, 1000, 0);
	traffic_attach();
	late = send_one(1, KRIO_OP_READ, 1);
	krio_queue_expire(&traffic.queue, 1200, 1);
	krio_queue_detach(&traffic.queue, 1200, 0);
	krio_queue_expire(&traffic.queue, 1499, 500);
	CHECK(!traffic.queue.done.head);
	krio_queue_expire(&traffic.queue, 1500, 500);
	CHECK(krio_req_pop(&traffic.queue.done) == early && !traffic.queue.done.head);
	krio_queue_expire(&traffic.queue, 1700, 500);
	CHECK(krio_req_pop(&traffic.queue.done) == late);
	CHECK(early->error == -ETIMEDOUT && late->error == -ETIMEDOUT);
}

TEST(a_held_write_expires_on_a_live_link)
{
	struct krio_req *req;

	begin();
	req = send_one(0, KRIO_OP_WRITE, 0);
	traffic_lose_link();
	traffic_settle();
	krio_queue_expire(&traffic.queue, req->stalled + 500, 500);
	CHECK(krio_req_pop(&traffic.queue.done) == req && req->error == -ETIMEDOUT);
	CHECK_EQ(traffic.card.posted, 0);
}

TEST(only_an_unanswered_command_ages)
{
	const struct krio_io *io;

	begin();
	send_one(0, KRIO_OP_READ, 0);
	traffic_settle();
	CHECK_EQ(krio_link_check_age(LINK, krio_cycles() + 1000, 0), 0);
	io = &send_one(0, KRIO_OP_READ, 0)->io;
	CHECK_EQ(krio_link_check_age(LINK, io->stamp[KRIO_STAMP_SLOT] - 1, 500), 0);
	CHECK_EQ(krio_link_check_age(LINK, io->stamp[KRIO_STAMP_SLOT] + 500, 500), 0);
	CHECK_EQ(krio_link_check_age(LINK, io->stamp[KRIO_STAMP_SLOT] + 501, 500), -ETIMEDOUT);
}

/* Returns the id of a read that the server has received. */
static u16 outstanding(u16 flags)
{
	traffic_submit(0, KRIO_OP_READ, 0, BLOCK, 0)->flags = flags;
	traffic_issue();
	CHECK(card_start(&traffic.card) && card_arrive(&traffic.card));
	return traffic.card.commands[0].command.id;
}

static struct ibv_wc *answer(u16 id, u16 status)
{
	return card_respond(&traffic.card, id, status, 0);
}

/* The request must outlive the link, and be done properly on the next. */
static void check_refused(int error, const char *text)
{
	CHECK_EQ(krio_queue_reap(&traffic.queue), error);
	CHECK_HAS(LINK->fault.text, text);
	CHECK(!traffic.queue.done.head);
	traffic_lose_link();
	traffic_finish();
}

TEST(unknown_ids_are_refused)
{
	for (int bit = 0; bit < 16; bit++) {
		begin();
		answer(outstanding(0) ^ 1U << bit, 0);
		check_refused(-EPROTO, "not outstanding");
	}
}

TEST(repeated_ids_are_refused)
{
	for (int reused = 0; reused < 2; reused++) {
		u16 id;

		begin();
		id = outstanding(0);
		traffic_settle();
		if (reused)
			CHECK_EQ(outstanding(0) & KRIO_MAX_SLOTS, id & KRIO_MAX_SLOTS);
		answer(id, 0);
		check_refused(-EPROTO, "not outstanding");
	}
}

TEST(short_responses_are_refused)
{
	for (u32 length = 0; length < sizeof(struct krio_nvme_response); length++) {
		begin();
		answer(outstanding(0), 0)->byte_len = length;
		check_refused(-EPROTO, "sent a response of");
	}
}

TEST(other_invalidations_are_refused)
{
	for (u32 asked = 0; asked < 2; asked++) {
		struct ibv_wc *wc;

		begin();
		wc = answer(outstanding(asked ? KRIO_REQ_ONE_SHOT : 0), 0);
		wc->wc_flags = IBV_WC_WITH_INV;
		wc->invalidated_rkey = traffic.card.buffer->key->remote + asked;
		check_refused(-EPROTO, "invalidated a key");
	}
}

TEST(path_errors_are_retried)
{
	begin();
	answer(outstanding(0), NVME_SCT_PATH << 8 | NVME_SC_ANA_INACCESSIBLE);
	check_refused(-ENOLINK, "inaccessible");
}

TEST(no_status_passes_for_success)
{
	for (u16 status = 1; status < 1 << 11; status += 1 + unit_below(16)) {
		struct krio_req *req;

		if (status >> 8 == NVME_SCT_PATH)
			continue;
		begin();
		answer(outstanding(0), status | NVME_SC_DNR);
		CHECK_EQ(krio_queue_reap(&traffic.queue), 1);
		req = krio_req_pop(&traffic.queue.done);
		CHECK(req && req->error < 0 && req->error != -EAGAIN && req->status == status);
	}
}

TEST(failed_completions_fail_the_link)
{
	begin();
	answer(outstanding(0), 0)->status = IBV_WC_RETRY_EXC_ERR;
	check_refused(-ECONNABORTED,
		      "completion with error 12 (transport retry counter exceeded, vendor code 0) on the model card; the server stopped answering");
	answer(outstanding(0), 0)->status = IBV_WC_RNR_RETRY_EXC_ERR;
	check_refused(-ECONNABORTED, "no receive posted");
}

TEST(failed_verbs_fail_the_link)
{
	begin();
	outstanding(0);
	traffic.card.refusal = ENOMEM;
	check_refused(-EIO, "polling the model card");
	traffic.card.refusal = ENOMEM;
	traffic_submit(0, KRIO_OP_READ, 0, BLOCK, 0);
	CHECK_EQ(krio_queue_issue(&traffic.queue), -EIO);
	check_refused(-EIO, "posting a command");
}

TEST(a_raw_command_brings_its_result_back)
{
	struct krio_raw raw = { .req.io.op = KRIO_OP_RAW };

	begin();
	raw.command.nsid = htole32(traffic.format.nsid);
	krio_queue_submit(&traffic.queue, &raw.req);
	traffic_issue();
	card_respond(&traffic.card, card_send_at(&traffic.card, 0)->access.command.id,
		     NVME_SCT_PATH << 8, 0x0102030405060708);
	CHECK_EQ(krio_queue_reap(&traffic.queue), 1);
	CHECK(krio_req_pop(&traffic.queue.done) == &raw.req && raw.req.error);
	CHECK_EQ(raw.result, 0x0102030405060708);
}
