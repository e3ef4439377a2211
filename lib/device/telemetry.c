/* SPDX-License-Identifier: BSD-3-Clause */
/* The /roce/ commands of dpdk-telemetry.py. They run on DPDK's telemetry threads. */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_telemetry.h>
#include <rte_version.h>

#include <roce.h>

#include "device/inspect.h"
#include "device/telemetry.h"
#include "verbs/qp.h"

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

#define add_number rte_tel_data_add_dict_uint
#define add_text rte_tel_data_add_dict_string

#define MAX_NUMBERS 2

struct numbers {
	unsigned int count;
	uint32_t value[MAX_NUMBERS];
};

/* Fills in a reply and returns NULL, or returns why it cannot. */
typedef const char *answer_fn(struct roce_dev *dev, struct numbers numbers,
			      struct rte_tel_data *reply);

/* Reads decimal or 0x numbers with commas between them. */
static bool
parse_numbers(const char *text, struct numbers *numbers)
{
	*numbers = (struct numbers){ 0 };
	for (bool more = text != NULL; more; more = *text++ == ',') {
		unsigned long long value;
		char *end;

		if (numbers->count == MAX_NUMBERS || !isdigit((unsigned char)*text))
			return false;
		value = strtoull(text, &end, text[1] == 'x' ? 16 : 10);
		if (value > UINT32_MAX || (*end != ',' && *end != '\0'))
			return false;
		numbers->value[numbers->count++] = value;
		text = end;
	}
	return true;
}

static void
reply_with_array(struct rte_tel_data *reply, const uint32_t *values, unsigned int count)
{
	rte_tel_data_start_array(reply, RTE_TEL_INT_VAL);
	for (unsigned int i = 0; i < count; i++)
		rte_tel_data_add_array_int(reply, (int)values[i]);
}

static const char *
answer_list(struct roce_dev *dev __rte_unused, struct numbers numbers, struct rte_tel_data *reply)
{
	uint32_t first = numbers.count != 0 ? RTE_MIN(numbers.value[0], UINT32_MAX - 1) + 1 : 0;
	uint32_t ids[RTE_TEL_MAX_ARRAY_ENTRIES];

	reply_with_array(reply, ids, roce_inspect_list(first, ids, RTE_DIM(ids)));
	return NULL;
}

static void
add_gids(struct rte_tel_data *reply, struct roce_dev *dev)
{
	char name[sizeof("gid_4294967295")], text[ROCE_GID_TEXT_SIZE];
	struct roce_gid_attr attr;

	for (unsigned int index = 0; index < ROCE_MAX_GIDS; index++) {
		snprintf(name, sizeof(name), "gid_%u", index);
		if (roce_gid_query(dev, index, &attr) == 0)
			add_text(reply, name, roce_gid_format(&attr.gid, text));
	}
}

static const char *
answer_info(struct roce_dev *dev, struct numbers numbers __rte_unused, struct rte_tel_data *reply)
{
	unsigned int features = roce_dev_features(dev);
	char mac[RTE_ETHER_ADDR_FMT_SIZE];
	struct roce_dev_attr attr;

	roce_dev_query(dev, &attr);
	/* DPDK's JSON writer drops control characters, and indexes a table with non-ASCII ones. */
	for (char *letter = attr.node_desc; *letter != '\0'; letter++)
		if (*letter < ' ' || *letter > '~')
			*letter = '?';
	rte_ether_format_addr(mac, sizeof(mac), &dev->link->mac);
	rte_tel_data_start_dict(reply);
	add_text(reply, "version", attr.verbs.fw_ver);
	add_text(reply, "node_desc", attr.node_desc);
	add_text(reply, "state", dev->active ? "ACTIVE" : "DOWN");
	add_text(reply, "mac", mac);
	add_number(reply, "mtu", dev->link->mtu);
	add_number(reply, "active_mtu", RTE_BIT32(dev->active_mtu + ROCE_MTU_SHIFT_BIAS));
	add_number(reply, "speed_mbps", dev->speed_mbps);
	add_number(reply, "workers", attr.nb_workers);
	add_text(reply, "icrc_kernel", attr.icrc_kernel);
	add_number(reply, "selective", (features & ROCE_FEATURE_SELECTIVE) != 0);
	add_number(reply, "ecn", (features & ROCE_FEATURE_ECN) != 0);
	add_number(reply, "ctx", attr.in_use.max_ctx);
	add_number(reply, "pd", attr.in_use.max_pd);
	add_number(reply, "mr", attr.in_use.max_mr);
	add_number(reply, "mw", attr.in_use.max_mw);
	add_number(reply, "ah", attr.in_use.max_ah);
	add_number(reply, "cq", attr.in_use.max_cq);
	add_number(reply, "srq", attr.in_use.max_srq);
	add_number(reply, "qp", attr.in_use.max_qp);
	add_gids(reply, dev);
	return NULL;
}

static const char *
answer_stats(struct roce_dev *dev, struct numbers numbers, struct rte_tel_data *reply)
{
	struct roce_counters counters;
	enum roce_counter counter;
	const char *alias;

	if (numbers.count == 1)
		roce_dev_counters(dev, &counters);
	else if (numbers.value[1] < dev->nb_workers)
		roce_worker_counters(dev->workers[numbers.value[1]], &counters);
	else
		return "there is no such worker";
	rte_tel_data_start_dict(reply);
	for (counter = 0; counter < ROCE_NB_COUNTERS; counter++)
		add_number(reply, roce_counter_name(counter), counters.value[counter]);
	for (unsigned int i = 0; (alias = roce_counter_alias(i, &counter)) != NULL; i++)
		add_number(reply, alias, counters.value[counter]);
	return NULL;
}

static const char *
answer_qp_list(struct roce_dev *dev, struct numbers numbers, struct rte_tel_data *reply)
{
	uint32_t page[RTE_TEL_MAX_ARRAY_ENTRIES];

	reply_with_array(reply, page, roce_inspect_qps(dev, numbers.value[1], page, RTE_DIM(page)));
	return NULL;
}

static void
add_progress(struct rte_tel_data *reply, const struct roce_qp_progress *progress)
{
	add_text(reply, "stall", roce_stall_name(progress->stall));
	add_text(reply, "why", roce_stall_meaning(progress->stall));
	add_number(reply, "sends", progress->sends);
	add_number(reply, "receives", progress->receives);
	add_number(reply, "window", progress->window);
	add_number(reply, "in_flight", progress->in_flight);
	add_number(reply, "reads_in_flight", progress->reads_in_flight);
	add_number(reply, "retries_used", progress->retries_used);
	add_number(reply, "rnr_retries_used", progress->rnr_retries_used);
	add_number(reply, "selective", progress->selective);
	add_number(reply, "rtt_ns", progress->rtt_ns);
	add_number(reply, "congestion_rate", progress->congestion_rate);
	add_number(reply, "wait_ns", progress->wait_ns);
}

static const char *
answer_qp(struct roce_dev *dev, struct numbers numbers, struct rte_tel_data *reply)
{
	static const char *const types[] = {
		[ROCE_QPT_RC] = "RC", [ROCE_QPT_UC] = "UC", [ROCE_QPT_UD] = "UD"
	};
	struct roce_qp_view view = { 0 };
	const struct ibv_qp_attr *attr = &view.attr;
	char text[ROCE_GID_TEXT_SIZE];
	int ret = roce_inspect_qp(dev, numbers.value[1], &view);

	if (ret < 0)
		return ret == -ENOENT ? "there is no such QP" : "its worker is not being polled";
	rte_tel_data_start_dict(reply);
	add_number(reply, "lqpn", numbers.value[1]);
	add_text(reply, "type", types[view.type]);
	add_text(reply, "state", roce_qp_state_name(attr->qp_state));
	add_number(reply, "worker", view.worker);
	if (attr->ah_attr.is_global) {
		add_text(reply, "dgid", roce_gid_format(&attr->ah_attr.grh.dgid, text));
		add_number(reply, "rqpn", attr->dest_qp_num);
	}
	add_number(reply, "sq_psn", attr->sq_psn);
	add_number(reply, "rq_psn", attr->rq_psn);
	add_number(reply, "path_mtu", RTE_BIT32(attr->path_mtu + ROCE_MTU_SHIFT_BIAS));
	add_number(reply, "timeout", attr->timeout);
	add_number(reply, "retry_cnt", attr->retry_cnt);
	add_number(reply, "rnr_retry", attr->rnr_retry);
	add_number(reply, "max_rd_atomic", attr->max_rd_atomic);
	add_number(reply, "rate_limit", attr->rate_limit);
	add_progress(reply, &view.progress);
	return NULL;
}

/* A command that needs any parameter has a device as its first. */
static const struct command {
	const char *name;
	answer_fn *answer;
	unsigned int least, most;
	const char *help;
} commands[] = {
	{ "/roce/list", answer_list, 0, 1,
	  "Returns a page of RoCE devices. Parameters: [last device of the page before]" },
	{ "/roce/info", answer_info, 1, 1,
	  "Returns a device's identity, port state and object counts. Parameters: device" },
	{ "/roce/stats", answer_stats, 1, 2,
	  "Returns the counters of a device or a worker. Parameters: device[,worker]" },
	{ "/roce/qp_list", answer_qp_list, 1, 2,
	  "Returns a page of QP numbers. Parameters: device[,last QP of the page before]" },
	{ "/roce/qp", answer_qp, 2, 2,
	  "Returns a QP's state and what it is waiting for. Parameters: device,QP number" },
};

static const char *
run_command(const struct command *command, const char *params, struct rte_tel_data *reply)
{
	struct numbers numbers;
	struct roce_dev *dev;
	const char *error;

	if (!parse_numbers(params, &numbers) || numbers.count < command->least ||
	    numbers.count > command->most)
		return strstr(command->help, "Parameters");
	if (command->least == 0)
		return command->answer(NULL, numbers, reply);
	dev = roce_inspect_begin(numbers.value[0]);
	if (dev == NULL)
		return "there is no such device";
	error = command->answer(dev, numbers, reply);
	roce_inspect_end(dev);
	return error;
}

/* DPDK's own commands answer a mistake with null, which leaves the operator guessing. */
static int
handle(const char *name, const char *params, struct rte_tel_data *reply)
{
	const struct command *command = commands;
	const char *error;

	while (strcmp(command->name, name) != 0)
		command++;
	error = run_command(command, params, reply);
	if (error != NULL) {
		rte_tel_data_start_dict(reply);
		add_text(reply, "error", error);
	}
	return 0;
}

void
roce_telemetry_register(void)
{
	for (size_t i = 0; i < RTE_DIM(commands); i++)
		rte_telemetry_register_cmd(commands[i].name, handle, commands[i].help);
}
