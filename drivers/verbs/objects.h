/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_OBJECTS_H
#define VERBS_OBJECTS_H

/* Each object of libibverbs', with the native one behind it. */

#include "bell.h"
#include "front.h"

struct verbs_ctx {
	struct verbs_context ibv;
	struct roce_ctx *native;
	LIST_ENTRY(verbs_ctx) link;
	LIST_HEAD(, verbs_qp) qps;
	struct verbs_bell bell;
	struct roce_event next_event; /* while the bell rings; the rest wait in libroce */
};

struct verbs_td {
	struct ibv_td ibv;
	uint32_t parents; /* the parent domains that name it */
};

struct verbs_pd {
	struct ibv_pd ibv;
	struct roce_pd *native;
	_Atomic uint32_t users; /* the objects made in it; libroce knows no parent domains */
	struct verbs_pd *protection; /* only in a parent domain, as is the next */
	struct verbs_td *thread;
};

struct verbs_mr {
	struct ibv_mr ibv;
	struct roce_mr *native;
};

struct verbs_mw {
	struct ibv_mw ibv;
	struct roce_mw *native;
};

struct verbs_ah {
	struct ibv_ah ibv;
	struct roce_ah *native;
};

struct verbs_channel {
	struct ibv_comp_channel ibv;
	struct verbs_bell bell;
	TAILQ_HEAD(, verbs_cq) notified;
};

struct verbs_cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	struct roce_cq *native;
	bool takes_datagrams; /* a UD QP has received on it, or may */
	struct ibv_pd *parent_domain; /* or NULL */
	struct roce_wc current; /* between ibv_start_poll() and ibv_end_poll() */
	pthread_mutex_t poll_lock; /* held for as long */
	TAILQ_ENTRY(verbs_cq) link; /* on its channel, while it has notifications */
	uint32_t notifications;
	uint32_t notifications_taken;
	uint32_t events_taken;
};

struct verbs_srq {
	struct ibv_srq ibv;
	struct roce_srq *native;
	uint32_t events_taken;
};

struct verbs_qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	struct roce_qp *native;
	struct verbs_batch *batch; /* only if it has the ibv_wr_* interface */
	LIST_ENTRY(verbs_qp) link;
	uint32_t events_taken;
};

/* verbs_qp(qp), verbs_cq(cq) and so on give the object that libibverbs' is the start of. */
#define VERBS_WRAPS(name, type)                             \
	static inline struct name *name(const type *object) \
	{                                                   \
		return (struct name *)(uintptr_t)object;    \
	}
VERBS_WRAPS(verbs_td, struct ibv_td)
VERBS_WRAPS(verbs_pd, struct ibv_pd)
VERBS_WRAPS(verbs_mr, struct ibv_mr)
VERBS_WRAPS(verbs_mw, struct ibv_mw)
VERBS_WRAPS(verbs_ah, struct ibv_ah)
VERBS_WRAPS(verbs_channel, struct ibv_comp_channel)
VERBS_WRAPS(verbs_cq, struct ibv_cq)
VERBS_WRAPS(verbs_srq, struct ibv_srq)
VERBS_WRAPS(verbs_qp, struct ibv_qp)

static inline struct verbs_ctx *
verbs_ctx(struct ibv_context *context)
{
	return container_of(context, struct verbs_ctx, ibv.context);
}

/* verbs_created() and verbs_destroyed(), for an object that keeps a domain in use. */
static inline void *
verbs_created_in(struct ibv_pd *pd, void *object, int result)
{
	if (result == 0 && pd != NULL)
		verbs_pd(pd)->users++;
	return verbs_created(object, result);
}

static inline int
verbs_destroyed_in(struct ibv_pd *pd, void *object, int result)
{
	if (result == 0 && pd != NULL)
		verbs_pd(pd)->users--;
	return verbs_destroyed(object, result);
}

/* The open contexts. Needs the lock. */
extern LIST_HEAD(verbs_ctx_list, verbs_ctx) verbs_contexts;

/* Each sets the calls that libibverbs' inline functions make through a context. */
void verbs_query_ops(struct verbs_context *context);
void verbs_domain_ops(struct verbs_context *context);
void verbs_memory_ops(struct verbs_context *context);
void verbs_cq_ops(struct verbs_context *context);
void verbs_qp_ops(struct verbs_context *context);
void verbs_post_ops(struct verbs_context *context);

/* Gives a CQ the ibv_start_poll() interface. */
void verbs_cq_poll_ops(struct ibv_cq_ex *cq);
int verbs_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc);

/* Gives a QP the ibv_wr_* interface, for `operations`. Returns 0 or a negative errno. */
int verbs_batch_create(struct verbs_qp *qp, const struct ibv_qp_cap *cap, uint64_t operations);

static inline struct roce_bind
verbs_bind(const struct ibv_mw *mw, uint32_t rkey, const struct ibv_mw_bind_info *info)
{
	return (struct roce_bind){
		.addr = info->addr,
		.length = info->length,
		/* As on hardware, only the tag is the caller's to choose. */
		.window_key = (mw->rkey & ~UINT8_MAX) | (rkey & UINT8_MAX),
		.region_key = info->mr != NULL ? info->mr->lkey : 0,
		.access = info->mw_access_flags,
	};
}

/* Like the irdma provider, it leaves the new key in the window, where some programs read it. */
static inline struct roce_bind
verbs_bind_type_2(struct ibv_mw *mw, uint32_t rkey, const struct ibv_mw_bind_info *info)
{
	struct roce_bind bind = verbs_bind(mw, rkey, info);

	mw->rkey = bind.window_key;
	return bind;
}

#endif
