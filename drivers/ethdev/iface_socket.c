/* SPDX-License-Identifier: BSD-3-Clause */
#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <pcap/pcap.h>

#include "common/log.h"
#include "iface_socket.h"
#include "wire/headers.h"

/* RoCE v2 and v1, and what a host needs. MLD comes behind a hop-by-hop header. */
#define WANTED \
	"(udp dst port 4791 or ether proto 0x8915 or arp or icmp or igmp or icmp6 or ip6 proto 0)"
/* ARP requests that are not announcements, pings, and neighbour solicitations. */
#define QUESTIONS                                                                      \
	"((arp[6:2] = 1 and arp[14:4] != arp[24:4]) or icmp[icmptype] = icmp-echo or " \
	"(icmp6 and (ip6[40] = 128 or ip6[40] = 135)))"
/* The kernel never sees what another process on the interface asks, so we answer that. */
#define NOT_THE_KERNELS "(" WANTED " and (ether src %1$s or not " QUESTIONS "))"
#define TAGGED_OR_NOT(filter) filter " or (vlan and " filter ")"

static int
packet_option(int descriptor, int name)
{
	int value = 0;

	getsockopt(descriptor, SOL_PACKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

/*
 * The driver sets PACKET_LOSS, which a capture does not. Its socket is in no fanout group or, if
 * the kernel lacks seccomp, in one whose number is made from our process ID.
 */
static bool
is_port_socket(int descriptor, int index)
{
	struct sockaddr_ll address = { 0 };
	int fanout;

	if (getsockname(descriptor, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) !=
		    0 ||
	    address.sll_family != AF_PACKET || address.sll_ifindex != index ||
	    packet_option(descriptor, PACKET_LOSS) == 0)
		return false;
	fanout = packet_option(descriptor, PACKET_FANOUT);
	return fanout == 0 || (uint16_t)fanout == (uint16_t)(getpid() ^ index);
}

/* The driver has no Rx interrupts, and no call that gives its socket. */
static int
find_socket(const struct roce_kernel_iface *iface)
{
	DIR *descriptors = opendir("/proc/self/fd");
	const struct dirent *entry;
	int found = -1;

	if (descriptors == NULL)
		return ROCE_REFUSE(EIO, "cannot read /proc/self/fd: %s", rte_strerror(errno));
	/* cppcheck-suppress readdirCalled ; the stream is ours alone */
	while (found < 0 && (entry = readdir(descriptors)) != NULL) {
		int descriptor = (int)strtol(entry->d_name, NULL, 10);

		if (is_port_socket(descriptor, iface->index))
			found = descriptor;
	}
	closedir(descriptors);
	return found >= 0 ? found : ROCE_REFUSE(EIO, "the port on %s has no socket", iface->name);
}

static int
attach_filter(int socket, const char *text)
{
	pcap_t *format = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
	struct bpf_program program = { 0 };
	struct sock_fprog filter;
	int ret = 0;

	if (format == NULL)
		return ROCE_REFUSE(ENOMEM, "no memory for a packet filter");
	if (pcap_compile(format, &program, text, true, PCAP_NETMASK_UNKNOWN) != 0)
		ret = ROCE_REFUSE(EIO, "cannot compile the packet filter: %s", pcap_geterr(format));
	filter = (struct sock_fprog){ .len = (unsigned short)program.bf_len,
				      .filter = (struct sock_filter *)program.bf_insns };
	if (ret == 0 &&
	    setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) != 0)
		ret = ROCE_REFUSE(EIO, "cannot attach the packet filter: %s", rte_strerror(errno));
	pcap_freecode(&program);
	pcap_close(format);
	return ret;
}

int
roce_iface_adopt_socket(const struct roce_kernel_iface *iface, bool shares_addresses)
{
	char mac[RTE_ETHER_ADDR_FMT_SIZE];
	char filter[sizeof(TAGGED_OR_NOT(NOT_THE_KERNELS)) + 2 * sizeof(mac)] =
		TAGGED_OR_NOT(WANTED);
	int socket = find_socket(iface);
	int ret;

	if (socket < 0)
		return socket;
	/* A program that we start must not inherit a raw socket. */
	fcntl(socket, F_SETFD, FD_CLOEXEC);
	rte_ether_format_addr(mac, sizeof(mac), &iface->mac);
	if (shares_addresses)
		snprintf(filter, sizeof(filter), TAGGED_OR_NOT(NOT_THE_KERNELS), mac);
	ret = attach_filter(socket, filter);
	return ret == 0 ? socket : ret;
}

int
roce_iface_hold_port(const char *name, int family, int *holder)
{
	/* An IPv4 address has its port in the same place, and zeros are the wildcard of both. */
	const struct sockaddr_in6 any = { .sin6_family = (sa_family_t)family,
					  .sin6_port = RTE_BE16(ROCE_UDP_PORT) };
	const int one = 1;
	int error;

	*holder = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (*holder < 0 && errno == EAFNOSUPPORT)
		return 0;
	/* Nobody reads it, so it gets the smallest buffer. */
	if (*holder >= 0 && setsockopt(*holder, SOL_SOCKET, SO_RCVBUF, &one, sizeof(one)) == 0 &&
	    setsockopt(*holder, SOL_SOCKET, SO_BINDTODEVICE, name, (socklen_t)strlen(name)) == 0 &&
	    (family == AF_INET ||
	     setsockopt(*holder, IPPROTO_IPV6, IPV6_V6ONLY, &one, sizeof(one)) == 0) &&
	    bind(*holder, (const struct sockaddr *)&any, sizeof(any)) == 0)
		return 0;
	error = errno;
	return ROCE_REFUSE(error, "cannot hold UDP port %d to share the addresses of %s: %s%s",
			   ROCE_UDP_PORT, name, rte_strerror(error),
			   error == EADDRINUSE ? "; give this process an address of its own" : "");
}
