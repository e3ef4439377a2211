/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing a device's frames to a file. */

#include <string.h>

#include <roce_capture.h>

#include "command.h"
#include "device.h"
#include "loop.h"

static int
capture_start(const struct args *args)
{
	struct object *dev = arg(args, "DEV")->object;
	struct device *device = OBJECT_STATE(dev);
	int result = roce_capture_start(roce_dev_link(dev->handle), arg(args, "FILE")->text);

	device->capturing |= result == 0;
	return result;
}

int
device_stop_capture(struct object *dev)
{
	struct device *device = OBJECT_STATE(dev);
	int64_t frames;

	if (!device->capturing)
		return FAIL(EINVAL, "%s is not capturing", dev->name);
	device->capturing = false;
	frames = roce_capture_stop(roce_dev_link(dev->handle));
	if (frames < 0)
		return FAIL((int)-frames, "the capture of %s is not whole: %s", dev->name,
			    strerror(-frames));
	say("captured %" PRId64 " frames on %s\n", frames, dev->name);
	return 0;
}

static int
capture_stop(const struct args *args)
{
	/* An ACK that was kept back belongs in the file. */
	loop_settle();
	return device_stop_capture(arg(args, "DEV")->object);
}

const struct command capture_commands[] = {
	{ "capture start", "write a device's frames to a pcap file", capture_start,
	  PARAMS(PARAM_DEV, { "FILE", "the file to write", TEXT }) },
	{ "capture stop", "close that file", capture_stop, PARAMS(PARAM_DEV) },
	{ 0 },
};
