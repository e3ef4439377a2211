/* SPDX-License-Identifier: BSD-3-Clause */

/* Fresh memory behind each kind of key. */

#include <stdlib.h>

#include "sim.h"

#define PAGE 512
#define WINDOW_ACCESS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)
#define REGION_ACCESS (IBV_ACCESS_LOCAL_WRITE | WINDOW_ACCESS)

static struct ibv_sge
heap_sge(const struct node *node, struct piece piece)
{
	if (one_in(2))
		return (struct ibv_sge){ HEAP_IOVA + piece.offset, piece.length, node->iova_key };
	return (struct ibv_sge){ (uintptr_t)node->heap + piece.offset, piece.length,
				 node->heap_key };
}

/* For local use: several SGEs, each with any of the lasting keys. */
void
view_scattered(struct view *view, struct node *node, uint32_t length, bool allow_null)
{
	view->nb_sges = length == 0 ? below(2) : one_in(2) ? 1 : 1 + below(MAX_PIECES);
	view->span = span_alloc(node, length, view->nb_sges);
	for (unsigned int i = 0; i < view->nb_sges; i++) {
		struct piece *piece = &view->span.pieces[i];
		struct ibv_sge *sge = &view->sges[i];

		*sge = heap_sge(node, *piece);
		if (sge->lkey == node->heap_key && one_in(3))
			sge->lkey = roce_pd_local_key(node->pd);
		if (allow_null && one_in(16)) {
			sge->lkey = node->null_key;
			piece->offset = NOWHERE;
		}
	}
}

void
view_at(struct view *view, struct node *node, size_t offset, uint32_t length)
{
	view->span = (struct span){ node, length, 1, .pieces = { { offset, length } } };
	view->sges[0] = heap_sge(node, view->span.pieces[0]);
	view->nb_sges = 1;
}

/* Pieces that lie apart and meet at page boundaries. Returns their IOVA. */
static uint64_t
map_pages(struct view *view, struct node *node, uint32_t length)
{
	uint32_t skip = below(PAGE);
	uint64_t iova = (uint64_t)below(1 << 20) * PAGE + skip;
	struct iovec pieces[MAX_PIECES];
	unsigned int count;

	view->span = (struct span){ .node = node, .length = length };
	view->mr = roce_mr_alloc(node->pd, length / PAGE + 2);
	assert_non_null(view->mr);
	for (count = 0; length > 0; count++, skip = 0) {
		uint32_t size = (1 + below(length / PAGE + 1)) * PAGE - skip;
		size_t offset;

		if (size > length || count + 1 == MAX_PIECES)
			size = length;
		offset = heap_alloc(node, skip + size, PAGE) + skip;
		view->span.pieces[count] = (struct piece){ offset, size };
		pieces[count] = (struct iovec){ node->heap + offset, size };
		length -= size;
	}
	view->span.nb_pieces = count;
	assert_int_equal(roce_mr_map(view->mr, pieces, count, PAGE, iova), count);
	return iova;
}

void
view_create(struct view *view, enum view_kind kind, struct node *node, uint32_t length)
{
	struct ibv_sge *sge = &view->sges[0];

	view->kind = kind;
	coverage.views[kind]++;
	if (kind == VIEW_FAST_REG) {
		uint64_t iova = map_pages(view, node, length);

		*sge = (struct ibv_sge){ iova, length, ibv_inc_rkey(roce_mr_key(view->mr)) };
		view->nb_sges = 1;
		return;
	}
	view_at(view, node, heap_alloc(node, length, 1), length);
	if (kind == VIEW_ZERO_BASED) {
		view->mr = roce_mr_reg(node->pd, node->heap + view->span.pieces[0].offset, length,
				       REGION_ACCESS | IBV_ACCESS_ZERO_BASED);
		assert_non_null(view->mr);
		*sge = (struct ibv_sge){ 0, length, roce_mr_key(view->mr) };
	} else if (kind != VIEW_HEAP) {
		view->mw = roce_mw_alloc(node->pd,
					 kind == VIEW_WINDOW_1 ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2);
		assert_non_null(view->mw);
		sge->addr = kind == VIEW_WINDOW_2 && one_in(2)
				    ? 0
				    : HEAP_IOVA + view->span.pieces[0].offset;
		sge->lkey = ibv_inc_rkey(roce_mw_key(view->mw));
	}
}

/* Gives a source its signatures, and now and then spoils one that the wire does not pass on. */
static void
presign(struct view *view, struct roce_sig_domain wire)
{
	const struct span *span = &view->span;
	const struct piece *piece = &span->pieces[0];
	unsigned int size = roce_sig_size(span->signature.type);
	uint8_t *data = zalloc(span->length);

	span_read(span, span->node->shadow, data);
	span_expect(span, data, span->length);
	free(data);
	if (size != 0 && wire.type != span->signature.type && one_in(3)) {
		view->bad_block = 1 + below(span->length / span->block);
		span->node->shadow[piece->offset + view->bad_block * (span->block + size) - 1] ^= 1;
	}
	memcpy(span->node->heap + piece->offset, span->node->shadow + piece->offset, piece->length);
}

void
view_signed(struct view *view, struct node *node, uint32_t block, uint32_t nb_blocks,
	    struct roce_sig_domain wire, bool source)
{
	static const enum roce_sig_type types[] = { ROCE_SIG_NONE, ROCE_SIG_T10DIF,
						    ROCE_SIG_CRC32C };
	struct roce_sig_conf conf = { .block_size = block, .wire = wire, .nb_data = 1 };
	struct iovec memory;

	conf.memory.type = types[below(RTE_DIM(types) - (wire.type == ROCE_SIG_NONE)) +
				 (wire.type == ROCE_SIG_NONE)];
	if (conf.memory.type == ROCE_SIG_T10DIF)
		conf.memory = (struct roce_sig_domain){ ROCE_SIG_T10DIF, ROCE_SIG_REF_REMAP,
							below(UINT32_MAX), below(UINT16_MAX) };
	memory.iov_len = nb_blocks * (block + roce_sig_size(conf.memory.type));
	view_at(view, node, heap_alloc(node, memory.iov_len, 1), memory.iov_len);
	memory.iov_base = node->heap + view->span.pieces[0].offset;
	view->kind = VIEW_SIGNATURE;
	view->span.length = nb_blocks * block;
	view->span.block = block;
	view->span.signature = conf.memory;
	if (source)
		presign(view, wire);

	conf.data = &memory;
	conf.iova = below(UINT32_MAX);
	view->mr = roce_sig_alloc(node->pd, 1);
	assert_non_null(view->mr);
	assert_int_equal(roce_sig_map(view->mr, &conf), 0);
	view->sges[0] = (struct ibv_sge){ conf.iova, nb_blocks * (block + roce_sig_size(wire.type)),
					  ibv_inc_rkey(roce_mr_key(view->mr)) };
	coverage.views[VIEW_SIGNATURE]++;
}

/* Whether a work request must make the key valid. If so, fills in its opcode and operands. */
bool
view_activation(const struct view *view, struct roce_send_wr *wr)
{
	const struct ibv_sge *sge = &view->sges[0];

	if (view->mw != NULL) {
		wr->opcode = ROCE_WR_BIND_MW;
		wr->bind = (struct roce_bind){
			.addr = HEAP_IOVA + view->span.pieces[0].offset,
			.length = sge->length,
			.window_key = sge->lkey,
			.region_key = view->span.node->iova_key,
			.access = WINDOW_ACCESS | (sge->addr == 0 ? IBV_ACCESS_ZERO_BASED : 0),
		};
		return true;
	}
	wr->opcode = ROCE_WR_REG_MR;
	wr->reg = (struct roce_reg){ sge->lkey, REGION_ACCESS };
	return view_can_be_invalidated(view);
}

bool
view_can_be_invalidated(const struct view *view)
{
	return view->kind == VIEW_FAST_REG || view->kind == VIEW_WINDOW_2 ||
	       view->kind == VIEW_SIGNATURE;
}

void
view_free(struct view *view)
{
	if (view->mr != NULL)
		assert_int_equal(roce_mr_dereg(view->mr), 0);
	if (view->mw != NULL)
		roce_mw_free(view->mw);
	view->mr = NULL;
	view->mw = NULL;
}
