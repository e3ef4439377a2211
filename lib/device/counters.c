/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue/worker.h"

_Static_assert(ROCE_NB_COUNTERS <= ROCE_COUNTER_ROOM, "struct roce_counters is full");

static const struct {
	const char *name;
	const char *meaning;
} texts[] = {
#define COUNTER_TEXTS(id, name, meaning) { #name, meaning },
	ROCE_COUNTERS(COUNTER_TEXTS)
#undef COUNTER_TEXTS
};

static const struct {
	const char *name;
	enum roce_counter counter;
} aliases[] = {
	/* Soft-RoCE's. */
	{ "sent_pkts", ROCE_CNT_TX_FRAMES },
	{ "rcvd_pkts", ROCE_CNT_RX_FRAMES },
	{ "duplicate_request", ROCE_CNT_RX_DUPLICATE_REQUEST },
	{ "out_of_seq_request", ROCE_CNT_TX_SEQ_NAK },
	{ "rcvd_rnr_err", ROCE_CNT_RX_RNR_NAK },
	{ "send_rnr_err", ROCE_CNT_TX_RNR_NAK },
	{ "rcvd_seq_err", ROCE_CNT_RX_SEQ_NAK },
	{ "retry_exceeded_err", ROCE_CNT_RETRY_EXCEEDED },
	{ "retry_rnr_exceeded_err", ROCE_CNT_RNR_RETRY_EXCEEDED },
	/* mlx5's. */
	{ "out_of_buffer", ROCE_CNT_RX_DROP_NO_RECV },
	{ "out_of_sequence", ROCE_CNT_RX_DROP_SEQUENCE },
	{ "packet_seq_err", ROCE_CNT_RX_SEQ_NAK },
	{ "rnr_nak_retry_err", ROCE_CNT_RX_RNR_NAK },
	{ "implied_nak_seq_err", ROCE_CNT_IMPLIED_NAK },
	{ "local_ack_timeout_err", ROCE_CNT_ACK_TIMEOUT },
	{ "req_transport_retries_exceeded", ROCE_CNT_RETRY_EXCEEDED },
	{ "req_rnr_retries_exceeded", ROCE_CNT_RNR_RETRY_EXCEEDED },
	{ "rx_icrc_encapsulated", ROCE_CNT_RX_DROP_ICRC },
	{ "np_ecn_marked_roce_packets", ROCE_CNT_RX_ECN_MARKED },
	{ "np_cnp_sent", ROCE_CNT_TX_CNP },
	{ "rp_cnp_handled", ROCE_CNT_RX_CNP },
};

static void
add_counters(struct roce_counters *sum, const struct roce_worker *worker)
{
	for (unsigned int i = 0; i < ROCE_NB_COUNTERS; i++)
		sum->value[i] += __atomic_load_n(&worker->counters.value[i], __ATOMIC_RELAXED);
}

void
roce_worker_counters(const struct roce_worker *worker, struct roce_counters *counters)
{
	*counters = (struct roce_counters){ 0 };
	add_counters(counters, worker);
}

void
roce_dev_counters(const struct roce_dev *dev, struct roce_counters *counters)
{
	*counters = (struct roce_counters){ 0 };
	for (uint16_t index = 0; index < dev->nb_workers; index++)
		add_counters(counters, dev->workers[index]);
}

const char *
roce_counter_name(enum roce_counter counter)
{
	return (size_t)counter < RTE_DIM(texts) ? texts[counter].name : NULL;
}

const char *
roce_counter_meaning(enum roce_counter counter)
{
	return (size_t)counter < RTE_DIM(texts) ? texts[counter].meaning : NULL;
}

const char *
roce_counter_alias(unsigned int index, enum roce_counter *counter)
{
	if (index >= RTE_DIM(aliases))
		return NULL;
	*counter = aliases[index].counter;
	return aliases[index].name;
}

int
roce_counter_find(const char *name)
{
	for (int counter = 0; counter < ROCE_NB_COUNTERS; counter++)
		if (strcmp(texts[counter].name, name) == 0)
			return counter;
	for (size_t i = 0; i < RTE_DIM(aliases); i++)
		if (strcmp(aliases[i].name, name) == 0)
			return aliases[i].counter;
	rte_errno = ENOENT;
	return -ENOENT;
}
