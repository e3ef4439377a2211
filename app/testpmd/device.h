/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_DEVICE_H
#define TESTPMD_DEVICE_H

#include <roce_impair.h>

#include "object.h"

/* What the command line asks of every device that is opened. */
struct device_defaults {
	struct roce_impair_conf impair; /* Its seed goes up by one for each. */
	unsigned int features;
};

extern struct device_defaults device_defaults;

/* The state of a device object. */
struct device {
	uint16_t nb_workers;
	bool capturing;
	struct roce_link *impaired; /* The link inside the capture. */
	/* What `counters show` last saw, for rates: of each worker, and then of the device. */
	struct counter_sample {
		uint64_t time;
		struct roce_counters counters;
	} samples[ROCE_MAX_WORKERS + 1];
	struct counter_sample watched; /* the same for `counters watch` */
};

/* Ends a device's capture and says how many frames it holds. */
int device_stop_capture(struct object *dev);

/* The address that stands for a device: its GID of the lowest index. */
int device_first_gid(struct roce_dev *dev, union ibv_gid *gid);

#endif
