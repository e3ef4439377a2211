/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdarg.h>
#include <stdio.h>

#include "common/log.h"

RTE_LOG_REGISTER(roce_logtype, lib.roce, NOTICE)

void
roce_log_refusal(int error, const char *format, ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	ROCE_LOG(ERR, "%s", text);
	rte_errno = error;
}
