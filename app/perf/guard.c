/* SPDX-License-Identifier: BSD-3-Clause */
#include "guard.h"

#include <inttypes.h>

#include <roce_sig.h>

#include "fail.h"

static const struct roce_sig_domain wire_formats[] = {
	[GUARD_NONE] = { .type = ROCE_SIG_NONE },
	[GUARD_T10DIF] = { .type = ROCE_SIG_T10DIF, .flags = ROCE_SIG_REF_REMAP },
	[GUARD_CRC32C] = { .type = ROCE_SIG_CRC32C },
};

uint64_t
guarded_length(const struct workload *load, uint64_t length)
{
	return length + length / GUARDED_BLOCK * roce_sig_size(wire_formats[load->guard].type);
}

void
guard_open(struct end *end)
{
	const struct buffers *buffers = &end->buffers;
	struct iovec data = { end->is_client ? buffers->source : buffers->destination,
			      buffers->slots * buffers->size };
	struct roce_sig_conf conf = {
		.data = &data,
		.nb_data = 1,
		.block_size = GUARDED_BLOCK,
		.wire = wire_formats[end->load.guard],
	};

	end->guarded = must_have(roce_sig_alloc(end->pd, 1), "allocate a signature region");
	must(roce_sig_map(end->guarded, &conf), "map a signature region");
	end->address.source = end->address.destination = conf.iova;
	end->address.key = ibv_inc_rkey(roce_mr_key(end->guarded));
}

void
guard_register(struct end *end)
{
	struct roce_send_wr wr = {
		.opcode = ROCE_WR_REG_MR,
		.reg = { end->address.key, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE },
	};

	if (roce_post_send(end->lanes[0].qp, &wr, 1) != 1)
		FAIL("cannot register a signature region: %s", rte_strerror(rte_errno));
	roce_worker_flush(end->worker);
}

bool
guard_is_clean(const struct end *end)
{
	struct roce_sig_status status;

	must(roce_sig_status(end->guarded, &status), "read a signature region's status");
	if (status.error != ROCE_SIG_OK)
		warnx("block %" PRIu64 " has the signature %#x instead of %#x", status.block,
		      status.found, status.computed);
	return status.error == ROCE_SIG_OK;
}
