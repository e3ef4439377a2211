/* SPDX-License-Identifier: BSD-3-Clause */
#include "frames.h"

#include <roce.h>
#include <roce_impair.h>

#include "fail.h"

struct frames
frames_of(const struct roce_dev *dev, bool impaired)
{
	struct roce_impair_counts faults = { 0 };
	struct roce_counters counters;
	const uint64_t *count = counters.value;

	roce_dev_counters(dev, &counters);
	if (impaired)
		must(roce_impair_read_counts(roce_dev_link(dev), &faults), "count the faults");
	return (struct frames){
		.sent = count[ROCE_CNT_TX_FRAMES],
		.dropped = faults.lost + faults.overflowed + count[ROCE_CNT_RX_DROP_ICRC] +
			   count[ROCE_CNT_RX_DROP_MALFORMED] + count[ROCE_CNT_RX_DROP_TRUNCATED] +
			   count[ROCE_CNT_TX_DROP_SLOW_PEER] + count[ROCE_CNT_TX_DROP_NO_MEMORY],
		.resent = count[ROCE_CNT_TX_RESENT] + count[ROCE_CNT_TX_RESENT_RESPONSE],
	};
}
