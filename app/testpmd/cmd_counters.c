/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "device.h"
#include "loop.h"

static int
find_counter(const char *name)
{
	int counter = roce_counter_find(name);

	if (counter >= 0)
		return counter;
	return FAIL(ENOENT, "there is no counter '%s'; 'counters show all' lists them", name);
}

static int
show_device(struct object *dev, const struct args *args)
{
	struct device *device = OBJECT_STATE(dev);
	struct counter_sample now = { .time = loop_now() }, *last;
	uint64_t worker = arg(args, "worker")->number;
	double seconds;

	if (!arg_given(args, "worker")) {
		roce_dev_counters(dev->handle, &now.counters);
		last = &device->samples[ROCE_MAX_WORKERS];
	} else if (worker < device->nb_workers) {
		roce_worker_counters(roce_dev_worker(dev->handle, worker), &now.counters);
		last = &device->samples[worker];
	} else {
		return FAIL(EINVAL, "%s has no worker %" PRIu64, dev->name, worker);
	}
	seconds = (double)(now.time - last->time) / NS_PER_S;
	say("%s, with rates over the last %.3f s:\n", dev->name, seconds);
	for (int i = 0; i < ROCE_NB_COUNTERS; i++) {
		uint64_t value = now.counters.value[i];

		if (value != 0 || arg(args, "all")->number)
			say("  %-22s %14" PRIu64 " %14.0f/s  %s\n", roce_counter_name(i), value,
			    (value - last->counters.value[i]) / seconds, roce_counter_meaning(i));
	}
	*last = now;
	return 0;
}

static int
counters_show(const struct args *args)
{
	const struct object *only = arg(args, "[DEV]")->object;
	struct object *object;
	int result = 0;

	TAILQ_FOREACH(object, &objects, link)
		if (result == 0 && object->kind == &kind_dev && (only == NULL || object == only))
			result = show_device(object, args);
	return result;
}

struct watch {
	const struct roce_dev *dev;
	int counter;
	uint64_t value, goal;
};

static bool
reached(void *state)
{
	struct watch *watch = state;
	struct roce_counters counters;

	roce_dev_counters(watch->dev, &counters);
	watch->value = counters.value[watch->counter];
	return watch->value >= watch->goal;
}

static int
counters_wait(const struct args *args)
{
	const char *name = arg(args, "COUNTER")->text;
	struct watch watch = {
		.dev = arg_handle(args, "DEV"),
		.counter = find_counter(name),
		.goal = arg(args, "[VALUE]")->number,
	};
	int result = watch.counter;

	if (result >= 0)
		result = loop_until(reached, &watch, arg(args, "timeout")->number);
	if (result == -ETIMEDOUT)
		return FAIL(ETIMEDOUT, "%s is still %" PRIu64, name, watch.value);
	if (result == 0)
		say("%s=%" PRIu64 "\n", name, watch.value);
	return result;
}

const struct command counter_commands[] = {
	{ "counters show", "show counters, with their rates since they were last shown",
	  counters_show,
	  PARAMS({ "[DEV]", "a device; all if left out", OBJECT(&kind_dev) },
		 { "worker", "only this worker's", NUMBER },
		 { "all", "also those that are zero", SWITCH }) },
	{ "counters wait", "wait until a counter has reached a value", counters_wait,
	  PARAMS(PARAM_DEV, { "COUNTER", "its name, such as rx_frames", TEXT },
		 { "[VALUE]", "the least that will do", NUMBER, .preset = "1" }, PARAM_TIMEOUT) },
	{ 0 },
};
