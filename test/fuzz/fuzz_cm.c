/* SPDX-License-Identifier: BSD-3-Clause */
/* Two connection managers, whose calls the fuzzer makes and whose messages it tampers with. */

#include "fuzz/cm_steps.h"

#define MAX_IDS 12
#define MAX_PEERS 8
#define BACKLOG 3
#define LONGEST_WAIT (3600 * VNET_SECOND)

struct held {
	struct roce_cm_id *id;
	bool is_listener;
	unsigned int events; /* a bit for each type that has come */
};

static struct manager {
	struct roce_cm *cm;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cq *cq;
	bool manual;
	unsigned int nb_held, nb_listened;
	struct held held[MAX_IDS];
} managers[NB_NODES];

static struct held *
hold(struct manager *manager, struct roce_cm_id *id)
{
	if (id == NULL)
		return NULL;
	assert_true(manager->nb_held < MAX_IDS);
	manager->held[manager->nb_held] = (struct held){ .id = id };
	return &manager->held[manager->nb_held++];
}

static struct held *
find_held(struct manager *manager, const struct roce_cm_id *id)
{
	for (unsigned int i = 0; i < manager->nb_held; i++)
		if (manager->held[i].id == id)
			return &manager->held[i];
	return NULL;
}

static void
destroy(struct manager *manager, struct held *held)
{
	roce_cm_destroy(held->id);
	*held = manager->held[--manager->nb_held];
}

static void
listen_on(struct manager *manager, const struct call_step *step)
{
	struct roce_cm_addr local = { .port = PORT + step->port % 2 };
	const struct roce_cm_listen_conf conf = { .backlog = BACKLOG,
						  .datagram = step->qp & 1,
						  .ipv6_only = step->qp & 2,
						  .linger_ms = step->depth };
	struct held *held;

	if (step->host % 2 != 0)
		local.gid = vnet_gid(manager - managers, network->conf.net_type, 0).gid;
	held = hold(manager, roce_cm_listen(manager->cm, &local, &conf));
	if (held != NULL) {
		held->is_listener = true;
		manager->nb_listened++;
	}
}

/* Connects or looks up if `id` is NULL, and otherwise accepts. */
static void
offer(struct manager *manager, const struct call_step *step, struct roce_cm_id *id)
{
	static const uint8_t data[UINT8_MAX];
	const unsigned int node = manager - managers, hosts[] = { 1 - node, node, NB_NODES };
	struct roce_cm_addr remote = {
		vnet_gid(PICK(hosts, step->host), network->conf.net_type, 0).gid,
		PORT + step->port % 2
	};
	struct roce_cm_info info = { .qp_type = step->qp & 1 ? ROCE_QPT_UC : ROCE_QPT_RC };
	struct roce_qp_conf conf = { .send_cq = manager->cq, .cap = { 2, 2, 1, 1, 0 } };
	struct roce_cm_terms terms = ROCE_CM_DEFAULT_TERMS;
	struct roce_cm_param param = { .private_data = data,
				       .private_len = step->private_len,
				       .terms = &terms };

	terms.responder_resources -= step->depth;
	terms.initiator_depth -= step->depth;
	terms.path_mtu = step->mtu;
	terms.ack_timeout ^= step->ack_timeout;
	if (id == NULL && step->call % NB_CALLS == LOOKUP) {
		hold(manager, roce_cm_lookup(manager->cm, &remote, &param));
		return;
	}
	if (id != NULL)
		roce_cm_query(id, &info);
	param.qp_type = conf.type = info.qp_type;
	if (step->qp & 2) {
		param.qp_num = 0x100 + step->qp / 4;
	} else {
		param.pd = manager->pd;
		param.qp_conf = &conf;
	}
	if (id != NULL)
		roce_cm_accept(id, &param);
	else
		hold(manager, roce_cm_connect(manager->cm, &remote, &param));
}

static void
call_on(struct manager *manager, struct held *held, const struct call_step *step)
{
	static const uint8_t data[UINT8_MAX];
	struct roce_qp *qp = roce_cm_qp(held->id);
	struct ibv_qp_attr attr;

	roce_cm_qp_attr(held->id, IBV_QPS_INIT + step->qp % 3, &attr);
	switch (step->call % NB_CALLS) {
	case ACCEPT:
		offer(manager, step, held->id);
		break;
	case REJECT:
		roce_cm_reject(held->id, data, step->private_len);
		break;
	case ESTABLISH:
		roce_cm_establish(held->id);
		break;
	case DISCONNECT:
		roce_cm_disconnect(held->id);
		break;
	case DESTROY:
		destroy(manager, held);
		break;
	case PEER_DIED:
		roce_cm_peer_died(held->id);
		break;
	default:
		if (qp != NULL)
			roce_post_send(qp, &(struct roce_send_wr){ .opcode = ROCE_WR_WRITE }, 1);
	}
}

static void
run_call(const void *bytes)
{
	const struct call_step *step = bytes;
	struct manager *manager = &PICK(managers, step->node);
	enum call call = step->call % NB_CALLS;

	for (unsigned int i = 0; i <= step->repeats % 8u; i++) {
		unsigned int count = manager->nb_held;

		if (call == LISTEN)
			listen_on(manager, step);
		else if (call <= LOOKUP)
			offer(manager, step, NULL);
		else if (count != 0)
			call_on(manager, &manager->held[count - 1 - step->id % count], step);
	}
	if (step->hurry % 2 == 0)
		tap_run(TAP_MOMENT);
}

/* An event is for an ID that the caller holds, and no ID has two of one type. */
static void
take_event(struct manager *manager, const struct roce_cm_event *event)
{
	struct held *held = find_held(manager, event->id);

	if (event->type == ROCE_CM_REQUEST) {
		assert_null(held);
		assert_true(find_held(manager, event->listener)->is_listener);
		held = hold(manager, event->id);
	}
	assert_non_null(held);
	assert_false(held->events & 1u << event->type);
	held->events |= 1u << event->type;
	assert_true(event->private_len <= sizeof(event->private_data));
	assert_non_null(roce_cm_event_name(event->type));
	assert_non_null(roce_cm_status_text(event));
	if (event->type == ROCE_CM_REQUEST && !manager->manual)
		offer(manager, &(struct call_step){ 0 }, event->id);
}

static uint64_t
serve(void)
{
	uint64_t next = ROCE_NEVER;

	for (struct manager *manager = managers; manager < managers + NB_NODES; manager++) {
		struct roce_cm_event events[2];
		unsigned int count = roce_cm_poll(manager->cm, events, RTE_DIM(events));
		struct ibv_wc wc;

		for (unsigned int i = 0; i < count; i++)
			take_event(manager, &events[i]);
		while (roce_cq_poll(manager->cq, &wc, 1) != 0)
			continue;
		next = RTE_MIN(next, roce_cm_deadline(manager->cm));
	}
	return next;
}

static void
inject(const uint8_t *frame, size_t length)
{
	vnet_inject(network, frame, length);
	tap_run(TAP_MOMENT);
}

/* Gives a message the IDs and the GUID of a real exchange, and returns its receiver. */
static unsigned int
relate(struct roce_mad *mad, const struct vnet_frame *seen, bool as_answer)
{
	struct roce_mad other;
	uint64_t local, remote;

	memcpy(&other, seen->packet.payload, sizeof(other));
	local = roce_mad_get(&other, as_answer ? CM_REMOTE_ID : CM_LOCAL_ID);
	remote = roce_mad_get(&other, as_answer ? CM_LOCAL_ID : CM_REMOTE_ID);
	roce_mad_set(mad, MAD_TRANSACTION, roce_mad_get(&other, MAD_TRANSACTION));
	if (roce_mad_get(mad, MAD_ATTRIBUTE) == CM_SIDR_REP) {
		roce_mad_set(mad, CM_LOCAL_ID, remote);
	} else {
		roce_mad_set(mad, CM_LOCAL_ID, local ?: roce_mad_get(mad, CM_LOCAL_ID));
		roce_mad_set(mad, CM_REMOTE_ID, remote);
	}
	if (roce_mad_get(mad, MAD_ATTRIBUTE) == CM_DREQ) {
		bool of_req = roce_mad_get(&other, MAD_ATTRIBUTE) == CM_REQ;

		roce_mad_set(mad, DREQ_QPN, roce_mad_get(&other, of_req ? REQ_QPN : REP_QPN));
	}
	return as_answer ? seen->from : 1 - seen->from;
}

static void
run_forge(const void *bytes)
{
	const struct forge_step *step = bytes;
	const struct vnet_frame *seen = tap_seen(step->age);
	unsigned int to = step->node % NB_NODES;
	struct roce_mad mad;
	struct packet packet = { .opcode = OP_UD | OP_SEND_ONLY,
				 .pkey = ROCE_DEFAULT_PKEY,
				 .dest_qp = ROCE_GSI_QPN,
				 .qkey = ROCE_GSI_QKEY,
				 .source_qp = ROCE_GSI_QPN,
				 .payload = &mad,
				 .length = sizeof(mad) };

	roce_mad_start(&mad, (CM_REQ + step->message) % 32, 0, 0, 0);
	roce_mad_set(&mad, MAD_METHOD, MAD_METHOD_SEND ^ step->method);
	memcpy(&mad.bytes[ROCE_MAD_HEADER], step->body, sizeof(step->body));
	if (step->relation % 3 != 0 && seen != NULL && seen->packet.length == sizeof(mad))
		to = relate(&mad, seen, step->relation % 3 == 1);
	packet.path = vnet_path(network, step->stranger % 2 ? NB_NODES : 1 - to, to);
	/* Each repeat is another connection. */
	for (unsigned int i = 0; i <= step->repeats % 8u; i++) {
		tap_send(&packet, &step->damage);
		roce_mad_set(&mad, CM_LOCAL_ID, roce_mad_get(&mad, CM_LOCAL_ID) + 1);
		roce_mad_set(&mad, REQ_QPN, roce_mad_get(&mad, REQ_QPN) + 1);
	}
}

const struct step_kind step_kinds[] = {
	TAP_STEP_KINDS,
	[STEP_CALL] = { run_call, sizeof(struct call_step) },
	[STEP_FORGE] = { run_forge, sizeof(struct forge_step) },
};
const unsigned int nb_step_kinds = RTE_DIM(step_kinds);

static void
check_tables(void)
{
	for (struct manager *manager = managers; manager < managers + NB_NODES; manager++) {
		struct roce_cm_stats stats;

		roce_cm_stats(manager->cm, &stats);
		assert_in_range(stats.ids, manager->nb_held, MAX_IDS);
		assert_in_range(stats.peers, stats.timewait, MAX_PEERS);
		assert_true(stats.half_open <= BACKLOG * manager->nb_listened);
	}
}

static void
open_manager(unsigned int node, const struct scene *scene)
{
	const struct roce_cm_conf conf = { MAX_IDS, MAX_PEERS, 12 + scene->timeout % 10,
					   2 + scene->retries % 4 };
	struct manager *manager = &managers[node];

	*manager = (struct manager){ .cm = roce_cm_open(network->node[node].dev, &conf),
				     .ctx = roce_ctx_open(network->node[node].dev),
				     .manual = scene->manual >> node & 1 };
	assert_non_null(manager->cm);
	manager->pd = roce_pd_alloc(manager->ctx);
	manager->cq = roce_cq_create(manager->ctx, &(struct roce_cq_conf){ .depth = 64 });
	assert_non_null(manager->cq);
	listen_on(manager, &(struct call_step){ .qp = 0 });
	listen_on(manager, &(struct call_step){ .qp = 1 });
}

/* Once the caller has let go of its IDs, time alone empties the tables. */
static void
expect_tables_to_drain(void)
{
	uint64_t end = network->now + LONGEST_WAIT;

	for (struct manager *manager = managers; manager < managers + NB_NODES; manager++) {
		tap_link(&(struct link_step){ .node = manager - managers });
		while (manager->nb_held != 0)
			destroy(manager, &manager->held[0]);
	}
	for (struct manager *manager = managers; manager < managers + NB_NODES; manager++) {
		struct roce_cm_stats stats;

		while (roce_cm_stats(manager->cm, &stats), stats.ids + stats.peers != 0) {
			assert_true(network->now < end);
			/* Idle devices watch their links too often to step through the wait. */
			network->now = RTE_MAX(network->now, RTE_MIN(serve(), end));
			tap_run(TAP_MOMENT);
		}
		assert_int_equal(stats.half_open + stats.timewait, 0);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct scene scene;

	steps_read_scene(data, size, &scene, sizeof(scene));
	tap_open(&scene.tap, &(struct tap_owner){ serve, inject });
	for (unsigned int node = 0; node < NB_NODES; node++)
		open_manager(node, &scene);
	steps_run(data, size, check_tables);
	/* Closing a busy manager is a path of its own. */
	if (scene.tap.seed % 2 == 0)
		expect_tables_to_drain();
	for (struct manager *manager = managers; manager < managers + NB_NODES; manager++) {
		roce_cm_close(manager->cm);
		assert_int_equal(roce_cq_destroy(manager->cq), 0);
		assert_int_equal(roce_pd_free(manager->pd), 0);
		roce_ctx_close(manager->ctx);
	}
	tap_close();
	return 0;
}
