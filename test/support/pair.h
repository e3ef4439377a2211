/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_PAIR_H
#define TEST_PAIR_H

/*
 * Two connected QPs on a virtual network, with all that they need:
 *
 *	struct pair *p = pair_open(NULL);
 *
 *	side_post(&p->a, side_wr(&p->a, ROCE_WR_WRITE, 0, 100));
 *	side_expect(&p->a, IBV_WC_SUCCESS);
 *	assert_memory_equal(p->a.buffer, p->b.buffer, 100);
 *	pair_close(p);
 */

#include "support/vnet.h"

#define PAIR_QKEY 0x1234
#define PAIR_ACCESS                                                                  \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND)
#define PAIR_PATIENCE (60 * VNET_SECOND) /* how long anything expected may take */

/* All zeros give RC at path MTU 1024. */
struct pair_conf {
	struct vnet_conf net;
	enum roce_qp_type type;
	enum ibv_mtu mtu;
	uint32_t psn; /* the first, both ways */
	size_t size; /* of each buffer; 0 for 64 KiB */
	struct ibv_qp_cap cap; /* an SGE count of 0 means 4, and an inline size of 0 means 256 */
	uint32_t cq_depth;
	bool srq; /* each side receives through an SRQ */
	bool loopback; /* both sides are on node 0 */
	uint16_t worker_a, worker_b;
};

struct side {
	struct vnet *net;
	struct side *peer;
	unsigned int node;
	struct roce_dev *dev;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cq *cq; /* extended, for both queues */
	struct roce_srq *srq;
	struct roce_qp *qp;
	struct roce_ah *ah; /* UD: leads to the peer */
	struct roce_mr *mr; /* all of `buffer`, with PAIR_ACCESS */
	uint32_t key;
	uint8_t *buffer; /* page-aligned, and starts out random */
	size_t size;
	enum roce_qp_type type;
	/* What side_connect() sets: timeout 14, 7 retries, endless RNR retries, READ depth 16. */
	struct ibv_qp_attr attr;
	uint64_t last_wr_id;
	struct ibv_sge sge; /* of the latest side_wr() */
};

struct pair {
	struct vnet *net;
	struct side a, b; /* on nodes 0 and 1 */
};

/* Leaves the QPs in RESET, so that `attr` can be changed. `conf` may be NULL. */
struct pair *pair_create(const struct pair_conf *conf);

/* Takes both QPs to RTS and lets ARP or ND finish. */
void pair_connect(struct pair *pair);

/* pair_create(), then pair_connect(). */
struct pair *pair_open(const struct pair_conf *conf);

void pair_close(struct pair *pair);

/* Makes two more sides in RESET, on nodes of an open network. Free them after closing it. */
void sides_create(struct vnet *net, const struct pair_conf *conf, struct side *a,
		  unsigned int node_a, struct side *b, unsigned int node_b);
void side_free(struct side *side);

/* What a side's `attr` starts from. It lacks the path MTU and the peer's QP. */
struct ibv_qp_attr side_default_attr(const struct vnet *net, unsigned int peer_node);

/* Takes a QP from RESET, INIT or RTR as far as `state`, with the side's `attr`. */
void side_connect(struct side *side, enum ibv_qp_state state);

/* Modifies the state alone. */
void side_set_state(struct side *side, enum ibv_qp_state state);
enum ibv_qp_state side_state(const struct side *side);

struct ibv_sge side_sge(const struct side *side, size_t offset, uint32_t length);

/*
 * A signalled request with the next wr_id, between the same offset of both buffers. Post it before
 * making another: the side holds its SGE.
 */
struct roce_send_wr side_wr(struct side *side, enum roce_wr_opcode opcode, size_t offset,
			    uint32_t length);

/* These return the wr_id. */
uint64_t side_post(struct side *side, struct roce_send_wr wr);
uint64_t side_recv(struct side *side, size_t offset, uint32_t length);
uint64_t side_recv_sges(struct side *side, const struct ibv_sge *sges, uint16_t count);

/* Runs the network until the CQ has a completion, and takes it. */
struct roce_wc vnet_wait_wc(struct vnet *net, struct roce_cq *cq);

/* Runs the network until the context has an event about a QP, CQ or SRQ, and takes it. */
struct roce_event vnet_wait_event(struct vnet *net, struct roce_ctx *ctx);

/* Waits for the side's next completion and checks its status. It yields the struct ibv_wc. */
#define side_expect(side, status) side_expect_at(side, status, __FILE__, __LINE__)
struct ibv_wc side_expect_at(struct side *side, enum ibv_wc_status status, const char *file,
			     int line);

/* Lets the network settle and says whether the CQ is empty. */
bool side_is_quiet(struct side *side);

#define side_counter(side, id) vnet_counter((side)->dev, ROCE_CNT_##id)

/* A frame as this side's QP would send it to its peer. Fill in the rest and inject it. */
struct packet side_packet(const struct side *side, uint8_t opcode, uint32_t psn);

#endif
