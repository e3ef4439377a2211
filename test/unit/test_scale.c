/* SPDX-License-Identifier: BSD-3-Clause */
/* As many QPs as a device holds: their memory, and what they add to the cost of other work. */

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

#include "queue/qp.h"
#include "support/eal.h"
#include "support/vnet.h"

#define NB_QPS 65536
/* Bytes for each. Longer cache lines add padding before its block, within it and after it. */
#define BUDGET (1024 + 3 * (RTE_CACHE_LINE_SIZE - RTE_CACHE_LINE_MIN_SIZE))
#define DEPTH 2
#define BATCH 64
#define SAMPLES 3

#if defined(RTE_ARCH_X86_64) && !defined(__SANITIZE_ADDRESS__)
#define COUNTS_INSTRUCTIONS
#endif

struct host {
	struct roce_dev *dev;
	struct roce_pd *pd;
	struct roce_cq *cq;
	struct roce_qp *qps[NB_QPS];
	uint64_t inbox[NB_QPS];
};

static struct vnet *net;
static struct host hosts[2];
static size_t empty_heap;

/* All that the allocator has taken from the system: its headers and the gaps count. */
static size_t
heap_size(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.arena + info.hblkhd;
}

static int
open_hosts(void **state __rte_unused)
{
	test_eal_init();
	malloc_trim(0);
	empty_heap = heap_size();
	net = vnet_open(&(struct vnet_conf){ .limits = { .max_pd = 1, .max_mr = 1, .max_mw = 1 } });
	for (unsigned int i = 0; i < RTE_DIM(hosts); i++) {
		struct roce_ctx *ctx = roce_ctx_open(net->node[i].dev);

		hosts[i].dev = net->node[i].dev;
		hosts[i].pd = roce_pd_alloc(ctx);
		hosts[i].cq = roce_cq_create(ctx, NULL);
	}
	return 0;
}

static int
close_hosts(void **state __rte_unused)
{
	vnet_close(net);
	return 0;
}

static struct roce_qp *
create_qp(const struct host *host)
{
	return roce_qp_create(host->pd,
			      &(struct roce_qp_conf){
				      .send_cq = host->cq,
				      .cap = { .max_send_wr = DEPTH, .max_recv_wr = DEPTH },
			      });
}

static void
open_pairs(uint32_t first, uint32_t end)
{
	for (uint32_t index = first; index < end; index++) {
		for (unsigned int i = 0; i < RTE_DIM(hosts); i++) {
			hosts[i].qps[index] = create_qp(&hosts[i]);
			assert_non_null(hosts[i].qps[index]);
		}
		for (unsigned int i = 0; i < RTE_DIM(hosts); i++) {
			const struct roce_qp_peer peer = {
				.dgid = vnet_gid(!i, ROCE_NET_IPV4, 0).gid,
				.dest_qp_num = roce_qp_num(hosts[!i].qps[index]),
			};

			assert_int_equal(roce_qp_connect(hosts[i].qps[index], &peer), 0);
		}
	}
}

static void
post_message(struct host *host, uint32_t index)
{
	const uint64_t text = (uint64_t)(host - hosts + 1) << 32 | index;
	const struct ibv_sge sge = { (uintptr_t)&host->inbox[index], sizeof(text),
				     roce_pd_local_key(host->pd) };
	static uint64_t outbox[2][BATCH];
	uint64_t *slot = &outbox[host - hosts][index % BATCH];
	const struct roce_send_wr wr = {
		.sg_list = &(struct ibv_sge){ (uintptr_t)slot, sizeof(text), sge.lkey },
		.num_sge = 1,
		.opcode = ROCE_WR_SEND,
		.flags = IBV_SEND_SIGNALED,
	};

	*slot = text;
	assert_int_equal(roce_post_recv(host->qps[index], &(struct roce_recv_wr){ 0, &sge, 1 }, 1),
			 1);
	assert_int_equal(roce_post_send(host->qps[index], &wr, 1), 1);
}

/* One message each way on each of up to BATCH pairs. */
static void
exchange(uint32_t first, uint32_t end)
{
	uint64_t give_up = net->now + VNET_SECOND;

	for (uint32_t index = first; index < end; index++) {
		post_message(&hosts[0], index);
		post_message(&hosts[1], index);
	}
	for (unsigned int i = 0; i < RTE_DIM(hosts); i++) {
		for (uint32_t left = 2 * (end - first); left != 0; left--) {
			struct ibv_wc wc;

			while (roce_cq_poll(hosts[i].cq, &wc, 1) == 0) {
				assert_true(net->now < give_up);
				vnet_step(net, give_up);
			}
			assert_int_equal(wc.status, IBV_WC_SUCCESS);
		}
		for (uint32_t index = first; index < end; index++)
			assert_int_equal(hosts[i].inbox[index], (uint64_t)(!i + 1) << 32 | index);
	}
}

static size_t
queue_bytes(const struct roce_qp *qp)
{
	return (size_t)qp->sq.depth * qp->sq.stride +
	       (size_t)qp->own_rq.ring.depth * qp->own_rq.ring.stride;
}

#ifdef COUNTS_INSTRUCTIONS

#define TRAP_FLAG 0x100

static volatile unsigned long nb_steps;

static void
count_step(int number __rte_unused)
{
	nb_steps++;
}

static void
trace(bool on)
{
	uint64_t flags = __builtin_ia32_readeflags_u64();

	__builtin_ia32_writeeflags_u64(on ? flags | TRAP_FLAG : flags & ~TRAP_FLAG);
}

/* The fewest instructions that it takes, which no other load on the machine can change. */
static unsigned long
instructions_of(void (*work)(void))
{
	unsigned long fewest = ULONG_MAX;

	sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = count_step }, NULL);
	for (unsigned int sample = 0; sample < SAMPLES; sample++) {
		/* Long enough for every ACK timer to find that it has nothing to wait for. */
		vnet_run(net, VNET_SECOND);
		nb_steps = 0;
		trace(true);
		work();
		trace(false);
		fewest = RTE_MIN(fewest, nb_steps);
		assert_int_not_equal(fewest, 0);
	}
	return fewest;
}

static void
poll_idle(void)
{
	assert_int_equal(roce_worker_poll(roce_dev_worker(hosts[0].dev, 0)), 0);
}

static void
replace_first_pair(void)
{
	assert_int_equal(roce_qp_destroy(hosts[0].qps[0]), 0);
	assert_int_equal(roce_qp_destroy(hosts[1].qps[0]), 0);
	open_pairs(0, 1);
}

static void
use_first_pair(void)
{
	exchange(0, 1);
}

#endif

struct cost {
	unsigned long poll, replace, message;
};

static struct cost alone;

static struct cost
measure(void)
{
	struct cost cost = { 0 };

#ifdef COUNTS_INSTRUCTIONS
	cost.poll = instructions_of(poll_idle);
	cost.replace = instructions_of(replace_first_pair);
	cost.message = instructions_of(use_first_pair);
#endif
	return cost;
}

/* The later cases use what this one builds. */
TEST(every_qp_connects_and_moves_a_message)
{
	open_pairs(0, 1);
	alone = measure();
	open_pairs(1, NB_QPS);
	assert_null(create_qp(&hosts[0]));
	assert_int_equal(rte_errno, ENOSPC);
	for (uint32_t first = 0; first < NB_QPS; first += BATCH)
		exchange(first, first + BATCH);
}

TEST(a_qp_takes_at_most_a_kibibyte_beside_its_queues)
{
	size_t each = (heap_size() - empty_heap) / (RTE_DIM(hosts) * NB_QPS);
	size_t queues = queue_bytes(hosts[0].qps[0]);

	if (each == 0) {
		print_message("the heap is a sanitizer's\n");
		skip();
	}
	if (RTE_CACHE_LINE_SIZE != 64) {
		print_message("the budget is for cache lines of 64 bytes\n");
		skip();
	}
	print_message("%zu bytes a QP beside %zu of queues; struct roce_qp has %zu\n",
		      each - queues, queues, sizeof(struct roce_qp));
	assert_in_range(each - queues, sizeof(struct roce_qp), BUDGET);
}

TEST(idle_qps_add_nothing_to_a_poll_and_little_to_other_work)
{
	struct cost crowded = measure();

	if (crowded.poll == 0) {
		print_message("instructions are counted on x86-64 only, without a sanitizer\n");
		skip();
	}
	print_message("instructions with 1 and %u QPs: idle poll %lu, %lu; a message each way "
		      "%lu, %lu; replacing a pair %lu, %lu\n",
		      NB_QPS, alone.poll, crowded.poll, alone.message, crowded.message,
		      alone.replace, crowded.replace);
	assert_int_equal(crowded.poll, alone.poll);
	/* The heap, the timer wheel and the draw of a number vary a little. */
	assert_in_range(crowded.message, 1, alone.message * 3 / 2);
	assert_in_range(crowded.replace, 1, alone.replace * 3 / 2);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_qp_connects_and_moves_a_message),
		cmocka_unit_test(a_qp_takes_at_most_a_kibibyte_beside_its_queues),
		cmocka_unit_test(idle_qps_add_nothing_to_a_poll_and_little_to_other_work),
	};

	return cmocka_run_group_tests(tests, open_hosts, close_hosts);
}
