/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_SGL_H
#define ROCE_MEM_SGL_H

/* Walking scatter/gather lists. A remote range is walked as a list of one. */

#include "mem/key.h"
#include "mem/layout.h"

/* Part of a list, and the right that is needed to it. It lies within the list. */
struct roce_sgl_range {
	const struct ibv_sge *sges;
	uint32_t offset;
	uint32_t length; /* not 0 */
	uint32_t access;
};

/* The last key that gave plain memory, for one user and right, within one stay in the guard. */
struct roce_key_memo {
	uint64_t key;
	const struct roce_grant *grant;
};

#define ROCE_NO_KEY_MEMO ((struct roce_key_memo){ .key = UINT64_MAX })

/* The usual case: the range is in the first entry, allowed, and plain memory. Otherwise NULL. */
static __rte_always_inline uint8_t *
roce_sgl_direct_with(struct roce_key_memo *memo, const struct roce_key_user *user,
		     struct roce_sgl_range range)
{
	const struct ibv_sge *sge = range.sges;
	uint32_t end = range.offset + range.length;

	if (unlikely(end > sge->length))
		return NULL;
	if (sge->lkey != memo->key) {
		const struct roce_grant *grant =
			roce_key_check(user, sge->lkey, sge->addr, end, range.access);

		if (unlikely(grant == NULL || grant->layout != NULL))
			return NULL;
		*memo = (struct roce_key_memo){ sge->lkey, grant };
	} else if (memo->grant == NULL) {
		__builtin_unreachable(); /* An empty memo's key is wider than any lkey. */
	} else if (unlikely(!roce_grant_covers(memo->grant, sge->addr, end))) {
		return NULL;
	}
	return (uint8_t *)roce_grant_at(memo->grant, sge->addr) + range.offset;
}

/* The same for a lone range. */
static __rte_always_inline uint8_t *
roce_sgl_direct(const struct roce_key_user *user, struct roce_sgl_range range)
{
	return roce_sgl_direct_with(&ROCE_NO_KEY_MEMO, user, range);
}

/* Whether all of the range is allowed. */
bool roce_sgl_allowed(const struct roce_key_user *user, const struct roce_sgl_range *range);

/* The bytes of the range, where they lie or else copied to `scratch`; NULL if not allowed. */
const uint8_t *roce_sgl_gather(const struct roce_key_user *user, const struct roce_sgl_range *range,
			       uint8_t *scratch);

/* The memory of the range if it is allowed and in one piece, otherwise NULL. */
uint8_t *roce_sgl_span(const struct roce_key_user *user, const struct roce_sgl_range *range);

/* Stores all of the range, the last byte last, or none of it if some is not allowed. */
bool roce_sgl_scatter(const struct roce_key_user *user, const struct roce_sgl_range *range,
		      const uint8_t *from);

#endif
