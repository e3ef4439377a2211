/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_VDEV_H
#define TEST_VDEV_H

/* DPDK's virtual ports, and a veth pair for those that sit on a kernel interface. */

#include <roce_ethdev.h>

#define JUMBO_AF_PACKET ",framesz=5120,blocksz=20480"

/* Moves the program to a network namespace of its own, if it is root. Call before the EAL starts.
 */
void netns_enter(void);

/* Makes the pair "veth0" and "veth1" anew and waits until it is up. Skips the test without root. */
void veth_create(unsigned int mtu);

/* Runs a shell command, and says whether it succeeded. */
bool shell_succeeds(const char *format, ...) __rte_format_printf(1, 2);

/* Adds a device from "NAME,KEY=VALUE,..." and returns its port. */
uint16_t vdev_add(const char *format, ...) __rte_format_printf(1, 2);

/* Adds a net_memif server, then its client, both with the further `arguments`. */
void vdev_add_memif_pair(const char *arguments, uint16_t ports[2]);

/* veth_create(), then a port of `driver` on each end. */
void vdev_add_veth_pair(const char *driver, unsigned int mtu, const char *arguments,
			uint16_t ports[2]);

/* Opens two ports, in order, and waits until both links are up. */
void vdev_open_pair(const uint16_t ports[2], const struct roce_ethdev_conf *conf,
		    struct roce_link *links[2]);

/* Waits until a link reports that it is up, or that it is down. */
void vdev_await_state(struct roce_link *link, bool up);

unsigned int vdev_count_pools(void);

/* A cmocka teardown that removes every port. It fails if a pool is left, as after a leaked mbuf. */
int vdev_remove_all(void **state);

#endif
