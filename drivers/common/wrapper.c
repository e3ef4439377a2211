/* SPDX-License-Identifier: BSD-3-Clause */
#include "wrapper.h"

#include "common/alloc.h"

static inline struct roce_link *
inner_of(struct roce_link *link)
{
	return container_of(link, struct roce_wrapper, link)->inner;
}

void *
roce_wrapper_create(struct roce_link *inner, const struct roce_link_ops *ops, size_t size,
		    const char *what)
{
	struct roce_wrapper *wrapper;

	if (inner == NULL)
		return NULL;
	wrapper = roce_zalloc(size, what);
	if (wrapper == NULL) {
		roce_link_close(inner);
		rte_errno = ENOMEM;
		return NULL;
	}
	wrapper->link = *inner;
	wrapper->link.ops = ops;
	wrapper->inner = inner;
	return wrapper;
}

uint64_t
roce_wrapper_now(struct roce_link *link)
{
	struct roce_link *inner = inner_of(link);

	return inner->ops->now(inner);
}

void
roce_wrapper_random(struct roce_link *link, void *buffer, size_t length)
{
	struct roce_link *inner = inner_of(link);

	inner->ops->random(inner, buffer, length);
}

struct roce_link_state
roce_wrapper_state(struct roce_link *link)
{
	struct roce_link *inner = inner_of(link);

	if (inner->ops->state == NULL)
		return (struct roce_link_state){ .up = true };
	return inner->ops->state(inner);
}

int
roce_wrapper_set_multicast(struct roce_link *link, const struct rte_ether_addr *addresses,
			   uint32_t count)
{
	struct roce_link *inner = inner_of(link);

	if (inner->ops->set_multicast == NULL)
		return 0;
	return inner->ops->set_multicast(inner, addresses, count);
}

void
roce_wrapper_wake(struct roce_link *link)
{
	roce_link_wake(inner_of(link));
}
