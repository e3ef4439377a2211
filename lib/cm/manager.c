/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening, closing and polling a connection manager. */

#include <rte_cycles.h>

#include "cm/cm.h"
#include "common/alloc.h"

#define DEFAULT_MAX_IDS 65536
#define DEFAULT_MAX_PEERS 262144
#define DEFAULT_RESPONSE_TIMEOUT 20
#define MAX_RETRIES 15
#define LOG_LINES_PER_SECOND 10
#define MAX_TABLE (1u << 24)

static bool (*const handlers[])(struct roce_cm *cm) = {
	[CM_REQ] = roce_cm_on_req,	     [CM_MRA] = roce_cm_on_mra,
	[CM_REJ] = roce_cm_on_rej,	     [CM_REP] = roce_cm_on_rep,
	[CM_RTU] = roce_cm_on_rtu,	     [CM_DREQ] = roce_cm_on_dreq,
	[CM_DREP] = roce_cm_on_drep,	     [CM_SIDR_REQ] = roce_cm_on_sidr_req,
	[CM_SIDR_REP] = roce_cm_on_sidr_rep,
};

static int
configure(struct roce_cm_conf *conf)
{
	if (conf->max_ids > MAX_TABLE || conf->max_peers > MAX_TABLE)
		return ROCE_REFUSE(EINVAL, "cm: max_ids and max_peers go up to %u", MAX_TABLE);
	if (conf->response_timeout > CM_MAX_TIMEOUT || conf->max_retries > MAX_RETRIES)
		return ROCE_REFUSE(EINVAL,
				   "cm: response_timeout goes up to %u, and max_retries to %u",
				   CM_MAX_TIMEOUT, MAX_RETRIES);
	if (conf->max_ids == 0)
		conf->max_ids = DEFAULT_MAX_IDS;
	if (conf->max_peers == 0)
		conf->max_peers = DEFAULT_MAX_PEERS;
	if (conf->response_timeout == 0)
		conf->response_timeout = DEFAULT_RESPONSE_TIMEOUT;
	if (conf->max_retries == 0)
		conf->max_retries = MAX_RETRIES;
	return 0;
}

struct roce_cm *
roce_cm_open(struct roce_dev *dev, const struct roce_cm_conf *conf)
{
	struct roce_cm *cm = roce_zalloc(sizeof(*cm), "a connection manager");
	struct roce_dev_attr attr;
	int error;

	if (cm == NULL)
		return NULL;
	roce_dev_query(dev, &attr);
	cm->dev = dev;
	cm->worker = dev->workers[0];
	cm->random.link = dev->link;
	cm->guid = rte_be_to_cpu_64(attr.verbs.node_guid);
	if (conf != NULL)
		cm->conf = *conf;
	TAILQ_INIT(&cm->eventful);
	roce_cm_tick(cm);
	roce_wheel_init(&cm->wheel, cm->now);
	error = configure(&cm->conf);
	if (error == 0)
		error = roce_cm_tables_init(cm);
	if (error == 0)
		error = roce_cm_channel_open(cm);
	if (error != 0) {
		roce_cm_close(cm);
		rte_errno = -error;
		return NULL;
	}
	roce_port_modify_caps(dev, IBV_PORT_CM_SUP, 0);
	return cm;
}

void
roce_cm_close(struct roce_cm *cm)
{
	if (cm == NULL)
		return;
	for (uint32_t i = 0; cm->stats.ids != 0 && i <= cm->id_mask; i++)
		if (cm->ids[i] != NULL && !cm->ids[i]->orphan)
			roce_cm_destroy(cm->ids[i]);
	if (cm->qp != NULL)
		roce_port_modify_caps(cm->dev, 0, IBV_PORT_CM_SUP);
	roce_cm_tables_fini(cm);
	roce_cm_channel_close(cm);
	free(cm);
}

/* Like Linux, answers a Get or a Set that nobody serves with "unsupported", and nothing else. */
static bool
dispatch(struct roce_cm *cm)
{
	struct roce_mad *mad = &cm->arrival.mad;
	uint64_t class = roce_mad_get(mad, MAD_CLASS), method = roce_mad_get(mad, MAD_METHOD);
	uint64_t message = roce_mad_get(mad, MAD_ATTRIBUTE);

	if (roce_mad_get(mad, MAD_BASE_VERSION) != MAD_BASE_VERSION_1 ||
	    class == MAD_CLASS_SUBNET || class == MAD_CLASS_SUBNET_DIRECTED)
		return false;
	if (class == MAD_CLASS_CM && method != MAD_METHOD_SEND && message != MAD_CLASS_PORT_INFO)
		return false;
	if (method == MAD_METHOD_GET || method == MAD_METHOD_SET) {
		roce_mad_set(mad, MAD_METHOD, MAD_METHOD_GET_RESPONSE);
		roce_mad_set(mad, MAD_STATUS, MAD_STATUS_UNSUPPORTED);
		roce_cm_answer(cm, mad);
		return true;
	}
	return class == MAD_CLASS_CM && method == MAD_METHOD_SEND &&
	       roce_mad_get(mad, MAD_CLASS_VERSION) == MAD_CM_VERSION &&
	       message < RTE_DIM(handlers) && handlers[message] != NULL && handlers[message](cm);
}

/* A flood from an address that has no route would otherwise keep the worker writing lines. */
static void
limit_log(struct roce_cm *cm)
{
	if (cm->now >= cm->log_renewal) {
		cm->log_renewal = cm->now + NS_PER_S;
		cm->log_allowance = LOG_LINES_PER_SECOND;
	}
	roce_log_limit_refusals(&cm->log_allowance);
}

unsigned int
roce_cm_poll(struct roce_cm *cm, struct roce_cm_event *events, unsigned int count)
{
	unsigned int taken, messages = 0;
	bool usable;

	/* The worker has just read the clock, so an idle poll need not. */
	if (roce_cm_deadline(cm) > cm->worker->now)
		return 0;
	roce_cm_tick(cm);
	cm->polls++;
	limit_log(cm);
	taken = roce_cm_take_events(cm, events, count);
	while (taken < count && TAILQ_EMPTY(&cm->eventful) && messages++ < ROCE_BURST &&
	       roce_cm_channel_read(cm, &usable)) {
		cm->stats.received++;
		if (!usable || !dispatch(cm))
			cm->stats.dropped++;
		taken += roce_cm_take_events(cm, events + taken, count - taken);
	}
	roce_log_limit_refusals(NULL);
	if (cm->wheel.next <= cm->now)
		roce_wheel_run(&cm->wheel, cm->now);
	return taken + roce_cm_take_events(cm, events + taken, count - taken);
}

uint64_t
roce_cm_deadline(const struct roce_cm *cm)
{
	if (!TAILQ_EMPTY(&cm->eventful) || roce_ring_used(&cm->cq->ring) != 0)
		return cm->worker->now;
	return cm->wheel.next;
}

int
roce_cm_establish(struct roce_cm_id *id)
{
	roce_cm_tick(id->cm);
	if (id->state == CM_REP_RECEIVED)
		roce_cm_confirm(id);
	else if (id->state == CM_REP_SENT)
		roce_cm_confirmed(id);
	else if (id->state != CM_ESTABLISHED)
		return ROCE_REFUSE(EINVAL, "cm: the ID is not waiting to be established");
	return 0;
}

void
roce_cm_set_user(struct roce_cm_id *id, void *user)
{
	id->user = user;
}

void
roce_cm_query(const struct roce_cm_id *id, struct roce_cm_info *info)
{
	static const char *const states[] = {
		[CM_IDLE] = "idle",
		[CM_LISTENING] = "listening",
		[CM_REQ_SENT] = "connecting",
		[CM_REQ_RECEIVED] = "requested",
		[CM_REP_SENT] = "accepted",
		[CM_REP_RECEIVED] = "responded",
		[CM_ESTABLISHED] = "established",
		[CM_DREQ_SENT] = "disconnecting",
		[CM_TIMEWAIT] = "timewait",
		[CM_LOOKUP_SENT] = "looking up",
		[CM_LOOKUP_RECEIVED] = "looked up",
		[CM_LOOKUP_ANSWERED] = "answered",
		[CM_CLOSED] = "closed",
	};

	*info = id->info;
	info->state = states[id->state];
}

void
roce_cm_stats(const struct roce_cm *cm, struct roce_cm_stats *stats)
{
	*stats = cm->stats;
}
