/* SPDX-License-Identifier: BSD-3-Clause */
#include "end.h"

#include <inttypes.h>

#include <rte_random.h>

#include "common/alloc.h"
#include "fail.h"
#include "guard.h"
#include "requests.h"
#include "traffic.h"

static bool
gives_data(const struct end *end)
{
	return end->plan.pulled ? !end->is_client : end->is_client || end->plan.replied;
}

static bool
takes_data(const struct end *end)
{
	return end->plan.pulled ? end->is_client : !end->is_client || end->plan.replied;
}

static void
decide_queues(struct end *end)
{
	const struct workload *load = &end->load;
	uint32_t sharers = load->srq ? load->qps : 1;

	if (load->op == OP_CONNECT)
		return;
	if (end->is_client || end->plan.replied)
		end->steps = workload_cycles_keys(load) ? 2 : 1;
	if (end->plan.replied || (load->op == OP_SEND && !end->is_client)) {
		end->nb_recvs = end->plan.prebuilt * sharers;
		end->recv_depth = RTE_MIN(end->plan.recv_depth * sharers, (uint32_t)ROCE_MAX_WR);
	}
	if (load->op != OP_WINDOW)
		end->recv_length = load->size + (load->service == SERVICE_UD ? ROCE_GRH_SIZE : 0);
}

static void
register_buffers(struct end *end)
{
	const struct workload *load = &end->load;
	unsigned int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			      IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
			      IBV_ACCESS_MW_BIND;

	end->buffers = (struct buffers){
		.slots = end->plan.slots * load->qps,
		.size = load->size,
		.stride = end->plan.stride,
		.alike = load->op == OP_SEND &&
			 (load->service != SERVICE_RC || (load->srq && load->qps > 1)),
	};
	buffers_alloc(&end->buffers, load->offset);
	end->region =
		must_have(roce_mr_reg(end->pd, end->buffers.memory, end->buffers.length, access),
			  "register the buffers");
	end->address = (struct end_address){
		.source = (uintptr_t)end->buffers.source,
		.destination = (uintptr_t)end->buffers.destination,
		.key = roce_mr_key(end->region),
		.psn = (uint32_t)rte_rand(),
	};
	if (load->guard != GUARD_NONE)
		guard_open(end);
}

static void
create_queues(struct end *end, uint16_t worker)
{
	static const enum roce_qp_type types[] = {
		[SERVICE_RC] = ROCE_QPT_RC,
		[SERVICE_UC] = ROCE_QPT_UC,
		[SERVICE_UD] = ROCE_QPT_UD,
	};
	const struct workload *load = &end->load;
	struct roce_qp_conf conf = {
		.type = types[load->service],
		.cap = {
			/* One more, for the request that registers a signature region. */
			.max_send_wr = end->steps * end->plan.send_depth + (end->guarded != NULL),
			.max_recv_wr = end->recv_depth,
			.max_send_sge = load->sges,
			.max_recv_sge = load->sges,
		},
	};
	uint32_t completions =
		end->plan.send_depth + (end->nb_recvs > 0 ? end->plan.recv_depth : 0);

	end->cq = must_have(
		roce_cq_create(end->ctx,
			       &(struct roce_cq_conf){ .depth = (completions + 1) * load->qps,
						       .worker = worker }),
		"create a CQ");
	if (load->srq && end->nb_recvs > 0) {
		struct roce_srq_conf shared = { .attr = { end->recv_depth, load->sges, 0 },
						.worker = worker };

		end->srq = must_have(roce_srq_create(end->pd, &shared), "create an SRQ");
	}
	conf.send_cq = end->cq;
	conf.srq = end->srq;
	end->lanes = must_have(roce_zalloc(load->qps * sizeof(*end->lanes), "QPs"), "create a QP");
	for (uint32_t i = 0; i < load->qps; i++)
		end->lanes[i].qp = must_have(roce_qp_create(end->pd, &conf), "create a QP");
}

struct end *
end_open(struct roce_dev *dev, uint16_t worker, const struct workload *load, bool is_client)
{
	struct end *end = must_have(roce_zalloc(sizeof(*end), "a test"), "start a test");

	end->is_client = is_client;
	end->load = *load;
	end->plan = workload_plan(load);
	end->worker = roce_dev_worker(dev, worker);
	end->ctx = must_have(roce_ctx_open(dev), "open a context");
	end->pd = must_have(roce_pd_alloc(end->ctx), "allocate a PD");
	decide_queues(end);
	register_buffers(end);
	create_queues(end, worker);
	return end;
}

void
end_close(struct end *end)
{
	for (uint32_t i = 0; i < end->load.qps; i++)
		roce_cm_destroy(end->lanes[i].id);
	roce_ctx_close(end->ctx);
	for (uint32_t i = 0; i < end->load.qps; i++)
		requests_free(&end->lanes[i]);
	buffers_free(&end->buffers);
	free(end->lanes);
	free(end);
}

enum ibv_mtu
end_path_mtu(const struct end *end)
{
	return IBV_MTU_256 + rte_log2_u32(end->load.mtu / 256);
}

struct ibv_ah_attr
path_to(struct roce_dev *dev, const union ibv_gid *gid)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = *gid,
			 .sgid_index =
				 must(roce_route_lookup(dev, gid), "find a route to the server") },
		.is_global = 1,
		.port_num = ROCE_PORT_NUM,
	};
}

/* Verbs let the timeout of a connected QP change only while its send queue is drained. */
static void
set_ack_timeout(struct roce_qp *qp, uint8_t timeout)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .timeout = timeout };

	must(roce_qp_modify(qp, &attr, IBV_QP_STATE), "drain a QP");
	must(roce_qp_modify(qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT), "set the ACK timeout");
	attr.qp_state = IBV_QPS_RTS;
	must(roce_qp_modify(qp, &attr, IBV_QP_STATE), "resume a QP");
}

static void
limit_rate(struct roce_qp *qp, uint32_t mbps)
{
	const struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .rate_limit = mbps * 1000 };

	must(roce_qp_modify(qp, &attr, IBV_QP_STATE | IBV_QP_RATE_LIMIT), "limit a QP's rate");
}

void
end_connect(struct end *end, const struct ibv_ah_attr *path, uint32_t peer_qp_num)
{
	struct lane *lane = &end->lanes[end->connected];
	struct roce_qp_peer peer = {
		.dgid = path->grh.dgid,
		.dest_qp_num = peer_qp_num,
		.sq_psn = end->address.psn,
		.rq_psn = end->peer.psn,
		.path_mtu = end_path_mtu(end),
		.qkey = PERF_QKEY,
	};

	must(roce_qp_connect(lane->qp, &peer), "connect a QP");
	if (end->load.service == SERVICE_RC && end->load.ack_timeout != 0)
		set_ack_timeout(lane->qp, end->load.ack_timeout);
	lane->peer_qp_num = peer_qp_num;
	if (lane == end->lanes && end->load.service == SERVICE_UD)
		end->ah = must_have(roce_ah_create(end->pd, path), "create an AH");
	end_start_lane(end);
}

void
end_join(struct end *end, const struct end *peer, const union ibv_gid *gid)
{
	const struct ibv_ah_attr path = path_to(roce_ctx_dev(end->ctx), gid);

	end->peer = peer->address;
	for (uint32_t i = 0; i < end->load.qps; i++)
		end_connect(end, &path, roce_qp_num(peer->lanes[i].qp));
}

void
end_start_lane(struct end *end)
{
	struct lane *lane = &end->lanes[end->connected++];
	bool first = lane == end->lanes;

	if (end->is_client && end->load.rate_limit != 0)
		limit_rate(lane->qp, end->load.rate_limit);
	if (first && end->guarded != NULL)
		guard_register(end);
	if (end->steps > 0)
		requests_build_sends(end, lane);
	if (end->nb_recvs > 0 && (first || end->srq == NULL)) {
		requests_build_recvs(end, lane);
		traffic_post_recvs(end, lane);
	}
}

/* The first of a lane's slots is the server's counter; all of the client's take old values. */
static uint64_t *
atomic_words(const struct end *end, uint32_t lane)
{
	return (uint64_t *)end->buffers.destination + lane * end->plan.slots;
}

void
end_prepare(struct end *end, uint64_t seed)
{
	end->seed = seed;
	end->completed = 0;
	end->received = 0;
	for (uint32_t i = 0; i < end->load.qps; i++) {
		end->lanes[i].run_start = end->lanes[i].posted;
		if (workload_is_atomic(&end->load) && !end->is_client)
			*atomic_words(end, i) = seed;
	}
	if (!workload_is_atomic(&end->load) && gives_data(end))
		buffers_fill(&end->buffers, end->is_client ? seed : ~seed);
}

static bool
counters_add_up(const struct end *end, uint64_t operations)
{
	uint64_t counted = 0;

	for (uint32_t i = 0; i < end->load.qps; i++)
		counted += *atomic_words(end, i) - end->seed;
	if (counted != operations)
		warnx("%" PRIu64 " atomics moved the counters by %" PRIu64, operations, counted);
	return counted == operations;
}

static bool
old_values_count_up(const struct end *end)
{
	for (uint32_t i = 0; i < end->load.qps; i++) {
		const struct lane *lane = &end->lanes[i];

		for (uint64_t n = lane->posted - end->plan.slots; n < lane->posted; n++) {
			if (atomic_words(end, i)[n % end->plan.slots] !=
			    end->seed + n - lane->run_start) {
				warnx("atomic %" PRIu64 " of QP %u returned a wrong value", n, i);
				return false;
			}
		}
	}
	return true;
}

bool
end_verify(const struct end *end, uint64_t operations)
{
	if (workload_is_atomic(&end->load))
		return end->is_client ? old_values_count_up(end) : counters_add_up(end, operations);
	if (end->load.op == OP_CONNECT) {
		if (!end->is_client && end->received != operations)
			warnx("%" PRIu64 " of %" PRIu64 " connections ended", end->received,
			      operations);
		return end->is_client || end->received == operations;
	}
	/* A datagram that the network duplicates is received twice. */
	if (end->nb_recvs > 0 && (end->load.service == SERVICE_UD ? end->received < operations
								  : end->received != operations)) {
		warnx("%" PRIu64 " of %" PRIu64 " messages were received", end->received,
		      operations);
		return false;
	}
	if (end->guarded != NULL && !guard_is_clean(end))
		return false;
	return !takes_data(end) ||
	       buffers_check(&end->buffers, end->is_client ? ~end->seed : end->seed);
}
