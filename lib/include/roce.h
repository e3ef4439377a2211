/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_H
#define ROCE_H

/**
 * @file
 * RDMA in software on any Ethernet port: everything but the link drivers.
 *
 * A call that returns a pointer fails with NULL and sets rte_errno. One that returns an int fails
 * with a negative errno. A burst call returns how many it took and, if that is not all, sets
 * rte_errno for the first one left. Every refusal logs its cause under the log type `lib.roce`,
 * or that of its layer.
 *
 * A *worker* is one share of a device, used by one thread at a time. A call marked *owner* may
 * only be made by the thread that is using the worker of the object concerned. Any thread may
 * make the others, also while workers are being polled.
 */

#include <roce_addr.h>
#include <roce_cm.h>
#include <roce_counters.h>
#include <roce_cq.h>
#include <roce_dev.h>
#include <roce_event.h>
#include <roce_link.h>
#include <roce_mbuf.h>
#include <roce_mem.h>
#include <roce_post.h>
#include <roce_qp.h>
#include <roce_sig.h>
#include <roce_srq.h>
#include <roce_stall.h>

#endif
