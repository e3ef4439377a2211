/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Takes each side of the Soft-RoCE recordings in turn. Frames are compared with the recording, and
 * completions and memory with what captures/README.md says the two programs did.
 */

#include <limits.h>
#include <string.h>

#include "support/eal.h"
#include "take.h"

#define IMMEDIATE 0x01020304
#define MAX_OPS 10

struct op {
	enum {
		END,
		SEND,
		SEND_IMM,
		SEND_INV,
		WRITE,
		WRITE_IMM,
		READ,
		FETCH_ADD,
		CMP_SWAP
	} kind;
	uint64_t size; /* or, of an atomic, the addend or the value to compare with */
	uint64_t swap;
};

struct recording {
	const char *name;
	struct op ops[MAX_OPS]; /* what A posted */
	enum ibv_wc_status failure; /* of the last */
	const char *hosts[2]; /* A and B, if not 192.0.2.1 and 192.0.2.2 */
	struct take_conf a, b;
};

#define OP(op, length)                     \
	{                                  \
		.kind = op, .size = length \
	}
#define IPV6 .hosts = { "2001:db8::1", "2001:db8::2" }
#define DATAGRAMS                                                                       \
	{                                                                               \
		OP(SEND, 0), OP(SEND, 1), OP(SEND, 62), OP(SEND, 1024), OP(SEND, 4096), \
			OP(SEND_IMM, 7)                                                 \
	}

/* clang-format off */
static const struct recording recordings[] = {
	{ "rc-send-small", .ops = { OP(SEND, 0), OP(SEND, 1), OP(SEND, 2), OP(SEND, 3), OP(SEND, 4),
		OP(SEND, 61), OP(SEND, 1024), OP(SEND_IMM, 5), OP(SEND, 8) } },
	{ "rc-send-multi",
		.ops = { OP(SEND, 1025), OP(SEND, 2048), OP(SEND, 3501), OP(SEND_IMM, 2050) } },
	{ "rc-send-mtu4096", .ops = { OP(SEND, 4096), OP(SEND, 10001) } },
	{ "rc-write", .ops = { OP(WRITE, 0), OP(WRITE, 7), OP(WRITE, 1024), OP(WRITE, 3501) } },
	{ "rc-write-imm", .ops = { OP(WRITE_IMM, 0), OP(WRITE_IMM, 7), OP(WRITE_IMM, 3501) } },
	{ "rc-write-long", .ops = { OP(WRITE, 40960) } },
	{ "rc-read", .ops = { OP(READ, 0), OP(READ, 7), OP(READ, 1024), OP(READ, 2048),
		OP(READ, 3501), OP(SEND, 4) } },
	{ "rc-fetch-add", .ops = { OP(FETCH_ADD, 1), OP(FETCH_ADD, 0x100), OP(READ, 8) } },
	{ "rc-cmp-swap", .ops = { { CMP_SWAP, 1, 2 },
		{ CMP_SWAP, 0xf8f9fafbfcfdfeff, 0x1122334455667788 }, OP(READ, 8) } },
	{ "rc-send-inv", .ops = { OP(WRITE, 16), OP(SEND_INV, 9), OP(WRITE, 16) },
		.failure = IBV_WC_REM_ACCESS_ERR },
	{ "rc-send-inv-multi", .ops = { OP(SEND_INV, 1030) } },
	{ "rc-psn-wrap", .ops = { OP(SEND, 3501), OP(READ, 2049) } },
	{ "rc-ipv6", IPV6, .ops = { OP(SEND, 61), OP(SEND, 2501), OP(WRITE_IMM, 2501),
		OP(READ, 2501), OP(FETCH_ADD, 1) } },
	{ "rc-vlan", .hosts = { "192.0.2.129", "192.0.2.130" },
		.ops = { OP(SEND, 61), OP(WRITE, 2501), OP(READ, 2501) } },
	{ "rc-grh-ipv4", .ops = { OP(SEND, 8) } },
	{ "rc-grh-ipv6", IPV6, .ops = { OP(SEND, 8) } },
	{ "uc", .ops = { OP(SEND, 61), OP(SEND, 2501), OP(SEND_IMM, 5), OP(SEND_IMM, 1025),
		OP(WRITE, 7), OP(WRITE, 2501), OP(WRITE_IMM, 7), OP(WRITE_IMM, 1025) } },
	{ "ud-ipv4", .ops = DATAGRAMS },
	{ "ud-ipv6", IPV6, .ops = DATAGRAMS },
	{ "nak-rnr", .ops = { OP(SEND, 61) } },
	{ "nak-rnr-exceeded", .ops = { OP(SEND, 61) }, .failure = IBV_WC_RNR_RETRY_EXC_ERR,
		.a.rnr_retry = 2 },
	{ "nak-access-write", .ops = { OP(WRITE, 8), OP(WRITE, 8) },
		.failure = IBV_WC_REM_ACCESS_ERR },
	{ "nak-access-read", .ops = { OP(READ, 8), OP(READ, 8) },
		.failure = IBV_WC_REM_ACCESS_ERR },
	/* rxe calls this an operational error, and hardware an invalid request. */
	{ "nak-send-too-long", .ops = { OP(SEND, 61) }, .failure = IBV_WC_REM_OP_ERR,
		.b.syndrome = SYNDROME_INVALID },
	{ "nak-psn-sequence", .ops = { OP(WRITE, 6000), OP(SEND, 4) }, .a.unseen = 3 },
	{ "retry-lost-ack", .ops = { OP(SEND, 61), OP(SEND, 4) },
		.a = { .timeout = 17, .lost_frame = 2 } },
	{ "retry-lost-read-response", .ops = { OP(READ, 5000), OP(SEND, 4) }, .b.unseen = 3 },
	{ "retry-lost-atomic-ack", .ops = { OP(FETCH_ADD, 1), OP(READ, 8) },
		.a = { .timeout = 17, .lost_frame = 2 } },
};
/* clang-format on */

static uint8_t message[TAKE_MAX_BYTES], region[TAKE_MAX_BYTES];

static struct take *
play(const char *name, const char *host, struct take_conf conf)
{
	char path[PATH_MAX];
	struct take *take;

	for (size_t i = 0; i < TAKE_MAX_BYTES; i++) {
		message[i] = i % 251;
		region[i] = 255 - i % 251;
	}
	snprintf(path, sizeof(path), "test/replay/captures/%s.pcap", name);
	take = take_play(path, host, conf);
	take_expect_recorded_frames(take);
	return take;
}

static bool
fails(const struct recording *recording, const struct op *op)
{
	return op[1].kind == END && recording->failure != IBV_WC_SUCCESS;
}

/* Does to the model of B's region what the operation does. Returns how much of it that touches. */
static uint32_t
apply(const struct op *op)
{
	uint64_t word;

	if (op->kind == WRITE || op->kind == WRITE_IMM)
		memcpy(region, message, op->size);
	if (op->kind < FETCH_ADD)
		return op->kind >= WRITE ? op->size : 0;
	memcpy(&word, region, sizeof(word));
	word = op->kind == FETCH_ADD ? word + op->size : word == op->size ? op->swap : word;
	memcpy(region, &word, sizeof(word));
	return sizeof(word);
}

static void
as_requester(void **state)
{
	static const enum ibv_wc_opcode opcodes[] = {
		[SEND... SEND_INV] = IBV_WC_SEND, [WRITE... WRITE_IMM] = IBV_WC_RDMA_WRITE,
		[READ] = IBV_WC_RDMA_READ,	  [FETCH_ADD] = IBV_WC_FETCH_ADD,
		[CMP_SWAP] = IBV_WC_COMP_SWAP,
	};
	const struct recording *recording = *state;
	struct take *take = play(recording->name, recording->hosts[0] ?: "192.0.2.1", recording->a);
	const struct take_completion *done = take->completions;

	for (const struct op *op = recording->ops; op->kind != END; op++, done++) {
		assert_true(done < take->completions + take->nb_completions);
		assert_int_equal(done->wc.wr_id, op - recording->ops);
		assert_int_equal(done->wc.status, fails(recording, op) ? recording->failure : 0);
		if (fails(recording, op))
			continue;
		assert_int_equal(done->wc.opcode, opcodes[op->kind]);
		if (op->kind >= READ) {
			assert_int_equal(done->wc.byte_len, op->kind == READ ? op->size : 8);
			assert_memory_equal(done->data, region, done->wc.byte_len);
		}
		apply(op);
	}
	assert_int_equal(take->nb_completions, done - take->completions);
	take_free(take);
}

static void
expect_receive(const struct take *take, const struct take_completion *done, const struct op *op)
{
	const struct script_frame *first = take->script.frames;
	const bool datagram = script_is(first, ROCE_F_DETH);
	const uint32_t prefix = datagram ? ROCE_GRH_SIZE : 0;
	const bool immediate = op->kind == SEND_IMM || op->kind == WRITE_IMM;

	assert_true(done < take->completions + take->nb_completions);
	assert_int_equal(done->wc.status, IBV_WC_SUCCESS);
	assert_int_equal(done->wc.qp_num, script_dest_qpn(first));
	assert_int_equal(done->wc.opcode,
			 op->kind == WRITE_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
	assert_int_equal(done->wc.byte_len, prefix + op->size);
	assert_int_equal(done->wc.wc_flags, (datagram ? IBV_WC_GRH : 0) |
						    (immediate ? IBV_WC_WITH_IMM : 0) |
						    (op->kind == SEND_INV ? IBV_WC_WITH_INV : 0));
	if (immediate)
		assert_int_equal(rte_be_to_cpu_32(done->wc.imm_data), IMMEDIATE);
	if (op->kind == SEND_INV)
		assert_int_equal(done->wc.invalidated_rkey, take->key);
	if (op->kind != WRITE_IMM)
		assert_memory_equal(done->data + prefix, message, op->size);
	if (datagram) {
		const struct script_frame *frame = first + (done - take->completions);
		const size_t header = frame->packet.net_type == ROCE_NET_IPV4 ? 20 : 40;

		assert_int_equal(done->wc.src_qp, done->wc.qp_num - 0x200);
		assert_memory_equal(done->data + prefix - header, frame->packet.net, header);
	}
}

static void
as_responder(void **state)
{
	const struct recording *recording = *state;
	struct take *take = play(recording->name, recording->hosts[1] ?: "192.0.2.2", recording->b);
	const struct take_completion *done = take->completions;
	uint32_t touched = 0;

	for (const struct op *op = recording->ops; op->kind != END; op++) {
		uint32_t reach;

		if (fails(recording, op))
			break;
		if (op->kind < WRITE || op->kind == WRITE_IMM)
			expect_receive(take, done++, op);
		reach = apply(op);
		touched = RTE_MAX(touched, reach);
	}
	if (recording->failure == IBV_WC_REM_OP_ERR)
		assert_int_equal(done++->wc.status, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(take->nb_completions, done - take->completions);
	assert_in_range(take->nb_regions, 0, 1);
	assert_int_equal(take->memory_length, touched);
	assert_memory_equal(take->memory, region, touched);
	take_free(take);
}

/* ibv_rc_pingpong: each side sends 2,500 bytes three times. */
TEST(rc_pingpong)
{
	for (int side = 0; side < 2; side++) {
		struct take *take = play("rc-pingpong", side == 0 ? "192.0.2.1" : "192.0.2.2",
					 (struct take_conf){ 0 });

		memset(message, 0x7b, 2500);
		assert_int_equal(take->script.nb_qps, 1);
		assert_int_equal(take->nb_completions, 6);
		for (unsigned int i = 0; i < take->nb_completions; i++) {
			const struct take_completion *done = &take->completions[i];

			assert_int_equal(done->wc.status, IBV_WC_SUCCESS);
			assert_int_equal(done->wc.opcode,
					 (i + side) % 2 ? IBV_WC_RECV : IBV_WC_SEND);
			if (done->wc.opcode != IBV_WC_RECV)
				continue;
			assert_int_equal(done->wc.byte_len, 2500);
			assert_memory_equal(done->data, message, 2500);
		}
		take_free(take);
	}
}

int
main(void)
{
	static char names[2 * RTE_DIM(recordings)][64];
	struct CMUnitTest tests[RTE_DIM(names) + 1] = { cmocka_unit_test(rc_pingpong) };

	for (size_t i = 0; i < RTE_DIM(names); i++) {
		snprintf(names[i], sizeof(names[i]), "%s as %c", recordings[i / 2].name,
			 "AB"[i % 2]);
		tests[i + 1] =
			(struct CMUnitTest){ .name = names[i],
					     .test_func = i % 2 ? as_responder : as_requester,
					     .initial_state = (void *)&recordings[i / 2] };
	}
	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
