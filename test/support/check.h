/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

/* cmocka, after the headers that it needs. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Starts a test case that has no use for cmocka's state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
