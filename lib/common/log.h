/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_LOG_H
#define ROCE_COMMON_LOG_H

#include <errno.h>

#include <rte_common.h>
#include <rte_errno.h>
#include <rte_log.h>

enum roce_layer {
	ROCE_LAYER_OTHER,
	ROCE_LAYER_NET,
	ROCE_LAYER_MEM,
	ROCE_LAYER_TRANSPORT,
	ROCE_LAYER_VERBS,
	ROCE_LAYER_CM,
	ROCE_LAYER_DEVICE,
	ROCE_LAYER_LINK,
	ROCE_LAYER_IBVERBS,
	ROCE_NB_LAYERS
};

/* The layer of the source being compiled, from its folder. It folds to a constant. */
static inline enum roce_layer
roce_this_layer(void)
{
#define IN(folder) (__builtin_strstr(__BASE_FILE__, folder) != NULL)
	if (IN("lib/net/"))
		return ROCE_LAYER_NET;
	if (IN("lib/mem/"))
		return ROCE_LAYER_MEM;
	if (IN("lib/transport/"))
		return ROCE_LAYER_TRANSPORT;
	if (IN("lib/verbs/") || IN("lib/queue/"))
		return ROCE_LAYER_VERBS;
	if (IN("lib/cm/"))
		return ROCE_LAYER_CM;
	if (IN("lib/device/"))
		return ROCE_LAYER_DEVICE;
	if (IN("drivers/verbs/"))
		return ROCE_LAYER_IBVERBS;
	return IN("drivers/") ? ROCE_LAYER_LINK : ROCE_LAYER_OTHER;
#undef IN
}

/* The layer's own log type if its level has been changed, or else `lib.roce`. */
uint32_t roce_log_type(enum roce_layer layer);

#define ROCE_LOG_IN(layer, level, format, ...) \
	rte_log(RTE_LOG_##level, roce_log_type(layer), "ROCE: " format "\n", ##__VA_ARGS__)
#define ROCE_LOG(...) ROCE_LOG_IN(roce_this_layer(), __VA_ARGS__)

/* Until it is given NULL, each refusal on this thread is logged only if it can count this down. */
void roce_log_limit_refusals(unsigned int *allowance);

void roce_log_refusal_in(enum roce_layer layer, int error, const char *format, ...)
	__rte_cold __rte_format_printf(3, 4);
#define roce_log_refusal(...) roce_log_refusal_in(roce_this_layer(), __VA_ARGS__)

/* Refuses a call: logs why, sets rte_errno and yields the negative errno. */
#define ROCE_REFUSE(error, ...) (roce_log_refusal(error, __VA_ARGS__), -(error))

/* The same for a call that returns a pointer. */
#define ROCE_REFUSE_NULL(error, ...) (roce_log_refusal(error, __VA_ARGS__), NULL)

#endif
