/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/template.h"

#include <netinet/ip.h>

#include "wire/gid.h"
#include "wire/icrc_kernel.h"

#define SOURCE_PORT_BASE 0xc000
#define SOURCE_PORT_BITS 14

uint32_t
roce_flow_label(uint32_t local_qpn, uint32_t remote_qpn)
{
	uint64_t product = (uint64_t)local_qpn * remote_qpn;

	product ^= product >> 20;
	product ^= product >> 40;
	return product & RTE_IPV6_HDR_FL_MASK;
}

/* Each put_ function returns the end of what it wrote. */
static uint8_t *
put(uint8_t *at, const void *header, size_t size)
{
	memcpy(at, header, size);
	return at + size;
}

static uint8_t *
put_ethernet(uint8_t *at, const struct roce_template_conf *conf, enum roce_net_type type)
{
	static const rte_be16_t ether_types[] = {
		[ROCE_NET_IPV4] = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		[ROCE_NET_IPV6] = RTE_BE16(RTE_ETHER_TYPE_IPV6),
		[ROCE_NET_V1] = RTE_BE16(ROCE_ETHER_TYPE_V1),
	};
	const uint16_t tci =
		(conf->attr->sl & 7) << ROCE_VLAN_PRIORITY_SHIFT | conf->source->vlan_id;
	const rte_be16_t tag[] = { RTE_BE16(RTE_ETHER_TYPE_VLAN), rte_cpu_to_be_16(tci) };

	at = put(at + RTE_ETHER_ADDR_LEN, conf->source_mac, RTE_ETHER_ADDR_LEN);
	if (conf->source->vlan_id != 0 || conf->source->priority_tag)
		at = put(at, tag, sizeof(tag));
	return put(at, &ether_types[type], sizeof(ether_types[type]));
}

static uint8_t
hop_limit(const struct ibv_global_route *route)
{
	return route->hop_limit != 0 ? route->hop_limit : IPDEFTTL;
}

static uint8_t *
put_ipv4(uint8_t *at, const struct roce_template_conf *conf)
{
	const struct ibv_global_route *route = &conf->attr->grh;
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.fragment_offset = RTE_BE16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = hop_limit(route),
		.next_proto_id = IPPROTO_UDP,
	};

	memcpy(&ip.src_addr, &conf->source->gid.raw[ROCE_GID_IPV4_OFFSET], sizeof(ip.src_addr));
	memcpy(&ip.dst_addr, &route->dgid.raw[ROCE_GID_IPV4_OFFSET], sizeof(ip.dst_addr));
	return put(at, &ip, sizeof(ip));
}

/* A GRH has the layout of an IPv6 header. */
static uint8_t *
put_ipv6(uint8_t *at, const struct roce_template_conf *conf, uint8_t next_header)
{
	const struct ibv_global_route *route = &conf->attr->grh;
	struct rte_ipv6_hdr ip = {
		.vtc_flow = rte_cpu_to_be_32(6u << 28 | (route->flow_label & RTE_IPV6_HDR_FL_MASK)),
		.proto = next_header,
		.hop_limits = hop_limit(route),
	};

	memcpy(&ip.src_addr, &conf->source->gid, sizeof(ip.src_addr));
	memcpy(&ip.dst_addr, &route->dgid, sizeof(ip.dst_addr));
	return put(at, &ip, sizeof(ip));
}

static uint8_t *
put_udp(uint8_t *at, const struct roce_template_conf *conf)
{
	uint32_t label = conf->attr->grh.flow_label & RTE_IPV6_HDR_FL_MASK;
	struct rte_udp_hdr udp = { .dst_port = RTE_BE16(ROCE_UDP_PORT) };

	if (label == 0)
		label = conf->port_label & RTE_IPV6_HDR_FL_MASK;
	/* The base's bits cover those of the label that the XOR has folded down. */
	udp.src_port = rte_cpu_to_be_16(SOURCE_PORT_BASE | (label ^ label >> SOURCE_PORT_BITS));
	return put(at, &udp, sizeof(udp));
}

static enum roce_net_type
net_type_of(const struct roce_gid_attr *source)
{
	if (source->type == ROCE_GID_V1)
		return ROCE_NET_V1;
	return roce_gid_is_ipv4(&source->gid) ? ROCE_NET_IPV4 : ROCE_NET_IPV6;
}

/* The CRC register where `before_bth` starts, and the ones that replace a UDP checksum of 0. */
static uint32_t
icrc_seed(const uint8_t *net, uint32_t length, enum roce_net_type type)
{
	uint32_t ones;

	memcpy(&ones, &roce_icrc_masks[type][ROCE_ICRC_PREFIX + length], sizeof(ones));
	return rte_cpu_to_le_32(~roce_icrc_of_headers(net, length, type)) ^ ones;
}

void
roce_template_set_traffic_class(struct roce_template *template, uint8_t traffic_class)
{
	uint8_t *net = &template->bytes[template->net_offset];

	if (template->net_type == ROCE_NET_IPV4) {
		net[offsetof(struct rte_ipv4_hdr, type_of_service)] = traffic_class;
		template->ipv4_sum =
			rte_be_to_cpu_16(rte_raw_cksum(net, sizeof(struct rte_ipv4_hdr)));
	} else {
		net[0] = (net[0] & 0xf0) | traffic_class >> 4;
		net[1] = (net[1] & 0x0f) | (uint8_t)(traffic_class << 4);
	}
}

void
roce_template_init(struct roce_template *template, const struct roce_template_conf *conf)
{
	const enum roce_net_type type = net_type_of(conf->source);
	uint8_t frame[sizeof(template->bytes) + sizeof(template->before_bth)] = { 0 };
	uint8_t *net = put_ethernet(frame, conf, type);
	uint8_t *bth, *before_bth;

	if (type == ROCE_NET_IPV4)
		bth = put_udp(put_ipv4(net, conf), conf);
	else if (type == ROCE_NET_IPV6)
		bth = put_udp(put_ipv6(net, conf, IPPROTO_UDP), conf);
	else
		bth = put_ipv6(net, conf, ROCE_GRH_NEXT_HEADER);
	before_bth = bth - sizeof(template->before_bth);

	*template = (struct roce_template){
		.icrc_seed = icrc_seed(net, before_bth - net, type),
		.net_offset = net - frame,
		.bth_offset = bth - frame,
		.net_type = type,
	};
	memcpy(template->bytes, frame, before_bth - frame);
	memcpy(&template->before_bth, before_bth, sizeof(template->before_bth));
	roce_template_set_traffic_class(template, conf->attr->grh.traffic_class);
}
