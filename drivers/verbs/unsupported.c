/* SPDX-License-Identifier: BSD-3-Clause */
/* Calls for what this device lacks. The real library would take its objects for a provider's. */

#include <string.h>
#include <sys/stat.h>

#include "front.h"
#include "newer.h"

VERBS_EXPORT struct ibv_mr *
ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd,
		  int access)
{
	VERBS_PASS_FOREIGN(pd->context, ibv_reg_dmabuf_mr, pd, offset, length, iova, fd, access);
	return verbs_fail(-EOPNOTSUPP);
}

VERBS_EXPORT struct ibv_mr *
ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *mr_init_attr)
{
	VERBS_PASS_FOREIGN(pd->context, ibv_reg_mr_ex, pd, mr_init_attr);
	return verbs_fail(-EOPNOTSUPP);
}

VERBS_EXPORT struct ibv_dmah *
ibv_alloc_dmah(struct ibv_context *context, struct ibv_dmah_init_attr *attr)
{
	VERBS_PASS_FOREIGN(context, ibv_alloc_dmah, context, attr);
	return verbs_fail(-EOPNOTSUPP);
}

VERBS_EXPORT int
ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed)
{
	VERBS_PASS_FOREIGN(context, ibv_query_port_speed, context, port_num, port_speed);
	return verbs_status(-EOPNOTSUPP);
}

VERBS_EXPORT struct ibv_comp_cntr *
ibv_create_comp_cntr(struct ibv_context *context, struct ibv_comp_cntr_init_attr *cc_attr)
{
	VERBS_PASS_FOREIGN(context, ibv_create_comp_cntr, context, cc_attr);
	return verbs_fail(-EOPNOTSUPP);
}

VERBS_EXPORT int
_ibv_query_comp_cntr_caps(struct ibv_context *context, struct ibv_comp_cntr_caps *caps,
			  size_t caps_size)
{
	VERBS_PASS_FOREIGN(context, _ibv_query_comp_cntr_caps, context, caps, caps_size);
	memset(caps, 0, caps_size);
	return verbs_status(-EOPNOTSUPP);
}

/* A kernel device's descriptor is a character device's, and ours is not. */
VERBS_EXPORT struct ibv_context *
ibv_import_device(int cmd_fd)
{
	struct stat status;

	if (fstat(cmd_fd, &status) == 0 && !S_ISCHR(status.st_mode))
		return verbs_fail(-EOPNOTSUPP);
	return VERBS_REAL(ibv_import_device)(cmd_fd);
}

VERBS_EXPORT struct ibv_pd *
ibv_import_pd(struct ibv_context *context, uint32_t pd_handle)
{
	VERBS_PASS_FOREIGN(context, ibv_import_pd, context, pd_handle);
	return verbs_fail(-EOPNOTSUPP);
}

VERBS_EXPORT struct ibv_mr *
ibv_import_mr(struct ibv_pd *pd, uint32_t mr_handle)
{
	VERBS_PASS_FOREIGN(pd->context, ibv_import_mr, pd, mr_handle);
	return verbs_fail(-EOPNOTSUPP);
}

VERBS_EXPORT struct ibv_dm *
ibv_import_dm(struct ibv_context *context, uint32_t dm_handle)
{
	VERBS_PASS_FOREIGN(context, ibv_import_dm, context, dm_handle);
	return verbs_fail(-EOPNOTSUPP);
}

VERBS_EXPORT void
ibv_unimport_pd(struct ibv_pd *pd)
{
	if (!verbs_is_ours(pd->context->device))
		VERBS_REAL(ibv_unimport_pd)(pd);
}

VERBS_EXPORT void
ibv_unimport_mr(struct ibv_mr *mr)
{
	if (!verbs_is_ours(mr->context->device))
		VERBS_REAL(ibv_unimport_mr)(mr);
}

VERBS_EXPORT int
ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	VERBS_PASS_FOREIGN(qp->context, ibv_query_ece, qp, ece);
	return verbs_status(-EOPNOTSUPP);
}

VERBS_EXPORT int
ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	VERBS_PASS_FOREIGN(qp->context, ibv_set_ece, qp, ece);
	return verbs_status(-EOPNOTSUPP);
}

/* A message's last byte is stored last, but the others come in any order. */
VERBS_EXPORT int
ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
	VERBS_PASS_FOREIGN(qp->context, ibv_query_qp_data_in_order, qp, op, flags);
	return 0;
}

/* It asks the kernel, which does not know this device's neighbours. */
VERBS_EXPORT int
ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
			    uint8_t eth_mac[ETHERNET_LL_SIZE], uint16_t *vid)
{
	VERBS_PASS_FOREIGN(context, ibv_resolve_eth_l2_from_gid, context, attr, eth_mac, vid);
	return -verbs_status(-EOPNOTSUPP);
}
