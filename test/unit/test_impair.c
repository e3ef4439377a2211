/* SPDX-License-Identifier: BSD-3-Clause */
/* The impaired link, around a link that records what reaches it, on virtual time. */

#include <math.h>
#include <stdlib.h>

#include <impair_dice.h>
#include <impair_option.h>

#include "common/frame.h"
#include "support/check.h"
#include "support/eal.h"
#include "support/prng.h"

#define NB_FRAMES 20000
#define FRAME_SIZE 100
#define MBUF_ROOM 64 /* So every frame is a chain. */
#define NB_MBUFS 511
#define BURST 32
#define US UINT64_C(1000)

struct arrival {
	uint64_t time;
	uint32_t number;
	uint32_t nb_flipped;
};

static struct wire {
	struct roce_link link;
	uint64_t now;
	uint64_t random; /* If not 0, the wire takes a random part of each burst. */
	bool stuck, closed;
	uint16_t ether_type;
	uint64_t deadline; /* Of the latest wait. */
	void (*while_waiting)(void);
	unsigned int nb_wakes;
	uint32_t nb_sent, nb_arrived;
	struct arrival arrivals[2 * NB_FRAMES];
} wire;

static struct rte_mempool *pool;
static struct roce_link *impaired;

/* The number is there three times, so that it can be read after one bit has flipped. */
static void
fill_frame(uint32_t words[FRAME_SIZE / 4], uint32_t number)
{
	memset(words, 0x5a, FRAME_SIZE);
	((struct rte_ether_hdr *)words)->ether_type = rte_cpu_to_be_16(wire.ether_type);
	words[5] = words[6] = words[7] = number;
}

static struct rte_mbuf *
make_frame(uint32_t number)
{
	uint32_t words[FRAME_SIZE / 4];
	struct rte_mbuf *frame;

	fill_frame(words, number);
	frame = roce_frame_from_bytes(pool, words, FRAME_SIZE);
	assert_non_null(frame);
	return frame;
}

static struct arrival
read_frame(const struct rte_mbuf *frame)
{
	uint32_t joined[FRAME_SIZE / 4], sent[FRAME_SIZE / 4];
	const uint32_t *words = rte_pktmbuf_read(frame, 0, FRAME_SIZE, joined);
	struct arrival arrival = { wire.now, words[5] == words[6] ? words[5] : words[7], 0 };

	assert_int_equal(frame->pkt_len, FRAME_SIZE);
	fill_frame(sent, arrival.number);
	for (size_t i = 0; i < RTE_DIM(sent); i++)
		arrival.nb_flipped += __builtin_popcount(words[i] ^ sent[i]);
	return arrival;
}

static uint16_t
wire_tx(struct roce_link *link __rte_unused, uint16_t queue __rte_unused, struct rte_mbuf **frames,
	uint16_t count)
{
	if (wire.stuck)
		return 0;
	if (wire.random != 0)
		count = prng_below(&wire.random, count + 1);
	for (uint16_t i = 0; i < count; i++)
		wire.arrivals[wire.nb_arrived++] = read_frame(frames[i]);
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

static uint16_t
wire_rx(struct roce_link *link __rte_unused, uint16_t queue __rte_unused,
	struct rte_mbuf **frames __rte_unused, uint16_t count __rte_unused)
{
	return 0;
}

static uint64_t
wire_now(struct roce_link *link __rte_unused)
{
	return wire.now;
}

static void
wire_wait(struct roce_link *link __rte_unused, uint16_t queue __rte_unused, uint64_t deadline)
{
	wire.deadline = deadline;
	if (wire.while_waiting != NULL)
		wire.while_waiting();
}

static void
wire_wake(struct roce_link *link __rte_unused)
{
	wire.nb_wakes++;
}

static void
wire_close(struct roce_link *link __rte_unused)
{
	wire.closed = true;
}

static struct roce_link *
wire_open(void)
{
	static const struct roce_link_ops ops = { .rx = wire_rx,
						  .tx = wire_tx,
						  .now = wire_now,
						  .wait = wire_wait,
						  .wake = wire_wake,
						  .close = wire_close };

	memset(&wire, 0, sizeof(wire));
	wire.link = (struct roce_link){ .ops = &ops, .pool = pool, .nb_queues = 2 };
	wire.ether_type = RTE_ETHER_TYPE_IPV4;
	return &wire.link;
}

#define START(...) start(&(struct roce_impair_conf){ __VA_ARGS__ })

static void
start(const struct roce_impair_conf *conf)
{
	impaired = roce_impair_wrap(wire_open(), conf);
	assert_non_null(impaired);
}

static struct roce_impair_counts
counts(void)
{
	struct roce_impair_counts result;

	assert_int_equal(roce_impair_read_counts(impaired, &result), 0);
	return result;
}

/* Closes the link, and checks that every frame and mbuf is accounted for. */
static struct roce_impair_counts
finish(void)
{
	struct roce_impair_counts last = counts();

	roce_link_close(impaired);
	assert_true(wire.closed);
	assert_int_equal(rte_mempool_in_use_count(pool), 0);
	assert_int_equal(last.frames, wire.nb_sent);
	if (!wire.stuck)
		assert_int_equal(wire.nb_arrived,
				 last.frames + last.duplicated - last.lost - last.overflowed);
	return last;
}

/* One burst each microsecond. */
static void
send_frames(uint16_t queue, uint32_t count, uint32_t burst)
{
	for (uint32_t left = count; left > 0; wire.now += US) {
		struct rte_mbuf *frames[BURST];
		uint16_t size = RTE_MIN(left, burst), taken = 0;

		for (uint16_t i = 0; i < size; i++)
			frames[i] = make_frame(wire.nb_sent++);
		while (taken < size)
			taken += impaired->ops->tx(impaired, queue, frames + taken, size - taken);
		left -= size;
	}
}

static void
poll_at(uint64_t time)
{
	wire.now = time;
	assert_int_equal(impaired->ops->rx(impaired, 0, NULL, 0), 0);
}

static void
drain(void)
{
	while (counts().held != 0)
		poll_at(wire.now + US);
}

/* Within four standard deviations. */
static void
assert_share(uint64_t hits, uint64_t tries, double pct)
{
	double mean = (double)tries * pct / 100, spread = 4 * sqrt(mean * (1 - pct / 100));

	assert_in_range(hits, (uint64_t)ceil(fmax(mean - spread, 0)), (uint64_t)(mean + spread));
}

TEST(the_dice_hit_their_rates_independently)
{
	static const double rates[] = { 0, 0.01, 0.1, 1, 10, 50, 99, 100 };
	const uint64_t rolls = 400000;

	for (size_t i = 0; i < RTE_DIM(rates); i++) {
		uint64_t late = 0, twice = 0, both = 0, in_a_row = 0;
		double pct = rates[i];
		struct roce_dice dice;
		bool was_late = false;

		roce_dice_init(&dice,
			       &(struct roce_impair_conf){
				       .reorder_pct = pct, .duplicate_pct = pct, .seed = i },
			       0);
		for (uint64_t n = 0; n < rolls; n++) {
			struct roce_fate fate = roce_dice_roll(&dice);

			assert_true(!fate.lost && fate.late_ns <= ROCE_DICE_REORDER_NS);
			late += fate.late_ns != 0;
			twice += fate.duplicate_ns != 0;
			both += fate.late_ns != 0 && fate.duplicate_ns != 0;
			in_a_row += n % 2 == 1 && was_late && fate.late_ns != 0;
			was_late = fate.late_ns != 0;
		}
		assert_share(late, rolls, pct);
		assert_share(twice, rolls, pct);
		assert_share(both, rolls, pct * pct / 100);
		assert_share(in_a_row, rolls / 2, pct * pct / 100);
	}
}

TEST(what_is_counted_is_what_the_wire_sees)
{
	static uint8_t seen[NB_FRAMES];
	uint32_t missing = 0, twice = 0, flipped = 0, late = 0;
	struct roce_impair_counts last;

	START(.loss_pct = 0.5, .reorder_pct = 2, .duplicate_pct = 3, .corrupt_pct = 4, .seed = 1);
	send_frames(0, NB_FRAMES, BURST);
	drain();
	last = finish();
	for (uint32_t i = 0; i < wire.nb_arrived; i++) {
		const struct arrival *arrival = &wire.arrivals[i];
		uint64_t lateness = arrival->time - arrival->number / BURST * US;

		assert_true(arrival->nb_flipped <= 1 && lateness <= ROCE_DICE_REORDER_NS);
		flipped += arrival->nb_flipped;
		late += lateness != 0;
		twice += seen[arrival->number]++;
	}
	for (uint32_t i = 0; i < NB_FRAMES; i++)
		missing += seen[i] == 0;
	assert_int_equal(missing, last.lost);
	assert_int_equal(twice, last.duplicated);
	assert_int_equal(flipped, last.corrupted);
	assert_int_equal(late, last.reordered + last.duplicated);
	assert_share(last.lost, NB_FRAMES, 0.5);
	assert_share(last.reordered, NB_FRAMES - last.lost, 2);
	assert_share(last.duplicated, NB_FRAMES - last.lost, 3);
	assert_share(last.corrupted, NB_FRAMES - last.lost, 4);
}

/* A digest of which frames arrived, in which order and how. */
static uint64_t
faults_of(uint64_t seed, uint16_t queue, uint32_t burst, bool partial)
{
	uint64_t digest = 0;

	START(.loss_pct = 5, .corrupt_pct = 5, .seed = seed);
	wire.random = partial;
	send_frames(queue, 2000, burst);
	wire.random = 0;
	finish();
	for (uint32_t i = 0; i < wire.nb_arrived; i++) {
		digest ^= wire.arrivals[i].number * 2 + wire.arrivals[i].nb_flipped;
		digest = prng_next(&digest);
	}
	return digest;
}

TEST(the_seed_and_the_queue_alone_choose_the_faults)
{
	uint64_t faults = faults_of(7, 0, BURST, false);

	assert_int_equal(faults_of(7, 0, 1, false), faults);
	assert_int_equal(faults_of(7, 0, 13, true), faults);
	assert_int_not_equal(faults_of(8, 0, BURST, false), faults);
	assert_int_not_equal(faults_of(7, 1, BURST, false), faults);
	assert_int_not_equal(faults_of(7, 1, BURST, false), faults_of(8, 0, BURST, false));
}

TEST(a_delay_is_exact_and_holds_no_mbuf)
{
	START(.delay_ns = 500 * US);
	send_frames(0, 100 * BURST, BURST);
	assert_int_equal(counts().held, 100 * BURST);
	assert_int_equal(rte_mempool_in_use_count(pool), 0);
	drain();
	assert_int_equal(finish().delayed, 100 * BURST);
	for (uint32_t i = 0; i < wire.nb_arrived; i++) {
		assert_int_equal(wire.arrivals[i].number, i);
		assert_int_equal(wire.arrivals[i].time, (500 + i / BURST) * US);
	}
}

TEST(held_frames_are_bounded)
{
	START(.delay_ns = 1000 * US, .max_held_bytes = 50 * FRAME_SIZE);
	for (int i = 0; i < 2; i++) {
		send_frames(0, 200, BURST);
		assert_in_range(counts().held, 30, 50);
		drain();
	}
	assert_in_range(finish().overflowed, 300, 340);
}

TEST(a_full_link_pushes_back_and_an_empty_pool_loses_nothing)
{
	struct rte_mbuf *all[NB_MBUFS], *frame;

	START(.delay_ns = US);
	send_frames(0, 3, BURST);
	assert_int_equal(rte_pktmbuf_alloc_bulk(pool, all, NB_MBUFS), 0);
	poll_at(10 * US);
	rte_pktmbuf_free_bulk(all, NB_MBUFS);
	wire.stuck = true;
	frame = make_frame(3);
	assert_int_equal(impaired->ops->tx(impaired, 0, &frame, 1), 0);
	rte_pktmbuf_free(frame);
	assert_int_equal(counts().held, 3);
	finish();
}

static void
send_one(void)
{
	send_frames(0, 1, 1);
}

TEST(a_sleeper_is_up_in_time_for_a_delayed_frame)
{
	START(.delay_ns = 100 * US);
	wire.while_waiting = send_one;
	roce_link_wait(impaired, 0, 50 * US);
	assert_true(wire.deadline == 50 * US && wire.nb_wakes == 0);
	roce_link_wait(impaired, 0, ROCE_NEVER);
	assert_true(wire.deadline == 100 * US && wire.nb_wakes == 0);
	drain();
	/* As if another thread sent it, after this one had chosen how long to sleep. */
	roce_link_wait(impaired, 0, ROCE_NEVER);
	assert_true(wire.deadline == ROCE_NEVER && wire.nb_wakes == 1);
	wire.while_waiting = NULL;
	roce_link_wait(impaired, 1, ROCE_NEVER);
	assert_int_equal(wire.deadline, ROCE_NEVER);
	roce_link_wake(impaired);
	assert_int_equal(wire.nb_wakes, 2);
	assert_int_equal(finish().held, 1);
}

TEST(a_shared_mbuf_and_arp_are_not_corrupted)
{
	struct rte_mbuf *frame;

	START(.corrupt_pct = 100);
	frame = make_frame(wire.nb_sent++);
	rte_pktmbuf_refcnt_update(frame, 1);
	assert_int_equal(impaired->ops->tx(impaired, 0, &frame, 1), 1);
	assert_int_equal(wire.arrivals[0].nb_flipped, 1);
	assert_int_equal(read_frame(frame).nb_flipped, 0);
	rte_pktmbuf_free(frame);
	wire.ether_type = RTE_ETHER_TYPE_ARP;
	send_one();
	assert_int_equal(wire.arrivals[1].nb_flipped, 0);
	assert_int_equal(finish().corrupted, 1);
}

TEST(it_changes_while_running)
{
	struct roce_impair_conf conf = { .loss_pct = 100 };

	start(NULL);
	send_frames(0, 10, BURST);
	assert_int_equal(roce_impair_set(impaired, &conf), 0);
	send_frames(0, 20, BURST);
	send_frames(1, 20, BURST);
	assert_int_equal(roce_impair_set(impaired, NULL), 0);
	send_frames(1, 10, BURST);
	assert_int_equal(roce_impair_get(impaired, &conf), 0);
	assert_true(conf.loss_pct == 0);
	assert_int_equal(finish().lost, 40);
}

TEST(bad_values_are_refused_by_name)
{
	static const struct {
		const char *name;
		struct roce_impair_conf conf;
	} cases[] = {
		{ "loss_pct", { .loss_pct = 100.5 } },
		{ "reorder_pct", { .reorder_pct = -1 } },
		{ "duplicate_pct", { .duplicate_pct = NAN } },
		{ "corrupt_pct", { .corrupt_pct = INFINITY } },
		{ "delay_ns", { .delay_ns = ROCE_IMPAIR_MAX_DELAY_NS + 1 } },
		{ "reorder_ns", { .reorder_ns = UINT64_MAX } },
	};
	char logged[256];

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		FILE *log = fmemopen(logged, sizeof(logged), "w");

		rte_openlog_stream(log);
		impaired = roce_impair_wrap(wire_open(), &cases[i].conf);
		assert_true(impaired == NULL && rte_errno == EINVAL && wire.closed);
		rte_openlog_stream(NULL);
		fclose(log);
		assert_non_null(strstr(logged, cases[i].name));
	}
	assert_int_equal(roce_impair_set(wire_open(), NULL), -EINVAL);
	rte_errno = ENODEV;
	assert_true(roce_impair_wrap(NULL, NULL) == NULL && rte_errno == ENODEV);
}

TEST(options_are_read)
{
	static const char *const bad[] = { "",	    ".",   "-1",  "+1",
					   " 1",    "1 ",  "1,5", "1e1",
					   "1.2.3", "nan", "0x",  "99999999999999999999" };
	static const char *const names[] = { "loss",	  "delay-us", "reorder",
					     "duplicate", "corrupt",  "seed" };
	struct roce_impair_conf conf = { 0 };

	for (size_t i = 0; i < RTE_DIM(names); i++)
		for (size_t j = 0; j < RTE_DIM(bad); j++)
			assert_non_null(roce_impair_parse(&conf, names[i], bad[j]));
	assert_non_null(roce_impair_parse(&conf, "loss", "100.01"));
	assert_non_null(roce_impair_parse(&conf, "jitter", "1"));
	assert_null(roce_impair_parse(&conf, "seed", "0xffffffffffffffff"));
	assert_false(roce_impair_is_wanted(&conf));
	assert_null(roce_impair_parse(&conf, "loss", "0.001"));
	assert_null(roce_impair_parse(&conf, "reorder", ".5"));
	assert_null(roce_impair_parse(&conf, "duplicate", "100"));
	assert_null(roce_impair_parse(&conf, "corrupt", "2.250000000000000000000000"));
	assert_null(roce_impair_parse(&conf, "delay-us", "1.001"));
	assert_true(conf.loss_pct == 0.001 && conf.reorder_pct == 0.5);
	assert_true(conf.duplicate_pct == 100 && conf.corrupt_pct == 2.25);
	assert_true(conf.delay_ns == 1001 && conf.seed == UINT64_MAX);
	assert_true(roce_impair_is_wanted(&conf));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_dice_hit_their_rates_independently),
		cmocka_unit_test(what_is_counted_is_what_the_wire_sees),
		cmocka_unit_test(the_seed_and_the_queue_alone_choose_the_faults),
		cmocka_unit_test(a_delay_is_exact_and_holds_no_mbuf),
		cmocka_unit_test(held_frames_are_bounded),
		cmocka_unit_test(a_full_link_pushes_back_and_an_empty_pool_loses_nothing),
		cmocka_unit_test(a_sleeper_is_up_in_time_for_a_delayed_frame),
		cmocka_unit_test(a_shared_mbuf_and_arp_are_not_corrupted),
		cmocka_unit_test(it_changes_while_running),
		cmocka_unit_test(bad_values_are_refused_by_name),
		cmocka_unit_test(options_are_read),
	};

	test_eal_init();
	pool = rte_pktmbuf_pool_create("wire", NB_MBUFS, 0, 0, RTE_PKTMBUF_HEADROOM + MBUF_ROOM,
				       SOCKET_ID_ANY);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
