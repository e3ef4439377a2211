/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_BUFFER_H
#define TESTPMD_BUFFER_H

/* Memory as commands name it: NAME[+OFFSET][:LENGTH][@KEY], or ADDRESS[:LENGTH]@KEY. */

#include <sys/uio.h>

#include "args.h"

#define MAX_BUFFERS 64

/* A number, or the name of something that has a key. */
#define KEY .parse = parse_key

int parse_key(const struct param *param, struct value *value);

/* A buffer for a work request. It may lie outside its region, so that errors can be provoked. */
int buffer_parse_keyed(const char *text, struct span *span);

/* A buffer that this process can read at `host`. */
int buffer_parse_host(const char *text, struct span *span);

/* These take buffers joined by commas, or NULL for none, and return how many there are. */
int buffer_parse_sges(const char *text, bool is_inline, struct ibv_sge sges[MAX_BUFFERS]);
int buffer_parse_pieces(const char *text, struct iovec pieces[MAX_BUFFERS]);

#endif
