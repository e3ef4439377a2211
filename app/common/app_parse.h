/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef APP_PARSE_H
#define APP_PARSE_H

#include <stdint.h>

/* Both return 0, -EINVAL if the text is not wholly a number, or -ERANGE. They print nothing. */

/* A decimal number, or a hexadecimal one after "0x". */
int app_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* A number that may end in K, M or G, in either case, for 2^10, 2^20 or 2^30. */
int app_parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *value);

#endif
