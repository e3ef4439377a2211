/* SPDX-License-Identifier: BSD-3-Clause */
#include "connections.h"

#include "fail.h"
#include "partner.h"
#include "wire/gid.h"

#define PORT 18515
#define EVENT_BURST 32
/* Four times the default, so that timewait does not fill it below 2 million a second. */
#define MAX_PEERS (1 << 20)

struct roce_cm *
connections_open(struct roce_dev *dev)
{
	return must_have(roce_cm_open(dev, &(struct roce_cm_conf){ .max_peers = MAX_PEERS }),
			 "open the connection manager");
}

void
connections_listen(struct control *control)
{
	const struct roce_cm_listen_conf conf = { .backlog = 2 * MAX_DEPTH };

	must_have(roce_cm_listen(control->cm, &(struct roce_cm_addr){ .port = PORT }, &conf),
		  "listen");
}

static uint64_t
token_of(const struct roce_cm_event *event)
{
	uint64_t token;

	memcpy(&token, event->private_data, sizeof(token));
	return token;
}

/* Each connection of --op connect has a new QP at both ends, and a token that must come back. */
static struct roce_cm_param
brief_connection(const struct end *end, const struct roce_qp_conf *conf, const uint64_t *token)
{
	return (struct roce_cm_param){
		.pd = end->pd, .qp_conf = conf, .private_data = token, .private_len = sizeof(*token)
	};
}

static struct roce_qp_conf
brief_qp(const struct end *end)
{
	return (struct roce_qp_conf){ .send_cq = end->cq };
}

static void
accept_request(struct control *control, struct end *end, const struct roce_cm_event *event)
{
	struct roce_cm_info info;

	roce_cm_query(event->id, &info);
	if (end == NULL || !roce_gid_equal(&info.remote.gid, &control->path.grh.dgid)) {
		roce_cm_destroy(event->id);
	} else if (end->connected < end->load.qps) {
		struct lane *lane = &end->lanes[end->connected];

		must(roce_cm_accept(event->id,
				    &(struct roce_cm_param){ .qp = lane->qp, .user = lane }),
		     "accept");
		lane->id = event->id;
		end_start_lane(end);
	} else {
		struct roce_qp_conf conf = brief_qp(end);
		uint64_t token = ~token_of(event);
		struct roce_cm_param param = brief_connection(end, &conf, &token);

		must(roce_cm_accept(event->id, &param), "accept");
	}
}

void
connections_serve(struct control *control, struct end *end)
{
	struct roce_cm_event events[EVENT_BURST];
	unsigned int count = roce_cm_poll(control->cm, events, EVENT_BURST);

	for (const struct roce_cm_event *event = events; event != events + count; event++) {
		if (event->type == ROCE_CM_REQUEST) {
			accept_request(control, end, event);
		} else if (event->user == NULL && event->type != ROCE_CM_ESTABLISHED) {
			if (end != NULL && event->type == ROCE_CM_DISCONNECTED)
				end->received++;
			roce_cm_destroy(event->id);
		}
	}
}

static unsigned int
client_poll(struct control *control, struct roce_cm_event *events, unsigned int room)
{
	unsigned int count;

	job_step(partner_shared_job());
	roce_worker_poll(control->worker);
	count = roce_cm_poll(control->cm, events, room);
	for (const struct roce_cm_event *event = events; event != events + count; event++)
		if (event->status != 0)
			FAIL("a connection was %s: %s", roce_cm_event_name(event->type),
			     roce_cm_status_text(event));
	return count;
}

static struct roce_cm_id *
call(struct control *control, const struct roce_cm_param *param)
{
	const struct roce_cm_addr server = { control->path.grh.dgid, PORT };

	return must_have(roce_cm_connect(control->cm, &server, param), "connect");
}

void
connections_join_lane(struct control *control, struct end *end, unsigned int timeout_ms)
{
	struct roce_cm_terms terms = ROCE_CM_DEFAULT_TERMS;
	struct lane *lane = &end->lanes[end->connected];
	uint64_t deadline = rte_rdtsc() + ms_to_cycles(timeout_ms);
	struct roce_cm_event event;

	terms.path_mtu = end_path_mtu(end);
	terms.ack_timeout = end->load.ack_timeout;
	lane->id = call(control, &(struct roce_cm_param){ .qp = lane->qp, .terms = &terms });
	while (client_poll(control, &event, 1) == 0 || event.id != lane->id)
		if (rte_rdtsc() > deadline)
			FAIL("the server did not accept a connection");
	end_start_lane(end);
}

static void
start_connection(struct control *control, const struct end *end, uint64_t serial)
{
	struct roce_qp_conf conf = brief_qp(end);
	uint64_t token = end->seed + serial;
	struct roce_cm_param param = brief_connection(end, &conf, &token);

	param.user = (void *)(uintptr_t)serial;
	call(control, &param);
}

uint64_t
connections_run(struct control *control, struct end *end, const struct run *run)
{
	uint64_t stop = rte_rdtsc() + run->duration, started = 0, finished = 0;
	struct roce_cm_event events[EVENT_BURST];

	do {
		unsigned int count;

		while (started - finished < end->load.depth && (started == 0 || rte_rdtsc() < stop))
			start_connection(control, end, started++);
		count = client_poll(control, events, EVENT_BURST);
		for (const struct roce_cm_event *event = events; event != events + count; event++) {
			if (event->type == ROCE_CM_DISCONNECTED) {
				roce_cm_destroy(event->id);
				finished++;
			} else if (token_of(event) == ~(end->seed + (uintptr_t)event->user)) {
				must(roce_cm_disconnect(event->id), "disconnect");
			} else {
				FAIL("a connection came back with the wrong private data");
			}
		}
	} while (finished < started || rte_rdtsc() < stop);
	return finished;
}
