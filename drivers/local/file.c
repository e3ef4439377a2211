/* SPDX-License-Identifier: BSD-3-Clause */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include "common/log.h"
#include "file.h"

#define PATH_FORMAT "/dev/shm/roce-link-%u-%s"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define OPEN_FLAGS (O_RDWR | O_CLOEXEC | O_NOFOLLOW)

/* Where the locks lie. They have nothing to do with the bytes there. */
#define DOOR 0
#define FIRST_SLOT 1
#define PORT_STRIDE (2 * ROCE_LOCAL_MAX_MEMBERS) /* With a gap, or the kernel would merge them. */

/* Only a process that is stopped in the doorway makes anyone wait this long. */
#define DOOR_PATIENCE_MS 10000

static int
set_lock(int descriptor, short type, off_t start, off_t length)
{
	struct flock lock = { .l_type = type, .l_start = start, .l_len = length };

	return fcntl(descriptor, F_OFD_SETLK, &lock) == 0 ? 0 : -errno;
}

/* The length of a lock that another descriptor has in a range, or 0. */
static off_t
find_lock(int descriptor, off_t start, off_t length)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = start, .l_len = length };

	return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK ? 0
										    : lock.l_len;
}

static int
take_door(const struct roce_shm_file *file, unsigned int patience_ms)
{
	int ret;

	while ((ret = set_lock(file->locks, F_WRLCK, DOOR, 1)) == -EAGAIN && patience_ms-- > 0)
		rte_delay_us_sleep(US_PER_S / MS_PER_S);
	return ret;
}

void
roce_shm_release_door(const struct roce_shm_file *file)
{
	set_lock(file->locks, F_UNLCK, DOOR, 1);
}

static bool
is_private(int descriptor)
{
	struct stat status;

	return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
	       status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
	       status.st_nlink <= 1;
}

static bool
is_removed(int descriptor)
{
	struct stat status;

	return fstat(descriptor, &status) != 0 || status.st_nlink == 0;
}

static void
remove_if_unused(const struct roce_shm_file *file, unsigned int patience_ms)
{
	if (take_door(file, patience_ms) != 0)
		return;
	if (!is_removed(file->locks) &&
	    find_lock(file->locks, FIRST_SLOT, ROCE_LOCAL_MAX_MEMBERS) == 0)
		unlink(file->path);
	roce_shm_release_door(file);
}

/* A last member that was killed has left its file behind. */
static void
remove_abandoned_files(void)
{
	struct roce_shm_file file;
	glob_t found;

	snprintf(file.path, sizeof(file.path), PATH_FORMAT, geteuid(), "*");
	if (glob(file.path, GLOB_NOSORT, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (rte_strscpy(file.path, found.gl_pathv[i], sizeof(file.path)) < 0)
			continue;
		file.locks = open(file.path, OPEN_FLAGS);
		if (file.locks < 0)
			continue;
		if (is_private(file.locks))
			remove_if_unused(&file, 0);
		close(file.locks);
	}
	globfree(&found);
}

static int
open_descriptor(const struct roce_shm_file *file, int flags)
{
	int descriptor = open(file->path, OPEN_FLAGS | flags, S_IRUSR | S_IWUSR);
	int error = errno;

	if (descriptor < 0)
		return ROCE_REFUSE(error, "cannot open %s: %s", file->path, rte_strerror(error));
	if (is_private(descriptor))
		return descriptor;
	close(descriptor);
	return ROCE_REFUSE(EACCES, "%s is not this user's own file of mode 0600", file->path);
}

static int
enter(struct roce_shm_file *file)
{
	int ret;

	/* The last member may remove the file while we wait at its door. */
	do {
		roce_shm_forget(file);
		file->locks = open_descriptor(file, O_CREAT);
		if (file->locks < 0)
			return file->locks;
		ret = take_door(file, DOOR_PATIENCE_MS);
		if (ret != 0)
			return ROCE_REFUSE(-ret, "cannot lock %s (is a member stopped?): %s",
					   file->path, rte_strerror(-ret));
	} while (is_removed(file->locks));
	file->data = open_descriptor(file, 0);
	return RTE_MIN(file->data, 0);
}

int
roce_shm_open(struct roce_shm_file *file, const char *name)
{
	size_t length = strspn(name, NAME_CHARACTERS);
	int ret;

	file->locks = file->data = -1;
	if (length == 0 || length > ROCE_LOCAL_NAME_MAX || name[length] != '\0')
		return ROCE_REFUSE(
			EINVAL, "link name \"%s\" is not 1 to %d letters, digits, '-', '_' or '.'",
			name, ROCE_LOCAL_NAME_MAX);
	remove_abandoned_files();
	snprintf(file->path, sizeof(file->path), PATH_FORMAT, geteuid(), name);
	ret = enter(file);
	if (ret != 0)
		roce_shm_forget(file);
	return ret;
}

void
roce_shm_forget(struct roce_shm_file *file)
{
	if (file->locks >= 0)
		close(file->locks);
	if (file->data >= 0)
		close(file->data);
	file->locks = file->data = -1;
}

void
roce_shm_close(struct roce_shm_file *file)
{
	if (file->locks < 0)
		return;
	/* Closing would not do: a child may have a copy of the descriptor. */
	set_lock(file->locks, F_UNLCK, 0, 0);
	remove_if_unused(file, DOOR_PATIENCE_MS);
	roce_shm_forget(file);
}

bool
roce_shm_has_members(const struct roce_shm_file *file)
{
	return find_lock(file->data, FIRST_SLOT, ROCE_LOCAL_MAX_MEMBERS) != 0;
}

bool
roce_shm_slot_is_held(const struct roce_shm_file *file, unsigned int slot)
{
	return find_lock(file->data, FIRST_SLOT + slot, 1) != 0;
}

int
roce_shm_slot_take(const struct roce_shm_file *file, unsigned int slot)
{
	return set_lock(file->locks, F_WRLCK, FIRST_SLOT + slot, 1);
}

static off_t
port_start(uint32_t port)
{
	return ((off_t)port + 1) * PORT_STRIDE;
}

/* The length of a port's lock tells who has it. */
int
roce_shm_port_take(const struct roce_shm_file *file, uint32_t port, unsigned int slot)
{
	return set_lock(file->locks, F_WRLCK, port_start(port), slot + 1);
}

int
roce_shm_port_holder(const struct roce_shm_file *file, uint32_t port)
{
	off_t length = find_lock(file->data, port_start(port), 1);

	return length >= 1 && length <= ROCE_LOCAL_MAX_MEMBERS ? (int)length - 1 : -ENOENT;
}

void
roce_shm_port_release(const struct roce_shm_file *file, uint32_t port)
{
	set_lock(file->locks, F_UNLCK, port_start(port), PORT_STRIDE);
}

int
roce_shm_back(const struct roce_shm_file *file, off_t offset, off_t length)
{
	return TEMP_FAILURE_RETRY(fallocate(file->data, 0, offset, length)) == 0 ? 0 : -errno;
}

void *
roce_shm_map(const struct roce_shm_file *file, off_t offset, size_t length)
{
	void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, file->data, offset);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, length, MADV_DONTFORK);
	/* A core dump would fill the holes. */
	madvise(memory, length, MADV_DONTDUMP);
	return memory;
}
