/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_CQ_H
#define TESTPMD_CQ_H

#include "object.h"

/* The state of a CQ object. */
struct cq {
	struct roce_cq_conf conf;
	bool notified; /* Its notification has fired, and `cq wait` has yet to take it. */
	struct ibv_wc last_receive; /* For `ah reply`. */
};

/* Returns as object_add() does. */
struct object *cq_add(const char *name, struct object *ctx, const struct roce_cq_conf *conf);

#endif
