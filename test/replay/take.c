/* SPDX-License-Identifier: BSD-3-Clause */
#include "take.h"

#include <stdlib.h>
#include <string.h>

static void *
duplicate(const void *data, size_t length)
{
	return memcpy(malloc(length + 1), data, length);
}

static void
on_received(void *arg __rte_unused, const struct script_frame *frame)
{
	assert_true(frame->intact);
}

static void
on_sent(void *arg, const struct roce_packet *sent, uint32_t frame_length)
{
	struct take *take = arg;
	struct packet *packet = &take->sent[take->nb_sent++];

	assert_true(take->nb_sent <= TAKE_MAX_FRAMES);
	assert_true(packet_read(packet, sent->frame, frame_length));
	packet->payload = duplicate(packet->payload, packet->length);
}

static void
on_completed(void *arg, const struct ibv_wc *wc, const uint8_t *data)
{
	struct take *take = arg;
	struct take_completion *completion = &take->completions[take->nb_completions++];

	assert_true(take->nb_completions <= TAKE_MAX_COMPLETIONS);
	completion->wc = *wc;
	if (wc->status == IBV_WC_SUCCESS && wc->opcode != IBV_WC_RECV_RDMA_WITH_IMM)
		completion->data = duplicate(data, wc->byte_len);
}

/* The recordings tell nothing of events. The only ones due are those of a refused request. */
static void
on_event(void *arg __rte_unused, const struct roce_event *event)
{
	assert_true(event->type == IBV_EVENT_QP_ACCESS_ERR || event->type == IBV_EVENT_QP_REQ_ERR);
}

static void
on_memory(void *arg, const struct script_range *range, const uint8_t *data)
{
	struct take *take = arg;

	assert_true(range->length <= TAKE_MAX_BYTES);
	memcpy(take->memory, data, range->length);
	take->memory_length = range->length;
	take->key = range->key;
	take->nb_regions++;
}

static void
on_counters(void *arg, const struct roce_counters *counters)
{
	((struct take *)arg)->counters = *counters;
}

struct take *
take_play(const char *path, const char *host, struct take_conf conf)
{
	static const struct player_observer observer = { on_received, on_sent,	 on_completed,
							 on_event,    on_memory, on_counters };
	struct take *take = calloc(1, sizeof(*take));
	const struct player_conf player = { &observer, take, conf.timeout ?: 18,
					    conf.rnr_retry ?: 7, conf.lost_frame };

	take->conf = conf;
	assert_int_equal(script_load(&take->script, path, host, stderr), 0);
	assert_int_equal(take->script.nb_unparsed, 0);
	assert_int_equal(player_run(&take->script, &player, stderr), 0);
	return take;
}

void
take_free(struct take *take)
{
	for (unsigned int i = 0; i < take->nb_sent; i++)
		free((void *)take->sent[i].payload);
	for (unsigned int i = 0; i < take->nb_completions; i++)
		free(take->completions[i].data);
	script_free(&take->script);
	free(take);
}

#define SAME(field)                                                                             \
	do {                                                                                    \
		if (memcmp(&ours->field, &theirs->field, sizeof(ours->field)) != 0)             \
			fail_msg("frame %lu (opcode %#x, PSN %u): " #field " differs in ours "  \
				 "(opcode %#x, PSN %u)",                                        \
				 number, theirs->opcode, theirs->psn, ours->opcode, ours->psn); \
	} while (0)

/*
 * Every field is compared but these:
 * - the IPv4 ID, and with it the header checksum and the ICRC, which must still be right;
 * - the UDP checksum, and the source port over IPv6, where rxe sends no flow label to derive it;
 * - MigReq, which we always set;
 * - AckReq before a message's last packet;
 * - the credit count of an ACK.
 */
static void
expect_same(const struct packet *ours, const struct packet *theirs, bool last, unsigned long number)
{
	assert_true(ours->intact);
	assert_true(ours->mig_req);
	SAME(opcode);
	SAME(psn);
	SAME(path.source_mac);
	SAME(path.dest_mac);
	SAME(path.has_vlan);
	SAME(path.vlan_tci);
	SAME(path.net_type);
	SAME(path.source);
	SAME(path.dest);
	SAME(path.traffic_class);
	SAME(path.hop_limit);
	SAME(path.flow_label);
	if (theirs->path.net_type == ROCE_NET_IPV4)
		SAME(path.source_port);
	SAME(solicited);
	if (last)
		SAME(ack_req);
	SAME(version);
	SAME(congestion);
	SAME(reserved);
	SAME(pkey);
	SAME(dest_qp);
	SAME(qkey);
	SAME(source_qp);
	SAME(addr);
	SAME(rkey);
	SAME(dma_length);
	SAME(swap_add);
	SAME(compare);
	if (ours->syndrome > SYNDROME_ACK || theirs->syndrome > SYNDROME_ACK)
		SAME(syndrome);
	SAME(msn);
	SAME(original);
	SAME(immediate);
	SAME(length);
	assert_memory_equal(ours->payload, theirs->payload, ours->length);
}

static bool
is_response(uint8_t opcode)
{
	return opcode >= OP_RESPONSE_FIRST && opcode <= OP_ATOMIC_ACK;
}

/* The device's next request, or response, from `*cursor` on; NULL at the end. */
static const struct packet *
next_sent(const struct take *take, unsigned int *cursor, bool response)
{
	while (*cursor < take->nb_sent) {
		const struct packet *packet = &take->sent[(*cursor)++];

		if (is_response(packet->opcode) == response && *cursor != take->conf.unseen)
			return packet;
	}
	return NULL;
}

/* Requests and responses are two streams: how they interleave is a matter of timing. */
void
take_expect_recorded_frames(const struct take *take)
{
	unsigned int cursor[2] = { 0 };

	for (size_t i = 0; i < take->script.nb_frames; i++) {
		const struct script_frame *frame = &take->script.frames[i];
		const struct packet *ours;
		struct packet theirs;
		bool response;

		if (frame->inbound)
			continue;
		assert_true(packet_read(&theirs, frame->data, frame->length));
		if (theirs.syndrome > SYNDROME_SEQUENCE && take->conf.syndrome != 0)
			theirs.syndrome = take->conf.syndrome;
		response = is_response(theirs.opcode);
		ours = next_sent(take, &cursor[response], response);
		if (ours == NULL)
			fail_msg("the device sent nothing for frame %lu", frame->number);
		else
			expect_same(ours, &theirs, script_is(frame, ROCE_F_LAST), frame->number);
	}
	for (int response = 0; response < 2; response++)
		assert_null(next_sent(take, &cursor[response], response));
}
