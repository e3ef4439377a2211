/* SPDX-License-Identifier: BSD-3-Clause */
#include "support/eal.h"
#include "support/expect.h"

static struct ibv_srq_attr
attr_of(const struct roce_srq *srq)
{
	struct ibv_srq_attr attr;

	roce_srq_query(srq, &attr);
	return attr;
}

static int
modify(struct side *side, uint32_t max_wr, uint32_t limit, unsigned int mask)
{
	return roce_srq_modify(
		side->srq, &(struct ibv_srq_attr){ .max_wr = max_wr, .srq_limit = limit }, mask);
}

/* Returns the wr_id of the receive that it used. */
static uint64_t
send_one(struct side *from)
{
	side_post(from, side_wr(from, ROCE_WR_SEND, 0, 8));
	side_expect(from, IBV_WC_SUCCESS);
	return side_expect(from->peer, IBV_WC_SUCCESS).wr_id;
}

TEST(creation_checks_and_defaults)
{
	static const struct roce_srq_conf bad[] = {
		{ .attr.max_wr = ROCE_MAX_WR + 1 },
		{ .attr.max_sge = ROCE_MAX_SGE + 1 },
		{ .worker = 1 },
	};
	struct pair *p = pair_create(NULL);
	struct roce_srq *srq =
		roce_srq_create(p->a.pd, &(struct roce_srq_conf){ .attr.srq_limit = 9, .user = p });

	assert_int_equal(attr_of(srq).max_wr, 256);
	assert_int_equal(attr_of(srq).max_sge, 1);
	assert_int_equal(attr_of(srq).srq_limit, 0);
	assert_ptr_equal(roce_srq_user(srq), p);
	for (size_t i = 0; i < RTE_DIM(bad); i++)
		assert_refused(roce_srq_create(p->a.pd, &bad[i]), EINVAL);
	pair_close(p);
}

TEST(the_limit_fires_once_on_every_transport)
{
	for (enum roce_qp_type type = ROCE_QPT_RC; type <= ROCE_QPT_UD; type++) {
		struct pair *p = pair_open(&(struct pair_conf){ .type = type, .srq = true });

		for (unsigned int i = 0; i < 4; i++)
			side_recv(&p->b, 0, 100);
		assert_int_equal(modify(&p->b, 0, 3, IBV_SRQ_LIMIT), 0);
		send_one(&p->a);
		assert_no_event(p->b.ctx);
		send_one(&p->a);
		assert_event(p->b.ctx, IBV_EVENT_SRQ_LIMIT_REACHED, p->b.srq);
		assert_int_equal(attr_of(p->b.srq).srq_limit, 0);
		send_one(&p->a);
		assert_no_event(p->b.ctx);

		assert_int_equal(modify(&p->b, 0, 1, IBV_SRQ_LIMIT), 0);
		send_one(&p->a);
		assert_int_equal(roce_qp_destroy(p->b.qp), 0);
		assert_int_equal(roce_srq_destroy(p->b.srq), 0);
		assert_no_event(p->b.ctx);
		pair_close(p);
	}
}

TEST(resizing_keeps_receives_and_a_refusal_changes_nothing)
{
	struct pair *p = pair_open(&(struct pair_conf){ .srq = true, .cap.max_recv_wr = 4 });
	const unsigned int both = IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT;
	const struct roce_recv_wr extra = { 0 };
	uint64_t next;

	side_deliver(&p->a, 8);
	next = p->b.last_wr_id + 1;
	for (unsigned int i = 0; i < 4; i++)
		side_recv(&p->b, 0, 100);
	assert_int_equal(roce_post_srq_recv(p->b.srq, &extra, 1), 0);
	assert_int_equal(rte_errno, ENOMEM);
	assert_int_equal(roce_post_recv(p->b.qp, &extra, 1), 0);
	assert_int_equal(rte_errno, EINVAL);
	assert_int_equal(modify(&p->b, 3, 1, both), -EINVAL);
	assert_int_equal(modify(&p->b, 8, 9, both), -EINVAL);
	assert_int_equal(modify(&p->b, 0, 0, both), -EINVAL);
	assert_int_equal(modify(&p->b, ROCE_MAX_WR + 1, 1, both), -EINVAL);
	assert_int_equal(modify(&p->b, 8, 1, both | 4), -EINVAL);
	assert_int_equal(attr_of(p->b.srq).max_wr, 4);
	assert_int_equal(attr_of(p->b.srq).srq_limit, 0);
	assert_int_equal(modify(&p->b, 9, 0, IBV_SRQ_MAX_WR), 0);
	for (unsigned int i = 0; i < 5; i++)
		side_recv(&p->b, 0, 100);
	for (unsigned int i = 0; i < 9; i++)
		assert_int_equal(send_one(&p->a), next + i);
	pair_close(p);
}

TEST(messages_that_interleave_get_a_receive_each)
{
	struct pair *p = pair_open(&(struct pair_conf){ .srq = true });
	struct packet first = side_packet(&p->a, OP_SEND_FIRST, 0), only;
	struct roce_qp_peer peer = { .dgid = p->b.attr.ah_attr.grh.dgid, .dest_qp_num = 5 };
	/* The keys are those of the SRQ's domain, not of the QP's. */
	struct roce_qp *other =
		roce_qp_create(roce_pd_alloc(p->b.ctx),
			       &(struct roce_qp_conf){ .send_cq = p->b.cq, .srq = p->b.srq });
	uint64_t long_id = side_recv(&p->b, 0, 4096), short_id = side_recv(&p->b, 4096, 4096);
	struct ibv_wc wc;

	assert_int_equal(roce_qp_connect(other, &peer), 0);
	first.payload = p->a.buffer;
	first.length = 1024;
	vnet_inject_packet(p->net, &first);
	only = first;
	only.opcode = OP_SEND_ONLY;
	only.dest_qp = roce_qp_num(other);
	vnet_inject_packet(p->net, &only);
	wc = side_expect(&p->b, IBV_WC_SUCCESS);
	assert_true(wc.wr_id == short_id && wc.qp_num == roce_qp_num(other));
	assert_int_equal(modify(&p->b, 1, 0, IBV_SRQ_MAX_WR), 0);
	first.opcode = OP_SEND_LAST;
	first.psn = 1;
	first.payload = p->a.buffer + 1024;
	vnet_inject_packet(p->net, &first);
	assert_int_equal(side_expect(&p->b, IBV_WC_SUCCESS).wr_id, long_id);
	assert_memory_equal(p->b.buffer, p->a.buffer, 2048);
	assert_memory_equal(p->b.buffer + 4096, p->a.buffer, 1024);
	pair_close(p);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(creation_checks_and_defaults),
		cmocka_unit_test(the_limit_fires_once_on_every_transport),
		cmocka_unit_test(resizing_keeps_receives_and_a_refusal_changes_nothing),
		cmocka_unit_test(messages_that_interleave_get_a_receive_each),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
