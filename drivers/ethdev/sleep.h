/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_SLEEP_H
#define ROCE_ETHDEV_SLEEP_H

/* Sleeping on a port's Rx interrupts. */

#include "port.h"

/* For a started port. roce_sleep_fini() undoes any part of it, and must precede the stop. */
int roce_sleep_init(struct roce_port *port);
void roce_sleep_fini(struct roce_port *port);

/* The link calls. */
uint16_t roce_sleep_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames,
		       uint16_t count);
void roce_sleep_wait(struct roce_link *link, uint16_t queue, uint64_t deadline);
void roce_sleep_wake(struct roce_link *link);

#endif
