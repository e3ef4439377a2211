/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_SIG_H
#define ROCE_SIG_H

/**
 * @file
 * Signature regions: data in blocks, each followed by a T10-DIF or CRC32C signature that is
 * inserted, checked, stripped or passed on as the data moves.
 *
 * Memory and the wire are two *domains*, each with a signature or none. The signature of the
 * domain that data comes from is checked, and that of the domain it goes to is written. A bad
 * block does not fail the transfer: roce_sig_status() reports it.
 *
 * The region's addresses and lengths count bytes as they are on the wire. A block is checked and
 * signed when its last byte moves. Allocate, map, post ROCE_WR_REG_MR, then use the key like any
 * other; invalidate it before mapping again. roce_mr_dereg() frees the region.
 */

#include <roce_mem.h>

ROCE_API_BEGIN

#define ROCE_SIG_MAX_BLOCK 8192 /**< Data bytes in one block. */

/** What follows each block. */
enum roce_sig_type {
	ROCE_SIG_NONE, /**< Nothing. */
	ROCE_SIG_T10DIF, /**< 8 bytes, big-endian: CRC-16 guard, application tag, reference tag. */
	ROCE_SIG_T10DIF_IP, /**< The same with an IP checksum as its guard. */
	ROCE_SIG_CRC32C, /**< 4 bytes, least significant first, as in iSCSI. */
};

/** Options of a domain. All but the first are for T10-DIF. */
enum roce_sig_flags {
	/** Starts the guard from the complement of its standard seed. */
	ROCE_SIG_INVERT_SEED = 1 << 0,
	/** The reference tag goes up by one with each block. */
	ROCE_SIG_REF_REMAP = 1 << 1,
	/** A block whose application tag is all ones is not checked. */
	ROCE_SIG_APP_ESCAPE = 1 << 2,
	/** A block whose two tags are both all ones is not checked. */
	ROCE_SIG_APP_REF_ESCAPE = 1 << 3,
};

/** Masks over a signature: bit 7 stands for its first byte, and so on down. */
enum roce_sig_mask {
	ROCE_SIG_MASK_GUARD = 0xc0, /**< T10-DIF's guard. */
	ROCE_SIG_MASK_APP_TAG = 0x30, /**< T10-DIF's application tag. */
	ROCE_SIG_MASK_REF_TAG = 0x0f, /**< T10-DIF's reference tag. */
	ROCE_SIG_MASK_CRC32C = 0xf0, /**< A CRC32C. */
};

/** The signature of one domain. */
struct roce_sig_domain {
	enum roce_sig_type type; /**< Its format. */
	unsigned int flags; /**< enum roce_sig_flags. */
	uint32_t ref_tag; /**< T10-DIF: the first block's reference tag. */
	uint16_t app_tag; /**< T10-DIF: every block's application tag. */
};

/** A signature region's memory and formats. */
struct roce_sig_conf {
	/** Whole blocks, in pieces cut anywhere. Without `meta`, each is followed by its signature.
	 */
	const struct iovec *data;
	/** If not NULL, the memory domain's signatures, one after another, apart from the data. */
	const struct iovec *meta;
	unsigned int nb_data; /**< Entries of `data`. */
	unsigned int nb_meta; /**< Entries of `meta`. */
	uint64_t iova; /**< The address that work requests give for the first byte. */
	uint32_t block_size; /**< Data bytes in a block: a multiple of 8, or 0 for 512. */
	struct roce_sig_domain memory; /**< The signature in memory. */
	struct roce_sig_domain wire; /**< The signature on the wire. */
	/** Bytes of an incoming signature not to check: the complement of a check mask. */
	uint8_t ignore_mask;
	/**
	 * Bytes to pass from one domain to the other as they are. Fields that both domains define
	 * alike are passed in any case.
	 */
	uint8_t copy_mask;
};

/** Which field of a signature was wrong. If several were, the first. */
enum roce_sig_error {
	ROCE_SIG_OK, /**< None. */
	ROCE_SIG_BAD_GUARD, /**< The CRC or checksum. */
	ROCE_SIG_BAD_APP_TAG, /**< The application tag. */
	ROCE_SIG_BAD_REF_TAG, /**< The reference tag. */
};

/** The first bad block of a region. */
struct roce_sig_status {
	enum roce_sig_error error; /**< What was wrong. If nothing, the rest is zero. */
	uint32_t computed; /**< What the field should have held. */
	uint32_t found; /**< What it held. */
	uint64_t block; /**< The block's number, from 0. */
	uint64_t offset; /**< Where the block starts in the region, in bytes on the wire. */
};

/** Bytes that a signature adds to each block. */
static inline unsigned int
roce_sig_size(enum roce_sig_type type)
{
	return type == ROCE_SIG_NONE ? 0 : type == ROCE_SIG_CRC32C ? 4 : 8;
}

/** Allocates a signature region for up to @p max_pieces pieces of data, and as many of `meta`. */
struct roce_mr *roce_sig_alloc(struct roce_pd *pd, uint32_t max_pieces);

/**
 * Sets the memory and formats of a signature region whose key is invalid, and clears its status.
 * EFAULT if any of the memory is unmapped. If the call fails the region is as it was.
 */
int roce_sig_map(struct roce_mr *mr, const struct roce_sig_conf *conf);

/** Reports the lowest-numbered block found bad since the last call, and forgets it. */
int roce_sig_status(struct roce_mr *mr, struct roce_sig_status *status);

ROCE_API_END

#endif
