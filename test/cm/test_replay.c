/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A device takes the place of each host of a recorded handshake, and must send the same bytes.
 * What it draws at random (comm ID, transaction ID, PSN) and its GUID are translated.
 */

#include <pcap/pcap.h>
#include <unistd.h>

#include "rig.h"

#define RXE "test/replay/captures/"
#define PUBLIC "../shared/captures/public/"
#define MAX_FRAMES 80
#define IP_HEADER sizeof(struct roce_cm_ip_header)
#define FIELD_AT(byte, bit, width) ((enum roce_mad_field)CM_FIELD(byte, bit, width))

struct recorded {
	struct packet packet;
	struct roce_mad mad; /* zeros if it is no MAD */
	bool ours;
};

struct play {
	struct recorded frames[MAX_FRAMES];
	unsigned int nb_frames, compared;
	struct rig *rig;
	struct end *end;
	bool connects;
	uint32_t recorded_id, id, psn_shift;
	uint64_t recorded_transaction, transaction;
};

static uint64_t
message_of(const struct recorded *frame)
{
	return roce_mad_get(&frame->mad, MAD_ATTRIBUTE);
}

static void
load(struct play *p, const char *path)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *file = pcap_open_offline(path, error);
	struct pcap_pkthdr *header;
	const uint8_t *data;

	if (file == NULL)
		fail_msg("%s", error);
	while (pcap_next_ex(file, &header, &data) == 1) {
		struct recorded *frame = &p->frames[p->nb_frames];

		if (!packet_read(&frame->packet, data, header->caplen))
			continue;
		if (frame->packet.dest_qp == ROCE_GSI_QPN)
			memcpy(&frame->mad, frame->packet.payload, sizeof(frame->mad));
		frame->packet.payload = NULL;
		frame->ours = p->connects == (memcmp(&frame->packet.path.source,
						     &p->frames[0].packet.path.source, 16) == 0);
		assert_true(++p->nb_frames < MAX_FRAMES);
	}
	pcap_close(file);
}

static const struct recorded *
first(const struct play *p, bool ours, uint64_t message)
{
	for (unsigned int i = 0; i < p->nb_frames; i++)
		if (p->frames[i].ours == ours && message_of(&p->frames[i]) == message)
			return &p->frames[i];
	return NULL;
}

static void
take_place(struct play *p)
{
	const struct packet_path *path = &p->frames[0].packet.path;
	const struct roce_mad *req = &p->frames[0].mad;
	uint16_t vlan = path->vlan_tci & RTE_ETHER_MAX_VLAN_ID;
	struct roce_gid_attr local = { p->connects ? path->source : path->dest, .vlan_id = vlan };
	struct roce_neighbour_attr peer = { .address = p->connects ? path->dest : path->source,
					    .vlan_id = vlan,
					    .mac = p->connects ? path->dest_mac
							       : path->source_mac };
	struct rig_conf conf = { .pair.net = { .no_address = true } };

	if (message_of(&p->frames[0]) == CM_REQ)
		conf.cm.response_timeout = roce_mad_get(req, REQ_REMOTE_TIMEOUT);
	p->rig = rig_open(&conf);
	p->rig->net->hook = vnet_hold_roce;
	p->rig->address = (struct roce_cm_addr){ path->dest, roce_mad_get(req, REQ_SERVICE) };
	p->end = &p->rig->a;
	assert_int_equal(roce_gid_add(p->end->side->dev, &local), 0);
	assert_int_equal(roce_neighbour_add(p->end->side->dev, &peer), 0);
	/* A file of two frames is a refusal. */
	if (!p->connects && p->nb_frames > 2)
		assert_non_null(roce_cm_listen(
			p->end->cm, &p->rig->address,
			&(struct roce_cm_listen_conf){ .datagram = message_of(&p->frames[0]) ==
								   CM_SIDR_REQ }));
}

static void
ask_as_recorded(struct play *p, const struct roce_mad *mad, bool lookup)
{
	unsigned int at = lookup ? SIDR_REQ_PRIVATE_AT : REQ_PRIVATE_AT;
	const struct roce_cm_terms terms = {
		.responder_resources = roce_mad_get(mad, REQ_RESPONDER_RESOURCES),
		.initiator_depth = roce_mad_get(mad, REQ_INITIATOR_DEPTH),
		.rnr_retry_count = roce_mad_get(mad, REQ_RNR_RETRY_COUNT),
		.retry_count = roce_mad_get(mad, REQ_RETRY_COUNT),
		.ack_timeout = roce_mad_get(mad, REQ_ACK_TIMEOUT),
		.traffic_class = roce_mad_get(mad, REQ_TRAFFIC_CLASS),
		.sl = roce_mad_get(mad, REQ_SL),
		.path_mtu = roce_mad_get(mad, REQ_MTU),
	};
	struct roce_cm_param param = end_managed(p->end);

	param.source.port = mad->bytes[at + 2] << 8 | mad->bytes[at + 3];
	param.private_data = &mad->bytes[at + IP_HEADER];
	param.private_len = ROCE_MAD_SIZE - at - IP_HEADER;
	if (lookup) {
		assert_non_null(roce_cm_lookup(p->end->cm, &p->rig->address, &param));
		return;
	}
	param.terms = &terms;
	p->end->qp_conf.qp_num = roce_mad_get(mad, REQ_QPN);
	rig_connect(p->rig, &param);
}

static void
accept_as_recorded(struct play *p, const struct roce_mad *mad)
{
	const struct roce_cm_terms terms = {
		.responder_resources = roce_mad_get(mad, REP_RESPONDER_RESOURCES),
		.initiator_depth = roce_mad_get(mad, REP_INITIATOR_DEPTH),
		.rnr_retry_count = roce_mad_get(mad, REP_RNR_RETRY_COUNT),
	};
	struct roce_cm_param param = end_managed(p->end);

	param.terms = &terms;
	param.private_data = &mad->bytes[REP_PRIVATE_AT];
	param.private_len = ROCE_CM_ACCEPT_DATA;
	p->end->qp_conf.qp_num = roce_mad_get(mad, REP_QPN);
	assert_int_equal(roce_cm_accept(end_expect(p->end, REQUEST, 0).id, &param), 0);
	p->end->side->qp = roce_cm_qp(p->end->id);
}

/* Does what the recorded program must have done for its host to send this. */
static void
cause(struct play *p, const struct recorded *frame)
{
	const struct roce_mad *mad = &frame->mad;
	uint64_t message = message_of(frame);

	if (message == CM_REQ || message == CM_SIDR_REQ)
		ask_as_recorded(p, mad, message == CM_SIDR_REQ);
	else if (message == CM_REP && frame == first(p, true, CM_REP))
		accept_as_recorded(p, mad);
	else if (message == CM_DREQ)
		assert_int_equal(roce_cm_disconnect(p->end->id), 0);
	else if (message == CM_SIDR_REP && roce_mad_get(mad, SIDR_REP_STATUS) == 0)
		assert_int_equal(roce_cm_accept(end_expect(p->end, REQUEST, 0).id,
						&(struct roce_cm_param){
							.qp_num = roce_mad_get(mad, SIDR_REP_QPN),
							.qkey = ROCE_CM_UDP_QKEY }),
				 0);
}

static void
replace(struct roce_mad *mad, enum roce_mad_field field, uint64_t recorded, uint64_t ours)
{
	if (recorded != 0 && roce_mad_get(mad, field) == recorded)
		roce_mad_set(mad, field, ours);
}

static struct roce_mad
translate(const struct play *p, struct roce_mad mad)
{
	replace(&mad, CM_LOCAL_ID, p->recorded_id, p->id);
	replace(&mad, CM_REMOTE_ID, p->recorded_id, p->id);
	replace(&mad, MAD_TRANSACTION, p->recorded_transaction, p->transaction);
	return mad;
}

static const struct vnet_frame *
next_mad(struct play *p)
{
	uint64_t limit = p->rig->net->now + RIG_PATIENCE;
	const struct vnet_frame *frame;

	while ((frame = vnet_take(p->rig->net)) == NULL || frame->packet.dest_qp != ROCE_GSI_QPN) {
		assert_true(p->rig->net->now < limit);
		if (frame == NULL)
			rig_step(p->rig, limit);
	}
	return frame;
}

/* Hints that describe the recorded device, and that we leave at zero. */
static void
clear_hints(struct roce_mad *mad, uint64_t message)
{
	if (message == CM_REQ) {
		roce_mad_set(mad, FIELD_AT(5, 0, 24), 0); /* ECE vendor */
		roce_mad_set(mad, FIELD_AT(91, 2, 6), 0); /* packet rate */
	} else if (message == CM_REP) {
		roce_mad_set(mad, FIELD_AT(26, 0, 5), 0); /* target ACK delay */
	}
}

static void
compare(struct play *p, const struct recorded *frame)
{
	const struct packet *sent = &next_mad(p)->packet;
	uint64_t message = message_of(frame);
	struct roce_mad mad, expected;
	struct roce_dev_attr dev;

	memcpy(&mad, sent->payload, sizeof(mad));
	if (message == CM_REQ || message == CM_REP || message == CM_SIDR_REQ) {
		p->recorded_id = roce_mad_get(&frame->mad, CM_LOCAL_ID);
		p->id = roce_mad_get(&mad, CM_LOCAL_ID);
	}
	if (message == CM_REQ || message == CM_DREQ || message == CM_SIDR_REQ) {
		p->recorded_transaction = roce_mad_get(&frame->mad, MAD_TRANSACTION);
		p->transaction = roce_mad_get(&mad, MAD_TRANSACTION);
	}
	expected = translate(p, frame->mad);
	if (message == CM_REQ || message == CM_REP) {
		enum roce_mad_field psn = message == CM_REQ ? REQ_PSN : REP_PSN;

		p->psn_shift = roce_mad_get(&mad, psn) - roce_mad_get(&expected, psn);
		roce_mad_set(&expected, psn, roce_mad_get(&mad, psn));
		roce_dev_query(p->end->side->dev, &dev);
		roce_mad_set(&expected, message == CM_REQ ? REQ_GUID : REP_GUID,
			     rte_be_to_cpu_64(dev.verbs.node_guid));
	}
	clear_hints(&expected, message);
	assert_memory_equal(&mad, &expected, sizeof(mad));
	assert_memory_equal(&sent->path.dest, &frame->packet.path.dest, sizeof(union ibv_gid));
	assert_memory_equal(&sent->path.dest_mac, &frame->packet.path.dest_mac, RTE_ETHER_ADDR_LEN);
	assert_int_equal(sent->path.vlan_tci, frame->packet.path.vlan_tci);
	assert_int_equal(sent->qkey, frame->packet.qkey);
	p->compared++;
}

static void
inject(struct play *p, struct packet packet)
{
	packet.path.dest_mac = vnet_mac(0);
	vnet_inject_packet(p->rig->net, &packet);
	rig_run(p->rig, VNET_MS);
}

/* The recorded data shows how both hosts understood the handshake. */
static void
check_against_data(struct play *p)
{
	bool sent = false, received = false;
	struct ibv_qp_attr attr;

	end_expect(p->end, ESTABLISHED, 0);
	attr = end_qp_attr(p->end);
	for (const struct recorded *frame = p->frames; frame < &p->frames[p->nb_frames]; frame++) {
		struct packet packet = frame->packet;

		if (packet.opcode != OP_SEND_ONLY && packet.opcode != OP_READ)
			continue;
		if (frame->ours && !sent) {
			assert_int_equal(attr.sq_psn, packet.psn);
			assert_int_equal(attr.dest_qp_num, packet.dest_qp);
			sent = true;
		} else if (!frame->ours && !received) {
			assert_int_equal(attr.rq_psn, PSN(packet.psn + p->psn_shift));
			assert_int_equal(roce_qp_num(p->end->side->qp), packet.dest_qp);
			received = true;
		}
	}
	assert_true(sent && received);
}

static struct play *
start(const char *path, bool connects)
{
	static struct play play;

	if (strncmp(path, PUBLIC, strlen(PUBLIC)) == 0 && access(PUBLIC, R_OK) != 0)
		skip();
	play = (struct play){ .connects = connects };
	load(&play, path);
	take_place(&play);
	return &play;
}

static void
play_frame(struct play *p, const struct recorded *frame)
{
	struct roce_mad mad = translate(p, frame->mad);
	struct packet packet = frame->packet;

	packet.payload = &mad;
	if (frame->ours) {
		cause(p, frame);
		compare(p, frame);
	} else {
		inject(p, packet);
	}
}

/* Plays the messages, and checks the event that the last one raises. */
static void
replay(const char *path, bool connects, unsigned int nb_sent, enum roce_cm_event_type last,
       int status)
{
	struct play *p = start(path, connects);

	for (const struct recorded *frame = p->frames; frame < &p->frames[p->nb_frames]; frame++) {
		/* Of two REPs in a row, the first was lost. */
		if (message_of(frame) == 0 ||
		    (connects && message_of(frame) == CM_REP && message_of(frame + 1) == CM_REP))
			continue;
		play_frame(p, frame);
		if (message_of(frame) == CM_RTU)
			check_against_data(p);
	}
	assert_int_equal(p->compared, nb_sent);
	if (connects || last == ROCE_CM_DISCONNECTED)
		end_expect_at(p->end, last, status, path, 0);
	if (connects && last == ROCE_CM_RESOLVED) {
		assert_int_equal(end_info(p->end).remote_qp_num, p->frames[2].packet.dest_qp);
		assert_int_equal(end_info(p->end).remote_qkey, p->frames[2].packet.qkey);
	}
	assert_int_equal(end_stats(p->end).dropped, 0);
	rig_close(p->rig);
}

static void
replay_rping(const char *path, unsigned int reps)
{
	replay(path, true, 3, ROCE_CM_DISCONNECTED, 0);
	replay(path, false, reps + 1, ROCE_CM_DISCONNECTED, 0);
}

TEST(rping_between_soft_roce_hosts)
{
	replay_rping(RXE "cm-rping-ipv4.pcap", 1);
	replay_rping(RXE "cm-rping-ipv6.pcap", 1);
	replay_rping(RXE "cm-rping-vlan.pcap", 1);
	replay_rping(RXE "cm-retry-lost-rep.pcap", 2);
}

TEST(rping_recorded_by_others)
{
	replay_rping(PUBLIC "softroce/rxe-rping.pcap", 1);
}

TEST(rejections_and_lookups)
{
	for (int connects = 0; connects <= 1; connects++) {
		replay(RXE "cm-reject.pcap", connects, 1, ROCE_CM_REJECTED, 8);
		replay(RXE "cm-sidr.pcap", connects, 1, ROCE_CM_RESOLVED, 0);
		replay(RXE "cm-sidr-reject.pcap", connects, 1, ROCE_CM_REJECTED, 1);
	}
}

TEST(we_ask_as_a_mellanox_nic_does)
{
	struct play *p = start(PUBLIC "mlx-vlan-cm-send-ack.pcap", true);

	play_frame(p, &p->frames[0]);
	rig_close(p->rig);
}

/* The file has one direction only: REQ, RTU, SEND. The values are from its description. */
TEST(we_accept_a_mellanox_nic)
{
	struct play *p = start(PUBLIC "mlx-vlan-cm-send-ack.pcap", false);
	struct roce_mad rep = { 0 };
	const struct packet *sent;
	struct ibv_qp_attr attr;
	struct packet send = p->frames[2].packet;

	play_frame(p, &p->frames[0]);
	roce_mad_set(&rep, REP_QPN, send.dest_qp);
	roce_mad_set(&rep, REP_RESPONDER_RESOURCES, 128);
	roce_mad_set(&rep, REP_INITIATOR_DEPTH, 128);
	accept_as_recorded(p, &rep);
	sent = &next_mad(p)->packet;
	assert_int_equal(sent->path.source_port, 0xfa4f);
	assert_int_equal(sent->path.vlan_tci, 1);
	p->recorded_id = roce_mad_get(&p->frames[1].mad, CM_REMOTE_ID);
	p->id = roce_mad_get(sent->payload, CM_LOCAL_ID);
	send.psn = roce_mad_get(sent->payload, REP_PSN);
	play_frame(p, &p->frames[1]);
	end_expect(p->end, ESTABLISHED, 0);

	attr = end_qp_attr(p->end);
	assert_int_equal(attr.sq_psn, 0xcf7bf6);
	assert_int_equal(attr.ah_attr.grh.flow_label, 0x5ba59);
	assert_int_equal(attr.path_mtu, IBV_MTU_1024);
	assert_int_equal(attr.timeout, 18);
	assert_true(attr.retry_cnt == 7 && attr.rnr_retry == 7);
	assert_true(attr.max_rd_atomic == 16 && attr.max_dest_rd_atomic == 16);
	side_recv(p->end->side, 0, 1024);
	inject(p, send);
	assert_int_equal(side_expect(p->end->side, IBV_WC_SUCCESS).byte_len, send.length);
	rig_close(p->rig);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rping_between_soft_roce_hosts),
		cmocka_unit_test(rping_recorded_by_others),
		cmocka_unit_test(rejections_and_lookups),
		cmocka_unit_test(we_ask_as_a_mellanox_nic_does),
		cmocka_unit_test(we_accept_a_mellanox_nic),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
