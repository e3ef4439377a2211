/* SPDX-License-Identifier: BSD-3-Clause */
/* Multicast, whose frames several workers share, and address handles that go while in use. */

#include <stdlib.h>

#include "threads/crew.h"

#define QKEY 0x1234
#define NB_BUFFERS 128
#define NB_DOOMED 100
#define NB_VISITS 8

/* The rest of a message follows from its first word. */
struct message {
	uint64_t seed;
	uint8_t bytes[200];
};

struct buffer {
	uint8_t grh[ROCE_GRH_SIZE];
	struct message message;
};

static const union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 1, 2, 3 } };

static struct message
message_of(uint64_t seed)
{
	struct message message = { .seed = seed };

	prng_fill(&seed, message.bytes, sizeof(message.bytes));
	return message;
}

static void
post_buffer(struct end *end, struct buffer *buffers, uint64_t index)
{
	const struct ibv_sge sge = { (uintptr_t)&buffers[index], sizeof(*buffers),
				     roce_pd_local_key(end->owner->node->pd) };

	require(roce_post_recv(end->qp, &(struct roce_recv_wr){ index, &sge, 1 }, 1) == 1);
}

static void
open_ud(struct lcore *self, struct end *end)
{
	end_open(self, end, ROCE_QPT_UD);
	require(roce_qp_connect(end->qp, &(struct roce_qp_peer){ .qkey = QKEY }) == 0);
}

void
datagrams_join(struct lcore *self, struct end *end, void **buffers)
{
	open_ud(self, end);
	*buffers = calloc(NB_BUFFERS, sizeof(struct buffer));
	for (unsigned int index = 0; index < NB_BUFFERS; index++)
		post_buffer(end, *buffers, index);
	require(roce_mcast_attach(end->qp, &group) == 0);
}

static struct roce_ah *
post_datagrams(struct end *end, const union ibv_gid *gid, uint32_t qp_num,
	       const struct message *message, unsigned int count)
{
	struct roce_pd *pd = end->owner->node->pd;
	const struct ibv_sge sge = { (uintptr_t)message, sizeof(*message), roce_pd_local_key(pd) };
	struct roce_ah *ah = roce_ah_create(
		pd, &(struct ibv_ah_attr){ .grh.dgid = *gid, .is_global = 1, .port_num = 1 });
	const struct roce_send_wr wr = {
		.sg_list = &sge, .num_sge = 1, .opcode = ROCE_WR_SEND, .ud = { ah, qp_num, QKEY }
	};

	require(ah != NULL);
	while (count-- != 0)
		require(roce_post_send(end->qp, &wr, 1) == 1);
	return ah;
}

/* Checks whatever the others have sent, until its own message has come back. */
static void
multicast(struct end *end, struct buffer *buffers)
{
	const struct message own = message_of(prng_next(&end->owner->seed));
	struct roce_ah *ah = NULL;

	for (;;) {
		struct message expected;
		struct ibv_wc wc;

		/* Not before the queue has room for it. */
		if (roce_cq_poll(end->cq, &wc, 1) == 0) {
			if (ah == NULL)
				ah = post_datagrams(end, &group, ROCE_MULTICAST_QPN, &own, 1);
			wc = lcore_await(end->owner, end->cq);
		}
		require(wc.status == IBV_WC_SUCCESS);
		if (wc.opcode != IBV_WC_RECV)
			continue;
		expected = message_of(buffers[wc.wr_id].message.seed);
		require(memcmp(&buffers[wc.wr_id].message, &expected, sizeof(expected)) == 0);
		if (expected.seed == own.seed)
			break;
		post_buffer(end, buffers, wc.wr_id);
	}
	roce_ah_destroy(ah);
}

static void
destroy_ah(struct lcore *self __rte_unused, void *ah)
{
	roce_ah_destroy(ah);
}

/* The frames are for no QP and no address of the peer's, whose workers search all of its GIDs. */
static void
lose_address_handle(struct lcore *self)
{
	const struct message message = message_of(0);
	struct lcore *other = lcore_pick(self, self->node, CREW_WORKERS + 1);
	enum ibv_wc_status status = IBV_WC_SUCCESS;
	uint32_t no_qp = 4 + prng_below(&self->seed, 4);
	struct roce_neighbour_attr stranger = { .address = self->node->address.gid,
						.mac = roce_dev_link(self->node->peer->dev)->mac };
	struct end end;

	stranger.address.raw[15] = 99;
	require(roce_neighbour_add(self->node->dev, &stranger) == 0);
	open_ud(self, &end);
	lcore_start(self, other, destroy_ah,
		    post_datagrams(&end, &stranger.address, no_qp, &message, NB_DOOMED));
	for (unsigned int i = 0; i < NB_DOOMED && status == IBV_WC_SUCCESS; i++)
		status = lcore_await(self, end.cq).status;
	require(status == IBV_WC_SUCCESS || status == IBV_WC_LOC_QP_OP_ERR);
	lcore_finish(self, other);
	end_close(self, &end);
}

/* The device itself joins and leaves a group that only this worker is in. */
static void
visit_own_group(struct end *end)
{
	union ibv_gid own = group;

	own.raw[14] = 100 + end->owner->id;
	require(roce_mcast_attach(end->qp, &own) == 0);
	lcore_serve(end->owner);
	require(roce_mcast_detach(end->qp, &own) == 0);
}

void
datagrams_run(struct end *end, void *buffers)
{
	for (unsigned int i = 0; i < NB_VISITS; i++)
		visit_own_group(end);
	multicast(end, buffers);
	require(roce_mcast_detach(end->qp, &group) == 0);
	end_close(end->owner, end);
	free(buffers);
	lose_address_handle(end->owner);
}
