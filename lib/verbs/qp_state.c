/* SPDX-License-Identifier: BSD-3-Clause */
/* Which changes of state a QP may make, and with which attributes. The rules are Linux's. */
#include "common/log.h"
#include "verbs/qp.h"

#define NB_STATES (IBV_QPS_ERR + 1)

#define PATH (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define MIGRATION (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)
#define RC_RESPONDER (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define RC_REQUESTER \
	(IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
/* Each of these is for the QP types that have it. */
#define RIGHTS (IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS)
#define PARTITION (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
/* Linux has the rate limit for raw-packet QPs only. */
#define WHILE_SENDING \
	(IBV_QP_CUR_STATE | RIGHTS | MIGRATION | IBV_QP_MIN_RNR_TIMER | IBV_QP_RATE_LIMIT)

#define EVERY_TYPE                                                                           \
	(IBV_QP_CUR_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY | IBV_QP_PKEY_INDEX | IBV_QP_SQ_PSN | \
	 IBV_QP_RATE_LIMIT)
#define CONNECTED (EVERY_TYPE | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS | PATH | MIGRATION)

/* The attributes that a type of QP has. The masks of a transition count only as far as these. */
static const unsigned int attributes_of[] = {
	[ROCE_QPT_GSI] = EVERY_TYPE | IBV_QP_QKEY,
	[ROCE_QPT_UD] = EVERY_TYPE | IBV_QP_QKEY | IBV_QP_PORT,
	[ROCE_QPT_UC] = CONNECTED,
	[ROCE_QPT_RC] = CONNECTED | RC_RESPONDER | RC_REQUESTER,
};

struct transition {
	bool valid;
	unsigned int required;
	unsigned int optional;
	unsigned int optional_for_rc;
};

#define TO_RESET_OR_ERR [IBV_QPS_RESET] = { true }, [IBV_QPS_ERR] = { true }

static const struct transition transitions[NB_STATES][NB_STATES] = {
	[IBV_QPS_RESET] = {
		[IBV_QPS_RESET] = { true },
		[IBV_QPS_INIT] = { true, .required = PARTITION | RIGHTS },
	},
	[IBV_QPS_INIT] = {
		TO_RESET_OR_ERR,
		[IBV_QPS_INIT] = { true, .optional = PARTITION | RIGHTS },
		[IBV_QPS_RTR] = { true, .required = PATH | RC_RESPONDER,
				  .optional = IBV_QP_PKEY_INDEX | RIGHTS | IBV_QP_ALT_PATH },
	},
	[IBV_QPS_RTR] = {
		TO_RESET_OR_ERR,
		[IBV_QPS_RTS] = { true, .required = IBV_QP_SQ_PSN | RC_REQUESTER,
				  .optional = WHILE_SENDING },
	},
	[IBV_QPS_RTS] = {
		TO_RESET_OR_ERR,
		[IBV_QPS_RTS] = { true, .optional = WHILE_SENDING },
		[IBV_QPS_SQD] = { true, .optional = IBV_QP_EN_SQD_ASYNC_NOTIFY },
	},
	[IBV_QPS_SQD] = {
		TO_RESET_OR_ERR,
		[IBV_QPS_RTS] = { true, .optional = WHILE_SENDING },
		[IBV_QPS_SQD] = { true,
				  .optional = IBV_QP_PKEY_INDEX | RIGHTS | IBV_QP_AV | MIGRATION,
				  .optional_for_rc = IBV_QP_PORT | RC_RESPONDER | RC_REQUESTER },
	},
	[IBV_QPS_SQE] = {
		TO_RESET_OR_ERR,
		[IBV_QPS_RTS] = { true, .optional = IBV_QP_CUR_STATE | RIGHTS },
	},
	[IBV_QPS_ERR] = { TO_RESET_OR_ERR },
};

static const char *const state_names[NB_STATES] = {
	"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR",
};

const char *
roce_qp_state_name(enum ibv_qp_state state)
{
	return state_names[state];
}

/* The name of the lowest attribute in a mask. */
static const char *
attribute_name(unsigned int mask)
{
#define NAME(attribute) [__builtin_ctz(attribute)] = #attribute
	static const char *const names[32] = {
		NAME(IBV_QP_CUR_STATE),
		NAME(IBV_QP_EN_SQD_ASYNC_NOTIFY),
		NAME(IBV_QP_ACCESS_FLAGS),
		NAME(IBV_QP_PKEY_INDEX),
		NAME(IBV_QP_PORT),
		NAME(IBV_QP_QKEY),
		NAME(IBV_QP_AV),
		NAME(IBV_QP_PATH_MTU),
		NAME(IBV_QP_TIMEOUT),
		NAME(IBV_QP_RETRY_CNT),
		NAME(IBV_QP_RNR_RETRY),
		NAME(IBV_QP_RQ_PSN),
		NAME(IBV_QP_MAX_QP_RD_ATOMIC),
		NAME(IBV_QP_ALT_PATH),
		NAME(IBV_QP_MIN_RNR_TIMER),
		NAME(IBV_QP_SQ_PSN),
		NAME(IBV_QP_MAX_DEST_RD_ATOMIC),
		NAME(IBV_QP_PATH_MIG_STATE),
		NAME(IBV_QP_DEST_QPN),
		NAME(IBV_QP_RATE_LIMIT),
	};
#undef NAME
	const char *name = names[rte_bsf32(mask)];

	return name != NULL ? name : "an unknown attribute";
}

int
roce_qp_check_transition(enum roce_qp_type type, enum ibv_qp_state state, enum ibv_qp_state next,
			 unsigned int mask)
{
	const struct transition *rule;
	unsigned int allowed, missing, excess;

	if ((unsigned int)next >= NB_STATES)
		return ROCE_REFUSE(EINVAL, "qp_state %u is not a state", next);
	rule = &transitions[state][next];
	if (!rule->valid)
		return ROCE_REFUSE(EINVAL, "a QP cannot go from %s to %s", state_names[state],
				   state_names[next]);
	allowed = rule->required | rule->optional;
	if (type == ROCE_QPT_RC)
		allowed |= rule->optional_for_rc;
	missing = rule->required & attributes_of[type] & ~mask;
	excess = mask & ~(allowed & attributes_of[type]) & ~IBV_QP_STATE;
	if (missing != 0)
		return ROCE_REFUSE(EINVAL, "from %s to %s this type of QP needs %s",
				   state_names[state], state_names[next], attribute_name(missing));
	if (excess != 0)
		return ROCE_REFUSE(EINVAL, "from %s to %s this type of QP does not take %s",
				   state_names[state], state_names[next], attribute_name(excess));
	return 0;
}

unsigned int
roce_qp_mask_to_reach(enum roce_qp_type type, enum ibv_qp_state state)
{
	return IBV_QP_STATE | (transitions[state - 1][state].required & attributes_of[type]);
}
