/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "transport/board.h"
#include "transport/transport.h"

void
roce_board_init(struct roce_board *board, uint32_t base)
{
	memset(board, 0, offsetof(struct roce_board, followed_by));
	board->base = base;
	board->high = base;
}

static uint16_t
age(const struct roce_board *board, uint32_t psn)
{
	return board->next_serial - board->serial[roce_psn_slot(psn)];
}

/* Leaves in `resent` only what may still arrive. */
static void
judge_resends(struct roce_board *board, uint32_t base, uint32_t end)
{
	const uint32_t span_end = board->base + ROCE_PSN_SPAN;
	uint16_t youngest_arrival = UINT16_MAX;

	ROCE_PSN_SET_FOREACH(psn, &board->resent, board->base, span_end)
		if (roce_before(psn, base) || roce_psn_set_has(&board->arrived, psn)) {
			youngest_arrival = RTE_MIN(youngest_arrival, age(board, psn));
			roce_psn_set_remove(&board->resent, psn);
		}
	ROCE_PSN_SET_FOREACH(psn, &board->resent, board->base, span_end)
		if (board->silent || age(board, psn) > youngest_arrival || !roce_before(psn, end) ||
		    roce_before(board->followed_by[roce_psn_slot(psn)], board->high))
			roce_psn_set_remove(&board->resent, psn);
	board->nb_resent = roce_psn_set_count(&board->resent);
}

uint32_t
roce_board_judge(struct roce_board *board, uint32_t base, uint32_t end,
		 const struct roce_psn_set *arrived)
{
	struct roce_psn_set range = { 0 };
	uint32_t newly_lost = 0;

	roce_psn_set_add_range(&range, base, end - base);
	for (unsigned int i = 0; i < ROCE_PSN_WORDS; i++)
		board->arrived.words[i] = arrived->words[i] & range.words[i];
	if (board->nb_resent != 0)
		judge_resends(board, base, end);
	for (unsigned int i = 0; i < ROCE_PSN_WORDS; i++) {
		uint64_t lost =
			range.words[i] & ~(board->arrived.words[i] | board->resent.words[i]);

		newly_lost += __builtin_popcountll(lost & ~board->lost.words[i]);
		board->lost.words[i] = lost;
	}
	board->base = base;
	board->silent = false;
	board->nb_arrived = roce_psn_set_count(&board->arrived);
	board->nb_lost = roce_psn_set_count(&board->lost);
	return newly_lost;
}

void
roce_board_resent(struct roce_board *board, uint32_t psn, uint32_t end, uint32_t next_psn)
{
	ROCE_PSN_SET_FOREACH(lost, &board->lost, psn, end) {
		roce_psn_set_remove(&board->lost, lost);
		roce_psn_set_add(&board->resent, lost);
		board->followed_by[roce_psn_slot(lost)] = next_psn;
		board->serial[roce_psn_slot(lost)] = board->next_serial++;
		board->nb_lost--;
		board->nb_resent++;
	}
}
