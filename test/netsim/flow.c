/* SPDX-License-Identifier: BSD-3-Clause */

/* The program on each node: it keeps its flows full and checks every byte that they deliver. */

#include <err.h>
#include <inttypes.h>

#include "netsim.h"
#include "support/prng.h"

/* Messages start at this many places in the source, so that a stale or foreign one cannot pass. */
#define NB_OFFSETS 65521
#define FLOW_STRIDE 7919
#define BURST 16

struct flow *
flow_add(struct trial *trial, unsigned int from, unsigned int to)
{
	const struct params *params = &trial->params;

	trial->flows =
		must(reallocarray(trial->flows, trial->nb_flows + 1, sizeof(struct flow)), "flows");
	trial->flows[trial->nb_flows] = (struct flow){
		.from = from,
		.to = to,
		.op = params->op,
		.size = params->size,
		.depth = params->depth,
	};
	return &trial->flows[trial->nb_flows++];
}

static unsigned int
requester_node(const struct flow *flow)
{
	return flow->op == TRAFFIC_READ ? flow->to : flow->from;
}

static unsigned int
responder_node(const struct flow *flow)
{
	return flow->op == TRAFFIC_READ ? flow->from : flow->to;
}

static const uint8_t *
source_of(const struct trial *trial, const struct flow *flow, uint64_t message)
{
	return trial->source + ((flow - trial->flows) * FLOW_STRIDE + message) % NB_OFFSETS;
}

static uint8_t *
slot_of(const struct flow *flow, uint64_t message)
{
	return flow->slots + message % flow->depth * flow->size;
}

static void
post_receive(struct flow *flow, uint64_t message)
{
	struct ibv_sge sge = { (uintptr_t)slot_of(flow, message), flow->size, flow->slots_key };
	struct roce_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	assert_int_equal(roce_post_recv(flow->responder, &wr, 1), 1);
}

static void
post_message(struct trial *trial, struct flow *flow)
{
	static const enum roce_wr_opcode opcodes[] = {
		[TRAFFIC_WRITE] = ROCE_WR_WRITE,
		[TRAFFIC_READ] = ROCE_WR_READ,
		[TRAFFIC_SEND] = ROCE_WR_SEND,
	};
	uint64_t message = flow->nb_posted++;
	struct ibv_sge source = { (uintptr_t)source_of(trial, flow, message), flow->size,
				  trial->hosts[flow->from].source_key };
	struct ibv_sge slot = { (uintptr_t)slot_of(flow, message), flow->size, flow->slots_key };
	const struct ibv_sge *remote = flow->op == TRAFFIC_READ ? &source : &slot;
	struct roce_send_wr wr = {
		.wr_id = message,
		.sg_list = flow->op == TRAFFIC_READ ? &slot : &source,
		.num_sge = 1,
		.opcode = opcodes[flow->op],
		.flags = IBV_SEND_SIGNALED,
		.remote = { .addr = remote->addr, .rkey = remote->lkey },
	};

	flow->posted_at[message % flow->depth] = trial->net->now;
	trial->nb_outstanding++;
	assert_int_equal(roce_post_send(flow->requester, &wr, 1), 1);
}

static void
top_up(struct trial *trial, struct flow *flow)
{
	uint64_t most = trial->params.messages ?: UINT64_MAX;

	while (!flow->failed && flow->nb_posted - flow->nb_completed < flow->depth &&
	       flow->nb_posted < most && trial->net->now < trial->measure_until)
		post_message(trial, flow);
}

static void
verify(const struct trial *trial, const struct flow *flow, uint64_t message)
{
	if (memcmp(slot_of(flow, message), source_of(trial, flow, message), flow->size) != 0)
		errx(1, "message %" PRIu64 " from node %u to node %u has wrong bytes", message,
		     flow->from, flow->to);
}

static void
measure(struct trial *trial, struct flow *flow, uint64_t message)
{
	uint64_t now = trial->net->now, posted_at = flow->posted_at[message % flow->depth];

	trial->last_completion = now;
	flow->sample_bytes += flow->size;
	if (now >= trial->measure_from && now < trial->measure_until)
		flow->measured_bytes += flow->size;
	if (!flow->is_mouse || now < trial->measure_from)
		return;
	if (trial->nb_latencies == 0 || rte_is_power_of_2(trial->nb_latencies))
		trial->latencies = must(
			reallocarray(trial->latencies, 2 * trial->nb_latencies + 1, sizeof(now)),
			"latencies");
	trial->latencies[trial->nb_latencies++] = now - posted_at;
}

static void
complete_message(struct trial *trial, struct flow *flow, uint64_t message)
{
	assert_int_equal(message, flow->nb_completed++);
	trial->nb_outstanding--;
	if (flow->failed)
		return;
	if (flow->op == TRAFFIC_SEND)
		assert_true(flow->nb_received > message);
	else
		verify(trial, flow, message);
	measure(trial, flow, message);
	top_up(trial, flow);
}

static void
complete(struct trial *trial, const struct roce_wc *wc)
{
	struct flow *flow = roce_qp_user(wc->qp);

	flow->failed |= wc->wc.status != IBV_WC_SUCCESS;
	if (wc->qp == flow->requester) {
		complete_message(trial, flow, wc->wc.wr_id);
	} else if (wc->wc.status == IBV_WC_SUCCESS) {
		assert_int_equal(wc->wc.byte_len, flow->size);
		verify(trial, flow, flow->nb_received);
		post_receive(flow, flow->nb_received++);
	}
}

void
flows_serve(unsigned int node, void *arg)
{
	struct trial *trial = arg;
	struct roce_wc wcs[BURST];
	int count;

	while ((count = roce_cq_poll_ex(trial->hosts[node].cq, wcs, BURST)) > 0)
		for (int i = 0; i < count; i++)
			complete(trial, &wcs[i]);
}

static uint32_t
register_memory(const struct host *host, void *memory, size_t size)
{
	return roce_mr_key(must(roce_mr_reg(host->pd, memory, size, PAIR_ACCESS), "a region"));
}

static void
open_host(struct trial *trial, unsigned int node, size_t source_size)
{
	struct roce_dev *dev = trial->net->node[node].dev;
	struct roce_ctx *ctx = must(roce_ctx_open(dev), "a context");
	struct host *host = &trial->hosts[node];
	struct roce_cq_conf cq = { .depth = 1 };

	for (struct flow *flow = trial->flows; flow < trial->flows + trial->nb_flows; flow++)
		if (flow->from == node || flow->to == node)
			cq.depth += flow->depth;
	if (trial->params.recovery == RECOVERY_GO_BACK_N)
		roce_dev_set_features(dev, ROCE_FEATURE_ECN);
	host->pd = must(roce_pd_alloc(ctx), "a PD");
	host->cq = must(roce_cq_create(ctx, &cq), "a CQ");
	host->source_key = register_memory(host, trial->source, source_size);
}

static struct roce_qp *
create_qp(const struct host *host, struct flow *flow)
{
	struct roce_qp_conf conf = {
		.type = ROCE_QPT_RC,
		.send_cq = host->cq,
		.cap = { flow->depth, flow->depth, 1, 1, 0 },
		.user = flow,
	};

	return must(roce_qp_create(host->pd, &conf), "a QP");
}

static void
connect_qp(const struct trial *trial, struct roce_qp *qp, unsigned int node,
	   const struct roce_qp *peer, unsigned int peer_node)
{
	struct side side = { .qp = qp, .type = ROCE_QPT_RC };
	struct roce_neighbour_attr neighbour = { .mac = vnet_mac(peer_node) };

	side.attr = side_default_attr(trial->net, peer_node);
	side.attr.dest_qp_num = roce_qp_num(peer);
	side.attr.path_mtu = IBV_MTU_256 + rte_log2_u32(trial->params.mtu / 256);
	side.attr.timeout = trial->params.timeout;
	/* ARP among a thousand nodes would be a million frames. */
	neighbour.address = side.attr.ah_attr.grh.dgid;
	assert_int_equal(roce_neighbour_add(trial->net->node[node].dev, &neighbour), 0);
	side_connect(&side, IBV_QPS_RTS);
}

static void
open_flow(struct trial *trial, struct flow *flow)
{
	unsigned int near = requester_node(flow), far = responder_node(flow);

	flow->slots = must(calloc(flow->depth, flow->size), "a flow's buffers");
	flow->posted_at = must(calloc(flow->depth, sizeof(*flow->posted_at)), "a flow");
	flow->slots_key = register_memory(&trial->hosts[flow->to], flow->slots,
					  (size_t)flow->depth * flow->size);
	flow->requester = create_qp(&trial->hosts[near], flow);
	flow->responder = create_qp(&trial->hosts[far], flow);
	connect_qp(trial, flow->requester, near, flow->responder, far);
	connect_qp(trial, flow->responder, far, flow->requester, near);
	for (uint32_t i = 0; flow->op == TRAFFIC_SEND && i < flow->depth; i++)
		post_receive(flow, i);
}

void
flows_open(struct trial *trial)
{
	size_t source_size = 0;

	for (unsigned int i = 0; i < trial->nb_flows; i++)
		source_size = RTE_MAX(source_size, (size_t)trial->flows[i].size + NB_OFFSETS);
	trial->source = must(malloc(source_size ?: 1), "the messages");
	prng_fill(&trial->net->random, trial->source, source_size);
	trial->hosts = must(calloc(trial->params.nodes, sizeof(*trial->hosts)), "the hosts");
	for (unsigned int node = 0; node < trial->params.nodes; node++)
		open_host(trial, node, source_size);
	for (unsigned int i = 0; i < trial->nb_flows; i++)
		open_flow(trial, &trial->flows[i]);
}

void
flows_start(struct trial *trial)
{
	for (unsigned int i = 0; i < trial->nb_flows; i++)
		top_up(trial, &trial->flows[i]);
	for (unsigned int node = 0; node < trial->params.nodes; node++)
		vnet_wake(trial->net, node, trial->net->now);
}

/* After the devices have been closed. */
void
flows_free(struct trial *trial)
{
	for (unsigned int i = 0; i < trial->nb_flows; i++) {
		free(trial->flows[i].slots);
		free(trial->flows[i].posted_at);
	}
	free(trial->flows);
	free(trial->hosts);
	free(trial->source);
	free(trial->latencies);
}
