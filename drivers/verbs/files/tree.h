/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_FILES_TREE_H
#define VERBS_FILES_TREE_H

/* The device's files in /dev and /sys. They follow from the settings, and start nothing. */

#include <limits.h>
#include <stdbool.h>

enum tree_kind {
	TREE_FOLDER,
	TREE_SHARED_FOLDER, /* ours only on a host that lacks it */
	TREE_TEXT,
	TREE_DEVICE,
};

struct tree_node {
	enum tree_kind kind;
	char path[NAME_MAX];
	const char *text; /* TREE_TEXT: its one line */
};

/* Whether a path, which may be NULL, is one of ours. Any other costs two short comparisons. */
bool tree_find(const char *path, struct tree_node *node);

/* The next node in a folder, and its name there, or NULL. `cursor` starts at 0. */
const char *tree_list(const char *folder, unsigned int *cursor, struct tree_node *node);

/* For one of our paths, a real file of the same kind and mode. Otherwise `path` itself. */
const char *tree_stand_in(const char *path);

#endif
