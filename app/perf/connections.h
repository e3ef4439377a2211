/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_CONNECTIONS_H
#define PERF_CONNECTIONS_H

#include "control.h"
#include "run.h"

/* What goes through the connection manager: the QPs of a test with --cm, and --op connect. */

struct roce_cm *connections_open(struct roce_dev *dev);

/* The server listens, and handles its events. `end` is NULL between tests. */
void connections_listen(struct control *control);
void connections_serve(struct control *control, struct end *end);

/* The client connects its next lane. */
void connections_join_lane(struct control *control, struct end *end, unsigned int timeout_ms);

/* The client connects and disconnects until the time is up. Returns how often. */
uint64_t connections_run(struct control *control, struct end *end, const struct run *run);

#endif
