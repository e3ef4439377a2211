/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_LOCAL_FILE_H
#define ROCE_LOCAL_FILE_H

/*
 * A link's file and its locks. The kernel drops a dead process's locks, so they alone say who is a
 * member and who has a port. Members come and go one at a time, holding the lock called the door.
 */

#include <sys/types.h>

#include <roce_local.h>

struct roce_shm_file {
	int locks; /* Holds our locks. Never mapped, as a mapping would keep them alive. */
	int data; /* Holds none, and so sees ours as it sees the others'. */
	char path[64 + ROCE_LOCAL_NAME_MAX];
};

/* Opens or makes a link's file, and takes the door. */
int roce_shm_open(struct roce_shm_file *file, const char *name);

/* Gives up every lock, and removes the file if it has no member left. */
void roce_shm_close(struct roce_shm_file *file);

/* Closes the descriptors alone. */
void roce_shm_forget(struct roce_shm_file *file);

void roce_shm_release_door(const struct roce_shm_file *file);
bool roce_shm_has_members(const struct roce_shm_file *file);
bool roce_shm_slot_is_held(const struct roce_shm_file *file, unsigned int slot);
int roce_shm_slot_take(const struct roce_shm_file *file, unsigned int slot);

int roce_shm_port_take(const struct roce_shm_file *file, uint32_t port, unsigned int slot);
void roce_shm_port_release(const struct roce_shm_file *file, uint32_t port);

/* The slot that has a port, or -ENOENT. */
int roce_shm_port_holder(const struct roce_shm_file *file, uint32_t port);

/* Gives a range memory. Touching one that has none is a SIGBUS when /dev/shm is full. */
int roce_shm_back(const struct roce_shm_file *file, off_t offset, off_t length);

/* Maps a range, which no child inherits. Returns NULL and sets errno on failure. */
void *roce_shm_map(const struct roce_shm_file *file, off_t offset, size_t length);

#endif
