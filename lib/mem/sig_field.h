/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_SIG_FIELD_H
#define ROCE_MEM_SIG_FIELD_H

/*
 * The signature of one block. It is held as a number whose top byte is the signature's first, so
 * that a byte mask of the API widens into a mask over it.
 */

#include <roce_sig.h>

/* Refuses a domain that makes no sense. */
int roce_sig_domain_check(const char *name, const struct roce_sig_domain *domain);

/* Widens each bit of an enum roce_sig_mask to a byte. */
uint64_t roce_sig_widen(uint8_t mask);

/* The bits of a signature that hold its guard. */
uint64_t roce_sig_guard_bits(const struct roce_sig_domain *domain);

/* Whether both domains have a signature, with the same fields. */
bool roce_sig_same_format(const struct roce_sig_domain *a, const struct roce_sig_domain *b);

/* The bits of the fields that the two domains define alike. */
uint64_t roce_sig_common_bits(const struct roce_sig_domain *a, const struct roce_sig_domain *b);

/* The guard of a block's data, and its tags, each in its place. */
uint64_t roce_sig_guard(const struct roce_sig_domain *domain, const uint8_t *data, uint32_t length);
uint64_t roce_sig_tags(const struct roce_sig_domain *domain, uint64_t block);

/* Whether a signature asks not to be checked. */
bool roce_sig_escapes(const struct roce_sig_domain *domain, uint64_t signature);

/* Names the first field that has one of the `wrong` bits, and gives its two values. */
struct roce_sig_status roce_sig_explain(const struct roce_sig_domain *domain, uint64_t wrong,
					uint64_t computed, uint64_t found);

#endif
