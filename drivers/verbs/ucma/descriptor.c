/* SPDX-License-Identifier: BSD-3-Clause */
/* Channels as file descriptors. */

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "ucma/descriptor.h"
#include "ucma/ucma.h"

#define MAX_DESCRIPTORS 65536

/*
 * A descriptor can be closed behind the hook's back, by dup2() or close_range(), so the inode says
 * whether it is still the channel. The process keeps a child, even of vfork(), from acting on it.
 */
static struct slot {
	_Atomic ino_t inode;
	_Atomic pid_t process;
	struct ucma_channel *channel;
} slots[MAX_DESCRIPTORS];

/* Not by fstat(), whose hook asks ucma_owns(). */
static ino_t
socket_inode(int fd)
{
	struct stat status;

	if (fstatat(fd, "", &status, AT_EMPTY_PATH) != 0 || !S_ISSOCK(status.st_mode))
		return 0;
	return status.st_ino;
}

bool
ucma_owns(int fd)
{
	ino_t inode = (unsigned int)fd < MAX_DESCRIPTORS ? slots[fd].inode : 0;

	return inode != 0 && inode == socket_inode(fd);
}

struct ucma_channel *
ucma_channel_find(int fd)
{
	return ucma_owns(fd) && slots[fd].process == getpid() ? slots[fd].channel : NULL;
}

static void
empty_slot(struct slot *slot)
{
	struct ucma_channel *channel = slot->channel;

	slot->inode = 0;
	slot->channel = NULL;
	if (channel == NULL || slot->process != getpid())
		return;
	channel->bell.fd = -1; /* the program closes it, or has */
	while (!LIST_EMPTY(&channel->ids))
		ucma_id_free(LIST_FIRST(&channel->ids));
	verbs_bell_close(&channel->bell);
	free(channel);
}

static int
open_bell(struct verbs_bell *bell)
{
	int error = verbs_bell_open(bell);

	if (error != 0)
		return ROCE_REFUSE(-error, "rdma_cm: no socket for a channel: %s",
				   strerror(-error));
	if (bell->fd < MAX_DESCRIPTORS)
		return 0;
	verbs_bell_close(bell);
	return ROCE_REFUSE(EMFILE, "rdma_cm: a channel needs a descriptor below %u",
			   MAX_DESCRIPTORS);
}

static int
open_channel(void)
{
	struct ucma_channel *channel = roce_zalloc(sizeof(*channel), "an event channel");
	int error = channel != NULL ? open_bell(&channel->bell) : -ENOMEM;
	struct slot *slot;

	if (error != 0) {
		free(channel);
		return error;
	}
	TAILQ_INIT(&channel->events);
	slot = &slots[channel->bell.fd];
	empty_slot(slot);
	slot->channel = channel;
	slot->process = getpid();
	slot->inode = socket_inode(channel->bell.fd);
	return channel->bell.fd;
}

int
ucma_open(void)
{
	int result = verbs_enter();

	if (result != 0)
		return result;
	result = ucma_service_start();
	if (result == 0)
		result = open_channel();
	verbs_leave();
	return result;
}

void
ucma_release(int fd)
{
	if (slots[fd].process != getpid() || verbs_enter() != 0)
		return;
	empty_slot(&slots[fd]);
	verbs_leave();
}

/* Gives -ESTALE if another thread has closed the channel. */
static int
try_command(const struct slot *slot, ino_t inode, const void *buffer, size_t size)
{
	int error = verbs_enter();

	if (error != 0)
		return error;
	error = inode != 0 && slot->inode == inode ? ucma_execute(slot->channel, buffer, size)
						   : -ESTALE;
	verbs_leave();
	return error;
}

/* Any failure but these two means that the channel has gone. */
static int
wait_for_event(int fd)
{
	int error = verbs_bell_wait(&(struct verbs_bell){ .fd = fd });

	if (error == 0 || error == -EAGAIN || error == -EINTR)
		return error;
	return -ESTALE;
}

ssize_t
ucma_write(int fd, const void *buffer, size_t size)
{
	const struct slot *slot = &slots[fd];
	ino_t inode = slot->inode;
	int error;

	if (slot->process != getpid())
		return ROCE_REFUSE(EACCES, "rdma_cm: a child cannot use its parent's channel");
	do {
		error = try_command(slot, inode, buffer, size);
	} while (error == -EAGAIN && (error = wait_for_event(fd)) == 0);
	/* In Linux, closing a channel does not end a wait on it. rping relies on that. */
	if (error == -ESTALE) {
		pause();
		return -EINTR;
	}
	return error != 0 ? error : (ssize_t)size;
}
