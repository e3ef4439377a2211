/* SPDX-License-Identifier: BSD-3-Clause */
#include "report.h"

#include <stdarg.h>
#include <string.h>

FILE *report_stream;

static char cause[1024];

void
report_set_cause(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
}

const char *
report_take(int error)
{
	static char text[sizeof(cause) + 32];
	const char *name = strerrorname_np(-error);

	snprintf(text, sizeof(text), "%s (%s)", cause[0] != '\0' ? cause : strerror(-error),
		 name != NULL ? name : "unknown error");
	cause[0] = '\0';
	return text;
}
