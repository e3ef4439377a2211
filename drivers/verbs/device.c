/* SPDX-License-Identifier: BSD-3-Clause */
/* The device list, and contexts. */

#include <dlfcn.h>
#include <stdio.h>

#include <rte_string_fns.h>

#include "objects.h"

#define PROVIDER_ROOM 256

/* Providers tell their own devices by private fields that follow the public ones. */
static struct device {
	struct ibv_device ibv;
	uint8_t zeros[PROVIDER_ROOM];
	const struct device *inherited;
} first_device = {
	.ibv.node_type = IBV_NODE_CA,
	.ibv.transport_type = IBV_TRANSPORT_IB,
	.ibv.dev_name = VERBS_UVERBS_NAME,
	.ibv.dev_path = VERBS_DEV_PATH,
};

struct ibv_device *verbs_device = &first_device.ibv;
struct verbs_ctx_list verbs_contexts;

struct device_list {
	struct ibv_device **real;
	struct ibv_device *devices[];
};

static const struct device *
own_device(void)
{
	return container_of(verbs_device, struct device, ibv);
}

bool
verbs_is_ours(const struct ibv_device *device)
{
	for (const struct device *ours = own_device(); ours != NULL; ours = ours->inherited)
		if (device == &ours->ibv)
			return true;
	return false;
}

/* librdmacm too takes a new address for a new device, and drops what it kept of the old one. */
bool
verbs_device_renew(void)
{
	struct device *device = malloc(sizeof(*device));

	if (device == NULL)
		return false;
	*device = (struct device){ .ibv = *verbs_device, .inherited = own_device() };
	verbs_device = &device->ibv;
	LIST_INIT(&verbs_contexts);
	return true;
}

void *
verbs_real(const char *name)
{
	/* Not RTLD_NEXT, which misses a library that a plug-in loaded for itself. */
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY);

	return library != NULL ? dlsym(library, name) : NULL;
}

static void
name_device(void)
{
	const char *name = verbs_settings()->name;

	rte_strlcpy(verbs_device->name, name, sizeof(verbs_device->name));
	snprintf(verbs_device->ibdev_path, sizeof(verbs_device->ibdev_path), "%s/%s",
		 VERBS_CLASS_PATH, name);
}

VERBS_EXPORT struct ibv_device **
ibv_get_device_list(int *num_devices)
{
	static pthread_once_t named = PTHREAD_ONCE_INIT;
	struct ibv_device **real;
	struct device_list *list;
	int nb_real = 0, count = 0;

	if (verbs_settings() == NULL)
		return verbs_fail(-EINVAL);
	pthread_once(&named, name_device);
	real = VERBS_REAL(ibv_get_device_list)(&nb_real);
	list = calloc(1, sizeof(*list) + (nb_real + 2) * sizeof(struct ibv_device *));
	if (list == NULL) {
		if (real != NULL)
			VERBS_REAL(ibv_free_device_list)(real);
		return verbs_fail(-ENOMEM);
	}
	list->real = real;
	if (!verbs_starting())
		list->devices[count++] = verbs_device;
	for (int i = 0; real != NULL && i < nb_real; i++)
		list->devices[count++] = real[i];
	if (num_devices != NULL)
		*num_devices = count;
	return list->devices;
}

VERBS_EXPORT void
ibv_free_device_list(struct ibv_device **list)
{
	struct device_list *whole = RTE_PTR_SUB(list, offsetof(struct device_list, devices));

	if (whole->real != NULL)
		VERBS_REAL(ibv_free_device_list)(whole->real);
	free(whole);
}

VERBS_EXPORT __be64
ibv_get_device_guid(struct ibv_device *device)
{
	if (!verbs_is_ours(device))
		return VERBS_REAL(ibv_get_device_guid)(device);
	return verbs_status(verbs_start()) == 0 ? verbs_guid() : 0;
}

/* The index is the kernel's. Without one, librdmacm knows a device by its GUID. */
VERBS_EXPORT int
ibv_get_device_index(struct ibv_device *device)
{
	return verbs_is_ours(device) ? -1 : VERBS_REAL(ibv_get_device_index)(device);
}

static int
open_context(struct verbs_ctx *ctx)
{
	int ret = verbs_bell_open(&ctx->bell);

	if (ret < 0)
		return ret;
	ret = VERBS_MAKE(ctx->native, roce_ctx_open(verbs_dev()));
	if (ret < 0) {
		verbs_bell_close(&ctx->bell);
		return ret;
	}
	ctx->ibv.context.async_fd = ctx->bell.fd;
	/* It takes no commands, but programs expect a descriptor that is open. */
	ctx->ibv.context.cmd_fd = ctx->bell.fd;
	LIST_INSERT_HEAD(&verbs_contexts, ctx, link);
	return 0;
}

VERBS_EXPORT struct ibv_context *
ibv_open_device(struct ibv_device *device)
{
	struct verbs_ctx *ctx;

	if (!verbs_is_ours(device))
		return VERBS_REAL(ibv_open_device)(device);
	ctx = calloc(1, sizeof(*ctx));
	if (ctx == NULL)
		return NULL;
	ctx->ibv.sz = sizeof(ctx->ibv);
	ctx->ibv.context = (struct ibv_context){
		.device = verbs_device,
		.num_comp_vectors = 1,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.abi_compat = __VERBS_ABI_IS_EXTENDED,
	};
	verbs_query_ops(&ctx->ibv);
	verbs_domain_ops(&ctx->ibv);
	verbs_memory_ops(&ctx->ibv);
	verbs_cq_ops(&ctx->ibv);
	verbs_qp_ops(&ctx->ibv);
	verbs_post_ops(&ctx->ibv);
	ctx = verbs_created(ctx, VERBS_LOCKED(&ctx->ibv.context, open_context(ctx)));
	return ctx != NULL ? &ctx->ibv.context : NULL;
}

static int
close_context(struct verbs_ctx *ctx)
{
	LIST_REMOVE(ctx, link);
	roce_ctx_close(ctx->native);
	verbs_bell_close(&ctx->bell);
	return 0;
}

VERBS_EXPORT int
ibv_close_device(struct ibv_context *context)
{
	struct verbs_ctx *ctx = verbs_ctx(context);

	VERBS_PASS_FOREIGN(context, ibv_close_device, context);
	return verbs_destroyed(ctx, VERBS_LOCKED(context, close_context(ctx))) == 0 ? 0 : -1;
}
