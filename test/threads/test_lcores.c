/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Six workers on their own threads connect, move verified data and take keys away from each
 * other, while two more threads change what they share. Usage: test_lcores [ROUNDS [SEED]]
 */

#include <stdlib.h>

#include "support/check.h"
#include "threads/crew.h"

#define TRANSFERS_PER_ROUND 2

static unsigned long rounds = 2 * REVOCATIONS, seed = 1;

static void
script(struct lcore *self, void *argument __rte_unused)
{
	for (unsigned int round = 0; round < rounds; round++) {
		unsigned int turn = round + self->id;
		struct connection connection;
		struct end member;
		void *buffers;

		datagrams_join(self, &member, &buffers);
		connection_open(self, &self->node->peer->lcores[turn % CREW_WORKERS], &connection);
		for (unsigned int i = 0; i < TRANSFERS_PER_ROUND; i++) {
			traffic_run(&connection);
			chore_run(self);
		}
		revoke_run(&connection, turn % REVOCATIONS,
			   turn / REVOCATIONS % 2 ? ROCE_WR_READ : ROCE_WR_WRITE);
		connection_close(&connection);
		datagrams_run(&member, buffers);
	}
}

TEST(workers_run_while_everything_around_them_changes)
{
	struct crew *crew = crew_open(seed);

	crew_run(crew, script);
	for (struct node *node = crew->nodes; node < crew->nodes + 2; node++) {
		assert_int_equal(node->sum, CREW_WORKERS * rounds * TRANSFERS_PER_ROUND);
		for (unsigned int index = 0; index < CREW_WORKERS; index++) {
			struct roce_counters counters;

			roce_worker_counters(node->lcores[index].worker, &counters);
			assert_int_not_equal(counters.value[ROCE_CNT_RX_HANDED_OFF], 0);
			assert_int_not_equal(counters.value[ROCE_CNT_TX_RESENT], 0);
			assert_int_equal(counters.value[ROCE_CNT_RX_DROP_ICRC], 0);
		}
	}
	assert_int_not_equal(crew->nodes[0].lcores[CREW_WORKERS].nb_inspected +
				     crew->nodes[1].lcores[CREW_WORKERS].nb_inspected,
			     0);
	crew_close(crew);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(workers_run_while_everything_around_them_changes),
	};

	if (argc > 1)
		rounds = strtoul(argv[1], NULL, 0);
	if (argc > 2)
		seed = strtoul(argv[2], NULL, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
