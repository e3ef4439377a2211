/* SPDX-License-Identifier: BSD-3-Clause */

/* Every kernel against support/packet.c, which builds the same frames with zlib's CRC. */

#define ALLOW_EXPERIMENTAL_API /* rte_vect_set_max_simd_bitwidth() */

#include <sys/mman.h>
#include <unistd.h>

#include <rte_vect.h>

#include "support/check.h"
#include "support/packet.h"
#include "support/prng.h"
#include "wire/gid.h"
#include "wire/icrc.h"
#include "wire/parse.h"

#define ALIGNMENTS 64
#define SHORT 272 /* past one stride of the widest kernel: these get every alignment */
#define UNTOUCHED 0xa5
#define ROOM (ROCE_MAX_PAYLOAD + 512)

#define FOR_EACH_KERNEL(kernel) \
	for (const struct roce_icrc_kernel **each = kernels, *kernel; (kernel = *each); each++)

/* Memory between two pages that fault. */
struct fenced {
	uint8_t *start, *end;
};

/* One frame, as the reference builds it and as a kernel is asked to. */
struct sample {
	uint8_t frame[PACKET_MAX_FRAME];
	uint32_t frame_length, payload_offset;
	struct roce_template template;
	struct roce_head head;
	const uint8_t *payload;
	uint32_t length;
};

static const struct roce_icrc_kernel *kernels[5];
static struct fenced source, frames, target;
static uint8_t untouched[ROOM];
static uint64_t seed;

static struct fenced
map_fenced(void)
{
	const size_t page = getpagesize(), size = RTE_ALIGN_CEIL(ROOM, page);
	uint8_t *map = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(map, MAP_FAILED);
	assert_int_equal(mprotect(map + page, size, PROT_READ | PROT_WRITE), 0);
	prng_fill(&seed, map + page, size);
	return (struct fenced){ map + page, map + page + size };
}

static int
set_up(void **state __rte_unused)
{
	for (unsigned int rank = 0; (kernels[rank] = roce_icrc_kernel(rank)) != NULL; rank++)
		print_message("kernel %s\n", kernels[rank]->name);
	source = map_fenced();
	frames = map_fenced();
	target = map_fenced();
	memset(untouched, UNTOUCHED, sizeof(untouched));
	return 0;
}

/* cmocka's comparison goes byte by byte, so it is called only to show a difference. */
static void
expect_bytes(const void *got, const void *want, size_t length)
{
	if (memcmp(got, want, length) != 0)
		assert_memory_equal(got, want, length);
}

static void
random_path(struct packet_path *path, struct roce_template *template)
{
	struct ibv_ah_attr attr;
	struct roce_gid_attr gid = { 0 };
	struct roce_template_conf conf = { &gid, &path->source_mac, &attr, 0 };
	uint32_t label;

	prng_fill(&seed, &attr, sizeof(attr));
	prng_fill(&seed, &gid.gid, sizeof(gid.gid));
	prng_fill(&seed, &path->source_mac, sizeof(path->source_mac));
	prng_fill(&seed, &path->dest_mac, sizeof(path->dest_mac));
	path->net_type = prng_below(&seed, 3);
	if (path->net_type == ROCE_NET_IPV4) {
		gid.gid = roce_gid_from_ipv4(gid.gid.raw);
		attr.grh.dgid = roce_gid_from_ipv4(attr.grh.dgid.raw);
	}
	gid.type = path->net_type == ROCE_NET_V1 ? ROCE_GID_V1 : ROCE_GID_V2;
	gid.vlan_id = prng_chance(&seed, 300) ? 1 + prng_below(&seed, 4094) : 0;
	gid.priority_tag = prng_chance(&seed, 200);
	attr.grh.flow_label = prng_chance(&seed, 500) ? prng_below(&seed, 1 << 20) : 0;
	conf.port_label = prng_below(&seed, 1 << 20);
	roce_template_init(template, &conf);

	label = attr.grh.flow_label != 0 ? attr.grh.flow_label : conf.port_label;
	path->source_port = 0xc000 | ((label & 0x3fff) ^ (label >> 14));
	path->has_vlan = gid.vlan_id != 0 || gid.priority_tag;
	path->vlan_tci = attr.sl % 8 << 13 | gid.vlan_id;
	path->source = gid.gid;
	path->dest = attr.grh.dgid;
	path->traffic_class = attr.grh.traffic_class;
	path->hop_limit = attr.grh.hop_limit != 0 ? attr.grh.hop_limit : 64;
	path->flow_label = attr.grh.flow_label;
}

/* A frame with this payload, and a random path, opcode and fields. */
static void
make_sample(struct sample *sample, const uint8_t *payload, uint32_t length)
{
	struct packet packet = { .payload = payload, .length = length };
	const uint8_t *bth;

	do
		packet.opcode = prng_next(&seed);
	while (!(roce_opcodes[packet.opcode].flags & (length == 0 ? ~0 : ROCE_F_PAYLOAD)));
	if (packet.opcode == OP_CNP) /* the reference takes its reserved bytes for a payload */
		packet = (struct packet){ .opcode = OP_CNP, .length = 16 };
	packet.solicited = prng_chance(&seed, 500);
	packet.ack_req = prng_chance(&seed, 500);
	packet.congestion = prng_next(&seed);
	packet.pkey = prng_next(&seed);
	packet.dest_qp = packet.source_qp = PSN(prng_next(&seed));
	packet.psn = packet.msn = PSN(prng_next(&seed));
	packet.addr = packet.swap_add = packet.compare = packet.original = prng_next(&seed);
	packet.qkey = packet.rkey = packet.dma_length = packet.immediate = prng_next(&seed);
	random_path(&packet.path, &sample->template);
	sample->frame_length = packet_build(&packet, sample->frame);
	sample->payload = payload;
	sample->length = length;

	bth = sample->frame + sample->template.bth_offset;
	prng_fill(&seed, &sample->head, sizeof(sample->head));
	sample->head.ext_len = roce_opcodes[packet.opcode].ext_len;
	memcpy(&sample->head.dest_mac, &packet.path.dest_mac, RTE_ETHER_ADDR_LEN);
	memcpy(&sample->head.bth, bth, 8);
	((uint8_t *)&sample->head.bth)[1] &= ~ROCE_BTH_PAD_MASK;
	memcpy(&sample->head.psn, bth + 8, 4);
	memcpy(sample->head.ext, bth + 12, sample->head.ext_len);
	sample->payload_offset = sample->template.bth_offset + 12 + sample->head.ext_len;
}

/* Calls `try` with every length, and two numbers below ALIGNMENTS that are often 0. */
static void
for_all_shapes(void (*try)(uint32_t length, size_t first, size_t second))
{
	for (uint32_t length = 0; length <= ROCE_MAX_PAYLOAD; length++) {
		try(length, 0, 0);
		for (size_t shift = 0; shift < (length <= SHORT ? ALIGNMENTS : 2); shift++)
			try(length, (length + shift) % ALIGNMENTS, prng_below(&seed, ALIGNMENTS));
	}
}

static void
expect_built(const struct roce_icrc_kernel *kernel, const struct sample *sample, size_t gap,
	     bool in_place)
{
	uint8_t *frame = frames.end - gap - ROCE_BUILD_SLACK - sample->frame_length;
	const uint8_t *payload = sample->payload;

	memset(frame - ALIGNMENTS, UNTOUCHED, frames.end - frame + ALIGNMENTS);
	if (in_place)
		payload = memcpy(frame + sample->payload_offset, payload, sample->length);
	assert_int_equal(
		kernel->build(frame, &sample->template, &sample->head, payload, sample->length),
		sample->frame_length);
	expect_bytes(frame, sample->frame, sample->frame_length);
	expect_bytes(frame - ALIGNMENTS, untouched, ALIGNMENTS);
	expect_bytes(frames.end - gap, untouched, gap);
}

static void
try_build(uint32_t length, size_t payload_gap, size_t frame_gap)
{
	static struct sample sample;

	make_sample(&sample, source.end - payload_gap - length, length);
	FOR_EACH_KERNEL(kernel) {
		expect_built(kernel, &sample, frame_gap, false);
		expect_built(kernel, &sample, frame_gap, true);
	}
	if (payload_gap != 0)
		return;
	make_sample(&sample, source.start, length);
	FOR_EACH_KERNEL(kernel)
		expect_built(kernel, &sample, frame_gap, false);
}

TEST(built_frames_match_the_reference)
{
	for_all_shapes(try_build);
}

static struct roce_copy
start_copy(uint32_t length, size_t from_gap, size_t to_gap)
{
	struct roce_copy copy = { target.end - to_gap - length, source.end - from_gap - length,
				  length, prng_chance(&seed, 500) };

	memset(copy.to - ALIGNMENTS, UNTOUCHED, ALIGNMENTS + length + to_gap);
	return copy;
}

static void
expect_copied(const struct roce_copy *asked, const struct roce_copy *after)
{
	const uint8_t *end = asked->to + asked->length;

	assert_int_equal(after->length, 0);
	expect_bytes(asked->to, asked->from, asked->length);
	expect_bytes(asked->to - ALIGNMENTS, untouched, ALIGNMENTS);
	expect_bytes(end, untouched, target.end - end);
}

static void
try_copy(uint32_t length, size_t from_gap, size_t to_gap)
{
	if (length == 0)
		return;
	FOR_EACH_KERNEL(kernel) {
		struct roce_copy asked = start_copy(length, from_gap, to_gap), copy = asked;

		kernel->copy(&copy);
		expect_copied(&asked, &copy);
	}
}

TEST(copies_are_exact)
{
	for_all_shapes(try_copy);
}

static void
expect_checked(const struct roce_packet *packet, uint32_t copy_length, size_t gap, bool right)
{
	FOR_EACH_KERNEL(kernel) {
		struct roce_copy asked = start_copy(copy_length, gap, gap), copy = asked;

		assert_int_equal(kernel->check(packet, &copy), right);
		expect_copied(&asked, &copy);
	}
}

static void
try_check(uint32_t length, size_t frame_gap, size_t copy_gap)
{
	static struct sample sample;
	struct roce_packet packet;
	uint8_t *frame;

	make_sample(&sample, source.start + copy_gap, length);
	frame = frames.end - frame_gap - sample.frame_length;
	memcpy(frame, sample.frame, sample.frame_length);
	assert_int_equal(roce_parse(frame, sample.frame_length, &packet), ROCE_FRAME_OK);
	expect_checked(&packet, 0, copy_gap, true);
	expect_checked(&packet, length, copy_gap, true);
	expect_checked(&packet, prng_below(&seed, ROCE_MAX_PAYLOAD + 1), copy_gap, true);
	frame[sample.frame_length - 1 - prng_below(&seed, packet.covered + 4)] ^= 0x10;
	expect_checked(&packet, length, copy_gap, false);
}

TEST(checks_agree_with_the_reference_and_finish_the_copy)
{
	for_all_shapes(try_check);
}

/* The reference reseals a frame with one bit changed: its ICRC stays if that bit is left out. */
TEST(exactly_the_variant_header_bits_are_ignored)
{
	static struct sample sample;
	static uint8_t resealed[PACKET_MAX_FRAME];

	for (int round = 0; round < 30; round++) {
		struct roce_packet packet;
		size_t length_field;

		make_sample(&sample, source.start, 9);
		assert_int_equal(roce_parse(sample.frame, sample.frame_length, &packet),
				 ROCE_FRAME_OK);
		length_field = packet.net_type == ROCE_NET_IPV4 ? 1 : 2;
		for (size_t bit = 0; bit < 8 * (sample.template.bth_offset + 12u); bit++) {
			const size_t at = bit / 8, net = sample.template.net_offset;
			const size_t icrc = sample.frame_length - ROCE_ICRC_SIZE;
			struct roce_packet changed;

			sample.frame[at] ^= 1 << bit % 8;
			memcpy(resealed, sample.frame, sample.frame_length);
			/* The reference needs the types and lengths to find its way. */
			if (at < 12 || (at > net && (at - net) / 2 != length_field)) {
				packet_seal(resealed);
				if (roce_parse(resealed, sample.frame_length, &changed) ==
				    ROCE_FRAME_OK)
					expect_checked(&packet, 0, 0,
						       !memcmp(resealed + icrc, sample.frame + icrc,
							       ROCE_ICRC_SIZE));
			}
			sample.frame[at] ^= 1 << bit % 8;
		}
	}
}

TEST(a_simd_limit_bars_wider_kernels_unless_it_is_the_default)
{
	assert_int_equal(rte_vect_set_max_simd_bitwidth(RTE_VECT_DEFAULT_SIMD_BITWIDTH), 0);
	assert_ptr_equal(roce_icrc_kernel(0), kernels[0]);
	assert_int_equal(rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_128), 0);
	assert_null(roce_icrc_kernel(2));
	assert_int_equal(rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_DISABLED), 0);
	assert_string_equal(roce_icrc_kernel(0)->name, "isa-l");
	assert_null(roce_icrc_kernel(1));
}

/* The sample is the second car, behind one with another PSN and other extension headers. */
static void
try_train(const struct roce_icrc_kernel *kernel, const struct sample *sample)
{
	static uint8_t first[PACKET_MAX_FRAME], alone[PACKET_MAX_FRAME];
	uint8_t *second = frames.end - ROCE_BUILD_SLACK - sample->frame_length;
	struct roce_car cars[2] = { { sample->head, source.start, first },
				    { sample->head, sample->payload, second } };
	const uint8_t *followers[] = { second, first };
	struct roce_packet leader;

	cars[0].head.psn ^= prng_next(&seed);
	prng_fill(&seed, cars[0].head.ext, sizeof(cars[0].head.ext));
	kernel->build_train(&sample->template, &cars[0].head, sample->length, cars, 2);
	expect_bytes(second, sample->frame, sample->frame_length);
	kernel->build(alone, &sample->template, &cars[0].head, source.start, sample->length);
	expect_bytes(first, alone, sample->frame_length);

	assert_int_equal(roce_parse(alone, sample->frame_length, &leader), ROCE_FRAME_OK);
	assert_int_equal(kernel->check_train(&leader, followers, 2), 2);
	for (size_t at = 2 * RTE_ETHER_ADDR_LEN; at < sample->frame_length; at++) {
		uint8_t bit = 1 << prng_below(&seed, 8);

		first[at] ^= bit;
		assert_int_equal(kernel->check_train(&leader, followers, 2), 1);
		first[at] ^= bit;
	}
}

TEST(trains_match_the_reference_and_stop_at_any_flipped_bit)
{
	static struct sample sample;

	for (uint32_t i = 0; i < 4 * SHORT; i++) {
		uint32_t length = i < SHORT ? 0 : i % SHORT;

		make_sample(&sample, source.end - length, length);
		FOR_EACH_KERNEL(kernel)
			try_train(kernel, &sample);
	}
}

TEST(flow_labels_fold_the_product_of_the_qp_numbers)
{
	assert_int_equal(roce_flow_label(0x11, 0x211), 0x2321);
	/* 0xfffffe000001 -> 0xfffff1ffffe1 -> 0xfffff1ffff1e */
	assert_int_equal(roce_flow_label(0xffffff, 0xffffff), 0xfff1e);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(built_frames_match_the_reference),
		cmocka_unit_test(copies_are_exact),
		cmocka_unit_test(checks_agree_with_the_reference_and_finish_the_copy),
		cmocka_unit_test(exactly_the_variant_header_bits_are_ignored),
		cmocka_unit_test(a_simd_limit_bars_wider_kernels_unless_it_is_the_default),
		cmocka_unit_test(trains_match_the_reference_and_stop_at_any_flipped_bit),
		cmocka_unit_test(flow_labels_fold_the_product_of_the_qp_numbers),
	};

	return cmocka_run_group_tests(tests, set_up, NULL);
}
