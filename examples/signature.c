/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a storage target does, on a QP that is connected to itself: a WRITE adds a T10-DIF signature
 * to each block on its way to a "disk", and a READ checks and strips them.
 *
 *	signature --no-pci --no-huge --no-shconf -- 192.0.2.1
 */
#include <inttypes.h>
#include <stdio.h>

#include "endpoint.h"

#define NB_BLOCKS 8
#define FIRST_LBA 1000

static char data[NB_BLOCKS][512], disk[NB_BLOCKS][512 + 8];

/* Makes a mapped region valid, under a new key. */
static uint32_t
register_fast(struct endpoint *end, struct roce_mr *mr, unsigned int access)
{
	const struct roce_send_wr request = {
		.opcode = ROCE_WR_REG_MR,
		.reg = { .key = ibv_inc_rkey(roce_mr_key(mr)), .access = access },
	};

	endpoint_perform(end, &request);
	return request.reg.key;
}

static struct roce_mr *
map_disk(struct roce_pd *pd)
{
	const struct iovec piece = { disk, sizeof(disk) };
	struct roce_mr *mr;

	CHECK(mr = roce_mr_alloc(pd, 4));
	CHECK(roce_mr_map(mr, &piece, 1, 4096, 0) == 1);
	return mr;
}

static struct roce_mr *
map_data(struct roce_pd *pd)
{
	const struct roce_sig_conf conf = {
		.data = &(struct iovec){ data, sizeof(data) },
		.nb_data = 1,
		.wire = { ROCE_SIG_T10DIF, .flags = ROCE_SIG_REF_REMAP, .ref_tag = FIRST_LBA },
	};
	struct roce_mr *mr;

	CHECK((mr = roce_sig_alloc(pd, 1)) && roce_sig_map(mr, &conf) == 0);
	return mr;
}

static void
report(struct roce_mr *mr)
{
	struct roce_sig_status status;

	CHECK(roce_sig_status(mr, &status) == 0);
	if (status.error == ROCE_SIG_OK)
		printf("every block is good; the last says \"%s\"\n", data[NB_BLOCKS - 1]);
	else
		printf("block %" PRIu64 " is bad\n", status.block);
}

int
main(int argc, char **argv)
{
	const unsigned int remote = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
	struct ibv_sge sge = { .length = sizeof(disk) }; /* Bytes are counted as on the wire. */
	struct roce_send_wr request = { .opcode = ROCE_WR_WRITE, .sg_list = &sge, .num_sge = 1 };
	int taken = rte_eal_init(argc, argv);
	struct roce_mr *signed_data;
	struct roce_gid_attr self;
	struct endpoint end;

	CHECK(taken >= 0);
	if (argc - taken != 2)
		errx(2, "usage: EAL -- OWN_ADDRESS");
	end = endpoint_open(argv[taken + 1]);
	CHECK(roce_gid_query(end.dev, 0, &self) == 0);
	CHECK(roce_qp_connect(end.qp, &(struct roce_qp_peer){ self.gid, roce_qp_num(end.qp) }) ==
	      0);
	signed_data = map_data(end.pd);
	sge.lkey = register_fast(&end, signed_data, IBV_ACCESS_LOCAL_WRITE);
	request.remote.rkey =
		register_fast(&end, map_disk(end.pd), IBV_ACCESS_LOCAL_WRITE | remote);

	snprintf(data[NB_BLOCKS - 1], sizeof(data[0]), "hello, disk");
	endpoint_perform(&end, &request);
	memset(data, 0, sizeof(data));
	request.opcode = ROCE_WR_READ;
	endpoint_perform(&end, &request);
	report(signed_data);

	disk[3][100] ^= 1;
	endpoint_perform(&end, &request);
	report(signed_data);
	endpoint_close(&end);
	return 0;
}
