/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdarg.h>
#include <stdio.h>

#include "common/log.h"

#define DEFAULT_LEVEL RTE_LOG_NOTICE

static int types[ROCE_NB_LAYERS];

RTE_INIT_PRIO(register_types, LOG)
{
	static const char *const names[ROCE_NB_LAYERS] = {
		[ROCE_LAYER_OTHER] = "lib.roce",
		[ROCE_LAYER_NET] = "lib.roce.net",
		[ROCE_LAYER_MEM] = "lib.roce.mem",
		[ROCE_LAYER_TRANSPORT] = "lib.roce.transport",
		[ROCE_LAYER_VERBS] = "lib.roce.verbs",
		[ROCE_LAYER_CM] = "lib.roce.cm",
		[ROCE_LAYER_DEVICE] = "lib.roce.device",
		[ROCE_LAYER_LINK] = "lib.roce.link",
		[ROCE_LAYER_IBVERBS] = "lib.roce.ibverbs",
	};

	for (unsigned int layer = 0; layer < ROCE_NB_LAYERS; layer++) {
		int type = rte_log_register_type_and_pick_level(names[layer], DEFAULT_LEVEL);

		types[layer] = type >= 0 ? type : RTE_LOGTYPE_EAL;
	}
}

uint32_t
roce_log_type(enum roce_layer layer)
{
	return types[rte_log_get_level(types[layer]) != DEFAULT_LEVEL ? layer : ROCE_LAYER_OTHER];
}

static _Thread_local unsigned int *refusals_left;

void
roce_log_limit_refusals(unsigned int *allowance)
{
	refusals_left = allowance;
}

void
roce_log_refusal_in(enum roce_layer layer, int error, const char *format, ...)
{
	char text[256];
	va_list arguments;

	rte_errno = error;
	if (refusals_left != NULL && *refusals_left == 0)
		return;
	if (refusals_left != NULL)
		--*refusals_left;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	ROCE_LOG_IN(layer, ERR, "%s", text);
}
