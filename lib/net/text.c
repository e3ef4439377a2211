/* SPDX-License-Identifier: BSD-3-Clause */
/* Addresses as text. */

#include <ctype.h>
#include <stdlib.h>

#include <arpa/inet.h>

#include "net/host.h"

static bool
parse_address(const char *text, size_t length, union ibv_gid *gid)
{
	char address[ROCE_GID_TEXT_SIZE] = "";
	struct in_addr ipv4;

	if (length >= sizeof(address))
		return false;
	memcpy(address, text, length);
	if (inet_pton(AF_INET, address, &ipv4) != 1)
		return inet_pton(AF_INET6, address, gid->raw) == 1;
	*gid = roce_gid_from_ipv4(&ipv4);
	return true;
}

int
roce_gid_parse(const char *text, struct roce_gid_attr *attr)
{
	const char *slash = strchrnul(text, '/');
	unsigned long prefix_len = 0;
	union ibv_gid gid;

	if (!parse_address(text, slash - text, &gid))
		return ROCE_REFUSE(EINVAL, "\"%s\" is not an IPv4 or IPv6 address", text);
	if (*slash != '\0') {
		unsigned int bits = roce_gid_bits(&gid);
		char *end;

		prefix_len = strtoul(slash + 1, &end, 10);
		if (!isdigit((unsigned char)slash[1]) || *end != '\0' || prefix_len > bits)
			return ROCE_REFUSE(EINVAL, "the prefix length of \"%s\" must be 0 to %u",
					   text, bits);
	}
	*attr = (struct roce_gid_attr){ .gid = gid, .prefix_len = prefix_len };
	return 0;
}

char *
roce_gid_format(const union ibv_gid *gid, char text[ROCE_GID_TEXT_SIZE])
{
	if (roce_gid_is_ipv4(gid))
		inet_ntop(AF_INET, roce_gid_ipv4(gid), text, ROCE_GID_TEXT_SIZE);
	else
		inet_ntop(AF_INET6, gid->raw, text, ROCE_GID_TEXT_SIZE);
	return text;
}
