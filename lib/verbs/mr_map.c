/* SPDX-License-Identifier: BSD-3-Clause */
/* The regions that ROCE_WR_REG_MR makes valid: page lists and signature regions. */

#include "common/log.h"
#include "mem/access.h"
#include "mem/probe.h"
#include "verbs/mr.h"

#define MIN_PAGE_SIZE 512

static struct roce_mr *
new_list_region(enum roce_key_kind kind, const char *name, uint32_t capacity)
{
	if (capacity == 0 || capacity > ROCE_MAX_FAST_REG_PAGES)
		return ROCE_REFUSE_NULL(EINVAL, "%s %u is not between 1 and %d", name, capacity,
					ROCE_MAX_FAST_REG_PAGES);
	return roce_mr_new(kind);
}

struct roce_mr *
roce_mr_alloc(struct roce_pd *pd, uint32_t max_pages)
{
	struct roce_mr *mr = new_list_region(ROCE_KEY_FAST_REG, "max_pages", max_pages);

	return mr == NULL ? NULL
			  : roce_mr_finish(mr, pd, 0, roce_pieces_init(&mr->pages, max_pages));
}

struct roce_mr *
roce_sig_alloc(struct roce_pd *pd, uint32_t max_pieces)
{
	struct roce_mr *mr = new_list_region(ROCE_KEY_SIGNATURE, "max_pieces", max_pieces);

	return mr == NULL ? NULL : roce_mr_finish(mr, pd, 0, roce_sig_init(&mr->sig, max_pieces));
}

/* Locked. */
static int
check_invalid(const struct roce_mr *mr)
{
	if (roce_key_is_valid(&mr->keyed.entry))
		return ROCE_REFUSE(EBUSY, "key %#x must be invalidated before its region is mapped",
				   roce_mr_key(mr));
	return 0;
}

/* Locked: records what ROCE_WR_REG_MR will grant. */
static void
set_mapping(struct roce_mr *mr, struct roce_layout *layout, uint64_t iova, uint64_t length,
	    bool writable)
{
	struct roce_key_entry *entry = &mr->keyed.entry;

	entry->region.mapped = true;
	entry->region.writable = writable;
	entry->region.iova = iova;
	entry->grant.iova = iova;
	entry->grant.length = length;
	entry->grant.start = 0;
	entry->grant.layout = layout;
}

/* Locked. */
static void
set_pages(struct roce_mr *mr, const struct iovec *pieces, unsigned int count, uint64_t iova,
	  bool writable)
{
	struct roce_grant *grant = &mr->keyed.entry.grant;

	roce_pieces_set(&mr->pages, pieces, count);
	set_mapping(mr, &mr->pages.layout, iova, mr->pages.length, writable);
	/* Pages that follow one another take the plain path. */
	if (mr->pages.count == 1) {
		grant->layout = NULL;
		grant->start = mr->pages.piece[0].base;
	}
}

int
roce_mr_map(struct roce_mr *mr, const struct iovec *pieces, unsigned int count, uint32_t page_size,
	    uint64_t iova)
{
	struct roce_guard *guard = &roce_keyed_dev(&mr->keyed)->guard;
	bool writable = true;
	uint64_t length;
	int error;

	if (mr->keyed.entry.kind != ROCE_KEY_FAST_REG)
		return ROCE_REFUSE(EINVAL, "mr is not a fast-registration region");
	if (page_size < MIN_PAGE_SIZE || !rte_is_power_of_2(page_size))
		return ROCE_REFUSE(EINVAL, "page_size %u is not a power of two, %d or more",
				   page_size, MIN_PAGE_SIZE);
	count = roce_pieces_fit_pages(pieces, count, page_size, mr->pages.capacity);
	length = roce_iovec_length(pieces, count);
	if (length == 0)
		return ROCE_REFUSE(EINVAL, "pieces: no bytes, or the first needs over %u pages",
				   mr->pages.capacity);
	error = roce_probe_pieces(pieces, count, &writable);
	if (error == 0)
		error = roce_access_check_range("iova", iova, length);
	if (error != 0)
		return error;
	roce_guard_lock(guard);
	error = check_invalid(mr);
	if (error == 0)
		set_pages(mr, pieces, count, iova, writable);
	roce_guard_unlock(guard);
	return error != 0 ? error : (int)count;
}

static int
check_signature_region(const struct roce_mr *mr)
{
	if (mr->keyed.entry.kind != ROCE_KEY_SIGNATURE)
		return ROCE_REFUSE(EINVAL, "mr is not a signature region");
	return 0;
}

int
roce_sig_map(struct roce_mr *mr, const struct roce_sig_conf *conf)
{
	struct roce_guard *guard = &roce_keyed_dev(&mr->keyed)->guard;
	int error = check_signature_region(mr);
	bool writable = true;

	if (error == 0)
		error = roce_probe_pieces(conf->data, conf->nb_data, &writable);
	if (error == 0)
		error = roce_probe_pieces(conf->meta, conf->nb_meta, &writable);
	if (error != 0)
		return error;
	roce_guard_lock(guard);
	error = check_invalid(mr);
	if (error == 0)
		error = roce_sig_configure(&mr->sig, conf);
	if (error == 0)
		set_mapping(mr, &mr->sig.layout, conf->iova, mr->sig.format.length, writable);
	roce_guard_unlock(guard);
	return error;
}

int
roce_sig_status(struct roce_mr *mr, struct roce_sig_status *status)
{
	int error = check_signature_region(mr);

	if (error == 0)
		*status = roce_sig_take_status(&mr->sig);
	return error;
}
