/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef APP_NAMES_H
#define APP_NAMES_H

#include <infiniband/verbs.h>

/* The name of the libibverbs constant without its prefix, such as "RETRY_EXC_ERR"; never NULL. */
const char *app_wc_status_name(enum ibv_wc_status status);
const char *app_wc_opcode_name(enum ibv_wc_opcode opcode);
const char *app_event_name(enum ibv_event_type type);

#endif
