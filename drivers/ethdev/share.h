/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_SHARE_H
#define ROCE_ETHDEV_SHARE_H

#include <roce_share.h>

#include "port.h"

/* Checks the application's port against `conf`, and fills in all of the link but its calls. */
int roce_share_set_up(struct roce_port *port, const struct roce_share_conf *conf);

#endif
