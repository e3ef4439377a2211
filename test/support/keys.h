/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_KEYS_H
#define TEST_KEYS_H

/* Using and changing keys on one side of a pair. Whatever fails leaves the pair connected again. */

#include "support/expect.h"

#define KEYS_READ_WRITE (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

/* A case that gets a default pair as `*state`. */
#define keys_test(name) cmocka_unit_test_setup_teardown(name, keys_setup, keys_teardown)
int keys_setup(void **state);
int keys_teardown(void **state);

/* Takes both QPs through RESET, which unbinds their type 2 windows, and empties the CQs. */
void keys_reconnect(struct side *side);

/* Each of these posts one request and returns its status. */
enum ibv_wc_status keys_run(struct side *side, struct roce_send_wr wr);
enum ibv_wc_status keys_register(struct side *side, uint32_t key, unsigned int access);
enum ibv_wc_status keys_bind(struct side *side, struct roce_bind bind);
enum ibv_wc_status keys_invalidate(struct side *side, uint32_t key);

/* A SEND with invalidate of 8 bytes. Returns whether the peer took it, and so reported the key. */
bool keys_send_invalidate(struct side *side, uint32_t key);

/* A request between the start of the side's buffer and the peer's memory. */
struct roce_send_wr keys_remote_wr(struct side *side, enum roce_wr_opcode opcode, uint32_t key,
				   uint64_t addr, uint32_t length);
enum ibv_wc_status keys_remote(struct side *side, enum roce_wr_opcode opcode, uint32_t key,
			       uint64_t addr, uint32_t length);

/* A request between local memory and the start of the peer's buffer. */
enum ibv_wc_status keys_local(struct side *side, enum roce_wr_opcode opcode, uint32_t key,
			      uint64_t addr, uint32_t length);

/* Checks that a WRITE, a READ and an atomic on the peer's range each fail and change no byte. */
void keys_expect_remote_denied(struct side *side, uint32_t key, uint64_t addr, uint32_t length);

/* The same for the side's own range, as the source of a WRITE and as the target of a READ. */
void keys_expect_local_denied(struct side *side, uint32_t key, uint64_t addr, uint32_t length);

/* Maps part of the side's buffer into a new fast-registration region, at its own address. */
struct roce_mr *keys_fast_region(struct side *side, size_t offset, size_t length);

struct roce_key_attr keys_query(const struct side *side, uint32_t key);

/* For free(). */
uint8_t *keys_copy_buffer(const struct side *side);

#endif
