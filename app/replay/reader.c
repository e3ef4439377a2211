/* SPDX-License-Identifier: BSD-3-Clause */
#include "replay/reader.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <string.h>

#include <rte_time.h>

#include "wire/parse.h"

#define MAX_FRAME                                                                      \
	16384 /* RoCE frames are far shorter, so the rest of a longer one is of no use \
	       */
#define MACS_SIZE (2 * RTE_ETHER_ADDR_LEN)

struct link_type {
	int dlt;
	uint32_t header_size; /* 0 for bare IP packets */
	uint32_t type_offset; /* of the EtherType */
};

static const struct link_type link_types[] = {
	{ DLT_EN10MB, RTE_ETHER_HDR_LEN, MACS_SIZE },
	{ DLT_LINUX_SLL, SLL_HDR_LEN, offsetof(struct sll_header, sll_protocol) },
	{ DLT_LINUX_SLL2, SLL2_HDR_LEN, offsetof(struct sll2_header, sll2_protocol) },
	{ DLT_RAW, 0, 0 },
	{ DLT_IPV4, 0, 0 },
	{ DLT_IPV6, 0, 0 },
};

static bool
is_tag(rte_be16_t type)
{
	return type == RTE_BE16(RTE_ETHER_TYPE_VLAN) || type == RTE_BE16(RTE_ETHER_TYPE_QINQ);
}

/* Returns the frame's length. Of several VLAN tags it keeps the innermost, as a host sees it. */
static uint32_t
to_ethernet(const struct link_type *link, const uint8_t *saved, uint32_t length,
	    uint8_t frame[MAX_FRAME])
{
	uint32_t start = link->header_size;
	rte_be16_t type;

	if (length <= start)
		return 0;
	if (start == 0)
		type = rte_cpu_to_be_16(*saved >> 4 == 6 ? RTE_ETHER_TYPE_IPV6
							 : RTE_ETHER_TYPE_IPV4);
	else
		type = roce_load16(saved + link->type_offset);
	while (is_tag(type) && length - start > RTE_VLAN_HLEN) {
		type = RTE_BE16(RTE_ETHER_TYPE_VLAN);
		if (!is_tag(roce_load16(saved + start + RTE_VLAN_HLEN - sizeof(type))))
			break;
		start += RTE_VLAN_HLEN;
	}
	length = RTE_MIN(length - start, MAX_FRAME - (uint32_t)RTE_ETHER_HDR_LEN);
	if (link->dlt == DLT_EN10MB)
		memcpy(frame, saved, MACS_SIZE);
	else
		memset(frame, 0, MACS_SIZE);
	memcpy(frame + MACS_SIZE, &type, sizeof(type));
	memcpy(frame + RTE_ETHER_HDR_LEN, saved + start, length);
	return RTE_ETHER_HDR_LEN + length;
}

static int
visit_all(pcap_t *file, const struct link_type *link,
	  int (*visit)(const struct reader_frame *, void *arg), void *arg, FILE *out)
{
	uint8_t data[MAX_FRAME];
	struct reader_frame frame = { .data = data };
	struct pcap_pkthdr *header;
	const uint8_t *saved;
	int status;

	while ((status = pcap_next_ex(file, &header, &saved)) == 1) {
		frame.number++;
		frame.time = (uint64_t)header->ts.tv_sec * NSEC_PER_SEC + header->ts.tv_usec;
		frame.length = to_ethernet(link, saved, header->caplen, data);
		frame.snapped = header->caplen < header->len;
		frame.verdict = roce_diagnose(data, frame.length, &frame.packet, frame.fault);
		if (frame.verdict == ROCE_FRAME_TRUNCATED && frame.snapped)
			snprintf(frame.fault, sizeof(frame.fault),
				 "cut by the snap length: %u of its %u bytes were saved",
				 header->caplen, header->len);
		status = visit(&frame, arg);
		if (status != 0)
			return status;
	}
	if (status != PCAP_ERROR_BREAK)
		return REPLAY_FAIL(out, EBADMSG, "the file is unreadable after frame %lu: %s",
				   frame.number, pcap_geterr(file));
	return 0;
}

int
reader_run(const char *path, FILE *out, int (*visit)(const struct reader_frame *, void *arg),
	   void *arg)
{
	const struct link_type *link = NULL;
	char why[PCAP_ERRBUF_SIZE];
	FILE *stream = fopen(path, "rb");
	pcap_t *file;
	int status = errno;

	if (stream == NULL)
		return REPLAY_FAIL(out, status, "%s: %s", path, strerror(status));
	file = pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, why);
	if (file == NULL) {
		fclose(stream);
		return REPLAY_FAIL(out, EINVAL, "%s: not a pcap or pcapng file: %s", path, why);
	}
	for (size_t i = 0; i < RTE_DIM(link_types); i++)
		if (link_types[i].dlt == pcap_datalink(file))
			link = &link_types[i];
	if (link != NULL)
		status = visit_all(file, link, visit, arg, out);
	else
		status = REPLAY_FAIL(
			out, EPROTONOSUPPORT,
			"%s: its link type is %s, not Ethernet, Linux cooked or raw IP", path,
			pcap_datalink_val_to_description_or_dlt(pcap_datalink(file)));
	pcap_close(file);
	return status;
}
