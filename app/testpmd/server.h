/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_SERVER_H
#define TESTPMD_SERVER_H

/* An object that runs the targets of flows. */

#include "control.h"
#include "object.h"

extern const struct kind kind_server;

/* If it does not listen, only server_answer() reaches it. Returns as object_add() does. */
struct object *server_add(const char *name, struct object *dev, bool listen);

/* `state` is the server's object. */
control_answer_t server_answer;

/* How many flows have ended and been told so. */
uint64_t server_nb_finished(struct object *object);

#endif
