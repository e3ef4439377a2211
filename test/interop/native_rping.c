/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Either end of rdma-core's rping, on the native API. The client offers a string, which the server
 * READs, and then a buffer, into which the server WRITEs it back. A SEND answers each offer.
 */
#include <err.h>
#include <stdio.h>

#include <rte_eal.h>

#include <roce.h>
#include <roce_cm.h>

#include "app_eal.h"
#include "app_names.h"
#include "app_parse.h"
#include "rping_link.h"

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "%s: %s", #ok, rte_strerror(rte_errno)))
#define MAX_SIZE 65535
#define OUTAGE_ACK_TIMEOUT 18 /* With 7 retries, outlasts 8 s. */

struct offer {
	rte_be64_t addr;
	rte_be32_t key;
	rte_be32_t size;
};

struct end {
	struct roce_dev *dev;
	struct roce_ctx *ctx;
	struct roce_cm *cm;
	struct roce_cm_id *id;
	struct roce_cq *cq;
	uint32_t key;
	struct roce_cm_event event;
	bool has_event;
	bool awaits_outage; /* Half way, until the link has gone down. */
	struct {
		struct offer in, out;
		char source[MAX_SIZE], sink[MAX_SIZE];
	} memory;
};

static void
report_link(struct end *end)
{
	struct roce_event event;

	while (roce_event_poll(end->ctx, &event, 1) == 1) {
		if (event.type == IBV_EVENT_PORT_ERR || event.type == IBV_EVENT_PORT_ACTIVE)
			warnx("link %s", event.type == IBV_EVENT_PORT_ERR ? "down" : "up");
		if (event.type == IBV_EVENT_PORT_ERR)
			end->awaits_outage = false;
	}
}

/* Sleeps only if the last step found nothing to do, so that its caller has seen all there is. */
static void
step(struct end *end)
{
	struct roce_worker *worker = roce_dev_worker(end->dev, 0);
	static bool idle;

	if (idle)
		roce_link_wait(roce_dev_link(end->dev), 0,
			       RTE_MIN(roce_worker_deadline(worker), roce_cm_deadline(end->cm)));
	rping_link_step(end->dev);
	report_link(end);
	if (!end->has_event)
		end->has_event = roce_cm_poll(end->cm, &end->event, 1) == 1;
	idle = roce_worker_poll(worker) == 0 && !end->has_event;
}

static void
await_event(struct end *end, enum roce_cm_event_type type)
{
	while (!end->has_event)
		step(end);
	end->has_event = false;
	if (end->event.type != type || end->event.status != 0)
		errx(1, "%s: %s", roce_cm_event_name(end->event.type),
		     roce_cm_status_text(&end->event));
}

static void
await_completion(struct end *end, enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc;

	do {
		while (roce_cq_poll(end->cq, &wc, 1) == 0)
			step(end);
		if (wc.status != IBV_WC_SUCCESS)
			errx(1, "a request failed: %s", app_wc_status_name(wc.status));
	} while (wc.opcode != opcode);
}

static void
post_receive(struct end *end)
{
	const struct ibv_sge sge = { (uintptr_t)&end->memory.in, sizeof(struct offer), end->key };
	const struct roce_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	CHECK(roce_post_recv(roce_cm_qp(end->id), &wr, 1) == 1);
}

/* A READ or a WRITE goes to the memory that was offered last. */
static void
post(struct end *end, enum roce_wr_opcode opcode, void *buffer, uint32_t size)
{
	const struct ibv_sge sge = { (uintptr_t)buffer, size, end->key };
	const struct roce_send_wr wr = {
		.opcode = opcode,
		.flags = IBV_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
		.remote = { .addr = rte_be_to_cpu_64(end->memory.in.addr),
			    .rkey = rte_be_to_cpu_32(end->memory.in.key) },
	};

	CHECK(roce_post_send(roce_cm_qp(end->id), &wr, 1) == 1);
}

static void
offer(struct end *end, const char *buffer, uint32_t size)
{
	end->memory.out = (struct offer){ rte_cpu_to_be_64((uintptr_t)buffer),
					  rte_cpu_to_be_32(end->key), rte_cpu_to_be_32(size) };
	post_receive(end);
	post(end, ROCE_WR_SEND, &end->memory.out, sizeof(struct offer));
	await_completion(end, IBV_WC_RECV);
}

static void
ping(struct end *end, unsigned int round, uint32_t size)
{
	for (uint32_t i = 0; i < size - 1; i++)
		end->memory.source[i] = (char)('!' + (round + i) % 89);
	offer(end, end->memory.source, size);
	offer(end, end->memory.sink, size);
	if (memcmp(end->memory.source, end->memory.sink, size) != 0)
		errx(1, "ping %u came back changed", round);
}

static void
take_offer(struct end *end, enum roce_wr_opcode opcode, enum ibv_wc_opcode completion)
{
	await_completion(end, IBV_WC_RECV);
	post_receive(end);
	post(end, opcode, end->memory.sink, rte_be_to_cpu_32(end->memory.in.size));
	await_completion(end, completion);
	post(end, ROCE_WR_SEND, &end->memory.out, sizeof(struct offer));
}

static void
serve(struct end *end, const struct roce_cm_addr *address, const struct roce_cm_param *param,
      unsigned int count)
{
	CHECK(roce_cm_listen(end->cm, address, NULL));
	await_event(end, ROCE_CM_REQUEST);
	end->id = end->event.id;
	CHECK(roce_cm_accept(end->id, param) == 0);
	post_receive(end);
	await_event(end, ROCE_CM_ESTABLISHED);
	for (unsigned int round = 0; round < count; round++) {
		take_offer(end, ROCE_WR_READ, IBV_WC_RDMA_READ);
		take_offer(end, ROCE_WR_WRITE, IBV_WC_RDMA_WRITE);
	}
}

static void
call(struct end *end, const struct roce_cm_addr *address, const struct roce_cm_param *param,
     unsigned int count, uint32_t size, bool outage)
{
	CHECK(end->id = roce_cm_connect(end->cm, address, param));
	await_event(end, ROCE_CM_ESTABLISHED);
	for (unsigned int round = 0; round < count; round++) {
		end->awaits_outage = outage && round == count / 2;
		if (end->awaits_outage)
			warnx("half way");
		while (end->awaits_outage)
			step(end);
		ping(end, round, size);
	}
	CHECK(roce_cm_disconnect(end->id) == 0);
}

int
main(int argc, char **argv)
{
	const struct app_args args = app_args_split(argc, argv);
	struct roce_qp_conf qp_conf = { 0 };
	struct roce_cm_terms terms = ROCE_CM_DEFAULT_TERMS;
	struct roce_cm_param param = { .qp_conf = &qp_conf, .terms = &terms };
	uint64_t vlan, count, size;
	struct roce_cm_addr address;
	struct roce_gid_attr gid;
	struct roce_cm_info info;
	struct roce_mr *mr;
	static struct end end;
	bool outage;

	argv = args.argv;
	if (args.argc != 8 || roce_gid_parse(argv[2], &gid) != 0 ||
	    app_parse_number(argv[3], 0, RTE_ETHER_MAX_VLAN_ID, &vlan) != 0 ||
	    roce_cm_addr_parse(argv[5], &address) != 0 ||
	    app_parse_number(argv[6], 1, UINT32_MAX, &count) != 0 ||
	    app_parse_number(argv[7], 1, MAX_SIZE, &size) != 0)
		errx(2, "usage: [EAL --] LINK CIDR VLAN serve|call|outage ADDRESS:PORT COUNT SIZE");
	gid.vlan_id = vlan;
	outage = strcmp(argv[4], "outage") == 0;
	if (outage)
		terms.ack_timeout = OUTAGE_ACK_TIMEOUT;

	CHECK(app_eal_start(&args, 1) == 0);
	CHECK(end.dev = roce_dev_open(rping_link_open(argv[1]), NULL));
	CHECK(roce_gid_add(end.dev, &gid) >= 0);
	CHECK((end.ctx = roce_ctx_open(end.dev)) && (param.pd = roce_pd_alloc(end.ctx)));
	CHECK(mr = roce_mr_reg(param.pd, &end.memory, sizeof(end.memory),
			       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
				       IBV_ACCESS_REMOTE_WRITE));
	end.key = roce_mr_key(mr);
	CHECK(end.cq = qp_conf.send_cq = roce_cq_create(end.ctx, NULL));
	CHECK(end.cm = roce_cm_open(end.dev, NULL));

	if (strcmp(argv[4], "serve") == 0)
		serve(&end, &address, &param, count);
	else
		call(&end, &address, &param, count, size, outage);
	roce_cm_query(end.id, &info);
	await_event(&end, ROCE_CM_DISCONNECTED);
	printf("path MTU %d\n", 128 << info.terms.path_mtu);

	roce_cm_close(end.cm);
	roce_dev_close(end.dev);
	return rte_eal_cleanup() != 0;
}
