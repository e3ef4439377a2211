/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_TALK_H
#define TEST_TALK_H

/* Two connected QPs on real links, and verified traffic between them. */

#include <roce.h>

#define TALK_SIZE 50000

struct talker {
	struct roce_dev *dev;
	struct roce_ctx *ctx;
	struct roce_cq *cq;
	struct roce_qp *qp;
	struct talker *peer;
	uint32_t key;
	uint8_t source[TALK_SIZE], written[TALK_SIZE], read_back[TALK_SIZE];
};

void talk_create(struct talker *talker, struct roce_dev *dev, uint16_t worker);

/* Between GID 0 of both. The QPs have no ACK timer, so a lost frame or wake-up is not hidden. */
void talk_connect(struct talker *a, struct talker *b);

/* Posts a WRITE of new bytes to the peer, and a READ of them. */
void talk_start(struct talker *talker);

/* Whether both have completed, in which case it has checked their bytes. */
bool talk_is_done(struct talker *talker);

uint64_t talk_counter(struct roce_dev *dev, enum roce_counter counter);

#endif
