/* SPDX-License-Identifier: BSD-3-Clause */
#include "control.h"

#include "connections.h"
#include "fail.h"

#define MAGIC UINT64_C(0x726f636570657202) /* Its last byte is the version. */
#define SEND_ID UINT64_MAX

static void
swap_to_or_from_wire(struct message *message)
{
	uint64_t words[sizeof(*message) / sizeof(uint64_t)];

	memcpy(words, message, sizeof(words));
	for (size_t i = 0; i < RTE_DIM(words); i++)
		words[i] = rte_cpu_to_be_64(words[i]);
	memcpy(message, words, sizeof(words));
}

static void
post_inbox(struct control *control, uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)&control->inbox[index], sizeof(control->inbox[index]),
			       roce_pd_local_key(control->pd) };

	if (roce_post_recv(control->qp, &(struct roce_recv_wr){ index, &sge, 1 }, 1) != 1)
		FAIL("cannot post a control receive: %s", rte_strerror(rte_errno));
}

static void
create_qp(struct control *control)
{
	struct roce_qp_conf conf = {
		.type = ROCE_QPT_UD,
		.send_cq = control->cq,
		.cap = { .max_send_wr = CONTROL_RECVS,
			 .max_recv_wr = CONTROL_RECVS,
			 .max_inline_data = sizeof(struct message) },
		.signal_all = true,
		.qp_num = CONTROL_QP_NUM,
	};

	control->qp = must_have(roce_qp_create(control->pd, &conf), "create the control QP");
	must(roce_qp_connect(control->qp, &(struct roce_qp_peer){ .qkey = PERF_QKEY }),
	     "start the control QP");
	for (uint64_t i = 0; i < CONTROL_RECVS; i++)
		post_inbox(control, i);
}

void
control_open(struct control *control, struct roce_dev *dev)
{
	control->dev = dev;
	control->worker = roce_dev_worker(dev, 0);
	control->ctx = must_have(roce_ctx_open(dev), "open a context");
	control->pd = must_have(roce_pd_alloc(control->ctx), "allocate a PD");
	control->cq = must_have(roce_cq_create(control->ctx, NULL), "create a CQ");
	create_qp(control);
	control->cm = connections_open(dev);
}

void
control_close(struct control *control)
{
	roce_cm_close(control->cm);
	roce_ctx_close(control->ctx);
}

void
control_set_peer(struct control *control, const struct ibv_ah_attr *path)
{
	control->path = *path;
	control->ah = must_have(roce_ah_create(control->pd, path), "reach the peer");
}

void
control_send(struct control *control, const struct message *message)
{
	struct message wire = *message;
	struct ibv_sge sge = { (uintptr_t)&wire, sizeof(wire), 0 };
	struct roce_send_wr wr = {
		.wr_id = SEND_ID,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = ROCE_WR_SEND,
		.flags = IBV_SEND_INLINE,
		.ud = { control->ah, CONTROL_QP_NUM, PERF_QKEY },
	};

	wire.magic = MAGIC;
	swap_to_or_from_wire(&wire);
	/* A full queue holds earlier copies that wait for ARP or ND. */
	if (roce_post_send(control->qp, &wr, 1) != 1 && rte_errno != ENOMEM)
		FAIL("cannot send a control message: %s", rte_strerror(rte_errno));
	roce_worker_flush(control->worker);
}

bool
control_receive(struct control *control, struct message *message, struct ibv_ah_attr *path)
{
	struct ibv_wc wc;

	while (roce_cq_poll(control->cq, &wc, 1) == 1) {
		bool usable;

		if (wc.status != IBV_WC_SUCCESS) {
			/* A peer that is not up yet, or a stray datagram, has stopped the QP. */
			must(roce_qp_destroy(control->qp), "restart the control QP");
			create_qp(control);
			return false;
		}
		if (wc.wr_id == SEND_ID)
			continue;
		*message = control->inbox[wc.wr_id].message;
		swap_to_or_from_wire(message);
		usable = wc.byte_len == sizeof(control->inbox[0]) && message->magic == MAGIC &&
			 roce_ah_attr_from_wc(control->dev, &wc, control->inbox[wc.wr_id].header,
					      path) == 0;
		post_inbox(control, wc.wr_id);
		if (usable)
			return true;
	}
	return false;
}

uint32_t
device_path_mtu(struct roce_dev *dev)
{
	struct ibv_port_attr port;

	roce_port_query(dev, &port);
	return 256 << (port.active_mtu - IBV_MTU_256);
}
