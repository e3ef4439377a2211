/* SPDX-License-Identifier: BSD-3-Clause */
#include <argz.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>

#include <rte_eal.h>
#include <rte_ethdev.h>

#include <roce_capture.h>
#include <roce_ethdev.h>
#include <roce_iface.h>
#include <roce_local.h>

#include "common/log.h"
#include "setup.h"

#define QUIET_EAL "roce-run --log-level=warning "
#define OWN_EAL "--no-pci --no-huge -m 256 --no-shconf --no-telemetry -l %d"

static int
start_eal(const char *arguments)
{
	/* The EAL keeps pointers into both. */
	static char *words, **argv;
	size_t length, argc;
	char *line;
	int ret;

	if (rte_lcore_count() != 0)
		return arguments == NULL
			       ? 0
			       : ROCE_REFUSE(EALREADY,
					     "--eal: the program has started DPDK itself");
	if (arguments != NULL)
		ret = asprintf(&line, QUIET_EAL "%s", arguments);
	else
		ret = asprintf(&line, QUIET_EAL OWN_EAL, sched_getcpu());
	if (ret < 0)
		return -ENOMEM;
	ret = argz_create_sep(line, ' ', &words, &length);
	free(line);
	argc = argz_count(words, length);
	argv = ret == 0 ? calloc(argc + 1, sizeof(*argv)) : NULL;
	if (argv == NULL)
		return -ENOMEM;
	argz_extract(words, length, argv);
	if (rte_eal_init((int)argc, argv) < 0)
		return ROCE_REFUSE(ENODEV, "DPDK did not start: %s", rte_strerror(rte_errno));
	return 0;
}

static struct roce_link *
open_medium(const struct verbs_settings *settings)
{
	uint16_t port;

	if (settings->iface != NULL)
		return roce_iface_open(&(struct roce_iface_conf){
			.name = settings->iface, .share_addresses = settings->nb_addresses == 0 });
	if (settings->eal == NULL)
		return roce_local_open(
			&(struct roce_local_conf){ .name = settings->link,
						   .addresses = settings->addresses,
						   .nb_addresses = settings->nb_addresses });
	port = rte_eth_find_next(0);
	if (port == RTE_MAX_ETHPORTS)
		return ROCE_REFUSE_NULL(ENODEV, "--eal '%s' gives no port", settings->eal);
	return roce_ethdev_open(port, NULL);
}

static bool
is_ipv4(const union ibv_gid *gid)
{
	return IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)gid);
}

static bool
find_gateway(const struct verbs_settings *settings, const union ibv_gid *address,
	     union ibv_gid *gateway)
{
	for (unsigned int i = 0; i < settings->nb_gateways; i++) {
		*gateway = settings->gateways[i];
		if (is_ipv4(gateway) == is_ipv4(address))
			return true;
	}
	return settings->iface != NULL && settings->nb_addresses == 0 &&
	       roce_iface_gateway(settings->iface, address, gateway) == 0;
}

static int
add_addresses(const struct verbs_setup *setup)
{
	const struct verbs_settings *settings = setup->settings;
	const struct roce_gid_attr *list = settings->addresses;
	struct roce_gid_attr shared[ROCE_MAX_GIDS];
	int count = (int)settings->nb_addresses;

	if (count == 0 && settings->iface != NULL) {
		count = roce_iface_addresses(settings->iface, shared, RTE_DIM(shared));
		list = shared;
	} else if (count == 0) {
		count = 1;
		list = roce_local_gid(setup->medium);
	}
	for (int i = 0; i < count; i++) {
		int ret = roce_gid_add(setup->dev, &list[i]);
		union ibv_gid gateway;

		if (ret >= 0 && find_gateway(settings, &list[i].gid, &gateway))
			ret = roce_gateway_set(setup->dev, ret, &gateway);
		if (ret < 0)
			return ret;
	}
	return RTE_MIN(count, 0);
}

int
verbs_setup_open(struct verbs_setup *setup)
{
	const char *capture = setup->settings->capture;
	int ret = start_eal(setup->settings->eal);
	struct roce_dev_attr attr;

	if (ret < 0)
		return ret;
	setup->medium = open_medium(setup->settings);
	setup->dev =
		roce_dev_open(capture ? roce_capture_wrap(setup->medium) : setup->medium, NULL);
	if (setup->dev == NULL)
		return -rte_errno;
	if (capture != NULL)
		ret = roce_capture_start(roce_dev_link(setup->dev), capture);
	if (ret == 0)
		ret = add_addresses(setup);
	if (ret < 0) {
		roce_dev_close(setup->dev);
		return ret;
	}
	roce_dev_query(setup->dev, &attr);
	setup->guid = attr.verbs.node_guid;
	return 0;
}

static void
print_counters(const struct verbs_setup *setup)
{
	struct roce_counters counters;

	roce_dev_counters(setup->dev, &counters);
	for (enum roce_counter id = 0; id < ROCE_NB_COUNTERS; id++)
		if (counters.value[id] != 0)
			fprintf(stderr, "%s: %-24s %" PRIu64 "\n", setup->settings->name,
				roce_counter_name(id), counters.value[id]);
}

void
verbs_setup_close(struct verbs_setup *setup)
{
	if (setup->settings->stats)
		print_counters(setup);
	roce_dev_close(setup->dev);
}

void
verbs_setup_forget(struct verbs_setup *setup)
{
	if (verbs_setup_is_local(setup))
		roce_local_forget(setup->medium);
	else if (setup->settings->iface != NULL)
		roce_iface_forget(setup->medium);
}
