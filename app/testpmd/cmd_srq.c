/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues. */

#include "command.h"

static const struct param modify_params[] = {
	{ "SRQ", "a shared receive queue", OBJECT(&kind_srq) },
	{ "depth", "receives it holds", NUMBER, FIELD(struct ibv_srq_attr, max_wr),
	  .mask = IBV_SRQ_MAX_WR },
	{ "limit", "raise an event when fewer are left", NUMBER,
	  FIELD(struct ibv_srq_attr, srq_limit), .mask = IBV_SRQ_LIMIT },
	{ 0 },
};

static void
show_srq(struct object *object)
{
	struct ibv_srq_attr attr;

	roce_srq_query(object->handle, &attr);
	params_show(modify_params, &attr);
	say(" sge=%u", attr.max_sge);
}

static int
destroy_srq(struct object *object)
{
	return roce_srq_destroy(object->handle);
}

const struct kind kind_srq = {
	.name = "srq",
	.noun = "a shared receive queue",
	.show = show_srq,
	.destroy = destroy_srq,
	.freed_with_ctx = true,
};

static int
srq_create(const struct args *args)
{
	struct object *pd = arg(args, "PD")->object;
	struct roce_srq_conf conf = { 0 };

	args_store(args, &conf);
	return object_announce(object_add(arg(args, "NAME")->text, &kind_srq, pd,
					  roce_srq_create(pd->handle, &conf)));
}

static int
srq_modify(const struct args *args)
{
	struct object *srq = arg(args, "SRQ")->object;
	struct ibv_srq_attr attr = { 0 };
	unsigned int mask = args_store(args, &attr);
	int result;

	if (mask == 0)
		return FAIL(EINVAL, "give depth= or limit=");
	result = roce_srq_modify(srq->handle, &attr, mask);
	return result != 0 ? result : object_announce(srq);
}

const struct command srq_commands[] = {
	{ "srq create", "create a shared receive queue", srq_create,
	  PARAMS(PARAM_NAME, PARAM_PD,
		 { "depth", "receives it holds", NUMBER, FIELD(struct roce_srq_conf, attr.max_wr) },
		 { "sge", "buffers of a receive", NUMBER, FIELD(struct roce_srq_conf, attr.max_sge),
		   .preset = "4" },
		 { "worker", "its worker", NUMBER, FIELD(struct roce_srq_conf, worker) }) },
	{ "srq modify", "resize it, or arm its limit", srq_modify, modify_params },
	{ 0 },
};
