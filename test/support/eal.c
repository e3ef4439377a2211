/* SPDX-License-Identifier: BSD-3-Clause */
#include <err.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>

#include <rte_common.h>
#include <rte_eal.h>
#include <rte_errno.h>

#include "support/eal.h"

void
test_eal_init(void)
{
	static bool started;
	static char lcores[32];
	static char *arguments[] = { "test",	       "--no-pci",
				     "--no-huge",      "--no-shconf",
				     "--no-telemetry", "--log-level=lib.eal:error",
				     "-m512",	       lcores };
	cpu_set_t cpus;

	if (started)
		return;
	started = true;
	snprintf(lcores, sizeof(lcores), "--lcores=0@%d", sched_getcpu());
	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
		err(1, "cannot read the CPU affinity");
	if (rte_eal_init(RTE_DIM(arguments), arguments) < 0)
		errx(1, "DPDK did not start: %s", rte_strerror(rte_errno));
	/* The EAL pins its caller, and a test's threads would all inherit that one CPU. */
	if (sched_setaffinity(0, sizeof(cpus), &cpus) != 0)
		err(1, "cannot restore the CPU affinity");
}
