/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue/worker.h"

_Static_assert(ROCE_NB_COUNTERS <= ROCE_COUNTER_ROOM, "struct roce_counters is full");

static const struct {
	const char *name;
	const char *meaning;
} texts[] = {
#define COUNTER_TEXTS(id, name, meaning) { #name, meaning },
	ROCE_COUNTERS(COUNTER_TEXTS)
#undef COUNTER_TEXTS
};

static void
add_counters(struct roce_counters *sum, const struct roce_worker *worker)
{
	for (unsigned int i = 0; i < ROCE_NB_COUNTERS; i++)
		sum->value[i] += __atomic_load_n(&worker->counters.value[i], __ATOMIC_RELAXED);
}

void
roce_worker_counters(const struct roce_worker *worker, struct roce_counters *counters)
{
	*counters = (struct roce_counters){ 0 };
	add_counters(counters, worker);
}

void
roce_dev_counters(const struct roce_dev *dev, struct roce_counters *counters)
{
	*counters = (struct roce_counters){ 0 };
	for (uint16_t index = 0; index < dev->nb_workers; index++)
		add_counters(counters, dev->workers[index]);
}

const char *
roce_counter_name(enum roce_counter counter)
{
	return (size_t)counter < RTE_DIM(texts) ? texts[counter].name : NULL;
}

const char *
roce_counter_meaning(enum roce_counter counter)
{
	return (size_t)counter < RTE_DIM(texts) ? texts[counter].meaning : NULL;
}
