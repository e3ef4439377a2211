/* SPDX-License-Identifier: BSD-3-Clause */
/* What asking for a connection and asking for a lookup have in common. */

#include <netinet/ip.h>

#include "cm/cm.h"

#define FLOW_LABEL_MASK 0xfffff

void
roce_cm_put_private(struct roce_mad *mad, unsigned int at, const void *data, uint8_t length)
{
	if (length != 0)
		memcpy(&mad->bytes[at], data, length);
}

static int
choose_source(struct roce_dev *dev, const union ibv_gid *wanted, const union ibv_gid *remote)
{
	char text[ROCE_GID_TEXT_SIZE];
	int index;

	if (roce_gid_is_multicast(remote) || roce_cm_is_wildcard(remote))
		return ROCE_REFUSE(EINVAL, "cm: %s is not the address of one host",
				   roce_gid_format(remote, text));
	if (roce_cm_is_wildcard(wanted))
		return roce_route_lookup(dev, remote);
	index = roce_cm_gid_index(dev, wanted);
	if (index < 0)
		return ROCE_REFUSE(EADDRNOTAVAIL, "cm: source %s is not on this device",
				   roce_gid_format(wanted, text));
	return index;
}

static void
put_ip_header(struct roce_mad *mad, unsigned int at, const struct roce_cm_info *info)
{
	bool ipv4 = roce_gid_is_ipv4(&info->remote.gid);
	size_t skip = ipv4 ? ROCE_GID_IPV4_OFFSET : 0;
	struct roce_cm_ip_header header = { .ip_version = (ipv4 ? 4 : 6) << 4,
					    .source_port = rte_cpu_to_be_16(info->local.port) };

	memcpy(&header.source[skip], &info->local.gid.raw[skip], sizeof(header.source) - skip);
	memcpy(&header.destination[skip], &info->remote.gid.raw[skip],
	       sizeof(header.destination) - skip);
	roce_cm_put_private(mad, at, &header, sizeof(header));
}

struct roce_cm_id *
roce_cm_start_request(struct roce_cm *cm, enum roce_cm_message message,
		      const struct roce_cm_addr *remote, const struct roce_cm_param *param)
{
	unsigned int at = message == CM_REQ ? REQ_PRIVATE_AT : SIDR_REQ_PRIVATE_AT;
	enum roce_cm_space space = message == CM_REQ ? ROCE_CM_TCP : ROCE_CM_UDP;
	struct roce_gid_attr source;
	struct roce_cm_info *info;
	struct roce_cm_id *id;
	int index;

	roce_cm_tick(cm);
	if (roce_cm_check_param(param, ROCE_MAD_SIZE - at - sizeof(struct roce_cm_ip_header)) != 0)
		return NULL;
	index = choose_source(cm->dev, &param->source.gid, &remote->gid);
	if (index < 0 || roce_gid_query(cm->dev, index, &source) != 0)
		return NULL;
	id = roce_cm_id_new(cm);
	if (id == NULL)
		return ROCE_REFUSE_NULL(ENOSPC, "cm: all %u IDs of max_ids are in use",
					cm->conf.max_ids);
	id->user = param->user;
	id->service = roce_cm_service(param->space != 0 ? param->space : space, remote->port);
	id->transaction = (uint64_t)roce_random32(&cm->random) << 32 | id->comm_id;

	info = &id->info;
	if (param->terms != NULL)
		info->terms = *param->terms;
	info->remote = *remote;
	info->local = (struct roce_cm_addr){ source.gid, param->source.port != 0
								 ? param->source.port
								 : roce_cm_random_port(cm) };
	info->ah_attr = (struct ibv_ah_attr){
		.grh = { .dgid = remote->gid,
			 .flow_label = (info->local.port * 31u + remote->port) & FLOW_LABEL_MASK,
			 .sgid_index = index,
			 .hop_limit = IPDEFTTL,
			 .traffic_class = info->terms.traffic_class },
		.sl = info->terms.sl,
		.is_global = 1,
		.port_num = ROCE_PORT_NUM,
	};
	if (roce_cm_set_path(id) != 0) {
		roce_cm_id_free(id);
		return NULL;
	}

	roce_mad_start(&id->sending.mad, message, id->transaction, id->comm_id, 0);
	roce_mad_set(&id->sending.mad, REQ_SERVICE, id->service);
	put_ip_header(&id->sending.mad, at, info);
	roce_cm_put_private(&id->sending.mad, at + sizeof(struct roce_cm_ip_header),
			    param->private_data, param->private_len);
	return id;
}
