/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel for any CPU: copy, then let ISA-L take the CRC. */

#include "wire/icrc_kernel.h"

static uint32_t
build(uint8_t *frame, const struct roce_template *template, const struct roce_head *head,
      const uint8_t *payload, uint32_t length)
{
	const uint32_t pad = -length % 4;
	const struct roce_packet packet = {
		.net = frame + template->net_offset,
		.bth = (const void *)(frame + template->bth_offset),
		.covered = head->ext_len + length + pad,
		.net_type = template->net_type,
	};
	uint8_t *body = frame + template->bth_offset + sizeof(struct roce_bth);
	rte_le32_t icrc;

	roce_write_headers(frame, template, head, packet.covered, pad);
	memcpy(body, head->ext, head->ext_len);
	if (length != 0)
		memmove(body + head->ext_len, payload, length);
	memset(body + packet.covered - pad, 0, pad);
	icrc = rte_cpu_to_le_32(roce_icrc_expected(&packet));
	memcpy(body + packet.covered, &icrc, sizeof(icrc));
	return body + packet.covered + sizeof(icrc) - frame;
}

static void
copy_out(struct roce_copy *copy)
{
	memcpy(copy->to, copy->from, roce_copy_unordered(copy));
	roce_copy_end(copy);
}

static bool
check(const struct roce_packet *packet, struct roce_copy *copy)
{
	if (copy->length != 0)
		copy_out(copy);
	return roce_icrc_expected(packet) == roce_icrc_found(packet);
}

static void
build_train(const struct roce_template *template, const struct roce_head *leader, uint32_t length,
	    const struct roce_car *cars, uint32_t count)
{
	struct roce_head head = *leader;

	for (const struct roce_car *car = cars; car != cars + count; car++) {
		head.psn = car->head.psn;
		memcpy(head.ext, car->head.ext, head.ext_len);
		build(car->frame, template, &head, car->payload, length);
		rte_smp_rmb();
	}
}

static uint32_t
check_train(const struct roce_packet *leader, const uint8_t *const *frames, uint32_t count)
{
	const uint8_t *headers = leader->frame + ROCE_ETHER_TYPE_OFFSET;
	size_t size = (const uint8_t *)&leader->bth->psn - headers;
	struct roce_packet packet = *leader;

	for (uint32_t i = 0; i < count; i++) {
		roce_packet_move(&packet, frames[i]);
		if (memcmp(frames[i] + ROCE_ETHER_TYPE_OFFSET, headers, size) != 0 ||
		    roce_icrc_expected(&packet) != roce_icrc_found(&packet))
			return i;
	}
	return count;
}

const struct roce_icrc_kernel roce_icrc_isal = {
	.name = "isa-l",
	.build = build,
	.check = check,
	.build_train = build_train,
	.check_train = check_train,
	.copy = copy_out,
};
