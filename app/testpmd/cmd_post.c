/* SPDX-License-Identifier: BSD-3-Clause */
/* Work requests. */

#include <string.h>

#include "buffer.h"
#include "command.h"
#include "qp.h"
#include "words.h"

#define KEY_TAG_MASK 0xffu
#define OWN_QKEY 0x80000000

/* clang-format off */
#define REPEAT_OPTIONS \
	{ "id", "the ID that its completion gives; by default the next of a sequence", NUMBER }, \
	{ "count", "how many times to post it", NUMBER, .min = 1, .max = ROCE_MAX_WR, .preset = "1" }
#define SEND_OPTIONS \
	REPEAT_OPTIONS, { "unsignaled", "complete only if it fails", SWITCH }, \
	{ "fence", "wait for earlier READs and atomics", SWITCH }
#define DATA_OPTIONS \
	{ "imm", "immediate data", HEX, .max = UINT32_MAX }, \
	{ "inline", "copy the data now, without a key", SWITCH }, \
	{ "solicited", "notify a CQ that is armed for that", SWITCH }
#define PARAM_LOCAL { "LOCAL", "NAME[+OFFSET][:LENGTH][@KEY], or several joined by commas", MEMORY }
#define PARAM_MAYBE_LOCAL { "[LOCAL]", "buffers joined by commas; none for no bytes", MEMORY }
#define PARAM_RESULT { "LOCAL", "where the old value goes", MEMORY }
#define PARAM_REMOTE { "REMOTE", "NAME[+OFFSET][@KEY] or ADDRESS@KEY", MEMORY }
#define PARAM_TAG \
	{ "tag", "the key's new low byte; by default the next", HEX, .max = KEY_TAG_MASK }
/* clang-format on */

struct request {
	struct roce_send_wr wr;
	struct ibv_sge sges[MAX_BUFFERS];
};

static uint64_t
next_id(const struct args *args, uint64_t repeat)
{
	static uint64_t sequence;

	return arg_given(args, "id") ? arg(args, "id")->number + repeat : ++sequence;
}

static int
refuse_post(uint64_t taken)
{
	if (rte_errno == ENOMEM)
		return FAIL(ENOMEM, "the queue was full after %" PRIu64 " requests", taken);
	return -rte_errno;
}

static int
post_recv(const struct args *args)
{
	struct object *queue = arg(args, "QUEUE")->object;
	struct ibv_sge sges[MAX_BUFFERS];
	int count = buffer_parse_sges(arg(args, "[LOCAL]")->text, false, sges);
	struct roce_recv_wr wr = { .sg_list = sges, .num_sge = count };

	if (count < 0)
		return count;
	if (queue->kind != &kind_qp && queue->kind != &kind_srq)
		return FAIL(EINVAL, "'%s' is %s, not a QP or an SRQ", queue->name,
			    queue->kind->noun);
	for (uint64_t i = 0; i < arg(args, "count")->number; i++) {
		wr.wr_id = next_id(args, i);
		if ((queue->kind == &kind_qp ? roce_post_recv(queue->handle, &wr, 1)
					     : roce_post_srq_recv(queue->handle, &wr, 1)) == 0)
			return refuse_post(i);
	}
	return 0;
}

static int
submit(const struct args *args, struct roce_send_wr *wr)
{
	wr->flags = (arg(args, "unsignaled")->number ? 0 : IBV_SEND_SIGNALED) |
		    (arg(args, "fence")->number ? IBV_SEND_FENCE : 0) |
		    (arg(args, "solicited")->number ? IBV_SEND_SOLICITED : 0) |
		    (arg(args, "inline")->number ? IBV_SEND_INLINE : 0);
	for (uint64_t i = 0; i < arg(args, "count")->number; i++) {
		wr->wr_id = next_id(args, i);
		if (roce_post_send(arg_handle(args, "QP"), wr, 1) == 0)
			return refuse_post(i);
	}
	return 0;
}

/* Starts a request from the buffers and immediate data that the command has. */
static int
prepare(const struct args *args, enum roce_wr_opcode opcode, struct request *request)
{
	const char *local = arg(args, arg_given(args, "LOCAL") ? "LOCAL" : "[LOCAL]")->text;
	int count = buffer_parse_sges(local, arg(args, "inline")->number, request->sges);
	struct span remote = { 0 };
	int result = RTE_MIN(count, 0);

	if (result == 0 && arg_given(args, "REMOTE"))
		result = buffer_parse_keyed(arg(args, "REMOTE")->text, &remote);
	request->wr = (struct roce_send_wr){
		.sg_list = request->sges,
		.num_sge = count,
		.opcode = opcode,
		.imm_data = rte_cpu_to_be_32(arg(args, "imm")->number),
		.remote = { .addr = remote.iova, .rkey = remote.key },
	};
	return result;
}

static int
address_datagram(const struct args *args, struct roce_send_wr *wr)
{
	enum roce_qp_type type = qp_type(arg(args, "QP")->object);

	if (type == ROCE_QPT_RC || type == ROCE_QPT_UC) {
		if (arg_given(args, "ah") || arg_given(args, "dest_qpn") || arg_given(args, "qkey"))
			return FAIL(EINVAL, "ah=, dest_qpn= and qkey= are for UD and GSI");
		return 0;
	}
	if (!arg_given(args, "ah") || !arg_given(args, "dest_qpn"))
		return FAIL(EINVAL, "a datagram needs ah= and dest_qpn=");
	wr->ud.ah = arg_handle(args, "ah");
	wr->ud.qp_num = arg(args, "dest_qpn")->number;
	wr->ud.qkey = arg_given(args, "qkey") ? arg(args, "qkey")->number : OWN_QKEY;
	return 0;
}

static int
post_send(const struct args *args)
{
	struct request request;
	int result =
		prepare(args, arg_given(args, "imm") ? ROCE_WR_SEND_IMM : ROCE_WR_SEND, &request);

	if (result == 0)
		result = address_datagram(args, &request.wr);
	if (result != 0)
		return result;
	if (arg_given(args, "invalidate")) {
		if (arg_given(args, "imm"))
			return FAIL(EINVAL, "a SEND carries imm= or invalidate=, not both");
		request.wr.opcode = ROCE_WR_SEND_INV;
		request.wr.invalidate_rkey = arg(args, "invalidate")->number;
	}
	return submit(args, &request.wr);
}

static int
post_rdma(const struct args *args, enum roce_wr_opcode opcode)
{
	struct request request;
	int result = prepare(args, opcode, &request);

	return result != 0 ? result : submit(args, &request.wr);
}

static int
post_write(const struct args *args)
{
	return post_rdma(args, arg_given(args, "imm") ? ROCE_WR_WRITE_IMM : ROCE_WR_WRITE);
}

static int
post_read(const struct args *args)
{
	return post_rdma(args, arg(args, "invalidate")->number ? ROCE_WR_READ_INV : ROCE_WR_READ);
}

static int
post_atomic(const struct args *args)
{
	bool swaps = arg_given(args, "SWAP");
	struct request request;
	int result = prepare(args, swaps ? ROCE_WR_CMP_SWAP : ROCE_WR_FETCH_ADD, &request);

	if (result != 0)
		return result;
	if (strchr(arg(args, "LOCAL")->text, ':') == NULL)
		request.sges[0].length = RTE_MIN(request.sges[0].length, sizeof(uint64_t));
	request.wr.remote.compare_add = arg(args, swaps ? "COMPARE" : "ADD")->number;
	request.wr.remote.swap = arg(args, "SWAP")->number;
	return submit(args, &request.wr);
}

static uint32_t
next_key(const struct args *args, const struct object *object)
{
	if (!arg_given(args, "tag"))
		return ibv_inc_rkey(object->span.key);
	return (object->span.key & ~KEY_TAG_MASK) | arg(args, "tag")->number;
}

static int
post_bind(const struct args *args)
{
	struct object *mw = arg(args, "MW")->object;
	struct roce_send_wr wr = { .opcode = ROCE_WR_BIND_MW };
	struct span span;
	int result = buffer_parse_keyed(arg(args, "BUFFER")->text, &span);

	if (result != 0)
		return result;
	wr.bind = (struct roce_bind){ span.iova, span.length, next_key(args, mw), span.key,
				      arg(args, "access")->number };
	result = submit(args, &wr);
	if (result != 0)
		return result;
	mw->span = span;
	mw->span.key = wr.bind.window_key;
	if (wr.bind.access & IBV_ACCESS_ZERO_BASED)
		mw->span.iova = 0;
	return 0;
}

static int
post_reg(const struct args *args)
{
	struct object *mr = arg(args, "MR")->object;
	struct roce_send_wr wr = {
		.opcode = ROCE_WR_REG_MR,
		.reg = { next_key(args, mr), arg(args, "access")->number },
	};
	int result = submit(args, &wr);

	if (result == 0)
		mr->span.key = wr.reg.key;
	return result;
}

static int
post_invalidate(const struct args *args)
{
	return submit(args, &(struct roce_send_wr){ .opcode = ROCE_WR_LOCAL_INV,
						    .invalidate_rkey = arg(args, "KEY")->number });
}

const struct command post_commands[] = {
	{ "post recv", "post a receive", post_recv,
	  PARAMS({ "QUEUE", "a QP or an SRQ", OBJECT(NULL) }, PARAM_MAYBE_LOCAL, REPEAT_OPTIONS) },
	{ "post send", "post a SEND", post_send,
	  PARAMS(PARAM_QP, PARAM_MAYBE_LOCAL, DATA_OPTIONS,
		 { "invalidate", "a key of the peer's to invalidate", KEY },
		 { "ah", "datagram: where to", OBJECT(&kind_ah) },
		 { "dest_qpn", "datagram: the QP, by number or name; 0xffffff for a group",
		   QP_NUM },
		 { "qkey", "datagram: its Q_Key; by default the sender's", HEX, .max = UINT32_MAX },
		 SEND_OPTIONS) },
	{ "post write", "post an RDMA WRITE", post_write,
	  PARAMS(PARAM_QP, PARAM_LOCAL, PARAM_REMOTE, DATA_OPTIONS, SEND_OPTIONS) },
	{ "post read", "post an RDMA READ", post_read,
	  PARAMS(PARAM_QP, PARAM_LOCAL, PARAM_REMOTE,
		 { "invalidate", "then invalidate the first local key", SWITCH }, SEND_OPTIONS) },
	{ "post fadd", "post a fetch-and-add", post_atomic,
	  PARAMS(PARAM_QP, PARAM_RESULT, PARAM_REMOTE, { "ADD", "what to add", NUMBER },
		 SEND_OPTIONS) },
	{ "post cswap", "post a compare-and-swap", post_atomic,
	  PARAMS(PARAM_QP, PARAM_RESULT, PARAM_REMOTE, { "COMPARE", "the value to expect", NUMBER },
		 { "SWAP", "the value to put there", NUMBER }, SEND_OPTIONS) },
	{ "post bind", "bind a window", post_bind,
	  PARAMS(PARAM_QP, { "MW", "a window", OBJECT(&kind_mw) },
		 { "BUFFER", "part of a region that has the right 'bind'", MEMORY },
		 { "access", "its rights", FLAGS(access_words), .preset = "write,read,atomic" },
		 PARAM_TAG, SEND_OPTIONS) },
	{ "post reg", "make a mapped fast-registration or signature region valid", post_reg,
	  PARAMS(PARAM_QP, { "MR", "the region", OBJECT(&kind_mr) },
		 { "access", "its rights", FLAGS(access_words),
		   .preset = "local_write,write,read" },
		 PARAM_TAG, SEND_OPTIONS) },
	{ "post invalidate", "invalidate a local key", post_invalidate,
	  PARAMS(PARAM_QP, { "KEY", "a number, or what has the key", KEY }, SEND_OPTIONS) },
	{ 0 },
};
