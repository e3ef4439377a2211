/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <pcap/pcap.h>

#include <roce_capture.h>
#include <roce_ethdev.h>

#include "support/check.h"
#include "support/eal.h"

#define RING_SIZE 4

static struct roce_link *captured, *peer;
static char path[32];

static int
open_links(void **state __rte_unused)
{
	const struct roce_ethdev_conf conf = { .nb_desc = RING_SIZE };
	struct roce_link *links[2];

	strcpy(path, "/tmp/roce-capture-XXXXXX");
	assert_int_equal(close(mkstemp(path)), 0);
	assert_int_equal(roce_ethdev_ring_pair(&conf, links), 0);
	captured = roce_capture_wrap(links[0]);
	peer = links[1];
	return captured == NULL;
}

static int
close_links(void **state __rte_unused)
{
	roce_link_close(captured);
	roce_link_close(peer);
	return unlink(path);
}

static struct rte_mbuf *
frame_of(const char *text)
{
	struct rte_mbuf *frame = rte_pktmbuf_alloc(peer->pool);

	memcpy(rte_pktmbuf_append(frame, (uint16_t)strlen(text)), text, strlen(text));
	return frame;
}

static void
pass(struct roce_link *from, struct roce_link *to, struct rte_mbuf *frame)
{
	assert_int_equal(from->ops->tx(from, 0, &frame, 1), 1);
	assert_int_equal(to->ops->rx(to, 0, &frame, 1), 1);
	rte_pktmbuf_free(frame);
}

/* The file holds these frames, in order, and no others. */
static void
check_file(const char *const *frames, size_t count)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *file = pcap_open_offline(path, error);
	struct pcap_pkthdr header;

	assert_non_null(file);
	assert_int_equal(pcap_datalink(file), DLT_EN10MB);
	for (size_t i = 0; i < count; i++) {
		const u_char *bytes = pcap_next(file, &header);

		assert_non_null(bytes);
		assert_int_equal(header.len, strlen(frames[i]));
		assert_int_equal(header.caplen, header.len);
		assert_memory_equal(bytes, frames[i], header.len);
		/* Dated by the calendar, not from the machine's start. */
		assert_in_range(header.ts.tv_sec, time(NULL) - 3600, time(NULL) + 3600);
	}
	assert_null(pcap_next(file, &header));
	pcap_close(file);
}

#define CHECK_FILE(...) \
	check_file((const char *[]){ __VA_ARGS__ }, RTE_DIM(((const char *[]){ __VA_ARGS__ })))

TEST(writes_both_directions_between_start_and_stop)
{
	pass(captured, peer, frame_of("before"));
	assert_int_equal(roce_capture_start(captured, path), 0);
	pass(captured, peer, frame_of("out"));
	pass(peer, captured, frame_of("in"));
	assert_int_equal(roce_capture_stop(captured), 2);
	pass(peer, captured, frame_of("after"));
	CHECK_FILE("out", "in");
}

TEST(writes_only_frames_that_the_link_took)
{
	struct rte_mbuf *frames[] = { frame_of("1"), frame_of("2"), frame_of("3"), frame_of("4"),
				      frame_of("5") };

	assert_int_equal(roce_capture_start(captured, path), 0);
	assert_int_equal(captured->ops->tx(captured, 0, frames, RTE_DIM(frames)), RING_SIZE);
	rte_pktmbuf_free(frames[RING_SIZE]);
	assert_int_equal(roce_capture_stop(captured), RING_SIZE);
	CHECK_FILE("1", "2", "3", "4");
}

TEST(joins_a_chain_and_restores_a_stripped_tag)
{
	struct rte_mbuf *frame = frame_of("ddddddss");
	char error[PCAP_ERRBUF_SIZE];
	struct pcap_pkthdr header;
	pcap_t *file;

	assert_int_equal(rte_pktmbuf_chain(frame, frame_of("ssssTTrest")), 0);
	frame->ol_flags = RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
	frame->vlan_tci = 0x6007;
	assert_int_equal(roce_capture_start(captured, path), 0);
	pass(peer, captured, frame);
	assert_int_equal(roce_capture_stop(captured), 1);
	file = pcap_open_offline(path, error);
	assert_memory_equal(pcap_next(file, &header), "ddddddssssss\x81\x00\x60\x07TTrest", 22);
	assert_int_equal(header.len, 22);
	pcap_close(file);
}

TEST(closing_the_link_finishes_the_file)
{
	assert_int_equal(roce_capture_start(captured, path), 0);
	pass(captured, peer, frame_of("last"));
	roce_link_close(captured);
	captured = NULL;
	CHECK_FILE("last");
}

TEST(errors_are_reported)
{
	rte_errno = ENODEV;
	assert_null(roce_capture_wrap(NULL));
	assert_int_equal(rte_errno, ENODEV);
	assert_int_equal(roce_capture_start(peer, path), -EINVAL);
	assert_int_equal(roce_capture_stop(captured), -EINVAL);
	assert_int_equal(roce_capture_start(captured, "/dev/null/file"), -ENOTDIR);
	assert_int_equal(roce_capture_start(captured, "/dev/full"), 0);
	assert_int_equal(roce_capture_start(captured, path), -EBUSY);
	pass(captured, peer, frame_of("no room"));
	assert_int_equal(roce_capture_stop(captured), -ENOSPC);
	assert_int_equal(roce_capture_start(captured, path), 0);
	assert_int_equal(roce_capture_stop(captured), 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, open_links, close_links)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(writes_both_directions_between_start_and_stop),
		CASE(writes_only_frames_that_the_link_took),
		CASE(joins_a_chain_and_restores_a_stripped_tag),
		CASE(closing_the_link_finishes_the_file),
		CASE(errors_are_reported),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
