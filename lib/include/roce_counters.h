/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COUNTERS_H
#define ROCE_COUNTERS_H

/**
 * @file
 * Counters. Every dropped frame moves one whose name starts with `rx_drop_` or `tx_drop_`.
 */

#include <roce_common.h>

ROCE_API_BEGIN

/** Every counter, as X(ID, name, meaning). */
#define ROCE_COUNTERS(X)                                                                         \
	X(RX_FRAMES, rx_frames, "frames received from the link")                                 \
	X(RX_BYTES, rx_bytes, "their bytes")                                                     \
	X(TX_FRAMES, tx_frames, "frames given to the link")                                      \
	X(TX_BYTES, tx_bytes, "their bytes")                                                     \
	X(RX_HANDED_OFF, rx_handed_off, "frames passed to the worker that owns their QP")        \
	X(TX_LOOPBACK, tx_loopback, "frames to this device, which skip the link")                \
	X(RX_CNP, rx_cnp, "congestion notifications")                                            \
	X(RX_DUPLICATE_REQUEST, rx_duplicate_request, "requests that had been executed already") \
	X(RX_SEQ_NAK, rx_seq_nak, "sequence NAKs received")                                      \
	X(RX_RNR_NAK, rx_rnr_nak, "RNR NAKs received")                                           \
	X(RX_ERROR_NAK, rx_error_nak, "fatal NAKs received")                                     \
	X(TX_SEQ_NAK, tx_seq_nak, "sequence NAKs sent")                                          \
	X(TX_RNR_NAK, tx_rnr_nak, "RNR NAKs sent")                                               \
	X(TX_ERROR_NAK, tx_error_nak, "fatal NAKs sent")                                         \
	X(TX_RESENT, tx_resent, "request frames sent again")                                     \
	X(IMPLIED_NAK, implied_nak, "responses that showed an earlier one to be lost")           \
	X(ACK_TIMEOUT, ack_timeout, "ACK timeouts")                                              \
	X(RETRY_EXCEEDED, retry_exceeded, "requests that used up their retries")                 \
	X(RNR_RETRY_EXCEEDED, rnr_retry_exceeded, "requests that used up their RNR retries")     \
	X(UNREACHABLE, unreachable, "requests whose neighbour did not answer")                   \
	X(CQ_OVERFLOW, cq_overflow, "completions lost to a full CQ")                             \
	X(TX_NO_MBUF, tx_no_mbuf, "times that sending waited for the mempool")                   \
	X(TX_LINK_FULL, tx_link_full, "times that sending waited for the link")                  \
	X(RX_NEIGHBOUR, rx_neighbour, "ARP and ND messages received")                            \
	X(TX_NEIGHBOUR, tx_neighbour, "ARP and ND messages sent")                                \
	X(NEIGHBOUR_FAILED, neighbour_failed, "neighbours that did not answer")                  \
	X(RX_ECHO, rx_echo, "pings accepted")                                                    \
	X(ECHO_REPLIES, echo_replies, "pings answered")                                          \
	X(RX_GROUP_QUERIES, rx_group_queries, "IGMP and MLD queries received")                   \
	X(TX_GROUP_REPORTS, tx_group_reports, "IGMP and MLD reports sent")                       \
	X(RX_DROP_NOT_OURS, rx_drop_not_ours, "another protocol, address or VLAN")               \
	X(RX_DROP_TRUNCATED, rx_drop_truncated, "shorter than its headers say")                  \
	X(RX_DROP_MALFORMED, rx_drop_malformed, "a bad length, version or checksum")             \
	X(RX_DROP_OPCODE, rx_drop_opcode, "an opcode that is unknown or not for this QP type")   \
	X(RX_DROP_ICRC, rx_drop_icrc, "a wrong ICRC")                                            \
	X(RX_DROP_NO_QP, rx_drop_no_qp, "no such QP, management class or group")                 \
	X(RX_DROP_QP_STATE, rx_drop_qp_state, "the QP's state does not admit it")                \
	X(RX_DROP_WRONG_PEER, rx_drop_wrong_peer, "not on the connected QP's path")              \
	X(RX_DROP_PKEY, rx_drop_pkey, "a wrong P_Key")                                           \
	X(RX_DROP_QKEY, rx_drop_qkey, "a wrong Q_Key")                                           \
	X(RX_DROP_SEQUENCE, rx_drop_sequence, "it follows a lost frame")                         \
	X(RX_DROP_STALE, rx_drop_stale, "a response or repeat that nothing waits for")           \
	X(RX_DROP_NO_RECV, rx_drop_no_recv, "no receive was posted")                             \
	X(RX_DROP_INVALID, rx_drop_invalid, "a request with a bad length, order or alignment")   \
	X(RX_DROP_ACCESS, rx_drop_access, "a key, range or right that was refused")              \
	X(RX_DROP_ECHO_RATE, rx_drop_echo_rate, "a ping beyond the rate limit")                  \
	X(RX_DROP_HANDOFF_FULL, rx_drop_handoff_full, "its worker is too far behind")            \
	X(RX_DROP_PORT_DOWN, rx_drop_port_down, "the port is shut down")                         \
	X(TX_DROP_PORT_DOWN, tx_drop_port_down, "the port or the link is down")                  \
	X(TX_DROP_LINK_STUCK, tx_drop_link_stuck, "the link took nothing for half a second")     \
	X(TX_DROP_CONTROL, tx_drop_control, "no room for an ARP, ND, echo or group message")     \
	X(RX_ECN_MARKED, rx_ecn_marked, "frames that a switch marked as congested")              \
	X(TX_CNP, tx_cnp, "congestion notifications sent")                                       \
	X(WINDOW_CUT, window_cut, "times that loss shrank a QP's window")                        \
	X(TAIL_PROBE, tail_probe, "silences that were probed before the ACK timeout")            \
	X(RX_HELD, rx_held, "frames kept until a lost one came")                                 \
	X(RX_RECOVERY, rx_recovery, "selective recovery messages received")                      \
	X(TX_RECOVERY, tx_recovery, "selective recovery messages sent")                          \
	X(TX_RESENT_RESPONSE, tx_resent_response, "READ and atomic response frames sent again")  \
	X(TX_DROP_NO_PEER, tx_drop_no_peer, "no member of the local link has that MAC address")  \
	X(TX_DROP_SLOW_PEER, tx_drop_slow_peer, "its ring on the local link stayed full")        \
	X(TX_DROP_NO_MEMORY, tx_drop_no_memory, "the local link's ring could not grow")          \
	X(TX_DROP_BAD_LENGTH, tx_drop_bad_length, "too long or too short for the local link")    \
	X(TX_MBUF_COPIED, tx_mbuf_copied, "posted mbufs that cannot be sent without a copy")     \
	X(RX_MBUF_COPIED, rx_mbuf_copied, "messages that were copied into a posted mbuf")

/** Indexes into struct roce_counters: ROCE_CNT_ and an ID from ROCE_COUNTERS. */
enum roce_counter {
/** @cond */
#define ROCE_COUNTER_ID(id, name, meaning) ROCE_CNT_##id,
	ROCE_COUNTERS(ROCE_COUNTER_ID)
#undef ROCE_COUNTER_ID
	/** @endcond */
	ROCE_NB_COUNTERS /**< How many there are. */
};

#define ROCE_COUNTER_ROOM 128 /**< Lets counters be added without a change of size. */

/** Counts since the device was opened. */
struct roce_counters {
	uint64_t value[ROCE_COUNTER_ROOM]; /**< By enum roce_counter. */
};

/** Reads the sum over all workers. */
void roce_dev_counters(const struct roce_dev *dev, struct roce_counters *counters);

/** Reads one worker's. Any thread may call. */
void roce_worker_counters(const struct roce_worker *worker, struct roce_counters *counters);

/** A counter's name, such as "rx_frames"; NULL past the last one. */
const char *roce_counter_name(enum roce_counter counter);

/** What a counter counts, in a few words; NULL past the last one. */
const char *roce_counter_meaning(enum roce_counter counter);

/**
 * Lists the names that `rdma statistic` gives to the same counts on Soft-RoCE and mlx5.
 *
 * @param index From 0.
 * @param counter Set to the counter that the name stands for.
 * @return A name such as "sent_pkts"; NULL past the last one.
 */
const char *roce_counter_alias(unsigned int index, enum roce_counter *counter);

/** The counter with that name or alias, or -ENOENT with no log line. */
int roce_counter_find(const char *name);

ROCE_API_END

#endif
