/* SPDX-License-Identifier: BSD-3-Clause */
/* The work requests that make a region's key valid, and any key invalid. */

#include "common/log.h"
#include "mem/access.h"
#include "mem/entry.h"

static bool
is_registered_by_request(const struct roce_key_entry *entry)
{
	return entry->kind == ROCE_KEY_FAST_REG || entry->kind == ROCE_KEY_SIGNATURE;
}

/* Why the region cannot be registered with these rights, or NULL. */
static const char *
register_objection(const struct roce_key_user *user, const struct roce_key_entry *entry,
		   unsigned int access)
{
	if (entry == NULL || !is_registered_by_request(entry))
		return "it names no fast-registration or signature region";
	if (entry->grant.pd != user->pd)
		return "the region is in another protection domain";
	if (roce_key_is_valid(entry))
		return "the region must be invalidated first";
	if (!entry->region.mapped)
		return "no memory has been mapped";
	if (roce_access_check_region(access) != 0)
		return "bad access flags";
	if ((access & ROCE_ACCESS_WRITABLE) && !entry->region.writable)
		return "the memory is not writable";
	if ((access & IBV_ACCESS_REMOTE_ATOMIC) && entry->kind == ROCE_KEY_SIGNATURE)
		return "a signature region takes no atomics";
	return NULL;
}

enum ibv_wc_status
roce_key_register(const struct roce_key_user *user, const struct roce_reg *reg)
{
	struct roce_key_entry *entry = roce_key_find_slot(user->keys, reg->key);
	const char *objection = register_objection(user, entry, reg->access);

	if (objection != NULL) {
		roce_log_refusal(EINVAL, "cannot register key %#x: %s", reg->key, objection);
		/* The status of every failed memory management operation. */
		return IBV_WC_MW_BIND_ERR;
	}
	roce_access_grant_region(&entry->grant, reg->access, entry->region.iova);
	roce_key_publish(entry, reg->key);
	return IBV_WC_SUCCESS;
}

/* Why the key cannot be invalidated, or NULL. Its owner may invalidate it twice. */
static const char *
invalidate_objection(const struct roce_key_user *user, const struct roce_key_entry *entry,
		     bool remote)
{
	if (entry == NULL || entry->grant.pd != user->pd)
		return "it is not a key of this protection domain";
	if (entry->kind != ROCE_KEY_WINDOW_2 && !is_registered_by_request(entry))
		return "it is not of a type 2 window, a fast-registration or a signature region";
	if (!roce_key_is_valid(entry))
		return remote ? "it is already invalid" : NULL;
	if (entry->kind == ROCE_KEY_WINDOW_2)
		return entry->grant.qp != user->qp ? "another QP bound the window" : NULL;
	if (remote && !(entry->grant.access & ROCE_ACCESS_REMOTE))
		return "the region has no remote access";
	return entry->region.nb_windows != 0 ? "a window is bound to the region" : NULL;
}

bool
roce_key_invalidate(const struct roce_key_user *user, uint32_t key, bool remote)
{
	struct roce_key_entry *entry = roce_key_find(user->keys, key);
	const char *objection = invalidate_objection(user, entry, remote);

	if (objection != NULL) {
		roce_log_refusal(EINVAL, "cannot invalidate key %#x%s: %s", key,
				 remote ? " for the peer" : "", objection);
		return false;
	}
	if (entry->kind == ROCE_KEY_WINDOW_2)
		roce_window_unbind(user->keys, entry);
	else
		roce_key_revoke(user->keys, entry);
	return true;
}
