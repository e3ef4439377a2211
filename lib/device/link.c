/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/random.h>
#include <time.h>

#include <rte_cycles.h>
#include <rte_debug.h>

#include <roce_link.h>

#include "common/log.h"

#define SCALE_BITS 32
#define NAP_NS UINT64_C(50000)

/* Nanoseconds per TSC cycle in fixed point. It is known only once the EAL has started. */
static uint64_t
tsc_scale(void)
{
	static uint64_t cached;
	uint64_t scale = __atomic_load_n(&cached, __ATOMIC_RELAXED);

	if (unlikely(scale == 0)) {
		scale = ((uint64_t)NS_PER_S << SCALE_BITS) / rte_get_tsc_hz();
		__atomic_store_n(&cached, scale, __ATOMIC_RELAXED);
	}
	return scale;
}

uint64_t
roce_link_tsc_now(struct roce_link *link __rte_unused)
{
	return (uint64_t)(((__uint128_t)rte_rdtsc() * tsc_scale()) >> SCALE_BITS);
}

void
roce_link_system_random(struct roce_link *link __rte_unused, void *buffer, size_t length)
{
	uint8_t *next = buffer;

	while (length > 0) {
		ssize_t got = getrandom(next, length, 0);

		if (got < 0 && errno == EINTR)
			continue;
		/* Going on would hand out keys that a peer can guess. */
		if (got < 0)
			rte_panic("getrandom: %s\n", rte_strerror(errno));
		next += got;
		length -= (size_t)got;
	}
}

void
roce_link_wait(struct roce_link *link, uint16_t queue, uint64_t deadline)
{
	uint64_t now;

	if (link->ops->wait != NULL) {
		link->ops->wait(link, queue, deadline);
		return;
	}
	now = link->ops->now(link);
	if (now < deadline)
		nanosleep(&(struct timespec){ .tv_nsec = (long)RTE_MIN(deadline - now, NAP_NS) },
			  NULL);
}

void
roce_link_wake(struct roce_link *link)
{
	if (link->ops->wake != NULL)
		link->ops->wake(link);
}

void
roce_link_close(struct roce_link *link)
{
	if (link != NULL && link->ops->close != NULL)
		link->ops->close(link);
}
