/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef APP_EAL_H
#define APP_EAL_H

#include <stdbool.h>

/* A command line, cut at "--" as testpmd's is. Both halves start with the program's name. */
struct app_args {
	int eal_argc; /* 1 if the user gave no EAL arguments. */
	char **eal_argv;
	int argc;
	char **argv;
	bool telemetry; /* Set by the app, to have it even without EAL arguments. */
};

/* Without a "--", every argument is the app's. It reuses the strings and the array of `argv`. */
struct app_args app_args_split(int argc, char **argv);

/*
 * Starts the EAL with the user's arguments. With none it needs no root, hugepages or files, probes
 * no PCI device, and puts `lcores` lcores on the first CPUs of the affinity mask; if there are
 * fewer CPUs, there are fewer lcores. Returns 0, or a negative errno after saying why.
 */
int app_eal_start(const struct app_args *args, unsigned int lcores);

/*
 * Runs a function on DPDK's interrupt thread and waits for it. That thread tears a memif port down,
 * unlocked, when its peer leaves, so it is the only one that can stop or close such a port safely.
 */
void app_eal_between_interrupts(void (*run)(void *argument), void *argument);

/* Releases the ports, which must be stopped, and as much of the EAL as can safely go. */
void app_eal_stop(void);

#endif
