/* SPDX-License-Identifier: BSD-3-Clause */
/* Answers to ping (RFC 792, RFC 4443). */

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "net/message.h"

/* A thousand replies a second, in bursts of up to fifty. */
#define ECHO_COST ROCE_MILLISECOND
#define ECHO_BURST 50

static bool
take_credit(struct roce_net *net, uint64_t now)
{
	uint64_t full_at = RTE_MAX(net->echo_credit_at, now) + ECHO_COST;

	if (full_at - now > ECHO_BURST * ECHO_COST)
		return false;
	net->echo_credit_at = full_at;
	return true;
}

enum roce_counter
roce_echo_input(struct roce_net *net, const struct roce_message *message)
{
	/* The reply goes back to the MAC that the request came from, so it needs no neighbour. */
	struct roce_envelope envelope = {
		.source = roce_local_find(net, &message->destination, message->vlan_id),
		.destination = message->source,
		.mac = &message->source_mac,
		.protocol = message->protocol,
		.hop_limit = IPDEFTTL,
		.traffic_class = message->traffic_class & ~IPTOS_ECN_MASK,
		.counter = ROCE_CNT_ECHO_REPLIES,
	};
	uint8_t *reply;

	if (envelope.source == NULL)
		return ROCE_CNT_RX_DROP_NOT_OURS;
	if (!roce_gid_is_unicast(&message->source))
		return ROCE_CNT_RX_DROP_MALFORMED;
	if (!take_credit(net, message->now))
		return ROCE_CNT_RX_DROP_ECHO_RATE;

	reply = memcpy(roce_send_buffer(net), message->body, message->length);
	reply[0] = message->protocol == IPPROTO_ICMP ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY;
	roce_send_ip(net, &envelope, reply, message->length);
	return ROCE_CNT_RX_ECHO;
}
