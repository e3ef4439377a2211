/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_BED_H
#define PERF_BED_H

#include "client.h"
#include "crew.h"
#include "objects.h"
#include "options.h"
#include "server.h"

/* A test bed: one or two devices, and the engines that run on them. */
struct bed {
	struct roce_dev *server_dev;
	struct roce_dev *client_dev;
	struct server server;
	struct client client;
	struct crew crew;
	struct objects objects;
};

/* Opens both ends in this process, on the link of `options`. */
void bed_open_both(struct bed *bed, const struct options *options, const struct network *network);

/* Opens the one end of --server or --client. */
void bed_open_own_port(struct bed *bed, const struct options *options);

/* Closes what is open, if anything. */
void bed_close(struct bed *bed);

#endif
