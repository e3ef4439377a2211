/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The messages of IGMPv3 (RFC 3376) and MLDv2 (RFC 3810), and of the older versions that a querier
 * can ask for. Every group is joined for all sources.
 */

#include <netinet/icmp6.h>
#include <netinet/igmp.h>
#include <netinet/ip.h>

#include "net/message.h"

#define IGMP_V3_REPORT 0x22
#define MLD_V2_REPORT 143

/* What the newest queries add after the group: flags, an interval and a count of sources. */
#define NEW_QUERY_EXTRA 4
#define IGMP_V1_DELAY (10 * ROCE_SECOND)
#define OLDER_QUERIER_TIMEOUT (260 * ROCE_SECOND)

enum record_type {
	MODE_IS_EXCLUDE = 2,
	CHANGE_TO_INCLUDE = 3,
	CHANGE_TO_EXCLUDE = 4,
};

/* A new report with one record, up to its group. */
struct new_report {
	struct roce_control_header control;
	rte_be16_t reserved;
	rte_be16_t nb_records;
	uint8_t record_type;
	uint8_t aux_words;
	rte_be16_t nb_sources;
} __attribute__((packed));

/* Where IGMP and MLD differ. */
struct dialect {
	uint8_t protocol;
	uint8_t group_offset; /* in a query or an old report */
	uint8_t address_size;
	uint8_t code_offset; /* of the longest delay */
	uint8_t code_size;
	uint64_t code_unit;
	uint8_t new_report;
	uint8_t old_report;
	uint8_t old_leave;
	union ibv_gid new_routers;
	union ibv_gid old_routers;
};

static const struct dialect igmp = {
	.protocol = IPPROTO_IGMP,
	.group_offset = offsetof(struct igmp, igmp_group),
	.address_size = ROCE_IPV4_SIZE,
	.code_offset = offsetof(struct igmp, igmp_code),
	.code_size = 1,
	.code_unit = 100 * ROCE_MILLISECOND,
	.new_report = IGMP_V3_REPORT,
	.old_report = IGMP_V2_MEMBERSHIP_REPORT,
	.old_leave = IGMP_V2_LEAVE_GROUP,
	.new_routers.raw = { [10] = 0xff, 0xff, 224, 0, 0, 22 },
	.old_routers.raw = { [10] = 0xff, 0xff, 224, 0, 0, 2 },
};

static const struct dialect mld = {
	.protocol = IPPROTO_ICMPV6,
	.group_offset = offsetof(struct mld_hdr, mld_addr),
	.address_size = sizeof(union ibv_gid),
	.code_offset = offsetof(struct mld_hdr, mld_maxdelay),
	.code_size = 2,
	.code_unit = ROCE_MILLISECOND,
	.new_report = MLD_V2_REPORT,
	.old_report = MLD_LISTENER_REPORT,
	.old_leave = MLD_LISTENER_REDUCTION,
	.new_routers.raw = { 0xff, 0x02, [15] = 0x16 },
	.old_routers.raw = { 0xff, 0x02, [15] = 0x02 },
};

static const struct dialect *
dialect_of(const union ibv_gid *address)
{
	return roce_gid_is_ipv4(address) ? &igmp : &mld;
}

/* MLD comes from a link-local address: one of ours, or else the one that the MAC gives. */
static union ibv_gid
link_local_source(const struct roce_net *net, const struct roce_gid_attr *local)
{
	ROCE_FOREACH_BIT(index, roce_local_siblings(net, &local->gid, local->vlan_id))
		if (roce_gid_is_link_local(&net->gids[index].attr.gid))
			return net->gids[index].attr.gid;
	return roce_eui64_from_mac(&net->link->mac);
}

void
roce_report_send(struct roce_net *net, const struct roce_local_address *local,
		 const union ibv_gid *group, enum roce_report report, uint64_t now)
{
	static const uint8_t record_types[] = {
		[ROCE_REPORT_JOIN] = CHANGE_TO_EXCLUDE,
		[ROCE_REPORT_LEAVE] = CHANGE_TO_INCLUDE,
		[ROCE_REPORT_ANSWER] = MODE_IS_EXCLUDE,
	};
	const struct dialect *dialect = dialect_of(group);
	struct roce_gid_attr source = local->attr;
	struct roce_envelope envelope = {
		.source = &source,
		.destination = *group,
		.protocol = dialect->protocol,
		.hop_limit = 1,
		.traffic_class = IPTOS_PREC_INTERNETCONTROL,
		.router_alert = true,
		.counter = ROCE_CNT_TX_GROUP_REPORTS,
	};
	uint8_t body[sizeof(struct new_report) + sizeof(*group)] = { 0 };
	size_t offset = dialect->group_offset;

	if (now < local->first_version_until) {
		if (report == ROCE_REPORT_LEAVE) /* IGMPv1 has no such message */
			return;
		body[0] = IGMP_V1_MEMBERSHIP_REPORT;
	} else if (now >= local->second_version_until) {
		struct new_report header = { .control.type = dialect->new_report,
					     .nb_records = RTE_BE16(1),
					     .record_type = record_types[report] };

		offset = sizeof(header);
		memcpy(body, &header, offset);
		envelope.destination = dialect->new_routers;
	} else if (report == ROCE_REPORT_LEAVE) {
		body[0] = dialect->old_leave;
		envelope.destination = dialect->old_routers;
	} else {
		body[0] = dialect->old_report;
	}
	memcpy(&body[offset], &group->raw[sizeof(*group) - dialect->address_size],
	       dialect->address_size);
	if (dialect == &mld)
		source.gid = link_local_source(net, &local->attr);
	roce_send_ip(net, &envelope, body, offset + dialect->address_size);
}

/* In a new query, a code with its top bit set has three bits of exponent and then a mantissa. */
static uint64_t
max_delay(const struct dialect *dialect, const uint8_t *query, bool old)
{
	const uint8_t *field = &query[dialect->code_offset];
	uint64_t code = dialect->code_size == 1 ? field[0] : field[0] << 8 | field[1];
	unsigned int mantissa_bits = dialect->code_size * 8 - 4;
	uint64_t one = RTE_BIT64(mantissa_bits);

	if (!old && code >> (mantissa_bits + 3) != 0)
		code = (one | (code & (one - 1))) << ((code >> mantissa_bits & 7) + 3);
	return code * dialect->code_unit;
}

enum roce_counter
roce_query_input(struct roce_net *net, const struct roce_message *message)
{
	const struct dialect *dialect = dialect_of(&message->destination);
	uint32_t old_size = dialect->group_offset + dialect->address_size;
	uint32_t siblings = roce_local_siblings(net, &message->destination, message->vlan_id);
	const uint8_t *address = &message->body[dialect->group_offset];
	bool old = message->length == old_size, first_version;
	union ibv_gid group;
	uint64_t delay;

	if (!old && message->length < old_size + NEW_QUERY_EXTRA)
		return ROCE_CNT_RX_DROP_TRUNCATED;
	group = dialect == &igmp ? roce_gid_from_ipv4(address) : roce_gid_from_ipv6(address);
	if (message->hop_limit != 1 || dialect_of(&group) != dialect ||
	    roce_gid_is_unicast(&group) ||
	    (dialect == &mld && !roce_gid_is_link_local(&message->source)))
		return ROCE_CNT_RX_DROP_MALFORMED;

	delay = max_delay(dialect, message->body, old);
	first_version = old && dialect == &igmp && delay == 0;
	ROCE_FOREACH_BIT(index, siblings) {
		if (first_version)
			net->gids[index].first_version_until = message->now + OLDER_QUERIER_TIMEOUT;
		else if (old)
			net->gids[index].second_version_until =
				message->now + OLDER_QUERIER_TIMEOUT;
	}
	roce_groups_query(net, rte_bsf32(siblings), &group, first_version ? IGMP_V1_DELAY : delay,
			  message->now);
	return ROCE_CNT_RX_GROUP_QUERIES;
}
