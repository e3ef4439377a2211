/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_ORDER_H
#define ROCE_COMMON_ORDER_H

#include <stdint.h>

#include <rte_atomic.h>

/*
 * Programs poll memory. One that sees a message's last byte must see all of it, and one that sees
 * any byte of the next, such as a flag, must see this one. x86 needs no instruction for either.
 */
static __rte_always_inline void
roce_store_last_byte(uint8_t *to, uint8_t value)
{
	__atomic_store_n(to, value, __ATOMIC_RELEASE);
	rte_smp_wmb();
}

#endif
