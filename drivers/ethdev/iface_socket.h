/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_IFACE_SOCKET_H
#define ROCE_ETHDEV_IFACE_SOCKET_H

/* The sockets that divide an interface's traffic between a device and the kernel. */

#include "kernel_iface.h"

/*
 * Finds the socket of this process's net_af_packet port on an interface, and keeps the host's other
 * traffic out of it. Returns the socket, which remains the port's, or a negative errno.
 */
int roce_iface_adopt_socket(const struct roce_kernel_iface *iface, bool shares_addresses);

/* Binds RoCE's UDP port. The caller closes `*holder` if it is not -1, also after a failure. */
int roce_iface_hold_port(const char *name, int family, int *holder);

#endif
