/* SPDX-License-Identifier: BSD-3-Clause */

/* The player's main loop. */

#include <stdlib.h>

#include <rte_time.h>

#include "replay/player_state.h"

#define LONGEST_PAUSE (UINT64_C(60) * NSEC_PER_SEC)

static void
report_completion(struct player *player, const struct ibv_wc *wc)
{
	const struct player_conf *conf = player->conf;

	if (wc->wr_id & PLAYER_RECEIVE_ID) {
		struct player_qp *qp = &player->qps[wc->wr_id & ~PLAYER_RECEIVE_ID];

		conf->observer->completed(conf->arg, wc, qp->receive);
		free(qp->receive);
		qp->receive = NULL;
	} else if (wc->wr_id != PLAYER_BIND_ID) {
		conf->observer->completed(conf->arg, wc, player->script->requests[wc->wr_id].data);
	}
}

void
player_settle(struct player *player)
{
	struct roce_worker *worker = roce_dev_worker(player->dev, 0);
	struct roce_event event;
	struct ibv_wc wc;
	bool busy;

	do {
		busy = roce_worker_poll(worker) != 0;
		while (roce_cq_poll(player->cq, &wc, 1) == 1)
			report_completion(player, &wc);
		/* The player's own set-up raises the events about GIDs. */
		while (roce_event_poll(player->ctx, &event, 1) == 1)
			if (event.type != IBV_EVENT_GID_CHANGE)
				player->conf->observer->event(player->conf->arg, &event);
	} while (busy || player->arriving != NULL);
}

/* Lets time pass, and the device's timers fire. */
static void
pause_for(struct player *player, uint64_t duration)
{
	const struct roce_worker *worker = roce_dev_worker(player->dev, 0);
	const uint64_t end = player->now + RTE_MIN(duration, LONGEST_PAUSE);

	while (player->now < end) {
		player->now = RTE_MAX(roce_worker_deadline(worker), player->now + 1);
		player->now = RTE_MIN(player->now, end);
		player_settle(player);
	}
}

static int
play_inbound(struct player *player, const struct script_frame *frame)
{
	int status = 0;

	if (frame->number == player->conf->lost_frame)
		return 0;
	if (frame->qp != NULL)
		status = player_prepare_memory(player, frame)
				 ?: player_prepare_receive(player, frame);
	return status ?: player_link_deliver(player, frame);
}

static int
play(struct player *player)
{
	const struct script *script = player->script;
	size_t posted = 0;
	int status = 0;

	for (size_t i = 0; status == 0 && i < script->nb_frames; i++) {
		const struct script_frame *frame = &script->frames[i];

		if (i > 0 && frame->time > frame[-1].time)
			pause_for(player, frame->time - frame[-1].time);
		if (frame->inbound)
			status = play_inbound(player, frame);
		while (status == 0 && posted < script->nb_requests &&
		       script->requests[posted].due == frame)
			status = player_post_request(player, &script->requests[posted++]);
	}
	return status;
}

static int
set_up(struct player *player)
{
	const struct script *script = player->script;
	/* An error completes every request at once. */
	const struct roce_cq_conf cq_conf = { .depth = 2 * ROCE_MAX_WR };
	int status;

	player->qps = calloc(script->nb_frames, sizeof(*player->qps));
	player->regions = calloc(script->nb_frames, sizeof(*player->regions));
	if (player->qps == NULL || player->regions == NULL)
		return REPLAY_FAIL(player->out, ENOMEM, "no memory for the QPs and regions");
	if ((player->dev = roce_dev_open(player_link_open(player), NULL)) == NULL ||
	    (player->ctx = roce_ctx_open(player->dev)) == NULL ||
	    (player->pd = roce_pd_alloc(player->ctx)) == NULL ||
	    (player->cq = roce_cq_create(player->ctx, &cq_conf)) == NULL)
		return PLAYER_FAIL(player, script->frames, "open a device for it");
	/* Our frames are compared with those of a standard stack. */
	roce_dev_set_features(player->dev, 0);
	status = player_plan_memory(player);
	/* The QPs whose number is unknown come last, so that they take none that another needs. */
	for (int known = 1; known >= 0; known--)
		for (size_t i = 0; status == 0 && i < script->nb_qps; i++)
			if ((script->qps[i].local_qpn != 0) == known)
				status = player_qp_open(player, &script->qps[i]);
	return status;
}

static void
report_end(const struct player *player)
{
	const struct player_conf *conf = player->conf;
	struct roce_counters counters;

	for (size_t i = 0; i < player->nb_regions; i++)
		if (player->regions[i].data != NULL)
			conf->observer->memory(conf->arg, &player->regions[i].range,
					       player->regions[i].data);
	roce_dev_counters(player->dev, &counters);
	conf->observer->counters(conf->arg, &counters);
}

int
player_run(const struct script *script, const struct player_conf *conf, FILE *out)
{
	struct player player = { .script = script, .conf = conf, .out = out, .now = NSEC_PER_SEC };
	int status = set_up(&player) ?: play(&player);

	if (status == 0)
		report_end(&player);
	roce_dev_close(player.dev);
	for (size_t i = 0; player.qps != NULL && i < script->nb_qps; i++)
		free(player.qps[i].receive);
	for (size_t i = 0; i < player.nb_regions; i++)
		free(player.regions[i].block);
	free(player.qps);
	free(player.regions);
	return status;
}
