/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_VERBS_RIG_H
#define TEST_VERBS_RIG_H

/* For test programs that know only libibverbs, and run under roce-run. */

#include <infiniband/verbs.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

#define RIG_DEPTH 128
#define RIG_INLINE 64
#define RIG_QKEY 0x1234
#define RIG_PATIENCE_MS 20000

/* A context with one of everything that QPs need. */
struct rig {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq_ex *cq_ex;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	union ibv_gid gid;
	uint64_t words[1024];
};

struct ibv_context *rig_open_device(void);
void rig_open(struct rig *rig);

/* A QP in INIT. It has the ibv_wr_* interface if `operations` is not 0. */
struct ibv_qp *rig_qp(struct rig *rig, enum ibv_qp_type type, struct ibv_srq *srq,
		      uint64_t operations);

/* Takes a QP to RTS. */
void rig_connect(struct ibv_qp *qp, const union ibv_gid *gid, uint32_t qp_num);

struct ibv_sge rig_word(const struct rig *rig, unsigned int index);
void rig_post_recv(struct rig *rig, struct ibv_qp *qp, unsigned int word);

/* Posts a signalled request on one word, and one word at `address`. */
void rig_post(struct rig *rig, struct ibv_qp *qp, enum ibv_wr_opcode opcode, unsigned int word,
	      uint64_t address, uint32_t rkey);

/* The next completion, which must have that status. */
struct ibv_wc rig_complete(struct rig *rig, enum ibv_wc_status status);

/* Waits, without a call to libibverbs, until a word has a value. */
void rig_await_word(const uint64_t *word, uint64_t value);

bool rig_readable(int fd, int patience_ms);

#endif
