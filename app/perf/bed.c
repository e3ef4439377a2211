/* SPDX-License-Identifier: BSD-3-Clause */
#include "bed.h"

#include <unistd.h>

#include <rte_ethdev.h>

#include <impair_option.h>
#include <roce_ethdev.h>
#include <roce_local.h>

#include "fail.h"
#include "ports.h"

/* The two ends of a link differ in `side`, so that they do not lose the same frames. */
static struct roce_dev *
open_device(struct roce_link *link, struct roce_gid_attr address, const struct network *network,
	    unsigned int side)
{
	struct roce_impair_conf impairment = network->impairment;
	struct roce_dev *dev;

	impairment.seed += side;
	if (roce_impair_is_wanted(&impairment))
		link = roce_impair_wrap(link, &impairment);
	dev = must_have(roce_dev_open(link, NULL), "open the port");
	roce_dev_set_features(dev, (network->go_back_n ? 0 : ROCE_FEATURE_SELECTIVE) |
					   (network->no_ecn ? 0 : ROCE_FEATURE_ECN));
	address.vlan_id = network->vlan;
	must(roce_gid_add(dev, &address), "use the address");
	return dev;
}

static void
open_server(struct bed *bed, struct roce_link *link, const struct roce_gid_attr *address,
	    const struct network *network)
{
	bed->server_dev = open_device(link, *address, network, 1);
	bed->server.control.impaired = roce_impair_is_wanted(&network->impairment);
	server_open(&bed->server, bed->server_dev);
}

static void
open_client_device(struct bed *bed, struct roce_link *link, const struct roce_gid_attr *address,
		   const struct network *network)
{
	bed->client_dev = open_device(link, *address, network, 0);
	bed->client.control.impaired = roce_impair_is_wanted(&network->impairment);
}

static void
open_local_links(struct roce_link *links[2])
{
	char name[ROCE_LOCAL_NAME_MAX];

	snprintf(name, sizeof(name), "perf-%d-%" PRIx64, getpid(), rte_rdtsc());
	for (int i = 0; i < 2; i++)
		links[i] = must_have(roce_local_open(&(struct roce_local_conf){ .name = name }),
				     "join a local link");
}

static void
open_links(const struct options *options, uint16_t workers, struct roce_link *links[2])
{
	struct roce_ethdev_conf conf = { .nb_workers = workers,
					 .mtu = LARGEST_PATH_MTU + MTU_OVERHEAD };
	uint16_t ports[2];

	if (options->link == LINK_RING) {
		must(roce_ethdev_ring_pair(&conf, links), "create the ring ports");
		return;
	}
	if (options->link == LINK_LOCAL) {
		open_local_links(links);
		return;
	}
	memif_pair_create(ports);
	for (int i = 0; i < 2; i++)
		links[i] = must_have(roce_ethdev_open(ports[i], &conf), "open a memif port");
	for (int i = 0; i < 2; i++)
		port_await_link(ports[i], options_timeout_ms(options));
	memif_pair_warm(ports, links[0]->pool);
}

void
bed_open_both(struct bed *bed, const struct options *options, const struct network *network)
{
	const struct control *const sides[] = { &bed->client.control, &bed->server.control };
	struct roce_gid_attr server, client;
	struct roce_link *links[2];

	must(roce_gid_parse(network->ipv6 ? "2001:db8::1" : "192.0.2.1", &server),
	     "read an address");
	must(roce_gid_parse(network->ipv6 ? "2001:db8::2" : "192.0.2.2", &client),
	     "read an address");
	open_links(options, network->workers, links);
	open_server(bed, links[0], &server, network);
	open_client_device(bed, links[1], &client, network);
	if (options->link == LINK_LOCAL) {
		roce_local_report_drops(links[0], bed->server_dev);
		roce_local_report_drops(links[1], bed->client_dev);
	}
	client_open(&bed->client, bed->client_dev, &server.gid, options_timeout_ms(options));
	crew_init(&bed->crew, sides, (union ibv_gid[]){ client.gid, server.gid },
		  options_timeout_ms(options));
	objects_init(&bed->objects, bed->client_dev);
}

void
bed_open_own_port(struct bed *bed, const struct options *options)
{
	const bool serves = options->mode == MODE_SERVER;
	struct roce_ethdev_conf conf = { 0 };
	struct roce_link *link;

	if (!rte_eth_dev_is_valid_port(options->port))
		errx(EXIT_USAGE,
		     "there is no port %u; EAL arguments such as --vdev or -a make ports",
		     (unsigned int)options->port);
	if (options->load.mtu + MTU_OVERHEAD > RTE_ETHER_MTU)
		conf.mtu = options->load.mtu + MTU_OVERHEAD;
	link = roce_ethdev_open(options->port, &conf);
	if (serves)
		open_server(bed, link, &options->address, &options->network);
	else
		open_client_device(bed, link, &options->address, &options->network);
	if (address_is_given(&options->gateway))
		must(roce_gateway_set(serves ? bed->server_dev : bed->client_dev, 0,
				      &options->gateway.gid),
		     "use the gateway");
	if (serves)
		return;
	port_await_link(options->port, options_timeout_ms(options));
	client_open(&bed->client, bed->client_dev, &options->server.gid,
		    options_timeout_ms(options));
}

void
bed_close(struct bed *bed)
{
	if (bed->client_dev != NULL)
		client_close(&bed->client);
	if (bed->server_dev != NULL)
		server_close(&bed->server);
	roce_dev_close(bed->client_dev);
	roce_dev_close(bed->server_dev);
}
