/* SPDX-License-Identifier: BSD-3-Clause */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netpacket/packet.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "common/log.h"
#include "kernel_iface.h"

static int
query(const struct roce_kernel_iface *iface, unsigned long command, struct ifreq *request)
{
	*request = (struct ifreq){ 0 };
	rte_strscpy(request->ifr_name, iface->name, sizeof(request->ifr_name));
	return ioctl(iface->socket, command, request);
}

static int
refuse(const struct roce_kernel_iface *iface, const char *action)
{
	int error = errno;

	return ROCE_REFUSE(error, "cannot %s interface %s: %s", action, iface->name,
			   rte_strerror(error));
}

int
roce_kernel_iface_open(struct roce_kernel_iface *iface, const char *name)
{
	struct ifreq request;

	rte_strscpy(iface->name, name, sizeof(iface->name));
	/* With protocol 0 the socket receives nothing. */
	iface->socket = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	if (iface->socket < 0 && errno == EPERM)
		return ROCE_REFUSE(EPERM, "using interface %s needs CAP_NET_RAW", name);
	if (iface->socket < 0)
		return refuse(iface, "open a socket for");
	if (query(iface, SIOCGIFINDEX, &request) != 0)
		return refuse(iface, "find");
	iface->index = request.ifr_ifindex;
	if (query(iface, SIOCGIFMTU, &request) != 0)
		return refuse(iface, "read the MTU of");
	iface->mtu = request.ifr_mtu;
	if (query(iface, SIOCGIFHWADDR, &request) != 0)
		return refuse(iface, "read the address of");
	iface->type = request.ifr_hwaddr.sa_family;
	memcpy(&iface->mac, request.ifr_hwaddr.sa_data, sizeof(iface->mac));
	return 0;
}

void
roce_kernel_iface_close(struct roce_kernel_iface *iface)
{
	if (iface->socket >= 0)
		close(iface->socket);
}

bool
roce_kernel_iface_has(const struct roce_kernel_iface *iface, unsigned int flag)
{
	struct ifreq request;

	return query(iface, SIOCGIFFLAGS, &request) == 0 &&
	       ((unsigned int)request.ifr_flags & flag) != 0;
}

static int
add_membership(const struct roce_kernel_iface *iface, struct packet_mreq *membership)
{
	membership->mr_ifindex = iface->index;
	if (setsockopt(iface->socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, membership,
		       sizeof(*membership)) != 0)
		return refuse(iface, "widen the MAC filter of");
	return 0;
}

int
roce_kernel_iface_accept(const struct roce_kernel_iface *iface, const struct rte_ether_addr *mac)
{
	struct packet_mreq membership = { .mr_type = PACKET_MR_UNICAST, .mr_alen = sizeof(*mac) };

	memcpy(membership.mr_address, mac, sizeof(*mac));
	return add_membership(iface, &membership);
}

int
roce_kernel_iface_accept_multicast(const struct roce_kernel_iface *iface)
{
	return add_membership(iface, &(struct packet_mreq){ .mr_type = PACKET_MR_ALLMULTI });
}

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define LOW_WORD (RTE_BYTE_ORDER == RTE_BIG_ENDIAN ? sizeof(uint32_t) : 0)
#define LOAD_ARGUMENT(n) LOAD(offsetof(struct seccomp_data, args[n]) + LOW_WORD)
#define SKIP_IF(value, equal, unequal) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, equal, unequal)

struct call {
	int (*function)(void *argument);
	void *argument;
	int result;
};

static void *
call_read_only(void *argument)
{
	struct sock_filter code[] = {
		LOAD(offsetof(struct seccomp_data, nr)),
		SKIP_IF(SYS_ioctl, 0, 3),
		LOAD_ARGUMENT(1),
		SKIP_IF(SIOCSIFFLAGS, 7, 0),
		SKIP_IF(SIOCSIFHWADDR, 6, 5),
		SKIP_IF(SYS_setsockopt, 0, 4),
		LOAD_ARGUMENT(1),
		SKIP_IF(SOL_PACKET, 0, 2),
		LOAD_ARGUMENT(2),
		SKIP_IF(PACKET_FANOUT, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO), /* An errno of 0. */
	};
	struct sock_fprog filter = { RTE_DIM(code), code };
	struct call *call = argument;

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
		ROCE_LOG(WARNING, "without seccomp, starting the port needs CAP_NET_ADMIN");
	call->result = call->function(call->argument);
	return NULL;
}

int
roce_kernel_iface_run_read_only(int (*function)(void *argument), void *argument)
{
	struct call call = { function, argument, 0 };
	pthread_t thread;
	int error = pthread_create(&thread, NULL, call_read_only, &call);

	if (error != 0)
		return -error;
	pthread_join(thread, NULL);
	return call.result;
}
