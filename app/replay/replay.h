/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

/*
 * The work behind `pcap check` and `pcap replay`. Both write their report, and the reason for a
 * failure, to `out`, and return 0 or a negative errno.
 */

#include <stdio.h>

/* Decodes every frame. Fails with -EBADMSG if a RoCE frame is bad or the file is cut. */
int pcap_check(const char *path, FILE *out);

/*
 * Plays a capture into a new device that stands in for the host with IP address `side`, or for
 * the receiver of the first RoCE frame if that is NULL. EAL must be running.
 */
int pcap_replay(const char *path, const char *side, FILE *out);

#endif
