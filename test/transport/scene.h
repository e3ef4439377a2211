/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_TRANSPORT_SCENE_H
#define TEST_TRANSPORT_SCENE_H

/*
 * The pair that a transport test plays on. In a scripted scene the QPs do not hear each other: the
 * test reads what one sends, and injects what its peer might have sent.
 */

#include "support/pair.h"

#define MTU 1024 /* the pair's default */
#define ACK_TIMEOUT (UINT64_C(4096) << 14) /* likewise */

extern struct vnet *net;
extern struct side *a, *b;

/* Each of these ends the scene before it. The arguments initialise a struct pair_conf. */
#define CREATE(...) scene_create(&(struct pair_conf){ __VA_ARGS__ })
#define START(...) (CREATE(__VA_ARGS__), scene_connect())
#define SCRIPT(...) (CREATE(__VA_ARGS__), scene_script())

void scene_create(const struct pair_conf *conf);
void scene_connect(void);
void scene_script(void); /* plain RoCE, with no probes */
void scene_script_with_features(void);
void scene_set_features(unsigned int features); /* before connecting */
int scene_setup(void **state);
int scene_end(void **state);

#define SCENE(name) cmocka_unit_test_teardown(name, scene_end)

/* Posts side_wr() as it is. */
uint64_t post(struct side *side, enum roce_wr_opcode opcode, size_t offset, uint32_t length);

/* Gives `a` a new message, moves it from offset 0 to offset 0 and checks bytes and completions. */
void transfer(enum roce_wr_opcode opcode, uint32_t length);

/* The 64-bit word at an offset of a side's buffer. */
uint64_t *word(const struct side *side, size_t offset);

/* A frame from `a` with `length` bytes of its buffer, asking for an ACK. */
struct packet request(uint8_t opcode, uint32_t psn, size_t offset, uint32_t length);

/* The same for the first frame of a WRITE or READ of `total` bytes at that offset. */
struct packet rdma_request(uint8_t opcode, uint32_t psn, size_t offset, uint32_t total);

/* A frame from `b` with `length` bytes of its buffer. */
struct packet response(uint8_t opcode, uint32_t psn, size_t offset, uint32_t length);

/* An ACK or NAK from `b`. */
struct packet acknowledge(uint8_t syndrome, uint32_t psn);

/* Injects a frame and lets the network settle. */
void inject(struct packet packet);

/* Lets the network settle, then takes the next frame of a scripted scene and checks it. */
#define expect_frame(opcode, psn) expect_frame_at(opcode, psn, __FILE__, __LINE__)
const struct packet *expect_frame_at(uint8_t opcode, uint32_t psn, const char *file, int line);

#define expect_ack(psn) assert_in_range(expect_frame(OP_ACK, psn)->syndrome, 0, SYNDROME_ACK)
#define expect_nak(code, psn) assert_int_equal(expect_frame(OP_ACK, psn)->syndrome, code)
#define expect_silence() assert_int_equal(skip_frames(), 0)

/* Lets the network settle, then takes all held frames and counts them. */
unsigned int skip_frames(void);

/* Runs until a frame is held, and returns how long that took. */
uint64_t await_frame(void);

/* Injects a frame and checks that all it does to the receiver is to move one counter. */
#define expect_drop(packet, side, id) \
	expect_drop_at(packet, side, ROCE_CNT_##id, __FILE__, __LINE__)
void expect_drop_at(struct packet packet, struct side *side, enum roce_counter counter,
		    const char *file, int line);

/* From now on, loses the n-th RoCE frame that `side` sends if bit n of `which` is set. */
void lose_frames(const struct side *side, uint64_t which);

/* Takes all of a side's events and counts those of one type. */
unsigned int count_events(const struct side *side, enum ibv_event_type type);

#endif
