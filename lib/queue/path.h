/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_PATH_H
#define ROCE_QUEUE_PATH_H

/* Where a connected QP's or an address handle's frames go. */

#include "queue/object.h"
#include "wire/template.h"

struct roce_path {
	struct roce_template template;
	struct roce_next_hop hop; /* `mac` is NULL while the path is not set */
	uint16_t vlan_id;
	uint8_t ecn_bits; /* where they lie in the second byte of the IP header */
	/* Source, then destination, as a frame from the peer has them: 8 bytes for IPv4. */
	uint8_t reply_addresses[32];
};

/* Locked: checks `attr` and sets or changes `path`, which is left alone on failure. */
int roce_path_set(struct roce_dev *dev, struct roce_path *path, const struct ibv_ah_attr *attr,
		  uint32_t port_label);

/* Locked. Harmless if the path is not set. */
void roce_path_fini(struct roce_dev *dev, struct roce_path *path);

/* Its memory lasts as long as the device, since a queued send may outlive the handle. */
struct roce_ah {
	struct roce_path path;
	_Atomic uint32_t serial; /* changes when the handle is destroyed */
	struct roce_pd *pd;
	struct roce_object object;
	struct ibv_ah_attr attr;
};

#endif
