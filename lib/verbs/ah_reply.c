/* SPDX-License-Identifier: BSD-3-Clause */
/* The address that answers a UD receive. */
#include <rte_ip.h>

#include "common/log.h"
#include "queue/object.h"
#include "wire/gid.h"

#define GRH_NEXT_HEADER_BTH 0x1b
#define REPLY_HOP_LIMIT 255

/* An IPv4 header fills the end of the prefix; IPv6's and RoCEv1's, which are alike, all of it. */
union prefix {
	struct rte_ipv6_hdr ipv6;
	struct {
		uint8_t unused[ROCE_GRH_SIZE - sizeof(struct rte_ipv4_hdr)];
		struct rte_ipv4_hdr ipv4;
	};
};

struct reply {
	struct ibv_global_route route;
	union ibv_gid own; /* where the message was sent */
	enum roce_gid_type type;
};

static int
read_prefix(const void *grh, struct reply *reply)
{
	union prefix prefix;
	uint32_t first_word;

	memcpy(&prefix, grh, sizeof(prefix));
	first_word = rte_be_to_cpu_32(prefix.ipv6.vtc_flow);
	*reply = (struct reply){ .route.hop_limit = REPLY_HOP_LIMIT, .type = ROCE_GID_V2 };
	/* This library zeroes the bytes before an IPv4 header, so the version tells them apart. */
	if (first_word >> 28 == 6) {
		memcpy(&reply->route.dgid, &prefix.ipv6.src_addr, sizeof(union ibv_gid));
		memcpy(&reply->own, &prefix.ipv6.dst_addr, sizeof(union ibv_gid));
		reply->route.traffic_class = (uint8_t)(first_word >> RTE_IPV6_HDR_TC_SHIFT);
		reply->route.flow_label = first_word & RTE_IPV6_HDR_FL_MASK;
		if (prefix.ipv6.proto == GRH_NEXT_HEADER_BTH)
			reply->type = ROCE_GID_V1;
	} else if (prefix.ipv4.version_ihl == RTE_IPV4_VHL_DEF) {
		reply->route.dgid = roce_gid_from_ipv4(&prefix.ipv4.src_addr);
		reply->own = roce_gid_from_ipv4(&prefix.ipv4.dst_addr);
		reply->route.traffic_class = prefix.ipv4.type_of_service;
	} else {
		return ROCE_REFUSE(EINVAL, "grh holds neither an IPv4 nor an IPv6 header");
	}
	return 0;
}

int
roce_ah_attr_from_wc(struct roce_dev *dev, const struct ibv_wc *wc, const void *grh,
		     struct ibv_ah_attr *attr)
{
	char text[ROCE_GID_TEXT_SIZE];
	struct reply reply;
	int index;

	if (wc->status != IBV_WC_SUCCESS || !(wc->wc_flags & IBV_WC_GRH))
		return ROCE_REFUSE(EINVAL, "wc is not that of a successful UD receive");
	if (read_prefix(grh, &reply) < 0)
		return -EINVAL;
	roce_guard_lock(&dev->guard);
	if (roce_gid_is_multicast(&reply.own))
		index = roce_net_find_gid_like(dev->net, &reply.route.dgid, wc->slid, reply.type);
	else
		index = roce_net_find_gid(dev->net, &reply.own, wc->slid, reply.type);
	roce_guard_unlock(&dev->guard);
	if (index < 0)
		return ROCE_REFUSE(ENOENT, "no GID can answer a message to %s on VLAN %u",
				   roce_gid_format(&reply.own, text), wc->slid);
	reply.route.sgid_index = index;
	*attr = (struct ibv_ah_attr){
		.grh = reply.route,
		.sl = wc->sl,
		.is_global = 1,
		.port_num = ROCE_PORT_NUM,
	};
	return 0;
}

struct roce_ah *
roce_ah_create_from_wc(struct roce_pd *pd, const struct ibv_wc *wc, const void *grh)
{
	struct ibv_ah_attr attr;

	if (roce_ah_attr_from_wc(pd->object.ctx->dev, wc, grh, &attr) < 0)
		return NULL;
	return roce_ah_create(pd, &attr);
}
