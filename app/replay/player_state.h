/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef REPLAY_PLAYER_STATE_H
#define REPLAY_PLAYER_STATE_H

/* What the player's files share. */

#include <roce_link.h>

#include "replay/player.h"

#define PLAYER_RECEIVE_ID (UINT64_C(1) << 63) /* in a wr_id, above the index of the QP */
#define PLAYER_BIND_ID (UINT64_C(1) << 62)

struct player_qp {
	struct roce_qp *qp;
	uint8_t *receive; /* the buffer of the one receive that is posted, or NULL */
};

/* The memory that the peers reach with one key. */
struct player_region {
	struct script_range range;
	bool is_window; /* a peer invalidates the key */
	uint8_t *block, *data; /* `data` lies in `block`, aligned as its address is */
	bool *written; /* for each byte: whether a peer has changed it */
	struct roce_mr *mr;
	struct roce_mw *mw;
};

struct player {
	const struct script *script;
	const struct player_conf *conf;
	FILE *out;

	struct roce_link link;
	uint64_t now;
	unsigned short seed[3];
	uint32_t wanted_key; /* if not 0, the link gives this for every random word */
	struct rte_mbuf *arriving;

	struct roce_dev *dev;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cq *cq;
	struct player_qp *qps; /* as the script's */
	struct player_region *regions;
	size_t nb_regions;
};

/* Fails with the errno of a library call, whose own log line has the details. */
#define PLAYER_FAIL(player, frame, what)                                                         \
	REPLAY_FAIL((player)->out, rte_errno, "frame %lu: cannot " what ": %s", (frame)->number, \
		    rte_strerror(rte_errno))

static inline struct player_qp *
player_qp(const struct player *player, const struct script_qp *qp)
{
	return &player->qps[qp - player->script->qps];
}

/* player.c: runs the device until it is idle. */
void player_settle(struct player *player);

/* player_link.c */
struct roce_link *player_link_open(struct player *player);
struct rte_ether_addr player_mac(const struct script_frame *frame, bool of_host);
int player_link_deliver(struct player *player, const struct script_frame *frame);

/* player_qp.c */
int player_qp_open(struct player *player, const struct script_qp *qp);
int player_post_request(struct player *player, const struct script_request *request);
int player_prepare_receive(struct player *player, const struct script_frame *frame);

/* player_memory.c */
int player_plan_memory(struct player *player);
int player_prepare_memory(struct player *player, const struct script_frame *frame);

#endif
