/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_WORDS_H
#define TESTPMD_WORDS_H

/* Names of values that several topics use. */

#include "args.h"

extern const struct word access_words[], mtu_words[], qp_type_words[];
extern struct word status_words[], opcode_words[], event_words[], errno_words[];

#endif
