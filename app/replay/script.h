/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef REPLAY_SCRIPT_H
#define REPLAY_SCRIPT_H

/* What a capture tells of one host: its frames, its QPs, and the work requests it posted. */

#include <roce.h>

#include "replay/reader.h"

#define SCRIPT_MAX_BYTES (UINT32_C(1) << 30) /* of a message or a region */

struct script_frame {
	unsigned long number;
	uint64_t time;
	uint8_t *data;
	uint32_t length;
	struct roce_packet packet;
	bool inbound; /* to the host; otherwise from it */
	bool intact; /* nothing is inferred from a frame with a wrong ICRC */
	union ibv_gid peer;
	struct script_qp *qp; /* NULL if it tells nothing of one */
	struct script_frame *next; /* of the same QP */
};

struct script_qp {
	enum roce_qp_type type;
	uint32_t local_qpn, remote_qpn; /* 0 if the capture does not show it */
	uint32_t mtu;
	struct script_frame *first;
	const struct script_frame *first_sent; /* or NULL */
	/* The first packet of the first request each way, or NULL. */
	const struct script_frame *request_in, *request_out;
	size_t nb_requests;
};

struct script_request {
	const struct script_frame *first; /* its first packet */
	const struct script_frame *due; /* it was posted before this frame */
	struct roce_send_wr wr; /* without an SGE or an AH */
	uint8_t *data;
	uint32_t length;
};

struct script {
	union ibv_gid host;
	struct script_frame *frames;
	struct script_qp *qps;
	struct script_request *requests; /* in the order they were posted */
	size_t nb_frames, nb_qps, nb_requests;
	unsigned long nb_unparsed; /* RoCE frames that are too bad to be played */
};

/* `host` is an IP address, or NULL for the first receiver. Call script_free() even if it fails. */
int script_load(struct script *script, const char *path, const char *host, FILE *out);
void script_free(struct script *script);

/* For script_load(). */
int script_find_requests(struct script *script, FILE *out);

/* The host's first response to this request or a later one, or NULL. */
const struct script_frame *script_answer(const struct script_frame *request);

/* The syndrome with which the host answered this very packet; ROCE_SYNDROME_ACK if none. */
uint8_t script_syndrome(const struct script_frame *request);

/* The memory that a request names: its RETH, or the same from its AtomicETH. */
struct script_range {
	uint64_t address;
	uint32_t key, length;
};

struct script_range script_range(const struct script_frame *frame);

/* The ImmDt or IETH of a frame that has one. */
rte_be32_t script_last_word(const struct script_frame *frame);

static inline const void *
script_ext(const struct script_frame *frame)
{
	return frame->packet.bth + 1;
}

static inline uint32_t
script_psn(const struct script_frame *frame)
{
	return rte_be_to_cpu_32(frame->packet.bth->psn) & ROCE_24_BITS;
}

static inline uint32_t
script_dest_qpn(const struct script_frame *frame)
{
	return rte_be_to_cpu_32(frame->packet.bth->dest_qp) & ROCE_24_BITS;
}

/* How many PSNs `frame` is ahead of `reference`. */
static inline int32_t
script_ahead(const struct script_frame *frame, const struct script_frame *reference)
{
	return roce_psn_diff(script_psn(frame), script_psn(reference));
}

/* Whether a frame has all of `flags`. */
static inline bool
script_is(const struct script_frame *frame, unsigned int flags)
{
	return (frame->packet.flags & flags) == flags;
}

#endif
