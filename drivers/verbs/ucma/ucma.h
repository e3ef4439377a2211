/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_UCMA_H
#define VERBS_UCMA_H

/* Linux's RDMA CM interface, served by lib/cm. Every call here needs the runtime's lock. */

#include <netinet/in.h>
#include <netinet/ip.h>

#include <rdma/rdma_user_cm.h>

#include <roce_cm.h>

#include "bell.h"
#include "common/log.h"
#include "runtime.h"
#include "wire/gid.h"

/* The kernel's numbers. <rdma/rdma_cma.h> has them too, but clashes with the header above. */
enum ucma_event_type {
	UCMA_EVENT_ADDR_RESOLVED = 0,
	UCMA_EVENT_ADDR_ERROR = 1,
	UCMA_EVENT_ROUTE_RESOLVED = 2,
	UCMA_EVENT_CONNECT_REQUEST = 4,
	UCMA_EVENT_CONNECT_RESPONSE = 5,
	UCMA_EVENT_UNREACHABLE = 7,
	UCMA_EVENT_REJECTED = 8,
	UCMA_EVENT_ESTABLISHED = 9,
	UCMA_EVENT_DISCONNECTED = 10,
	UCMA_EVENT_MULTICAST_JOIN = 12,
	UCMA_EVENT_TIMEWAIT_EXIT = 15,
};

enum ucma_state {
	UCMA_IDLE,
	UCMA_BOUND,
	UCMA_LISTENING,
	UCMA_ADDR_RESOLVED,
	UCMA_ROUTE_RESOLVED,
	UCMA_CONNECTING, /* and all that follows, which lib/cm keeps track of */
};

/* An address as the program names it. It may be the host's, which the device does not have. */
struct ucma_address {
	struct roce_cm_addr cm;
	sa_family_t family;
	bool host;
};

struct ucma_group {
	uint32_t handle;
	uint32_t events_reported;
	LIST_ENTRY(ucma_group) link;
};

struct ucma_id {
	struct ucma_channel *channel; /* NULL until the program has read the ID's request */
	struct roce_cm_id *native; /* once it listens, connects or is requested */
	uint64_t uid; /* librdmacm's name for it, 0 until it is accepted */
	uint32_t handle; /* ours */
	uint32_t events_reported;
	enum ucma_state state;
	enum roce_cm_space space;
	enum roce_qp_type qp_type;

	struct ucma_address source, destination;
	union ibv_gid sgid, dgid; /* what the two are on the link */
	uint8_t sgid_index;
	bool on_device;
	bool holds_port;
	bool published; /* the port is in the local link's directory */

	uint8_t tos;
	uint8_t ack_timeout;
	bool has_ack_timeout;
	bool reuse_address;
	bool ipv6_only;

	struct rdma_ucm_conn_param offer; /* what it connects with */
	uint64_t redial_at; /* 0 unless it waits to ask again */
	unsigned int redials;
	TAILQ_ENTRY(ucma_id) redial_link;

	struct ucma_peer *peer; /* while it is watched */
	LIST_ENTRY(ucma_id) peer_link;

	LIST_HEAD(, ucma_group) groups;
	LIST_ENTRY(ucma_id) channel_link;
	LIST_ENTRY(ucma_id) port_link;
};

struct ucma_event {
	struct rdma_ucm_event_resp body;
	struct ucma_id *id; /* whose count it adds to: for a request, the listener */
	struct ucma_id *request;
	struct ucma_group *group;
	TAILQ_ENTRY(ucma_event) link;
};

struct ucma_channel {
	struct verbs_bell bell;
	TAILQ_HEAD(, ucma_event) events;
	LIST_HEAD(, ucma_id) ids;
};

/* A command being carried out. `in` and `out` have room for every command, and start as zeros. */
struct ucma_call {
	struct ucma_channel *channel;
	struct ucma_id *id; /* if the command names one */
	union {
		uint64_t response; /* where most commands want `out` */
		struct rdma_ucm_create_id create_id;
		struct rdma_ucm_destroy_id destroy_id;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_query query;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_init_qp_attr init_qp_attr;
		struct rdma_ucm_get_event get_event;
		struct rdma_ucm_set_option set_option;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_join_ip_mcast join;
		struct rdma_ucm_migrate_id migrate_id;
	} in;
	union {
		uint32_t handle;
		uint32_t events_reported;
		struct rdma_ucm_query_route_resp route;
		struct ib_uverbs_qp_attr qp_attr;
		struct rdma_ucm_event_resp event;
	} out;
};

/* service.c */
extern struct roce_cm *ucma_cm;
int ucma_service_start(void);

/* descriptor.c */
struct ucma_channel *ucma_channel_find(int fd);

/* command.c */
int ucma_execute(struct ucma_channel *channel, const void *buffer, size_t size);

/* event.c. A new event is queued at once, and the caller fills in the rest of its body. */
struct ucma_event *ucma_event_add(struct ucma_id *id, enum ucma_event_type type, int status);
void ucma_events_drop(struct ucma_id *id, const struct ucma_group *only);
void ucma_events_move(struct ucma_id *id, struct ucma_channel *to);
int ucma_get_event(struct ucma_call *call);

/* id.c */
struct ucma_id *ucma_id_new(enum roce_cm_space space, enum roce_qp_type qp_type);
struct ucma_id *ucma_id_find(const struct ucma_channel *channel, uint32_t handle);
void ucma_id_attach(struct ucma_id *id, struct ucma_channel *channel);
void ucma_id_free(struct ucma_id *id);
int ucma_create_id(struct ucma_call *call);
int ucma_destroy_id(struct ucma_call *call);
int ucma_migrate_id(struct ucma_call *call);
int ucma_set_option(struct ucma_call *call);

/* address.c */
bool ucma_gid_from_sockaddr(const void *address, union ibv_gid *gid);
int ucma_address_read(const struct sockaddr_in6 *from, struct ucma_address *address);
int ucma_bind(struct ucma_id *id, const struct ucma_address *address);
int ucma_route(struct ucma_id *id);
int ucma_bind_ip(struct ucma_call *call);
int ucma_resolve_ip(struct ucma_call *call);
int ucma_resolve_route(struct ucma_call *call);
int ucma_query_route(struct ucma_call *call);

/* host.c */
bool ucma_is_host_address(const union ibv_gid *gid);
int ucma_host_publish(const struct ucma_id *id);
void ucma_host_withdraw(const struct ucma_id *id);
bool ucma_host_find(enum roce_cm_space space, uint16_t port, union ibv_gid *gid);

/* port.c */
int ucma_port_take(struct ucma_id *id, bool publish);
int ucma_port_check_exclusive(const struct ucma_id *id);
void ucma_port_release(struct ucma_id *id);
void ucma_ports_forget(void);

/* connect.c */
int ucma_listen(struct ucma_call *call);
int ucma_dial(struct ucma_id *id);
int ucma_connect(struct ucma_call *call);
int ucma_accept(struct ucma_call *call);
int ucma_reject(struct ucma_call *call);
int ucma_disconnect(struct ucma_call *call);
int ucma_notify(struct ucma_call *call);
int ucma_init_qp_attr(struct ucma_call *call);
void ucma_ah_attr_write(const struct ibv_ah_attr *from, struct ib_uverbs_ah_attr *to);

/* redial.c */
bool ucma_redial_absorbs(struct ucma_id *id, const struct roce_cm_event *event);
void ucma_redial_cancel(struct ucma_id *id);
void ucma_redial_poll(void);
void ucma_redial_forget(void);
uint64_t ucma_redial_deadline(void);

/* watch.c */
void ucma_watch(struct ucma_id *id);
void ucma_watch_cancel(struct ucma_id *id);
void ucma_watch_poll(void);
void ucma_watch_forget(void);
uint64_t ucma_watch_deadline(void);

/* multicast.c */
int ucma_join(struct ucma_call *call);
int ucma_leave(struct ucma_call *call);
void ucma_group_free(struct ucma_id *id, struct ucma_group *group);

#endif
