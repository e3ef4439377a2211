/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_CLIENT_H
#define PERF_CLIENT_H

#include "control.h"
#include "partner.h"
#include "run.h"

/* The engine that moves data by RDMA, to and from a server in this process or another. */
struct client {
	struct engine engine;
	struct end *end;
	unsigned int timeout_ms;
	uint64_t session;
	uint64_t sequence;
	uint64_t operations; /* Of the last run. */
	struct frames before_run;
	struct control control;
} __rte_aligned(APART);

void client_open(struct client *client, struct roce_dev *dev, const union ibv_gid *server,
		 unsigned int timeout_ms);
void client_close(struct client *client);

/* Lets a server in another process exit. The device must not be polled afterwards. */
void client_say_goodbye(struct client *client);

#endif
