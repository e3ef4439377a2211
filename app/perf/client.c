/* SPDX-License-Identifier: BSD-3-Clause */
#include "client.h"

#include <rte_random.h>

#include "connections.h"
#include "fail.h"
#include "traffic.h"

#define REPEAT_MS 100
#define LINGER_MS 500

static bool
await_answer(struct client *client, struct message *answer, uint64_t deadline)
{
	const struct job partner = partner_shared_job();
	struct ibv_ah_attr path;

	do {
		job_step(partner);
		roce_worker_poll(client->control.worker);
		/* Lanes of the last test finish disconnecting. */
		roce_cm_poll(client->control.cm, &(struct roce_cm_event){ 0 }, 1);
		if (control_receive(&client->control, answer, &path) &&
		    answer->session == client->session && answer->sequence == client->sequence)
			return true;
	} while (rte_rdtsc() < deadline);
	return false;
}

/* Returns the answer. */
static struct message
call_server(struct client *client, struct message call)
{
	char server[ROCE_GID_TEXT_SIZE];
	struct message answer;

	call.session = client->session;
	call.sequence = ++client->sequence;
	for (unsigned int waited = 0; waited < client->timeout_ms; waited += REPEAT_MS) {
		control_send(&client->control, &call);
		if (!await_answer(client, &answer, rte_rdtsc() + ms_to_cycles(REPEAT_MS)))
			continue;
		if (answer.verdict == VERDICT_DONE)
			return answer;
		client_say_goodbye(client);
		if (answer.verdict == VERDICT_WRONG_DATA)
			FAIL("verification failed at the server");
		FAIL("the server refused the test and says why; is --mtu the same at both ends?");
	}
	FAIL("no answer from a server at %s",
	     roce_gid_format(&client->control.path.grh.dgid, server));
}

static void
connect_lanes(struct client *client)
{
	struct end *end = client->end;
	uint32_t count = RTE_MIN(end->load.qps - end->connected, (uint64_t)QPS_PER_CALL);
	struct message message = { .call = CALL_CONNECT };

	for (uint32_t i = 0; i < count; i++)
		message.qp_nums[i] = roce_qp_num(end->lanes[end->connected + i].qp);
	message = call_server(client, message);
	for (uint32_t i = 0; i < count; i++)
		end_connect(end, &client->control.path, message.qp_nums[i]);
}

static void
open_test(struct engine *engine, const struct workload *load)
{
	struct client *client = container_of(engine, struct client, engine);
	struct end *end = end_open(client->control.dev, 0, load, true);
	struct message call = { .call = CALL_OPEN, .open = { *load, end->address } };

	client->end = end;
	end->peer = call_server(client, call).open.address;
	while (end->connected < load->qps) {
		if (load->cm)
			connections_join_lane(&client->control, end, client->timeout_ms);
		else
			connect_lanes(client);
	}
}

static void
prepare(struct engine *engine, uint64_t seed)
{
	struct client *client = container_of(engine, struct client, engine);

	end_prepare(client->end, seed);
	call_server(client, (struct message){ .call = CALL_PREPARE, .value = seed });
	client->before_run = control_frames(&client->control);
}

static void
run_test(struct engine *engine, struct run *run)
{
	struct client *client = container_of(engine, struct client, engine);
	uint64_t start = rte_rdtsc();
	uint64_t sent = client->end->load.op == OP_CONNECT
				? connections_run(&client->control, client->end, run)
				: traffic_run(client->end, run, client->timeout_ms);

	client->operations = sent;
	/* An unreliable send completes on leaving. This call follows the last one over the link. */
	if (client->end->load.service != SERVICE_RC && !client->end->plan.replied)
		client->operations = RTE_MIN(
			sent, call_server(client, (struct message){ .call = CALL_COUNT }).value);
	run->elapsed = rte_rdtsc() - start;
	run->operations = client->operations;
	run->lost = sent - client->operations;
}

static void
verify(struct engine *engine, struct run *run)
{
	struct client *client = container_of(engine, struct client, engine);
	const struct message call = { .call = CALL_VERIFY, .value = client->operations };
	struct frames own = frames_since(client->before_run, control_frames(&client->control));

	run->frames = frames_add(own, call_server(client, call).frames);
	if (!end_verify(client->end, client->operations))
		FAIL("verification failed at the client");
}

static void
close_test(struct engine *engine)
{
	struct client *client = container_of(engine, struct client, engine);

	call_server(client, (struct message){ .call = CALL_CLOSE });
	end_close(client->end);
	client->end = NULL;
}

void
client_open(struct client *client, struct roce_dev *dev, const union ibv_gid *server,
	    unsigned int timeout_ms)
{
	const struct ibv_ah_attr path = path_to(dev, server);

	client->engine = (struct engine){ open_test, prepare, run_test, verify, close_test };
	client->timeout_ms = timeout_ms;
	client->session = rte_rand();
	control_open(&client->control, dev);
	control_set_peer(&client->control, &path);
}

void
client_close(struct client *client)
{
	control_close(&client->control);
}

void
client_say_goodbye(struct client *client)
{
	struct roce_link *link = roce_dev_link(client->control.dev);

	control_send(&client->control,
		     &(struct message){ .session = client->session, .call = CALL_GOODBYE });
	/* The server leaves first, because memif crashes a process that polls as its peer goes. */
	for (int waited = 0; waited < LINGER_MS && link->ops->state(link).up; waited++)
		rte_delay_us_sleep(US_PER_S / MS_PER_S);
}
