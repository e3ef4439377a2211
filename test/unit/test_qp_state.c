/* SPDX-License-Identifier: BSD-3-Clause */
/* The folded table of lib/verbs/qp_state.c against what Linux 6.12's ib_modify_qp_is_ok() allows.
 */
#include <rte_log.h>

#include "support/check.h"
#include "verbs/qp.h"

enum {
	CUR = IBV_QP_CUR_STATE,
	NOTIFY = IBV_QP_EN_SQD_ASYNC_NOTIFY,
	ACCESS = IBV_QP_ACCESS_FLAGS,
	PKEY = IBV_QP_PKEY_INDEX,
	PORT = IBV_QP_PORT,
	QKEY = IBV_QP_QKEY,
	AV = IBV_QP_AV,
	MTU = IBV_QP_PATH_MTU,
	TIMEOUT = IBV_QP_TIMEOUT,
	RETRY = IBV_QP_RETRY_CNT,
	RNR_RETRY = IBV_QP_RNR_RETRY,
	RQ_PSN = IBV_QP_RQ_PSN,
	READS = IBV_QP_MAX_QP_RD_ATOMIC,
	ALT = IBV_QP_ALT_PATH,
	RNR_TIMER = IBV_QP_MIN_RNR_TIMER,
	SQ_PSN = IBV_QP_SQ_PSN,
	DEST_READS = IBV_QP_MAX_DEST_RD_ATOMIC,
	MIG = IBV_QP_PATH_MIG_STATE,
	QPN = IBV_QP_DEST_QPN,
};

/* The order of the masks in a rule. */
static const enum roce_qp_type types[] = { ROCE_QPT_GSI, ROCE_QPT_UD, ROCE_QPT_UC, ROCE_QPT_RC };

#define TO_RTS                                                    \
	{                                                         \
		CUR | QKEY, CUR | QKEY, CUR | ALT | ACCESS | MIG, \
			CUR | ALT | ACCESS | RNR_TIMER | MIG      \
	}

static const struct rule {
	enum ibv_qp_state from, to;
	unsigned int required[4], optional[4];
} rules[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT,
	  .required = { PKEY | QKEY, PKEY | PORT | QKEY, PKEY | PORT | ACCESS,
			PKEY | PORT | ACCESS } },
	{ IBV_QPS_INIT, IBV_QPS_INIT,
	  .optional = { PKEY | QKEY, PKEY | PORT | QKEY, PKEY | PORT | ACCESS,
			PKEY | PORT | ACCESS } },
	{ IBV_QPS_INIT,
	  IBV_QPS_RTR,
	  { 0, 0, AV | MTU | QPN | RQ_PSN, AV | MTU | QPN | RQ_PSN | DEST_READS | RNR_TIMER },
	  { PKEY | QKEY, PKEY | QKEY, ALT | ACCESS | PKEY, ALT | ACCESS | PKEY } },
	{ IBV_QPS_RTR,
	  IBV_QPS_RTS,
	  { SQ_PSN, SQ_PSN, SQ_PSN, TIMEOUT | RETRY | RNR_RETRY | SQ_PSN | READS },
	  TO_RTS },
	{ IBV_QPS_RTS, IBV_QPS_RTS, .optional = TO_RTS },
	{ IBV_QPS_RTS, IBV_QPS_SQD, .optional = { NOTIFY, NOTIFY, NOTIFY, NOTIFY } },
	{ IBV_QPS_SQD, IBV_QPS_RTS, .optional = TO_RTS },
	{ IBV_QPS_SQD, IBV_QPS_SQD,
	  .optional = { PKEY | QKEY, PKEY | QKEY, AV | ALT | ACCESS | PKEY | MIG,
			PORT | AV | TIMEOUT | RETRY | RNR_RETRY | READS | DEST_READS | ALT |
				ACCESS | PKEY | RNR_TIMER | MIG } },
	{ IBV_QPS_SQE, IBV_QPS_RTS, .optional = { CUR | QKEY, CUR | QKEY, CUR | ACCESS, 0 } },
};

static const struct rule *
find_rule(enum ibv_qp_state from, enum ibv_qp_state to)
{
	static const struct rule bare;

	if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
		return &bare;
	for (size_t i = 0; i < RTE_DIM(rules); i++)
		if (rules[i].from == from && rules[i].to == to)
			return &rules[i];
	return NULL;
}

static void
check_transition(size_t type, enum ibv_qp_state from, enum ibv_qp_state to)
{
	const struct rule *rule = find_rule(from, to);
	unsigned int required = rule != NULL ? rule->required[type] : 0;
	unsigned int optional = rule != NULL ? rule->optional[type] | IBV_QP_STATE : 0;

	/* Our one addition. */
	if (rule != NULL && to == IBV_QPS_RTS && from != IBV_QPS_SQE)
		optional |= IBV_QP_RATE_LIMIT;
	assert_int_equal(roce_qp_check_transition(types[type], from, to, required | optional),
			 rule != NULL ? 0 : -EINVAL);
	for (unsigned int bit = 1; bit != 0; bit <<= 1)
		if ((roce_qp_check_transition(types[type], from, to, required ^ bit) == 0) !=
		    ((optional & bit) != 0))
			fail_msg("type %u from %u to %u, attribute %#x", types[type], from, to,
				 bit);
}

TEST(every_transition_takes_exactly_the_attributes_that_linux_does)
{
	for (size_t type = 0; type < RTE_DIM(types); type++)
		for (enum ibv_qp_state from = IBV_QPS_RESET; from <= IBV_QPS_ERR; from++)
			for (enum ibv_qp_state to = IBV_QPS_RESET; to <= IBV_QPS_UNKNOWN; to++)
				/* An RC QP is never in SQE. */
				if (from != IBV_QPS_SQE || types[type] != ROCE_QPT_RC)
					check_transition(type, from, to);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_transition_takes_exactly_the_attributes_that_linux_does),
	};

	rte_log_set_global_level(RTE_LOG_CRIT);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
