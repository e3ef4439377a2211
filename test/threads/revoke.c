/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One thread streams to or from a key, a second serves it, and a third takes the key away. The
 * moment that returns, it overwrites the memory and makes it inaccessible. ThreadSanitizer reports
 * an access that is not ordered before the first, and any build crashes on one after the second.
 */

#include <stdlib.h>
#include <sys/mman.h>

#include "threads/crew.h"

#define PAGE 4096
#define SIZE (8 * PAGE)
#define DEPTH 4

struct victim {
	enum revocation way;
	struct node *node;
	uint8_t *memory;
	struct roce_mr *mr;
	struct roce_mw *mw;
	uint32_t key;
	struct end loop; /* the revoker's, connected to itself, for the ways that take a request */
};

static bool
takes_request(enum revocation way)
{
	return way >= REVOKE_FREE_WINDOW;
}

static struct roce_send_wr
bind_wr(const struct victim *victim, uint64_t length)
{
	return (struct roce_send_wr){
		.opcode = ROCE_WR_BIND_MW,
		.bind = { (uintptr_t)victim->memory, length, ibv_inc_rkey(roce_mw_key(victim->mw)),
			  roce_mr_key(victim->mr), CREW_REMOTE },
	};
}

static void
grant(struct lcore *self, void *argument)
{
	struct victim *victim = argument;
	struct roce_pd *pd = victim->node->pd;
	struct roce_send_wr wr = { .opcode = ROCE_WR_REG_MR, .reg.access = CREW_ACCESS };

	if (victim->way < REVOKE_LOCAL_INVALIDATE) {
		victim->mr = roce_mr_reg(pd, victim->memory, SIZE, CREW_ACCESS);
	} else {
		victim->mr = roce_mr_alloc(pd, SIZE / PAGE);
		require(roce_mr_map(victim->mr, &(struct iovec){ victim->memory, SIZE }, 1, PAGE,
				    (uintptr_t)victim->memory) == 1);
	}
	victim->key = wr.reg.key = roce_mr_key(victim->mr);
	if (!takes_request(victim->way))
		return;
	if (victim->way < REVOKE_LOCAL_INVALIDATE) {
		victim->mw = roce_mw_alloc(pd, IBV_MW_TYPE_1);
		wr = bind_wr(victim, SIZE);
		victim->key = wr.bind.window_key;
	}
	end_open(self, &victim->loop, ROCE_QPT_RC);
	require(roce_qp_connect(victim->loop.qp,
				&(struct roce_qp_peer){ .dgid = victim->node->address.gid,
							.dest_qp_num = victim->loop.qp_num }) == 0);
	require(end_execute(&victim->loop, wr) == IBV_WC_SUCCESS);
}

static void
revoke_key(struct lcore *self, void *argument)
{
	static uint8_t elsewhere[1];
	struct victim *victim = argument;
	struct roce_send_wr wr = { .opcode = ROCE_WR_LOCAL_INV, .invalidate_rkey = victim->key };

	switch (victim->way) {
	case REVOKE_REREGISTER:
		require(roce_mr_rereg(victim->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL,
				      &(struct roce_mr_conf){ elsewhere, .length = 1 }) == 0);
		break;
	case REVOKE_FREE_WINDOW:
		roce_mw_free(victim->mw);
		victim->mw = NULL;
		break;
	case REVOKE_UNBIND_WINDOW:
		require(end_execute(&victim->loop, bind_wr(victim, 0)) == IBV_WC_SUCCESS);
		break;
	case REVOKE_REMOTE_INVALIDATE:
		require(roce_post_recv(victim->loop.qp, &(struct roce_recv_wr){ 0 }, 1) == 1);
		wr.opcode = ROCE_WR_SEND_INV;
		/* Falls through - the first completion is then the receive's. */
	case REVOKE_LOCAL_INVALIDATE:
		require(end_execute(&victim->loop, wr) == IBV_WC_SUCCESS);
		break;
	default:
		require(roce_mr_dereg(victim->mr) == 0);
		victim->mr = NULL;
	}
	memset(victim->memory, 0, SIZE);
	require(mprotect(victim->memory, SIZE, PROT_NONE) == 0);
	if (takes_request(victim->way))
		end_close(self, &victim->loop);
}

/* Keeps DEPTH requests in flight until one fails. The revoker starts once they are flowing. */
static enum ibv_wc_status
stream(struct end *end, const struct roce_send_wr *wr, struct lcore *revoker, struct victim *victim)
{
	struct lcore *self = end->owner;
	enum ibv_wc_status status;

	for (unsigned int i = 1; i < DEPTH; i++)
		require(roce_post_send(end->qp, wr, 1) == 1);
	require(end_execute(end, *wr) == IBV_WC_SUCCESS);
	lcore_start(self, revoker, revoke_key, victim);
	do
		status = end_execute(end, *wr);
	while (status == IBV_WC_SUCCESS);
	lcore_finish(self, revoker);
	return status;
}

void
revoke_run(struct connection *connection, enum revocation way, enum roce_wr_opcode opcode)
{
	struct lcore *self = connection->near.owner;
	bool local = way == REVOKE_DEREGISTER_SOURCE;
	struct victim victim = {
		.way = way,
		.node = local ? self->node : self->node->peer,
		.memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			       0),
	};
	struct lcore *user = local ? self : connection->far.owner, *revoker;
	uint8_t *other = calloc(1, SIZE);
	struct roce_mr *other_mr = roce_mr_reg(victim.node->peer->pd, other, SIZE, CREW_ACCESS);
	struct ibv_sge sges[2] = { { (uintptr_t)other, SIZE, roce_mr_key(other_mr) } };
	struct roce_send_wr wr = { .opcode = opcode, .sg_list = &sges[local], .num_sge = 1 };

	do
		revoker = lcore_pick(self, victim.node, CREW_WORKERS + !takes_request(way));
	while (revoker == user);
	lcore_call(self, revoker, grant, &victim);
	sges[1] = (struct ibv_sge){ (uintptr_t)victim.memory, SIZE, victim.key };
	wr.remote.addr = sges[!local].addr;
	wr.remote.rkey = sges[!local].lkey;
	require(stream(&connection->near, &wr, revoker, &victim) ==
		(local ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_ACCESS_ERR));

	if (victim.mw != NULL)
		roce_mw_free(victim.mw);
	require(victim.mr == NULL || roce_mr_dereg(victim.mr) == 0);
	require(roce_mr_dereg(other_mr) == 0);
	free(other);
	munmap(victim.memory, SIZE);
}
