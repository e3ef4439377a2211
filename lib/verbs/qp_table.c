/* SPDX-License-Identifier: BSD-3-Clause */
/* QP numbers. From the top, one holds a generation, a slot of its worker's table, and the worker.
 */
#include <stdlib.h>

#include "common/log.h"
#include "verbs/qp.h"

/* Keeps numbers hard to guess on a device with a small max_qp. */
#define MIN_SLOTS 1024u

int
roce_qp_table_init(struct roce_worker *worker)
{
	/* At most half full, so that a random slot is free after two tries on average. */
	uint32_t nb_slots =
		RTE_MAX(rte_align32pow2(2 * worker->dev->limit[ROCE_OBJECT_QP]), MIN_SLOTS);

	worker->qps = calloc(nb_slots, sizeof(*worker->qps));
	worker->qp_generations = calloc(nb_slots, sizeof(*worker->qp_generations));
	if (worker->qps == NULL || worker->qp_generations == NULL)
		return ROCE_REFUSE(ENOMEM, "no memory for a table of %u QPs", nb_slots);
	worker->qp_mask = nb_slots - 1;
	worker->qp_salt = roce_random32(&worker->dev->random);
	return 0;
}

void
roce_qp_table_fini(struct roce_worker *worker)
{
	free(worker->qps);
	free(worker->qp_generations);
}

static bool
is_ordinary(uint32_t qp_num)
{
	return qp_num > ROCE_GSI_QPN && qp_num < ROCE_MULTICAST_QPN;
}

static uint32_t
draw_number(struct roce_worker *worker)
{
	for (;;) {
		uint32_t slot = roce_random32(&worker->dev->random) & worker->qp_mask;
		uint32_t generation, qp_num;

		if (worker->qps[slot] != NULL)
			continue;
		/* Late frames for the slot's last QP then find no QP. */
		generation = worker->qp_salt + worker->qp_generations[slot]++;
		qp_num = generation * (worker->qp_mask + 1) + slot;
		qp_num = (qp_num << worker->worker_bits | worker->index) & ROCE_24_BITS;
		if (is_ordinary(qp_num))
			return qp_num;
	}
}

static int
check_chosen_number(struct roce_worker *worker, uint32_t qp_num)
{
	const struct roce_qp *holder = *roce_qp_slot(worker, qp_num);

	if (!is_ordinary(qp_num))
		return ROCE_REFUSE(EINVAL, "qp_num %#x is not 2 to 0xfffffe", qp_num);
	if ((qp_num & (RTE_BIT32(worker->worker_bits) - 1)) != worker->index)
		return ROCE_REFUSE(EINVAL, "the low %u bits of qp_num %#x must name its worker, %u",
				   worker->worker_bits, qp_num, worker->index);
	if (holder != NULL)
		return ROCE_REFUSE(EADDRINUSE, "the slot of qp_num %#x is taken by QP %#x", qp_num,
				   holder->qp_num);
	return 0;
}

static int
add_gsi(struct roce_qp *qp, uint32_t qp_num)
{
	struct roce_gsi *gsi = &qp->worker->gsi;

	if (qp->worker->index != 0)
		return ROCE_REFUSE(EINVAL, "a GSI QP needs CQs of worker 0");
	if (qp_num != 0 && qp_num != ROCE_GSI_QPN)
		return ROCE_REFUSE(EINVAL, "qp_num is %#x, but a GSI QP's number is 1", qp_num);
	if (gsi->by_class[qp->cold.gsi_class] != NULL)
		return ROCE_REFUSE(EADDRINUSE, "gsi_class %u has a QP already", qp->cold.gsi_class);
	if (qp->cold.gsi_fallback && gsi->fallback != NULL)
		return ROCE_REFUSE(EADDRINUSE, "another GSI QP has gsi_fallback");
	gsi->by_class[qp->cold.gsi_class] = qp;
	if (qp->cold.gsi_fallback)
		gsi->fallback = qp;
	qp->qp_num = ROCE_GSI_QPN;
	return 0;
}

static int
add_ordinary(struct roce_qp *qp, uint32_t qp_num)
{
	int ret = qp_num != 0 ? check_chosen_number(qp->worker, qp_num) : 0;

	if (ret < 0)
		return ret;
	qp->qp_num = qp_num != 0 ? qp_num : draw_number(qp->worker);
	*roce_qp_slot(qp->worker, qp->qp_num) = qp;
	return 0;
}

int
roce_qp_table_add(struct roce_qp *qp, uint32_t qp_num)
{
	int ret = qp->type == ROCE_QPT_GSI ? add_gsi(qp, qp_num) : add_ordinary(qp, qp_num);

	if (ret == 0)
		LIST_INSERT_HEAD(&qp->worker->all_qps, qp, cold.worker_link);
	return ret;
}

void
roce_qp_table_remove(struct roce_qp *qp)
{
	struct roce_worker *worker = qp->worker;

	LIST_REMOVE(qp, cold.worker_link);
	if (qp->type == ROCE_QPT_GSI)
		worker->gsi.by_class[qp->cold.gsi_class] = NULL;
	else
		*roce_qp_slot(worker, qp->qp_num) = NULL;
	if (worker->gsi.fallback == qp)
		worker->gsi.fallback = NULL;
}
