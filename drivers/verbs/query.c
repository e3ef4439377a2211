/* SPDX-License-Identifier: BSD-3-Clause */
/* What the device says about itself, its port and its tables. */

#include <net/if.h>

#include <rte_time.h>

#include "objects.h"

#define CLOCK_KHZ (NSEC_PER_SEC / 1000) /* timestamps are nanoseconds */

/* Private to rdma-core, but its ibv_devinfo calls it. `type` is 1 for RoCEv2, and else 0. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index,
		       int *type);

static int
check_port(uint32_t port_num)
{
	if (port_num != ROCE_PORT_NUM)
		return ROCE_REFUSE(EINVAL, "port_num is %u, not %u", port_num, ROCE_PORT_NUM);
	return 0;
}

/* The caller may have been built with a shorter or a longer struct. */
static void
copy_out(void *to, size_t room, const void *from, size_t size)
{
	memset(to, 0, room);
	memcpy(to, from, RTE_MIN(room, size));
}

static int
read_device(void *attr, size_t size)
{
	struct ibv_device_attr_ex full;
	struct roce_dev_attr native;

	roce_dev_query(verbs_dev(), &native);
	/* This promises less than IBV_ATOMIC_GLOB, but UCX takes any other value for none. */
	native.verbs.atomic_cap = IBV_ATOMIC_HCA;
	full = (struct ibv_device_attr_ex){
		.orig_attr = native.verbs,
		.completion_timestamp_mask = UINT64_MAX,
		.hca_core_clock = CLOCK_KHZ,
		.device_cap_flags_ex = native.verbs.device_cap_flags,
		.packet_pacing_caps = { 1, UINT32_MAX,
					1 << IBV_QPT_RC | 1 << IBV_QPT_UC | 1 << IBV_QPT_UD },
		.phys_port_cnt_ex = native.verbs.phys_port_cnt,
	};
	copy_out(attr, size, &full, sizeof(full));
	return 0;
}

static int
query_device_ex(struct ibv_context *context,
		const struct ibv_query_device_ex_input *input __rte_unused,
		struct ibv_device_attr_ex *attr, size_t size)
{
	return verbs_status(VERBS_LOCKED(context, read_device(attr, size)));
}

VERBS_EXPORT int
ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	VERBS_PASS_FOREIGN(context, ibv_query_device, context, device_attr);
	return verbs_status(VERBS_LOCKED(context, read_device(device_attr, sizeof(*device_attr))));
}

static int
read_port(uint8_t port_num, void *attr, size_t size)
{
	struct ibv_port_attr full;

	if (check_port(port_num) < 0)
		return -EINVAL;
	roce_port_query(verbs_dev(), &full);
	copy_out(attr, size, &full, sizeof(full));
	return 0;
}

static int
query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr, size_t size)
{
	return verbs_status(VERBS_LOCKED(context, read_port(port_num, attr, size)));
}

VERBS_EXPORT int
ibv_query_port(struct ibv_context *context, uint8_t port_num,
	       struct _compat_ibv_port_attr *port_attr)
{
	VERBS_PASS_FOREIGN(context, ibv_query_port, context, port_num, port_attr);
	return query_port(context, port_num, (struct ibv_port_attr *)port_attr,
			  offsetof(struct ibv_port_attr, port_cap_flags2));
}

/* An empty entry is all zeros, and gives -ENODATA. */
static int
read_gid(const struct ibv_context *context, uint32_t port_num, uint32_t index,
	 struct ibv_gid_entry *entry)
{
	const char *iface = verbs_settings()->iface;
	struct roce_gid_attr attr = { 0 };
	int ret = check_port(port_num);

	*entry = (struct ibv_gid_entry){ 0 };
	if (ret == 0)
		ret = VERBS_LOCKED(context, roce_gid_query(verbs_dev(), index, &attr));
	if (ret < 0)
		return ret;
	*entry = (struct ibv_gid_entry){
		.gid = attr.gid,
		.gid_index = index,
		.port_num = port_num,
		.gid_type = attr.type == ROCE_GID_V2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1,
		.ndev_ifindex = iface != NULL ? if_nametoindex(iface) : 0,
	};
	return 0;
}

VERBS_EXPORT int
ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
	struct ibv_gid_entry entry;
	int ret;

	VERBS_PASS_FOREIGN(context, ibv_query_gid, context, port_num, index, gid);
	ret = read_gid(context, port_num, index, &entry);
	*gid = entry.gid;
	return ret == -ENODATA || verbs_status(ret) == 0 ? 0 : -1;
}

VERBS_EXPORT int
ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index, int *type)
{
	struct ibv_gid_entry entry;
	int ret;

	VERBS_PASS_FOREIGN(context, ibv_query_gid_type, context, port_num, index, type);
	ret = read_gid(context, port_num, index, &entry);
	*type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
	return ret == -ENODATA || verbs_status(ret) == 0 ? 0 : -1;
}

static int
check_entry_format(uint32_t flags, size_t entry_size)
{
	if (flags != 0 || entry_size < sizeof(struct ibv_gid_entry))
		return ROCE_REFUSE(EINVAL, "a GID query takes no flags, and whole entries");
	return 0;
}

VERBS_EXPORT int
_ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
		  struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	int ret;

	VERBS_PASS_FOREIGN(context, _ibv_query_gid_ex, context, port_num, gid_index, entry, flags,
			   entry_size);
	ret = check_entry_format(flags, entry_size);
	return verbs_status(ret < 0 ? ret : read_gid(context, port_num, gid_index, entry));
}

VERBS_EXPORT ssize_t
_ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t max_entries,
		     uint32_t flags, size_t entry_size)
{
	size_t count = 0;

	VERBS_PASS_FOREIGN(context, _ibv_query_gid_table, context, entries, max_entries, flags,
			   entry_size);
	if (check_entry_format(flags, entry_size) < 0)
		return -EINVAL;
	for (uint32_t index = 0; index < ROCE_MAX_GIDS; index++) {
		struct ibv_gid_entry entry;
		int ret = read_gid(context, ROCE_PORT_NUM, index, &entry);

		if (ret == -ENODATA)
			continue;
		if (ret < 0)
			return ret;
		if (count == max_entries)
			return ROCE_REFUSE(EINVAL, "the GIDs do not fit %zu entries", max_entries);
		copy_out(RTE_PTR_ADD(entries, count++ * entry_size), entry_size, &entry,
			 sizeof(entry));
	}
	return (ssize_t)count;
}

VERBS_EXPORT int
ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	uint16_t value = 0;
	int ret;

	VERBS_PASS_FOREIGN(context, ibv_query_pkey, context, port_num, index, pkey);
	ret = check_port(port_num);
	if (ret == 0)
		ret = VERBS_LOCKED(
			context,
			roce_pkey_query(verbs_dev(), RTE_MIN((uint32_t)index, 0xffffu), &value));
	*pkey = rte_cpu_to_be_16(value);
	return verbs_status(ret) == 0 ? 0 : -1;
}

VERBS_EXPORT int
ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
	__be16 only;

	VERBS_PASS_FOREIGN(context, ibv_get_pkey_index, context, port_num, pkey);
	if (ibv_query_pkey(context, port_num, 0, &only) != 0)
		return -1;
	return verbs_status(pkey == only ? 0 : -ENOENT) == 0 ? 0 : -1;
}

static int
read_clock(struct ibv_values_ex *values)
{
	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return ROCE_REFUSE(EINVAL, "only IBV_VALUES_MASK_RAW_CLOCK can be read");
	/* Programs take `tv_nsec` for the whole count, which is how the mlx drivers give it. */
	values->raw_clock = (struct timespec){ .tv_nsec = (long)roce_dev_now(verbs_dev()) };
	return 0;
}

static int
query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	return verbs_status(VERBS_LOCKED(context, read_clock(values)));
}

void
verbs_query_ops(struct verbs_context *context)
{
	context->query_device_ex = query_device_ex;
	context->query_port = query_port;
	context->query_rt_values = query_rt_values;
	context->context.ops._compat_query_device = ibv_query_device;
	context->context.ops._compat_query_port = ibv_query_port;
}
