/* SPDX-License-Identifier: BSD-3-Clause */
/* A QP's rate limit, measured on the wire on virtual time. */

#include "support/eal.h"
#include "support/pair.h"

#define NB_FRAMES 256
#define MTU 1024

struct meter {
	uint64_t first, last; /* When node 0 sent a frame. */
	uint64_t bits, last_bits;
};

static enum vnet_verdict
measure(struct vnet_frame *frame, void *argument)
{
	struct meter *meter = argument;

	if (frame->from == 0 && frame->is_roce && frame->length > MTU) {
		if (meter->bits == 0)
			meter->first = frame->time;
		meter->last = frame->time;
		meter->last_bits = (frame->length + RTE_ETHER_CRC_LEN) * 8;
		meter->bits += meter->last_bits;
	}
	return VNET_PASS;
}

static void
check_rate(enum roce_qp_type type, enum roce_wr_opcode opcode, uint32_t length, uint32_t kbps)
{
	struct pair *p = pair_open(&(struct pair_conf){ .type = type });
	struct ibv_qp_attr attr = { .rate_limit = kbps };
	unsigned int count = NB_FRAMES / (length / MTU);
	struct meter meter = { 0 };

	assert_int_equal(roce_qp_modify(p->a.qp, &attr, IBV_QP_RATE_LIMIT), 0);
	p->net->hook = measure;
	p->net->hook_arg = &meter;
	for (unsigned int i = 0; i < count; i++) {
		side_recv(&p->b, 0, p->b.size);
		side_post(&p->a, side_wr(&p->a, opcode, 0, length));
	}
	for (unsigned int i = 0; i < count; i++)
		side_expect(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(side_counter(&p->a, TX_RESENT), 0);
	assert_in_range((meter.bits - meter.last_bits) * VNET_MS / (meter.last - meter.first),
			kbps * UINT64_C(97) / 100, kbps * UINT64_C(103) / 100);
	pair_close(p);
}

TEST(the_rate_is_right_to_3_percent)
{
	static const uint32_t rates[] = { 1000, 50000, 1000000 };

	for (size_t i = 0; i < RTE_DIM(rates); i++) {
		check_rate(ROCE_QPT_RC, ROCE_WR_WRITE, 64 * MTU, rates[i]);
		check_rate(ROCE_QPT_RC, ROCE_WR_SEND, MTU, rates[i]);
		check_rate(ROCE_QPT_UC, ROCE_WR_SEND, 4 * MTU, rates[i]);
		check_rate(ROCE_QPT_UD, ROCE_WR_SEND, MTU, rates[i]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_rate_is_right_to_3_percent) };

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
