/* SPDX-License-Identifier: BSD-3-Clause */
/* Checking and replaying capture files. */

#include "command.h"
#include "replay/replay.h"

static int
check(const struct args *args)
{
	return pcap_check(arg(args, "FILE")->text, report_stream);
}

static int
replay(const struct args *args)
{
	return pcap_replay(arg(args, "FILE")->text, arg(args, "side")->text, report_stream);
}

const struct command pcap_commands[] = {
	{ "pcap check", "decode a capture, and fail if it has bad frames", check,
	  PARAMS({ "FILE", "a pcap or pcapng file", TEXT }) },
	{ "pcap replay", "play one side of a capture into a device of its own", replay,
	  PARAMS({ "FILE", "a pcap or pcapng file", TEXT },
		 { "side", "the IP address that the device takes", ADDRESS }) },
	{ 0 },
};
