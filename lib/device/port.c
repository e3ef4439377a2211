/* SPDX-License-Identifier: BSD-3-Clause */
#include "device/port.h"
#include "common/log.h"
#include "verbs/qp.h"

#define LINK_CHECK_PERIOD_NS UINT64_C(100000000)

/* InfiniBand's codes, for which libibverbs has no names. */
enum phys_state {
	PHYS_POLLING = 2,
	PHYS_DISABLED = 3,
	PHYS_LINK_UP = 5
};
enum width {
	WIDTH_1X = 1,
	WIDTH_4X = 2,
	WIDTH_8X = 4
};
enum speed {
	SPEED_SDR = 1,
	SPEED_FDR10 = 8,
	SPEED_EDR = 32,
	SPEED_HDR = 64
};

static struct roce_link_state
link_state(struct roce_link *link)
{
	if (link->ops->state == NULL)
		return (struct roce_link_state){ .up = true };
	return link->ops->state(link);
}

static bool
should_be_active(struct roce_dev *dev)
{
	struct roce_link_state state = link_state(dev->link);

	dev->speed_mbps = state.speed_mbps;
	return !dev->shut_down && state.up;
}

/* Locked. */
static void
update_state(struct roce_dev *dev)
{
	bool active = should_be_active(dev);

	if (active == dev->active)
		return;
	dev->active = active;
	ROCE_LOG(INFO, "device %u: the port is %s", dev->id, active ? "up" : "down");
	roce_event_raise_port(dev, active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
	if (active)
		roce_net_link_up(dev->net);
}

static void
arm_link_timer(struct roce_worker *worker)
{
	roce_timer_arm(&worker->wheel, &worker->link_timer, worker->now + LINK_CHECK_PERIOD_NS);
}

static void
check_link(struct roce_timer *timer)
{
	struct roce_worker *worker = container_of(timer, struct roce_worker, link_timer);

	if (should_be_active(worker->dev) != worker->dev->active) {
		roce_worker_lock(worker);
		update_state(worker->dev);
		roce_worker_unlock(worker);
	}
	arm_link_timer(worker);
}

int
roce_port_init(struct roce_dev *dev)
{
	int payload = RTE_MIN(dev->link->mtu - ROCE_MTU_OVERHEAD, ROCE_MAX_PAYLOAD);
	int least = 1 << (IBV_MTU_256 + ROCE_MTU_SHIFT_BIAS);

	if (payload < least)
		return ROCE_REFUSE(EINVAL, "the link's mtu is %u, and RoCE needs %d or more",
				   dev->link->mtu, least + ROCE_MTU_OVERHEAD);
	dev->active_mtu = rte_fls_u32(payload) - 1 - ROCE_MTU_SHIFT_BIAS;
	dev->port_caps = IBV_PORT_IP_BASED_GIDS;
	dev->active = should_be_active(dev);
	if (dev->link->ops->state != NULL) {
		dev->workers[0]->link_timer.fire = check_link;
		arm_link_timer(dev->workers[0]);
	}
	return 0;
}

/* Verbs gives a rate as lanes times a lane's speed: take the first that is not too slow. */
static void
set_rate(struct ibv_port_attr *attr, uint32_t speed_mbps)
{
	static const struct rate {
		uint32_t mbps;
		enum width width;
		enum speed speed;
	} rates[] = {
		{ 2500, WIDTH_1X, SPEED_SDR },	 { 10000, WIDTH_1X, SPEED_FDR10 },
		{ 25000, WIDTH_1X, SPEED_EDR },	 { 40000, WIDTH_4X, SPEED_FDR10 },
		{ 50000, WIDTH_1X, SPEED_HDR },	 { 100000, WIDTH_4X, SPEED_EDR },
		{ 200000, WIDTH_4X, SPEED_HDR }, { UINT32_MAX, WIDTH_8X, SPEED_HDR },
	};
	const struct rate *rate = rates;

	while (rate->mbps < speed_mbps)
		rate++;
	attr->active_width = rate->width;
	attr->active_speed = rate->speed;
}

static uint32_t
saturate(uint64_t count)
{
	return RTE_MIN(count, (uint64_t)UINT32_MAX);
}

void
roce_port_query(struct roce_dev *dev, struct ibv_port_attr *attr)
{
	struct roce_counters counters;

	roce_dev_counters(dev, &counters);
	roce_guard_lock(&dev->guard);
	update_state(dev);
	*attr = (struct ibv_port_attr){
		.state = dev->active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.phys_state = dev->active ? PHYS_LINK_UP : PHYS_POLLING,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = dev->active_mtu,
		.gid_tbl_len = ROCE_MAX_GIDS,
		.port_cap_flags = dev->port_caps,
		.max_msg_sz = ROCE_MAX_MSG_SIZE,
		.bad_pkey_cntr = saturate(counters.value[ROCE_CNT_RX_DROP_PKEY]),
		.qkey_viol_cntr = saturate(counters.value[ROCE_CNT_RX_DROP_QKEY]),
		.pkey_tbl_len = 1,
		.max_vl_num = 1,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = IBV_QPF_GRH_REQUIRED,
	};
	if (dev->shut_down)
		attr->phys_state = PHYS_DISABLED;
	roce_guard_unlock(&dev->guard);
	set_rate(attr, link_state(dev->link).speed_mbps);
}

void
roce_port_modify_caps(struct roce_dev *dev, uint32_t set, uint32_t clear)
{
	roce_guard_lock(&dev->guard);
	dev->port_caps = (dev->port_caps | set) & ~clear;
	roce_guard_unlock(&dev->guard);
}

void
roce_port_set_up(struct roce_dev *dev, bool up)
{
	roce_guard_lock(&dev->guard);
	dev->shut_down = !up;
	update_state(dev);
	roce_guard_unlock(&dev->guard);
}

int
roce_pkey_query(const struct roce_dev *dev __rte_unused, uint16_t index, uint16_t *pkey)
{
	if (index != 0)
		return ROCE_REFUSE(EINVAL, "the P_Key index is %u, but the table has one entry",
				   index);
	*pkey = ROCE_DEFAULT_PKEY;
	return 0;
}
