/* SPDX-License-Identifier: BSD-3-Clause */

/* Writes a pcap of every opcode that a device sends, on every kind of path, with ARP and ND. */

#include <pcap/pcap.h>

#include "support/eal.h"
#include "support/pair.h"

static enum vnet_verdict
record(struct vnet_frame *frame, void *dumper)
{
	const struct pcap_pkthdr header = { .caplen = frame->length, .len = frame->length };

	pcap_dump(dumper, &header, frame->data);
	return VNET_PASS;
}

static void
exchange(struct pair *pair, enum roce_wr_opcode opcode, uint32_t length)
{
	struct roce_send_wr wr;
	const bool receives = opcode != ROCE_WR_WRITE && opcode != ROCE_WR_READ &&
			      opcode != ROCE_WR_CMP_SWAP && opcode != ROCE_WR_FETCH_ADD;
	uint32_t key = 0;

	if (opcode == ROCE_WR_SEND_INV) {
		key = roce_mw_key(roce_mw_alloc(pair->b.pd, IBV_MW_TYPE_2));
		key = ibv_inc_rkey(key);
		side_post(&pair->b,
			  (struct roce_send_wr){ .opcode = ROCE_WR_BIND_MW,
						 .flags = IBV_SEND_SIGNALED,
						 .bind = { (uintptr_t)pair->b.buffer, 8, key,
							   pair->b.key, IBV_ACCESS_REMOTE_READ } });
		side_expect(&pair->b, IBV_WC_SUCCESS);
	}
	if (receives)
		side_recv(&pair->b, 0, ROCE_GRH_SIZE + length);
	wr = side_wr(&pair->a, opcode, 0, length);
	wr.invalidate_rkey = key;
	side_post(&pair->a, wr);
	side_expect(&pair->a, IBV_WC_SUCCESS);
	if (receives)
		side_expect(&pair->b, IBV_WC_SUCCESS);
}

/* An RNR NAK, a sequence NAK, and at last an access NAK. */
static void
provoke_naks(struct pair *pair)
{
	struct roce_send_wr wr;
	struct ibv_qp_attr attr;
	struct packet ahead;

	side_post(&pair->a, side_wr(&pair->a, ROCE_WR_SEND, 0, 8));
	vnet_settle(pair->net);
	side_recv(&pair->b, 0, 8);
	side_expect(&pair->a, IBV_WC_SUCCESS);

	roce_qp_query(pair->b.qp, &attr, NULL);
	ahead = side_packet(&pair->a, OP_SEND_ONLY, PSN(attr.rq_psn + 5));
	vnet_inject_packet(pair->net, &ahead);
	vnet_settle(pair->net);

	wr = side_wr(&pair->a, ROCE_WR_WRITE, 0, 8);
	wr.remote.rkey ^= 1;
	side_post(&pair->a, wr);
	side_expect(&pair->a, IBV_WC_REM_ACCESS_ERR);
}

static void
run_pair(const struct pair_conf *conf, pcap_dumper_t *dumper)
{
	/* UD has the first two of these, and UC the first four. */
	static const enum roce_wr_opcode opcodes[] = { ROCE_WR_SEND,	 ROCE_WR_SEND_IMM,
						       ROCE_WR_WRITE,	 ROCE_WR_WRITE_IMM,
						       ROCE_WR_SEND_INV, ROCE_WR_READ };
	static const uint32_t lengths[] = { 0, 1, 2, 3, 1024, 2501 };
	const bool ud = conf->type == ROCE_QPT_UD, rc = conf->type == ROCE_QPT_RC;
	struct pair *pair = pair_create(conf);

	pair->net->hook = record;
	pair->net->hook_arg = dumper;
	pair_connect(pair);
	for (size_t op = 0; op < (ud ? 2 : rc ? RTE_DIM(opcodes) : 4); op++)
		for (size_t i = 0; i < RTE_DIM(lengths); i++)
			exchange(pair, opcodes[op], lengths[i]);
	if (rc) {
		exchange(pair, ROCE_WR_CMP_SWAP, 8);
		exchange(pair, ROCE_WR_FETCH_ADD, 8);
		provoke_naks(pair);
	}
	pair_close(pair);
}

int
main(int argc, char **argv)
{
	pcap_t *pcap = pcap_open_dead(DLT_EN10MB, PACKET_MAX_FRAME);
	pcap_dumper_t *dumper = argc == 2 ? pcap_dump_open(pcap, argv[1]) : NULL;
	struct pair_conf conf = { 0 };

	if (dumper == NULL) {
		fprintf(stderr, "usage: record_traffic FILE\n%s\n", pcap_geterr(pcap));
		pcap_close(pcap);
		return 2;
	}
	test_eal_init();
	for (conf.net.net_type = 0; conf.net.net_type <= ROCE_NET_V1; conf.net.net_type++)
		for (conf.net.vlan_id = 0; conf.net.vlan_id <= 100; conf.net.vlan_id += 100)
			for (conf.type = ROCE_QPT_RC; conf.type <= ROCE_QPT_UD; conf.type++)
				run_pair(&conf, dumper);
	pcap_dump_close(dumper);
	pcap_close(pcap);
	return 0;
}
