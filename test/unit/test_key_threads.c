/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Taking memory away from workers that run on other threads. It is made inaccessible the moment
 * the call returns, so a worker that still touched it would end the program.
 */

#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "support/check.h"
#include "support/eal.h"

#include <roce.h>

#define BUSY_WORKERS 2
#define ROUNDS 12
#define SIZE (256 << 10)
#define REMOTE (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

enum way {
	DEREGISTER,
	REREGISTER,
	FREE_WINDOW,
	INVALIDATE,
	WAYS
};

/* A QP connected to itself, whose traffic therefore stays inside the device. */
struct loop {
	struct roce_worker *worker;
	struct roce_cq *cq;
	struct roce_qp *qp;
	struct roce_send_wr wr;
	struct ibv_sge sge;
	sem_t started;
	pthread_t thread;
	enum ibv_wc_status status;
};

static uint16_t
receive_nothing(struct roce_link *link __rte_unused, uint16_t queue __rte_unused,
		struct rte_mbuf **frames __rte_unused, uint16_t count __rte_unused)
{
	return 0;
}

static uint16_t
discard(struct roce_link *link __rte_unused, uint16_t queue __rte_unused, struct rte_mbuf **frames,
	uint16_t count)
{
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

static void
open_loop(struct loop *loop, struct roce_ctx *ctx, struct roce_pd *pd, uint16_t worker)
{
	struct roce_qp_peer self = { .dgid.raw = { [10] = 0xff, 0xff, 192, 0, 2, 1 } };

	loop->worker = roce_dev_worker(roce_ctx_dev(ctx), worker);
	loop->cq = roce_cq_create(ctx, &(struct roce_cq_conf){ .worker = worker });
	loop->qp = roce_qp_create(
		pd, &(struct roce_qp_conf){ .send_cq = loop->cq, .signal_all = true });
	assert_non_null(loop->qp);
	self.dest_qp_num = roce_qp_num(loop->qp);
	assert_int_equal(roce_qp_connect(loop->qp, &self), 0);
}

static enum ibv_wc_status
run(struct loop *loop, struct roce_send_wr wr)
{
	struct ibv_wc wc;

	if (roce_post_send(loop->qp, &wr, 1) != 1)
		return IBV_WC_GENERAL_ERR;
	while (roce_cq_poll(loop->cq, &wc, 1) == 0)
		roce_worker_poll(loop->worker);
	return wc.status;
}

static void *
run_until_refused(void *arg)
{
	struct loop *loop = arg;
	bool worked = run(loop, loop->wr) == IBV_WC_SUCCESS;

	sem_post(&loop->started);
	loop->status = worked ? IBV_WC_SUCCESS : IBV_WC_GENERAL_ERR;
	while (loop->status == IBV_WC_SUCCESS)
		loop->status = run(loop, loop->wr);
	return NULL;
}

static void
start_traffic(struct loop *loop, enum roce_wr_opcode opcode, struct ibv_sge own, uint32_t rkey)
{
	loop->sge = own;
	loop->wr = (struct roce_send_wr){
		.opcode = opcode, .sg_list = &loop->sge, .num_sge = 1, .remote.rkey = rkey
	};
	sem_init(&loop->started, 0, 0);
	assert_int_equal(pthread_create(&loop->thread, NULL, run_until_refused, loop), 0);
	sem_wait(&loop->started);
}

/* Returns a region at address 0 that is valid. */
static struct roce_mr *
offer(struct loop *control, struct roce_pd *pd, void *memory, bool fast)
{
	struct roce_mr_conf conf = { memory, SIZE, 0,
				     REMOTE | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND, 0 };
	struct roce_mr *mr = fast ? roce_mr_alloc(pd, SIZE / 4096) : roce_mr_create(pd, &conf);

	if (fast) {
		struct roce_send_wr wr = { .opcode = ROCE_WR_REG_MR,
					   .reg = { roce_mr_key(mr), conf.access } };

		assert_int_equal(roce_mr_map(mr, &(struct iovec){ memory, SIZE }, 1, 4096, 0), 1);
		assert_int_equal(run(control, wr), IBV_WC_SUCCESS);
	}
	return mr;
}

static void
take_away(struct roce_dev *dev, enum way way)
{
	static uint8_t own[BUSY_WORKERS][SIZE];
	void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct roce_ctx *ctx = roce_ctx_open(dev);
	struct roce_pd *pd = roce_pd_alloc(ctx);
	struct roce_mw *mw = roce_mw_alloc(pd, IBV_MW_TYPE_1);
	struct loop control, busy[BUSY_WORKERS];
	struct roce_send_wr wr = { .opcode = ROCE_WR_BIND_MW };
	struct roce_mr *mr;
	uint32_t key;

	open_loop(&control, ctx, pd, 0);
	mr = offer(&control, pd, memory, way == INVALIDATE);
	key = way == FREE_WINDOW ? roce_mw_key(mw) : roce_mr_key(mr);
	wr.bind = (struct roce_bind){ 0, SIZE, key, roce_mr_key(mr), REMOTE };
	if (way == FREE_WINDOW)
		assert_int_equal(run(&control, wr), IBV_WC_SUCCESS);
	for (int i = 0; i < BUSY_WORKERS; i++) {
		open_loop(&busy[i], ctx, pd, 1 + i);
		start_traffic(&busy[i], i % 2 == 0 ? ROCE_WR_READ : ROCE_WR_WRITE,
			      (struct ibv_sge){ (uintptr_t)own[i], SIZE, roce_pd_local_key(pd) },
			      key);
	}

	wr = (struct roce_send_wr){ .opcode = ROCE_WR_LOCAL_INV, .invalidate_rkey = key };
	if (way == DEREGISTER)
		assert_int_equal(roce_mr_dereg(mr), 0);
	else if (way == REREGISTER)
		assert_int_equal(
			roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_PD, roce_pd_alloc(ctx), NULL), 0);
	else if (way == FREE_WINDOW)
		roce_mw_free(mw);
	else
		assert_int_equal(run(&control, wr), IBV_WC_SUCCESS);
	assert_int_equal(mprotect(memory, SIZE, PROT_NONE), 0);

	for (int i = 0; i < BUSY_WORKERS; i++) {
		pthread_join(busy[i].thread, NULL);
		sem_destroy(&busy[i].started);
		/* The QP is its own responder, and as that it fails first. */
		assert_true(busy[i].status == IBV_WC_REM_ACCESS_ERR ||
			    busy[i].status == IBV_WC_WR_FLUSH_ERR);
	}
	roce_ctx_close(ctx);
	munmap(memory, SIZE);
}

TEST(no_worker_touches_memory_once_it_is_taken_away)
{
	static const struct roce_link_ops ops = {
		.rx = receive_nothing,
		.tx = discard,
		.now = roce_link_tsc_now,
		.random = roce_link_system_random,
	};
	struct roce_link link = {
		.ops = &ops,
		.pool = rte_pktmbuf_pool_create("threads", 4095, 0, 0, 4608, SOCKET_ID_ANY),
		.mac = { { 2, 0, 0, 0, 0, 1 } },
		.mtu = 4200,
		.nb_queues = 1 + BUSY_WORKERS,
	};
	struct roce_dev *dev =
		roce_dev_open(&link, &(struct roce_dev_conf){ .address = "192.0.2.1/24" });

	assert_non_null(dev);
	for (int round = 0; round < ROUNDS * WAYS; round++)
		take_away(dev, round % WAYS);
	roce_dev_close(dev);
	rte_mempool_free(link.pool);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_worker_touches_memory_once_it_is_taken_away),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
