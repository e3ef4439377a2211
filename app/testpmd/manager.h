/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_MANAGER_H
#define TESTPMD_MANAGER_H

/* A device's connection manager, "DEV.cm", and the events that no command has taken yet. */

#include "object.h"

extern const struct kind kind_cm, kind_cm_id;

/* Returns as object_add() does. `conf` may be NULL. */
struct object *manager_open(struct object *dev, const struct roce_cm_conf *conf);

/* The device's manager, which is opened if need be; or NULL, with rte_errno set. */
struct roce_cm *manager_of(struct object *dev);

/* Takes the oldest event of an ID or, if it is a listener, its oldest request. */
bool manager_take(struct object *id, struct roce_cm_event *event);

#endif
