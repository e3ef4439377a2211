/* SPDX-License-Identifier: BSD-3-Clause */
/* Hooks that list a folder. Ours are streams on a stand-in, whose entries are replaced. */

#include <dirent.h>

#include <rte_string_fns.h>

#include "files/hook.h"
#include "files/tree.h"

#define MAX_LISTINGS 16

static struct listing {
	DIR *_Atomic stream;
	struct tree_node folder;
	unsigned int cursor;
	struct dirent entry;
} listings[MAX_LISTINGS];

static atomic_uint nb_listings;

static struct listing *
find_listing(const DIR *stream)
{
	for (int i = 0; nb_listings != 0 && stream != NULL && i < MAX_LISTINGS; i++)
		if (listings[i].stream == stream)
			return &listings[i];
	return NULL;
}

HOOK(int, closedir, DIR *stream)
{
	struct listing *listing = find_listing(stream);

	if (listing != NULL) {
		listing->stream = NULL;
		nb_listings--;
	}
	return NEXT(closedir)(stream);
}

HOOK(DIR *, opendir, const char *path)
{
	DIR *stream = NEXT(opendir)(tree_stand_in(path));
	struct tree_node folder;

	if (stream == NULL || !tree_find(path, &folder))
		return stream;
	for (int i = 0; i < MAX_LISTINGS; i++) {
		DIR *unused = NULL;

		if (atomic_compare_exchange_strong(&listings[i].stream, &unused, stream)) {
			listings[i].folder = folder;
			listings[i].cursor = 0;
			nb_listings++;
			return stream;
		}
	}
	NEXT(closedir)(stream);
	errno = EMFILE;
	return NULL;
}

static struct dirent *
next_entry(struct listing *listing)
{
	static const unsigned char types[] = {
		[TREE_FOLDER] = DT_DIR,
		[TREE_SHARED_FOLDER] = DT_DIR,
		[TREE_TEXT] = DT_REG,
		[TREE_DEVICE] = DT_CHR,
	};
	struct dirent *entry = &listing->entry;
	struct tree_node node;
	const char *name = tree_list(listing->folder.path, &listing->cursor, &node);

	if (name == NULL)
		return NULL;
	entry->d_ino = listing->cursor;
	entry->d_reclen = sizeof(*entry);
	entry->d_type = types[node.kind];
	rte_strlcpy(entry->d_name, name, sizeof(entry->d_name));
	return entry;
}

#define HOOK_READDIR(name)                                                         \
	HOOK(struct dirent *, name, DIR *stream)                                   \
	{                                                                          \
		struct listing *listing = find_listing(stream);                    \
                                                                                   \
		return listing != NULL ? next_entry(listing) : NEXT(name)(stream); \
	}

HOOK_READDIR(readdir)
HOOK_READDIR(readdir64)
