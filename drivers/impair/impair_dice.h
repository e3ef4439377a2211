/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_IMPAIR_DICE_H
#define ROCE_IMPAIR_DICE_H

/*
 * Decides the fate of each frame, for the impaired link and for the simulator. It draws the gap to
 * each kind's next fault, so a frame that meets none costs a comparison.
 */

#include <math.h>

#include <roce_impair.h>

#include "common/prng.h"

#define ROCE_DICE_REORDER_NS UINT64_C(50000)

enum roce_fault {
	ROCE_FAULT_LOSS,
	ROCE_FAULT_REORDER,
	ROCE_FAULT_DUPLICATE,
	ROCE_FAULT_CORRUPT,
	ROCE_NB_FAULTS
};

struct roce_dice {
	uint64_t frame; /* The number of the next frame. */
	uint64_t soonest; /* The least of `next`. */
	uint64_t next[ROCE_NB_FAULTS]; /* The frame that each fault will hit. */
	double chance[ROCE_NB_FAULTS];
	uint64_t reorder_ns;
	uint64_t random;
};

/* A lost frame meets no other fault. The times are on top of any fixed delay. */
struct roce_fate {
	bool lost;
	bool corrupt;
	uint64_t late_ns; /* 0 unless it is reordered. */
	uint64_t duplicate_ns; /* When an intact copy follows; 0 for none. */
	uint64_t bit; /* For roce_fate_corrupt(). */
};

/* Picks the first frame from `dice->frame` on that a fault hits: a geometric distribution. */
static inline void
roce_dice_aim(struct roce_dice *dice, enum roce_fault fault)
{
	double uniform, gap;

	dice->next[fault] = UINT64_MAX;
	if (dice->chance[fault] <= 0)
		return;
	uniform = (double)((roce_prng_next(&dice->random) >> 11) + 1) * 0x1p-53;
	gap = log(uniform) / log1p(-dice->chance[fault]);
	if (gap < 0x1p62)
		dice->next[fault] = dice->frame + (uint64_t)gap;
}

static inline void
roce_dice_find_soonest(struct roce_dice *dice)
{
	dice->soonest = UINT64_MAX;
	for (int fault = 0; fault < ROCE_NB_FAULTS; fault++)
		dice->soonest = RTE_MIN(dice->soonest, dice->next[fault]);
}

/* Uses the percentages, `reorder_ns` and `seed`. Each `stream` of a seed has its own faults. */
static inline void
roce_dice_init(struct roce_dice *dice, const struct roce_impair_conf *conf, uint64_t stream)
{
	uint64_t seed = conf->seed;

	seed = roce_prng_next(&seed) ^ stream;
	*dice = (struct roce_dice){
		.chance = { [ROCE_FAULT_LOSS] = conf->loss_pct / 100,
			    [ROCE_FAULT_REORDER] = conf->reorder_pct / 100,
			    [ROCE_FAULT_DUPLICATE] = conf->duplicate_pct / 100,
			    [ROCE_FAULT_CORRUPT] = conf->corrupt_pct / 100 },
		.reorder_ns = conf->reorder_ns != 0 ? conf->reorder_ns : ROCE_DICE_REORDER_NS,
		.random = roce_prng_next(&seed),
	};
	for (int fault = 0; fault < ROCE_NB_FAULTS; fault++)
		roce_dice_aim(dice, fault);
	roce_dice_find_soonest(dice);
}

/* How many frames from now on meet no fault. */
static inline uint64_t
roce_dice_spared(const struct roce_dice *dice)
{
	return dice->soonest - dice->frame;
}

/* The same as `count` rolls, for at most roce_dice_spared() frames. */
static inline void
roce_dice_skip(struct roce_dice *dice, uint64_t count)
{
	dice->frame += count;
}

/* The fate of the next frame. */
static inline struct roce_fate
roce_dice_roll(struct roce_dice *dice)
{
	struct roce_fate fate = { 0 };
	uint64_t frame = dice->frame++;
	bool hit[ROCE_NB_FAULTS];

	if (frame != dice->soonest)
		return fate;
	for (int fault = 0; fault < ROCE_NB_FAULTS; fault++) {
		hit[fault] = dice->next[fault] == frame;
		if (hit[fault])
			roce_dice_aim(dice, fault);
	}
	roce_dice_find_soonest(dice);
	fate.lost = hit[ROCE_FAULT_LOSS];
	if (fate.lost)
		return fate;
	if (hit[ROCE_FAULT_REORDER])
		fate.late_ns = 1 + roce_prng_next(&dice->random) % dice->reorder_ns;
	if (hit[ROCE_FAULT_DUPLICATE])
		fate.duplicate_ns = 1 + roce_prng_next(&dice->random) % dice->reorder_ns;
	fate.corrupt = hit[ROCE_FAULT_CORRUPT];
	if (fate.corrupt)
		fate.bit = roce_prng_next(&dice->random);
	return fate;
}

/*
 * Flips a bit of a frame if that is its fate, and returns whether it did. ARP is spared: only the
 * Ethernet checksum protects it, and a port would never deliver a frame that failed that.
 */
static inline bool
roce_fate_corrupt(const struct roce_fate *fate, uint8_t *frame, size_t length)
{
	const uint8_t *type = frame + offsetof(struct rte_ether_hdr, ether_type);
	uint64_t bit;

	if (!fate->corrupt || length < RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)
		return false;
	if ((type[0] << 8 | type[1]) == RTE_ETHER_TYPE_VLAN)
		type += RTE_VLAN_HLEN;
	if ((type[0] << 8 | type[1]) == RTE_ETHER_TYPE_ARP)
		return false;
	bit = fate->bit % (length * 8);
	frame[bit / 8] ^= 1 << bit % 8;
	return true;
}

#endif
