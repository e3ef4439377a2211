/* SPDX-License-Identifier: BSD-3-Clause */
/* Queue pairs and multicast groups. */

#include <ctype.h>
#include <string.h>

#include "command.h"
#include "cq.h"
#include "device.h"
#include "loop.h"
#include "path.h"
#include "qp.h"
#include "words.h"

#define QP_NUM_MAX 0xffffff
#define DEFAULT_QKEY 0x11111111

static const struct word state_words[] = {
	{ "reset", IBV_QPS_RESET }, { "init", IBV_QPS_INIT },
	{ "rtr", IBV_QPS_RTR },	    { "rts", IBV_QPS_RTS },
	{ "sqd", IBV_QPS_SQD },	    { "sqe", IBV_QPS_SQE },
	{ "err", IBV_QPS_ERR },	    { 0 },
};

/* clang-format off */
#define CONF(member) FIELD(struct roce_qp_conf, member)
#define ATTR(member, bit) FIELD(struct ibv_qp_attr, member), .mask = IBV_QP_##bit

#define SHAPE_OPTIONS \
	{ "type", "transport service", CHOICE(qp_type_words), CONF(type), .preset = "rc" }, \
	{ "send_depth", "size of the send queue", NUMBER, CONF(cap.max_send_wr) }, \
	{ "recv_depth", "size of the receive queue", NUMBER, CONF(cap.max_recv_wr) }, \
	{ "send_sge", "buffers of a send", NUMBER, CONF(cap.max_send_sge), .preset = "4" }, \
	{ "recv_sge", "buffers of a receive", NUMBER, CONF(cap.max_recv_sge), .preset = "4" }, \
	{ "max_inline", "inline bytes", NUMBER, CONF(cap.max_inline_data), .preset = "256" }, \
	{ "signal_all", "every send completes", SWITCH, CONF(signal_all) }, \
	{ "worker", "the worker of a CQ that is made for it", NUMBER, .max = UINT16_MAX }

/* What may change in SQD. */
#define TUNING_OPTIONS \
	{ "access", "what the peer may do", FLAGS(access_words), \
	  ATTR(qp_access_flags, ACCESS_FLAGS) }, \
	{ "ack_timeout", "4.096 us times 2 to this power; 0 for none", NUMBER, \
	  ATTR(timeout, TIMEOUT) }, \
	{ "retry", "retries after a timeout", NUMBER, ATTR(retry_cnt, RETRY_CNT) }, \
	{ "rnr_retry", "retries after an RNR NAK; 7 for no end", NUMBER, \
	  ATTR(rnr_retry, RNR_RETRY) }, \
	{ "rnr_timer", "code of the RNR delay to ask for", NUMBER, \
	  ATTR(min_rnr_timer, MIN_RNR_TIMER) }, \
	{ "rd_atomic", "READs and atomics in flight", NUMBER, \
	  ATTR(max_rd_atomic, MAX_QP_RD_ATOMIC) }, \
	{ "dest_rd_atomic", "the peer's READs and atomics in flight", NUMBER, \
	  ATTR(max_dest_rd_atomic, MAX_DEST_RD_ATOMIC) }, \
	PATH_OPTIONS(struct ibv_qp_attr, ah_attr, IBV_QP_AV)

#define CONNECT_OPTIONS \
	{ "mtu", "path MTU; by default the port's", CHOICE(mtu_words) }, \
	{ "psn", "the first PSN, each way", HEX, .max = UINT32_MAX }, \
	{ "qkey", "UD: the Q_Key", HEX, .max = UINT32_MAX, .preset = RTE_STR(DEFAULT_QKEY) }

#define PARAM_GROUP { "GROUP", "a multicast address", ADDRESS }
/* clang-format on */

static const struct param create_params[] = {
	PARAM_NAME,
	PARAM_PD,
	SHAPE_OPTIONS,
	{ "qpn", "its number; by default a random one", HEX, CONF(qp_num) },
	{ "cq", "where it completes; by default a new CQ, NAME.cq", OBJECT(&kind_cq),
	  CONF(send_cq) },
	{ "recv_cq", "another CQ for receives", OBJECT(&kind_cq), CONF(recv_cq) },
	{ "srq", "where its receives come from", OBJECT(&kind_srq), CONF(srq) },
	{ "class", "GSI: the management class it receives", HEX, CONF(gsi_class) },
	{ "fallback", "GSI: also receive what no other QP wants", SWITCH, CONF(gsi_fallback) },
	{ 0 },
};

static const struct param modify_params[] = {
	PARAM_QP,
	{ "state", "the next state", CHOICE(state_words), ATTR(qp_state, STATE) },
	{ "cur_state", "the state to assume", CHOICE(state_words), ATTR(cur_qp_state, CUR_STATE) },
	{ "notify", "raise SQ_DRAINED in SQD", SWITCH,
	  ATTR(en_sqd_async_notify, EN_SQD_ASYNC_NOTIFY) },
	{ "port", "port number, which is 1", NUMBER, ATTR(port_num, PORT) },
	{ "pkey_index", "P_Key index, which is 0", NUMBER, ATTR(pkey_index, PKEY_INDEX) },
	{ "qkey", "Q_Key", HEX, ATTR(qkey, QKEY) },
	{ "dest", "the peer's address", ADDRESS, ATTR(ah_attr.grh.dgid, AV) },
	{ "dest_qpn", "the peer's QP, by number or name", QP_NUM, ATTR(dest_qp_num, DEST_QPN) },
	{ "mtu", "path MTU", CHOICE(mtu_words), ATTR(path_mtu, PATH_MTU) },
	{ "sq_psn", "the next PSN to send", HEX, ATTR(sq_psn, SQ_PSN) },
	{ "rq_psn", "the next PSN to expect", HEX, ATTR(rq_psn, RQ_PSN) },
	{ "rate_limit", "kb/s that it may send; 0 for no limit", NUMBER,
	  ATTR(rate_limit, RATE_LIMIT) },
	TUNING_OPTIONS,
	{ "send_depth", "size of the send queue", NUMBER, ATTR(cap.max_send_wr, CAP) },
	{ "recv_depth", "size of the receive queue", NUMBER, ATTR(cap.max_recv_wr, CAP) },
	{ 0 },
};

static const struct param connect_params[] = {
	PARAM_QP,
	{ "[PEER]", "a QP, which is connected too, or an address; none for UD and GSI", TEXT,
	  .kind = &kind_qp },
	{ "dest_qpn", "with an address: the peer's QP", QP_NUM },
	CONNECT_OPTIONS,
	TUNING_OPTIONS,
	{ 0 },
};

int
parse_qp_num(const struct param *param, struct value *value)
{
	struct object *qp;
	int result;

	if (isdigit((unsigned char)value->text[0]))
		return parse_number(&(struct param){ param->name, .max = QP_NUM_MAX }, value);
	result = object_lookup(value->text, &kind_qp, &qp);
	if (result == 0)
		value->number = roce_qp_num(qp->handle);
	return result;
}

enum roce_qp_type
qp_type(const struct object *qp)
{
	struct roce_qp_conf conf;

	roce_qp_query(qp->handle, NULL, &conf);
	return conf.type;
}

static bool
is_connectable(const struct object *qp)
{
	return qp_type(qp) == ROCE_QPT_RC || qp_type(qp) == ROCE_QPT_UC;
}

static void
show_qp(struct object *object)
{
	struct roce_qp_conf conf;
	struct ibv_qp_attr attr;

	roce_qp_query(object->handle, &attr, &conf);
	say(" type=%s qpn=0x%x state=%s cq=%s", word_name(qp_type_words, conf.type),
	    roce_qp_num(object->handle), word_name(state_words, attr.qp_state),
	    object_name_of(conf.send_cq));
	if (is_connectable(object) && attr.ah_attr.is_global) {
		say_gid("dest", &attr.ah_attr.grh.dgid);
		say(" dest_qpn=0x%x", attr.dest_qp_num);
	}
}

static int
destroy_qp(struct object *object)
{
	return roce_qp_destroy(object->handle);
}

const struct kind kind_qp = {
	.name = "qp",
	.noun = "a queue pair",
	.show = show_qp,
	.destroy = destroy_qp,
	.freed_with_ctx = true,
};

static int
qp_query(const struct args *args)
{
	struct roce_qp_conf conf;
	struct ibv_qp_attr attr;

	roce_qp_query(arg_handle(args, "QP"), &attr, &conf);
	conf.qp_num = roce_qp_num(arg_handle(args, "QP"));
	say("made with:");
	params_show(create_params, &conf);
	say("\nattributes:");
	params_show(modify_params, &attr);
	say(" draining=%s\n", attr.sq_draining ? "yes" : "no");
	return 0;
}

/* Returns as object_add() does. */
static struct object *
add_qp(const char *name, struct object *pd, const struct args *args)
{
	struct roce_cq_conf cq_conf = { .worker = arg(args, "worker")->number };
	struct roce_qp_conf conf = { 0 };
	struct object *cq = NULL, *qp;

	args_store(args, &conf);
	if (conf.send_cq == NULL) {
		/* With the library's default on top, whatever depths the queues get will fit. */
		cq_conf.depth = RTE_MIN(conf.cap.max_send_wr + conf.cap.max_recv_wr + 1024,
					(uint32_t)ROCE_MAX_CQE);
		cq = cq_add("", pd->ctx, &cq_conf);
		if (cq == NULL)
			return NULL;
		conf.send_cq = cq->handle;
	}
	qp = object_add(name, &kind_qp, pd, roce_qp_create(pd->handle, &conf));
	if (cq != NULL && qp != NULL)
		object_adopt(qp, cq);
	else if (cq != NULL)
		object_destroy(cq);
	return qp;
}

static int
qp_create(const struct args *args)
{
	if (arg_given(args, "cq") && arg_given(args, "worker"))
		return FAIL(EINVAL, "give cq= or worker=: a QP belongs to the worker of its CQ");
	return object_announce(add_qp(arg(args, "NAME")->text, arg(args, "PD")->object, args));
}

/* Applies the options that `args` has for a struct ibv_qp_attr. */
static int
modify(struct object *qp, const struct args *args)
{
	struct ibv_qp_attr attr;
	unsigned int mask;
	int result = 0;

	roce_qp_query(qp->handle, &attr, NULL);
	mask = args_store(args, &attr);
	if (mask & IBV_QP_AV)
		result = path_finish(qp->dev->handle, &attr.ah_attr,
				     arg_given(args, "dest") && !arg_given(args, "gid"));
	return result != 0 ? result : roce_qp_modify(qp->handle, &attr, mask);
}

static int
qp_modify(const struct args *args)
{
	struct object *qp = arg(args, "QP")->object;
	int result = modify(qp, args);

	return result != 0 ? result : object_announce(qp);
}

static int
set_state(struct object *qp, enum ibv_qp_state state)
{
	return roce_qp_modify(qp->handle, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE);
}

/* roce_qp_connect() picks ordinary values, and SQD is where verbs lets them be changed. */
static int
tune(struct object *qp, const struct args *args)
{
	struct ibv_qp_attr unused;
	int result;

	if (args_store(args, &unused) == 0)
		return 0;
	result = set_state(qp, IBV_QPS_SQD);
	loop_settle();
	if (result == 0)
		result = modify(qp, args);
	return result != 0 ? result : set_state(qp, IBV_QPS_RTS);
}

static int
connect_end(struct object *qp, const union ibv_gid *dest, uint32_t dest_qpn,
	    const struct args *args)
{
	struct roce_qp_peer peer = {
		.dgid = *dest,
		.dest_qp_num = dest_qpn,
		.sq_psn = arg(args, "psn")->number,
		.rq_psn = arg(args, "psn")->number,
		.path_mtu = arg(args, "mtu")->number,
		.qkey = arg(args, "qkey")->number,
	};
	int result = roce_qp_connect(qp->handle, &peer);

	if (result != 0)
		return result;
	result = tune(qp, args);
	if (result != 0)
		set_state(qp, IBV_QPS_RESET);
	return result;
}

static int
connect_towards(struct object *qp, struct object *peer, const struct args *args)
{
	struct roce_gid_attr address;
	int result = 0;

	if (!arg_given(args, "gid"))
		result = device_first_gid(peer->dev->handle, &address.gid);
	else if (roce_gid_query(peer->dev->handle, arg(args, "gid")->number, &address) != 0)
		result = FAIL(ENODATA, "%s has no GID %s", peer->dev->name, arg(args, "gid")->text);
	return result != 0 ? result
			   : connect_end(qp, &address.gid, roce_qp_num(peer->handle), args);
}

static int
connect_both(struct object *qp, struct object *peer, const struct args *args)
{
	int result = connect_towards(qp, peer, args);

	if (result == 0 && peer != qp) {
		result = connect_towards(peer, qp, args);
		if (result != 0)
			set_state(qp, IBV_QPS_RESET);
	}
	if (result != 0)
		return result;
	object_show(qp);
	return peer != qp ? object_announce(peer) : 0;
}

static int
qp_connect(const struct args *args)
{
	struct value peer = { .text = arg(args, "[PEER]")->text };
	struct object *qp = arg(args, "QP")->object;
	int result = 0;

	if (peer.text != NULL && !looks_like_address(peer.text)) {
		result = object_lookup(peer.text, &kind_qp, &peer.object);
		return result != 0 ? result : connect_both(qp, peer.object, args);
	}
	if (is_connectable(qp) && (peer.text == NULL || !arg_given(args, "dest_qpn")))
		return FAIL(EINVAL, "name the peer: a QP, or an address and dest_qpn=");
	if (peer.text != NULL)
		result = parse_address(&connect_params[1], &peer);
	if (result == 0)
		result = connect_end(qp, &peer.address.gid, arg(args, "dest_qpn")->number, args);
	return result != 0 ? result : object_announce(qp);
}

static int
qp_pair(const struct args *args)
{
	const char *first = arg(args, "A")->text, *second = arg(args, "B")->text;
	struct args creating, connecting;
	struct object *a, *b;
	int result;

	if (strcmp(first, second) == 0)
		return FAIL(EEXIST, "the two QPs need different names");
	args_select(args, create_params, &creating);
	args_select(args, connect_params, &connecting);
	a = add_qp(first, arg(args, "[PD_A]")->object, &creating);
	if (a == NULL)
		return -rte_errno;
	b = add_qp(second, arg(args, "[PD_B]")->object, &creating);
	result = b != NULL ? connect_both(a, b, &connecting) : -rte_errno;
	if (result != 0 && b != NULL)
		object_destroy(b);
	if (result != 0)
		object_destroy(a);
	return result;
}

static int
mcast_attach(const struct args *args)
{
	return roce_mcast_attach(arg_handle(args, "QP"), &arg(args, "GROUP")->address.gid);
}

static int
mcast_detach(const struct args *args)
{
	return roce_mcast_detach(arg_handle(args, "QP"), &arg(args, "GROUP")->address.gid);
}

const struct command qp_commands[] = {
	{ "qp pair", "create two queue pairs and connect them", qp_pair,
	  PARAMS({ "A", "what to call one", NEW_NAME }, { "B", "what to call the other", NEW_NAME },
		 { "[PD_A]", "A's domain or device", OBJECT(&kind_pd), .preset = "dev0" },
		 { "[PD_B]", "B's domain or device", OBJECT(&kind_pd), .preset = "dev1" },
		 SHAPE_OPTIONS, CONNECT_OPTIONS, TUNING_OPTIONS) },
	{ "qp create", "create a queue pair in the reset state", qp_create, create_params },
	{ "qp connect", "take a queue pair to RTS with ordinary values", qp_connect,
	  connect_params },
	{ "qp modify", "change state and attributes, as ibv_modify_qp() does", qp_modify,
	  modify_params },
	{ "qp query", "show all attributes", qp_query, PARAMS(PARAM_QP) },
	{ "mcast attach", "add a UD queue pair to a multicast group", mcast_attach,
	  PARAMS(PARAM_QP, PARAM_GROUP) },
	{ "mcast detach", "take it out again", mcast_detach, PARAMS(PARAM_QP, PARAM_GROUP) },
	{ 0 },
};
