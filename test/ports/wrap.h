/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_WRAP_H
#define TEST_WRAP_H

/* Declares mock_NAME(), which the linker's --wrap puts in place of NAME(), and real_NAME(). */
#define WRAP(name)                                             \
	__typeof__(name) mock_##name __asm__("__wrap_" #name); \
	__typeof__(name) real_##name __asm__("__real_" #name)

#endif
