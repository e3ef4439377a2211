/* SPDX-License-Identifier: BSD-3-Clause */

/* Captures by other people, hardware's among them. Their licences keep them out of this tree. */

#include <glob.h>
#include <unistd.h>

#include "support/eal.h"
#include "take.h"
#include "wire/icrc.h"

#define PUBLIC "../shared/captures/public/"
#define SKIPPED 77 /* Meson's exit status */

static int
check_with_every_kernel(const struct reader_frame *frame, void *count)
{
	const struct roce_icrc_kernel *kernel;

	assert_string_equal(frame->fault, "");
	if (frame->verdict == ROCE_FRAME_OTHER)
		return 0;
	for (unsigned int rank = 0; (kernel = roce_icrc_kernel(rank)) != NULL; rank++)
		assert_true(kernel->check(&frame->packet, &(struct roce_copy){ 0 }));
	++*(unsigned int *)count;
	return 0;
}

TEST(every_frame_parses_and_passes_every_kernel)
{
	unsigned int count = 0;
	glob_t files;

	assert_int_equal(glob(PUBLIC "{,softroce/}*.pcap", GLOB_BRACE, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++)
		assert_int_equal(
			reader_run(files.gl_pathv[i], stderr, check_with_every_kernel, &count), 0);
	globfree(&files);
	assert_true(count >= 168);
}

static void
expect_success(const struct take *take, unsigned int completions)
{
	assert_int_equal(take->nb_completions, completions);
	for (unsigned int i = 0; i < completions; i++)
		assert_int_equal(take->completions[i].wc.status, IBV_WC_SUCCESS);
}

/* Checks that memory holds the payload of the file's nth frame, and nothing else. */
static void
expect_written(const struct take *take, size_t nth)
{
	const struct roce_packet *packet = &take->script.frames[nth - 1].packet;

	assert_int_equal(take->memory_length, packet->length);
	assert_memory_equal(take->memory, packet->payload, packet->length);
}

TEST(both_sides_of_soft_roce_benchmarks)
{
	static const struct {
		const char *path;
		unsigned int client_completions, server_completions;
	} files[] = {
		{ PUBLIC "softroce/rxe-rdma-send-bw.pcap", 5, 5 },
		{ PUBLIC "softroce/rxe-rdma-write-bw.pcap", 5, 0 },
		{ PUBLIC "softroce/rxe-rdma-read-bw.pcap", 5, 0 },
		{ PUBLIC "softroce/rxe-rdma-atomic-bw.pcap", 5, 0 },
		{ PUBLIC "softroce/rxe-pingpong-uc.pcap", 10, 10 },
		{ PUBLIC "softroce/rxe-pingpong-ud.pcap", 10, 10 },
	};

	for (size_t i = 0; i < 2 * RTE_DIM(files); i++) {
		struct take *take =
			take_play(files[i / 2].path, i % 2 ? "10.1.16.61" : "10.1.16.62",
				  (struct take_conf){ 0 });

		take_expect_recorded_frames(take);
		expect_success(take, i % 2 ? files[i / 2].server_completions
					   : files[i / 2].client_completions);
		take_free(take);
	}
}

/* The file's two exchanges are on different QPs, and the second one's ACK is for a later PSN. */
TEST(writes_to_and_from_a_connectx4)
{
	for (int nic = 0; nic < 2; nic++) {
		struct take *take =
			take_play(PUBLIC "cx4-rxe-write-ack.pcap",
				  nic ? "198.18.11.1" : "198.18.11.2", (struct take_conf){ 0 });
		const struct packet *ack = &take->sent[nic];

		expect_written(take, nic ? 3 : 1);
		expect_success(take, nic);
		assert_int_equal(take->nb_sent, 2);
		assert_int_equal(ack->opcode, OP_ACK);
		assert_int_equal(ack->dest_qp, nic ? 0x12 : 0xc4);
		assert_int_equal(ack->psn, 0x123456);
		if (!nic)
			take_expect_recorded_frames(take);
		take_free(take);
	}
}

/* The NIC talks to itself, so the device's ACK is looped back too. */
TEST(a_rocev1_write_from_hardware_lands)
{
	struct take *take =
		take_play(PUBLIC "mlx-rocev1-write-ack.pcap", NULL, (struct take_conf){ 0 });

	expect_written(take, 1);
	assert_int_equal(take->counters.value[ROCE_CNT_TX_LOOPBACK], 1);
	take_free(take);
}

TEST(a_cnp_from_hardware_is_counted)
{
	struct take *take = take_play(PUBLIC "cx4lx-cnp.pcap", NULL, (struct take_conf){ 0 });

	assert_int_equal(take->counters.value[ROCE_CNT_RX_CNP], 1);
	assert_int_equal(take->nb_sent, 0);
	take_free(take);
}

TEST(datagrams_and_a_send_from_hardware_arrive_on_a_vlan)
{
	struct take *take =
		take_play(PUBLIC "mlx-vlan-cm-send-ack.pcap", NULL, (struct take_conf){ 0 });

	expect_success(take, 3);
	assert_int_equal(take->completions[0].wc.qp_num, ROCE_GSI_QPN);
	assert_int_equal(take->completions[2].wc.byte_len, 192);
	assert_memory_equal(take->completions[2].data, take->script.frames[2].packet.payload, 192);
	assert_int_equal(take->nb_sent, 1);
	assert_int_equal(take->sent[0].path.vlan_tci & 0xfff, 1);
	take_free(take);
}

TEST(a_uc_send_with_a_udp_checksum_arrives_over_ipv6)
{
	struct take *take =
		take_play(PUBLIC "constructed-ipv6-uc-send.pcap", NULL, (struct take_conf){ 0 });

	expect_success(take, 1);
	assert_int_equal(take->completions[0].wc.byte_len, 18);
	assert_memory_equal(take->completions[0].data, take->script.frames[0].packet.payload, 18);
	take_free(take);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_frame_parses_and_passes_every_kernel),
		cmocka_unit_test(both_sides_of_soft_roce_benchmarks),
		cmocka_unit_test(writes_to_and_from_a_connectx4),
		cmocka_unit_test(a_rocev1_write_from_hardware_lands),
		cmocka_unit_test(a_cnp_from_hardware_is_counted),
		cmocka_unit_test(datagrams_and_a_send_from_hardware_arrive_on_a_vlan),
		cmocka_unit_test(a_uc_send_with_a_udp_checksum_arrives_over_ipv6),
	};

	if (access(PUBLIC, R_OK) != 0) {
		puts("skipped: there is no " PUBLIC);
		return SKIPPED;
	}
	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
