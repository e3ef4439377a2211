/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_CM_RIG_H
#define TEST_CM_RIG_H

/* Two connection managers on a virtual network. A connects, and B listens on RIG_PORT. */

#include "cm/mad.h"
#include "support/eal.h"
#include "support/expect.h"

#define RIG_PORT 7174
#define RIG_MESSAGES (CM_SIDR_REP + 1)
#define RIG_ALWAYS UINT32_MAX
#define RIG_PATIENCE (300 * VNET_SECOND)
#define RIG_GIVE_UP (16 * (UINT64_C(4096) << 20)) /* with the default timeout and retries */

struct end {
	struct rig *rig;
	struct side *side; /* its QP is in RESET, ready to be lent */
	struct roce_cm *cm;
	struct roce_cm_id *id; /* of the latest connection */
	struct roce_qp_conf qp_conf;
	struct roce_cm_event events[64]; /* polled, but not yet expected */
	unsigned int nb_events;
	/* If set, takes each event instead. */
	void (*handler)(struct end *end, const struct roce_cm_event *event);

	/* What its node has sent, by enum roce_cm_message; other MADs are at 0. */
	unsigned int sent[RIG_MESSAGES];
	struct roce_mad last[RIG_MESSAGES];
	struct packet last_packet; /* without its payload */
	uint32_t lose[RIG_MESSAGES]; /* how many more of them the network loses */
};

/* All zeros will do. */
struct rig_conf {
	struct pair_conf pair;
	struct roce_cm_conf cm;
	struct roce_cm_listen_conf listen;
};

struct rig {
	struct pair *pair;
	struct vnet *net;
	struct end a, b;
	struct roce_cm_id *listener;
	struct roce_cm_addr address; /* the listener's */
};

/* `conf` may be NULL. With `pair.loopback`, the ends share a manager and A gets all events. */
struct rig *rig_open(const struct rig_conf *conf);
void rig_close(struct rig *rig);

/* Polls the devices and managers once; the clock goes no further than `limit`. */
void rig_step(struct rig *rig, uint64_t limit);
void rig_run(struct rig *rig, uint64_t duration);

/* Runs until the end has an event, checks it, and makes its ID the end's. */
#define end_expect(end, type, status) end_expect_at(end, ROCE_CM_##type, status, __FILE__, __LINE__)
struct roce_cm_event end_expect_at(struct end *end, enum roce_cm_event_type type, int status,
				   const char *file, int line);

/* Asks for a QP that the manager creates. */
struct roce_cm_param end_managed(struct end *end);

/* A NULL `param` stands for end_managed(). A managed QP becomes the side's. */
void rig_connect(struct rig *rig, const struct roce_cm_param *param);
void rig_accept(struct rig *rig, const struct roce_cm_param *param);

/* Both of those, with the events between and after them. */
void rig_establish(struct rig *rig, const struct roce_cm_param *a, const struct roce_cm_param *b);

/* Takes a caller's QP to RTS as the manager says. */
void rig_ready_qp(const struct roce_cm_id *id, struct roce_qp *qp);

/* Delivers a MAD as if this end had sent it. */
void end_forge(struct end *end, const struct roce_mad *mad);

/* The frame that end_forge() injects. */
struct packet end_packet(const struct end *end, const struct roce_mad *mad);

struct roce_cm_stats end_stats(const struct end *end);
struct roce_cm_info end_info(const struct end *end);
struct ibv_qp_attr end_qp_attr(const struct end *end);

#define assert_state(end, text) assert_string_equal(end_info(end).state, text)
#define assert_field(end, message, field, value) \
	assert_int_equal(roce_mad_get(&(end)->last[message], field), value)

#endif
