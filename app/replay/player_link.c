/* SPDX-License-Identifier: BSD-3-Clause */

/* The player's link: frames come from the script, and go to the observer. */

#include <stdlib.h>

#include "common/frame.h"
#include "replay/player_state.h"
#include "wire/parse.h"

#define MTU (ROCE_MAX_PAYLOAD + ROCE_MTU_OVERHEAD)
#define FRAME_ROOM (MTU + 128)
#define POOL_SIZE 255

static struct player *
player_of(struct roce_link *link)
{
	return container_of(link, struct player, link);
}

static uint16_t
link_rx(struct roce_link *link, uint16_t queue __rte_unused, struct rte_mbuf **frames,
	uint16_t count)
{
	struct player *player = player_of(link);

	if (player->arriving == NULL || count == 0)
		return 0;
	frames[0] = player->arriving;
	player->arriving = NULL;
	return 1;
}

static uint16_t
link_tx(struct roce_link *link, uint16_t queue __rte_unused, struct rte_mbuf **frames,
	uint16_t count)
{
	const struct player_conf *conf = player_of(link)->conf;

	for (uint16_t i = 0; i < count; i++) {
		const uint8_t *frame = rte_pktmbuf_mtod(frames[i], uint8_t *);
		struct roce_packet packet;

		/* The rest are the ARP and ND with which the device announces its address. */
		if (roce_parse(frame, frames[i]->data_len, &packet) == ROCE_FRAME_OK)
			conf->observer->sent(conf->arg, &packet, frames[i]->data_len);
	}
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

static uint64_t
link_now(struct roce_link *link)
{
	return player_of(link)->now;
}

/* Nothing here is secret, and a replay should come out the same each time. */
static void
link_random(struct roce_link *link, void *buffer, size_t length)
{
	struct player *player = player_of(link);

	for (size_t at = 0; at < length; at += sizeof(uint32_t)) {
		const uint32_t word = player->wanted_key ?: (uint32_t)jrand48(player->seed);

		memcpy((uint8_t *)buffer + at, &word, RTE_MIN(sizeof(word), length - at));
	}
}

static void
link_close(struct roce_link *link)
{
	rte_mempool_free(link->pool);
}

/* A Linux cooked capture has no MAC addresses, so these are made up. */
struct rte_ether_addr
player_mac(const struct script_frame *frame, bool of_host)
{
	const struct rte_ether_hdr *header = (const void *)frame->data;
	struct rte_ether_addr mac = frame->inbound == of_host ? header->dst_addr : header->src_addr;

	if (rte_is_valid_assigned_ether_addr(&mac))
		return mac;
	return (struct rte_ether_addr){ { RTE_ETHER_LOCAL_ADMIN_ADDR, [5] = of_host ? 1 : 2 } };
}

struct roce_link *
player_link_open(struct player *player)
{
	static const struct roce_link_ops ops = {
		.rx = link_rx,
		.tx = link_tx,
		.now = link_now,
		.random = link_random,
		.close = link_close,
	};

	player->link = (struct roce_link){
		.ops = &ops,
		.pool = rte_pktmbuf_pool_create("replay", POOL_SIZE, 0, 0,
						RTE_PKTMBUF_HEADROOM + FRAME_ROOM, SOCKET_ID_ANY),
		.mac = player_mac(&player->script->frames[0], true),
		.mtu = MTU,
		.nb_queues = 1,
	};
	return player->link.pool != NULL ? &player->link : NULL;
}

int
player_link_deliver(struct player *player, const struct script_frame *frame)
{
	struct rte_ether_hdr *header;

	player->arriving = roce_frame_from_bytes(player->link.pool, frame->data, frame->length);
	if (player->arriving == NULL)
		return REPLAY_FAIL(player->out, ENOBUFS, "frame %lu: no mbuf", frame->number);
	header = rte_pktmbuf_mtod(player->arriving, struct rte_ether_hdr *);
	header->dst_addr = player->link.mac;
	header->src_addr = player_mac(frame, false);
	player->conf->observer->received(player->conf->arg, frame);
	player_settle(player);
	return 0;
}
