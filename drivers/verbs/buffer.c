/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory that the device allocates for the program. Here it is ordinary memory. */

#include <unistd.h>

#include "newer.h"
#include "objects.h"

struct buffer {
	struct ibv_pd *pd;
	void *memory;
	size_t size;
	LIST_ENTRY(buffer) link;
};

/* A handle is opaque and names no device, so only this list tells ours from another's. */
static LIST_HEAD(, buffer) buffers;
static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER;

static struct buffer *
find(const struct ibv_buf *handle)
{
	struct buffer *buffer;

	pthread_mutex_lock(&buffers_lock);
	LIST_FOREACH(buffer, &buffers, link)
		if ((const void *)buffer == handle)
			break;
	pthread_mutex_unlock(&buffers_lock);
	return buffer;
}

VERBS_EXPORT void *
ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
{
	struct buffer *buffer;

	VERBS_PASS_FOREIGN(pd->context, ibv_alloc_buf, pd, size, buf);
	if (size == 0)
		return verbs_fail(ROCE_REFUSE(EINVAL, "ibv_alloc_buf: size is 0"));
	buffer = malloc(sizeof(*buffer));
	if (buffer == NULL)
		return NULL;
	*buffer = (struct buffer){ .pd = pd, .size = size };
	if (posix_memalign(&buffer->memory, sysconf(_SC_PAGESIZE), size) != 0) {
		free(buffer);
		return verbs_fail(ROCE_REFUSE(ENOMEM, "no memory for a buffer of %zu bytes", size));
	}
	pthread_mutex_lock(&buffers_lock);
	LIST_INSERT_HEAD(&buffers, buffer, link);
	pthread_mutex_unlock(&buffers_lock);
	*buf = (struct ibv_buf *)buffer;
	return buffer->memory;
}

VERBS_EXPORT void
ibv_free_buf(struct ibv_buf *buf)
{
	struct buffer *buffer = find(buf);

	if (buffer == NULL) {
		VERBS_REAL(ibv_free_buf)(buf);
		return;
	}
	pthread_mutex_lock(&buffers_lock);
	LIST_REMOVE(buffer, link);
	pthread_mutex_unlock(&buffers_lock);
	free(buffer->memory);
	free(buffer);
}

VERBS_EXPORT struct ibv_mr *
ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length, int access)
{
	const struct buffer *buffer;
	size_t offset;

	VERBS_PASS_FOREIGN(pd->context, ibv_reg_buf_mr, pd, buf, addr, length, access);
	buffer = find(buf);
	if (buffer == NULL || buffer->pd != pd)
		return verbs_fail(ROCE_REFUSE(EINVAL, "ibv_reg_buf_mr: buf is not of this pd"));
	offset = (uintptr_t)addr - (uintptr_t)buffer->memory;
	if (offset > buffer->size || length > buffer->size - offset)
		return verbs_fail(
			ROCE_REFUSE(EINVAL, "ibv_reg_buf_mr: addr and length leave the buffer"));
	return ibv_reg_mr(pd, addr, length, access);
}

VERBS_EXPORT int
ibv_export_buf_dmabuf_fd(struct ibv_buf *buf)
{
	if (find(buf) == NULL)
		return VERBS_REAL(ibv_export_buf_dmabuf_fd)(buf);
	errno = ENODATA;
	return -1;
}
