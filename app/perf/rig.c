/* SPDX-License-Identifier: BSD-3-Clause */
#include "rig.h"

#include <unistd.h>

#include <rte_ethdev.h>

#include <roce_ethdev.h>
#include <roce_local.h>

#include "fail.h"
#include "ports.h"
#include "raw.h"

#define LARGEST_PATH_MTU 4096

static struct roce_dev *
open_device(struct roce_link *link, struct roce_gid_attr address, uint16_t vlan)
{
	struct roce_dev *dev = must_have(roce_dev_open(link, NULL), "open the port");

	address.vlan_id = vlan;
	must(roce_gid_add(dev, &address), "use the address");
	return dev;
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
open_links(const struct options *options, struct roce_link *links[2])
{
	struct roce_ethdev_conf conf = { .mtu = LARGEST_PATH_MTU + MTU_OVERHEAD };
	uint16_t ports[2];

	if (options->link == LINK_RING) {
		must(roce_ethdev_ring_pair(&conf, links), "create the ring ports");
		return;
	}
	if (options->link == LINK_LOCAL) {
		open_local_links(links);
		return;
	}
	memif_pair_create("rdma", ports);
	for (int i = 0; i < 2; i++)
		links[i] = must_have(roce_ethdev_open(ports[i], &conf), "open a memif port");
	for (int i = 0; i < 2; i++)
		port_await_link(ports[i], options_timeout_ms(options));
}

static void
open_both_ends(struct rig *rig)
{
	const struct options *options = rig->options;
	struct roce_gid_attr server, client;
	struct roce_link *links[2];

	must(roce_gid_parse(options->ipv6 ? "2001:db8::1" : "192.0.2.1", &server),
	     "read an address");
	must(roce_gid_parse(options->ipv6 ? "2001:db8::2" : "192.0.2.2", &client),
	     "read an address");
	open_links(options, links);
	rig->server_dev = open_device(links[0], server, options->vlan);
	rig->client_dev = open_device(links[1], client, options->vlan);
	server_open(&rig->server, rig->server_dev);
	client_open(&rig->client, rig->client_dev, &server.gid, options_timeout_ms(options));
}

static struct roce_dev *
open_own_port(const struct options *options)
{
	struct roce_ethdev_conf conf = { 0 };
	struct roce_dev *dev;

	if (!rte_eth_dev_is_valid_port(options->port))
		errx(EXIT_USAGE,
		     "there is no port %u; EAL arguments such as --vdev or -a make ports",
		     (unsigned int)options->port);
	if (options->load.mtu + MTU_OVERHEAD > RTE_ETHER_MTU)
		conf.mtu = options->load.mtu + MTU_OVERHEAD;
	dev = open_device(roce_ethdev_open(options->port, &conf), options->address, options->vlan);
	if (address_is_given(&options->gateway))
		must(roce_gateway_set(dev, 0, &options->gateway.gid), "use the gateway");
	return dev;
}

void
rig_open(struct rig *rig, const struct options *options)
{
	rig->options = options;
	rig->cores = 1;
	if (options->mode == MODE_SERVER) {
		rig->server_dev = open_own_port(options);
		server_open(&rig->server, rig->server_dev);
	} else if (options->mode == MODE_CLIENT) {
		rig->client_dev = open_own_port(options);
		port_await_link(options->port, options_timeout_ms(options));
		client_open(&rig->client, rig->client_dev, &options->server.gid,
			    options_timeout_ms(options));
	} else if (options->cores > rte_lcore_count()) {
		errx(EXIT_USAGE, "--cores 2 needs two CPUs, and this process has one");
	} else {
		rig->cores = options->cores != 0 ? options->cores : RTE_MIN(rte_lcore_count(), 2U);
	}
	partner_start(rig->cores);
}

void
rig_close(struct rig *rig)
{
	partner_stop();
	if (rig->options->mode == MODE_CLIENT)
		client_say_goodbye(&rig->client);
	if (rig->raw != NULL)
		raw_destroy(rig->raw);
	if (rig->client_dev != NULL)
		client_close(&rig->client);
	if (rig->server_dev != NULL)
		server_close(&rig->server);
	roce_dev_close(rig->client_dev);
	roce_dev_close(rig->server_dev);
}

struct workload
rig_resolve(const struct rig *rig, struct workload load)
{
	bool own_port = rig->options->mode == MODE_CLIENT;
	const char *problem = workload_resolve(&load, own_port ? device_path_mtu(rig->client_dev)
							       : LARGEST_PATH_MTU);

	if (problem != NULL)
		errx(EXIT_USAGE, "%s", problem);
	return load;
}

struct engine *
rig_engine(struct rig *rig, const struct workload *load)
{
	if (load->op == OP_RAW) {
		if (rig->raw == NULL)
			rig->raw = raw_create(rig->options->link, options_timeout_ms(rig->options));
		return rig->raw;
	}
	if (rig->client_dev == NULL)
		open_both_ends(rig);
	if (rig->server_dev != NULL)
		partner_assign((struct job){ server_step, &rig->server });
	return &rig->client.engine;
}
