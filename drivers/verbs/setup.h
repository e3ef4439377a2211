/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_SETUP_H
#define VERBS_SETUP_H

/* From roce-run's settings to an open device, and back. */

#include "runtime.h"

struct verbs_setup {
	const struct verbs_settings *settings;
	struct roce_dev *dev;
	struct roce_link *medium; /* the link, without the wrappers around it */
	struct roce_link *impaired; /* the wrapper that impairs it, or NULL */
	rte_be64_t guid;
	bool private_heap; /* fork() copies the EAL's memory */
	bool forked; /* so the capture file is an ancestor's */
};

/* Starts the EAL if the program has not, which pins the calling thread, and opens the device. */
int verbs_setup_open(struct verbs_setup *setup);

/* Prints the counters if they were asked for, and closes the device. */
void verbs_setup_close(struct verbs_setup *setup);

/* In a forked child, lets go of what would otherwise outlive the parent. */
void verbs_setup_forget(struct verbs_setup *setup);

static inline bool
verbs_setup_is_local(const struct verbs_setup *setup)
{
	return setup->settings->iface == NULL && setup->settings->eal == NULL;
}

/* Whether a forked child may open a device with the same settings. */
static inline bool
verbs_setup_can_repeat(const struct verbs_setup *setup)
{
	return setup->private_heap && setup->settings->nb_addresses == 0;
}

#endif
