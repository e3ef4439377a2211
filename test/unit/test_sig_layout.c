/* SPDX-License-Identifier: BSD-3-Clause */
/* The signature layout alone, against published vectors and a bit-by-bit model. */

#include <errno.h>

#include <rte_common.h>

#include "mem/sig.h"
#include "support/check.h"
#include "support/prng.h"

#define MAX_PIECES 8
#define MAX_BLOCKS 6
#define MAX_BYTES (MAX_BLOCKS * (ROCE_SIG_MAX_BLOCK + 8))

static struct roce_sig sig;

static int
create_layout(void **state __rte_unused)
{
	return roce_sig_init(&sig, MAX_PIECES);
}

static int
destroy_layout(void **state __rte_unused)
{
	roce_sig_fini(&sig);
	return 0;
}

static void
configure(struct roce_sig_conf conf, void *memory, size_t length)
{
	conf.data = &(struct iovec){ memory, length };
	conf.nb_data = 1;
	assert_int_equal(roce_sig_configure(&sig, &conf), 0);
}

static void
expect_guard(enum roce_sig_type type, uint8_t *data, uint32_t length, const char *guard)
{
	uint8_t wire[64];

	configure((struct roce_sig_conf){ .block_size = length, .wire.type = type }, data, length);
	roce_sig_ops.read(&sig.layout, 0, wire, length + roce_sig_size(type));
	assert_memory_equal(wire, data, length);
	assert_memory_equal(wire + length, guard, type == ROCE_SIG_CRC32C ? 4 : 2);
}

/* The examples of RFC 3720 (appendix B.4), of the T10 committee's CRC definition and of RFC 1071.
 */
TEST(published_vectors)
{
	uint8_t zeros[32] = { 0 }, two_ones[32] = { 0xff, 0xff }, ones[32], up[32], down[32],
		high[32];
	uint8_t words[] = { 0x00, 0x01, 0xf2, 0x03, 0xf4, 0xf5, 0xf6, 0xf7 };

	for (uint8_t i = 0; i < 32; i++) {
		ones[i] = 0xff;
		up[i] = i;
		down[i] = 31 - i;
		high[i] = 0xff - i;
	}
	expect_guard(ROCE_SIG_CRC32C, zeros, 32, "\xaa\x36\x91\x8a");
	expect_guard(ROCE_SIG_CRC32C, ones, 32, "\x43\xab\xa8\x62");
	expect_guard(ROCE_SIG_CRC32C, up, 32, "\x4e\x79\xdd\x46");
	expect_guard(ROCE_SIG_CRC32C, down, 32, "\x5c\xdb\x3f\x11");
	expect_guard(ROCE_SIG_T10DIF, zeros, 32, "\x00\x00");
	expect_guard(ROCE_SIG_T10DIF, ones, 32, "\xa2\x93");
	expect_guard(ROCE_SIG_T10DIF, up, 32, "\x02\x24");
	expect_guard(ROCE_SIG_T10DIF, two_ones, 32, "\x21\xb8");
	expect_guard(ROCE_SIG_T10DIF, high, 32, "\xa0\xb7");
	expect_guard(ROCE_SIG_T10DIF_IP, words, 8, "\x22\x0d");
}

static uint32_t
model_guard(const struct roce_sig_domain *domain, const uint8_t *data, uint32_t length)
{
	bool invert = domain->flags & ROCE_SIG_INVERT_SEED;
	uint32_t crc32 = invert ? 0 : UINT32_MAX, sum = invert ? UINT16_MAX : 0;
	uint16_t crc16 = sum;

	for (uint32_t i = 0; i < length; i++) {
		sum += i % 2 == 0 ? data[i] << 8 : data[i];
		sum = (sum & 0xffff) + (sum >> 16);
		crc16 ^= data[i] << 8;
		crc32 ^= data[i];
		for (int bit = 0; bit < 8; bit++) {
			crc16 = crc16 << 1 ^ (crc16 & 0x8000 ? 0x8bb7 : 0);
			crc32 = crc32 >> 1 ^ (crc32 & 1 ? 0x82f63b78 : 0);
		}
	}
	return domain->type == ROCE_SIG_CRC32C	 ? ~crc32
	       : domain->type == ROCE_SIG_T10DIF ? crc16
						 : (uint16_t)~sum;
}

/* Lays blocks out as a domain has them, signatures between, and returns the length. */
static size_t
model(const struct roce_sig_domain *domain, const uint8_t *data, uint32_t size, uint32_t blocks,
      uint8_t *out)
{
	uint32_t extra = roce_sig_size(domain->type);

	for (uint32_t block = 0; block < blocks; block++, data += size, out += size + extra) {
		uint32_t guard = model_guard(domain, data, size);
		uint32_t ref = domain->ref_tag + (domain->flags & ROCE_SIG_REF_REMAP ? block : 0);
		uint8_t crc[] = { guard, guard >> 8, guard >> 16, guard >> 24 };
		uint8_t dif[] = { guard >> 8,	   guard,     domain->app_tag >> 8,
				  domain->app_tag, ref >> 24, ref >> 16,
				  ref >> 8,	   ref };

		memcpy(out, data, size);
		memcpy(out + size, domain->type == ROCE_SIG_CRC32C ? crc : dif, extra);
	}
	return (size_t)blocks * (size + extra);
}

static struct roce_sig_domain
random_domain(uint64_t *seed)
{
	struct roce_sig_domain domain = {
		.type = prng_below(seed, 4),
		.flags = prng_below(seed, 2) * ROCE_SIG_INVERT_SEED,
		.app_tag = 0x1234 + prng_below(seed, 2),
		.ref_tag = prng_below(seed, 2) ? 0x01020304 : UINT32_MAX - 2,
	};

	if (roce_sig_size(domain.type) == 8 && prng_below(seed, 2))
		domain.flags |= ROCE_SIG_REF_REMAP;
	return domain;
}

/* Cuts `length` bytes anywhere, and places the pieces in reverse order. */
static void
scatter(uint64_t *seed, uint8_t *memory, size_t length, struct iovec *pieces)
{
	for (int i = 0; i < MAX_PIECES; i++) {
		size_t part = i == MAX_PIECES - 1 ? length : prng_below(seed, length / 2 + 1);

		length -= part;
		pieces[i] = (struct iovec){ memory + length, part };
	}
}

/* Moves the whole region in packets of any size, going back now and then as after a loss. */
static void
transfer(uint64_t *seed, bool write, uint8_t *wire)
{
	for (uint64_t offset = 0; offset < sig.format.length;) {
		uint64_t most = prng_below(seed, 2) ? 5 : 2 * sig.format.wire_stride;
		uint32_t length = RTE_MIN(1 + prng_below(seed, most), sig.format.length - offset);

		if (write)
			roce_sig_ops.write(&sig.layout, offset, wire + offset, length);
		else
			roce_sig_ops.read(&sig.layout, offset, wire + offset, length);
		offset += length;
		if (prng_chance(seed, 50))
			offset = prng_below(seed, offset);
	}
}

static uint8_t *
next_byte(struct iovec **piece)
{
	uint8_t *byte;

	while ((*piece)->iov_len == 0)
		++*piece;
	byte = (*piece)->iov_base;
	(*piece)->iov_base = byte + 1;
	(*piece)->iov_len--;
	return byte;
}

static void
check_random_format(uint64_t seed)
{
	static const uint32_t sizes[] = {
		8, 8, 16, 16, 24, 64, 512, 520, 4096, ROCE_SIG_MAX_BLOCK
	};
	static uint8_t plain[MAX_BYTES], stored[MAX_BYTES], wire[MAX_BYTES], sent[MAX_BYTES];
	static uint8_t memory[MAX_BYTES], apart[MAX_BLOCKS * 8];
	struct iovec data[MAX_PIECES], meta[MAX_PIECES], *in_data = data, *in_meta = meta;
	uint32_t size = sizes[prng_below(&seed, RTE_DIM(sizes))];
	uint32_t blocks = 1 + prng_below(&seed, MAX_BLOCKS);
	struct roce_sig_conf conf = {
		.data = data, .nb_data = MAX_PIECES, .meta = meta, .block_size = size
	};
	size_t stored_length, wire_length, meta_length = 0;

	conf.memory = random_domain(&seed);
	conf.wire = random_domain(&seed);
	prng_fill(&seed, plain, (size_t)size * blocks);
	memset(plain, 0, prng_below(&seed, 2) * size);
	stored_length = model(&conf.memory, plain, size, blocks, stored);
	wire_length = model(&conf.wire, plain, size, blocks, wire);
	if (conf.memory.type != ROCE_SIG_NONE && prng_below(&seed, 2)) {
		meta_length = stored_length - (size_t)size * blocks;
		scatter(&seed, apart, meta_length, meta);
		conf.nb_meta = MAX_PIECES;
	}
	scatter(&seed, memory, stored_length - meta_length, data);
	assert_int_equal(roce_sig_configure(&sig, &conf), 0);
	assert_int_equal(sig.format.length, wire_length);

	transfer(&seed, true, wire);
	for (size_t i = 0; i < stored_length; i++) {
		bool is_apart = meta_length != 0 && i % (stored_length / blocks) >= size;

		assert_int_equal(*next_byte(is_apart ? &in_meta : &in_data), stored[i]);
	}
	transfer(&seed, false, sent);
	assert_memory_equal(sent, wire, wire_length);
	assert_int_equal(roce_sig_take_status(&sig).error, ROCE_SIG_OK);

	if (conf.wire.type != ROCE_SIG_NONE) {
		size_t bad = prng_below(&seed, wire_length);

		wire[bad] ^= 0x10;
		transfer(&seed, true, wire);
		assert_int_not_equal(sig.status.error, ROCE_SIG_OK);
		assert_int_equal(roce_sig_take_status(&sig).block, bad / (wire_length / blocks));
	}
}

TEST(every_format_cut_anywhere_matches_the_model)
{
	for (uint64_t seed = 0; seed < 1000; seed++)
		check_random_format(seed);
}

/* A block of zeros, whose T10 CRC is 0, arrives with this signature. */
static struct roce_sig_status
receive(unsigned int flags, uint8_t ignore_mask, uint64_t signature)
{
	struct roce_sig_conf conf = {
		.block_size = 8,
		.wire = { ROCE_SIG_T10DIF, flags, 0x33333333, 0x2222 },
		.ignore_mask = ignore_mask,
	};
	rte_be64_t memory, wire[] = { 0, rte_cpu_to_be_64(signature) };

	configure(conf, &memory, sizeof(memory));
	roce_sig_ops.write(&sig.layout, 0, (uint8_t *)wire, sizeof(wire));
	return roce_sig_take_status(&sig);
}

static void
expect_status(struct roce_sig_status status, enum roce_sig_error error, uint32_t computed,
	      uint32_t found)
{
	assert_int_equal(status.error, error);
	assert_int_equal(status.computed, computed);
	assert_int_equal(status.found, found);
}

TEST(the_first_wrong_field_is_named)
{
	uint8_t memory[32], wire[36] = { [32] = 1, 2, 3, 4 };

	expect_status(receive(0, 0, 0x0000222233333333), ROCE_SIG_OK, 0, 0);
	expect_status(receive(0, 0, 0x0102030405060708), ROCE_SIG_BAD_GUARD, 0, 0x0102);
	expect_status(receive(0, 0, 0x0000030405060708), ROCE_SIG_BAD_APP_TAG, 0x2222, 0x0304);
	expect_status(receive(0, 0, 0x0000222205060708), ROCE_SIG_BAD_REF_TAG, 0x33333333,
		      0x05060708);
	configure((struct roce_sig_conf){ .block_size = 32, .wire.type = ROCE_SIG_CRC32C }, memory,
		  32);
	roce_sig_ops.write(&sig.layout, 0, wire, sizeof(wire));
	expect_status(roce_sig_take_status(&sig), ROCE_SIG_BAD_GUARD, 0x8a9136aa, 0x04030201);
}

TEST(masks_ignore_single_bytes)
{
	for (unsigned int byte = 0; byte < 8; byte++) {
		uint64_t signature = 0x0000222233333333 ^ UINT64_C(1) << 8 * byte;

		assert_int_equal(receive(0, 1 << byte, signature).error, ROCE_SIG_OK);
		assert_int_not_equal(receive(0, ~(1 << byte), signature).error, ROCE_SIG_OK);
	}
	assert_int_equal(receive(0, ROCE_SIG_MASK_GUARD | ROCE_SIG_MASK_APP_TAG, UINT64_MAX).error,
			 ROCE_SIG_BAD_REF_TAG);
}

TEST(escapes)
{
	assert_int_equal(receive(0, 0, 0x1111ffffffffffff).error, ROCE_SIG_BAD_GUARD);
	assert_int_equal(receive(ROCE_SIG_APP_ESCAPE, 0, 0x1111ffff00000000).error, ROCE_SIG_OK);
	assert_int_equal(receive(ROCE_SIG_APP_ESCAPE, 0, 0x1111fffeffffffff).error,
			 ROCE_SIG_BAD_GUARD);
	assert_int_equal(receive(ROCE_SIG_APP_REF_ESCAPE, 0, 0x1111ffffffffffff).error,
			 ROCE_SIG_OK);
	assert_int_equal(receive(ROCE_SIG_APP_REF_ESCAPE, 0, 0x1111fffffffffffe).error,
			 ROCE_SIG_BAD_GUARD);
}

/* A wrong guard that was computed afresh would hide the damage from the next hop. */
TEST(passing_keeps_the_fields_that_both_domains_share)
{
	struct roce_sig_conf conf = {
		.block_size = 8,
		.memory = { .type = ROCE_SIG_T10DIF, .ref_tag = 1, .app_tag = 5 },
		.wire = { .type = ROCE_SIG_T10DIF, .ref_tag = 2, .app_tag = 6 },
	};
	rte_be64_t memory[] = { 0, RTE_BE64(0xaaaabbbbcccccccc) }, wire[2];

	configure(conf, memory, sizeof(memory));
	roce_sig_ops.read(&sig.layout, 0, (uint8_t *)wire, sizeof(wire));
	assert_int_equal(rte_be_to_cpu_64(wire[1]), 0xaaaa000600000002);
	conf.copy_mask = ROCE_SIG_MASK_APP_TAG;
	configure(conf, memory, sizeof(memory));
	roce_sig_ops.read(&sig.layout, 0, (uint8_t *)wire, sizeof(wire));
	assert_int_equal(rte_be_to_cpu_64(wire[1]), 0xaaaabbbb00000002);
	expect_status(roce_sig_take_status(&sig), ROCE_SIG_BAD_GUARD, 0, 0xaaaa);
}

TEST(bad_configurations_change_nothing)
{
	static uint8_t memory[2 * ROCE_SIG_MAX_BLOCK];
	struct iovec pieces[MAX_PIECES + 1] = { { memory, sizeof(memory) } };
	struct roce_sig_conf bad[] = {
		{ .block_size = 4 },
		{ .block_size = 2 * ROCE_SIG_MAX_BLOCK },
		{ .block_size = 24 },
		{ .memory.type = ROCE_SIG_CRC32C },
		{ .memory.type = 4 },
		{ .wire.type = -1 },
		{ .wire = { ROCE_SIG_CRC32C, ROCE_SIG_REF_REMAP, 0, 0 } },
		{ .wire = { ROCE_SIG_T10DIF, 1 << 4, 0, 0 } },
		{ .wire.type = ROCE_SIG_T10DIF, .copy_mask = 1 },
		{ .meta = pieces, .nb_meta = 1 },
		{ .meta = pieces, .nb_meta = 1, .memory.type = ROCE_SIG_T10DIF },
		{ .nb_data = MAX_PIECES + 1 },
		{ .iova = UINT64_MAX - 100 },
	};

	configure((struct roce_sig_conf){ 0 }, memory, 512);
	for (size_t i = 0; i < RTE_DIM(bad); i++) {
		bad[i].data = pieces;
		bad[i].nb_data = RTE_MAX(bad[i].nb_data, 1u);
		assert_int_equal(roce_sig_configure(&sig, &bad[i]), -EINVAL);
	}
	assert_int_equal(roce_sig_configure(&sig, &(struct roce_sig_conf){ 0 }), -EINVAL);
	assert_int_equal(sig.format.length, 512);
	assert_int_equal(sig.data.length, 512);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(published_vectors),
		cmocka_unit_test(every_format_cut_anywhere_matches_the_model),
		cmocka_unit_test(the_first_wrong_field_is_named),
		cmocka_unit_test(masks_ignore_single_bytes),
		cmocka_unit_test(escapes),
		cmocka_unit_test(passing_keeps_the_fields_that_both_domains_share),
		cmocka_unit_test(bad_configurations_change_nothing),
	};

	return cmocka_run_group_tests(tests, create_layout, destroy_layout);
}
