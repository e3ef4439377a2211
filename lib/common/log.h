/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_LOG_H
#define ROCE_COMMON_LOG_H

#include <errno.h>

#include <rte_common.h>
#include <rte_errno.h>
#include <rte_log.h>

extern int roce_logtype;

#define ROCE_LOG(level, format, ...) \
	rte_log(RTE_LOG_##level, (uint32_t)roce_logtype, "ROCE: " format "\n", ##__VA_ARGS__)

/* Until it is given NULL, each refusal on this thread is logged only if it can count this down. */
void roce_log_limit_refusals(unsigned int *allowance);

void roce_log_refusal(int error, const char *format, ...) __rte_cold __rte_format_printf(2, 3);

/* Refuses a call: logs why, sets rte_errno and yields the negative errno. */
#define ROCE_REFUSE(error, ...) (roce_log_refusal(error, __VA_ARGS__), -(error))

/* The same for a call that returns a pointer. */
#define ROCE_REFUSE_NULL(error, ...) (roce_log_refusal(error, __VA_ARGS__), NULL)

#endif
