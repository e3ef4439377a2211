/* SPDX-License-Identifier: BSD-3-Clause */
/* A net_af_packet port that is made to fit an interface. */
#include <net/if_arp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <roce_iface.h>

#include "common/alloc.h"
#include "common/timeout.h"
#include "iface_socket.h"
#include "port.h"

#define USEFUL_MTU 4200 /* Carries the largest path MTU. */
#define SLOT_OVERHEAD 128 /* The kernel's header and Ethernet's. */
#define SLOT_STEP 1024u
#define NB_SLOTS 1024u

enum descriptor {
	WAKER,
	UDP_IPV4,
	UDP_IPV6,
	NB_DESCRIPTORS
};

struct iface_link {
	struct roce_link_ops ops; /* The port's, and sleeping. */
	int socket; /* The port's, which closes it. */
	int descriptors[NB_DESCRIPTORS];
};

static struct iface_link *
iface_of(struct roce_link *link)
{
	return roce_port_of(link)->owner;
}

static void
iface_wait(struct roce_link *link, uint16_t queue __rte_unused, uint64_t deadline)
{
	const struct iface_link *iface = iface_of(link);
	struct pollfd watched[] = { { .fd = iface->descriptors[WAKER], .events = POLLIN },
				    { .fd = iface->socket, .events = POLLIN } };
	struct timespec timeout;
	int error;

	ppoll(watched, RTE_DIM(watched), roce_timeout(link, deadline, &timeout), NULL);
	if (watched[0].revents != 0)
		eventfd_read(watched[0].fd, &(eventfd_t){ 0 });
	/* An interface that goes down leaves an error, which ends every poll until it is read. */
	if (watched[1].revents & POLLERR)
		getsockopt(iface->socket, SOL_SOCKET, SO_ERROR, &error,
			   &(socklen_t){ sizeof(error) });
}

static void
iface_wake(struct roce_link *link)
{
	eventfd_write(iface_of(link)->descriptors[WAKER], 1);
}

static void
close_descriptors(const struct iface_link *iface)
{
	for (int i = 0; i < NB_DESCRIPTORS; i++)
		if (iface->descriptors[i] >= 0)
			close(iface->descriptors[i]);
}

static void
release(void *iface)
{
	close_descriptors(iface);
	free(iface);
}

static int
inspect(const char *name, struct roce_kernel_iface *kernel)
{
	int ret;

	/* The last three would be syntax in the port's arguments. */
	if (name == NULL || strlen(name) >= IF_NAMESIZE || strpbrk(name, ",=[") != NULL)
		return ROCE_REFUSE(EINVAL, "\"%s\" is not a usable interface name",
				   name != NULL ? name : "");
	ret = roce_kernel_iface_open(kernel, name);
	roce_kernel_iface_close(kernel);
	if (ret == 0 && kernel->type != ARPHRD_ETHER)
		return ROCE_REFUSE(EINVAL, "interface %s is not Ethernet", name);
	return ret;
}

static int
open_descriptors(struct iface_link *iface, const struct roce_iface_conf *conf)
{
	int *descriptors = iface->descriptors;
	int ret;

	descriptors[WAKER] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (descriptors[WAKER] < 0)
		return ROCE_REFUSE(EMFILE, "cannot make an eventfd: %s", rte_strerror(errno));
	if (!conf->share_addresses)
		return 0;
	ret = roce_iface_hold_port(conf->name, AF_INET, &descriptors[UDP_IPV4]);
	return ret != 0 ? ret : roce_iface_hold_port(conf->name, AF_INET6, &descriptors[UDP_IPV6]);
}

static bool
may_lock(size_t size)
{
	void *trial = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	return trial != MAP_FAILED && munmap(trial, size) == 0;
}

struct vdev {
	char name[RTE_ETH_NAME_MAX_LEN];
	char arguments[128];
};

static int
add_vdev(void *argument)
{
	const struct vdev *vdev = argument;

	return rte_eal_hotplug_add("vdev", vdev->name, vdev->arguments);
}

static int
add_port(const struct roce_kernel_iface *kernel, uint16_t mtu, uint16_t *port_id)
{
	unsigned int slot_size = RTE_ALIGN_CEIL((unsigned int)mtu + SLOT_OVERHEAD, SLOT_STEP);
	unsigned int per_block = (unsigned int)getpagesize() / SLOT_STEP;
	unsigned int nb_slots = NB_SLOTS;
	struct vdev vdev;

	/* The driver locks both its rings in memory, and `ulimit -l` may be small. */
	while (nb_slots > per_block && !may_lock((size_t)2 * nb_slots * slot_size))
		nb_slots /= 2;
	snprintf(vdev.name, sizeof(vdev.name), "net_af_packet_roce%d", kernel->index);
	if (rte_eth_dev_get_port_by_name(vdev.name, port_id) == 0)
		return ROCE_REFUSE(EBUSY, "this process already has a link on %s", kernel->name);
	/* Frames that bypass the qdisc are hidden from other processes on the interface. */
	snprintf(vdev.arguments, sizeof(vdev.arguments),
		 "iface=%s,framesz=%u,blocksz=%u,framecnt=%u,qdisc_bypass=0", kernel->name,
		 slot_size, slot_size * per_block, nb_slots);
	/* One queue needs no fanout group, and the driver's choice of one may be another process's.
	 */
	if (roce_kernel_iface_run_read_only(add_vdev, &vdev) != 0 ||
	    rte_eth_dev_get_port_by_name(vdev.name, port_id) != 0)
		return ROCE_REFUSE(EIO, "cannot add port %s with %s", vdev.name, vdev.arguments);
	return 0;
}

static struct roce_port *
open_port(struct iface_link *iface, const struct roce_kernel_iface *kernel, bool shared)
{
	struct roce_ethdev_conf conf = { .nb_workers = 1,
					 .nb_desc = ROCE_DEFAULT_NB_DESC,
					 .mtu = (uint16_t)RTE_MIN(kernel->mtu, USEFUL_MTU) };
	struct roce_port *port = NULL;
	uint16_t port_id;
	int error;

	if (add_port(kernel, conf.mtu, &port_id) != 0)
		return NULL;
	iface->socket = roce_iface_adopt_socket(kernel, shared);
	if (iface->socket >= 0)
		port = roce_port_open(port_id, &conf, false);
	if (port == NULL) {
		error = rte_errno;
		roce_port_remove(port_id);
		rte_errno = error;
	}
	return port;
}

struct roce_link *
roce_iface_open(const struct roce_iface_conf *conf)
{
	struct roce_kernel_iface kernel;
	struct roce_port *port = NULL;
	struct iface_link *iface;

	if (inspect(conf != NULL ? conf->name : NULL, &kernel) != 0)
		return NULL;
	iface = roce_alloc(sizeof(*iface), "a link");
	if (iface == NULL)
		return NULL;
	*iface = (struct iface_link){ .descriptors = { -1, -1, -1 } };
	if (open_descriptors(iface, conf) == 0)
		port = open_port(iface, &kernel, conf->share_addresses);
	if (port == NULL) {
		release(iface);
		return NULL;
	}
	iface->ops = *port->link.ops;
	iface->ops.wait = iface_wait;
	iface->ops.wake = iface_wake;
	port->link.ops = &iface->ops;
	port->owner = iface;
	port->closed = release;
	return &port->link;
}

void
roce_iface_forget(struct roce_link *link)
{
	close_descriptors(iface_of(link));
	close(iface_of(link)->socket);
	roce_kernel_iface_close(&roce_port_of(link)->traits.iface);
}
