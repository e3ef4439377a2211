/* SPDX-License-Identifier: BSD-3-Clause */
/* Addresses: finding one on the device, and as text with a port. */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "cm/cm.h"

int
roce_cm_gid_index(struct roce_dev *dev, const union ibv_gid *gid)
{
	struct roce_gid_attr attr;

	for (int index = 0; index < ROCE_MAX_GIDS; index++)
		if (roce_gid_query(dev, index, &attr) == 0 && roce_gid_equal(&attr.gid, gid))
			return index;
	return -1;
}

int
roce_cm_addr_parse(const char *text, struct roce_cm_addr *addr)
{
	const char *colon = strrchr(text, ':'), *host = text;
	char address[ROCE_GID_TEXT_SIZE], *end = NULL;
	struct roce_gid_attr parsed = { 0 };
	unsigned long port = 0;
	size_t length;

	if (colon != NULL && isdigit((unsigned char)colon[1]))
		port = strtoul(colon + 1, &end, 10);
	if (end == NULL || *end != '\0' || port > UINT16_MAX)
		return ROCE_REFUSE(EINVAL, "\"%s\" does not end in a colon and a port up to 65535",
				   text);
	length = colon - text;
	if (length >= 2 && text[0] == '[' && colon[-1] == ']') {
		host++;
		length -= 2;
	} else if (memchr(text, ':', length) != NULL) {
		return ROCE_REFUSE(EINVAL, "\"%s\": write an IPv6 address as [ADDRESS]:PORT", text);
	}
	if (length >= sizeof(address) || memchr(host, '/', length) != NULL)
		return ROCE_REFUSE(EINVAL, "\"%s\" does not begin with an IP address", text);
	memcpy(address, host, length);
	address[length] = '\0';
	if (length != 0 && roce_gid_parse(address, &parsed) != 0)
		return -EINVAL;
	*addr = (struct roce_cm_addr){ parsed.gid, (uint16_t)port };
	return 0;
}

char *
roce_cm_addr_format(const struct roce_cm_addr *addr, char text[ROCE_CM_ADDR_TEXT_SIZE])
{
	char address[ROCE_GID_TEXT_SIZE];

	snprintf(text, ROCE_CM_ADDR_TEXT_SIZE, roce_gid_is_ipv4(&addr->gid) ? "%s:%u" : "[%s]:%u",
		 roce_gid_format(&addr->gid, address), addr->port);
	return text;
}
