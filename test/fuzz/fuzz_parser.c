/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The frame parser, its descriptions and the ICRC kernels, against the tests' own reader. An input
 * is a byte of enum repair, then a frame.
 */

#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "support/packet.h"
#include "wire/describe.h"
#include "wire/icrc.h"
#include "wire/parse.h"

static void
check_kernels(const struct roce_packet *packet, bool right)
{
	const struct roce_icrc_kernel *kernel;

	for (unsigned int rank = 0; (kernel = roce_icrc_kernel(rank)) != NULL; rank++) {
		uint8_t *to = malloc(packet->length);
		struct roce_copy copy = { to, packet->payload, packet->length, packet->length & 4 };

		assert_int_equal(kernel->check(packet, &copy), right);
		assert_int_equal(copy.length, 0);
		assert_true(memcmp(to, packet->payload, packet->length) == 0);
		free(to);
	}
}

static void
check_accepted(const struct roce_packet *packet, size_t length, bool icrc_right)
{
	const uint8_t *end = (const uint8_t *)(packet->bth + 1) + packet->covered;
	char text[ROCE_DESCRIPTION_SIZE];
	union ibv_gid source, destination;
	struct packet other;

	assert_true(packet->length <= ROCE_MAX_PAYLOAD);
	assert_true(packet->payload + packet->length <= end);
	assert_true(end + ROCE_ICRC_SIZE <= packet->frame + length);
	assert_in_range(strlen(roce_describe(packet, text)), 1, sizeof(text) - 2);
	check_kernels(packet, icrc_right);

	assert_true(packet_read(&other, packet->frame, length));
	roce_packet_gids(packet, &source, &destination);
	assert_memory_equal(&source, &other.path.source, sizeof(source));
	assert_memory_equal(&destination, &other.path.dest, sizeof(destination));
	assert_int_equal(packet->net_type, other.path.net_type);
	assert_int_equal(packet->vlan, other.path.has_vlan ? ROCE_TAGGED | other.path.vlan_tci : 0);
	if (packet->flags & ROCE_F_PAYLOAD) {
		assert_ptr_equal(packet->payload, other.payload);
		assert_int_equal(packet->length, other.length);
	}
	/* The other reader also wants the pad to be zeros. */
	if (other.intact || (packet->bth->flags & ROCE_BTH_PAD_MASK) == 0)
		assert_int_equal(icrc_right, other.intact);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char fault[ROCE_DESCRIPTION_SIZE];
	struct roce_packet packet;
	enum roce_verdict verdict;
	uint8_t *frame;

	if (size-- == 0)
		return 0;
	frame = memcpy(malloc(size), data + 1, size);
	frame_repair(frame, size, data[0]);
	verdict = roce_parse(frame, size, &packet);
	assert_int_equal(roce_diagnose(frame, size, &packet, fault), verdict);
	if (verdict == ROCE_FRAME_OK)
		check_accepted(&packet, size, fault[0] == '\0');
	else
		assert_int_equal(fault[0] == '\0', verdict == ROCE_FRAME_OTHER);
	free(frame);
	return 0;
}

static void
seed_frame(const uint8_t *frame, size_t length, bool first __rte_unused)
{
	seed_start();
	seed_append(&(uint8_t){ REPAIR_LENGTHS | REPAIR_CHECKSUMS }, 1);
	seed_append(frame, length);
}

void
fuzz_write_seeds(void)
{
	seed_each_frame(seed_frame);
}
