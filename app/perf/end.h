/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_END_H
#define PERF_END_H

#include <roce.h>

#include "buffers.h"
#include "workload.h"

#define PERF_QKEY 0x70607266

/* What an end tells its peer. All words, as it is part of a control message. */
struct end_address {
	uint64_t source;
	uint64_t destination;
	uint64_t key;
	uint64_t psn;
};

/* One QP, and the requests that it posts over and over. The counts are of operations. */
struct lane {
	struct roce_qp *qp;
	struct roce_send_wr *sends;
	struct roce_recv_wr *recvs; /* With an SRQ, lane 0 has them all. */
	uint64_t posted;
	uint64_t completed;
	uint64_t received;
	uint64_t recvs_posted;
	uint64_t run_start; /* What `posted` was when the run began. */
	struct ibv_sge *send_sges;
	struct ibv_sge *recv_sges;
	struct roce_cm_id *id; /* With --cm. */
	uint32_t peer_qp_num;
};

/* One side of an RDMA test. */
struct end {
	struct roce_worker *worker;
	struct roce_cq *cq;
	struct roce_srq *srq;
	struct lane *lanes;
	bool is_client;
	uint32_t steps; /* Send requests in one operation; 0 if this end sends nothing. */
	uint32_t nb_recvs; /* Prebuilt receives of a lane; 0 if this end receives nothing. */
	uint32_t recv_depth;
	uint32_t recv_length; /* The `byte_len` of every receive completion. */
	uint64_t completed; /* These two are summed over the lanes, since the run began. */
	uint64_t received;
	uint64_t seed;
	struct plan plan;
	struct workload load;
	struct buffers buffers;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_mr *region;
	struct roce_mr *guarded; /* The signature region, if the workload has a guard. */
	struct roce_ah *ah;
	struct end_address address;
	struct end_address peer;
	uint32_t connected; /* Lanes. */
};

struct end *end_open(struct roce_dev *dev, uint16_t worker, const struct workload *load,
		     bool is_client);
void end_close(struct end *end);

/* Connects the next lane to `end->peer`, and builds its requests. */
void end_connect(struct end *end, const struct ibv_ah_attr *path, uint32_t peer_qp_num);

/* Connects every lane to an end in this process, whose device has the address `gid`. */
void end_join(struct end *end, const struct end *peer, const union ibv_gid *gid);

/* Builds the requests of the next lane, whose QP has been connected. */
void end_start_lane(struct end *end);

/* The path from a device to an address. */
struct ibv_ah_attr path_to(struct roce_dev *dev, const union ibv_gid *gid);

enum ibv_mtu end_path_mtu(const struct end *end);

void end_prepare(struct end *end, uint64_t seed);

/* Whether this end holds what the run's `operations` must have left. If not, it says why. */
bool end_verify(const struct end *end, uint64_t operations);

#endif
