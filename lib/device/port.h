/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_DEVICE_PORT_H
#define ROCE_DEVICE_PORT_H

#include "queue/object.h"

/* For a device that has its workers: reads the link's MTU and state, and starts to watch it. */
int roce_port_init(struct roce_dev *dev);

#endif
