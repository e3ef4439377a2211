/* SPDX-License-Identifier: BSD-3-Clause */
#include "object.h"

#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

/* Leaves room for the suffix of a part. */
#define USER_NAME_MAX 32

struct object_list objects = TAILQ_HEAD_INITIALIZER(objects);

int
object_check_name(const char *name)
{
	const struct object *object;
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) || name[length] == '_' || name[length] == '-')
		length++;
	if (!isalpha((unsigned char)name[0]) || name[length] != '\0' || length > USER_NAME_MAX)
		return FAIL(EINVAL,
			    "'%s' is not a name: use up to %d letters, digits, _ or -, "
			    "with a letter first",
			    name, USER_NAME_MAX);
	TAILQ_FOREACH(object, &objects, link)
		if (strcspn(object->name, ".") == length && memcmp(object->name, name, length) == 0)
			return FAIL(EEXIST, "the name '%s' is taken: '%s' is %s", name,
				    object->name, object->kind->noun);
	return 0;
}

struct object *
object_add_plain(const char *name, const struct kind *kind, struct object *parent)
{
	struct object *object = calloc(1, sizeof(*object) + kind->state_size);

	if (object == NULL)
		err(EXIT_FAILURE, "cannot record '%s'", name);
	snprintf(object->name, sizeof(object->name), "%s", name);
	object->kind = kind;
	object->handle = object;
	if (parent != NULL) {
		object->dev = parent->kind == &kind_dev ? parent : parent->dev;
		object->ctx = parent->kind == &kind_ctx ? parent : parent->ctx;
	}
	TAILQ_INSERT_TAIL(&objects, object, link);
	return object;
}

struct object *
object_add(const char *name, const struct kind *kind, struct object *parent, void *handle)
{
	struct object *object;

	if (handle == NULL)
		return NULL;
	object = object_add_plain(name, kind, parent);
	object->handle = handle;
	return object;
}

void
object_adopt(struct object *whole, struct object *part)
{
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "%.*s.%s", USER_NAME_MAX, whole->name, part->kind->name);
	memcpy(part->name, name, sizeof(name));
	part->whole = whole;
}

int
object_announce(struct object *object)
{
	if (object == NULL)
		return -rte_errno;
	object_show(object);
	return 0;
}

struct object *
object_find(const char *name)
{
	struct object *object;

	TAILQ_FOREACH(object, &objects, link)
		if (strcmp(object->name, name) == 0)
			break;
	return object;
}

struct object *
object_of_handle(const void *handle)
{
	struct object *object;

	TAILQ_FOREACH(object, &objects, link)
		if (object->handle == handle)
			break;
	return object;
}

const char *
object_name_of(const void *handle)
{
	const struct object *object = object_of_handle(handle);

	return object != NULL ? object->name : "-";
}

struct object *
object_as(struct object *object, const struct kind *kind)
{
	struct object *part;

	if (kind == NULL || object->kind == kind)
		return object;
	TAILQ_FOREACH(part, &objects, link)
		if (part->whole == object && part->kind == kind)
			break;
	return part;
}

int
object_lookup(const char *name, const struct kind *kind, struct object **object)
{
	struct object *named = object_find(name);

	if (named == NULL)
		return FAIL(ENOENT, "nothing is named '%s'; 'show' lists what exists", name);
	*object = object_as(named, kind);
	if (*object == NULL)
		return FAIL(EINVAL, "'%s' is %s, not %s", name, named->kind->noun, kind->noun);
	return 0;
}

void
object_show(struct object *object)
{
	say("%s %s:", object->kind->name, object->name);
	if (object->dev != NULL)
		say(" dev=%s", object->dev->name);
	if (object->kind->show != NULL)
		object->kind->show(object);
	say("\n");
}

static void
forget(struct object *object)
{
	struct object *part;

	TAILQ_FOREACH(part, &objects, link)
		if (part->whole == object)
			part->whole = NULL;
	TAILQ_REMOVE(&objects, object, link);
	free(object);
}

int
object_destroy(struct object *object)
{
	int result = object->kind->destroy(object);
	struct object *part, *next;

	/* Any other error is a verdict on something that is gone, such as a capture's file. */
	if (result == -EBUSY)
		return result;
	for (part = TAILQ_FIRST(&objects); part != NULL; part = next) {
		next = TAILQ_NEXT(part, link);
		if (part->whole == object && part->kind->destroy(part) != -EBUSY)
			forget(part);
	}
	forget(object);
	return result;
}

static struct object *
newest_within(const struct object *container)
{
	struct object *object = TAILQ_LAST(&objects, object_list);

	while (object != NULL && container != NULL && object->dev != container &&
	       object->ctx != container)
		object = TAILQ_PREV(object, object_list, link);
	/* The analyser misses that TAILQ_REMOVE() moves the tail. */
	return object; /* NOLINT(clang-analyzer-unix.Malloc) */
}

int
object_destroy_within(const struct object *container)
{
	struct object *object;
	int first = 0;

	while ((object = newest_within(container)) != NULL) {
		int result = object->kind->freed_with_ctx ? 0 : object->kind->destroy(object);

		forget(object);
		if (first == 0)
			first = result;
	}
	return first;
}

int
object_destroy_all(void)
{
	return object_destroy_within(NULL);
}
