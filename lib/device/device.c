/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening, describing and closing a device. */

#include <rte_string_fns.h>

#include "common/frame_ring.h"
#include "device/inspect.h"
#include "device/port.h"
#include "transport/control.h"
#include "verbs/destroy.h"
#include "verbs/qp.h"

#define DEFAULT_NODE_DESC "roce-pmd"
#define MIN_PAGE_SIZE 512
/* A worker answers within 4.096 us x 2^this, 134 ms, unless its thread is held up for longer. */
#define ACK_DELAY 15

static uint32_t *
limit_of(struct roce_limits *limits, enum roce_object_kind kind)
{
	uint32_t *const fields[ROCE_OBJECT_KINDS] = {
		[ROCE_OBJECT_QP] = &limits->max_qp, [ROCE_OBJECT_SRQ] = &limits->max_srq,
		[ROCE_OBJECT_CQ] = &limits->max_cq, [ROCE_OBJECT_AH] = &limits->max_ah,
		[ROCE_OBJECT_MW] = &limits->max_mw, [ROCE_OBJECT_MR] = &limits->max_mr,
		[ROCE_OBJECT_PD] = &limits->max_pd, [ROCE_OBJECT_CTX] = &limits->max_ctx,
	};

	return fields[kind];
}

static int
set_limits(struct roce_dev *dev, struct roce_limits limits)
{
	for (unsigned int kind = 0; kind < ROCE_OBJECT_KINDS; kind++) {
		uint32_t limit = *limit_of(&limits, kind);

		if (limit > ROCE_MAX_LIMIT)
			return ROCE_REFUSE(EINVAL, "max_%s is %u, above the maximum of %u",
					   roce_object_kind_name(kind), limit, ROCE_MAX_LIMIT);
		dev->limit[kind] = limit != 0 ? limit : ROCE_DEFAULT_LIMIT;
	}
	return 0;
}

static int
check_link(const struct roce_link *link)
{
	const struct roce_link_ops *ops = link->ops;

	if (ops->rx == NULL || ops->tx == NULL || ops->now == NULL || ops->random == NULL)
		return ROCE_REFUSE(EINVAL, "the link lacks one of rx, tx, now and random");
	if (link->pool == NULL)
		return ROCE_REFUSE(EINVAL, "the link has no pool");
	if (link->nb_queues == 0 || link->nb_queues > ROCE_MAX_WORKERS)
		return ROCE_REFUSE(EINVAL, "the link's nb_queues is %u, not 1 to %u",
				   link->nb_queues, ROCE_MAX_WORKERS);
	return 0;
}

/* The MAC address as a modified EUI-64, as Linux's RoCE drivers make it. */
static rte_be64_t
node_guid(const struct roce_dev *dev)
{
	const uint8_t *mac = dev->link->mac.addr_bytes;
	const uint8_t bytes[] = { mac[0] ^ RTE_ETHER_LOCAL_ADMIN_ADDR,
				  mac[1],
				  mac[2],
				  0xff,
				  0xfe,
				  mac[3],
				  mac[4],
				  mac[5] };
	rte_be64_t guid;

	memcpy(&guid, bytes, sizeof(guid));
	return guid;
}

static int
open_worker(struct roce_dev *dev, uint16_t index)
{
	struct roce_worker *worker = roce_zalloc(sizeof(*worker), "a worker");

	if (worker == NULL)
		return -ENOMEM;
	dev->workers[index] = worker;
	worker->inquiry_deadline = ROCE_NEVER;
	worker->shared_deadline = &worker->inquiry_deadline;
	worker->dev = dev;
	worker->link = dev->link;
	worker->index = index;
	worker->worker_bits = dev->worker_bits;
	worker->now = roce_dev_now(dev);
	worker->kernel = *roce_icrc_kernel(0);
	TAILQ_INIT(&worker->brief);
	TAILQ_INIT(&worker->bulky);
	TAILQ_INIT(&worker->holds);
	TAILQ_INIT(&worker->notified);
	roce_wheel_init(&worker->wheel, worker->now);
	roce_outbox_init(worker);
	worker->handoff = roce_frame_ring_create(ROCE_HANDOFF_SIZE);
	if (worker->handoff == NULL)
		return -ENOMEM;
	return roce_qp_table_init(worker);
}

static void
free_worker(struct roce_worker *worker)
{
	roce_frame_ring_free(worker->handoff);
	roce_qp_table_fini(worker);
	for (unsigned int kind = 0; kind < ROCE_STOCK_KINDS; kind++)
		roce_stock_fini(&worker->stocks[kind]);
	free(worker);
}

static int
add_first_gid(struct roce_dev *dev, const char *address)
{
	struct roce_gid_attr attr;
	int ret = roce_gid_parse(address, &attr);

	return ret < 0 ? ret : roce_gid_add(dev, &attr);
}

/* roce_dev_close() can undo any part of this. */
static int
set_up(struct roce_dev *dev, const struct roce_dev_conf *conf)
{
	const uint32_t *limit = dev->limit;
	int ret;

	if (check_link(dev->link) < 0 || set_limits(dev, conf->limits) < 0)
		return -EINVAL;
	dev->nb_workers = dev->link->nb_queues;
	dev->worker_bits = rte_log2_u32(dev->nb_workers);
	dev->features = ROCE_FEATURES_ALL;
	dev->random.link = dev->link;
	dev->sys_image_guid = node_guid(dev);
	rte_strscpy(dev->node_desc, DEFAULT_NODE_DESC, sizeof(dev->node_desc));
	ret = roce_guard_init(&dev->guard, dev->nb_workers);
	if (ret == 0)
		ret = roce_keys_init(&dev->keys,
				     limit[ROCE_OBJECT_PD] + limit[ROCE_OBJECT_MR] +
					     limit[ROCE_OBJECT_MW],
				     &dev->guard, &dev->random);
	for (uint16_t index = 0; ret == 0 && index < dev->nb_workers; index++)
		ret = open_worker(dev, index);
	if (ret == 0)
		ret = roce_port_init(dev);
	if (ret < 0)
		return ret;
	dev->net = roce_net_create(dev->link, &dev->guard, &dev->workers[0]->counters);
	if (dev->net == NULL)
		return -rte_errno;
	dev->workers[0]->shared_deadline = roce_net_deadline(dev->net);
	return conf->address != NULL ? add_first_gid(dev, conf->address) : 0;
}

struct roce_dev *
roce_dev_open(struct roce_link *link, const struct roce_dev_conf *conf)
{
	static const struct roce_dev_conf defaults;
	struct roce_dev *dev;
	int ret;

	if (link == NULL)
		return NULL;
	dev = roce_zalloc(sizeof(*dev), "a device");
	if (dev == NULL) {
		roce_link_close(link);
		rte_errno = ENOMEM;
		return NULL;
	}
	dev->link = link;
	ret = set_up(dev, conf != NULL ? conf : &defaults);
	if (ret < 0) {
		roce_dev_close(dev);
		rte_errno = -ret;
		return NULL;
	}
	roce_inspect_add(dev);
	ROCE_LOG(INFO, "device %u is open: MAC " RTE_ETHER_ADDR_PRT_FMT ", MTU %u, %u workers",
		 dev->id, RTE_ETHER_ADDR_BYTES(&link->mac), link->mtu, dev->nb_workers);
	return dev;
}

void
roce_dev_close(struct roce_dev *dev)
{
	if (dev == NULL)
		return;
	roce_inspect_remove(dev);
	while (!LIST_EMPTY(&dev->contexts))
		roce_ctx_close(LIST_FIRST(&dev->contexts)->ctx);
	roce_ah_free_spares(dev);
	if (dev->net != NULL)
		roce_net_destroy(dev->net);
	for (uint16_t index = 0; index < dev->nb_workers && dev->workers[index] != NULL; index++) {
		roce_outbox_fini(dev->workers[index]);
		free_worker(dev->workers[index]);
	}
	roce_keys_fini(&dev->keys);
	roce_guard_fini(&dev->guard);
	roce_link_close(dev->link);
	free(dev);
}

struct roce_link *
roce_dev_link(const struct roce_dev *dev)
{
	return dev->link;
}

uint64_t
roce_dev_now(const struct roce_dev *dev)
{
	return dev->link->ops->now(dev->link);
}

int
roce_dev_set_features(struct roce_dev *dev, unsigned int features)
{
	if (features & ~ROCE_FEATURES_ALL)
		return ROCE_REFUSE(EINVAL, "features %#x are not all known", features);
	dev->features = features;
	return 0;
}

unsigned int
roce_dev_features(const struct roce_dev *dev)
{
	return dev->features;
}

static struct ibv_device_attr
verbs_attr(const struct roce_dev *dev)
{
	const uint32_t *limit = dev->limit;

	return (struct ibv_device_attr){
		.fw_ver = ROCE_VERSION,
		.vendor_id = ROCE_24_BITS, /* no OUI, which is also how Soft-RoCE says so */
		.node_guid = node_guid(dev),
		.sys_image_guid = dev->sys_image_guid,
		.max_mr_size = SIZE_MAX,
		.page_size_cap = ~(uint64_t)(MIN_PAGE_SIZE - 1),
		.max_qp = limit[ROCE_OBJECT_QP],
		.max_qp_wr = ROCE_MAX_WR,
		.device_cap_flags = IBV_DEVICE_RESIZE_MAX_WR | IBV_DEVICE_BAD_PKEY_CNTR |
				    IBV_DEVICE_BAD_QKEY_CNTR | IBV_DEVICE_CURR_QP_STATE_MOD |
				    IBV_DEVICE_SHUTDOWN_PORT | IBV_DEVICE_PORT_ACTIVE_EVENT |
				    IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
				    IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_MEM_WINDOW |
				    IBV_DEVICE_MEM_MGT_EXTENSIONS | IBV_DEVICE_MEM_WINDOW_TYPE_2B,
		.max_sge = ROCE_MAX_SGE,
		.max_sge_rd = ROCE_MAX_SGE,
		.max_cq = limit[ROCE_OBJECT_CQ],
		.max_cqe = ROCE_MAX_CQE,
		.max_mr = limit[ROCE_OBJECT_MR],
		.max_pd = limit[ROCE_OBJECT_PD],
		.max_qp_rd_atom = ROCE_MAX_RD_ATOMIC,
		.max_res_rd_atom = limit[ROCE_OBJECT_QP] * ROCE_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = ROCE_MAX_RD_ATOMIC,
		.atomic_cap = IBV_ATOMIC_GLOB,
		.max_mw = limit[ROCE_OBJECT_MW],
		.max_mcast_grp = ROCE_MAX_MCAST_GROUPS,
		.max_mcast_qp_attach = ROCE_MAX_MCAST_QPS,
		.max_total_mcast_qp_attach = ROCE_MAX_MCAST_GROUPS * ROCE_MAX_MCAST_QPS,
		.max_ah = limit[ROCE_OBJECT_AH],
		.max_srq = limit[ROCE_OBJECT_SRQ],
		.max_srq_wr = ROCE_MAX_WR,
		.max_srq_sge = ROCE_MAX_SGE,
		.max_pkeys = 1,
		.local_ca_ack_delay = ACK_DELAY,
		.phys_port_cnt = 1,
	};
}

void
roce_dev_query(struct roce_dev *dev, struct roce_dev_attr *attr)
{
	roce_guard_lock(&dev->guard);
	*attr = (struct roce_dev_attr){
		.verbs = verbs_attr(dev),
		.icrc_kernel = dev->workers[0]->kernel.name,
		.nb_workers = dev->nb_workers,
	};
	rte_strscpy(attr->node_desc, dev->node_desc, sizeof(attr->node_desc));
	for (unsigned int kind = 0; kind < ROCE_OBJECT_KINDS; kind++)
		*limit_of(&attr->in_use, kind) = dev->count[kind];
	roce_guard_unlock(&dev->guard);
}

int
roce_dev_set_node_desc(struct roce_dev *dev, const char *text)
{
	if (strlen(text) > ROCE_NODE_DESC_SIZE)
		return ROCE_REFUSE(EINVAL, "the node description has %zu bytes, more than %u",
				   strlen(text), ROCE_NODE_DESC_SIZE);
	roce_guard_lock(&dev->guard);
	rte_strscpy(dev->node_desc, text, sizeof(dev->node_desc));
	roce_guard_unlock(&dev->guard);
	return 0;
}

void
roce_dev_set_sys_image_guid(struct roce_dev *dev, rte_be64_t guid)
{
	roce_guard_lock(&dev->guard);
	dev->sys_image_guid = guid;
	roce_guard_unlock(&dev->guard);
}
