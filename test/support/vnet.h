/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_VNET_H
#define TEST_VNET_H

/*
 * Devices on a virtual Ethernet switch, on virtual time, all driven by one thread. A seed fixes
 * every key, QP number and fault. Call test_eal_init() first; a failure fails the cmocka test.
 */

#include <sys/queue.h>

#include <impair_dice.h>
#include <roce.h>
#include <roce_link.h>

#include "support/agenda.h"
#include "support/check.h"
#include "support/packet.h"

#define VNET_MAX_NODES (1 << AGENDA_SLOT_BITS)
#define VNET_OUTSIDE VNET_MAX_NODES /* the sender of an injected frame */
#define VNET_US UINT64_C(1000)
#define VNET_MS (1000 * VNET_US)
#define VNET_SECOND (1000 * VNET_MS)
#define VNET_MIN_FRAME (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)
#define VNET_WIRE_OVERHEAD 24 /* bytes of preamble, FCS and gap */

/*
 * Ports with a line rate, on an output-queued switch that drops at the tail and sends no pause
 * frames. Its queues are measured in bytes of the wire, overhead included.
 */
struct vnet_fabric {
	uint32_t rate_mbps; /* 0 for no fabric: frames take no time and never queue */
	uint32_t tx_queue; /* frames that a node's port holds; 0 for 128 */
	uint32_t buffer; /* bytes of each switch port; 0 for 512 KiB */
	/* The chance of a mark rises from 0 at `kmin` to `pmax` percent at `kmax`, and is then 1.
	 */
	bool ecn;
	uint32_t kmin, kmax, pmax; /* a `kmax` of 0 gives 100 kB, 400 kB and 20 */
};

/* All zeros will do. */
struct vnet_conf {
	uint64_t seed;
	unsigned int nb_nodes; /* 0 for 2 */
	uint16_t nb_queues; /* 0 for 1; frames are spread as by RSS */
	uint16_t mtu; /* 0 for 4200, which carries path MTU 4096 */
	uint64_t delay; /* one way; 0 for 1 us */
	unsigned int pool_size; /* mbufs of each node; 0 for 1023 */
	bool shared_pool; /* all nodes use one pool of that size */
	bool keep_pools; /* for later networks with pools of this shape, which then open faster */
	uint16_t mbuf_room; /* data bytes of an mbuf; 0 to hold any frame */
	bool strip_vlan; /* received tags go to `vlan_tci` */
	enum roce_net_type net_type; /* of GID 0, which is vnet_gid() */
	uint16_t vlan_id; /* of GID 0 */
	bool priority_tag; /* of GID 0 */
	bool no_address; /* leave the GID table empty */
	struct roce_limits limits;
	struct vnet_fabric fabric;
};

/* Chances for each frame, in thousandths. */
struct vnet_faults {
	double drop, duplicate, reorder, corrupt;
	unsigned int partial_tx; /* for each burst: the link takes only some of it, or none */
	bool spare_control; /* only RoCE frames suffer */
};

struct vnet_frame {
	TAILQ_ENTRY(vnet_frame) next;
	unsigned int from; /* the sending node */
	uint64_t time; /* when it was sent */
	uint64_t due;
	bool is_roce;
	struct packet packet; /* if `is_roce` */
	size_t length;
	uint8_t data[];
};

TAILQ_HEAD(vnet_frames, vnet_frame);

enum vnet_verdict {
	VNET_PASS,
	VNET_DROP,
	VNET_HOLD, /* keep it for vnet_take() */
};

/* A node's transmit queue. */
struct vnet_nic {
	struct vnet_frames queue;
	uint32_t nb_queued;
	bool refused; /* it was full in the latest poll */
	uint64_t free_at, last_due;
};

/* The switch's port towards a node. */
struct vnet_port {
	uint64_t free_at;
	uint64_t nb_dropped, nb_marked;
	uint64_t peak; /* the longest queue, in bytes */
};

struct vnet_node {
	struct roce_link link;
	struct vnet *net;
	struct roce_dev *dev;
	struct vnet_frames rx[ROCE_MAX_WORKERS];
	struct rte_ether_addr *multicast; /* the MAC filter */
	uint32_t nb_multicast;
	struct vnet_nic nic;
	struct vnet_port port;
	uint64_t busy_until; /* with its latest poll */

	/* Tests may set these at any time. */
	bool link_down; /* reported to the device; frames both ways are lost */
	bool tx_stuck; /* the link takes nothing */
	bool paused; /* the device is not polled */
	uint16_t rx_split; /* if not 0, a received frame's first segment has this many bytes */
};

struct vnet {
	struct vnet_conf conf; /* with the defaults filled in */
	uint64_t now;
	uint64_t random;
	uint64_t nb_moved; /* frames that links have taken or given */
	bool refused; /* a stuck link was offered a frame in this step */
	struct vnet_frames held, taken;
	struct roce_dice dice;
	struct vnet_faults dice_faults; /* what `dice` was made for */
	struct agenda arrivals; /* when each node's next frame reaches the switch */
	struct agenda polls; /* when vnet_serve() next polls each node */

	/* Tests may set these at any time. */
	struct vnet_faults faults;
	/* Sees each frame that a device sends, before the faults do, and may edit `data`. */
	enum vnet_verdict (*hook)(struct vnet_frame *frame, void *arg);
	void *hook_arg;

	struct vnet_node node[];
};

/* Opens the devices, net->node[i].dev. `wanted` may be NULL. */
struct vnet *vnet_open(const struct vnet_conf *wanted);

/* Closes the devices that are left and checks that every mbuf came back. */
void vnet_close(struct vnet *net);

/* Closes one device early. */
void vnet_close_node(struct vnet *net, unsigned int node);

/*
 * Node n's address of that type: 192.0.2.n+1/24, 2001:db8::n+1/64 or, for v1, fe80::n+1/64. Nodes
 * beyond that IPv4 subnet are in 198.18.0.0/16.
 */
struct roce_gid_attr vnet_gid(unsigned int node, enum roce_net_type type, uint16_t vlan_id);

/* The addresses of a frame between two nodes' GID 0. `from` need not exist. */
struct packet_path vnet_path(const struct vnet *net, unsigned int from, unsigned int to);

/* Attributes for an AH or a QP that lead from GID 0 to a node's. */
struct ibv_ah_attr vnet_ah_attr(const struct vnet *net, unsigned int to);

/* Polls each worker once, then moves the clock on: if all is idle, to the next event or `limit`. */
void vnet_step(struct vnet *net, uint64_t limit);

/* Runs until no frame is in flight and every worker is idle. It waits for no timer. */
void vnet_settle(struct vnet *net);

void vnet_run(struct vnet *net, uint64_t duration);

/* Runs until `done`, for at most `duration`, and returns whether it came true. */
bool vnet_run_until(struct vnet *net, bool (*done)(void *arg), void *arg, uint64_t duration);

/*
 * Runs until the time `end`, polling only the nodes that have a frame, a deadline, room again to
 * transmit, or a vnet_wake(). After each poll, `program` may take that node's completions and post.
 */
void vnet_serve(struct vnet *net, void (*program)(unsigned int node, void *arg), void *arg,
		uint64_t end);

/* Has vnet_serve() poll a node at `time`, if nothing does so sooner. */
void vnet_wake(struct vnet *net, unsigned int node, uint64_t time);

/* The bytes that wait in the switch for a node. */
uint64_t vnet_backlog(const struct vnet *net, unsigned int node);

/* Puts a frame on the switch, past the hook and the faults. */
void vnet_inject(struct vnet *net, const void *data, size_t length);
void vnet_inject_packet(struct vnet *net, const struct packet *packet);

/* A hook that holds every RoCE frame. */
enum vnet_verdict vnet_hold_roce(struct vnet_frame *frame, void *arg);

/* The oldest held frame, or NULL. It stays valid until vnet_close(). */
struct vnet_frame *vnet_take(struct vnet *net);

/* Lets a frame from vnet_take() go on its way, as often as wanted. */
void vnet_release(struct vnet *net, const struct vnet_frame *frame);

uint64_t vnet_counter(const struct roce_dev *dev, enum roce_counter counter);
void vnet_add_counters(const struct roce_dev *dev, struct roce_counters *sums);

/* Between vnet.c, vnet_link.c and vnet_fabric.c. */
void vnet_link_open(struct vnet *net, unsigned int index);
void vnet_link_close(struct vnet_node *node);
void vnet_frames_free(struct vnet_frames *frames);
struct rte_ether_addr vnet_mac(unsigned int node);
/* Passes on and frees a frame that reached the switch at `time`. */
void vnet_switch(struct vnet *net, struct vnet_frame *frame, uint64_t time);
void vnet_fabric_send(struct vnet_node *node, struct vnet_frame *frame);
/* Hands the switch all that has reached it by now. */
void vnet_fabric_run(struct vnet *net);
/* When a frame that joins a port's queue at `time` will have left; ROCE_NEVER if it is dropped. */
uint64_t vnet_fabric_queue(struct vnet_node *to, struct vnet_frame *frame, uint64_t time);

#endif
