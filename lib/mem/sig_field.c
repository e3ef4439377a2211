/* SPDX-License-Identifier: BSD-3-Clause */
#include <isa-l/crc.h>

#include <rte_byteorder.h>
#include <rte_ip.h>

#include "common/log.h"
#include "mem/sig_field.h"

#define DIF_GUARD_SHIFT 48
#define DIF_APP_TAG_SHIFT 32
#define CRC32C_SHIFT 32

#define DIF_GUARD ((uint64_t)UINT16_MAX << DIF_GUARD_SHIFT)
#define DIF_APP_TAG ((uint64_t)UINT16_MAX << DIF_APP_TAG_SHIFT)
#define DIF_REF_TAG ((uint64_t)UINT32_MAX)
#define CRC32C_GUARD ((uint64_t)UINT32_MAX << CRC32C_SHIFT)

#define DIF_FLAGS (ROCE_SIG_REF_REMAP | ROCE_SIG_APP_ESCAPE | ROCE_SIG_APP_REF_ESCAPE)

static bool
is_dif(const struct roce_sig_domain *domain)
{
	return domain->type == ROCE_SIG_T10DIF || domain->type == ROCE_SIG_T10DIF_IP;
}

int
roce_sig_domain_check(const char *name, const struct roce_sig_domain *domain)
{
	unsigned int stray =
		domain->flags & ~(ROCE_SIG_INVERT_SEED | (is_dif(domain) ? DIF_FLAGS : 0));

	if ((unsigned int)domain->type > ROCE_SIG_CRC32C)
		return ROCE_REFUSE(EINVAL, "%s.type: unknown signature type %d", name,
				   domain->type);
	if (stray != 0)
		return ROCE_REFUSE(EINVAL, "%s.flags: %#x does not apply to this type", name,
				   stray);
	return 0;
}

uint64_t
roce_sig_widen(uint8_t mask)
{
	uint64_t bits = 0;

	for (unsigned int byte = 0; byte < sizeof(bits); byte++)
		if (mask & 1u << byte)
			bits |= (uint64_t)UINT8_MAX << 8 * byte;
	return bits;
}

uint64_t
roce_sig_guard_bits(const struct roce_sig_domain *domain)
{
	return is_dif(domain) ? DIF_GUARD : domain->type == ROCE_SIG_CRC32C ? CRC32C_GUARD : 0;
}

bool
roce_sig_same_format(const struct roce_sig_domain *a, const struct roce_sig_domain *b)
{
	return a->type != ROCE_SIG_NONE && roce_sig_size(a->type) == roce_sig_size(b->type);
}

uint64_t
roce_sig_common_bits(const struct roce_sig_domain *a, const struct roce_sig_domain *b)
{
	unsigned int different = a->flags ^ b->flags;
	uint64_t bits = 0;

	if (a->type == b->type && !(different & ROCE_SIG_INVERT_SEED))
		bits |= roce_sig_guard_bits(a);
	if (!is_dif(a) || !is_dif(b))
		return bits;
	if (a->app_tag == b->app_tag)
		bits |= DIF_APP_TAG;
	if (a->ref_tag == b->ref_tag && !(different & ROCE_SIG_REF_REMAP))
		bits |= DIF_REF_TAG;
	return bits;
}

uint64_t
roce_sig_guard(const struct roce_sig_domain *domain, const uint8_t *data, uint32_t length)
{
	uint32_t invert = domain->flags & ROCE_SIG_INVERT_SEED ? UINT32_MAX : 0;
	uint32_t crc;
	uint16_t sum;

	switch (domain->type) {
	case ROCE_SIG_T10DIF:
		return (uint64_t)crc16_t10dif((uint16_t)invert, data, length) << DIF_GUARD_SHIFT;
	case ROCE_SIG_T10DIF_IP:
		/* A seed of all ones is minus zero: it changes no sum but that of zeros. */
		sum = rte_be_to_cpu_16(rte_raw_cksum(data, length));
		return (uint64_t)(uint16_t) ~(sum != 0 ? sum : invert) << DIF_GUARD_SHIFT;
	case ROCE_SIG_CRC32C:
		crc = ~crc32_iscsi((uint8_t *)(uintptr_t)data, (int)length, ~invert);
		return (uint64_t)rte_bswap32(crc) << CRC32C_SHIFT;
	default:
		return 0;
	}
}

uint64_t
roce_sig_tags(const struct roce_sig_domain *domain, uint64_t block)
{
	uint32_t ref_tag = domain->ref_tag + (domain->flags & ROCE_SIG_REF_REMAP ? block : 0);

	return is_dif(domain) ? (uint64_t)domain->app_tag << DIF_APP_TAG_SHIFT | ref_tag : 0;
}

bool
roce_sig_escapes(const struct roce_sig_domain *domain, uint64_t signature)
{
	if (domain->flags & ROCE_SIG_APP_ESCAPE)
		return (~signature & DIF_APP_TAG) == 0;
	if (domain->flags & ROCE_SIG_APP_REF_ESCAPE)
		return (~signature & (DIF_APP_TAG | DIF_REF_TAG)) == 0;
	return false;
}

static struct roce_sig_status
mismatch(enum roce_sig_error error, uint32_t computed, uint32_t found)
{
	return (struct roce_sig_status){ .error = error, .computed = computed, .found = found };
}

struct roce_sig_status
roce_sig_explain(const struct roce_sig_domain *domain, uint64_t wrong, uint64_t computed,
		 uint64_t found)
{
	if (domain->type == ROCE_SIG_CRC32C)
		return mismatch(ROCE_SIG_BAD_GUARD, rte_bswap32(computed >> CRC32C_SHIFT),
				rte_bswap32(found >> CRC32C_SHIFT));
	if (wrong & DIF_GUARD)
		return mismatch(ROCE_SIG_BAD_GUARD, computed >> DIF_GUARD_SHIFT,
				found >> DIF_GUARD_SHIFT);
	if (wrong & DIF_APP_TAG)
		return mismatch(ROCE_SIG_BAD_APP_TAG, (uint16_t)(computed >> DIF_APP_TAG_SHIFT),
				(uint16_t)(found >> DIF_APP_TAG_SHIFT));
	return mismatch(ROCE_SIG_BAD_REF_TAG, (uint32_t)computed, (uint32_t)found);
}
