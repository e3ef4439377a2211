/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a burst of frames apart: for other workers, for the host, and alone or in trains for QPs.
 */

#include "device/receive.h"
#include "device/admit.h"
#include "transport/outbox.h"
#include "transport/train.h"
#include "wire/parse.h"

static const enum roce_counter drop_for_verdict[] = {
	[ROCE_FRAME_TRUNCATED] = ROCE_CNT_RX_DROP_TRUNCATED,
	[ROCE_FRAME_MALFORMED] = ROCE_CNT_RX_DROP_MALFORMED,
	[ROCE_FRAME_OPCODE] = ROCE_CNT_RX_DROP_OPCODE,
};

static __rte_noinline void
deliver_to_net(struct roce_worker *worker, const struct rte_mbuf *frame)
{
	roce_worker_lock(worker);
	roce_net_input(worker->dev->net, frame, worker->now);
	roce_worker_unlock(worker);
}

/* What does not fit is longer than any RoCE packet, and so is Ethernet trailer or not RoCE. */
static __rte_noinline const uint8_t *
join_segments(struct roce_worker *worker, const struct rte_mbuf *frame, uint32_t *length)
{
	roce_worker_finish_copy(worker);
	*length = RTE_MIN(frame->pkt_len, (uint32_t)sizeof(worker->rx_scratch));
	return rte_pktmbuf_read(frame, 0, *length, worker->rx_scratch);
}

static __rte_always_inline bool
is_same_size(const struct rte_mbuf *frame, const struct rte_mbuf *leader)
{
	return frame->pkt_len == leader->pkt_len && frame->nb_segs == 1;
}

/* The tag that the port has taken out, as struct roce_packet has it, or 0. */
static __rte_always_inline uint32_t
stripped_vlan(const struct rte_mbuf *frame)
{
	return unlikely(frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED)
		       ? ROCE_TAGGED | frame->vlan_tci
		       : 0;
}

/* A quick guess at whether a train follows. A large payload is better copied as it is checked. */
static __rte_always_inline bool
has_follower(const struct roce_packet *packet, struct rte_mbuf *const *frames, uint32_t count)
{
	return count > 1 && packet->length < ROCE_LARGE_PAYLOAD && frames[0]->nb_segs == 1 &&
	       is_same_size(frames[1], frames[0]) &&
	       memcmp(packet->bth,
		      rte_pktmbuf_mtod_offset(frames[1], const uint8_t *,
					      (const uint8_t *)packet->bth - packet->frame),
		      offsetof(struct roce_bth, psn)) == 0;
}

/*
 * Executes the first frame, which has been admitted, and those after it with the same headers and a
 * right ICRC, which would be. Returns how many that makes.
 */
static __rte_noinline uint32_t
receive_train(struct roce_qp *qp, const struct roce_packet *packet, struct rte_mbuf **frames,
	      uint32_t count)
{
	struct roce_worker *worker = qp->worker;
	const uint32_t vlan = stripped_vlan(frames[0]);
	const uint8_t *bytes[ROCE_BURST];
	struct roce_train train = { packet, bytes, frames, 0 };
	uint32_t alike, taken;

	bytes[0] = packet->frame;
	for (alike = 1; alike < count; alike++) {
		const struct rte_mbuf *frame = frames[alike];

		if (alike + ROCE_PREFETCH_AHEAD < count)
			roce_prefetch_headers(worker, frames[alike + ROCE_PREFETCH_AHEAD]);
		if (!is_same_size(frame, frames[0]) || stripped_vlan(frame) != vlan)
			break;
		bytes[alike] = rte_pktmbuf_mtod(frame, const uint8_t *);
	}
	train.count = 1 + worker->kernel.check_train(packet, &bytes[1], alike - 1);
	if (packet->flags & ROCE_F_DETH)
		taken = roce_datagram_receive_train(qp, &train);
	else if (packet->flags & ROCE_F_REQUEST)
		taken = roce_responder_receive_train(qp, &train);
	else
		taken = roce_completer_receive_train(qp, &train);
	return likely(taken == train.count) ? taken : roce_train_receive_rest(qp, &train, taken);
}

/*
 * Deals with the first frame and perhaps more, and returns how many. Returns 0 if it is another
 * worker's, and then addresses it to that one. A receive may swap an mbuf for its own.
 */
static __rte_always_inline uint32_t
receive_frames(struct roce_worker *worker, struct rte_mbuf **frames, uint32_t count,
	       bool may_hand_off)
{
	struct rte_mbuf *frame = frames[0];
	const uint8_t *bytes = rte_pktmbuf_mtod(frame, const uint8_t *);
	uint32_t length = frame->data_len;
	struct roce_packet packet;
	enum roce_verdict verdict;
	enum roce_counter drop;
	struct roce_qp *qp;

	if (unlikely(frame->nb_segs != 1)) {
		uint32_t joined;

		bytes = join_segments(worker, frame, &joined);
		length = joined;
	}
	verdict = likely(bytes != NULL) ? roce_parse(bytes, length, &packet) : ROCE_FRAME_TRUNCATED;
	if (may_hand_off && verdict <= ROCE_FRAME_OTHER) {
		uint32_t owner = verdict == ROCE_FRAME_OK
					 ? roce_qp_owner(worker, roce_packet_dest_qp(&packet))
					 : 0;

		if (owner != worker->index) {
			roce_handoff_address(worker->dev, frame, owner);
			return 0;
		}
	}
	if (unlikely(verdict == ROCE_FRAME_OTHER)) {
		deliver_to_net(worker, frame);
		return 1;
	}
	if (unlikely(verdict != ROCE_FRAME_OK)) {
		roce_worker_count(worker, drop_for_verdict[verdict]);
		return 1;
	}
	if (unlikely(stripped_vlan(frame) != 0))
		packet.vlan = stripped_vlan(frame);
	qp = roce_qp_find(worker, roce_packet_dest_qp(&packet));
	worker->frame = frame;
	drop = roce_admit(worker, qp, &packet, frame);
	if (likely(drop == ROCE_LEADS)) {
		if (has_follower(&packet, frames, count))
			return receive_train(qp, &packet, frames, count);
		roce_transport_receive(qp, &packet);
	} else if (drop != ROCE_ADMITTED) {
		roce_worker_count(worker, drop);
	}
	frames[0] = worker->frame;
	return 1;
}

static __rte_noinline void
hand_off(struct roce_worker *worker, struct rte_mbuf **frames, uint32_t count)
{
	for (uint32_t done = 0; done < count;) {
		uint32_t sent = roce_handoff_send(worker->dev, &frames[done], count - done,
						  ROCE_HANDOFF_SIZE);

		roce_count_add(&worker->counters, ROCE_CNT_RX_HANDED_OFF, sent);
		done += sent;
		if (done < count) {
			roce_worker_count(worker, ROCE_CNT_RX_DROP_HANDOFF_FULL);
			rte_pktmbuf_free(frames[done++]);
		}
	}
}

static __rte_always_inline void
prefetch_payload(const struct rte_mbuf *frame)
{
	const char *data = rte_pktmbuf_mtod(frame, const char *);

	if (frame->data_len >= ROCE_LARGE_PAYLOAD)
		for (uint32_t at = 0; at < frame->data_len + RTE_CACHE_LINE_SIZE - 1u;
		     at += RTE_CACHE_LINE_SIZE)
			rte_prefetch0(data + at);
}

/* rte_pktmbuf_free_bulk() would fetch each mbuf's second cache line, which nothing else reads. */
static __rte_always_inline void
free_frames(struct rte_mbuf **frames, uint32_t count)
{
	struct rte_mempool *pool = count != 0 ? frames[0]->pool : NULL;
	uint32_t plain = 0;

	while (plain < count && frames[plain]->nb_segs == 1 && RTE_MBUF_DIRECT(frames[plain]) &&
	       rte_mbuf_refcnt_read(frames[plain]) == 1 && frames[plain]->pool == pool)
		plain++;
	if (likely(plain != 0))
		rte_mempool_put_bulk(pool, (void **)frames, plain);
	if (unlikely(plain != count))
		rte_pktmbuf_free_bulk(&frames[plain], count - plain);
}

void
roce_receive_burst(struct roce_worker *worker, struct rte_mbuf **frames, uint32_t count,
		   bool from_link)
{
	bool may_hand_off = from_link && worker->worker_bits != 0;
	struct rte_mbuf *others[ROCE_BURST];
	uint32_t nb_others = 0;
	uint64_t bytes = 0;

	for (uint32_t i = 0, taken; i < count; i += taken) {
		uint64_t length = frames[i]->pkt_len;

		if (i + ROCE_PREFETCH_AHEAD < count)
			roce_prefetch_headers(worker, frames[i + ROCE_PREFETCH_AHEAD]);
		if (i + 1 < count)
			prefetch_payload(frames[i + 1]);
		taken = receive_frames(worker, &frames[i], count - i, may_hand_off);
		if (unlikely(taken == 0)) {
			others[nb_others++] = frames[i];
			frames[i] = NULL;
			taken = 1;
		}
		bytes += taken * length;
	}
	roce_worker_finish_copy(worker);
	if (likely(nb_others == 0)) {
		free_frames(frames, count);
	} else {
		rte_pktmbuf_free_bulk(frames, count);
		hand_off(worker, others, nb_others);
	}
	if (from_link) {
		roce_count_add(&worker->counters, ROCE_CNT_RX_FRAMES, count);
		roce_count_add(&worker->counters, ROCE_CNT_RX_BYTES, bytes);
	}
}
