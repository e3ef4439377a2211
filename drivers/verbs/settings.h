/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_SETTINGS_H
#define VERBS_SETTINGS_H

/* roce-run's options, which reach the program, and its children, through the environment. */

#include <impair_option.h>
#include <roce_addr.h>
#include <roce_ethdev.h>

enum verbs_option {
	VERBS_OPT_LINK,
	VERBS_OPT_IFACE,
	VERBS_OPT_EAL,
	VERBS_OPT_IP,
	VERBS_OPT_GATEWAY,
	VERBS_OPT_VLAN,
	VERBS_OPT_PFC,
	VERBS_OPT_RX_INTERRUPTS,
	VERBS_OPT_NAME,
	VERBS_OPT_CAPTURE,
	VERBS_OPT_STATS,
	VERBS_OPT_TELEMETRY,
	VERBS_OPT_POLL_CORE,
	VERBS_OPT_GO_BACK_N,
	VERBS_OPT_NO_ECN,
	VERBS_OPT_IMPAIR, /* the first of them */
	VERBS_NB_OPTIONS = VERBS_OPT_IMPAIR + ROCE_IMPAIR_NB_OPTIONS
};

struct verbs_option_info {
	const char *name;
	const char *argument; /* NULL for a flag */
	const char *help;
	bool repeats; /* its values are joined by commas */
};

extern const struct verbs_option_info verbs_options[VERBS_NB_OPTIONS];

struct verbs_variable {
	char name[32];
};

/* The environment variable of an option: ROCE_RUN_POLL_CORE for --poll-core. */
struct verbs_variable verbs_variable_of(enum verbs_option option);

#define VERBS_MAX_GATEWAYS 2 /* IPv4 and IPv6 */

/* With neither `iface` nor `eal`, the device is on the local link. */
struct verbs_settings {
	const char *name; /* of the device */
	const char *link; /* this and the next three are NULL if not given */
	const char *iface;
	const char *eal;
	const char *capture;
	struct roce_gid_attr addresses[ROCE_MAX_GIDS];
	union ibv_gid gateways[VERBS_MAX_GATEWAYS];
	unsigned int nb_addresses;
	unsigned int nb_gateways;
	int poll_core; /* or -1 */
	bool stats;
	bool telemetry;
	struct roce_ethdev_options port;
	unsigned int features;
	struct roce_impair_conf impair;
};

/* Reads and checks the environment. Returns 0, or a negative errno after saying why. */
int verbs_settings_read(struct verbs_settings *settings);

#endif
