/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_CAPTURE_H
#define ROCE_CAPTURE_H

/**
 * @file
 * A link that wraps another and can copy its frames, both ways, to a pcap file.
 */

#include <roce_link.h>

ROCE_API_BEGIN

/** Wraps @p inner, which it then owns. NULL is passed through with its rte_errno. */
struct roce_link *roce_capture_wrap(struct roce_link *inner);

/** Starts writing to a new file; EBUSY if it is already writing. Any thread may call. */
int roce_capture_start(struct roce_link *link, const char *path);

/** Stops, and returns the number of frames written, or a negative errno if the file is not whole.
 */
int64_t roce_capture_stop(struct roce_link *link);

/**
 * In a forked child, drops the frames that the parent has yet to write, which exit() would add to
 * its file a second time. The link must not be used afterwards.
 */
void roce_capture_forget(struct roce_link *link);

ROCE_API_END

#endif
