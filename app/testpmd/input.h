/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_INPUT_H
#define TESTPMD_INPUT_H

/* Where commands come from. Devices are polled while any of these waits for input. */

/* Runs a file, or stdin for "-", up to its first failure, which it reports and returns. */
int script_run(const char *path);

/* Runs the prompt on the terminal until `quit`, Ctrl-D or SIGTERM. Failures do not end it. */
int prompt_run(void);

#endif
