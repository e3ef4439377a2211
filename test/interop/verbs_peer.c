/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libibverbs by remote control, so that one program serves every test at both ends of the wire. A
 * command is a line of a name, perhaps an address, and numbers. Its answer is a line of numbers.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>

#define CHECK(ok) ((ok) ? (void)0 : err(1, "%s", #ok))
#define PORT 1
#define DEPTH 128
#define MAX_NUMBERS 12
#define MEMORY_SIZE (128 * 1024)
#define QKEY 0x11223344
#define RD_ATOMIC 8
#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

struct args {
	union ibv_gid gid;
	uint64_t n[MAX_NUMBERS];
};

static _Alignas(4096) char memory[MEMORY_SIZE];
static struct ibv_context *context;
static struct ibv_comp_channel *channel;
static struct ibv_pd *pd;
static struct ibv_mr *local_mr;

/* What `create` replaces. */
static struct {
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	struct ibv_mw *mw;
	uint8_t gid_index;
} now;

static uint8_t
find_gid(const union ibv_gid *wanted)
{
	union ibv_gid gid;

	for (uint8_t index = 0; index < UINT8_MAX; index++)
		if (ibv_query_gid(context, PORT, index, &gid) == 0 &&
		    memcmp(&gid, wanted, sizeof(gid)) == 0)
			return index;
	errx(1, "the device lacks that address");
}

static struct ibv_ah_attr
path_to(const union ibv_gid *gid)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = *gid, .sgid_index = now.gid_index, .hop_limit = 64 },
		.is_global = 1,
		.port_num = PORT,
	};
}

static void
destroy(void)
{
	CHECK(!now.mw || ibv_dealloc_mw(now.mw) == 0);
	CHECK(!now.qp || ibv_destroy_qp(now.qp) == 0);
	CHECK(!now.srq || ibv_destroy_srq(now.srq) == 0);
	CHECK(!now.cq || ibv_destroy_cq(now.cq) == 0);
	CHECK(!now.ah || ibv_destroy_ah(now.ah) == 0);
	CHECK(!now.mr || ibv_dereg_mr(now.mr) == 0);
	memset(&now, 0, sizeof(now));
}

/* LOCAL_ADDRESS TYPE ACCESS HAS_SRQ: a QP and a region. Answers QPN ADDRESS RKEY. */
static void
cmd_create(const struct args *args)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct ibv_qp_init_attr init = {
		.qp_type = args->n[0],
		.cap = { DEPTH, DEPTH, 1, 1, .max_inline_data = 64 },
		.sq_sig_all = 1,
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = PORT,
		.qkey = QKEY,
		.qp_access_flags = REMOTE_ACCESS,
	};
	const int mask = init.qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;

	destroy();
	now.gid_index = find_gid(&args->gid);
	CHECK(now.mr = ibv_reg_mr(pd, memory, sizeof(memory), (unsigned int)args->n[1]));
	CHECK(now.cq = init.send_cq = init.recv_cq =
		      ibv_create_cq(context, 2 * DEPTH, NULL, channel, 0));
	CHECK(!args->n[2] || (now.srq = init.srq = ibv_create_srq(pd, &shared)));
	CHECK(now.qp = ibv_create_qp(pd, &init));
	CHECK(ibv_modify_qp(now.qp, &attr, mask | IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX) ==
	      0);
	printf("%u %" PRIuPTR " %u", now.qp->qp_num, (uintptr_t)memory, now.mr->rkey);
}

/* REMOTE_ADDRESS QPN MTU PSN TIMEOUT RETRY RNR_RETRY */
static void
cmd_connect(const struct args *args)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = path_to(&args->gid),
		.dest_qp_num = args->n[0],
		.path_mtu = args->n[1],
		.rq_psn = args->n[2],
		.sq_psn = args->n[2],
		.timeout = args->n[3],
		.retry_cnt = args->n[4],
		.rnr_retry = args->n[5],
		.min_rnr_timer = 20,
		.max_rd_atomic = RD_ATOMIC,
		.max_dest_rd_atomic = RD_ATOMIC,
	};
	int rtr = IBV_QP_STATE, rts = IBV_QP_STATE | IBV_QP_SQ_PSN;

	if (now.qp->qp_type == IBV_QPT_UD)
		CHECK(now.ah = ibv_create_ah(pd, &attr.ah_attr));
	else
		rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (now.qp->qp_type == IBV_QPT_RC) {
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_MAX_QP_RD_ATOMIC;
	}
	CHECK(ibv_modify_qp(now.qp, &attr, rtr) == 0);
	attr.qp_state = IBV_QPS_RTS;
	CHECK(ibv_modify_qp(now.qp, &attr, rts) == 0);
}

/* GROUP JOIN */
static void
cmd_group(const struct args *args)
{
	CHECK((args->n[0] ? ibv_attach_mcast : ibv_detach_mcast)(now.qp, &args->gid, 0) == 0);
}

/* OFFSET LENGTH */
static void
cmd_receive(const struct args *args)
{
	struct ibv_sge sge = { (uintptr_t)memory + args->n[0], args->n[1], local_mr->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	CHECK((now.srq ? ibv_post_srq_recv(now.srq, &wr, &bad)
		       : ibv_post_recv(now.qp, &wr, &bad)) == 0);
}

/* OPCODE FLAGS OFFSET LENGTH ADDRESS|QPN RKEY IMMEDIATE|KEY COMPARE|ADD SWAP */
static void
cmd_post(const struct args *args)
{
	const uint64_t *n = args->n;
	struct ibv_sge sge = { (uintptr_t)memory + n[2], n[3], local_mr->lkey };
	struct ibv_send_wr *bad,
		wr = { .opcode = n[0], .send_flags = n[1], .sg_list = &sge, .num_sge = n[3] > 0 };

	wr.invalidate_rkey = n[6]; /* shares its place with imm_data */
	if (now.ah) {
		wr.wr.ud.ah = now.ah;
		wr.wr.ud.remote_qpn = n[4];
		wr.wr.ud.remote_qkey = QKEY;
	} else if (wr.opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		   wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = n[4];
		wr.wr.atomic.rkey = n[5];
		wr.wr.atomic.compare_add = n[7];
		wr.wr.atomic.swap = n[8];
	} else {
		wr.wr.rdma.remote_addr = n[4];
		wr.wr.rdma.rkey = n[5];
	}
	CHECK(ibv_post_send(now.qp, &wr, &bad) == 0);
}

/* TYPE OFFSET LENGTH: posts the binding of a new window. Answers RKEY. */
static void
cmd_bind(const struct args *args)
{
	struct ibv_mw_bind bind = {
		.bind_info = { now.mr, (uintptr_t)memory + args->n[1], args->n[2], REMOTE_ACCESS },
	};
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_BIND_MW };

	CHECK(now.mw = ibv_alloc_mw(pd, args->n[0]));
	wr.bind_mw.mw = now.mw;
	wr.bind_mw.rkey = ibv_inc_rkey(now.mw->rkey);
	wr.bind_mw.bind_info = bind.bind_info;
	if (now.mw->type == IBV_MW_TYPE_1) {
		CHECK(ibv_bind_mw(now.qp, now.mw, &bind) == 0);
		printf("%u", now.mw->rkey);
	} else {
		CHECK(ibv_post_send(now.qp, &wr, &bad) == 0);
		printf("%u", wr.bind_mw.rkey);
	}
}

/* Sleeps until a completion comes. Answers STATUS OPCODE LENGTH FLAGS IMMEDIATE|KEY SOURCE_QPN. */
static void
cmd_wait(const struct args *args)
{
	struct ibv_wc wc = { 0 };
	struct ibv_cq *cq;
	void *user;

	(void)args;
	for (;;) {
		int count;

		CHECK(ibv_req_notify_cq(now.cq, 0) == 0);
		CHECK((count = ibv_poll_cq(now.cq, 1, &wc)) >= 0);
		if (count > 0)
			break;
		CHECK(ibv_get_cq_event(channel, &cq, &user) == 0);
		ibv_ack_cq_events(cq, 1);
	}
	printf("%u %u %u %u %u %u", wc.status, wc.opcode, wc.byte_len, wc.wc_flags,
	       wc.invalidated_rkey, wc.src_qp);
}

/* All of the memory follows the command. */
static void
cmd_load(const struct args *args)
{
	(void)args;
	CHECK(fread(memory, sizeof(memory), 1, stdin) == 1);
}

/* All of the memory comes before the answer. */
static void
cmd_dump(const struct args *args)
{
	(void)args;
	CHECK(fwrite(memory, sizeof(memory), 1, stdout) == 1);
}

static void
execute(char *line)
{
	static const struct {
		const char *name;
		void (*run)(const struct args *args);
	} commands[] = {
		{ "bind", cmd_bind }, { "connect", cmd_connect }, { "create", cmd_create },
		{ "dump", cmd_dump }, { "group", cmd_group },	  { "load", cmd_load },
		{ "post", cmd_post }, { "receive", cmd_receive }, { "wait", cmd_wait },
	};
	const char *name = strsep(&line, " \n"), *word;
	struct args args = { 0 };
	unsigned int count = 0;

	while (count < MAX_NUMBERS && (word = strsep(&line, " \n")))
		if (inet_pton(AF_INET6, word, &args.gid) != 1)
			args.n[count++] = strtoull(word, NULL, 0);
	for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
		if (strcmp(name, commands[i].name) == 0) {
			commands[i].run(&args);
			return;
		}
	}
	errx(1, "no command %s", name);
}

int
main(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	char line[512];

	CHECK(devices && devices[0] && (context = ibv_open_device(devices[0])));
	ibv_free_device_list(devices);
	CHECK((channel = ibv_create_comp_channel(context)) && (pd = ibv_alloc_pd(context)));
	CHECK(local_mr = ibv_reg_mr(pd, memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE));
	while (fgets(line, sizeof(line), stdin)) {
		execute(line);
		CHECK(putchar('\n') != EOF && fflush(stdout) == 0);
	}
	destroy();
	CHECK(ibv_dereg_mr(local_mr) == 0 && ibv_dealloc_pd(pd) == 0);
	CHECK(ibv_destroy_comp_channel(channel) == 0 && ibv_close_device(context) == 0);
	return 0;
}
