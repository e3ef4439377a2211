/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_PERF_STREAM_H
#define TEST_PERF_STREAM_H

/* Numbered SENDs from one device to another, by the same loop with mbufs or with plain requests. */

#include <roce.h>

struct stream_conf {
	enum roce_qp_type type;
	uint16_t size; /* 8 to 4096 */
	bool mbufs;
};

/* The devices are 192.0.2.1 and 192.0.2.2. The receiver becomes the partner's job. */
struct stream *stream_open(struct roce_dev *devs[2], struct stream_conf conf);

/* Sends `count` messages, a multiple of 32, and returns once all have been received in order. */
void stream_run(struct stream *stream, uint64_t count);

/* Fails if any mbuf was copied. */
void stream_close(struct stream *stream);

#endif
