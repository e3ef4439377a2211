/* SPDX-License-Identifier: BSD-3-Clause */
#include "app_eal.h"

#include <err.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_launch.h>

#include "intr_thread.h"

struct app_args
app_args_split(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--") == 0) {
			argv[i] = argv[0];
			return (struct app_args){ i, argv, argc - i, argv + i };
		}
	}
	return (struct app_args){ 1, argv, argc, argv };
}

struct scheduling {
	int policy;
	struct sched_param param;
};

static int
schedule_thread(void *argument)
{
	const struct scheduling *how = argument;

	if (sched_setscheduler(0, how->policy, &how->param) != 0)
		warn("cannot change the scheduling policy");
	return 0;
}

/* The EAL all but spins until its own threads run, which on one real-time CPU they never would. */
static int
start(int argc, char **argv)
{
	struct scheduling own = { .policy = sched_getscheduler(0) };
	const int policy = own.policy & ~SCHED_RESET_ON_FORK;
	const bool real_time = policy == SCHED_FIFO || policy == SCHED_RR;

	sched_getparam(0, &own.param);
	if (real_time)
		schedule_thread(
			&(struct scheduling){ .policy = own.policy - policy + SCHED_OTHER });
	if (rte_eal_init(argc, argv) < 0) {
		warnx("DPDK did not start: %s", rte_strerror(rte_errno));
		return -rte_errno;
	}
	if (real_time) {
		rte_eal_mp_remote_launch(schedule_thread, &own, SKIP_MAIN);
		rte_eal_mp_wait_lcore();
		schedule_thread(&own);
	}
	return 0;
}

static int
start_embedded(char *program, unsigned int lcores, bool telemetry)
{
	char map[RTE_MAX_LCORE * sizeof("1023@1023,")];
	char *socket = telemetry ? "--telemetry" : "--no-telemetry";
	char *argv[] = {
		program, "--lcores",	map,	"--no-pci",    "--no-huge", "-m",
		"512",	 "--no-shconf", socket, "--log-level", "warning",
	};
	unsigned int lcore = 0;
	cpu_set_t allowed;
	int length = 0;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
		warn("cannot read the CPU affinity");
		return -EINVAL;
	}
	lcores = RTE_MIN(lcores, (unsigned int)RTE_MAX_LCORE);
	for (int cpu = 0; cpu < CPU_SETSIZE && lcore < lcores; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			length += sprintf(map + length, "%s%u@%d", length ? "," : "", lcore++, cpu);
	return start(RTE_DIM(argv), argv);
}

int
app_eal_start(const struct app_args *args, unsigned int lcores)
{
	if (args->eal_argc == 1)
		return start_embedded(args->argv[0], lcores, args->telemetry);
	/* Ports such as net_vhost write to a socket whose peer may be gone. */
	signal(SIGPIPE, SIG_IGN);
	return start(args->eal_argc, args->eal_argv);
}

static bool
has_memif_port(void)
{
	struct rte_eth_dev_info info;
	uint16_t port;

	RTE_ETH_FOREACH_DEV(port)
		if (rte_eth_dev_info_get(port, &info) == 0 &&
		    strcmp(info.driver_name, "net_memif") == 0)
			return true;
	return false;
}

void
app_eal_between_interrupts(void (*run)(void *argument), void *argument)
{
	if (!roce_intr_thread_run(run, argument))
		errx(EXIT_FAILURE, "cannot reach DPDK's interrupt thread");
}

static void
close_ports(void *argument __rte_unused)
{
	uint16_t port;

	RTE_ETH_FOREACH_DEV(port)
		rte_eth_dev_close(port);
}

void
app_eal_stop(void)
{
	/*
	 * rte_eal_cleanup() would unmap the heap under the interrupt thread, which still reads the
	 * handle of a memif server's socket from there. Closing the ports removes their files.
	 */
	if (has_memif_port())
		app_eal_between_interrupts(close_ports, NULL);
	else
		rte_eal_cleanup();
}
