/* SPDX-License-Identifier: BSD-3-Clause */
/* GIDs, gateways, neighbours and address handles. */

#include "buffer.h"
#include "command.h"
#include "cq.h"
#include "device.h"
#include "path.h"

struct ah_conf {
	struct ibv_ah_attr path;
};

static const struct word gid_type_words[] = { { "v2", ROCE_GID_V2 }, { "v1", ROCE_GID_V1 }, { 0 } };

static const struct word neighbour_words[] = {
	{ "resolving", ROCE_NEIGHBOUR_RESOLVING },
	{ "reachable", ROCE_NEIGHBOUR_REACHABLE },
	{ "static", ROCE_NEIGHBOUR_STATIC },
	{ "failed", ROCE_NEIGHBOUR_FAILED },
	{ 0 },
};

static const struct param gid_params[] = {
	PARAM_DEV,
	{ "ADDRESS", "such as 192.0.2.1/24 or 2001:db8::1/64", NETWORK },
	{ "type", "RoCE version", CHOICE(gid_type_words), FIELD(struct roce_gid_attr, type) },
	{ "vlan", "VLAN ID", NUMBER, FIELD(struct roce_gid_attr, vlan_id) },
	{ "priority_tag", "without a VLAN, send a tag of VID 0", SWITCH,
	  FIELD(struct roce_gid_attr, priority_tag) },
	{ 0 },
};

static const struct param ah_modify_params[] = {
	{ "AH", "an address handle", OBJECT(&kind_ah) },
	{ "dest", "the destination", ADDRESS, FIELD(struct ah_conf, path.grh.dgid) },
	PATH_OPTIONS(struct ah_conf, path, 0),
	{ 0 },
};

/* clang-format off */
#define PARAM_GID_INDEX { "INDEX", "the GID's index", NUMBER, .max = ROCE_MAX_GIDS - 1 }
#define PARAM_NEIGHBOUR { "ADDRESS", "the neighbour's IP address", ADDRESS }
#define PARAM_VLAN { "vlan", "its VLAN ID", NUMBER, .max = UINT16_MAX }
/* clang-format on */

static void
show_gid(struct roce_dev *dev, unsigned int index)
{
	char text[ROCE_GID_TEXT_SIZE];
	struct roce_gid_attr attr;

	if (roce_gid_query(dev, index, &attr) != 0)
		return;
	say("gid %u: %s", index, roce_gid_format(&attr.gid, text));
	if (attr.prefix_len != 0)
		say("/%u", attr.prefix_len);
	params_show(gid_params, &attr);
	say("\n");
}

static int
gid_add(const struct args *args)
{
	struct roce_gid_attr attr = arg(args, "ADDRESS")->address;
	int index;

	args_store(args, &attr);
	index = roce_gid_add(arg_handle(args, "DEV"), &attr);
	if (index < 0)
		return index;
	show_gid(arg_handle(args, "DEV"), index);
	return 0;
}

static int
gid_del(const struct args *args)
{
	return roce_gid_del(arg_handle(args, "DEV"), arg(args, "INDEX")->number);
}

static int
gid_list(const struct args *args)
{
	for (unsigned int i = 0; i < ROCE_MAX_GIDS; i++)
		show_gid(arg_handle(args, "DEV"), i);
	return 0;
}

static int
gid_gateway(const struct args *args)
{
	const struct value *router = arg(args, "[ROUTER]");

	return roce_gateway_set(arg_handle(args, "DEV"), arg(args, "INDEX")->number,
				router->text != NULL ? &router->address.gid : NULL);
}

static int
gid_route(const struct args *args)
{
	int index = roce_route_lookup(arg_handle(args, "DEV"), &arg(args, "DEST")->address.gid);

	if (index < 0)
		return index;
	show_gid(arg_handle(args, "DEV"), index);
	return 0;
}

int
device_first_gid(struct roce_dev *dev, union ibv_gid *gid)
{
	struct roce_gid_attr attr;

	for (unsigned int i = 0; i < ROCE_MAX_GIDS; i++) {
		if (roce_gid_query(dev, i, &attr) == 0) {
			*gid = attr.gid;
			return 0;
		}
	}
	return FAIL(EADDRNOTAVAIL, "%s has no address; give it one with 'gid add'",
		    object_name_of(dev));
}

static int
neighbour_add(const struct args *args)
{
	struct roce_neighbour_attr attr = {
		.address = arg(args, "ADDRESS")->address.gid,
		.vlan_id = arg(args, "vlan")->number,
		.mac = arg(args, "MAC")->mac,
	};

	return roce_neighbour_add(arg_handle(args, "DEV"), &attr);
}

static int
neighbour_del(const struct args *args)
{
	return roce_neighbour_del(arg_handle(args, "DEV"), &arg(args, "ADDRESS")->address.gid,
				  arg(args, "vlan")->number);
}

static int
neighbour_list(const struct args *args)
{
	static struct roce_neighbour_attr list[ROCE_MAX_NEIGHBOURS];
	unsigned int count = roce_neighbour_list(arg_handle(args, "DEV"), list, RTE_DIM(list));
	char text[ROCE_GID_TEXT_SIZE];

	for (unsigned int i = 0; i < count; i++)
		say("neighbour %s: mac=" RTE_ETHER_ADDR_PRT_FMT " vlan=%u state=%s\n",
		    roce_gid_format(&list[i].address, text), RTE_ETHER_ADDR_BYTES(&list[i].mac),
		    list[i].vlan_id, word_name(neighbour_words, list[i].state));
	return 0;
}

int
path_finish(struct roce_dev *dev, struct ibv_ah_attr *path, bool pick_gid)
{
	int index = pick_gid ? roce_route_lookup(dev, &path->grh.dgid) : path->grh.sgid_index;

	if (index < 0)
		return index;
	path->grh.sgid_index = index;
	path->is_global = 1;
	path->port_num = ROCE_PORT_NUM;
	return 0;
}

static void
show_ah(struct object *object)
{
	struct ah_conf conf;

	roce_ah_query(object->handle, &conf.path);
	params_show(ah_modify_params, &conf);
}

static int
destroy_ah(struct object *object)
{
	roce_ah_destroy(object->handle);
	return 0;
}

const struct kind kind_ah = {
	.name = "ah",
	.noun = "an address handle",
	.show = show_ah,
	.destroy = destroy_ah,
	.freed_with_ctx = true,
};

static int
ah_create(const struct args *args)
{
	struct ah_conf conf = { .path.grh.dgid = arg(args, "DEST")->address.gid };
	struct object *pd = arg(args, "PD")->object;
	int result;

	args_store(args, &conf);
	result = path_finish(pd->dev->handle, &conf.path, !arg_given(args, "gid"));
	if (result != 0)
		return result;
	return object_announce(object_add(arg(args, "NAME")->text, &kind_ah, pd,
					  roce_ah_create(pd->handle, &conf.path)));
}

static int
ah_modify(const struct args *args)
{
	struct object *ah = arg(args, "AH")->object;
	struct ah_conf conf;
	int result;

	roce_ah_query(ah->handle, &conf.path);
	args_store(args, &conf);
	result = path_finish(ah->dev->handle, &conf.path,
			     arg_given(args, "dest") && !arg_given(args, "gid"));
	if (result == 0)
		result = roce_ah_modify(ah->handle, &conf.path);
	return result != 0 ? result : object_announce(ah);
}

static int
ah_reply(const struct args *args)
{
	const struct cq *cq = OBJECT_STATE(arg(args, "CQ")->object);
	struct object *pd = arg(args, "PD")->object;
	struct span buffer;
	int result = buffer_parse_host(arg(args, "BUFFER")->text, &buffer);

	if (result != 0)
		return result;
	if (buffer.length < ROCE_GRH_SIZE)
		return FAIL(EINVAL, "the buffer is shorter than the %d-byte prefix", ROCE_GRH_SIZE);
	if (!(cq->last_receive.opcode & IBV_WC_RECV))
		return FAIL(ENOMSG, "no receive has been polled from that CQ");
	return object_announce(
		object_add(arg(args, "NAME")->text, &kind_ah, pd,
			   roce_ah_create_from_wc(pd->handle, &cq->last_receive, buffer.host)));
}

const struct command addr_commands[] = {
	{ "gid add", "give a device an address", gid_add, gid_params },
	{ "gid del", "undo one 'gid add'", gid_del, PARAMS(PARAM_DEV, PARAM_GID_INDEX) },
	{ "gid list", "show a device's addresses", gid_list, PARAMS(PARAM_DEV) },
	{ "gid gateway", "set or remove the router of a GID", gid_gateway,
	  PARAMS(PARAM_DEV, PARAM_GID_INDEX,
		 { "[ROUTER]", "its address; leave it out to remove it", ADDRESS }) },
	{ "gid route", "show the GID that reaches an address", gid_route,
	  PARAMS(PARAM_DEV, { "DEST", "the destination", ADDRESS }) },
	{ "neighbour add", "add a static neighbour", neighbour_add,
	  PARAMS(PARAM_DEV, PARAM_NEIGHBOUR, { "MAC", "its MAC address", MAC }, PARAM_VLAN) },
	{ "neighbour del", "forget a neighbour", neighbour_del,
	  PARAMS(PARAM_DEV, PARAM_NEIGHBOUR, PARAM_VLAN) },
	{ "neighbour list", "show a device's neighbours", neighbour_list, PARAMS(PARAM_DEV) },
	{ "ah create", "create an address handle for UD sends", ah_create,
	  PARAMS(PARAM_NAME, PARAM_PD, { "DEST", "the destination", ADDRESS },
		 PATH_OPTIONS(struct ah_conf, path, 0)) },
	{ "ah modify", "change an address handle", ah_modify, ah_modify_params },
	{ "ah reply", "create an address handle that answers the last receive polled", ah_reply,
	  PARAMS(PARAM_NAME, PARAM_PD, PARAM_CQ, { "BUFFER", "where it was received", MEMORY }) },
	{ 0 },
};
