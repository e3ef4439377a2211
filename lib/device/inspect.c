/* SPDX-License-Identifier: BSD-3-Clause */
#include "device/inspect.h"
#include "device/telemetry.h"
#include "queue/handoff.h"
#include "queue/inquiry.h"
#include "queue/qp.h"

/* Never held while waiting for a worker, whose thread may be opening or closing another device. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t inspector_left = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, roce_dev) devices = TAILQ_HEAD_INITIALIZER(devices);
static uint32_t next_id;

/* Here, because a static link takes only the objects that a program refers to. */
RTE_INIT(register_commands)
{
	roce_telemetry_register();
}

void
roce_inspect_add(struct roce_dev *dev)
{
	pthread_mutex_lock(&lock);
	dev->id = next_id++;
	dev->listed = true;
	TAILQ_INSERT_TAIL(&devices, dev, list_link);
	pthread_mutex_unlock(&lock);
}

void
roce_inspect_remove(struct roce_dev *dev)
{
	if (!dev->listed)
		return;
	dev->closing = true;
	pthread_mutex_lock(&lock);
	TAILQ_REMOVE(&devices, dev, list_link);
	while (dev->nb_inspectors != 0)
		pthread_cond_wait(&inspector_left, &lock);
	pthread_mutex_unlock(&lock);
}

unsigned int
roce_inspect_list(uint32_t first, uint32_t *ids, unsigned int room)
{
	const struct roce_dev *dev;
	unsigned int count = 0;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(dev, &devices, list_link)
		if (dev->id >= first && count < room)
			ids[count++] = dev->id;
	pthread_mutex_unlock(&lock);
	return count;
}

struct roce_dev *
roce_inspect_begin(uint32_t id)
{
	struct roce_dev *dev;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(dev, &devices, list_link)
		if (dev->id == id)
			break;
	if (dev != NULL)
		dev->nb_inspectors++;
	pthread_mutex_unlock(&lock);
	return dev;
}

void
roce_inspect_end(struct roce_dev *dev)
{
	pthread_mutex_lock(&lock);
	dev->nb_inspectors--;
	pthread_cond_broadcast(&inspector_left);
	pthread_mutex_unlock(&lock);
}

unsigned int
roce_inspect_qps(struct roce_dev *dev, uint32_t previous, uint32_t *numbers, unsigned int room)
{
	/* A QP number's bits below its generation name a worker and a slot. */
	uint32_t end = (dev->workers[0]->qp_mask + 1) << dev->worker_bits;
	unsigned int count = 0;

	roce_guard_lock(&dev->guard);
	for (uint32_t place = previous != 0 ? previous % end + 1 : 0; place < end && count < room;
	     place++) {
		uint32_t index = place & (RTE_BIT32(dev->worker_bits) - 1);
		const struct roce_qp *qp = NULL;

		if (index < dev->nb_workers)
			qp = dev->workers[index]->qps[place >> dev->worker_bits];
		if (qp != NULL)
			numbers[count++] = qp->qp_num;
	}
	roce_guard_unlock(&dev->guard);
	return count;
}

struct question {
	struct roce_inquiry inquiry;
	uint32_t qp_num;
	struct roce_qp_view *view;
	int result;
};

static void
describe_qp(struct roce_worker *worker, struct roce_inquiry *inquiry)
{
	struct question *question = container_of(inquiry, struct question, inquiry);
	const struct roce_qp *qp = roce_qp_find(worker, question->qp_num);
	struct roce_qp_view *view = question->view;

	if (qp == NULL)
		return;
	view->type = qp->type;
	view->worker = worker->index;
	roce_qp_query(qp, &view->attr, NULL);
	roce_qp_progress(qp, &view->progress);
	question->result = 0;
}

int
roce_inspect_qp(struct roce_dev *dev, uint32_t qp_num, struct roce_qp_view *view)
{
	struct question question = { { .run = describe_qp }, qp_num, view, -ENOENT };
	uint32_t owner = roce_qp_owner(dev->workers[0], qp_num);

	if (owner >= dev->nb_workers)
		return -ENOENT;
	if (!roce_inquiry_ask(dev->workers[owner], &question.inquiry, &dev->closing))
		return -ETIMEDOUT;
	return question.result;
}
