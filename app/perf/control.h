/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_CONTROL_H
#define PERF_CONTROL_H

#include "end.h"
#include "frames.h"

/*
 * The client's calls and the server's answers. They travel over a UD QP with a fixed number, since
 * a DPDK port may be the only path between the two. The client repeats a call until it is answered.
 */

#define CONTROL_QP_NUM 0x7060 /* Its low bits name worker 0. */
#define CONTROL_RECVS 16
#define QPS_PER_CALL 16

enum call {
	CALL_OPEN, /* `open`, both ways. */
	CALL_CONNECT, /* `qp_nums` of the next lanes, both ways. */
	CALL_PREPARE, /* `value` is the seed. */
	CALL_COUNT, /* The answer's `value` is how many unreliable messages arrived. */
	CALL_VERIFY, /* `value` is the number of operations; the answer has `frames`. */
	CALL_CLOSE,
	CALL_GOODBYE, /* Not answered. */
};

enum verdict {
	VERDICT_DONE,
	VERDICT_REFUSED,
	VERDICT_WRONG_DATA,
};

/* On the wire each word is big-endian. */
struct message {
	uint64_t magic;
	uint64_t session;
	uint64_t sequence;
	uint64_t call;
	uint64_t verdict;
	union {
		struct {
			struct workload load;
			struct end_address address;
		} open;
		uint64_t qp_nums[QPS_PER_CALL];
		uint64_t value;
		struct frames frames;
	};
};

struct control {
	struct roce_dev *dev;
	bool impaired; /* Whether the device's link is. */
	struct roce_worker *worker;
	struct roce_cm *cm;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cq *cq;
	struct roce_qp *qp;
	struct roce_ah *ah;
	struct ibv_ah_attr path; /* To the peer. */
	struct {
		uint8_t header[ROCE_GRH_SIZE];
		struct message message;
	} inbox[CONTROL_RECVS];
};

void control_open(struct control *control, struct roce_dev *dev);
void control_close(struct control *control);
void control_set_peer(struct control *control, const struct ibv_ah_attr *path);

/* Queues a message for the peer. It may be lost. */
void control_send(struct control *control, const struct message *message);

/* Takes the next message, if there is one, with the path back to its sender. */
bool control_receive(struct control *control, struct message *message, struct ibv_ah_attr *path);

static inline struct frames
control_frames(const struct control *control)
{
	return frames_of(control->dev, control->impaired);
}

/* The largest path MTU of a device, in bytes. */
uint32_t device_path_mtu(struct roce_dev *dev);

#endif
