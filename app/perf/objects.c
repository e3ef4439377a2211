/* SPDX-License-Identifier: BSD-3-Clause */
#include "objects.h"

#include "fail.h"

static void
open_test(struct engine *engine, const struct workload *load)
{
	struct objects *objects = container_of(engine, struct objects, engine);

	objects->load = *load;
	objects->ctx = must_have(roce_ctx_open(objects->dev), "open a context");
	objects->pd = must_have(roce_pd_alloc(objects->ctx), "allocate a PD");
	objects->cq = must_have(roce_cq_create(objects->ctx, NULL), "create a CQ");
	objects->held = must_have(calloc(load->objects, sizeof(void *)), "list the objects");
	objects->buffers = (struct buffers){ .slots = 1, .size = load->size, .stride = load->size };
	buffers_alloc(&objects->buffers, load->offset);
}

static uint32_t
in_use(const struct objects *objects)
{
	struct roce_dev_attr attr;

	roce_dev_query(objects->dev, &attr);
	return objects->load.op == OP_CREATE ? attr.in_use.max_qp : attr.in_use.max_mr;
}

static void
prepare(struct engine *engine, uint64_t seed __rte_unused)
{
	struct objects *objects = container_of(engine, struct objects, engine);

	objects->before = in_use(objects);
}

static void *
make(const struct objects *objects)
{
	const struct roce_qp_conf conf = {
		.send_cq = objects->cq,
		.cap = { .max_send_wr = objects->load.depth, .max_recv_wr = objects->load.depth },
	};

	if (objects->load.op == OP_CREATE)
		return must_have(roce_qp_create(objects->pd, &conf), "create a QP");
	return must_have(roce_mr_reg(objects->pd, objects->buffers.source, objects->load.size,
				     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE),
			 "register a region");
}

static void
destroy(const struct objects *objects, void *object)
{
	must(objects->load.op == OP_CREATE ? roce_qp_destroy(object) : roce_mr_dereg(object),
	     "destroy an object");
}

static void
run_test(struct engine *engine, struct run *run)
{
	struct objects *objects = container_of(engine, struct objects, engine);
	const uint64_t count = objects->load.objects, start = rte_rdtsc();

	do {
		for (uint64_t i = 0; i < count; i++)
			objects->held[i] = make(objects);
		if (run->operations == 0 && in_use(objects) != objects->before + count)
			FAIL("the device does not count the objects that it made");
		for (uint64_t i = 0; i < count; i++)
			destroy(objects, objects->held[i]);
		run->operations += count;
		run->elapsed = rte_rdtsc() - start;
	} while (run->elapsed < run->duration);
}

static void
verify(struct engine *engine, struct run *run __rte_unused)
{
	struct objects *objects = container_of(engine, struct objects, engine);

	if (in_use(objects) != objects->before)
		FAIL("objects were left over");
}

static void
close_test(struct engine *engine)
{
	struct objects *objects = container_of(engine, struct objects, engine);

	roce_ctx_close(objects->ctx);
	buffers_free(&objects->buffers);
	free(objects->held);
}

void
objects_init(struct objects *objects, struct roce_dev *dev)
{
	objects->engine = (struct engine){ open_test, prepare, run_test, verify, close_test };
	objects->dev = dev;
}
