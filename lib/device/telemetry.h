/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_DEVICE_TELEMETRY_H
#define ROCE_DEVICE_TELEMETRY_H

/* Adds the /roce/ commands to DPDK's telemetry. */
void roce_telemetry_register(void);

#endif
