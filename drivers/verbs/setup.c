/* SPDX-License-Identifier: BSD-3-Clause */
#include <argz.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_memory.h>

#include <roce_capture.h>
#include <roce_ethdev.h>
#include <roce_iface.h>
#include <roce_local.h>

#include "common/log.h"
#include "net/address.h"
#include "setup.h"

#define QUIET_EAL "roce-run --log-level=warning "
/* The EAL logs errors if another user has made /tmp/dpdk, which it does not need here. */
#define OWN_EAL \
	"--log-level=lib.eal:critical --no-pci --no-huge -m 256 --no-shconf --%stelemetry -l %d"

/* With --no-huge the heap is a shared mapping of a memfd, where a child would meet its parent. */
static int
make_private(const struct rte_memseg_list *list __rte_unused, const struct rte_memseg *first,
	     size_t length, void *argument __rte_unused)
{
	int fd = rte_memseg_get_fd_thread_unsafe(first);

	/* Without a memfd it is private already. */
	// cppcheck-suppress leakReturnValNotUsed
	if (fd >= 0 && mmap(first->addr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
			    fd, 0) == MAP_FAILED)
		return ROCE_REFUSE(ENOMEM, "cannot remap DPDK's memory: %s", strerror(errno));
	return 0;
}

static int
start_eal(struct verbs_setup *setup)
{
	const char *arguments = setup->settings->eal;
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
		ret = asprintf(&line, QUIET_EAL OWN_EAL, setup->settings->telemetry ? "" : "no-",
			       sched_getcpu());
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
	setup->private_heap = verbs_setup_is_local(setup);
	return setup->private_heap && rte_memseg_contig_walk(make_private, NULL) != 0 ? -ENOMEM : 0;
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
	return roce_ethdev_open_with(port, NULL, &settings->port);
}

/* Gives a gateway to each address that has it for a neighbour. Returns how many, or an error. */
static int
spread_gateway(struct roce_dev *dev, const union ibv_gid *gateway)
{
	struct roce_gid_attr local;
	int users = 0;

	for (unsigned int i = 0; i < ROCE_MAX_GIDS && roce_gid_query(dev, i, &local) == 0; i++) {
		if (!roce_gid_same_family(&local.gid, gateway) || local.prefix_len == 0 ||
		    !roce_gid_on_link(&local, gateway))
			continue;
		if (roce_gateway_set(dev, i, gateway) < 0)
			return -rte_errno;
		users++;
	}
	return users;
}

static int
add_gateways(struct roce_dev *dev, const struct verbs_settings *settings)
{
	for (unsigned int i = 0; i < settings->nb_gateways; i++) {
		const union ibv_gid *gateway = &settings->gateways[i];
		int users = spread_gateway(dev, gateway);
		char text[ROCE_GID_TEXT_SIZE];

		if (users < 0)
			return users;
		if (users == 0)
			return ROCE_REFUSE(ENETUNREACH, "--gateway %s is in no address's subnet",
					   roce_gid_format(gateway, text));
	}
	return 0;
}

static int
share_addresses(struct roce_dev *dev, const char *iface)
{
	struct roce_gid_attr list[ROCE_MAX_GIDS];
	int count = roce_iface_addresses(iface, list, RTE_DIM(list));

	for (int i = 0; i < count; i++) {
		union ibv_gid gateway;

		if (roce_gid_add(dev, &list[i]) < 0)
			return -rte_errno;
		if (roce_iface_gateway(iface, &list[i].gid, &gateway) == 0 &&
		    spread_gateway(dev, &gateway) < 0)
			return -rte_errno;
	}
	return RTE_MIN(count, 0);
}

static int
add_addresses(const struct verbs_setup *setup)
{
	const struct verbs_settings *settings = setup->settings;
	int ret = 0;

	if (settings->nb_addresses == 0 && settings->iface != NULL)
		ret = share_addresses(setup->dev, settings->iface);
	else if (settings->nb_addresses == 0)
		ret = roce_gid_add(setup->dev, roce_local_gid(setup->medium));
	for (unsigned int i = 0; i < settings->nb_addresses && ret >= 0; i++)
		ret = roce_gid_add(setup->dev, &settings->addresses[i]);
	return ret < 0 ? ret : add_gateways(setup->dev, settings);
}

int
verbs_setup_open(struct verbs_setup *setup)
{
	const char *capture = setup->forked ? NULL : setup->settings->capture;
	int ret = start_eal(setup);
	struct roce_dev_attr attr;
	struct roce_link *link;

	if (ret < 0)
		return ret;
	link = setup->medium = open_medium(setup->settings);
	if (roce_impair_is_wanted(&setup->settings->impair))
		link = setup->impaired = roce_impair_wrap(link, &setup->settings->impair);
	setup->dev = roce_dev_open(capture ? roce_capture_wrap(link) : link, NULL);
	if (setup->dev == NULL)
		return -rte_errno;
	if (verbs_setup_is_local(setup))
		roce_local_report_drops(setup->medium, setup->dev);
	roce_dev_set_features(setup->dev, setup->settings->features);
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
print_counter(const struct verbs_setup *setup, const char *name, uint64_t value)
{
	if (value != 0)
		fprintf(stderr, "%s: %-24s %" PRIu64 "\n", setup->settings->name, name, value);
}

static void
print_counters(const struct verbs_setup *setup)
{
	struct roce_impair_counts faults;
	struct roce_counters counters;

	roce_dev_counters(setup->dev, &counters);
	for (enum roce_counter id = 0; id < ROCE_NB_COUNTERS; id++)
		print_counter(setup, roce_counter_name(id), counters.value[id]);
	if (setup->impaired != NULL && roce_impair_read_counts(setup->impaired, &faults) == 0) {
		print_counter(setup, "impair_lost", faults.lost);
		print_counter(setup, "impair_delayed", faults.delayed);
		print_counter(setup, "impair_reordered", faults.reordered);
		print_counter(setup, "impair_duplicated", faults.duplicated);
		print_counter(setup, "impair_corrupted", faults.corrupted);
		print_counter(setup, "impair_overflowed", faults.overflowed);
	}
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
	setup->forked = true;
	roce_capture_forget(roce_dev_link(setup->dev));
	if (verbs_setup_is_local(setup))
		roce_local_forget(setup->medium);
	else if (setup->settings->iface != NULL)
		roce_iface_forget(setup->medium);
}
