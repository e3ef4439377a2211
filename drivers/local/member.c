/* SPDX-License-Identifier: BSD-3-Clause */
/* Joining and leaving: a slot, addresses and ports. */
#include <sys/mman.h>
#include <unistd.h>

#include <rte_ip.h>

#include "common/log.h"
#include "local.h"
#include "wire/gid.h"

#define DEFAULT_NAME "default"
#define FIRST_ADDRESS RTE_IPV4(192u, 0, 2, 1)
#define NB_ADDRESSES 254
#define PREFIX_LENGTH 24

static int
map_directory(struct roce_shm_link *local)
{
	const struct roce_shm_file *file = &local->file;
	bool first = !roce_shm_has_members(file);
	int ret = first && ftruncate(file->data, 0) != 0 ? -errno : 0;

	if (ret == 0)
		ret = roce_shm_back(file, 0, sizeof(*local->directory));
	if (ret != 0)
		return ROCE_REFUSE(-ret, "cannot fill %s: %s", file->path, rte_strerror(-ret));
	local->directory = roce_shm_map(file, 0, sizeof(*local->directory));
	if (local->directory == NULL)
		return ROCE_REFUSE(ENOMEM, "cannot map %s", file->path);
	if (first)
		local->directory->version = ROCE_SHM_VERSION;
	if (local->directory->version != ROCE_SHM_VERSION)
		return ROCE_REFUSE(EPROTO, "%s is in use by another version of this library",
				   file->path);
	return 0;
}

static void
forget_the_dead(struct roce_shm_link *local)
{
	ROCE_SHM_FOREACH(slot, &local->directory->present)
		if (!roce_shm_slot_is_held(&local->file, slot))
			roce_shm_set_remove(&local->directory->present, slot);
}

static int
find_holder(const struct roce_shm_directory *directory, const union ibv_gid *address)
{
	ROCE_SHM_FOREACH(slot, &directory->present) {
		const struct roce_shm_member *member = &directory->members[slot];

		for (uint32_t i = 0; i < member->nb_addresses && i < ROCE_MAX_GIDS; i++)
			if (roce_gid_equal(&member->addresses[i], address))
				return (int)slot;
	}
	return -ENOENT;
}

static int
choose_address(struct roce_shm_link *local)
{
	for (uint32_t i = 0; i < NB_ADDRESSES; i++) {
		rte_be32_t address = rte_cpu_to_be_32(FIRST_ADDRESS + i);

		local->address.gid = roce_gid_from_ipv4(&address);
		local->address.prefix_len = PREFIX_LENGTH;
		if (find_holder(local->directory, &local->address.gid) < 0)
			return 0;
	}
	return ROCE_REFUSE(EADDRNOTAVAIL, "all of 192.0.2.0/24 is in use on %s", local->file.path);
}

static int
check_addresses(struct roce_shm_link *local, const struct roce_local_conf *conf)
{
	char text[ROCE_GID_TEXT_SIZE];

	for (unsigned int i = 0; i < conf->nb_addresses; i++)
		if (find_holder(local->directory, &conf->addresses[i].gid) >= 0)
			return ROCE_REFUSE(EADDRINUSE, "another process has address %s on %s",
					   roce_gid_format(&conf->addresses[i].gid, text),
					   local->file.path);
	local->address = conf->addresses[0];
	return 0;
}

static int
take_slot(struct roce_shm_link *local)
{
	for (local->slot = 0; local->slot < ROCE_LOCAL_MAX_MEMBERS; local->slot++)
		if (!roce_shm_set_has(&local->directory->present, local->slot) &&
		    roce_shm_slot_take(&local->file, local->slot) == 0)
			return 0;
	return ROCE_REFUSE(EUSERS, "%s already has %d members", local->file.path,
			   ROCE_LOCAL_MAX_MEMBERS);
}

/* What was sent to the slot's last holder is not for us. */
static int
discard_old_frames(struct roce_shm_link *local)
{
	ROCE_SHM_FOREACH(sender, &local->self->senders) {
		struct roce_shm_inbound *in = &local->inbound[sender];

		if (!roce_shm_inbound_open(local, sender))
			return ROCE_REFUSE(ENOMEM, "cannot map %s", local->file.path);
		in->ring->head = in->next = in->tail = in->ring->tail;
	}
	return 0;
}

static int
move_in(struct roce_shm_link *local, const struct roce_local_conf *conf)
{
	struct roce_shm_member *self = &local->directory->members[local->slot];
	int ret;

	local->self = self;
	self->generation++;
	self->asleep = 0;
	self->groups = UINT64_MAX;
	self->nb_addresses = RTE_MAX(conf->nb_addresses, 1u);
	self->addresses[0] = local->address.gid;
	for (unsigned int i = 1; i < conf->nb_addresses; i++)
		self->addresses[i] = conf->addresses[i].gid;
	ret = discard_old_frames(local);
	if (ret == 0)
		roce_shm_set_add(&local->directory->present, local->slot);
	return ret;
}

int
roce_shm_join(struct roce_shm_link *local, const struct roce_local_conf *conf)
{
	int ret = roce_shm_open(&local->file, conf->name != NULL ? conf->name : DEFAULT_NAME);

	if (ret == 0)
		ret = map_directory(local);
	if (ret != 0)
		return ret;
	forget_the_dead(local);
	ret = conf->nb_addresses == 0 ? choose_address(local) : check_addresses(local, conf);
	if (ret == 0)
		ret = take_slot(local);
	if (ret == 0)
		ret = move_in(local, conf);
	roce_shm_release_door(&local->file);
	return ret;
}

void
roce_shm_leave(struct roce_shm_link *local)
{
	if (local->self != NULL)
		roce_shm_set_remove(&local->directory->present, local->slot);
	roce_shm_rings_close(local);
	if (local->directory != NULL)
		munmap(local->directory, sizeof(*local->directory));
	roce_shm_close(&local->file);
}

const struct roce_gid_attr *
roce_local_gid(const struct roce_link *link)
{
	return &roce_shm_link_of(link)->address;
}

void
roce_local_forget(struct roce_link *link)
{
	roce_shm_forget(&roce_shm_link_of(link)->file);
}

static uint64_t
member_number(const struct roce_shm_directory *directory, unsigned int slot)
{
	return (uint64_t)directory->members[slot].generation * ROCE_LOCAL_MAX_MEMBERS + slot;
}

uint64_t
roce_local_member_find(const struct roce_link *link, const union ibv_gid *address)
{
	const struct roce_shm_directory *directory = roce_shm_link_of(link)->directory;
	int slot = find_holder(directory, address);

	return slot < 0 ? 0 : member_number(directory, slot);
}

bool
roce_local_member_is_alive(const struct roce_link *link, uint64_t member)
{
	const struct roce_shm_link *local = roce_shm_link_of(link);
	unsigned int slot = member % ROCE_LOCAL_MAX_MEMBERS;

	return roce_shm_slot_is_held(&local->file, slot) &&
	       member_number(local->directory, slot) == member;
}

static uint32_t
port_key(uint16_t space, uint16_t port)
{
	return (uint32_t)space << 16 | port;
}

int
roce_local_port_claim(struct roce_link *link, uint16_t space, uint16_t port)
{
	const struct roce_shm_link *local = roce_shm_link_of(link);
	int ret = roce_shm_port_take(&local->file, port_key(space, port), local->slot);

	if (ret == -EAGAIN)
		return -EADDRINUSE;
	if (ret != 0)
		return ROCE_REFUSE(-ret, "cannot claim port %u: %s", port, rte_strerror(-ret));
	return 0;
}

void
roce_local_port_release(struct roce_link *link, uint16_t space, uint16_t port)
{
	roce_shm_port_release(&roce_shm_link_of(link)->file, port_key(space, port));
}

int
roce_local_port_find(struct roce_link *link, uint16_t space, uint16_t port, union ibv_gid *address)
{
	const struct roce_shm_link *local = roce_shm_link_of(link);
	int slot = roce_shm_port_holder(&local->file, port_key(space, port));

	if (slot < 0)
		return slot;
	*address = local->directory->members[slot].addresses[0];
	return 0;
}
