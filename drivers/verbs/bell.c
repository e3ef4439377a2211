/* SPDX-License-Identifier: BSD-3-Clause */
/* A socket pair, because an eventfd cannot be waited on by a read that leaves it readable. */

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bell.h"

int
verbs_bell_open(struct verbs_bell *bell)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return -errno;
	*bell = (struct verbs_bell){ .fd = ends[0], .rope = ends[1] };
	return 0;
}

void
verbs_bell_close(struct verbs_bell *bell)
{
	close(bell->rope);
	close(bell->fd);
}

void
verbs_bell_set(struct verbs_bell *bell, bool ringing)
{
	char byte = 0;

	if (ringing == bell->ringing)
		return;
	bell->ringing = ringing;
	if (ringing)
		send(bell->rope, &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	else
		recv(bell->fd, &byte, 1, MSG_DONTWAIT);
}

int
verbs_bell_wait(const struct verbs_bell *bell)
{
	char byte;
	ssize_t length = recv(bell->fd, &byte, 1, MSG_PEEK);

	if (length < 0)
		return -errno;
	return length == 0 ? -EIO : 0;
}
