/* SPDX-License-Identifier: BSD-3-Clause */

/* Loads a host's frames and sorts them by QP. */

#include "replay/script.h"

#include <errno.h>
#include <stdlib.h>

#include "wire/gid.h"
#include "wire/parse.h"

#define USUAL_MTU 1024
#define LEAST_MTU 256

struct loader {
	struct script *script;
	bool has_host;
	size_t room;
	FILE *out;
};

static int
keep_frame(const struct reader_frame *read, void *arg)
{
	struct loader *loader = arg;
	struct script *script = loader->script;
	union ibv_gid source, destination;
	struct script_frame frame;

	if (read->verdict != ROCE_FRAME_OK) {
		script->nb_unparsed += read->verdict != ROCE_FRAME_OTHER;
		return 0;
	}
	roce_packet_gids(&read->packet, &source, &destination);
	if (!loader->has_host)
		script->host = destination;
	loader->has_host = true;
	frame = (struct script_frame){ .number = read->number,
				       .time = read->time,
				       .length = read->length,
				       .inbound = roce_gid_equal(&destination, &script->host),
				       .intact = read->fault[0] == '\0' };
	if (!frame.inbound && !roce_gid_equal(&source, &script->host))
		return 0;
	frame.peer = frame.inbound ? source : destination;
	if (script->nb_frames == loader->room) {
		void *more = reallocarray(script->frames, 2 * loader->room + 1, sizeof(frame));

		if (more == NULL)
			return REPLAY_FAIL(loader->out, ENOMEM, "no memory for more frames");
		script->frames = more;
		loader->room = 2 * loader->room + 1;
	}
	frame.data = malloc(frame.length);
	if (frame.data == NULL)
		return REPLAY_FAIL(loader->out, ENOMEM, "no memory for frame %lu", frame.number);
	memcpy(frame.data, read->data, frame.length);
	roce_parse(frame.data, frame.length, &frame.packet);
	script->frames[script->nb_frames++] = frame;
	return 0;
}

/* All that one frame shows of its QP: a connected one's frames name only their destination. */
static struct script_qp
half_qp(struct script_frame *frame)
{
	const struct roce_deth *deth = script_ext(frame);
	struct script_qp qp = { .first = frame };

	if (script_is(frame, ROCE_F_DETH)) {
		qp.local_qpn = frame->inbound ? script_dest_qpn(frame)
					      : rte_be_to_cpu_32(deth->source_qp) & ROCE_24_BITS;
		qp.type = qp.local_qpn == ROCE_GSI_QPN ? ROCE_QPT_GSI : ROCE_QPT_UD;
		return qp;
	}
	qp.type = frame->packet.bth->opcode & ROCE_UC ? ROCE_QPT_UC : ROCE_QPT_RC;
	*(frame->inbound ? &qp.local_qpn : &qp.remote_qpn) = script_dest_qpn(frame);
	return qp;
}

static bool
same_peer(const struct script_qp *a, const struct script_qp *b)
{
	return a->type == b->type && roce_gid_equal(&a->first->peer, &b->first->peer);
}

static struct script_qp *
find_qp(const struct script *script, const struct script_qp *half)
{
	for (struct script_qp *qp = script->qps; qp < script->qps + script->nb_qps; qp++)
		if (half->local_qpn != 0
			    ? qp->local_qpn == half->local_qpn
			    : qp->remote_qpn == half->remote_qpn && same_peer(qp, half))
			return qp;
	return NULL;
}

static bool
is_half(const struct script_qp *qp)
{
	return qp->local_qpn == 0 || qp->remote_qpn == 0;
}

/* Joins the half that a response goes to with the one whose requests it most likely answers. */
static void
join_halves(struct script *script, struct script_qp *half, const struct script_frame *response)
{
	struct script_qp *best = NULL;

	for (struct script_qp *qp = script->qps; qp < script->qps + script->nb_qps; qp++) {
		if (!is_half(qp) || !same_peer(qp, half) ||
		    qp->first->inbound == response->inbound ||
		    !(qp->first->packet.flags & ROCE_F_REQUEST))
			continue;
		if (best == NULL || abs(script_ahead(response, qp->first)) <
					    abs(script_ahead(response, best->first)))
			best = qp;
	}
	if (best == NULL)
		return;
	best->local_qpn |= half->local_qpn;
	best->remote_qpn |= half->remote_qpn;
	*half = script->qps[--script->nb_qps];
}

static void
find_qps(struct script *script)
{
	for (size_t i = 0; i < script->nb_frames; i++) {
		struct script_frame *frame = &script->frames[i];
		const struct script_qp half = half_qp(frame);
		struct script_qp *qp;

		if (!frame->intact || (half.local_qpn | half.remote_qpn) == 0)
			continue;
		qp = find_qp(script, &half);
		if (qp == NULL) {
			qp = &script->qps[script->nb_qps++];
			*qp = half;
		}
		if ((frame->packet.flags & ROCE_F_RESPONSE) && is_half(qp))
			join_halves(script, qp, frame);
	}
}

/* Chains each QP's frames. It goes backwards, so what it notes last is what came first. */
static void
chain_frames(struct script *script)
{
	for (size_t i = script->nb_frames; i-- > 0;) {
		struct script_frame *frame = &script->frames[i];
		const struct script_qp half = half_qp(frame);
		struct script_qp *qp = find_qp(script, &half);

		if (!frame->intact || qp == NULL || qp->type != half.type)
			continue;
		frame->qp = qp;
		/* Until now `first` was a frame that this loop has yet to reach. */
		frame->next = qp->first->qp != NULL && qp->first != frame ? qp->first : NULL;
		qp->first = frame;
		if (!frame->inbound)
			qp->first_sent = frame;
		if ((frame->packet.flags & ROCE_F_REQUEST) && script_is(frame, ROCE_F_FIRST))
			*(frame->inbound ? &qp->request_in : &qp->request_out) = frame;
	}
}

/* Every packet but a message's last is full. */
static uint32_t
path_mtu(const struct script_qp *qp)
{
	uint32_t mtu = USUAL_MTU;

	for (const struct script_frame *frame = qp->first; frame != NULL; frame = frame->next) {
		const uint32_t length = frame->packet.length;

		if (!script_is(frame, ROCE_F_LAST) && rte_is_power_of_2(length) &&
		    length >= LEAST_MTU)
			return length;
		mtu = RTE_MAX(mtu, rte_align32pow2(length));
	}
	return mtu;
}

int
script_load(struct script *script, const char *path, const char *host, FILE *out)
{
	struct loader loader = { .script = script, .has_host = host != NULL, .out = out };
	struct roce_gid_attr parsed = { 0 };
	int status;

	*script = (struct script){ 0 };
	if (host != NULL && roce_gid_parse(host, &parsed) != 0)
		return REPLAY_FAIL(out, EINVAL, "\"%s\" is not an IP address", host);
	script->host = parsed.gid;
	status = reader_run(path, out, keep_frame, &loader);
	/* What comes before the damage is still worth playing. */
	if (status != 0 && status != -EBADMSG)
		return status;
	if (script->nb_unparsed != 0)
		fprintf(out,
			"%lu RoCE frames are malformed or cut by the snap length, and left out\n",
			script->nb_unparsed);
	if (script->nb_frames == 0)
		return REPLAY_FAIL(out, ENODATA, "%s has no RoCE frame to play%s%s", path,
				   host != NULL ? " to or from " : "", host != NULL ? host : "");
	script->qps = calloc(script->nb_frames, sizeof(*script->qps));
	if (script->qps == NULL)
		return REPLAY_FAIL(out, ENOMEM, "no memory for the QPs");
	find_qps(script);
	chain_frames(script);
	for (size_t i = 0; i < script->nb_qps; i++)
		script->qps[i].mtu = path_mtu(&script->qps[i]);
	return script_find_requests(script, out);
}

void
script_free(struct script *script)
{
	for (size_t i = 0; i < script->nb_frames; i++)
		free(script->frames[i].data);
	for (size_t i = 0; i < script->nb_requests; i++)
		free(script->requests[i].data);
	free(script->frames);
	free(script->qps);
	free(script->requests);
}

const struct script_frame *
script_answer(const struct script_frame *request)
{
	if (request->qp->first_sent == NULL || request->qp->type != ROCE_QPT_RC)
		return NULL;
	for (const struct script_frame *frame = request; frame != NULL; frame = frame->next)
		if (!frame->inbound && (frame->packet.flags & ROCE_F_RESPONSE) &&
		    script_ahead(frame, request) >= 0)
			return frame;
	return NULL;
}

uint8_t
script_syndrome(const struct script_frame *request)
{
	const struct script_frame *answer = script_answer(request);

	if (answer == NULL || !script_is(answer, ROCE_F_ACK) || script_ahead(answer, request) != 0)
		return ROCE_SYNDROME_ACK;
	return *(const uint8_t *)script_ext(answer);
}

struct script_range
script_range(const struct script_frame *frame)
{
	const struct roce_reth *reth = script_ext(frame);

	return (struct script_range){
		.address = rte_be_to_cpu_64(reth->address),
		.key = rte_be_to_cpu_32(reth->rkey),
		.length = script_is(frame, ROCE_F_ATOMIC) ? sizeof(uint64_t)
							  : rte_be_to_cpu_32(reth->length),
	};
}

rte_be32_t
script_last_word(const struct script_frame *frame)
{
	rte_be32_t word;

	memcpy(&word, frame->packet.payload - sizeof(word), sizeof(word));
	return word;
}
