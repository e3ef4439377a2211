/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_DEVICE_INSPECT_H
#define ROCE_DEVICE_INSPECT_H

/* Looking at the process's devices from a thread that has no hold on them, such as telemetry's. */

#include <roce_qp.h>
#include <roce_stall.h>

/* Numbers a device that is ready. Numbers are not used again. */
void roce_inspect_add(struct roce_dev *dev);

/* Returns once nobody is looking at the device. Harmless if it was not added. */
void roce_inspect_remove(struct roce_dev *dev);

/* Copies up to `room` device numbers from `first` on, in order, and returns how many. */
unsigned int roce_inspect_list(uint32_t first, uint32_t *ids, unsigned int room);

/* The device, which stays open until roce_inspect_end(); or NULL. */
struct roce_dev *roce_inspect_begin(uint32_t id);
void roce_inspect_end(struct roce_dev *dev);

/*
 * Copies up to `room` QP numbers that come after `previous`, or from the start if that is 0. The
 * order does not depend on which QPs exist. GSI QPs are left out.
 */
unsigned int roce_inspect_qps(struct roce_dev *dev, uint32_t previous, uint32_t *numbers,
			      unsigned int room);

struct roce_qp_view {
	enum roce_qp_type type;
	uint16_t worker;
	struct ibv_qp_attr attr;
	struct roce_qp_progress progress;
};

/* Has the QP's worker describe it. Returns 0, -ENOENT, or -ETIMEDOUT if that is not being polled.
 */
int roce_inspect_qp(struct roce_dev *dev, uint32_t qp_num, struct roce_qp_view *view);

#endif
