/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue/path.h"
#include "common/log.h"
#include "wire/gid.h"

#define MAX_SERVICE_LEVEL 15

static int
check_attr(const struct ibv_ah_attr *attr)
{
	if (!attr->is_global)
		return ROCE_REFUSE(EINVAL, "is_global is not set: RoCE addresses by GID");
	if (attr->port_num != ROCE_PORT_NUM)
		return ROCE_REFUSE(EINVAL, "the address's port_num is %u, not %u", attr->port_num,
				   ROCE_PORT_NUM);
	if (attr->sl > MAX_SERVICE_LEVEL)
		return ROCE_REFUSE(EINVAL, "sl is %u, above %u", attr->sl, MAX_SERVICE_LEVEL);
	return 0;
}

static void
set_reply_addresses(struct roce_path *path, const union ibv_gid *peer, const union ibv_gid *own)
{
	size_t skip = path->template.net_type == ROCE_NET_IPV4 ? ROCE_GID_IPV4_OFFSET : 0;
	size_t size = sizeof(*peer) - skip;

	memcpy(path->reply_addresses, peer->raw + skip, size);
	memcpy(path->reply_addresses + size, own->raw + skip, size);
}

int
roce_path_set(struct roce_dev *dev, struct roce_path *path, const struct ibv_ah_attr *attr,
	      uint32_t port_label)
{
	struct roce_gid_attr source;
	struct roce_next_hop hop;
	const struct roce_template_conf conf = {
		.source = &source,
		.source_mac = &dev->link->mac,
		.attr = attr,
		.port_label = port_label,
	};
	int ret = check_attr(attr);

	if (ret == 0)
		ret = roce_next_hop_get(dev->net, attr->grh.sgid_index, &attr->grh.dgid, &hop,
					&source);
	if (ret < 0)
		return ret;
	roce_path_fini(dev, path);
	*path = (struct roce_path){ .hop = hop, .vlan_id = source.vlan_id };
	roce_template_init(&path->template, &conf);
	path->ecn_bits = ROCE_ECN_MASK << (path->template.net_type == ROCE_NET_IPV4 ? 0 : 4);
	set_reply_addresses(path, &attr->grh.dgid, &source.gid);
	return 0;
}

void
roce_path_fini(struct roce_dev *dev, struct roce_path *path)
{
	if (path->hop.mac != NULL)
		roce_next_hop_put(dev->net, &path->hop);
	path->hop = (struct roce_next_hop){ 0 };
}
