/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_OBJECT_H
#define TESTPMD_OBJECT_H

/* The named things that commands create and refer to. */

#include <stdalign.h>
#include <sys/queue.h>

#include <roce.h>

#define NAME_SIZE 48

struct object;

struct kind {
	const char *name;
	const char *noun; /* For messages, with its article. */
	size_t state_size; /* Bytes that each object gets at `state`. */
	/* Prints " key=value" pairs, and may add lines that each start with a newline. */
	void (*show)(struct object *object);
	int (*destroy)(struct object *object);
	/* Optional: runs after each poll of the devices, and returns whether it had work. */
	bool (*step)(struct object *object);
	bool freed_with_ctx; /* roce_ctx_close() does what `destroy` does. */
};

/* Memory, as this process and as a work request address it. */
struct span {
	uint8_t *host; /* NULL unless it is one piece of this process's memory. */
	bool writable;
	uint64_t iova;
	uint64_t length;
	uint32_t key;
	bool has_key;
};

struct object {
	TAILQ_ENTRY(object) link;
	char name[NAME_SIZE];
	const struct kind *kind;
	struct object *dev; /* The device that it lives on, if any. */
	struct object *ctx; /* The context that made it, if any. */
	struct object *whole; /* If it is a part, such as "a.cq": what it was made for. */
	void *handle; /* The library's object. */
	struct span span;
	alignas(16) uint8_t state[];
};

/* Oldest first. */
extern TAILQ_HEAD(object_list, object) objects;

#define OBJECT_STATE(object) ((void *)(object)->state)

extern const struct kind kind_dev, kind_ctx, kind_pd, kind_cq, kind_srq, kind_qp, kind_ah;
extern const struct kind kind_mem, kind_mr, kind_mw, kind_key;

/* Whether a user may give this name to a new object. */
int object_check_name(const char *name);

/*
 * Names what the library returned, on the device and context of `parent`, which may be NULL. A NULL
 * `handle` gives NULL and keeps rte_errno.
 */
struct object *object_add(const char *name, const struct kind *kind, struct object *parent,
			  void *handle);

/* The same for an object that is all in its `state` or `span`. It cannot fail. */
struct object *object_add_plain(const char *name, const struct kind *kind, struct object *parent);

/* Makes `part` go with `whole`, under the name "WHOLE.KIND". */
void object_adopt(struct object *whole, struct object *part);

/* What a command returns for the result of object_add(): it shows the object. */
int object_announce(struct object *object);

struct object *object_find(const char *name);
struct object *object_of_handle(const void *handle);

/* The name of the object that holds `handle`, or "-". */
const char *object_name_of(const void *handle);

/* `object` if it is of `kind` or `kind` is NULL, else its part of that kind, else NULL. */
struct object *object_as(struct object *object, const struct kind *kind);

/* object_find(), then object_as(); it says what was wrong. */
int object_lookup(const char *name, const struct kind *kind, struct object **object);

void object_show(struct object *object);

/* Destroys an object, then those of its parts that nothing else uses. */
int object_destroy(struct object *object);

/* Destroys all that lives on a device, or in a context. Returns the first failure. */
int object_destroy_within(const struct object *container);

int object_destroy_all(void);

#endif
