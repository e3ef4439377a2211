/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_SUPPORT_EAL_H
#define TEST_SUPPORT_EAL_H

/*
 * Starts DPDK with 512 MB and no hugepages, PCI devices or shared files, or ends the program.
 * Later calls do nothing. The caller is the main lcore, and is not pinned to a CPU.
 */
void test_eal_init(void);

#endif
