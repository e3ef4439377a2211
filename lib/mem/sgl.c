/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "common/order.h"
#include "mem/sgl.h"

struct piece {
	struct roce_layout *layout; /* NULL if `at` is an address */
	uintptr_t at;
	uint32_t length;
};

/* Checks the range and cuts it at entry boundaries. Returns 0 if it is not allowed. */
static unsigned int
resolve(const struct roce_key_user *user, const struct roce_sgl_range *range,
	struct piece pieces[ROCE_MAX_SGE])
{
	uint32_t offset = range->offset, left = range->length;
	unsigned int count = 0;

	for (const struct ibv_sge *sge = range->sges; left != 0; sge++) {
		const struct roce_grant *grant;
		struct piece *piece;
		uint32_t length;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		length = RTE_MIN(left, sge->length - offset);
		grant = roce_key_check(user, sge->lkey, sge->addr, offset + length, range->access);
		if (grant == NULL)
			return 0;
		piece = &pieces[count++];
		*piece = (struct piece){ grant->layout, roce_grant_at(grant, sge->addr) + offset,
					 length };
		if (piece->layout != NULL && piece->layout->ops->span != NULL) {
			uint8_t *span = piece->layout->ops->span(piece->layout, piece->at, length);

			if (span != NULL)
				*piece = (struct piece){ NULL, (uintptr_t)span, length };
		}
		left -= length;
		offset = 0;
	}
	return count;
}

bool
roce_sgl_allowed(const struct roce_key_user *user, const struct roce_sgl_range *range)
{
	struct piece pieces[ROCE_MAX_SGE];

	return resolve(user, range, pieces) != 0;
}

uint8_t *
roce_sgl_span(const struct roce_key_user *user, const struct roce_sgl_range *range)
{
	struct piece pieces[ROCE_MAX_SGE];

	if (resolve(user, range, pieces) != 1 || pieces[0].layout != NULL)
		return NULL;
	return (uint8_t *)pieces[0].at;
}

const uint8_t *
roce_sgl_gather(const struct roce_key_user *user, const struct roce_sgl_range *range,
		uint8_t *scratch)
{
	struct piece pieces[ROCE_MAX_SGE];
	unsigned int count = resolve(user, range, pieces);
	uint8_t *to = scratch;

	if (count == 0)
		return NULL;
	if (count == 1 && pieces[0].layout == NULL)
		return (const uint8_t *)pieces[0].at;
	for (const struct piece *piece = pieces; piece != pieces + count; piece++) {
		if (piece->layout != NULL)
			piece->layout->ops->read(piece->layout, piece->at, to, piece->length);
		else
			memcpy(to, (const void *)piece->at, piece->length);
		to += piece->length;
	}
	return scratch;
}

bool
roce_sgl_scatter(const struct roce_key_user *user, const struct roce_sgl_range *range,
		 const uint8_t *from)
{
	struct piece pieces[ROCE_MAX_SGE];
	unsigned int count = resolve(user, range, pieces);

	for (const struct piece *piece = pieces; piece != pieces + count; piece++) {
		if (piece->layout != NULL) {
			piece->layout->ops->write(piece->layout, piece->at, from, piece->length);
		} else {
			uint8_t *to = (uint8_t *)piece->at;
			uint32_t last = piece->length - 1;

			memcpy(to, from, last);
			roce_store_last_byte(&to[last], from[last]);
		}
		from += piece->length;
	}
	return count != 0;
}
