/* SPDX-License-Identifier: BSD-3-Clause */
/* Priority flow control. */
#include "common/log.h"
#include "port.h"

#define NB_PRIORITIES 8

int
roce_port_set_pfc(const struct roce_port *port)
{
	struct rte_eth_pfc_conf pfc = { 0 };
	int ret;

	if (port->options.pfc_priorities == 0)
		return 0;
	/* Water marks are in each driver's own units, so keep those of its link-level pause. */
	ret = rte_eth_dev_flow_ctrl_get(port->id, &pfc.fc);
	pfc.fc.mode = RTE_ETH_FC_FULL;
	for (pfc.priority = 0; ret == 0 && pfc.priority < NB_PRIORITIES; pfc.priority++)
		if (port->options.pfc_priorities & RTE_BIT32(pfc.priority))
			ret = rte_eth_dev_priority_flow_ctrl_set(port->id, &pfc);
	/* i40e has the call, and answers ENOSYS. */
	if (ret == -ENOTSUP || ret == -ENOSYS)
		return ROCE_REFUSE(ENOTSUP,
				   "port %u cannot set priority flow control; if it has a kernel "
				   "interface, as mlx5 does, use `dcb pfc` on that",
				   port->id);
	if (ret != 0)
		return ROCE_REFUSE(-ret, "port %u refused pfc_priorities %#x: %s", port->id,
				   port->options.pfc_priorities, rte_strerror(-ret));
	return 0;
}
