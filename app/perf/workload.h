/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_WORKLOAD_H
#define PERF_WORKLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum op {
	OP_WRITE,
	OP_SEND,
	OP_READ,
	OP_FADD,
	OP_CSWAP,
	OP_WINDOW,
	OP_FASTREG,
	OP_CONNECT,
	OP_CREATE,
	OP_REGISTER,
	OP_RAW,
};

enum service {
	SERVICE_RC,
	SERVICE_UC,
	SERVICE_UD,
};

enum guard {
	GUARD_NONE,
	GUARD_T10DIF,
	GUARD_CRC32C,
};

/* Indexed by the enums above, and ended by NULL. */
extern const char *const op_names[];
extern const char *const service_names[];
extern const char *const guard_names[];

#define GUARDED_BLOCK 512
#define MAX_BURST 32
#define MAX_QPS 16384
#define MAX_OBJECTS 65000
#define MAX_FOOTPRINT (UINT64_C(1) << 32)
#define MAX_RATE_LIMIT 4000000
#define MAX_ACK_TIMEOUT 31
#define MAX_DEPTH 4096
#define MAX_OFFSET 4095

/* What to measure. A zero asks for the default. All words, as it is also a control message. */
struct workload {
	uint64_t op;
	uint64_t service;
	uint64_t guard;
	uint64_t size;
	uint64_t mtu;
	uint64_t depth;
	uint64_t qps;
	uint64_t sges;
	uint64_t offset;
	uint64_t latency;
	uint64_t srq;
	uint64_t cm;
	uint64_t empty; /* A `size` of zero is meant. */
	uint64_t footprint;
	uint64_t rate_limit; /* Of each QP, in Mb/s. */
	uint64_t ack_timeout; /* As verbs encode it. */
	uint64_t workers;
	uint64_t bidirectional;
	uint64_t objects;
};

/* What follows from a workload. Both ends work it out alike. Counts are operations on one QP. */
struct plan {
	uint32_t burst; /* Posted in one call. */
	uint32_t signal_every;
	uint32_t send_depth;
	uint32_t recv_depth;
	uint32_t slots; /* Message buffers, used in turn; a power of two. */
	uint32_t prebuilt; /* A power of two, and a multiple of `burst` and `slots`. */
	size_t stride; /* From one slot to the next. */
	uint32_t packets; /* Of one message. */
	bool replied; /* An operation ends when the server's reply is received. */
	bool pulled; /* The data flows from the server to the client. */
};

/* Fills in the defaults. Returns NULL, or why the workload cannot run. */
const char *workload_resolve(struct workload *load, uint32_t port_mtu);

struct plan workload_plan(const struct workload *load);

/* The size, but never zero. */
static inline uint64_t
workload_room(const struct workload *load)
{
	return load->size != 0 ? load->size : 1;
}

static inline bool
workload_makes_objects(const struct workload *load)
{
	return load->op == OP_CREATE || load->op == OP_REGISTER;
}

static inline bool
workload_has_crew(const struct workload *load)
{
	return load->workers != 0 || load->bidirectional;
}

static inline bool
workload_is_atomic(const struct workload *load)
{
	return load->op == OP_FADD || load->op == OP_CSWAP;
}

/* Whether each operation makes a key valid, and invalid again. */
static inline bool
workload_cycles_keys(const struct workload *load)
{
	return load->op == OP_WINDOW || load->op == OP_FASTREG;
}

#endif
