/* SPDX-License-Identifier: BSD-3-Clause */
#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <time.h>

#include <pcap/pcap.h>
#include <rte_cycles.h>

#include <roce_capture.h>

#include "../common/wrapper.h"
#include "common/alloc.h"

#define SNAP_LENGTH 65535
#define MACS_SIZE (2 * sizeof(struct rte_ether_addr))

struct capture {
	struct roce_wrapper wrapper;
	bool writing; /* Read without the lock, so that an idle capture costs one load. */
	pthread_mutex_t lock; /* Guards the rest. */
	pcap_dumper_t *file;
	int error; /* Of the first write that failed. */
	int64_t nb_frames;
	uint64_t clock_offset; /* From the link's clock to the time of day. */
	struct pcap_pkthdr header;
	uint8_t bytes[SNAP_LENGTH];
};

static inline struct capture *
capture_of(struct roce_link *link)
{
	return container_of(link, struct capture, wrapper.link);
}

static void
append(struct capture *capture, const void *data, size_t length)
{
	size_t taken = RTE_MIN(length, (size_t)(SNAP_LENGTH - capture->header.caplen));

	memcpy(capture->bytes + capture->header.caplen, data, taken);
	capture->header.caplen += taken;
	capture->header.len += length;
}

/* Copies a frame as it is on the wire, with the VLAN tag that a port may have taken out. */
static void
copy_frame(struct capture *capture, const struct rte_mbuf *frame, bool stripped)
{
	const rte_be16_t tag[] = { RTE_BE16(RTE_ETHER_TYPE_VLAN),
				   rte_cpu_to_be_16(frame->vlan_tci) };
	uint64_t now = roce_wrapper_now(&capture->wrapper.link) + capture->clock_offset;

	/* At nanosecond precision libpcap keeps them in tv_usec. */
	capture->header =
		(struct pcap_pkthdr){ .ts = { .tv_sec = (time_t)(now / NS_PER_S),
					      .tv_usec = (suseconds_t)(now % NS_PER_S) } };
	if (stripped)
		append(capture, tag, sizeof(tag));
	for (const struct rte_mbuf *segment = frame; segment != NULL; segment = segment->next)
		append(capture, rte_pktmbuf_mtod(segment, const void *), segment->data_len);
	if (stripped) {
		memmove(capture->bytes, capture->bytes + sizeof(tag), MACS_SIZE);
		memcpy(capture->bytes + MACS_SIZE, tag, sizeof(tag));
	}
}

static void
write_copy(struct capture *capture)
{
	if (capture->file == NULL || capture->error != 0)
		return;
	pcap_dump((u_char *)capture->file, &capture->header, capture->bytes);
	capture->nb_frames++;
	if (ferror(pcap_dump_file(capture->file)))
		capture->error = errno;
}

static uint16_t
capture_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	struct capture *capture = capture_of(link);
	struct roce_link *inner = capture->wrapper.inner;
	uint16_t received = inner->ops->rx(inner, queue, frames, count);

	if (received == 0 || likely(!__atomic_load_n(&capture->writing, __ATOMIC_RELAXED)))
		return received;
	pthread_mutex_lock(&capture->lock);
	for (uint16_t i = 0; i < received; i++) {
		copy_frame(capture, frames[i], frames[i]->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED);
		write_copy(capture);
	}
	pthread_mutex_unlock(&capture->lock);
	return received;
}

static uint16_t
capture_tx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	struct capture *capture = capture_of(link);
	struct roce_link *inner = capture->wrapper.inner;
	uint16_t taken;

	if (likely(!__atomic_load_n(&capture->writing, __ATOMIC_RELAXED)))
		return inner->ops->tx(inner, queue, frames, count);
	pthread_mutex_lock(&capture->lock);
	/* One at a time: a frame that is taken is gone, and one that is not will come again. */
	for (taken = 0; taken < count; taken++) {
		copy_frame(capture, frames[taken], false);
		if (inner->ops->tx(inner, queue, &frames[taken], 1) == 0)
			break;
		write_copy(capture);
	}
	pthread_mutex_unlock(&capture->lock);
	return taken;
}

static void
capture_wait(struct roce_link *link, uint16_t queue, uint64_t deadline)
{
	roce_link_wait(capture_of(link)->wrapper.inner, queue, deadline);
}

static void
capture_close(struct roce_link *link)
{
	struct capture *capture = capture_of(link);

	if (capture->file != NULL)
		roce_capture_stop(link);
	roce_link_close(capture->wrapper.inner);
	pthread_mutex_destroy(&capture->lock);
	free(capture);
}

static const struct roce_link_ops capture_ops = {
	ROCE_WRAPPER_OPS,     .rx = capture_rx,	      .tx = capture_tx,
	.wait = capture_wait, .close = capture_close,
};

struct roce_link *
roce_capture_wrap(struct roce_link *inner)
{
	struct capture *capture =
		roce_wrapper_create(inner, &capture_ops, sizeof(*capture), "a capture");

	if (capture == NULL)
		return NULL;
	pthread_mutex_init(&capture->lock, NULL);
	return &capture->wrapper.link;
}

static int
open_file(struct capture *capture, const char *path)
{
	struct timespec today;
	pcap_t *format;
	int error;

	if (capture->file != NULL)
		return ROCE_REFUSE(EBUSY, "the link is already being captured");
	format = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, SNAP_LENGTH,
						      PCAP_TSTAMP_PRECISION_NANO);
	if (format == NULL)
		return ROCE_REFUSE(ENOMEM, "no memory for a capture");
	/* To libpcap "-" is the standard output, which a stop would close. */
	capture->file = pcap_dump_open(format, strcmp(path, "-") == 0 ? "./-" : path);
	error = errno;
	pcap_close(format);
	if (capture->file == NULL)
		return ROCE_REFUSE(error, "cannot write %s: %s", path, rte_strerror(error));
	clock_gettime(CLOCK_REALTIME, &today);
	capture->clock_offset = (uint64_t)today.tv_sec * NS_PER_S + (uint64_t)today.tv_nsec -
				roce_wrapper_now(&capture->wrapper.link);
	capture->nb_frames = 0;
	capture->error = 0;
	__atomic_store_n(&capture->writing, true, __ATOMIC_RELAXED);
	return 0;
}

static int64_t
close_file(struct capture *capture)
{
	if (capture->file == NULL)
		return ROCE_REFUSE(EINVAL, "the link is not being captured");
	__atomic_store_n(&capture->writing, false, __ATOMIC_RELAXED);
	if (capture->error == 0 && pcap_dump_flush(capture->file) != 0)
		capture->error = errno;
	pcap_dump_close(capture->file);
	capture->file = NULL;
	if (capture->error != 0)
		return ROCE_REFUSE(capture->error, "the capture file is not whole: %s",
				   rte_strerror(capture->error));
	return capture->nb_frames;
}

static int
lock_capture(struct roce_link *link)
{
	if (link->ops != &capture_ops)
		return ROCE_REFUSE(EINVAL, "the link is not from roce_capture_wrap()");
	pthread_mutex_lock(&capture_of(link)->lock);
	return 0;
}

int
roce_capture_start(struct roce_link *link, const char *path)
{
	int ret = lock_capture(link);

	if (ret != 0)
		return ret;
	ret = open_file(capture_of(link), path);
	pthread_mutex_unlock(&capture_of(link)->lock);
	return ret;
}

int64_t
roce_capture_stop(struct roce_link *link)
{
	int64_t ret = lock_capture(link);

	if (ret != 0)
		return ret;
	ret = close_file(capture_of(link));
	pthread_mutex_unlock(&capture_of(link)->lock);
	return ret;
}

void
roce_capture_forget(struct roce_link *link)
{
	pcap_dumper_t *file = link->ops == &capture_ops ? capture_of(link)->file : NULL;

	if (file == NULL)
		return;
	__fpurge(pcap_dump_file(file));
	pcap_dump_close(file);
}
