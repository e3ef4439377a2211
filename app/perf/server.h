/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_SERVER_H
#define PERF_SERVER_H

#include "control.h"
#include "partner.h"

/* Serves the first client that calls. */
struct server {
	struct end *end; /* NULL between tests. */
	unsigned int turn;
	bool has_client;
	bool client_left;
	bool failed; /* It has refused a call, or found wrong data. */
	unsigned int verified; /* Runs. */
	uint64_t accepted_before_run;
	struct frames before_run;
	struct message answer; /* The last one, to repeat if it was lost. */
	struct control control;
} __rte_aligned(APART);

void server_open(struct server *server, struct roce_dev *dev);
void server_close(struct server *server);

/* One bounded round of work: a job for the partner. */
void server_step(void *arg);

/* Steps until a client has come and gone. Ends the process if one falls silent. */
void server_run(struct server *server, unsigned int timeout_ms);

#endif
