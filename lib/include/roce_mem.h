/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_H
#define ROCE_MEM_H

/**
 * @file
 * Protection domains, memory regions and memory windows.
 *
 * A region has one key, which serves as its lkey and its rkey. Nothing is pinned: memory must
 * stay mapped, with the rights it had, until it is deregistered or its key is invalidated.
 */

#include <sys/uio.h>

#include <roce_common.h>

ROCE_API_BEGIN

#define ROCE_MAX_FAST_REG_PAGES 65536 /**< Pages of one fast-registration region. */

/** Allocates a protection domain. */
struct roce_pd *roce_pd_alloc(struct roce_ctx *ctx);

/** Frees a protection domain; EBUSY while an object belongs to it. */
int roce_pd_free(struct roce_pd *pd);

/** A key for all of the process's memory at its virtual address, for local use in this domain. */
uint32_t roce_pd_local_key(const struct roce_pd *pd);

/** What to register. */
struct roce_mr_conf {
	void *addr; /**< First byte. */
	size_t length; /**< Number of bytes. */
	/** The address that work requests give for the first byte; 0 if IBV_ACCESS_ZERO_BASED. */
	uint64_t iova;
	unsigned int access; /**< enum ibv_access_flags. */
	uint32_t key; /**< 0 for a random key. Choosing one is for replay and tests. */
};

/** Registers memory. EFAULT if any of it is unmapped or lacks the rights asked for. */
struct roce_mr *roce_mr_create(struct roce_pd *pd, const struct roce_mr_conf *conf);

/** roce_mr_create() at the memory's own address. */
struct roce_mr *roce_mr_reg(struct roce_pd *pd, void *addr, size_t length, unsigned int access);

/** A region for local use, at any address, that discards writes and reads as zeros. */
struct roce_mr *roce_mr_alloc_null(struct roce_pd *pd);

/**
 * Changes a region and keeps its key. If the call fails the region is as it was.
 *
 * @param mr A region from roce_mr_create(), with no window bound to it.
 * @param changes enum ibv_rereg_mr_flags: which of the following apply.
 * @param pd The new domain.
 * @param conf The new `addr`, `length` and `iova`; the new `access`.
 */
int roce_mr_rereg(struct roce_mr *mr, unsigned int changes, struct roce_pd *pd,
		  const struct roce_mr_conf *conf);

/** Destroys a region; EBUSY while a window is bound. On return no worker touches its memory. */
int roce_mr_dereg(struct roce_mr *mr);

/** A region's key, with the tag it was last given. */
uint32_t roce_mr_key(const struct roce_mr *mr);

/** Allocates a fast-registration region. Its key is invalid until ROCE_WR_REG_MR runs. */
struct roce_mr *roce_mr_alloc(struct roce_pd *pd, uint32_t max_pages);

/**
 * Sets the memory of a fast-registration region whose key is invalid. The pieces are joined for
 * as long as they meet at page boundaries and fit the region.
 *
 * @param mr From roce_mr_alloc().
 * @param pieces The memory, in order. EFAULT if any is unmapped.
 * @param count Number of pieces.
 * @param page_size A power of two, 512 or more.
 * @param iova The address that work requests give for the first byte.
 * @return How many pieces were mapped.
 */
int roce_mr_map(struct roce_mr *mr, const struct iovec *pieces, unsigned int count,
		uint32_t page_size, uint64_t iova);

/** What a key is for. */
enum roce_key_kind {
	ROCE_KEY_REGION, /**< From roce_mr_create(). */
	ROCE_KEY_LOCAL, /**< From roce_pd_local_key(). */
	ROCE_KEY_NULL, /**< From roce_mr_alloc_null(). */
	ROCE_KEY_FAST_REG, /**< From roce_mr_alloc(). */
	ROCE_KEY_SIGNATURE, /**< A signature region. */
	ROCE_KEY_WINDOW_1, /**< A window of type 1. */
	ROCE_KEY_WINDOW_2, /**< A window of type 2. */
	ROCE_KEY_MEMPOOL, /**< From roce_mr_reg_mempool(). */
};

/** What a key grants. */
struct roce_key_attr {
	enum roce_key_kind kind; /**< What it is for. */
	bool valid; /**< False if invalidated, or not registered or bound yet. */
	struct roce_pd *pd; /**< Its domain. */
	uint64_t iova; /**< First address. */
	uint64_t length; /**< Number of bytes. */
	unsigned int access; /**< enum ibv_access_flags. */
};

/** Looks up a region or window by its key; ENOENT if there is none. */
int roce_key_query(struct roce_dev *dev, uint32_t key, struct roce_key_attr *attr);

/**
 * Allocates a window, which ROCE_WR_BIND_MW binds. Type 1 serves every QP of the domain and is
 * bound again at will; a length of 0 unbinds it. Type 2 serves only the QP that bound it, and
 * must be invalidated before it is bound again; destroying that QP invalidates it.
 */
struct roce_mw *roce_mw_alloc(struct roce_pd *pd, enum ibv_mw_type type);

/** Frees a window, bound or not. On return no worker uses it. */
void roce_mw_free(struct roce_mw *mw);

/** A window's key, with the tag it was last bound with. */
uint32_t roce_mw_key(const struct roce_mw *mw);

ROCE_API_END

#endif
