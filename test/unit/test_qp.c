/* SPDX-License-Identifier: BSD-3-Clause */
#include "support/eal.h"
#include "support/expect.h"

static struct ibv_qp_attr
attr_of(const struct roce_qp *qp)
{
	struct ibv_qp_attr attr;

	roce_qp_query(qp, &attr, NULL);
	return attr;
}

TEST(bad_configurations_are_refused)
{
	struct pair *p = pair_create(
		&(struct pair_conf){ .net.nb_queues = 2, .loopback = true, .srq = true });
	struct roce_cq *cq = p->a.cq;
	struct roce_cq *far = roce_cq_create(p->a.ctx, &(struct roce_cq_conf){ .worker = 1 });
	const struct {
		int error;
		struct roce_qp_conf conf;
	} cases[] = {
		{ EINVAL, { .recv_cq = cq } },
		{ EINVAL, { .send_cq = p->b.cq } },
		{ EINVAL, { .send_cq = cq, .srq = p->b.srq } },
		{ EINVAL, { .send_cq = cq, .recv_cq = far } },
		{ EINVAL, { .send_cq = far, .srq = p->a.srq } },
		{ EINVAL, { .send_cq = cq, .cap.max_send_wr = ROCE_MAX_WR + 1 } },
		{ EINVAL, { .send_cq = cq, .cap.max_recv_wr = ROCE_MAX_WR + 1 } },
		{ EINVAL, { .send_cq = cq, .cap.max_send_sge = ROCE_MAX_SGE + 1 } },
		{ EINVAL, { .send_cq = cq, .cap.max_recv_sge = ROCE_MAX_SGE + 1 } },
		{ EINVAL, { .send_cq = cq, .cap.max_inline_data = ROCE_MAX_INLINE + 1 } },
		{ EINVAL, { .send_cq = cq, .gsi_class = 7 } },
		{ EINVAL, { .send_cq = far, .type = ROCE_QPT_GSI } },
		{ EINVAL, { .send_cq = cq, .type = ROCE_QPT_GSI, .qp_num = 2 } },
		{ EINVAL, { .send_cq = far, .qp_num = 1 } },
		{ EINVAL, { .send_cq = far, .qp_num = 0xffffff } },
		{ EINVAL, { .send_cq = cq, .qp_num = 0x1000000 } },
		{ EINVAL, { .send_cq = cq, .qp_num = 0x11 } },
		{ EINVAL, { .send_cq = cq, .type = 77 } },
		{ EADDRINUSE, { .send_cq = cq, .qp_num = roce_qp_num(p->b.qp) } },
		{ EOPNOTSUPP, { .send_cq = cq, .type = (int)IBV_QPT_XRC_SEND } },
		{ EOPNOTSUPP, { .send_cq = cq, .type = (int)IBV_QPT_XRC_RECV } },
		{ EOPNOTSUPP, { .send_cq = cq, .type = (int)IBV_QPT_RAW_PACKET } },
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++)
		assert_refused(roce_qp_create(p->a.pd, &cases[i].conf), cases[i].error);
	assert_refused(roce_qp_create(p->a.pd, NULL), EINVAL);
	assert_int_equal(roce_cq_destroy(far), 0);
	assert_int_equal(roce_qp_num(roce_qp_create(
				 p->a.pd, &(struct roce_qp_conf){ .send_cq = cq, .qp_num = 18 })),
			 18);
	pair_close(p);
}

TEST(numbers_name_the_worker_and_are_not_soon_reused)
{
	struct pair *p = pair_create(&(struct pair_conf){
		.net = { .nb_queues = 3, .limits.max_qp = 2 }, .worker_a = 2 });
	uint8_t *seen = test_calloc(1 << 24, 1);

	for (unsigned int i = 0; i < 20000; i++) {
		struct roce_qp *qp =
			roce_qp_create(p->a.pd, &(struct roce_qp_conf){ .send_cq = p->a.cq });
		uint32_t qp_num = roce_qp_num(qp);

		assert_in_range(qp_num, 2, 0xfffffe);
		assert_int_equal(qp_num % 4, 2);
		assert_int_equal(seen[qp_num]++, 0);
		assert_int_equal(roce_qp_destroy(qp), 0);
	}
	test_free(seen);
	pair_close(p);
}

TEST(a_query_gives_what_was_set_until_reset)
{
	struct pair *p = pair_create(&(struct pair_conf){ .psn = 0xfffffe, .mtu = IBV_MTU_512 });
	struct roce_qp_conf conf;
	struct ibv_qp_attr attr;

	p->a.attr.max_rd_atomic = 5;
	p->a.attr.max_dest_rd_atomic = 0;
	pair_connect(p);
	side_deliver(&p->a, 2000);
	roce_qp_query(p->a.qp, &attr, &conf);
	assert_int_equal(attr.qp_state, IBV_QPS_RTS);
	assert_int_equal(attr.path_mtu, IBV_MTU_512);
	assert_int_equal(attr.sq_psn, 2);
	assert_int_equal(attr.rq_psn, 0xfffffe);
	assert_int_equal(attr_of(p->b.qp).rq_psn, 2);
	assert_int_equal(attr.max_rd_atomic, 8);
	assert_int_equal(attr.max_dest_rd_atomic, 0);
	assert_int_equal(attr.dest_qp_num, roce_qp_num(p->b.qp));
	assert_int_equal(attr.qp_access_flags, p->a.attr.qp_access_flags);
	assert_true(attr.timeout == 14 && attr.retry_cnt == 7 && attr.min_rnr_timer == 12);
	assert_memory_equal(&attr.ah_attr.grh.dgid, &p->a.attr.ah_attr.grh.dgid, 16);
	assert_true(conf.type == ROCE_QPT_RC && conf.recv_cq == p->a.cq && conf.srq == NULL);
	assert_true(conf.cap.max_send_wr == 256 && conf.cap.max_inline_data == 256);
	side_set_state(&p->a, IBV_QPS_RESET);
	attr = attr_of(p->a.qp);
	assert_true(attr.dest_qp_num == 0 && attr.timeout == 0 && !attr.ah_attr.is_global);
	assert_int_equal(roce_gid_del(p->a.dev, 0), 0);
	pair_close(p);
}

#define TO_RTR                                                                          \
	(IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | \
	 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER | IBV_QP_PKEY_INDEX | IBV_QP_CAP)
#define TO_RTS                                                                                 \
	(IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | \
	 IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_CUR_STATE | IBV_QP_PATH_MIG_STATE)

static void
expect_no_change(struct roce_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask, int error)
{
	struct ibv_qp_attr before = attr_of(qp), after;

	assert_int_equal(roce_qp_modify(qp, attr, mask), -error);
	after = attr_of(qp);
	assert_memory_equal(&before, &after, offsetof(struct ibv_qp_attr, ah_attr));
	assert_int_equal(before.timeout, after.timeout);
	assert_int_equal(before.max_dest_rd_atomic, after.max_dest_rd_atomic);
}

#define SPOIL(field, value, mask, error)                          \
	do {                                                      \
		struct ibv_qp_attr spoiled = good;                \
		spoiled.field = value;                            \
		expect_no_change(p->a.qp, &spoiled, mask, error); \
	} while (0)

TEST(a_refused_change_changes_nothing)
{
	struct pair *p = pair_create(&(struct pair_conf){ .net.mtu = 1500 });
	struct ibv_qp_attr good = p->a.attr;

	side_connect(&p->a, IBV_QPS_INIT);
	good.qp_state = IBV_QPS_RTR;
	good.cap.max_send_wr = 8;
	SPOIL(qp_state, 99, TO_RTR, EINVAL);
	SPOIL(path_mtu, 0, TO_RTR, EINVAL);
	SPOIL(path_mtu, IBV_MTU_2048, TO_RTR, EINVAL);
	SPOIL(pkey_index, 1, TO_RTR, EINVAL);
	SPOIL(dest_qp_num, 1 << 24, TO_RTR, EINVAL);
	SPOIL(min_rnr_timer, 32, TO_RTR, EINVAL);
	SPOIL(max_dest_rd_atomic, 129, TO_RTR, EINVAL);
	SPOIL(cap.max_recv_wr, ROCE_MAX_WR + 1, TO_RTR, EINVAL);
	SPOIL(ah_attr.is_global, 0, TO_RTR, EINVAL);
	SPOIL(ah_attr.grh.dgid.raw[12], 224, TO_RTR, EINVAL);
	SPOIL(ah_attr.grh.dgid.raw[12], 198, TO_RTR, ENETUNREACH);
	SPOIL(alt_port_num, 1, TO_RTR | IBV_QP_ALT_PATH, EOPNOTSUPP);
	assert_int_equal(roce_qp_modify(p->a.qp, &good, TO_RTR), 0);
	good.cur_qp_state = IBV_QPS_RTR;
	good.qp_state = IBV_QPS_RTS;
	SPOIL(cur_qp_state, IBV_QPS_SQD, TO_RTS, EINVAL);
	SPOIL(timeout, 32, TO_RTS, EINVAL);
	SPOIL(retry_cnt, 8, TO_RTS, EINVAL);
	SPOIL(rnr_retry, 8, TO_RTS, EINVAL);
	SPOIL(max_rd_atomic, 129, TO_RTS, EINVAL);
	SPOIL(path_mig_state, IBV_MIG_REARM, TO_RTS, EOPNOTSUPP);
	assert_int_equal(roce_qp_modify(p->a.qp, &good, TO_RTS), 0);
	side_connect(&p->b, IBV_QPS_RTS);
	side_deliver(&p->a, 3000);
	pair_close(p);
}

static int
connect_side(struct side *side)
{
	const struct roce_qp_peer peer = {
		.dgid = side->attr.ah_attr.grh.dgid,
		.dest_qp_num = side->attr.dest_qp_num,
		.sq_psn = 100 + side->node,
		.rq_psn = 100 + side->peer->node,
		.qkey = PAIR_QKEY,
	};

	return roce_qp_connect(side->qp, &peer);
}

TEST(connect_takes_every_type_to_rts)
{
	for (enum roce_qp_type type = ROCE_QPT_RC; type <= ROCE_QPT_UD; type++) {
		struct pair *p = pair_create(&(struct pair_conf){ .type = type });

		side_connect(&p->b, IBV_QPS_INIT);
		p->a.attr.ah_attr.grh.dgid.raw[12]++;
		if (type != ROCE_QPT_UD)
			assert_int_equal(connect_side(&p->a), -ENETUNREACH);
		p->a.attr.ah_attr.grh.dgid.raw[12]--;
		assert_int_equal(connect_side(&p->a), 0);
		assert_int_equal(connect_side(&p->b), 0);
		assert_int_equal(connect_side(&p->b), -EINVAL);
		assert_int_equal(attr_of(p->a.qp).path_mtu, IBV_MTU_4096);
		side_deliver(&p->a, 4096);
		side_deliver(&p->b, 1);
		pair_close(p);
	}
}

TEST(the_first_request_in_rtr_establishes_the_connection)
{
	struct pair *p = pair_create(NULL);

	side_connect(&p->a, IBV_QPS_RTS);
	side_connect(&p->b, IBV_QPS_RTR);
	side_deliver(&p->a, 8);
	assert_event(p->b.ctx, IBV_EVENT_COMM_EST, p->b.qp);
	side_deliver(&p->a, 8);
	assert_no_event(p->b.ctx);
	pair_close(p);
}

static void
drain(struct side *side)
{
	const struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };

	assert_int_equal(roce_qp_modify(side->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY),
			 0);
}

TEST(sqd_finishes_what_has_started_and_holds_the_rest)
{
	struct pair *p = pair_open(&(struct pair_conf){ .size = 1 << 20 });
	struct ibv_qp_attr attr = p->a.attr;
	uint64_t started = side_post(&p->a, side_wr(&p->a, ROCE_WR_WRITE, 0, p->a.size));
	uint64_t held = side_post(&p->a, side_wr(&p->a, ROCE_WR_READ, 0, 8));

	vnet_run(p->net, VNET_US);
	drain(&p->a);
	assert_true(attr_of(p->a.qp).sq_draining);
	assert_int_equal(roce_qp_modify(p->a.qp, &attr, IBV_QP_TIMEOUT), -EBUSY);
	assert_no_event(p->a.ctx);
	assert_int_equal(side_expect(&p->a, IBV_WC_SUCCESS).wr_id, started);
	assert_event(p->a.ctx, IBV_EVENT_SQ_DRAINED, p->a.qp);
	assert_false(attr_of(p->a.qp).sq_draining);
	side_post(&p->a, side_wr(&p->a, ROCE_WR_WRITE, 0, 8));
	side_deliver(&p->b, 100);
	assert_true(side_is_quiet(&p->a));

	attr.max_dest_rd_atomic = 2;
	attr.ah_attr.grh.traffic_class = 0x60;
	assert_int_equal(roce_qp_modify(p->a.qp, &attr, IBV_QP_AV | IBV_QP_MAX_DEST_RD_ATOMIC), 0);
	side_post(&p->b, side_wr(&p->b, ROCE_WR_READ, 0, 5000));
	side_expect(&p->b, IBV_WC_SUCCESS);
	p->net->hook = vnet_hold_roce;
	side_set_state(&p->a, IBV_QPS_RTS);
	vnet_settle(p->net);
	assert_int_equal(vnet_take(p->net)->packet.path.traffic_class, 0x62); /* with ECT(0) */
	p->net->hook = NULL;
	assert_int_equal(side_expect(&p->a, IBV_WC_SUCCESS).wr_id, held);
	side_expect(&p->a, IBV_WC_SUCCESS);
	assert_no_event(p->a.ctx);
	pair_close(p);
}

static bool
is_answering(const struct side *side)
{
	struct roce_qp_progress progress;

	roce_qp_progress(side->qp, &progress);
	return progress.stall == ROCE_STALL_NONE;
}

TEST(the_read_depth_cannot_change_under_an_answer)
{
	struct pair *p = pair_open(&(struct pair_conf){ .size = 1 << 20 });
	const struct ibv_qp_attr attr = { .max_dest_rd_atomic = 2 };

	side_set_state(&p->b, IBV_QPS_SQD);
	side_post(&p->a, side_wr(&p->a, ROCE_WR_READ, 0, p->a.size));
	while (side_counter(&p->b, TX_FRAMES) < 20 || !is_answering(&p->b))
		vnet_step(p->net, ROCE_NEVER);
	assert_int_equal(roce_qp_modify(p->b.qp, &attr, IBV_QP_MAX_DEST_RD_ATOMIC), -EBUSY);
	side_expect(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(roce_qp_modify(p->b.qp, &attr, IBV_QP_MAX_DEST_RD_ATOMIC), 0);
	pair_close(p);
}

TEST(an_idle_qp_drains_at_once_and_tells_only_if_asked)
{
	for (enum roce_qp_type type = ROCE_QPT_RC; type <= ROCE_QPT_UD; type++) {
		struct pair *p = pair_open(&(struct pair_conf){ .type = type });

		drain(&p->a);
		assert_event(p->a.ctx, IBV_EVENT_SQ_DRAINED, p->a.qp);
		side_set_state(&p->a, IBV_QPS_RTS);
		side_set_state(&p->a, IBV_QPS_SQD);
		assert_no_event(p->a.ctx);
		side_post(&p->a, side_wr(&p->a, ROCE_WR_SEND, 0, 8));
		assert_true(side_is_quiet(&p->a));
		side_set_state(&p->a, IBV_QPS_ERR);
		side_expect(&p->a, IBV_WC_WR_FLUSH_ERR);
		pair_close(p);
	}
}

TEST(a_qp_returns_from_sqe_as_linux_asks_it_to)
{
	const struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .cur_qp_state = IBV_QPS_SQE };

	for (enum roce_qp_type type = ROCE_QPT_UC; type <= ROCE_QPT_UD; type++) {
		struct pair *p = pair_open(&(struct pair_conf){ .type = type });
		struct roce_send_wr wr = side_wr(&p->a, ROCE_WR_SEND, 0, 8);

		p->a.sge.lkey ^= 1;
		side_post(&p->a, wr);
		side_expect(&p->a, IBV_WC_LOC_PROT_ERR);
		assert_int_equal(roce_qp_modify(p->a.qp, &attr, IBV_QP_STATE | IBV_QP_CUR_STATE),
				 0);
		side_deliver(&p->a, 1000);
		pair_close(p);
	}
}

static int
resize(struct side *side, uint32_t depth)
{
	const struct ibv_qp_attr attr = { .cap = { .max_send_wr = depth, .max_recv_wr = depth } };

	return roce_qp_modify(side->qp, &attr, IBV_QP_CAP);
}

static void
queue_sends(struct pair *p, unsigned int first, unsigned int end)
{
	for (size_t i = first; i < end; i++) {
		side_recv(&p->b, i * 3000, 3000);
		side_post(&p->a, side_wr(&p->a, ROCE_WR_SEND, i * 3000, 3000));
	}
}

TEST(resizing_keeps_work_that_is_in_flight)
{
	struct pair *p =
		pair_open(&(struct pair_conf){ .cap = { .max_send_wr = 4, .max_recv_wr = 4 } });

	side_deliver(&p->a, 8);
	queue_sends(p, 0, 4);
	assert_int_equal(resize(&p->b, 3), -EINVAL);
	assert_int_equal(attr_of(p->b.qp).cap.max_send_wr, 4);
	p->net->faults = (struct vnet_faults){ .drop = 200, .spare_control = true };
	vnet_run(p->net, VNET_US);
	assert_int_equal(resize(&p->a, 11), 0);
	assert_int_equal(resize(&p->b, 11), 0);
	queue_sends(p, 4, 11);
	for (uint64_t wr_id = 2; wr_id <= 12; wr_id++) {
		assert_int_equal(side_expect(&p->a, IBV_WC_SUCCESS).wr_id, wr_id);
		assert_int_equal(side_expect(&p->b, IBV_WC_SUCCESS).wr_id, wr_id);
	}
	assert_memory_equal(p->a.buffer, p->b.buffer, 11 * 3000);
	assert_int_equal(resize(&p->a, 1), 0);
	side_deliver(&p->a, 8);
	pair_close(p);
}

TEST(a_rate_limit_spaces_the_packets)
{
	struct pair *p = pair_open(NULL);
	struct ibv_qp_attr attr = { .rate_limit = 8000 }; /* 1000 bytes a millisecond */

	assert_int_equal(roce_qp_modify(p->a.qp, &attr, IBV_QP_RATE_LIMIT), 0);
	assert_int_equal(attr_of(p->a.qp).rate_limit, 8000);
	side_post(&p->a, side_wr(&p->a, ROCE_WR_WRITE, 0, p->a.size));
	vnet_run(p->net, 20 * VNET_MS);
	assert_in_range(attr_of(p->b.qp).rq_psn, 15, 22);
	attr.rate_limit = 0;
	assert_int_equal(roce_qp_modify(p->a.qp, &attr, IBV_QP_RATE_LIMIT), 0);
	assert_false(side_is_quiet(&p->a));
	pair_close(p);
}

TEST(loopback_needs_no_port_even_between_workers)
{
	for (unsigned int i = 0; i < 9; i++) {
		struct pair *p = pair_open(&(struct pair_conf){
			.net = { .nb_queues = 3, .net_type = i % 3 },
			.type = ROCE_QPT_RC + i / 3,
			.loopback = true,
			.worker_a = 1,
			.worker_b = (i + i / 3) % 3,
		});

		roce_port_set_up(p->a.dev, false);
		side_deliver(&p->a, p->a.type == ROCE_QPT_UD ? 4096 : 60000);
		side_deliver(&p->b, 1);
		assert_true(side_counter(&p->a, TX_LOOPBACK) >= 2);
		assert_int_equal(side_counter(&p->a, TX_DROP_PORT_DOWN), 0);
		pair_close(p);
	}
}

static struct roce_qp *
open_gsi(struct side *side, uint8_t class, bool fallback)
{
	const struct roce_qp_conf conf = {
		.type = ROCE_QPT_GSI,
		.send_cq = side->cq,
		.gsi_class = class,
		.gsi_fallback = fallback,
	};
	struct roce_qp *qp = roce_qp_create(side->pd, &conf);

	if (qp != NULL) {
		assert_int_equal(roce_qp_num(qp), ROCE_GSI_QPN);
		assert_int_equal(roce_qp_connect(qp, &(struct roce_qp_peer){ 0 }), 0);
	}
	return qp;
}

/* Sends a management datagram, which `to` must receive. */
static void
expect_mad(struct pair *p, struct roce_qp *from, uint8_t class, struct roce_qp *to)
{
	struct roce_send_wr wr = side_wr(&p->a, ROCE_WR_SEND, 0, 256);
	struct ibv_sge sge = side_sge(&p->b, 0, ROCE_GRH_SIZE + 256);
	struct roce_wc wc;

	p->a.buffer[1] = class;
	wr.ud.qp_num = ROCE_GSI_QPN;
	wr.ud.qkey = ROCE_GSI_QKEY;
	assert_int_equal(
		roce_post_recv(to, &(struct roce_recv_wr){ .sg_list = &sge, .num_sge = 1 }, 1), 1);
	assert_int_equal(roce_post_send(from, &wr, 1), 1);
	wc = vnet_wait_wc(p->net, p->b.cq);
	assert_ptr_equal(wc.qp, to);
	assert_int_equal(wc.wc.src_qp, ROCE_GSI_QPN);
	assert_memory_equal(p->b.buffer + ROCE_GRH_SIZE, p->a.buffer, 256);
}

TEST(gsi_qps_share_qp1_by_class)
{
	struct pair *p = pair_open(&(struct pair_conf){ .type = ROCE_QPT_UD, .net.nb_queues = 4 });
	struct roce_qp *from = open_gsi(&p->a, 0, false), *cm = open_gsi(&p->b, 7, true);
	struct roce_qp *perf = open_gsi(&p->b, 4, false), *rest;

	assert_refused(open_gsi(&p->b, 4, false), EADDRINUSE);
	assert_refused(open_gsi(&p->b, 5, true), EADDRINUSE);
	expect_no_change(cm, &(struct ibv_qp_attr){ .qkey = 1 }, IBV_QP_QKEY, EINVAL);
	expect_mad(p, from, 4, perf);
	expect_mad(p, from, 9, cm);
	rest = open_gsi(&p->b, 0, false);
	expect_mad(p, from, 9, rest);
	expect_mad(p, from, 7, cm);
	assert_int_equal(roce_qp_destroy(cm), 0);
	expect_mad(p, from, 7, rest);
	cm = open_gsi(&p->b, 7, true);
	expect_mad(p, from, 7, cm);
	pair_close(p);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_configurations_are_refused),
		cmocka_unit_test(numbers_name_the_worker_and_are_not_soon_reused),
		cmocka_unit_test(a_query_gives_what_was_set_until_reset),
		cmocka_unit_test(a_refused_change_changes_nothing),
		cmocka_unit_test(connect_takes_every_type_to_rts),
		cmocka_unit_test(the_first_request_in_rtr_establishes_the_connection),
		cmocka_unit_test(sqd_finishes_what_has_started_and_holds_the_rest),
		cmocka_unit_test(the_read_depth_cannot_change_under_an_answer),
		cmocka_unit_test(an_idle_qp_drains_at_once_and_tells_only_if_asked),
		cmocka_unit_test(a_qp_returns_from_sqe_as_linux_asks_it_to),
		cmocka_unit_test(resizing_keeps_work_that_is_in_flight),
		cmocka_unit_test(a_rate_limit_spaces_the_packets),
		cmocka_unit_test(loopback_needs_no_port_even_between_workers),
		cmocka_unit_test(gsi_qps_share_qp1_by_class),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
