/* SPDX-License-Identifier: BSD-3-Clause */
/* Completion queues, completions and asynchronous events. */

#include <app_names.h>

#include "command.h"
#include "cq.h"
#include "loop.h"
#include "words.h"

static const struct word net_type_words[] = {
	{ "ipv4", ROCE_NET_IPV4 },
	{ "ipv6", ROCE_NET_IPV6 },
	{ "v1", ROCE_NET_V1 },
	{ 0 },
};

static const struct param create_params[] = {
	PARAM_NAME,
	PARAM_CTX,
	{ "depth", "completions it holds", NUMBER, FIELD(struct roce_cq_conf, depth) },
	{ "worker", "its worker", NUMBER, FIELD(struct roce_cq_conf, worker) },
	{ "extended", "record timestamps, source MAC, VLAN and header type", SWITCH,
	  FIELD(struct roce_cq_conf, extended) },
	{ 0 },
};

static void
show_cq(struct object *object)
{
	struct cq *cq = OBJECT_STATE(object);

	cq->conf.depth = roce_cq_depth(object->handle);
	params_show(create_params, &cq->conf);
}

static int
destroy_cq(struct object *object)
{
	return roce_cq_destroy(object->handle);
}

const struct kind kind_cq = {
	.name = "cq",
	.noun = "a completion queue",
	.state_size = sizeof(struct cq),
	.show = show_cq,
	.destroy = destroy_cq,
	.freed_with_ctx = true,
};

struct object *
cq_add(const char *name, struct object *ctx, const struct roce_cq_conf *conf)
{
	struct object *object = object_add(name, &kind_cq, ctx, roce_cq_create(ctx->handle, conf));

	if (object != NULL)
		((struct cq *)OBJECT_STATE(object))->conf = *conf;
	return object;
}

static int
cq_create(const struct args *args)
{
	struct roce_cq_conf conf = { 0 };

	args_store(args, &conf);
	return object_announce(cq_add(arg(args, "NAME")->text, arg(args, "CTX")->object, &conf));
}

static int
cq_resize(const struct args *args)
{
	struct object *cq = arg(args, "CQ")->object;
	int result = roce_cq_resize(cq->handle, arg(args, "DEPTH")->number);

	return result != 0 ? result : object_announce(cq);
}

static int
cq_arm(const struct args *args)
{
	enum roce_cq_arm when =
		arg(args, "solicited")->number ? ROCE_CQ_ARM_SOLICITED : ROCE_CQ_ARM_NEXT;

	say("missed=%s\n", roce_cq_arm(arg_handle(args, "CQ"), when) ? "yes" : "no");
	return 0;
}

static bool
take_notification(void *state)
{
	struct object *object = state;
	struct cq *cq = OBJECT_STATE(object);
	struct roce_worker *worker = roce_dev_worker(object->dev->handle, cq->conf.worker);
	struct roce_cq *fired;

	while ((fired = roce_cq_next_notified(worker)) != NULL)
		((struct cq *)OBJECT_STATE(object_of_handle(fired)))->notified = true;
	if (!cq->notified)
		return false;
	cq->notified = false;
	return true;
}

static int
cq_wait(const struct args *args)
{
	struct object *cq = arg(args, "CQ")->object;
	int result = loop_until(take_notification, cq, arg(args, "timeout")->number);

	if (result == 0)
		say("%s notified\n", cq->name);
	return result == -ETIMEDOUT ? FAIL(ETIMEDOUT, "%s did not notify", cq->name) : result;
}

static void
show_receive(const struct roce_wc *full, bool extended)
{
	const struct ibv_wc *wc = &full->wc;

	if (wc->wc_flags & IBV_WC_WITH_IMM)
		say(" imm=0x%x", rte_be_to_cpu_32(wc->imm_data));
	if (wc->wc_flags & IBV_WC_WITH_INV)
		say(" invalidated=0x%x", wc->invalidated_rkey);
	if (wc->wc_flags & IBV_WC_GRH)
		say(" src_qpn=0x%x sl=%u", wc->src_qp, wc->sl);
	if (!extended)
		return;
	say(" net=%s src_mac=" RTE_ETHER_ADDR_PRT_FMT, word_name(net_type_words, full->net_type),
	    RTE_ETHER_ADDR_BYTES(&full->source_mac));
	if (full->has_vlan)
		say(" vlan=%u", full->vlan_tci & RTE_ETHER_MAX_VLAN_ID);
}

/* Takes one completion, if there is one, and prints it. */
static bool
take_completion(struct object *object, struct ibv_wc *wc)
{
	struct cq *cq = OBJECT_STATE(object);
	struct roce_wc full;

	if (roce_cq_poll_ex(object->handle, &full, 1) == 0)
		return false;
	*wc = full.wc;
	say("completion: qp=%s id=%" PRIu64 " status=%s", object_name_of(full.qp), wc->wr_id,
	    app_wc_status_name(wc->status));
	if (wc->status == IBV_WC_SUCCESS) {
		say(" opcode=%s length=%u", app_wc_opcode_name(wc->opcode), wc->byte_len);
		if (wc->opcode & IBV_WC_RECV) {
			show_receive(&full, cq->conf.extended);
			cq->last_receive = *wc;
		}
	}
	if (cq->conf.extended)
		say(" timestamp=%" PRIu64, full.timestamp);
	say("\n");
	return true;
}

struct wait {
	const struct args *args;
	uint64_t taken;
	int result;
};

static int
check_completion(const struct args *args, const struct ibv_wc *wc)
{
	const struct word fields[] = {
		{ "status", wc->status },
		{ "id", wc->wr_id },
		{ "opcode", wc->opcode },
		{ "length", wc->byte_len },
		{ "imm",
		  wc->wc_flags & IBV_WC_WITH_IMM ? rte_be_to_cpu_32(wc->imm_data) : UINT64_MAX },
	};

	for (size_t i = 0; i < RTE_DIM(fields); i++) {
		const struct value *expected = arg(args, fields[i].name);

		if (expected->text != NULL && expected->number != fields[i].value)
			return FAIL(EBADMSG, "expected %s=%s in a completion with status %s",
				    fields[i].name, expected->text, app_wc_status_name(wc->status));
	}
	return 0;
}

static bool
take_completions(void *state)
{
	struct wait *wait = state;
	struct ibv_wc wc;

	while (wait->result == 0 && wait->taken < arg(wait->args, "count")->number) {
		if (!take_completion(arg(wait->args, "CQ")->object, &wc))
			return false;
		wait->taken++;
		wait->result = check_completion(wait->args, &wc);
	}
	return true;
}

static int
poll_cq(const struct args *args)
{
	struct wait wait = { .args = args };
	int result = loop_until(take_completions, &wait, arg(args, "timeout")->number);

	if (result == -ETIMEDOUT)
		return FAIL(ETIMEDOUT, "%" PRIu64 " of %" PRIu64 " completions came", wait.taken,
			    arg(args, "count")->number);
	return result != 0 ? result : wait.result;
}

static int
cq_drain(const struct args *args)
{
	unsigned int count = 0;
	struct ibv_wc wc;

	loop_settle();
	while (take_completion(arg(args, "CQ")->object, &wc))
		count++;
	say("completions=%u\n", count);
	return 0;
}

/* Takes one event, if there is one, and prints it. */
static bool
take_event(const struct args *args, struct roce_event *event)
{
	if (roce_event_poll(arg_handle(args, "CTX"), event, 1) == 0)
		return false;
	say("event: %s", app_event_name(event->type));
	if (event->qp != NULL)
		say(" object=%s", object_name_of(event->qp));
	say("\n");
	return true;
}

static bool
find_event(void *state)
{
	const struct wait *wait = state;
	const void *object = arg_handle(wait->args, "object");
	struct roce_event event;

	while (take_event(wait->args, &event))
		if (event.type == arg(wait->args, "EVENT")->number &&
		    (object == NULL || object == event.qp))
			return true;
	return false;
}

static int
event_wait(const struct args *args)
{
	struct wait wait = { .args = args };
	int result = loop_until(find_event, &wait, arg(args, "timeout")->number);

	if (result == -ETIMEDOUT)
		return FAIL(ETIMEDOUT, "no %s event came", arg(args, "EVENT")->text);
	return result;
}

static int
event_drain(const struct args *args)
{
	struct roce_event event;
	unsigned int count = 0;

	loop_settle();
	while (take_event(args, &event))
		count++;
	say("events=%u\n", count);
	return 0;
}

const struct command cq_commands[] = {
	{ "cq create", "create a completion queue", cq_create, create_params },
	{ "cq resize", "change its depth", cq_resize,
	  PARAMS(PARAM_CQ, { "DEPTH", "completions it holds", NUMBER, .max = UINT32_MAX }) },
	{ "cq arm", "ask for one notification, and say if completions wait already", cq_arm,
	  PARAMS(PARAM_CQ, { "solicited", "only for a solicited receive or an error", SWITCH }) },
	{ "cq wait", "wait for that notification", cq_wait, PARAMS(PARAM_CQ, PARAM_TIMEOUT) },
	{ "cq drain", "show the completions that are there, whatever their status", cq_drain,
	  PARAMS(PARAM_CQ) },
	{ "poll", "wait for completions, and fail on one that is not as expected", poll_cq,
	  PARAMS(PARAM_CQ, { "count", "how many", NUMBER, .min = 1, .preset = "1" },
		 { "status", "the status to expect", CHOICE(status_words), .preset = "SUCCESS" },
		 { "opcode", "the opcode to expect", CHOICE(opcode_words) },
		 { "length", "the byte count to expect", NUMBER, .max = UINT32_MAX },
		 { "imm", "the immediate data to expect", HEX, .max = UINT32_MAX },
		 { "id", "the work request's ID to expect", NUMBER }, PARAM_TIMEOUT) },
	{ "event wait", "show asynchronous events until a given one comes", event_wait,
	  PARAMS(PARAM_CTX, { "EVENT", "its type", CHOICE(event_words) },
		 { "object", "the QP, CQ or SRQ that it must name", OBJECT(NULL) },
		 PARAM_TIMEOUT) },
	{ "event drain", "show the asynchronous events that are there", event_drain,
	  PARAMS(PARAM_CTX) },
	{ 0 },
};
