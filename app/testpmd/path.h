/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_PATH_H
#define TESTPMD_PATH_H

#include "args.h"

/* clang-format off */

/* The options for the struct ibv_ah_attr that is `member` of `type`; each reports `bits`. */
#define PATH_OPTIONS(type, member, bits) \
	{ "gid", "index of the source GID; by default the one with a route", NUMBER, \
	  FIELD(type, member.grh.sgid_index), .mask = bits }, \
	{ "sl", "service level, which gives the VLAN priority", NUMBER, \
	  FIELD(type, member.sl), .mask = bits }, \
	{ "tclass", "traffic class", NUMBER, \
	  FIELD(type, member.grh.traffic_class), .mask = bits }, \
	{ "hop_limit", "hop limit; 0 for 64", NUMBER, \
	  FIELD(type, member.grh.hop_limit), .mask = bits }, \
	{ "flow_label", "flow label", HEX, \
	  FIELD(type, member.grh.flow_label), .mask = bits }

/* clang-format on */

/* Fills in what PATH_OPTIONS leave open. With `pick_gid`, that includes the source GID. */
int path_finish(struct roce_dev *dev, struct ibv_ah_attr *path, bool pick_gid);

#endif
