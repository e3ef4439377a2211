/* SPDX-License-Identifier: BSD-3-Clause */
#include "server.h"

#include "connections.h"
#include "fail.h"
#include "traffic.h"
#include "watchdog.h"

#define CONTROL_EVERY 64 /* Steps between looks at the control QP. */
#define NAP_US 1000

void
server_open(struct server *server, struct roce_dev *dev)
{
	control_open(&server->control, dev);
	connections_listen(&server->control);
}

static void
close_test(struct server *server)
{
	if (server->end != NULL)
		end_close(server->end);
	server->end = NULL;
}

void
server_close(struct server *server)
{
	close_test(server);
	control_close(&server->control);
}

static enum verdict
refuse(const char *why)
{
	warnx("refused the client: %s", why);
	return VERDICT_REFUSED;
}

static enum verdict
open_test(struct server *server, struct message *message)
{
	struct workload *load = &message->open.load;
	const char *problem = workload_resolve(load, device_path_mtu(server->control.dev));

	if (problem != NULL)
		return refuse(problem);
	if (load->op > OP_CONNECT || workload_has_crew(load))
		return refuse("that test runs within one process only");
	close_test(server);
	server->end = end_open(server->control.dev, 0, load, false);
	server->end->peer = message->open.address;
	message->open.address = server->end->address;
	return VERDICT_DONE;
}

static void
connect_lanes(struct server *server, uint64_t qp_nums[QPS_PER_CALL])
{
	struct end *end = server->end;

	for (int i = 0; i < QPS_PER_CALL && end->connected < end->load.qps; i++) {
		struct roce_qp *qp = end->lanes[end->connected].qp;

		end_connect(end, &server->control.path, qp_nums[i]);
		qp_nums[i] = roce_qp_num(qp);
	}
}

static uint64_t
frames_accepted(const struct server *server)
{
	const struct roce_worker *worker = server->control.worker;

	return worker_counter(worker, ROCE_CNT_RX_FRAMES) -
	       worker_counter(worker, ROCE_CNT_RX_DROP_SEQUENCE) -
	       worker_counter(worker, ROCE_CNT_RX_DROP_ICRC) -
	       worker_counter(worker, ROCE_CNT_RX_DROP_NOT_OURS);
}

/* A WRITE leaves no completion, so it is counted by its frames. */
static uint64_t
messages_arrived(const struct server *server)
{
	if (server->end->nb_recvs > 0)
		return server->end->received;
	return (frames_accepted(server) - server->accepted_before_run) / server->end->plan.packets;
}

/* Turns a call into its answer. */
static enum verdict
serve(struct server *server, struct message *message)
{
	struct end *end = server->end;

	if (message->call == CALL_OPEN)
		return open_test(server, message);
	if (end == NULL || (message->call != CALL_CONNECT && end->connected < end->load.qps))
		return refuse("a call came before the test was set up");
	while (traffic_reap(end) > 0)
		;
	switch (message->call) {
	case CALL_CONNECT:
		connect_lanes(server, message->qp_nums);
		return VERDICT_DONE;
	case CALL_PREPARE:
		end_prepare(end, message->value);
		server->accepted_before_run = frames_accepted(server);
		server->before_run = control_frames(&server->control);
		return VERDICT_DONE;
	case CALL_COUNT:
		message->value = messages_arrived(server);
		return VERDICT_DONE;
	case CALL_VERIFY:
		if (!end_verify(end, message->value))
			return VERDICT_WRONG_DATA;
		server->verified++;
		message->frames =
			frames_since(server->before_run, control_frames(&server->control));
		return VERDICT_DONE;
	case CALL_CLOSE:
		close_test(server);
		return VERDICT_DONE;
	default:
		return refuse("an unknown call");
	}
}

static __rte_noinline void
take_call(struct server *server)
{
	struct ibv_ah_attr path;
	struct message call;

	if (!control_receive(&server->control, &call, &path))
		return;
	if (!server->has_client && call.call == CALL_OPEN) {
		control_set_peer(&server->control, &path);
		server->answer.session = call.session;
		server->has_client = true;
	}
	if (!server->has_client || call.session != server->answer.session)
		return;
	if (call.call == CALL_GOODBYE) {
		server->client_left = true;
		return;
	}
	if (call.sequence > server->answer.sequence) {
		server->answer = call;
		server->answer.verdict = serve(server, &server->answer);
		server->failed |= server->answer.verdict != VERDICT_DONE;
	}
	control_send(&server->control, &server->answer);
}

void
server_step(void *arg)
{
	struct server *server = arg;

	roce_worker_poll(server->control.worker);
	if (server->end != NULL)
		traffic_reap(server->end);
	if (++server->turn % CONTROL_EVERY == 0) {
		connections_serve(&server->control, server->end);
		take_call(server);
	} else if (server->end != NULL && server->end->load.op == OP_CONNECT) {
		connections_serve(&server->control, server->end);
	}
}

void
server_run(struct server *server, unsigned int timeout_ms)
{
	struct watchdog dog;

	while (!server->has_client) {
		if (roce_worker_poll(server->control.worker) == 0)
			rte_delay_us_sleep(NAP_US);
		take_call(server);
	}
	dog = watchdog_start(server->control.worker, timeout_ms);
	while (!server->client_left) {
		server_step(server);
		if (server->turn % (CONTROL_EVERY * CONTROL_EVERY) != 0 ||
		    !watchdog_expired(&dog, rte_rdtsc()))
			continue;
		if (server->end != NULL)
			FAIL("the client fell silent");
		return; /* Only its goodbye was lost. */
	}
}
