/* SPDX-License-Identifier: BSD-3-Clause */
/* The local link, with all its members in one process. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <roce.h>
#include <roce_capture.h>

#include "../../drivers/local/local.h"
#include "common/frame.h"
#include "support/check.h"
#include "support/eal.h"
#include "support/echo.h"
#include "support/expect.h"
#include "support/prng.h"

#define NB_LINKS 8
#define FRAMES_PER_RING (ROCE_SHM_RING_SIZE / ECHO_MAX_SIZE)

static char name[32], path[96];
static const struct roce_local_conf conf = { .name = name };
static struct roce_link *links[NB_LINKS];
static bool own_mounts, mounted;

static void
join(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		assert_non_null(links[i] = roce_local_open(&conf));
}

static void
leave(unsigned int index)
{
	roce_link_close(links[index]);
	links[index] = NULL;
}

/* The file must go with its last member. */
static int
leave_all(void **state __rte_unused)
{
	bool left_behind;

	for (unsigned int i = 0; i < NB_LINKS; i++)
		leave(i);
	left_behind = unlink(path) == 0;
	if (mounted && umount("/dev/shm") != 0)
		return -1;
	mounted = false;
	return left_behind ? -1 : 0;
}

static void
limit_shm(const char *options)
{
	mounted = own_mounts && mount("tmpfs", "/dev/shm", "tmpfs", 0, options) == 0;
	if (!mounted) {
		print_message("needs root, to mount a small /dev/shm\n");
		skip();
	}
}

static void
assert_address(const struct roce_link *link, const char *expected)
{
	char text[ROCE_GID_TEXT_SIZE];

	assert_string_equal(roce_gid_format(&roce_local_gid(link)->gid, text), expected);
}

static void
pass(unsigned int from, unsigned int to, uint64_t number, uint32_t size)
{
	echo_send(links[from], &links[to]->mac, number, size);
	assert_int_equal(echo_check(echo_await(links[to])), number);
}

TEST(addresses_are_the_first_free_or_the_chosen)
{
	struct roce_gid_attr chosen[2];
	struct roce_local_conf choosing = { name, chosen, 2 };

	assert_int_equal(roce_gid_parse("2001:db8::5/64", &chosen[0]), 0);
	assert_int_equal(roce_gid_parse("192.0.2.2/24", &chosen[1]), 0);
	assert_non_null(links[2] = roce_local_open(&choosing));
	join(2);
	assert_address(links[0], "192.0.2.1");
	assert_address(links[1], "192.0.2.3");
	assert_address(links[2], "2001:db8::5");
	assert_int_equal(roce_local_gid(links[0])->prefix_len, 24);

	choosing = (struct roce_local_conf){ name, &chosen[1], 1 };
	assert_refused(roce_local_open(&choosing), EADDRINUSE);
	leave(2);
	assert_non_null(links[2] = roce_local_open(&conf));
	assert_address(links[2], "192.0.2.2");
}

TEST(names_keep_links_apart)
{
	char other[sizeof(name) + 1];

	snprintf(other, sizeof(other), "%sb", name);
	join(1);
	assert_non_null(links[1] = roce_local_open(&(struct roce_local_conf){ .name = other }));
	assert_address(links[1], "192.0.2.1");
	echo_send(links[0], &echo_broadcast, 1, 60);
	assert_null(echo_poll(links[1]));
}

TEST(bad_configurations_are_refused)
{
	char too_long[ROCE_LOCAL_NAME_MAX + 2] = { 0 };
	const struct roce_local_conf bad[] = {
		{ .name = "" },
		{ .name = "a/b" },
		{ .name = memset(too_long, 'a', sizeof(too_long) - 1) },
		{ name, NULL, 1 },
		{ name, &(struct roce_gid_attr){ .prefix_len = 24 }, ROCE_MAX_GIDS + 1 },
	};

	for (size_t i = 0; i < RTE_DIM(bad); i++)
		assert_refused(roce_local_open(&bad[i]), EINVAL);
}

TEST(only_a_private_file_is_used)
{
	struct stat status;

	join(1);
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & ALLPERMS, 0600);
	assert_int_equal(chmod(path, 0640), 0);
	assert_refused(roce_local_open(&conf), EACCES);
	assert_int_equal(chmod(path, 0600), 0);
	if (chown(path, geteuid() + 1, (gid_t)-1) == 0)
		assert_refused(roce_local_open(&conf), EACCES);
	leave(0);
	assert_int_equal(symlink(name, path), 0);
	assert_refused(roce_local_open(&conf), ELOOP);
	assert_int_equal(unlink(path), 0);
}

TEST(another_version_is_refused_while_it_runs)
{
	join(1);
	roce_shm_link_of(links[0])->directory->version++;
	assert_refused(roce_local_open(&conf), EPROTO);
}

TEST(frames_of_every_size_arrive_in_order)
{
	uint64_t seed = 1, sent = 0, received = 0;
	struct rte_mbuf *frame;

	join(2);
	for (uint32_t size = ECHO_MIN_SIZE; size <= ECHO_MAX_SIZE; size++) {
		echo_send(links[0], &links[1]->mac, sent++, size);
		if (sent - received > prng_below(&seed, 1000) || sent - received > 100)
			while ((frame = echo_poll(links[1])) != NULL)
				assert_int_equal(echo_check(frame), received++);
	}
	while (received < sent)
		assert_int_equal(echo_check(echo_poll(links[1])), received++);
	assert_null(echo_poll(links[1]));
}

TEST(any_alignment_and_chain_is_carried)
{
	uint8_t bytes[2 * ROCE_SHM_LINE + 1000];

	join(2);
	for (uint16_t shift = 0; shift <= ROCE_SHM_LINE; shift++) {
		struct rte_mbuf *frame;

		echo_fill(links[0], &links[1]->mac, shift, bytes + shift, 1000);
		frame = roce_frame_from_bytes(links[0]->pool, bytes, shift + 300);
		rte_pktmbuf_adj(frame, shift);
		rte_pktmbuf_chain(frame,
				  roce_frame_from_bytes(links[0]->pool, bytes + shift + 300, 700));
		assert_int_equal(links[0]->ops->tx(links[0], 0, &frame, 1), 1);
		assert_int_equal(echo_check(echo_poll(links[1])), shift);
	}
}

TEST(undeliverable_frames_are_counted)
{
	struct roce_counters counters;
	struct roce_dev *dev;
	uint8_t bytes[ECHO_MAX_SIZE + 1];
	struct rte_ether_addr gone;

	join(3);
	assert_non_null(dev = roce_dev_open(roce_capture_wrap(links[0]), NULL));
	roce_local_report_drops(links[0], dev);
	gone = links[2]->mac;
	leave(2);
	echo_send(links[0], &gone, 1, 60);
	echo_send(links[0], &(struct rte_ether_addr){ { 2, 0, 0, 0, 0, 2 } }, 1, 60);
	echo_fill(links[0], &links[1]->mac, 1, bytes, sizeof(bytes));
	echo_send_bytes(links[0], bytes, sizeof(bytes));
	echo_send_bytes(links[0], bytes, 5);
	assert_null(echo_poll(links[1]));
	assert_int_equal(roce_local_drops(links[0]).no_peer, 2);
	assert_int_equal(roce_local_drops(links[0]).bad_length, 2);
	roce_dev_counters(dev, &counters);
	roce_dev_close(dev);
	links[0] = NULL;
	assert_int_equal(counters.value[ROCE_CNT_TX_DROP_NO_PEER], 2);
	assert_int_equal(counters.value[ROCE_CNT_TX_DROP_BAD_LENGTH], 2);
}

TEST(groups_reach_those_that_want_them)
{
	const struct rte_ether_addr group = { { 0x01, 0x00, 0x5e, 1, 2, 3 } };

	join(3);
	assert_int_equal(links[1]->ops->set_multicast(links[1], &group, 1), 0);
	assert_int_equal(links[2]->ops->set_multicast(links[2], NULL, 0), 0);
	echo_send(links[0], &group, 1, ECHO_MAX_SIZE);
	echo_send(links[0], &echo_broadcast, 2, 60);
	assert_int_equal(echo_check(echo_poll(links[1])), 1);
	assert_int_equal(echo_check(echo_poll(links[1])), 2);
	assert_int_equal(echo_check(echo_poll(links[2])), 2);
	assert_null(echo_poll(links[0]));
}

TEST(senders_take_turns_and_silent_ones_are_not_polled)
{
	const struct roce_shm_set *calling;

	join(3);
	calling = &roce_shm_link_of(links[0])->self->calling;
	for (unsigned int i = 0; i < 6; i++)
		echo_send(links[1 + i / 3], &links[0]->mac, i / 3, 60);
	for (unsigned int i = 0; i < 6; i++)
		assert_int_equal(echo_check(echo_poll(links[0])), i % 2);
	for (unsigned int i = 0; i < 100000; i++)
		assert_null(echo_poll(links[0]));
	assert_int_equal(roce_shm_set_next(calling, 0), ROCE_LOCAL_MAX_MEMBERS);
	pass(2, 0, 7, 60);
}

TEST(a_peer_that_does_not_read_holds_up_the_link_once)
{
	uint8_t bytes[ECHO_MAX_SIZE];
	struct rte_mbuf *frame;
	uint64_t sent = 0, received = 0;

	join(3);
	while (roce_local_drops(links[0]).slow_peer == 0)
		echo_send(links[0], &links[1]->mac, sent++, ECHO_MAX_SIZE);
	assert_in_range(sent, FRAMES_PER_RING - 4, FRAMES_PER_RING + 1);
	echo_fill(links[0], &links[1]->mac, 0, bytes, sizeof(bytes));
	for (unsigned int i = 0; i < 100; i++) {
		frame = roce_frame_from_bytes(links[0]->pool, bytes, sizeof(bytes));
		assert_int_equal(links[0]->ops->tx(links[0], 0, &frame, 1), 1);
		pass(0, 2, i, ECHO_MAX_SIZE);
	}
	assert_int_equal(roce_local_drops(links[0]).slow_peer, 101);
	while ((frame = echo_poll(links[1])) != NULL)
		assert_int_equal(echo_check(frame), received++);
	assert_int_equal(received, sent - 1);
	pass(0, 1, sent, ECHO_MAX_SIZE);
}

TEST(a_slots_next_holder_gets_no_old_frames)
{
	join(2);
	echo_send(links[1], &links[0]->mac, 1, 60);
	leave(0);
	join(1);
	assert_null(echo_poll(links[0]));
	pass(1, 0, 2, 60);
}

TEST(a_wait_ends_for_a_frame_a_wake_or_a_deadline)
{
	join(2);
	assert_non_null(links[1] = roce_capture_wrap(links[1]));
	for (unsigned int i = 0; i < 2; i++) {
		echo_send(links[0], &links[1]->mac, i, 60);
		roce_link_wait(links[1], 0, ROCE_NEVER);
		assert_int_equal(echo_check(echo_poll(links[1])), i);
	}
	echo_check_waking(links[1]);
}

TEST(a_port_has_one_holder)
{
	union ibv_gid found;

	join(3);
	for (uint16_t port = 0; port < 3; port++)
		assert_int_equal(roce_local_port_claim(links[port == 0 ? 0 : 2], 0, port), 0);
	assert_int_equal(roce_local_port_claim(links[2], 0, 1), 0);
	assert_int_equal(roce_local_port_claim(links[1], 0, 1), -EADDRINUSE);
	assert_int_equal(roce_local_port_claim(links[1], UINT16_MAX, 1), 0);
	roce_local_port_release(links[1], 0, 1);
	for (unsigned int i = 0; i < 3; i++) {
		assert_int_equal(roce_local_port_find(links[i], 0, 1, &found), 0);
		assert_memory_equal(&found, &roce_local_gid(links[2])->gid, sizeof(found));
	}
	roce_local_port_release(links[2], 0, 1);
	assert_int_equal(roce_local_port_find(links[0], 0, 1, &found), -ENOENT);
	assert_int_equal(roce_local_port_find(links[0], 0, 2, &found), 0);
	leave(2);
	assert_int_equal(roce_local_port_find(links[0], 0, 2, &found), -ENOENT);
}

TEST(a_member_is_not_taken_for_its_successor)
{
	union ibv_gid address;
	uint64_t member;

	join(2);
	address = roce_local_gid(links[1])->gid;
	member = roce_local_member_find(links[0], &address);
	assert_true(roce_local_member_is_alive(links[0], member));
	assert_true(roce_local_member_is_alive(links[1], member));
	leave(1);
	assert_false(roce_local_member_is_alive(links[0], member));
	assert_int_equal(roce_local_member_find(links[0], &address), 0);
	links[1] = roce_local_open(&conf);
	assert_false(roce_local_member_is_alive(links[0], member));
	member = roce_local_member_find(links[0], &address);
	assert_true(roce_local_member_is_alive(links[0], member));
}

TEST(eight_members_fit_half_of_a_containers_shm)
{
	limit_shm("size=32m");
	join(NB_LINKS);
	for (unsigned int from = 0; from < NB_LINKS; from++) {
		for (unsigned int to = 0; to < NB_LINKS; to++)
			for (unsigned int i = 0; to != from && i <= FRAMES_PER_RING; i++)
				pass(from, to, i, ECHO_MAX_SIZE);
		assert_false(roce_shm_link_of(links[from])->warned);
	}
}

TEST(a_full_shm_slows_and_drops_but_does_not_crash)
{
	int hog;

	limit_shm("size=1m");
	join(3);
	pass(0, 1, 0, ECHO_MAX_SIZE);
	pass(1, 0, 0, 60);
	hog = open("/dev/shm/hog", O_CREAT | O_WRONLY, 0600);
	for (off_t size = 4096; fallocate(hog, 0, 0, size) == 0;)
		size += 4096;
	for (unsigned int i = 0; i < 1000; i++) {
		pass(0, 1, i, ECHO_MAX_SIZE - i);
		pass(1, 0, i, 60 + i);
	}
	echo_send(links[0], &links[2]->mac, 1, 60);
	assert_int_equal(roce_local_drops(links[0]).no_memory, 1);
	assert_refused(roce_local_open(&(struct roce_local_conf){ .name = "new" }), ENOSPC);
	assert_int_equal(ftruncate(hog, 0) | close(hog), 0);
	pass(0, 2, 1, ECHO_MAX_SIZE);
}

#define LOCAL_TEST(test) cmocka_unit_test_teardown(test, leave_all)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		LOCAL_TEST(addresses_are_the_first_free_or_the_chosen),
		LOCAL_TEST(names_keep_links_apart),
		LOCAL_TEST(bad_configurations_are_refused),
		LOCAL_TEST(only_a_private_file_is_used),
		LOCAL_TEST(another_version_is_refused_while_it_runs),
		LOCAL_TEST(frames_of_every_size_arrive_in_order),
		LOCAL_TEST(any_alignment_and_chain_is_carried),
		LOCAL_TEST(undeliverable_frames_are_counted),
		LOCAL_TEST(groups_reach_those_that_want_them),
		LOCAL_TEST(senders_take_turns_and_silent_ones_are_not_polled),
		LOCAL_TEST(a_peer_that_does_not_read_holds_up_the_link_once),
		LOCAL_TEST(a_slots_next_holder_gets_no_old_frames),
		LOCAL_TEST(a_wait_ends_for_a_frame_a_wake_or_a_deadline),
		LOCAL_TEST(a_port_has_one_holder),
		LOCAL_TEST(a_member_is_not_taken_for_its_successor),
		LOCAL_TEST(eight_members_fit_half_of_a_containers_shm),
		LOCAL_TEST(a_full_shm_slows_and_drops_but_does_not_crash),
	};

	own_mounts =
		unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
	snprintf(name, sizeof(name), "test-%d", getpid());
	snprintf(path, sizeof(path), "/dev/shm/roce-link-%u-%s", geteuid(), name);
	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
