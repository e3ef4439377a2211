/* SPDX-License-Identifier: BSD-3-Clause */
#include "common/log.h"
#include "verbs/qp.h"

#define TIMEOUT_67_MS 14
#define RNR_TIMER_640_US 12
#define RETRIES 7 /* for RNR, endless */

int
roce_qp_connect(struct roce_qp *qp, const struct roce_qp_peer *peer)
{
	static const enum ibv_qp_state steps[] = { IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS };
	struct roce_dev *dev = qp->worker->dev;
	struct ibv_qp_attr attr = {
		.port_num = ROCE_PORT_NUM,
		.qkey = qp->type == ROCE_QPT_GSI ? ROCE_GSI_QKEY : peer->qkey,
		.qp_access_flags =
			IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
		.ah_attr = { .grh.dgid = peer->dgid, .is_global = 1, .port_num = ROCE_PORT_NUM },
		.path_mtu = peer->path_mtu != 0 ? peer->path_mtu : dev->active_mtu,
		.dest_qp_num = peer->dest_qp_num,
		.rq_psn = peer->rq_psn,
		.sq_psn = peer->sq_psn,
		.max_rd_atomic = ROCE_MAX_RD_ATOMIC,
		.max_dest_rd_atomic = ROCE_MAX_RD_ATOMIC,
		.min_rnr_timer = RNR_TIMER_640_US,
		.timeout = TIMEOUT_67_MS,
		.retry_cnt = RETRIES,
		.rnr_retry = RETRIES,
	};

	if (qp->state != IBV_QPS_RESET && qp->state != IBV_QPS_INIT)
		return ROCE_REFUSE(EINVAL, "QP %#x is not in RESET or INIT", qp->qp_num);
	if (!roce_qp_is_datagram(qp)) {
		int gid_index = roce_route_lookup(dev, &peer->dgid);

		if (gid_index < 0)
			return gid_index;
		attr.ah_attr.grh.sgid_index = gid_index;
	}
	for (size_t i = 0; i < RTE_DIM(steps); i++) {
		int ret;

		attr.qp_state = steps[i];
		ret = roce_qp_modify(qp, &attr, roce_qp_mask_to_reach(qp->type, steps[i]));
		if (ret < 0)
			return ret;
	}
	return 0;
}
