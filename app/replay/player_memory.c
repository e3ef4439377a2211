/* SPDX-License-Identifier: BSD-3-Clause */

/* Gives the device the memory that the recorded host's answers show it had. */

#include <stdlib.h>

#include "replay/player_state.h"

#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define SLOT(key) ((key) >> 8)
#define UNDER_WINDOW (UINT32_C(1) << 23) /* flipped in a window's key, gives its region's */
#define KEY_TRIES 1024 /* more than the random words that a device holds in store */

static struct player_region *
find_region(const struct player *player, uint32_t key)
{
	for (size_t i = player->nb_regions; i-- > 0;)
		if (player->regions[i].range.key == key)
			return &player->regions[i];
	return NULL;
}

/* What a frame needs of memory. The key is 0 if nothing, or if the recorded host refused it. */
static struct script_range
needed_range(const struct script_frame *frame)
{
	struct script_range range;

	if (!frame->inbound || frame->qp == NULL)
		return (struct script_range){ 0 };
	if (script_is(frame, ROCE_F_IETH))
		return (struct script_range){ .key = rte_be_to_cpu_32(script_last_word(frame)) };
	if (!(frame->packet.flags & (ROCE_F_RETH | ROCE_F_ATOMIC)))
		return (struct script_range){ 0 };
	range = script_range(frame);
	if (range.length == 0 || range.address + range.length < range.address ||
	    script_syndrome(frame) == ROCE_SYNDROME_ACCESS)
		range.key = 0;
	return range;
}

/* Whether `range` could grow to take in `more`. */
static bool
widen(struct script_range *range, const struct script_range *more)
{
	uint64_t end;

	if (range->length == 0)
		*range = *more;
	if (more->length == 0)
		return true;
	end = RTE_MAX(range->address + range->length, more->address + more->length);
	range->address = RTE_MIN(range->address, more->address);
	range->length = end - range->address;
	return end - range->address <= SCRIPT_MAX_BYTES;
}

int
player_plan_memory(struct player *player)
{
	for (size_t i = 0; i < player->script->nb_frames; i++) {
		const struct script_frame *frame = &player->script->frames[i];
		const struct script_range range = needed_range(frame);
		struct player_region *region;

		if (range.key == 0)
			continue;
		region = find_region(player, range.key) ?: &player->regions[player->nb_regions++];
		region->is_window |= script_is(frame, ROCE_F_IETH);
		if (!widen(&region->range, &range))
			return REPLAY_FAIL(player->out, EFBIG,
					   "frame %lu: key 0x%x reaches over more than 1 GiB",
					   frame->number, range.key);
	}
	return 0;
}

/* Keys that differ only in their tag name one object at different times. */
static void
vacate_slot(struct player *player, uint32_t key)
{
	for (size_t i = 0; i < player->nb_regions; i++) {
		struct player_region *region = &player->regions[i];

		if (region->mr == NULL || SLOT(region->range.key) != SLOT(key))
			continue;
		if (region->mw != NULL)
			roce_mw_free(region->mw);
		roce_mr_dereg(region->mr);
		region->mw = NULL;
		region->mr = NULL;
	}
}

/* A window's slot comes from the link's random numbers, so ask until the device uses ours. */
static struct roce_mw *
alloc_window(struct player *player, uint32_t key)
{
	player->wanted_key = key;
	for (int tries = 0; tries < KEY_TRIES; tries++) {
		struct roce_mw *mw = roce_mw_alloc(player->pd, IBV_MW_TYPE_2);

		if (mw == NULL || SLOT(roce_mw_key(mw)) == SLOT(key))
			return mw;
		roce_mw_free(mw);
	}
	rte_errno = EEXIST;
	return NULL;
}

static int
bind_window(struct player *player, struct player_region *region, const struct script_frame *frame)
{
	const struct roce_send_wr wr = {
		.wr_id = PLAYER_BIND_ID,
		.opcode = ROCE_WR_BIND_MW,
		.flags = IBV_SEND_SIGNALED,
		.bind = { .addr = region->range.address,
			  .length = region->range.length ?: 1,
			  .window_key = region->range.key,
			  .region_key = roce_mr_key(region->mr),
			  .access = REMOTE_ACCESS },
	};

	region->mw = alloc_window(player, region->range.key);
	player->wanted_key = 0;
	if (region->mw == NULL || roce_post_send(player_qp(player, frame->qp)->qp, &wr, 1) != 1)
		return PLAYER_FAIL(player, frame, "bind a window with its key");
	player_settle(player);
	return 0;
}

static int
register_region(struct player *player, struct player_region *region,
		const struct script_frame *frame)
{
	const struct script_range *range = &region->range;
	struct roce_mr_conf conf = {
		.length = range->length ?: 1,
		.iova = range->address,
		.access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS,
		.key = region->is_window ? range->key ^ UNDER_WINDOW : range->key,
	};

	if (region->block == NULL) {
		region->block = calloc(1, 2 * conf.length + sizeof(uint64_t));
		if (region->block == NULL)
			return REPLAY_FAIL(player->out, ENOMEM, "no memory for key 0x%x",
					   range->key);
		region->data = region->block + range->address % sizeof(uint64_t);
		region->written = (bool *)(region->data + conf.length);
	}
	conf.addr = region->data;
	vacate_slot(player, range->key);
	region->mr = roce_mr_create(player->pd, &conf);
	if (region->mr == NULL)
		return PLAYER_FAIL(player, frame, "register memory with its key");
	return region->is_window ? bind_window(player, region, frame) : 0;
}

/* Plays the host's application, which owns the bytes that no peer has written. */
static void
preset(struct player_region *region, size_t offset, const void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!region->written[offset + i])
			region->data[offset + i] = ((const uint8_t *)bytes)[i];
}

static void
preset_for_read(struct player_region *region, size_t offset, const struct script_frame *request)
{
	const uint32_t length = script_range(request).length;

	for (const struct script_frame *frame = script_answer(request); frame != NULL;
	     frame = frame->next) {
		const int64_t at = (int64_t)script_ahead(frame, request) * request->qp->mtu;

		if (frame->inbound || !(frame->packet.flags & ROCE_F_RESPONSE) || at < 0)
			continue;
		if (at + frame->packet.length > length)
			break;
		preset(region, offset + at, frame->packet.payload, frame->packet.length);
	}
}

static void
preset_for_atomic(struct player_region *region, size_t offset, const struct script_frame *request)
{
	const struct script_frame *answer = script_answer(request);

	if (answer != NULL && script_is(answer, ROCE_F_ATOMIC_ACK) &&
	    script_ahead(answer, request) == 0) {
		const struct roce_atomic_ack *ack = script_ext(answer);
		const uint64_t original = rte_be_to_cpu_64(ack->original);

		preset(region, offset, &original, sizeof(original));
	}
}

int
player_prepare_memory(struct player *player, const struct script_frame *frame)
{
	const struct script_range range = needed_range(frame);
	struct player_region *region;
	size_t offset;

	if (range.key == 0)
		return 0;
	region = find_region(player, range.key);
	if (region->mr == NULL) {
		int status = register_region(player, region, frame);

		if (status != 0)
			return status;
	}
	offset = range.address - region->range.address;
	if (script_is(frame, ROCE_F_READ))
		preset_for_read(region, offset, frame);
	else if (script_is(frame, ROCE_F_ATOMIC))
		preset_for_atomic(region, offset, frame);
	if (frame->packet.flags & (ROCE_F_WRITE | ROCE_F_ATOMIC))
		memset(region->written + offset, true, range.length);
	return 0;
}
