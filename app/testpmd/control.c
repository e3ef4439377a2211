/* SPDX-License-Identifier: BSD-3-Clause */
#include "control.h"

#include <errno.h>
#include <stdlib.h>

#include "loop.h"
#include "path.h"

#define CONTROL_QKEY 0x7e570001 /* Its last digit is the version of the format. */
#define NB_RECEIVES 16
#define RETRY_NS (250 * NS_PER_MS)

/* Each field of a message travels as 64 bits in network order. */
/* clang-format off */
#define MESSAGE_FIELDS(X) \
	X(verb) X(flow_id) \
	X(plan.op) X(plan.type) X(plan.mtu) X(plan.size) X(plan.depth) X(plan.worker) \
	X(end.qp_num) X(end.psn) X(end.key) \
	X(error) X(tally.messages) X(tally.bad) X(tally.status)
/* clang-format on */
#define COUNT(field) +1
#define NB_FIELDS (0 MESSAGE_FIELDS(COUNT))

struct datagram {
	uint8_t prefix[ROCE_GRH_SIZE];
	rte_be64_t fields[NB_FIELDS];
};

struct control {
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cq *send_cq, *recv_cq;
	struct roce_qp *qp;
	unsigned int nb_sending;
	struct datagram received[NB_RECEIVES];
};

static void
post_receive(struct control *control, unsigned int index)
{
	struct ibv_sge sge = { (uintptr_t)&control->received[index], sizeof(struct datagram),
			       roce_pd_local_key(control->pd) };

	roce_post_recv(control->qp, &(struct roce_recv_wr){ index, &sge, 1 }, 1);
}

struct control *
control_open(struct roce_dev *dev, uint32_t qp_num)
{
	struct roce_qp_conf conf = {
		.type = ROCE_QPT_UD,
		.cap.max_inline_data = sizeof(rte_be64_t[NB_FIELDS]),
		.signal_all = true,
		.qp_num = qp_num,
	};
	struct control *control = calloc(1, sizeof(*control));

	if (control == NULL) {
		rte_errno = ENOMEM;
		return NULL;
	}
	if ((control->ctx = roce_ctx_open(dev)) == NULL ||
	    (control->pd = roce_pd_alloc(control->ctx)) == NULL ||
	    (conf.send_cq = control->send_cq = roce_cq_create(control->ctx, NULL)) == NULL ||
	    (conf.recv_cq = control->recv_cq = roce_cq_create(control->ctx, NULL)) == NULL ||
	    (control->qp = roce_qp_create(control->pd, &conf)) == NULL ||
	    roce_qp_connect(control->qp, &(struct roce_qp_peer){ .qkey = CONTROL_QKEY }) != 0) {
		control_close(control);
		return NULL;
	}
	for (unsigned int i = 0; i < NB_RECEIVES; i++)
		post_receive(control, i);
	return control;
}

void
control_close(struct control *control)
{
	if (control != NULL && control->ctx != NULL)
		roce_ctx_close(control->ctx);
	free(control);
}

static int
send_message(struct control *control, const struct ibv_ah_attr *path, uint32_t qp_num,
	     const struct control_message *message)
{
#define ENCODE(field) rte_cpu_to_be_64(message->field),
	const rte_be64_t fields[] = { MESSAGE_FIELDS(ENCODE) };
	struct roce_ah *ah = roce_ah_create(control->pd, path);
	struct roce_send_wr wr = {
		.wr_id = (uintptr_t)ah,
		.sg_list = &(struct ibv_sge){ .addr = (uintptr_t)fields, .length = sizeof(fields) },
		.num_sge = 1,
		.opcode = ROCE_WR_SEND,
		.flags = IBV_SEND_INLINE,
		.ud = { ah, qp_num, CONTROL_QKEY },
	};

	if (ah == NULL)
		return -rte_errno;
	if (roce_post_send(control->qp, &wr, 1) == 0) {
		roce_ah_destroy(ah);
		return -rte_errno;
	}
	control->nb_sending++;
	return 0;
}

static void
reap_sends(struct control *control)
{
	struct ibv_qp_attr ready = { .qp_state = IBV_QPS_RTS };
	struct ibv_wc wc;

	while (roce_cq_poll(control->send_cq, &wc, 1) == 1) {
		roce_ah_destroy((struct roce_ah *)(uintptr_t)wc.wr_id);
		control->nb_sending--;
		/* A peer that cannot be reached leaves the QP in SQE. */
		if (wc.status != IBV_WC_SUCCESS && wc.status != IBV_WC_WR_FLUSH_ERR)
			roce_qp_modify(control->qp, &ready, IBV_QP_STATE);
	}
}

/* Takes the next well-formed message, with the way back to its sender. */
static bool
receive_message(struct control *control, struct control_message *message, struct ibv_ah_attr *path,
		uint32_t *qp_num)
{
	struct ibv_wc wc;
	bool found = false;

	while (!found && roce_cq_poll(control->recv_cq, &wc, 1) == 1 &&
	       wc.status == IBV_WC_SUCCESS) {
		const struct datagram *datagram = &control->received[wc.wr_id];
		const rte_be64_t *next = datagram->fields;

#define DECODE(field) message->field = rte_be_to_cpu_64(next[0]), next++;
		MESSAGE_FIELDS(DECODE)
		*qp_num = wc.src_qp;
		found = wc.byte_len == sizeof(*datagram) &&
			roce_ah_attr_from_wc(roce_ctx_dev(control->ctx), &wc, datagram, path) == 0;
		post_receive(control, wc.wr_id);
	}
	return found;
}

bool
control_serve(struct control *control, control_answer_t *answer, void *state)
{
	struct control_message message;
	struct ibv_ah_attr path;
	uint32_t qp_num;

	reap_sends(control);
	if (!receive_message(control, &message, &path, &qp_num))
		return false;
	answer(state, &path.grh.dgid, &message);
	/* If this fails, the peer asks again. */
	send_message(control, &path, qp_num, &message);
	return true;
}

bool
control_is_idle(const struct control *control)
{
	return control->nb_sending == 0;
}

struct question {
	struct control *control;
	struct control_message *message;
};

static bool
is_answered(void *state)
{
	struct question *question = state;
	struct control_message reply;
	struct ibv_ah_attr path;
	uint32_t qp_num;

	reap_sends(question->control);
	if (!receive_message(question->control, &reply, &path, &qp_num) ||
	    reply.flow_id != question->message->flow_id)
		return false;
	*question->message = reply;
	return true;
}

int
control_ask(struct roce_dev *dev, const union ibv_gid *peer, struct control_message *message,
	    uint64_t timeout_ns)
{
	struct question question = { control_open(dev, 0), message };
	struct ibv_ah_attr path = { .grh.dgid = *peer };
	uint64_t start = loop_now();
	int result;

	if (question.control == NULL)
		return -rte_errno;
	result = path_finish(dev, &path, true);
	if (result == 0) {
		do {
			result = send_message(question.control, &path, CONTROL_QPN, message);
			if (result == 0)
				result = loop_until(is_answered, &question,
						    RTE_MIN(timeout_ns, (uint64_t)RETRY_NS));
		} while (result == -ETIMEDOUT && loop_now() - start < timeout_ns);
	}
	control_close(question.control);
	return result;
}
