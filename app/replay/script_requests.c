/* SPDX-License-Identifier: BSD-3-Clause */

/* Works out the work requests behind the request packets that a host sent. */

#include <errno.h>
#include <stdlib.h>

#include "replay/script.h"

static int
compare(intptr_t a, intptr_t b)
{
	return (a > b) - (a < b);
}

/* Only RC resends packets, so only there can the order of PSNs differ from the file's. */
static int
by_psn(const void *left, const void *right)
{
	const struct script_frame *a = *(struct script_frame *const *)left;
	const struct script_frame *b = *(struct script_frame *const *)right;
	const struct script_frame *origin = a->qp->request_out;
	int order = compare(script_ahead(a, origin), script_ahead(b, origin));

	return order != 0 && a->qp->type == ROCE_QPT_RC ? order : compare(a->number, b->number);
}

static int
by_due_frame(const void *left, const void *right)
{
	const struct script_request *a = left, *b = right;
	int order = compare(a->due->number, b->due->number);

	return order != 0 ? order : script_ahead(a->first, b->first);
}

/* `last` is the last packet that the capture has of the message. */
static struct roce_send_wr
work_request(const struct script_frame *first, const struct script_frame *last)
{
	const struct roce_atomic_eth *atomic = script_ext(first);
	const struct roce_deth *deth = script_ext(first);
	const bool immediate = script_is(last, ROCE_F_IMM);
	struct roce_send_wr wr = { .flags = IBV_SEND_SIGNALED };

	if (last->packet.bth->flags & ROCE_BTH_SOLICITED)
		wr.flags |= IBV_SEND_SOLICITED;
	if (immediate)
		wr.imm_data = script_last_word(last);
	if (script_is(first, ROCE_F_DETH)) {
		wr.ud.qp_num = script_dest_qpn(first);
		wr.ud.qkey = rte_be_to_cpu_32(deth->qkey);
	} else if (!script_is(first, ROCE_F_SEND)) {
		wr.remote.addr = script_range(first).address;
		wr.remote.rkey = script_range(first).key;
	}

	if (script_is(last, ROCE_F_IETH)) {
		wr.opcode = ROCE_WR_SEND_INV;
		wr.invalidate_rkey = rte_be_to_cpu_32(script_last_word(last));
	} else if (script_is(first, ROCE_F_SEND)) {
		wr.opcode = immediate ? ROCE_WR_SEND_IMM : ROCE_WR_SEND;
	} else if (script_is(first, ROCE_F_WRITE)) {
		wr.opcode = immediate ? ROCE_WR_WRITE_IMM : ROCE_WR_WRITE;
	} else if (script_is(first, ROCE_F_READ)) {
		wr.opcode = ROCE_WR_READ;
	} else if (first->packet.bth->opcode == ROCE_OP_FETCH_ADD) {
		wr.opcode = ROCE_WR_FETCH_ADD;
		wr.remote.compare_add = rte_be_to_cpu_64(atomic->swap_add);
	} else {
		wr.opcode = ROCE_WR_CMP_SWAP;
		wr.remote.compare_add = rte_be_to_cpu_64(atomic->compare);
		wr.remote.swap = rte_be_to_cpu_64(atomic->swap_add);
	}
	return wr;
}

static uint64_t
offset_in_message(const struct script_frame *packet, const struct script_frame *first)
{
	return (uint64_t)script_ahead(packet, first) * first->qp->mtu;
}

/* Makes a request of a message's packets. Bytes of packets that the capture lacks are zeros. */
static int
add_request(struct script *script, struct script_frame *const *packets, size_t count, FILE *out)
{
	const struct script_frame *first = packets[0], *last = packets[count - 1];
	struct script_request *request = &script->requests[script->nb_requests];
	uint64_t length = offset_in_message(last, first) + last->packet.length;

	if (first->packet.flags & (ROCE_F_RETH | ROCE_F_ATOMIC) && first->qp->type == ROCE_QPT_RC)
		length = script_range(first).length;
	if (length > SCRIPT_MAX_BYTES)
		return REPLAY_FAIL(out, EFBIG, "frame %lu starts a message of more than 1 GiB",
				   first->number);
	*request = (struct script_request){ .first = first,
					    .due = first,
					    .wr = work_request(first, last),
					    .data = calloc(1, length + 1),
					    .length = length };
	if (request->data == NULL)
		return REPLAY_FAIL(out, ENOMEM, "no memory for frame %lu's message", first->number);
	for (size_t i = 0; i < count; i++) {
		const struct roce_packet *packet = &packets[i]->packet;
		const uint64_t offset = offset_in_message(packets[i], first);

		if (offset + packet->length <= length)
			memcpy(request->data + offset, packet->payload, packet->length);
	}
	script->nb_requests++;
	first->qp->nb_requests++;
	return 0;
}

/* How many of the packets belong to the message that the first one starts. */
static size_t
message_size(struct script_frame *const *packets, size_t count)
{
	size_t size = 1;

	while (size < count && !script_is(packets[size - 1], ROCE_F_LAST) &&
	       script_ahead(packets[size], packets[0]) >= 0 &&
	       (!script_is(packets[size], ROCE_F_FIRST) ||
		script_ahead(packets[size], packets[0]) == 0))
		size++;
	return size;
}

/* Whether a packet is one that an earlier request sent again. A READ may be asked from within. */
static bool
repeats(const struct script_frame *packet, const struct script_request *request)
{
	return packet->qp->type == ROCE_QPT_RC &&
	       offset_in_message(packet, request->first) < RTE_MAX(request->length, 1u);
}

/* `packets` has room for all frames. */
static int
find_qp_requests(struct script *script, const struct script_qp *qp, struct script_frame **packets,
		 FILE *out)
{
	struct script_request *requests = script->requests + script->nb_requests;
	size_t count = 0;

	for (struct script_frame *frame = qp->first; frame != NULL; frame = frame->next)
		if (!frame->inbound && (frame->packet.flags & ROCE_F_REQUEST) &&
		    (qp->type != ROCE_QPT_RC || script_ahead(frame, qp->request_out) >= 0))
			packets[count++] = frame;
	qsort(packets, count, sizeof(*packets), by_psn);
	for (size_t i = 0; i < count; i++) {
		int status;

		if (!script_is(packets[i], ROCE_F_FIRST) ||
		    (qp->nb_requests != 0 && repeats(packets[i], &requests[qp->nb_requests - 1])))
			continue;
		status =
			add_request(script, packets + i, message_size(packets + i, count - i), out);
		if (status != 0)
			return status;
	}
	/* A request whose first packet was lost on the way shows up after those that follow it. */
	for (size_t i = qp->nb_requests; i-- > 1;)
		requests[i - 1].due = RTE_MIN(requests[i - 1].due, requests[i].due);
	return 0;
}

int
script_find_requests(struct script *script, FILE *out)
{
	struct script_frame **packets = calloc(script->nb_frames, sizeof(*packets));
	int status = 0;

	script->requests = calloc(script->nb_frames, sizeof(*script->requests));
	if (packets == NULL || script->requests == NULL)
		status = REPLAY_FAIL(out, ENOMEM, "no memory for the work requests");
	for (size_t i = 0; status == 0 && i < script->nb_qps; i++)
		if (script->qps[i].request_out != NULL)
			status = find_qp_requests(script, &script->qps[i], packets, out);
	if (status == 0)
		qsort(script->requests, script->nb_requests, sizeof(*script->requests),
		      by_due_frame);
	free(packets);
	return status;
}
