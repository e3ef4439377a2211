/* SPDX-License-Identifier: BSD-3-Clause */

/* The definition of the ICRC, the kernels' tables, and the choice of a kernel. */

#define ALLOW_EXPERIMENTAL_API /* rte_vect_get_max_simd_bitwidth() and its setter */

#include <isa-l/crc.h>

#include <rte_cpuflags.h>
#include <rte_vect.h>

#include "wire/icrc_kernel.h"

#define POLYNOMIAL 0xedb88320u /* bit-reflected, as all remainders here */
#define ONE 0x80000000u

#define ONES(offset, size) \
	[ROCE_ICRC_PREFIX + (offset)... ROCE_ICRC_PREFIX + (offset) + (size)-1] = 0xff
#define FIELD(base, type, field) ONES((base) + offsetof(type, field), RTE_SIZEOF_FIELD(type, field))
#define PREFIX ONES(-ROCE_ICRC_PREFIX, ROCE_ICRC_PREFIX)
#define GRH [ROCE_ICRC_PREFIX] = 0x0f, ONES(1, 3), FIELD(0, struct rte_ipv6_hdr, hop_limits)
#define BTH(base) ONES((base) + offsetof(struct roce_bth, dest_qp), 1)
#define UDP_AND_BTH(base) \
	FIELD(base, struct rte_udp_hdr, dgram_cksum), BTH((base) + sizeof(struct rte_udp_hdr))

const uint8_t roce_icrc_masks[3][ROCE_ICRC_MAX_HEADERS] __rte_cache_aligned = {
	[ROCE_NET_IPV4] = { PREFIX, FIELD(0, struct rte_ipv4_hdr, type_of_service),
			    FIELD(0, struct rte_ipv4_hdr, time_to_live),
			    FIELD(0, struct rte_ipv4_hdr, hdr_checksum),
			    UDP_AND_BTH(sizeof(struct rte_ipv4_hdr)) },
	[ROCE_NET_IPV6] = { PREFIX, GRH, UDP_AND_BTH(sizeof(struct rte_ipv6_hdr)) },
	[ROCE_NET_V1] = { PREFIX, GRH, BTH(ROCE_GRH_SIZE) },
};

uint32_t
roce_icrc_of_headers(const uint8_t *net, uint32_t length, enum roce_net_type type)
{
	uint8_t masked[ROCE_ICRC_MAX_HEADERS];

	memcpy(masked, roce_icrc_masks[type], sizeof(masked));
	for (uint32_t i = 0; i < length; i++)
		masked[ROCE_ICRC_PREFIX + i] |= net[i];
	return crc32_gzip_refl(UINT32_MAX, masked, ROCE_ICRC_PREFIX + length);
}

uint32_t
roce_icrc_expected(const struct roce_packet *packet)
{
	const uint8_t *body = (const uint8_t *)(packet->bth + 1);
	uint32_t crc = roce_icrc_of_headers(packet->net, body - packet->net, packet->net_type);

	return crc32_gzip_refl(crc, body, packet->covered);
}

uint32_t
roce_icrc_found(const struct roce_packet *packet)
{
	rte_le32_t icrc;

	memcpy(&icrc, (const uint8_t *)(packet->bth + 1) + packet->covered, sizeof(icrc));
	return rte_le_to_cpu_32(icrc);
}

#ifdef RTE_ARCH_X86_64

uint64_t roce_icrc_key_table[2][ROCE_ICRC_KEY_COLUMNS] __rte_cache_aligned;

/* Eight bytes that start d bytes before the ICRC are multiplied by x^(8d - 32). */
RTE_INIT(fill_key_table)
{
	uint32_t power = ONE;

	for (uint32_t distance = 4; distance <= ROCE_ICRC_FARTHEST; distance += 4) {
		/* The shift makes up for the bit that a reflected product lacks. */
		*roce_icrc_keys(distance) = (uint64_t)power << 1;
		for (int bit = 0; bit < 32; bit++)
			power = power >> 1 ^ (power & 1 ? POLYNOMIAL : 0);
	}
}

/* EAL's default of 256 bits spares old CPUs a lower clock, and those lack VPCLMULQDQ anyway. */
static unsigned int
simd_limit(void)
{
	uint16_t limit = rte_vect_get_max_simd_bitwidth();

	/* It is 0 before EAL starts. Only a limit that the user forced cannot be set again. */
	if (limit == 0 ||
	    (limit == RTE_VECT_DEFAULT_SIMD_BITWIDTH && rte_vect_set_max_simd_bitwidth(limit) == 0))
		return RTE_VECT_SIMD_MAX;
	return limit;
}

#define CPU_HAS(flag) (rte_cpu_get_flag_enabled(RTE_CPUFLAG_##flag) > 0)

static unsigned int
list_vector_kernels(const struct roce_icrc_kernel **list)
{
	const unsigned int limit = simd_limit();
	const bool has128 = CPU_HAS(PCLMULQDQ) && CPU_HAS(SSE4_1);
	const bool has256 = has128 && CPU_HAS(VPCLMULQDQ) && CPU_HAS(AVX2) && CPU_HAS(BMI2);
	const bool has512 = has256 && CPU_HAS(AVX512BW) && CPU_HAS(AVX512VL);
	unsigned int count = 0;

	if (has512 && limit >= RTE_VECT_SIMD_512)
		list[count++] = &roce_icrc_clmul512;
	if (has256 && limit >= RTE_VECT_SIMD_256)
		list[count++] = &roce_icrc_clmul256;
	if (has128 && limit >= RTE_VECT_SIMD_128)
		list[count++] = &roce_icrc_clmul128;
	return count;
}

#endif

const struct roce_icrc_kernel *
roce_icrc_kernel(unsigned int rank)
{
	const struct roce_icrc_kernel *list[4];
	unsigned int count = 0;

#ifdef RTE_ARCH_X86_64
	count = list_vector_kernels(list);
#endif
	list[count++] = &roce_icrc_isal;
	return rank < count ? list[rank] : NULL;
}
