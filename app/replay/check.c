/* SPDX-License-Identifier: BSD-3-Clause */

/* `pcap check` */

#include <errno.h>

#include "replay/reader.h"
#include "replay/replay.h"

/* Ethernet, a VLAN tag, IPv6 and the UDP ports: a frame cut before that may be RoCE unseen. */
#define TELLING_LENGTH 62

struct tally {
	FILE *out;
	unsigned long frames, roce, bad, untold;
};

static int
check_frame(const struct reader_frame *frame, void *arg)
{
	char text[ROCE_DESCRIPTION_SIZE];
	struct tally *tally = arg;

	tally->frames++;
	if (frame->verdict == ROCE_FRAME_OTHER) {
		tally->untold += frame->snapped && frame->length < TELLING_LENGTH;
		return 0;
	}
	tally->roce++;
	if (frame->verdict == ROCE_FRAME_OK)
		fprintf(tally->out, "frame %lu: %s\n", frame->number,
			roce_describe(&frame->packet, text));
	if (frame->fault[0] != '\0') {
		fprintf(tally->out, "frame %lu: BAD: %s\n", frame->number, frame->fault);
		tally->bad++;
	}
	return 0;
}

int
pcap_check(const char *path, FILE *out)
{
	struct tally tally = { .out = out };
	int status = reader_run(path, out, check_frame, &tally);

	if (status != 0 && status != -EBADMSG)
		return status;
	if (tally.untold != 0)
		fprintf(out,
			"the snap length leaves too little of %lu frames to tell what they are\n",
			tally.untold);
	fprintf(out, "%lu frames, %lu RoCE, %lu bad\n", tally.frames, tally.roce, tally.bad);
	return tally.bad != 0 ? -EBADMSG : status;
}
