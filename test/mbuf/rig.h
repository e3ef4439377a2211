/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_MBUF_RIG_H
#define TEST_MBUF_RIG_H

/*
 * A scene whose links note the mbufs that pass. The network checks each frame with its own reader,
 * and at the end of a scene that every mbuf came back.
 */

#include "support/expect.h"
#include "transport/scene.h"

#define OPEN(...) (START(__VA_ARGS__), spy_on_links())

extern struct rte_mbuf *last_sent; /* by `a` */
extern struct rte_mbuf *last_received; /* by `b` */

void spy_on_links(void);

static inline struct rte_mempool *
pool_of(const struct side *side)
{
	return roce_dev_link(side->dev)->pool;
}

struct rte_mbuf *empty_mbuf(struct rte_mempool *pool);

/* An mbuf with bytes of `a`'s buffer. */
struct rte_mbuf *message_in(struct rte_mempool *pool, size_t offset, uint16_t length);
#define message(offset, length) message_in(pool_of(a), offset, length)

/* Has `a` post a signalled request. */
void send_mbuf(enum roce_wr_opcode opcode, struct rte_mbuf *mbuf);

/* Has `b` post a new mbuf of its link's pool, and returns it. */
struct rte_mbuf *post_mbuf(unsigned int flags);

/* The mbuf of `b`'s next completion, which must hold these bytes of `a`'s buffer. */
struct rte_mbuf *expect_message(size_t offset, uint16_t length);

/* A second pool, whose mbufs must all be back when it is closed. */
struct rte_mempool *other_pool_open(uint16_t room);
void other_pool_close(struct rte_mempool *pool);

#endif
