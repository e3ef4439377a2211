/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Remembers the CPU's flags, through the linker's --wrap. Each worker asks for them as it opens,
 * and in a virtual machine each CPUID traps, which together would take longer than a short run.
 */

#include <stdbool.h>

#include <rte_common.h>
#include <rte_cpuflags.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_rte_cpu_get_flag_enabled(enum rte_cpu_flag_t flag);
int __wrap_rte_cpu_get_flag_enabled(enum rte_cpu_flag_t flag);

int
__wrap_rte_cpu_get_flag_enabled(enum rte_cpu_flag_t flag)
{
	static struct {
		bool known;
		int value;
	} flags[256];

	if (flag >= RTE_DIM(flags))
		return __real_rte_cpu_get_flag_enabled(flag);
	if (!flags[flag].known)
		flags[flag].value = __real_rte_cpu_get_flag_enabled(flag);
	flags[flag].known = true;
	return flags[flag].value;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
