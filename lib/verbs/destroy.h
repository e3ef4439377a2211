/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_VERBS_DESTROY_H
#define ROCE_VERBS_DESTROY_H

/* How a closing context destroys each kind of object, given the kinds before it are gone. */

#include "queue/object.h"

void roce_qp_release(struct roce_object *object);
void roce_srq_release(struct roce_object *object);
void roce_cq_release(struct roce_object *object);
void roce_ah_release(struct roce_object *object);
void roce_mw_release(struct roce_object *object);
void roce_mr_release(struct roce_object *object);
void roce_pd_release(struct roce_object *object);

/* For a closing device: the memory of destroyed address handles. */
void roce_ah_free_spares(struct roce_dev *dev);

#endif
