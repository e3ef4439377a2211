/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "files/tree.h"
#include "runtime.h"
#include "ucma/descriptor.h"

#define DEV_FOLDER "/dev/infiniband"
#define PORT "/ports/1"

/* What a row's path and text are completed with. */
enum row_flag {
	IN_DEVICE = 1, /* the path is inside the device's folder */
	PER_GID = 2, /* a file for each GID index */
	PATH_ENDS_IN_NETDEV = 4,
	TEXT_IS_NETDEV = 8,
};

static const struct row {
	const char *path;
	enum tree_kind kind;
	unsigned int flags;
	const char *text;
} rows[] = {
	{ DEV_FOLDER, TREE_SHARED_FOLDER, 0, NULL },
	{ DEV_FOLDER "/" VERBS_UVERBS_NAME, TREE_DEVICE, 0, NULL },
	{ UCMA_PATH, TREE_DEVICE, 0, NULL },
	{ VERBS_CLASS_PATH "_verbs", TREE_SHARED_FOLDER, 0, NULL },
	{ VERBS_DEV_PATH, TREE_SHARED_FOLDER, 0, NULL },
	{ VERBS_CLASS_PATH, TREE_SHARED_FOLDER, 0, NULL },
	{ "", TREE_FOLDER, IN_DEVICE, NULL },
	{ "/node_type", TREE_TEXT, IN_DEVICE, "1: CA" },
	{ "/device", TREE_FOLDER, IN_DEVICE, NULL },
	{ "/device/net", TREE_FOLDER, IN_DEVICE, NULL },
	{ "/device/net/", TREE_FOLDER, IN_DEVICE | PATH_ENDS_IN_NETDEV, NULL },
	{ "/ports", TREE_FOLDER, IN_DEVICE, NULL },
	{ PORT, TREE_FOLDER, IN_DEVICE, NULL },
	{ PORT "/link_layer", TREE_TEXT, IN_DEVICE, "Ethernet" },
	{ PORT "/gid_attrs", TREE_FOLDER, IN_DEVICE, NULL },
	{ PORT "/gid_attrs/types", TREE_FOLDER, IN_DEVICE, NULL },
	{ PORT "/gid_attrs/types/", TREE_TEXT, IN_DEVICE | PER_GID, "RoCE v2" },
	{ PORT "/gid_attrs/ndevs", TREE_FOLDER, IN_DEVICE, NULL },
	{ PORT "/gid_attrs/ndevs/", TREE_TEXT, IN_DEVICE | PER_GID | TEXT_IS_NETDEV, NULL },
};

static void
expand(const struct row *row, unsigned int gid_index, struct tree_node *node)
{
	const struct verbs_settings *settings = verbs_settings();
	/* Without an interface, it is the loopback's address that reaches the device. */
	const char *netdev = settings->iface != NULL ? settings->iface : "lo";
	bool in_device = row->flags & IN_DEVICE;
	char number[sizeof("4294967295")] = "";

	if (row->flags & PER_GID)
		snprintf(number, sizeof(number), "%u", gid_index);
	snprintf(node->path, sizeof(node->path), "%s%s%s%s", in_device ? VERBS_CLASS_PATH "/" : "",
		 in_device ? settings->name : "", row->path,
		 row->flags & PATH_ENDS_IN_NETDEV ? netdev : number);
	node->kind = row->kind;
	node->text = row->flags & TEXT_IS_NETDEV ? netdev : row->text;
}

static bool
node_at(unsigned int index, struct tree_node *node)
{
	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		unsigned int count = rows[i].flags & PER_GID ? ROCE_MAX_GIDS : 1;

		if (index < count) {
			expand(&rows[i], index, node);
			return true;
		}
		index -= count;
	}
	return false;
}

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Programs that join paths leave slashes doubled, or at the end. */
static bool
same_path(const char *given, const char *ours)
{
	for (; *ours != '\0' && *given == *ours; ours++)
		given += *given == '/' ? strspn(given, "/") : 1;
	return *ours == '\0' && given[strspn(given, "/")] == '\0';
}

/* By the one call of its kind that has no hook. */
static bool
host_has(const char *path)
{
	int saved = errno;
	bool found = faccessat(AT_FDCWD, path, F_OK, 0) == 0;

	errno = saved;
	return found;
}

bool
tree_find(const char *path, struct tree_node *node)
{
	if (path == NULL || !(starts_with(path, DEV_FOLDER) || starts_with(path, VERBS_CLASS_PATH)))
		return false;
	if (verbs_starting() || verbs_settings() == NULL)
		return false;
	for (unsigned int index = 0; node_at(index, node); index++)
		if (same_path(path, node->path))
			return node->kind != TREE_SHARED_FOLDER || !host_has(path);
	return false;
}

const char *
tree_list(const char *folder, unsigned int *cursor, struct tree_node *node)
{
	while (node_at((*cursor)++, node)) {
		const char *name = strrchr(node->path, '/') + 1;

		if (starts_with(node->path, folder) && name == node->path + strlen(folder) + 1)
			return name;
	}
	return NULL;
}

const char *
tree_stand_in(const char *path)
{
	static const char *const stand_ins[] = {
		[TREE_FOLDER] = "/proc/sys",
		[TREE_SHARED_FOLDER] = "/proc/sys",
		[TREE_TEXT] = "/proc/version",
		[TREE_DEVICE] = "/dev/null",
	};
	struct tree_node node;

	return tree_find(path, &node) ? stand_ins[node.kind] : path;
}
