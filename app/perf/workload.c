/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload.h"

#include <rte_common.h>

#include <roce_common.h>

#define MAX_OUTSTANDING 65536 /* Operations, over all QPs. */
#define DEFAULT_DEPTH 256
#define DEFAULT_CONNECT_DEPTH 64
#define DEFAULT_OUTSTANDING_BYTES (16 << 20) /* A run ends only when these have drained. */
#define MAX_SLOTS 512
#define FOOTPRINT (1 << 20)
#define MAX_COLD_SLOTS 65536
#define MAX_UNRELIABLE_QPS 4096 /* Their deep receive queues share one CQ. */
#define DEFAULT_OBJECTS 1000
#define DEFAULT_CREATE_DEPTH 16
#define BYTES_IN_10_MS_PER_MBPS 1250
#define MAX_FASTREG_SIZE (16 << 20)

const char *const op_names[] = { "write",   "send",    "read",	 "fadd",     "cswap", "window",
				 "fastreg", "connect", "create", "register", "raw",   NULL };
const char *const service_names[] = { "rc", "uc", "ud", NULL };
const char *const guard_names[] = { "none", "t10dif", "crc32c", NULL };

static uint64_t
clamp(uint64_t value, uint64_t min, uint64_t max)
{
	return value < min ? min : value > max ? max : value;
}

/* A run cannot end before it has moved `bytes`, so a slow one makes do with fewer. */
static uint64_t
within_rate(const struct workload *load, uint64_t bytes)
{
	return load->rate_limit == 0 ? bytes
				     : RTE_MIN(bytes, load->rate_limit * BYTES_IN_10_MS_PER_MBPS);
}

static uint64_t
default_size(const struct workload *load)
{
	if (load->empty || load->op == OP_CREATE)
		return 0;
	if (workload_is_atomic(load) || load->op == OP_CONNECT)
		return sizeof(uint64_t);
	if (load->latency)
		return load->guard != GUARD_NONE ? GUARDED_BLOCK : 32;
	return load->service == SERVICE_UD ? load->mtu : 65536;
}

static uint64_t
default_depth(const struct workload *load)
{
	if (load->latency)
		return 1;
	if (load->op == OP_CONNECT)
		return DEFAULT_CONNECT_DEPTH;
	if (workload_makes_objects(load))
		return DEFAULT_CREATE_DEPTH;
	return clamp(within_rate(load, DEFAULT_OUTSTANDING_BYTES) / workload_room(load) / load->qps,
		     2, RTE_MIN((uint64_t)DEFAULT_DEPTH, MAX_OUTSTANDING / load->qps));
}

/* The command line cannot get these wrong, but a server hears from the network. */
static bool
in_range(const struct workload *load)
{
	return load->op <= OP_RAW && load->service <= SERVICE_UD && load->guard <= GUARD_CRC32C &&
	       load->size <= ROCE_MAX_MSG_SIZE && load->depth <= MAX_DEPTH &&
	       load->qps <= MAX_QPS && load->sges <= ROCE_MAX_SGE && load->offset <= MAX_OFFSET &&
	       load->footprint <= MAX_FOOTPRINT && load->rate_limit <= MAX_RATE_LIMIT &&
	       load->ack_timeout <= MAX_ACK_TIMEOUT;
}

static const char *
operation_problem(const struct workload *load)
{
	if (load->op == OP_RAW && (load->service != SERVICE_RC || load->qps > 1 || load->sges > 1))
		return "--op raw has no QPs, so it takes no --qp, --qps or --sges";
	if (load->service == SERVICE_UD && load->op != OP_SEND)
		return "--qp ud carries only --op send";
	if (load->service == SERVICE_UC && load->op != OP_SEND && load->op != OP_WRITE)
		return "--qp uc carries only --op send and write";
	if (load->cm && (load->service == SERVICE_UD || load->op == OP_RAW))
		return "--cm connects RC and UC QPs only";
	if (load->op == OP_CONNECT &&
	    (load->latency || load->qps > 1 || load->size != sizeof(uint64_t)))
		return "--op connect takes no --latency, --qps or --size";
	if (load->srq && load->op != OP_SEND)
		return "--srq needs --op send";
	if (load->guard != GUARD_NONE && (load->op != OP_WRITE || load->service != SERVICE_RC))
		return "--sig needs --op write and --qp rc";
	if (load->latency && (load->depth > 1 || load->qps > 1))
		return "--latency runs one operation at a time, so it takes no --depth or --qps";
	return NULL;
}

static const char *
arrangement_problem(const struct workload *load)
{
	bool streams = load->op < OP_CONNECT && !load->latency;

	if (workload_has_crew(load) && (!streams || load->service != SERVICE_RC || load->cm))
		return "--workers and --bidirectional stream data on RC QPs, without --cm or "
		       "--latency";
	if (load->workers != 0 && load->bidirectional)
		return "--workers does not go with --bidirectional";
	if (load->rate_limit != 0 && load->op >= OP_CONNECT)
		return "--rate-limit needs an operation that QPs carry";
	if (load->objects != 0 && !workload_makes_objects(load))
		return "--objects needs --op create or register";
	if (workload_makes_objects(load) && (load->latency || load->cm || load->qps > 1))
		return "--op create and register take --objects, and no --latency, --cm or --qps";
	if (load->service != SERVICE_RC && load->qps > MAX_UNRELIABLE_QPS)
		return "--qps of UC and UD must not exceed " RTE_STR(MAX_UNRELIABLE_QPS);
	return NULL;
}

static const char *
size_problem(const struct workload *load)
{
	if (load->size == 0 &&
	    (load->guard != GUARD_NONE || workload_cycles_keys(load) || load->op == OP_REGISTER))
		return "--size 0 does not go with --sig, or with --op window, fastreg or register";
	if (workload_is_atomic(load) &&
	    (load->size != sizeof(uint64_t) || load->sges > 1 || load->offset != 0))
		return "an atomic has --size 8, one SGE and no --offset";
	if (load->service == SERVICE_UD && load->size > load->mtu)
		return "--size of a UD message must not exceed the path MTU";
	if (load->guard != GUARD_NONE && (load->size % GUARDED_BLOCK != 0 || load->size > 1 << 30))
		return "--size with --sig must be a multiple of 512, up to 1G";
	if (load->op == OP_FASTREG && load->size > MAX_FASTREG_SIZE)
		return "--size with --op fastreg must not exceed 16M";
	if (load->sges > workload_room(load))
		return "--sges must not exceed --size";
	if (load->size * load->qps > MAX_FOOTPRINT)
		return "--size times --qps must not exceed 4G";
	if (load->depth * load->qps > MAX_OUTSTANDING)
		return "--depth times --qps must not exceed " RTE_STR(MAX_OUTSTANDING);
	return NULL;
}

const char *
workload_resolve(struct workload *load, uint32_t port_mtu)
{
	const char *problem;

	if (!in_range(load))
		return "a parameter is out of range";
	if (load->mtu == 0)
		load->mtu = port_mtu;
	if (load->mtu > port_mtu || load->mtu < 256 || !rte_is_power_of_2(load->mtu))
		return "--mtu must be a power of two from 256 to what the port carries";
	if (load->op == OP_RAW && load->depth != 0)
		return "--op raw has a fixed window, so it takes no --depth";
	if (load->size == 0)
		load->size = default_size(load);
	if (load->qps == 0)
		load->qps = 1;
	if (load->sges == 0)
		load->sges = 1;
	if (load->depth == 0 && load->op != OP_RAW)
		load->depth = default_depth(load);
	if (load->objects == 0 && workload_makes_objects(load))
		load->objects = DEFAULT_OBJECTS;
	problem = operation_problem(load);
	if (problem == NULL)
		problem = arrangement_problem(load);
	return problem != NULL ? problem : size_problem(load);
}

/* Over all QPs. */
static uint64_t
slots_wanted(const struct workload *load)
{
	if (load->footprint != 0)
		return RTE_MIN(load->footprint / workload_room(load), (uint64_t)MAX_COLD_SLOTS);
	return RTE_MIN(within_rate(load, FOOTPRINT) / workload_room(load), (uint64_t)MAX_SLOTS);
}

struct plan
workload_plan(const struct workload *load)
{
	bool reliable = load->service == SERVICE_RC;
	struct plan plan = {
		.burst = rte_align32prevpow2(clamp(load->depth / 2, 1, MAX_BURST)),
		.send_depth = load->depth,
		.recv_depth = RTE_MAX(2 * load->depth, reliable ? 64U : 512U),
		.stride = load->size,
		.packets = (workload_room(load) + load->mtu - 1) / load->mtu,
		.replied = load->op == OP_WINDOW ||
			   (load->latency && (load->op == OP_SEND || !reliable)),
		.pulled = load->op == OP_READ || workload_cycles_keys(load),
	};

	plan.signal_every = plan.burst;
	if (plan.replied) {
		/* Replies set the pace, and completions only have to free the send queue. */
		plan.signal_every = MAX_BURST;
		plan.send_depth += 2 * MAX_BURST;
	}
	if (load->service == SERVICE_UD)
		plan.stride = RTE_ALIGN_CEIL(load->size + ROCE_GRH_SIZE, RTE_CACHE_LINE_SIZE);
	plan.slots = rte_align32prevpow2(clamp(slots_wanted(load) / load->qps, 1, MAX_COLD_SLOTS));
	plan.prebuilt = RTE_MAX(plan.slots, (uint32_t)MAX_BURST);
	if (workload_cycles_keys(load))
		plan.prebuilt = RTE_MAX(plan.prebuilt, rte_align32pow2(load->depth));
	return plan;
}
