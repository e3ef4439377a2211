/* SPDX-License-Identifier: BSD-3-Clause */
/* A first RDMA WRITE between two devices in one process. Run: write --no-pci --no-huge */
#include <err.h>
#include <stdio.h>

#include <roce.h>
#include <roce_ethdev.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "%s: %s", #ok, rte_strerror(rte_errno)))

int
main(int argc, char **argv)
{
	const struct roce_dev_conf conf[2] = { { .address = "192.0.2.1/24" },
					       { .address = "192.0.2.2/24" } };
	static char buffer[2][32] = { "hello, RDMA", "" };
	struct roce_link *link[2];
	struct roce_dev *dev[2];
	struct roce_cq *cq[2];
	struct roce_mr *mr[2];
	struct roce_qp *qp[2];
	struct ibv_wc wc;

	CHECK(rte_eal_init(argc, argv) >= 0 && roce_ethdev_ring_pair(NULL, link) == 0);
	for (int i = 0; i < 2; i++) {
		struct roce_ctx *ctx;
		struct roce_pd *pd;

		CHECK(dev[i] = roce_dev_open(link[i], &conf[i]));
		CHECK((ctx = roce_ctx_open(dev[i])) && (pd = roce_pd_alloc(ctx)));
		CHECK(mr[i] = roce_mr_reg(pd, buffer[i], sizeof(buffer[i]),
					  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
		CHECK(cq[i] = roce_cq_create(ctx, NULL));
		CHECK(qp[i] = roce_qp_create(pd, &(struct roce_qp_conf){ .send_cq = cq[i] }));
	}
	for (int i = 0; i < 2; i++) {
		struct roce_qp_peer peer = { .dest_qp_num = roce_qp_num(qp[1 - i]) };
		struct roce_gid_attr gid;

		CHECK(roce_gid_query(dev[1 - i], 0, &gid) == 0);
		peer.dgid = gid.gid;
		CHECK(roce_qp_connect(qp[i], &peer) == 0);
	}

	const struct ibv_sge source = { (uintptr_t)buffer[0], sizeof(buffer[0]),
					roce_mr_key(mr[0]) };
	const struct roce_send_wr write = {
		.opcode = ROCE_WR_WRITE,
		.flags = IBV_SEND_SIGNALED,
		.sg_list = &source,
		.num_sge = 1,
		.remote = { .addr = (uintptr_t)buffer[1], .rkey = roce_mr_key(mr[1]) },
	};

	CHECK(roce_post_send(qp[0], &write, 1) == 1);
	while (roce_cq_poll(cq[0], &wc, 1) == 0) {
		roce_worker_poll(roce_dev_worker(dev[0], 0));
		roce_worker_poll(roce_dev_worker(dev[1], 0));
	}
	printf("status %d; the second device now has \"%s\"\n", wc.status, buffer[1]);
	roce_dev_close(dev[0]);
	roce_dev_close(dev[1]);
	return rte_eal_cleanup() != 0 || wc.status != IBV_WC_SUCCESS;
}
