/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_RPING_LINK_H
#define TEST_RPING_LINK_H

/* The links that native-rping runs on. */

#include <roce.h>
#include <roce_link.h>

/*
 * `name` is a kernel interface, or a way to use DPDK's port 0: "@own", "@asleep" for its Rx
 * interrupts, or "@shared" for its last queue alone, steered by rte_flow.
 */
struct roce_link *rping_link_open(const char *name);

/* With "@shared", does the application's part, and exits if a rule has missed a RoCE frame. */
void rping_link_step(struct roce_dev *dev);

#endif
