/* SPDX-License-Identifier: BSD-3-Clause */
/* Lookups, management datagrams that are not the manager's, wrong requests and floods. */

#include <rte_log.h>

#include "rig.h"
#include "support/prng.h"

static const struct rig_conf lookups = { .pair.type = ROCE_QPT_UD, .listen.datagram = true };
static const struct roce_cm_param own_qp = { .qp_num = 0x1234, .qkey = 99 };

TEST(a_lookup_finds_a_ud_qp)
{
	struct rig *r = rig_open(&lookups);
	struct roce_cm_param param = { .private_data = r->a.side->buffer,
				       .private_len = ROCE_CM_LOOKUP_DATA };
	struct roce_cm_event event;
	struct roce_cm_info info;

	pair_connect(r->pair);
	assert_non_null(roce_cm_lookup(r->a.cm, &r->address, &param));
	event = end_expect(&r->b, REQUEST, 0);
	assert_int_equal(event.private_len, ROCE_CM_LOOKUP_DATA);
	assert_memory_equal(event.private_data, param.private_data, ROCE_CM_LOOKUP_DATA);
	assert_int_equal(roce_cm_accept(r->b.id, &(struct roce_cm_param){ 0 }), -EINVAL);
	param.qp = r->b.side->qp;
	assert_int_equal(roce_cm_accept(r->b.id, &param), -EINVAL);
	param.private_len = ROCE_CM_LOOKUP_REPLY_DATA;
	rig_accept(r, &param);
	event = end_expect(&r->a, RESOLVED, 0);
	assert_int_equal(event.private_len, ROCE_CM_LOOKUP_REPLY_DATA);
	assert_memory_equal(event.private_data, param.private_data, ROCE_CM_LOOKUP_REPLY_DATA);
	info = end_info(&r->a);
	assert_int_equal(info.remote_qp_num, roce_qp_num(r->b.side->qp));
	assert_int_equal(info.remote_qkey, PAIR_QKEY);
	assert_int_equal(roce_ah_modify(r->a.side->ah, &info.ah_attr), 0);
	side_deliver(r->a.side, 100);
	assert_int_equal(roce_cm_disconnect(r->a.id), -ENOTCONN);
	rig_close(r);
}

TEST(a_lookup_survives_loss_and_reaches_the_listener_once)
{
	struct rig *r = rig_open(&lookups);

	r->a.lose[CM_SIDR_REQ] = r->b.lose[CM_SIDR_REP] = 2;
	roce_cm_lookup(r->a.cm, &r->address, NULL);
	end_expect(&r->b, REQUEST, 0);
	end_forge(&r->a, &r->a.last[CM_SIDR_REQ]);
	rig_accept(r, &own_qp);
	end_expect(&r->a, RESOLVED, 0);
	assert_int_equal(end_info(&r->a).remote_qkey, 99);
	end_forge(&r->b, &r->b.last[CM_SIDR_REP]);
	assert_int_equal(r->a.nb_events + r->b.nb_events, 0);
	rig_close(r);
}

TEST(a_lookup_may_fail)
{
	struct rig *r = rig_open(&lookups);
	struct roce_cm_event event;

	roce_cm_lookup(r->a.cm, &r->address, NULL);
	assert_int_equal(roce_cm_reject(end_expect(&r->b, REQUEST, 0).id, "no", 2), 0);
	event = end_expect(&r->a, REJECTED, ROCE_CM_LOOKUP_REJECTED);
	assert_memory_equal(event.private_data, "no", 2);
	roce_cm_lookup(r->a.cm, &r->address, NULL);
	roce_cm_destroy(end_expect(&r->b, REQUEST, 0).id);
	end_expect(&r->a, REJECTED, ROCE_CM_LOOKUP_REJECTED);

	rig_connect(r, &(struct roce_cm_param){ .qp_num = 5, .space = ROCE_CM_UDP });
	event = end_expect(&r->a, REJECTED, ROCE_CM_REJ_NO_LISTENER);
	assert_string_equal(roce_cm_status_text(&event), "nothing listens on that port");
	r->address.port++;
	roce_cm_lookup(r->a.cm, &r->address, NULL);
	end_expect(&r->a, REJECTED, ROCE_CM_LOOKUP_NO_LISTENER);
	r->a.lose[CM_SIDR_REQ] = RIG_ALWAYS;
	roce_cm_lookup(r->a.cm, &r->address, NULL);
	end_expect(&r->a, UNREACHABLE, ETIMEDOUT);
	rig_close(r);
}

TEST(other_datagrams_are_answered_as_linux_does)
{
	static const struct {
		uint8_t version, class, method, attribute;
		bool answered;
	} cases[] = {
		{ 1, 4, MAD_METHOD_GET, 1, true },
		{ 1, 0x30, MAD_METHOD_SET, 0x40, true },
		{ 1, MAD_CLASS_CM, MAD_METHOD_GET, 1, true },
		{ 1, MAD_CLASS_CM, MAD_METHOD_GET, CM_REQ, false },
		{ 1, MAD_CLASS_CM, MAD_METHOD_SEND, 0x19, false },
		{ 1, 4, MAD_METHOD_GET_RESPONSE, 1, false },
		{ 1, 4, MAD_METHOD_SEND, CM_DREQ, false },
		{ 1, MAD_CLASS_SUBNET, MAD_METHOD_GET, 1, false },
		{ 2, 4, MAD_METHOD_GET, 1, false },
	};
	struct rig *r = rig_open(NULL);

	r->b.lose[0] = RIG_ALWAYS;
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct roce_mad mad = { { cases[i].version, cases[i].class, 2, cases[i].method } };
		uint64_t before = end_stats(&r->b).sent;

		mad.bytes[15] = mad.bytes[255] = 0x5a;
		mad.bytes[17] = cases[i].attribute;
		end_forge(&r->a, &mad);
		assert_int_equal(end_stats(&r->b).sent - before, cases[i].answered);
		mad.bytes[3] = 0x81;
		mad.bytes[5] = 0x0c;
		if (cases[i].answered)
			assert_memory_equal(&r->b.last[0], &mad, sizeof(mad));
	}
	rig_close(r);
}

/* A real REQ, under an ID and QP number that nobody has. */
static struct roce_mad
new_req(const struct rig *r, uint32_t number)
{
	struct roce_mad mad = r->a.last[CM_REQ];

	roce_mad_set(&mad, REQ_GUID, 1);
	roce_mad_set(&mad, CM_LOCAL_ID, number);
	roce_mad_set(&mad, REQ_QPN, number);
	return mad;
}

TEST(wrong_requests_are_rejected_with_their_reason)
{
	static const struct {
		enum roce_mad_field field;
		unsigned int value, reason;
	} cases[] = {
		{ REQ_TRANSPORT, 2, ROCE_CM_REJ_TRANSPORT },
		{ REQ_MTU, 0, ROCE_CM_REJ_MTU },
		{ REQ_MTU, IBV_MTU_2048, ROCE_CM_REJ_MTU },
		{ REQ_SERVICE, RIG_PORT, ROCE_CM_REJ_NO_LISTENER },
		{ (enum roce_mad_field)MAD_FIELD(REQ_PRIVATE_AT, 0, 8), 1,
		  ROCE_CM_REJ_UNSUPPORTED },
	};
	struct rig *r = rig_open(&(struct rig_conf){ .pair.net.mtu = 1500 });
	struct roce_mad mad;
	struct packet packet = end_packet(&r->a, &mad);

	rig_establish(r, NULL, NULL);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		mad = new_req(r, 100 + i);
		roce_mad_set(&mad, cases[i].field, cases[i].value);
		end_forge(&r->a, &mad);
		assert_field(&r->b, CM_REJ, CM_REMOTE_ID, 100 + i);
		assert_field(&r->b, CM_REJ, REJ_REASON, cases[i].reason);
	}
	mad = new_req(r, 200);
	packet.length -= 4;
	vnet_inject_packet(r->net, &packet);
	roce_mad_set(&mad, MAD_CLASS_VERSION, 1);
	end_forge(&r->a, &mad);
	assert_int_equal(end_stats(&r->b).dropped, 2);
	assert_int_equal(end_stats(&r->b).ids, 2);
	rig_close(r);
}

static void
accept_all(struct end *end, const struct roce_cm_event *event)
{
	const struct roce_cm_param param = end_managed(end);

	if (event->id == end->id || event->type == ROCE_CM_ESTABLISHED)
		return;
	if (event->type != ROCE_CM_REQUEST || roce_cm_accept(event->id, &param) != 0)
		roce_cm_destroy(event->id);
}

TEST(a_flood_of_requests_is_bounded_and_spares_established_traffic)
{
	struct rig *r = rig_open(&(struct rig_conf){ .listen.backlog = 50 });
	uint32_t number = 2;

	rig_establish(r, NULL, NULL);
	r->b.handler = accept_all;
	r->b.lose[CM_REP] = RIG_ALWAYS;
	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < 200; i++) {
			struct roce_mad mad = new_req(r, number++);
			struct packet packet = end_packet(&r->a, &mad);

			vnet_inject_packet(r->net, &packet);
		}
		side_deliver(r->a.side, 10000);
		rig_run(r, 10 * VNET_US);
		assert_int_equal(end_stats(&r->b).half_open, 50);
		assert_int_equal(end_stats(&r->b).ids, 52);
	}
	assert_int_equal(end_stats(&r->b).refused, 100 * 200 - 50);
	assert_field(&r->b, CM_REJ, REJ_REASON, ROCE_CM_REJ_NO_RESOURCES);
	rig_run(r, RIG_PATIENCE);
	assert_int_equal(end_stats(&r->b).ids, 2);
	r->b.handler = NULL;
	r->b.lose[CM_REP] = 0;
	rig_establish(r, NULL, NULL);
	rig_close(r);
}

TEST(a_flood_from_beyond_the_routes_writes_few_lines)
{
	struct rig *r = rig_open(NULL);
	unsigned int lines = 0;
	FILE *log = tmpfile();
	char line[256];

	rig_establish(r, NULL, NULL);
	rte_openlog_stream(log);
	for (uint32_t number = 2; number < 502; number++) {
		struct roce_mad mad = new_req(r, number);
		struct packet packet = end_packet(&r->a, &mad);

		packet.path.source.raw[14]++;
		vnet_inject_packet(r->net, &packet);
	}
	rig_run(r, VNET_MS);
	rte_openlog_stream(NULL);
	for (rewind(log); fgets(line, sizeof(line), log) != NULL; lines++)
		assert_non_null(strstr(line, "no route"));
	fclose(log);
	assert_in_range(lines, 1, 10);
	assert_int_equal(r->b.sent[CM_REJ], 500);
	rig_close(r);
}

TEST(full_tables_refuse_until_there_is_room)
{
	struct rig *r = rig_open(&(struct rig_conf){ .cm = { .max_ids = 2, .max_peers = 1 } });
	struct roce_mad mad;

	rig_establish(r, NULL, NULL);
	assert_refused(roce_cm_listen(r->b.cm, &(struct roce_cm_addr){ 0 }, NULL), ENOSPC);
	roce_cm_destroy(r->a.id);
	roce_cm_destroy(end_expect(&r->b, DISCONNECTED, 0).id);
	mad = new_req(r, 7);
	end_forge(&r->a, &mad);
	assert_field(&r->b, CM_REJ, REJ_REASON, ROCE_CM_REJ_NO_RESOURCES);
	assert_refused(roce_cm_connect(r->a.cm, &r->address, &own_qp), ENOSPC);
	rig_run(r, VNET_SECOND);
	rig_establish(r, NULL, NULL);
	rig_close(r);
}

/* Real messages with a few bytes changed get much further than noise does. */
TEST(damaged_messages_leave_nothing_behind)
{
	struct rig *r = rig_open(NULL);
	struct roce_mad real[RIG_MESSAGES];
	uint64_t random = 1;

	rig_establish(r, NULL, NULL);
	memcpy(real, r->a.last, sizeof(real));
	r->b.handler = accept_all;
	for (int i = 0; i < 5000; i++) {
		struct roce_mad mad = real[prng_chance(&random, 500) ? CM_REQ : CM_RTU];

		if (prng_chance(&random, 500))
			roce_mad_set(&mad, MAD_ATTRIBUTE, CM_REQ + prng_below(&random, 10));
		for (uint64_t left = prng_below(&random, 30); left > 0; left--)
			mad.bytes[ROCE_MAD_HEADER + prng_below(&random, 150)] = prng_next(&random);
		end_forge(&r->a, &mad);
	}
	roce_cm_destroy(r->b.id);
	rig_run(r, RIG_PATIENCE);
	assert_int_equal(end_stats(&r->b).ids, 1);
	assert_int_equal(end_stats(&r->b).peers + end_stats(&r->b).half_open, 0);
	rig_close(r);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lookup_finds_a_ud_qp),
		cmocka_unit_test(a_lookup_survives_loss_and_reaches_the_listener_once),
		cmocka_unit_test(a_lookup_may_fail),
		cmocka_unit_test(other_datagrams_are_answered_as_linux_does),
		cmocka_unit_test(wrong_requests_are_rejected_with_their_reason),
		cmocka_unit_test(a_flood_of_requests_is_bounded_and_spares_established_traffic),
		cmocka_unit_test(a_flood_from_beyond_the_routes_writes_few_lines),
		cmocka_unit_test(full_tables_refuse_until_there_is_room),
		cmocka_unit_test(damaged_messages_leave_nothing_behind),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
