/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_QP_H
#define TESTPMD_QP_H

#include "args.h"

/* A number, or the name of a QP. */
#define QP_NUM .parse = parse_qp_num, .hex = true, .kind = &kind_qp

int parse_qp_num(const struct param *param, struct value *value);

enum roce_qp_type qp_type(const struct object *qp);

#endif
