/* SPDX-License-Identifier: BSD-3-Clause */
/* Plain regions, and what regions of every kind have in common. */

#include "verbs/mr.h"
#include "common/alloc.h"
#include "mem/access.h"
#include "mem/probe.h"
#include "verbs/destroy.h"

struct roce_mr *
roce_mr_new(enum roce_key_kind kind)
{
	struct roce_mr *mr = roce_zalloc(sizeof(*mr), "a memory region");

	if (mr != NULL)
		mr->keyed.entry.kind = kind;
	return mr;
}

static void
free_region(struct roce_mr *mr)
{
	if (mr->keyed.entry.kind == ROCE_KEY_FAST_REG || mr->keyed.entry.kind == ROCE_KEY_MEMPOOL)
		roce_pieces_fini(&mr->pages);
	else if (mr->keyed.entry.kind == ROCE_KEY_SIGNATURE)
		roce_sig_fini(&mr->sig);
	free(mr);
}

struct roce_mr *
roce_mr_finish(struct roce_mr *mr, struct roce_pd *pd, uint32_t key, int error)
{
	if (error == 0 && roce_keyed_add(&mr->keyed, pd, ROCE_OBJECT_MR, key) == 0)
		return mr;
	free_region(mr);
	return NULL;
}

static int
check_conf(const struct roce_mr_conf *conf)
{
	int error = roce_access_check_region(conf->access);

	if (error == 0 && !(conf->access & IBV_ACCESS_ZERO_BASED))
		error = roce_access_check_range("iova", conf->iova, conf->length);
	if (error == 0)
		error = roce_probe(conf->addr, conf->length, conf->access & ROCE_ACCESS_WRITABLE);
	return error;
}

static void
apply_conf(struct roce_mr *mr, const struct roce_mr_conf *conf)
{
	struct roce_grant *grant = &mr->keyed.entry.grant;

	mr->conf = *conf;
	roce_access_grant_region(grant, conf->access, conf->iova);
	grant->start = (uintptr_t)conf->addr;
	grant->length = conf->length;
}

struct roce_mr *
roce_mr_create(struct roce_pd *pd, const struct roce_mr_conf *conf)
{
	struct roce_mr *mr = roce_mr_new(ROCE_KEY_REGION);

	if (mr == NULL)
		return NULL;
	apply_conf(mr, conf);
	return roce_mr_finish(mr, pd, conf->key, check_conf(conf));
}

struct roce_mr *
roce_mr_reg(struct roce_pd *pd, void *addr, size_t length, unsigned int access)
{
	struct roce_mr_conf conf = {
		.addr = addr, .length = length, .iova = (uintptr_t)addr, .access = access
	};

	return roce_mr_create(pd, &conf);
}

struct roce_mr *
roce_mr_alloc_null(struct roce_pd *pd)
{
	struct roce_mr *mr = roce_mr_new(ROCE_KEY_NULL);
	struct roce_grant *grant;

	if (mr == NULL)
		return NULL;
	grant = &mr->keyed.entry.grant;
	roce_access_grant_region(grant, IBV_ACCESS_LOCAL_WRITE, 0);
	grant->length = UINT64_MAX;
	grant->layout = &roce_null_layout;
	return roce_mr_finish(mr, pd, 0, 0);
}

/* Locked. */
static int
check_no_window(const struct roce_mr *mr)
{
	const struct roce_key_entry *entry = &mr->keyed.entry;

	if (entry->region.nb_windows != 0)
		return ROCE_REFUSE(EBUSY, "region %#x has %u windows bound to it", entry->key,
				   entry->region.nb_windows);
	return 0;
}

static int
check_changes(const struct roce_mr *mr, unsigned int changes, const struct roce_pd *pd,
	      const struct roce_mr_conf *conf)
{
	if (mr->keyed.entry.kind != ROCE_KEY_REGION)
		return ROCE_REFUSE(EINVAL, "mr: only a plain region can be registered again");
	if (changes == 0 || (changes & ~IBV_REREG_MR_FLAGS_SUPPORTED))
		return ROCE_REFUSE(EINVAL, "changes %#x: no flag, or an unknown one", changes);
	if ((changes & IBV_REREG_MR_CHANGE_PD) &&
	    (pd == NULL || pd->object.ctx != mr->keyed.object.ctx))
		return ROCE_REFUSE(EINVAL, "pd is not a domain of the region's context");
	if (changes != IBV_REREG_MR_CHANGE_PD && conf == NULL)
		return ROCE_REFUSE(EINVAL, "conf is NULL");
	if ((changes & IBV_REREG_MR_CHANGE_TRANSLATION) && conf->length == 0)
		return ROCE_REFUSE(EINVAL, "length: a region cannot be changed to 0 bytes");
	return 0;
}

/* Locked. */
static void
replace(struct roce_mr *mr, struct roce_pd *pd, const struct roce_mr_conf *conf)
{
	struct roce_key_entry *entry = &mr->keyed.entry;

	roce_key_revoke(&roce_keyed_dev(&mr->keyed)->keys, entry);
	mr->keyed.pd->object.users--;
	pd->object.users++;
	mr->keyed.pd = pd;
	entry->grant.pd = pd;
	apply_conf(mr, conf);
	roce_key_publish(entry, entry->key);
}

int
roce_mr_rereg(struct roce_mr *mr, unsigned int changes, struct roce_pd *pd,
	      const struct roce_mr_conf *conf)
{
	struct roce_guard *guard = &roce_keyed_dev(&mr->keyed)->guard;
	int error = check_changes(mr, changes, pd, conf);
	struct roce_mr_conf next;

	if (error != 0)
		return error;
	next = changes & IBV_REREG_MR_CHANGE_TRANSLATION ? *conf : mr->conf;
	next.access = changes & IBV_REREG_MR_CHANGE_ACCESS ? conf->access : mr->conf.access;
	error = check_conf(&next);
	if (error != 0)
		return error;
	roce_guard_lock(guard);
	error = check_no_window(mr);
	if (error == 0)
		replace(mr, changes & IBV_REREG_MR_CHANGE_PD ? pd : mr->keyed.pd, &next);
	roce_guard_unlock(guard);
	return error;
}

int
roce_mr_dereg(struct roce_mr *mr)
{
	struct roce_guard *guard = &roce_keyed_dev(&mr->keyed)->guard;
	int error;

	roce_guard_lock(guard);
	error = check_no_window(mr);
	if (error == 0)
		roce_keyed_remove(&mr->keyed);
	roce_guard_unlock(guard);
	if (error == 0)
		free_region(mr);
	return error;
}

void
roce_mr_release(struct roce_object *object)
{
	roce_mr_dereg(container_of(object, struct roce_mr, keyed.object));
}

uint32_t
roce_mr_key(const struct roce_mr *mr)
{
	return mr->keyed.entry.key;
}
