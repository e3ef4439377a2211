/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue/worker.h"
#include "common/log.h"

struct roce_worker *
roce_dev_worker(struct roce_dev *dev, uint16_t index)
{
	if (index >= dev->nb_workers)
		return ROCE_REFUSE_NULL(EINVAL, "there is no worker %u: the device has %u", index,
					dev->nb_workers);
	return dev->workers[index];
}
