/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_EXPECT_H
#define TEST_EXPECT_H

/* Assertions on refusals and events, which report the caller's line. */

#include "support/pair.h"

/* For a call that returns a pointer. */
#define assert_refused(call, error)                 \
	do {                                        \
		rte_errno = 0;                      \
		assert_null(call);                  \
		assert_int_equal(rte_errno, error); \
	} while (0)

/* The context's oldest event is this one. `object` is NULL for a port or GID event. */
#define assert_event(ctx, event_type, object)                          \
	do {                                                           \
		struct roce_event polled;                              \
		assert_int_equal(roce_event_poll(ctx, &polled, 1), 1); \
		assert_int_equal(polled.type, event_type);             \
		assert_ptr_equal(polled.qp, object);                   \
	} while (0)

#define assert_no_event(ctx) assert_int_equal(roce_event_poll(ctx, &(struct roce_event){ 0 }, 1), 0)

/* Sends `length` bytes from the start of one buffer to the start of the other, and checks them. */
static inline struct roce_wc
side_deliver(struct side *from, uint32_t length)
{
	uint32_t prefix = from->type == ROCE_QPT_UD ? ROCE_GRH_SIZE : 0;
	uint64_t wr_id = side_recv(from->peer, 0, prefix + length);
	struct roce_wc received;

	memset(from->peer->buffer, 0, prefix + length);
	side_post(from, side_wr(from, ROCE_WR_SEND, 0, length));
	side_expect(from, IBV_WC_SUCCESS);
	received = vnet_wait_wc(from->net, from->peer->cq);
	assert_int_equal(received.wc.status, IBV_WC_SUCCESS);
	assert_int_equal(received.wc.wr_id, wr_id);
	assert_memory_equal(from->peer->buffer + prefix, from->buffer, length);
	return received;
}

#endif
