/* SPDX-License-Identifier: BSD-3-Clause */
/* Making a device's link a bad one. */

#include <impair_option.h>

#include "command.h"
#include "device.h"

static int
show_device(struct object *dev)
{
	const struct device *device = OBJECT_STATE(dev);
	struct roce_impair_counts counts;
	struct roce_impair_conf conf;

	roce_impair_get(device->impaired, &conf);
	roce_impair_read_counts(device->impaired, &counts);
	say("%s: loss=%.10g delay-us=%.11g reorder=%.10g duplicate=%.10g corrupt=%.10g "
	    "seed=%" PRIu64 "\n ",
	    dev->name, conf.loss_pct, (double)conf.delay_ns / 1000, conf.reorder_pct,
	    conf.duplicate_pct, conf.corrupt_pct, conf.seed);
	say(" frames=%" PRIu64 " lost=%" PRIu64 " delayed=%" PRIu64 " reordered=%" PRIu64,
	    counts.frames, counts.lost, counts.delayed, counts.reordered);
	say(" duplicated=%" PRIu64 " corrupted=%" PRIu64 " overflowed=%" PRIu64 " held=%" PRIu64
	    "\n",
	    counts.duplicated, counts.corrupted, counts.overflowed, counts.held);
	return 0;
}

static int
clear_device(struct object *dev)
{
	const struct device *device = OBJECT_STATE(dev);

	return roce_impair_set(device->impaired, NULL);
}

static int
for_devices(const struct args *args, int (*run)(struct object *dev))
{
	const struct object *only = arg(args, "[DEV]")->object;
	struct object *object;
	int result = 0;

	TAILQ_FOREACH(object, &objects, link)
		if (result == 0 && object->kind == &kind_dev && (only == NULL || object == only))
			result = run(object);
	return result;
}

static int
impair_show(const struct args *args)
{
	return for_devices(args, show_device);
}

static int
impair_clear(const struct args *args)
{
	return for_devices(args, clear_device);
}

static int
impair_set(const struct args *args)
{
	const struct device *device = OBJECT_STATE(arg(args, "DEV")->object);
	struct roce_impair_conf conf;

	roce_impair_get(device->impaired, &conf);
	for (const struct param *param = args->params; param->name != NULL; param++) {
		const char *text = arg(args, param->name)->text, *problem;

		if (!param_is_option(param) || text == NULL)
			continue;
		problem = roce_impair_parse(&conf, param->name, text);
		if (problem != NULL)
			return FAIL(EINVAL, "%s '%s' %s", param->name, text, problem);
	}
	return roce_impair_set(device->impaired, &conf);
}

/* clang-format off */
#define OPTION(name, argument, help, type) { name, argument ": " help, type },
#define PARAM_DEVICES { "[DEV]", "a device; all if left out", OBJECT(&kind_dev) }

static const struct param set_params[] = {
	PARAM_DEV,
	ROCE_IMPAIR_OPTIONS(OPTION, TEXT)
	{ 0 },
};
/* clang-format on */

const struct command impair_commands[] = {
	{ "impair set", "lose, delay, reorder, duplicate or corrupt what a device sends",
	  impair_set, set_params },
	{ "impair clear", "stop that", impair_clear, PARAMS(PARAM_DEVICES) },
	{ "impair show", "show the impairment, and what it has done", impair_show,
	  PARAMS(PARAM_DEVICES) },
	{ 0 },
};
