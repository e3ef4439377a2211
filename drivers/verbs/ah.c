/* SPDX-License-Identifier: BSD-3-Clause */
/* Address handles. */

#include "objects.h"

struct roce_ah *
verbs_ah_native(struct ibv_ah *ah)
{
	return verbs_ah(ah)->native;
}

VERBS_EXPORT struct ibv_ah *
ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct verbs_ah *ah;

	VERBS_PASS_FOREIGN(pd->context, ibv_create_ah, pd, attr);
	ah = calloc(1, sizeof(*ah));
	if (ah == NULL)
		return NULL;
	ah->ibv = (struct ibv_ah){ .context = pd->context, .pd = pd };
	VERBS_STAMP(&ah->ibv);
	return verbs_created_in(
		pd, ah,
		VERBS_LOCKED_ON(
			pd, VERBS_MAKE(ah->native, roce_ah_create(verbs_pd(pd)->native, attr))));
}

VERBS_EXPORT int
ibv_destroy_ah(struct ibv_ah *ah)
{
	VERBS_PASS_FOREIGN(ah->context, ibv_destroy_ah, ah);
	return verbs_destroyed_in(ah->pd, ah,
				  VERBS_LOCKED_ON(ah, (roce_ah_destroy(verbs_ah(ah)->native), 0)));
}

VERBS_EXPORT int
ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
		    struct ibv_grh *grh, struct ibv_ah_attr *ah_attr)
{
	int ret;

	VERBS_PASS_FOREIGN(context, ibv_init_ah_from_wc, context, port_num, wc, grh, ah_attr);
	ret = VERBS_LOCKED(context, roce_ah_attr_from_wc(verbs_dev(), wc, grh, ah_attr));
	ah_attr->port_num = port_num;
	ah_attr->sl = 0; /* the completion's is the type of its network header */
	return verbs_status(ret) == 0 ? 0 : -1;
}

VERBS_EXPORT struct ibv_ah *
ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port_num)
{
	struct ibv_ah_attr attr;

	if (ibv_init_ah_from_wc(pd->context, port_num, wc, grh, &attr) != 0)
		return NULL;
	return ibv_create_ah(pd, &attr);
}
