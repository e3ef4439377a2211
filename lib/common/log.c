/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdarg.h>
#include <stdio.h>

#include "common/log.h"

RTE_LOG_REGISTER(roce_logtype, lib.roce, NOTICE)

static _Thread_local unsigned int *refusals_left;

void
roce_log_limit_refusals(unsigned int *allowance)
{
	refusals_left = allowance;
}

void
roce_log_refusal(int error, const char *format, ...)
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
	ROCE_LOG(ERR, "%s", text);
}
