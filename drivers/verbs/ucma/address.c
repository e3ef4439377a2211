/* SPDX-License-Identifier: BSD-3-Clause */
/* Binding and resolving: from the addresses that a program names to GIDs. */

#include "cm/address.h"
#include "ucma/ucma.h"

#define PATH_EXACTLY 2 /* a path record's selector */
#define NO_DEVICE_INDEX UINT32_MAX /* librdmacm then goes by the GUID */

bool
ucma_gid_from_sockaddr(const void *address, union ibv_gid *gid)
{
	const struct sockaddr_in6 *ipv6 = address;
	const struct sockaddr_in *ipv4 = address;
	sa_family_t family;

	memcpy(&family, address, sizeof(family));
	if (family == AF_INET)
		*gid = roce_gid_from_ipv4(&ipv4->sin_addr);
	else if (family == AF_INET6)
		memcpy(gid, &ipv6->sin6_addr, sizeof(*gid));
	return family == AF_INET || family == AF_INET6;
}

int
ucma_address_read(const struct sockaddr_in6 *from, struct ucma_address *address)
{
	*address = (struct ucma_address){ .family = from->sin6_family,
					  .cm.port = ntohs(from->sin6_port) };
	if (!ucma_gid_from_sockaddr(from, &address->cm.gid))
		return ROCE_REFUSE(EAFNOSUPPORT, "rdma_cm: address family %u is not IPv4 or IPv6",
				   from->sin6_family);
	address->host = ucma_is_host_address(&address->cm.gid);
	return 0;
}

static void
write_address(const struct ucma_address *address, struct sockaddr_in6 *to)
{
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(address->cm.port) };

	if (address->family == AF_INET) {
		memcpy(&ipv4.sin_addr, &address->cm.gid.raw[ROCE_GID_IPV4_OFFSET],
		       sizeof(ipv4.sin_addr));
		memcpy(to, &ipv4, sizeof(ipv4));
	} else {
		to->sin6_family = address->family;
		to->sin6_port = ipv4.sin_port;
		memcpy(&to->sin6_addr, &address->cm.gid, sizeof(to->sin6_addr));
	}
}

static int
use_gid(struct ucma_id *id, int index)
{
	struct roce_gid_attr attr;
	int error = index < 0 ? index : roce_gid_query(verbs_dev(), index, &attr);

	if (error != 0)
		return error;
	id->sgid = attr.gid;
	id->sgid_index = index;
	id->on_device = true;
	return 0;
}

static bool
names_a_gid(const struct ucma_address *address)
{
	return !address->host && !roce_cm_is_wildcard(&address->cm.gid);
}

static int
bind_to(struct ucma_id *id, const struct ucma_address *address, bool publish)
{
	int index = names_a_gid(address) ? roce_cm_gid_index(verbs_dev(), &address->cm.gid) : 0;
	char text[ROCE_GID_TEXT_SIZE];
	int error;

	if (id->state != UCMA_IDLE)
		return ROCE_REFUSE(EINVAL, "rdma_cm: the ID is bound already");
	if (index < 0)
		return ROCE_REFUSE(EADDRNOTAVAIL, "rdma_cm: %s is not an address of %s",
				   roce_gid_format(&address->cm.gid, text), verbs_settings()->name);
	id->source = *address;
	error = ucma_port_take(id, publish);
	if (error != 0) {
		id->source = (struct ucma_address){ 0 };
		return error;
	}
	id->state = UCMA_BOUND;
	return roce_cm_is_wildcard(&address->cm.gid) ? 0 : use_gid(id, index);
}

int
ucma_bind(struct ucma_id *id, const struct ucma_address *address)
{
	return bind_to(id, address, true);
}

int
ucma_bind_ip(struct ucma_call *call)
{
	struct ucma_address address;
	int error = ucma_address_read(&call->in.bind_ip.addr, &address);

	return error != 0 ? error : ucma_bind(call->id, &address);
}

/* The host's address stands for whoever has the port now, or else for this device. */
int
ucma_route(struct ucma_id *id)
{
	const struct ucma_address *destination = &id->destination;
	struct roce_gid_attr own;

	id->dgid = destination->cm.gid;
	if (destination->host && !ucma_host_find(id->space, destination->cm.port, &id->dgid)) {
		if (roce_gid_query(verbs_dev(), id->sgid_index, &own) != 0)
			return -EADDRNOTAVAIL;
		id->dgid = own.gid;
	}
	return names_a_gid(&id->source) ? 0
					: use_gid(id, roce_route_lookup(verbs_dev(), &id->dgid));
}

static int
bind_for(struct ucma_id *id, const struct sockaddr_in6 *given, sa_family_t family)
{
	struct sockaddr_in6 any = { .sin6_family = family };
	struct ucma_address source;
	int error = ucma_address_read(given->sin6_family != AF_UNSPEC ? given : &any, &source);

	return error != 0 ? error : bind_to(id, &source, false);
}

/* A neighbour that does not answer is found out on connecting. */
int
ucma_resolve_ip(struct ucma_call *call)
{
	const struct rdma_ucm_resolve_ip *in = &call->in.resolve_ip;
	struct ucma_address destination;
	struct ucma_id *id = call->id;
	int error = ucma_address_read(&in->dst_addr, &destination);

	if (error == 0 && id->state == UCMA_IDLE)
		error = bind_for(id, &in->src_addr, destination.family);
	if (error != 0)
		return error;
	if (id->state != UCMA_BOUND)
		return ROCE_REFUSE(EINVAL, "rdma_cm: the ID listens, or has a destination already");
	if (id->source.family != destination.family)
		return ROCE_REFUSE(EINVAL, "rdma_cm: source and destination differ in family");
	destination.host |= roce_cm_is_wildcard(&destination.cm.gid);
	id->destination = destination;
	error = ucma_route(id);
	if (ucma_event_add(id, error == 0 ? UCMA_EVENT_ADDR_RESOLVED : UCMA_EVENT_ADDR_ERROR,
			   error) == NULL)
		return -ENOMEM;
	if (error != 0)
		return 0;
	if (roce_cm_is_wildcard(&id->source.cm.gid)) {
		id->source.host = destination.host;
		id->source.cm.gid = destination.host ? destination.cm.gid : id->sgid;
	}
	id->state = UCMA_ADDR_RESOLVED;
	return 0;
}

int
ucma_resolve_route(struct ucma_call *call)
{
	if (call->id->state != UCMA_ADDR_RESOLVED)
		return ROCE_REFUSE(EINVAL, "rdma_cm: a route is resolved once, after the address");
	if (ucma_event_add(call->id, UCMA_EVENT_ROUTE_RESOLVED, 0) == NULL)
		return -ENOMEM;
	call->id->state = UCMA_ROUTE_RESOLVED;
	return 0;
}

static void
write_path(const struct ucma_id *id, struct ib_user_path_rec *path)
{
	struct roce_cm_info info = { 0 };
	struct ibv_port_attr port;

	roce_port_query(verbs_dev(), &port);
	if (id->native != NULL)
		roce_cm_query(id->native, &info);
	*path = (struct ib_user_path_rec){
		.flow_label = htonl(info.ah_attr.grh.flow_label),
		.reversible = 1,
		.mtu = info.terms.path_mtu != 0 ? info.terms.path_mtu : port.active_mtu,
		.pkey = htons(ROCE_DEFAULT_PKEY),
		.hop_limit = IPDEFTTL,
		.traffic_class = id->tos,
		.numb_path = 1,
		.sl = info.terms.sl,
		.mtu_selector = PATH_EXACTLY,
	};
	memcpy(path->sgid, &id->sgid, sizeof(path->sgid));
	memcpy(path->dgid, &id->dgid, sizeof(path->dgid));
}

int
ucma_query_route(struct ucma_call *call)
{
	struct rdma_ucm_query_route_resp *out = &call->out.route;
	const struct ucma_id *id = call->id;

	write_address(&id->source, &out->src_addr);
	write_address(&id->destination, &out->dst_addr);
	out->ibdev_index = NO_DEVICE_INDEX;
	if (id->on_device) {
		out->node_guid = verbs_guid();
		out->port_num = ROCE_PORT_NUM;
		out->num_paths = id->state >= UCMA_ROUTE_RESOLVED;
		write_path(id, &out->ib_route[0]);
	}
	return 0;
}
