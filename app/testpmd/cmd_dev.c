/* SPDX-License-Identifier: BSD-3-Clause */
/* Devices, their port, and contexts. */

#include <roce_capture.h>
#include <roce_ethdev.h>

#include "command.h"
#include "device.h"
#include "loop.h"
#include "memory.h"
#include "words.h"

struct open_conf {
	struct roce_ethdev_conf port;
	struct roce_ethdev_options options;
	struct roce_dev_conf dev;
};

/* clang-format off */
#define LIMIT(name, what) \
	{ #name, "most " what, NUMBER, FIELD(struct open_conf, dev.limits.name) }
#define OPEN_OPTIONS \
	{ "workers", "number of workers", NUMBER, FIELD(struct open_conf, port.nb_workers), \
	  .min = 1, .max = ROCE_MAX_WORKERS }, \
	{ "mtu", "largest IP packet", NUMBER, FIELD(struct open_conf, port.mtu) }, \
	{ "descriptors", "size of each queue", NUMBER, FIELD(struct open_conf, port.nb_desc) }, \
	{ "mbufs", "size of the mempool", NUMBER, FIELD(struct open_conf, port.nb_mbufs) }, \
	LIMIT(max_ctx, "contexts"), LIMIT(max_pd, "protection domains"), \
	LIMIT(max_mr, "regions"), LIMIT(max_mw, "windows"), LIMIT(max_ah, "address handles"), \
	LIMIT(max_cq, "CQs"), LIMIT(max_srq, "SRQs"), LIMIT(max_qp, "QPs")
/* clang-format on */

struct device_defaults device_defaults = { .features = ROCE_FEATURES_ALL };

static const struct word feature_words[] = {
	{ "selective", ROCE_FEATURE_SELECTIVE },
	{ "ecn", ROCE_FEATURE_ECN },
	{ 0 },
};

static const struct word priority_words[] = {
	{ "0", 1 << 0 }, { "1", 1 << 1 }, { "2", 1 << 2 }, { "3", 1 << 3 }, { "4", 1 << 4 },
	{ "5", 1 << 5 }, { "6", 1 << 6 }, { "7", 1 << 7 }, { 0 },
};

static const struct word port_state_words[] = {
	{ "active", IBV_PORT_ACTIVE },
	{ "down", IBV_PORT_DOWN },
	{ 0 },
};

static void
show_dev(struct object *object)
{
	const struct roce_link *link = roce_dev_link(object->handle);
	const struct device *device = OBJECT_STATE(object);
	struct roce_gid_attr gid;

	say(" mac=" RTE_ETHER_ADDR_PRT_FMT " mtu=%u workers=%u", RTE_ETHER_ADDR_BYTES(&link->mac),
	    link->mtu, device->nb_workers);
	for (unsigned int i = 0; i < ROCE_MAX_GIDS; i++)
		if (roce_gid_query(object->handle, i, &gid) == 0)
			say_gid("gid", &gid.gid);
}

static int
close_dev(struct object *object)
{
	const struct device *device = OBJECT_STATE(object);
	int result = object_destroy_within(object);

	if (device->capturing) {
		int stopped = device_stop_capture(object);

		result = result != 0 ? result : stopped;
	}
	roce_dev_close(object->handle);
	return result;
}

static bool
poll_dev(struct object *object)
{
	const struct device *device = OBJECT_STATE(object);
	struct roce_impair_counts counts;
	bool busy = false;

	for (uint16_t i = 0; i < device->nb_workers; i++)
		busy |= roce_worker_poll(roce_dev_worker(object->handle, i)) != 0;
	/* A nap would make a delayed frame later still. */
	return busy ||
	       (roce_impair_read_counts(device->impaired, &counts) == 0 && counts.held != 0);
}

const struct kind kind_dev = {
	.name = "dev",
	.noun = "a device",
	.state_size = sizeof(struct device),
	.show = show_dev,
	.destroy = close_dev,
	.step = poll_dev,
};

static int
close_ctx(struct object *object)
{
	int result = object_destroy_within(object);

	roce_ctx_close(object->handle);
	return result;
}

const struct kind kind_ctx = { .name = "ctx", .noun = "a context", .destroy = close_ctx };

/* Opens a device with a context and a domain of its own. It takes the link. */
static int
add_dev(const char *name, struct roce_link *link, const struct roce_dev_conf *conf)
{
	struct roce_link *impaired = roce_impair_wrap(link, &device_defaults.impair);
	struct roce_dev *handle = roce_dev_open(roce_capture_wrap(impaired), conf);
	struct object *dev = object_add(name, &kind_dev, NULL, handle);
	struct object *ctx, *pd = NULL;
	struct device *device;

	if (dev == NULL)
		return -rte_errno;
	device = OBJECT_STATE(dev);
	device->impaired = impaired;
	device_defaults.impair.seed++;
	roce_dev_set_features(handle, device_defaults.features);
	device->nb_workers = roce_dev_link(handle)->nb_queues;
	for (size_t i = 0; i < RTE_DIM(device->samples); i++)
		device->samples[i].time = loop_now();
	ctx = object_add("", &kind_ctx, dev, roce_ctx_open(handle));
	if (ctx != NULL)
		pd = pd_add("", ctx);
	if (pd == NULL) {
		int error = rte_errno;

		object_destroy(dev);
		return -error;
	}
	object_adopt(dev, ctx);
	object_adopt(dev, pd);
	return object_announce(dev);
}

static int
dev_open(const struct args *args)
{
	struct open_conf conf = { 0 };

	args_store(args, &conf);
	return add_dev(arg(args, "NAME")->text,
		       roce_ethdev_open_with(arg(args, "PORT")->number, &conf.port, &conf.options),
		       &conf.dev);
}

static int
dev_pair(const struct args *args)
{
	const char *first = arg(args, "A")->text, *second = arg(args, "B")->text;
	struct open_conf conf = { 0 };
	struct roce_link *links[2];
	int result;

	if (strcmp(first, second) == 0)
		return FAIL(EEXIST, "the two devices need different names");
	args_store(args, &conf);
	result = roce_ethdev_ring_pair(&conf.port, links);
	if (result != 0)
		return result;
	result = add_dev(first, links[0], &conf.dev);
	if (result != 0) {
		roce_link_close(links[1]);
		return result;
	}
	result = add_dev(second, links[1], &conf.dev);
	if (result != 0)
		object_destroy(object_find(first));
	return result;
}

static void
say_usage(const char *name, uint32_t in_use, int limit)
{
	say(" %s=%u/%d", name, in_use, limit);
}

static int
dev_query(const struct args *args)
{
	struct roce_dev_attr attr;
	const struct ibv_device_attr *verbs = &attr.verbs;

	roce_dev_query(arg_handle(args, "DEV"), &attr);
	say("node_desc=\"%s\" version=%s icrc_kernel=%s", attr.node_desc, verbs->fw_ver,
	    attr.icrc_kernel);
	say_flags("features", feature_words, roce_dev_features(arg_handle(args, "DEV")));
	say("\nnode_guid=0x%016" PRIx64 " sys_image_guid=0x%016" PRIx64 " cap_flags=0x%x\n",
	    rte_be_to_cpu_64(verbs->node_guid), rte_be_to_cpu_64(verbs->sys_image_guid),
	    verbs->device_cap_flags);
	say("max_qp_wr=%d max_sge=%d max_cqe=%d max_srq_wr=%d max_qp_rd_atom=%d max_mcast_grp=%d\n",
	    verbs->max_qp_wr, verbs->max_sge, verbs->max_cqe, verbs->max_srq_wr,
	    verbs->max_qp_rd_atom, verbs->max_mcast_grp);
	say("in use: ctx=%u", attr.in_use.max_ctx);
	say_usage("pd", attr.in_use.max_pd, verbs->max_pd);
	say_usage("mr", attr.in_use.max_mr, verbs->max_mr);
	say_usage("mw", attr.in_use.max_mw, verbs->max_mw);
	say_usage("ah", attr.in_use.max_ah, verbs->max_ah);
	say_usage("cq", attr.in_use.max_cq, verbs->max_cq);
	say_usage("srq", attr.in_use.max_srq, verbs->max_srq);
	say_usage("qp", attr.in_use.max_qp, verbs->max_qp);
	say("\n");
	return 0;
}

static int
dev_set(const struct args *args)
{
	struct roce_dev *dev = arg_handle(args, "DEV");
	int result = 0;

	if (!arg_given(args, "node_desc") && !arg_given(args, "sys_image_guid") &&
	    !arg_given(args, "features"))
		return FAIL(EINVAL, "give node_desc=, sys_image_guid= or features=");
	if (arg_given(args, "node_desc"))
		result = roce_dev_set_node_desc(dev, arg(args, "node_desc")->text);
	if (result == 0 && arg_given(args, "sys_image_guid"))
		roce_dev_set_sys_image_guid(dev,
					    rte_cpu_to_be_64(arg(args, "sys_image_guid")->number));
	if (result == 0 && arg_given(args, "features"))
		result = roce_dev_set_features(dev, arg(args, "features")->number);
	return result;
}

static int
port_query(const struct args *args)
{
	struct ibv_port_attr attr;

	roce_port_query(arg_handle(args, "DEV"), &attr);
	say("state=%s active_mtu=%s max_mtu=%s max_msg_size=%u caps=0x%x gids=%d pkeys=%u "
	    "pkey_violations=%u qkey_violations=%u\n",
	    word_name(port_state_words, attr.state), word_name(mtu_words, attr.active_mtu),
	    word_name(mtu_words, attr.max_mtu), attr.max_msg_sz, attr.port_cap_flags,
	    attr.gid_tbl_len, attr.pkey_tbl_len, attr.bad_pkey_cntr, attr.qkey_viol_cntr);
	return 0;
}

static int
port_up(const struct args *args)
{
	roce_port_set_up(arg_handle(args, "DEV"), true);
	return 0;
}

static int
port_down(const struct args *args)
{
	roce_port_set_up(arg_handle(args, "DEV"), false);
	return 0;
}

static int
port_caps(const struct args *args)
{
	roce_port_modify_caps(arg_handle(args, "DEV"), arg(args, "set")->number,
			      arg(args, "clear")->number);
	return port_query(args);
}

static int
port_pkey(const struct args *args)
{
	uint16_t pkey;
	int result = roce_pkey_query(arg_handle(args, "DEV"), arg(args, "[INDEX]")->number, &pkey);

	if (result == 0)
		say("pkey=0x%04x\n", pkey);
	return result;
}

static int
ctx_open(const struct args *args)
{
	struct object *dev = arg(args, "DEV")->object;

	return object_announce(
		object_add(arg(args, "NAME")->text, &kind_ctx, dev, roce_ctx_open(dev->handle)));
}

const struct command dev_commands[] = {
	{ "dev open", "open a device on a DPDK port", dev_open,
	  PARAMS(PARAM_NAME, { "PORT", "a DPDK port number", NUMBER, .max = UINT16_MAX },
		 { "mac", "its MAC address", MAC, FIELD(struct open_conf, port.mac) },
		 { "pfc", "priorities with flow control", FLAGS(priority_words),
		   FIELD(struct open_conf, options.pfc_priorities) },
		 OPEN_OPTIONS) },
	{ "dev pair", "open two devices that are joined in memory", dev_pair,
	  PARAMS({ "A", "what to call one", NEW_NAME }, { "B", "what to call the other", NEW_NAME },
		 OPEN_OPTIONS) },
	{ "dev query", "show a device's identity, limits and object counts", dev_query,
	  PARAMS(PARAM_DEV) },
	{ "dev set", "change a device's identity or features", dev_set,
	  PARAMS(PARAM_DEV, { "node_desc", "the node description", TEXT },
		 { "sys_image_guid", "the system image GUID", HEX },
		 { "features", "what QPs that connect from now on may use",
		   FLAGS(feature_words) }) },
	{ "port query", "show a port's state, MTU and violation counters", port_query,
	  PARAMS(PARAM_DEV) },
	{ "port down", "shut a port down", port_down, PARAMS(PARAM_DEV) },
	{ "port up", "bring a port back", port_up, PARAMS(PARAM_DEV) },
	{ "port caps", "change a port's capability mask", port_caps,
	  PARAMS(PARAM_DEV, { "set", "bits to set", HEX, .max = UINT32_MAX },
		 { "clear", "bits to clear", HEX, .max = UINT32_MAX }) },
	{ "port pkey", "show a P_Key", port_pkey,
	  PARAMS(PARAM_DEV, { "[INDEX]", "which", NUMBER, .max = UINT16_MAX, .preset = "0" }) },
	{ "ctx open", "open a context, which owns objects and gets their events", ctx_open,
	  PARAMS(PARAM_NAME, PARAM_DEV) },
	{ 0 },
};
