/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A frame that arrives just before an interrupt is enabled raises none, and not every driver can
 * say whether one is waiting. So the first wait only enables the interrupt, and a wait sleeps once
 * a poll after that has found the queue empty.
 */
#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_interrupts.h>

#include "common/alloc.h"
#include "common/timeout.h"
#include "sleep.h"

enum interrupt {
	DISABLED,
	ENABLED,
	ARMED, /* The queue has been found empty since. */
	AWAITED,
};

struct roce_sleeper {
	_Atomic enum interrupt state;
	/* For changes of state: one thread may wait while another receives. */
	pthread_mutex_t lock;
	int epoll; /* Has the queue's interrupt, or is -1. */
	int watched; /* What turns readable for a frame; -1 for a worker without a queue. */
	int waker;
	atomic_bool woken; /* `waker` is readable, or about to be. */
} __rte_cache_aligned;

static int
watch_queue(const struct roce_port *port, uint16_t queue, struct roce_sleeper *sleeper)
{
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	if (epoll < 0)
		return ROCE_REFUSE(EMFILE, "cannot make an epoll: %s", rte_strerror(errno));
	if (rte_eth_dev_rx_intr_ctl_q(port->id, queue, epoll, RTE_INTR_EVENT_ADD, NULL) != 0) {
		close(epoll);
		return ROCE_REFUSE(ENOTSUP, "queue %u of port %u has no Rx interrupt", queue,
				   port->id);
	}
	sleeper->watched = sleeper->epoll = epoll;
	/*
	 * net_tap has no switch: its interrupt is the descriptor that frames are read from. It may
	 * not look there until a signal has been handled, so one edge would not do.
	 */
	if (rte_eth_dev_rx_intr_disable(port->id, queue) == -ENOTSUP)
		sleeper->watched = rte_eth_dev_rx_intr_ctl_q_get_fd(port->id, queue);
	return 0;
}

int
roce_sleep_init(struct roce_port *port)
{
	int ret = 0;

	port->sleepers = roce_alloc(port->link.nb_queues * sizeof(*port->sleepers), "a port");
	if (port->sleepers == NULL)
		return -ENOMEM;
	for (uint16_t queue = 0; queue < port->link.nb_queues; queue++) {
		struct roce_sleeper *sleeper = &port->sleepers[queue];

		*sleeper = (struct roce_sleeper){ .lock = PTHREAD_MUTEX_INITIALIZER,
						  .epoll = -1,
						  .watched = -1,
						  .waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
		if (ret == 0 && sleeper->waker < 0)
			ret = ROCE_REFUSE(EMFILE, "cannot make an eventfd: %s",
					  rte_strerror(errno));
		if (ret == 0 && queue < port->nb_queues)
			ret = watch_queue(port, queue, sleeper);
	}
	return ret;
}

void
roce_sleep_fini(struct roce_port *port)
{
	for (uint16_t queue = 0; port->sleepers != NULL && queue < port->link.nb_queues; queue++) {
		const struct roce_sleeper *sleeper = &port->sleepers[queue];

		if (sleeper->epoll >= 0) {
			rte_eth_dev_rx_intr_ctl_q(port->id, queue, sleeper->epoll,
						  RTE_INTR_EVENT_DEL, NULL);
			close(sleeper->epoll);
		}
		if (sleeper->waker >= 0)
			close(sleeper->waker);
	}
	free(port->sleepers);
}

/* Returns whether the state was `from`. */
static bool
move(const struct roce_port *port, uint16_t queue, enum interrupt from, enum interrupt to)
{
	struct roce_sleeper *sleeper = &port->sleepers[queue];
	bool moves;

	pthread_mutex_lock(&sleeper->lock);
	moves = sleeper->state == from;
	/* net_vhost refuses both while it has no peer, and then has no frames either. */
	if (moves && from == DISABLED)
		rte_eth_dev_rx_intr_enable(port->id, queue);
	if (moves && to == DISABLED)
		rte_eth_dev_rx_intr_disable(port->id, queue);
	if (moves)
		sleeper->state = to;
	pthread_mutex_unlock(&sleeper->lock);
	return moves;
}

uint16_t
roce_sleep_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	const struct roce_port *port = roce_port_of(link);
	enum interrupt before;

	if (queue >= port->nb_queues)
		return 0;
	before = atomic_load_explicit(&port->sleepers[queue].state, memory_order_acquire);
	count = rte_eth_rx_burst(port->id, queue, frames, count);
	if (unlikely(before == ENABLED || (before == ARMED && count != 0)))
		move(port, queue, before, count != 0 ? DISABLED : ARMED);
	return count;
}

static void
sleep_until(struct roce_link *link, struct roce_sleeper *sleeper, uint64_t deadline)
{
	struct pollfd watched[] = { { .fd = sleeper->waker, .events = POLLIN },
				    { .fd = sleeper->watched, .events = POLLIN } };
	struct rte_epoll_event event;
	struct timespec timeout;

	ppoll(watched, RTE_DIM(watched), roce_timeout(link, deadline, &timeout), NULL);
	if (watched[0].revents != 0) {
		eventfd_read(sleeper->waker, &(eventfd_t){ 0 });
		sleeper->woken = false;
		atomic_thread_fence(memory_order_seq_cst);
	}
	if (watched[1].revents != 0)
		rte_epoll_wait(sleeper->epoll, &event, 1, 0);
}

void
roce_sleep_wait(struct roce_link *link, uint16_t queue, uint64_t deadline)
{
	const struct roce_port *port = roce_port_of(link);
	struct roce_sleeper *sleeper = &port->sleepers[queue];

	if (queue >= port->nb_queues) {
		sleep_until(link, sleeper, deadline);
	} else if (move(port, queue, ARMED, AWAITED)) {
		sleep_until(link, sleeper, deadline);
		/* Whatever ended it: a port may forget its interrupt when its link comes back. */
		move(port, queue, AWAITED, DISABLED);
	} else {
		move(port, queue, DISABLED, ENABLED);
	}
}

/* Workers call this for each burst that they hand over, so it only reads while all are busy. */
void
roce_sleep_wake(struct roce_link *link)
{
	struct roce_sleeper *sleepers = roce_port_of(link)->sleepers;

	atomic_thread_fence(memory_order_seq_cst);
	for (uint16_t queue = 0; queue < link->nb_queues; queue++)
		if (!sleepers[queue].woken && !atomic_exchange(&sleepers[queue].woken, true))
			eventfd_write(sleepers[queue].waker, 1);
}
