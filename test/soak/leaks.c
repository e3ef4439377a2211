/* SPDX-License-Identifier: BSD-3-Clause */
/* What a member holds must follow from the connections that it has now, not those it has had. */

#include <glob.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/resource.h>

#include <roce_link.h>

#include "member.h"
#include "queue/worker.h"

#define KIB UINT64_C(1024)
#define SPARE_MBUFS 128 /* A worker keeps some in hand, and a burst may be waiting. */
#define STOCK_BLOCK (5 * KIB) /* None is larger. */
#define HEAP_SLACK (256 * KIB) /* Tables that grow on first use, and libc's caches. */
/* The delay line is touched as it is needed, and so are each peer's two rings. */
#define RSS_SLACK ((8 + 2 * board->nb_members) * KIB * KIB)

#ifdef __SANITIZE_ADDRESS__
#define RSS_IS_OURS false /* ASan keeps what is freed, and looks for leaks itself. */
#else
#define RSS_IS_OURS true
#endif

static struct {
	struct roce_limits objects;
	uint64_t descriptors, heap, rss;
} start;

static struct roce_limits
objects(void)
{
	struct roce_dev_attr attr;

	roce_dev_query(self.dev, &attr);
	return attr.in_use;
}

static uint64_t
descriptors(void)
{
	uint64_t count;
	glob_t found;

	MUST(glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found) == 0);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

static uint64_t
heap(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static uint64_t
peak_rss(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_SELF, &usage) == 0);
	return usage.ru_maxrss * KIB;
}

static void
at_most(const char *what, uint64_t found, uint64_t limit)
{
	if (found > limit)
		member_fail(NULL, "a leak of %s: %" PRIu64 ", where %" PRIu64 " is the most", what,
			    found, limit);
}

/* A worker keeps the blocks that loss recovery has used, up to a limit. */
static uint64_t
stock_bytes(void)
{
	const struct roce_stock *stocks = roce_dev_worker(self.dev, 0)->stocks;
	uint64_t count = 0;

	for (int kind = 0; kind < ROCE_STOCK_KINDS; kind++)
		count += stocks[kind].nb_made;
	return count * STOCK_BLOCK;
}

static void
check_all_are_back(const struct roce_stock *stock)
{
	uint32_t missing = stock->nb_made;

	for (void **block = stock->spare; block != NULL; block = *block)
		missing--;
	at_most("blocks for loss recovery", missing, 0);
}

void
leaks_start(void)
{
	start.objects = objects();
	start.descriptors = descriptors();
	start.heap = heap();
	/* Keys and QP numbers are random, so their tables are touched little by little. */
	start.rss = peak_rss() + start.heap - self.nb_ends * sizeof(struct memory);
}

void
leaks_check_running(void)
{
	struct roce_limits now = objects();
	uint64_t open = 0;

	for (unsigned int i = 0; i < self.nb_ends; i++)
		open += self.ends[i].state != END_CLOSED;
	at_most("QPs", now.max_qp, start.objects.max_qp + open);
	at_most("CQs", now.max_cq, start.objects.max_cq + open);
	at_most("regions", now.max_mr, start.objects.max_mr + 2 * open);
	at_most("windows", now.max_mw, start.objects.max_mw + 2 * open);
	at_most("descriptors", descriptors(), start.descriptors);
	self.record->rss = peak_rss();
	if (RSS_IS_OURS)
		at_most("resident bytes", self.record->rss, start.rss + stock_bytes() + RSS_SLACK);
}

void
leaks_check_idle(void)
{
	leaks_check_running();
	at_most("address handles", objects().max_ah, start.objects.max_ah);
	at_most("mbufs", rte_mempool_in_use_count(roce_dev_link(self.dev)->pool), SPARE_MBUFS);
	for (int kind = 0; kind < ROCE_STOCK_KINDS; kind++)
		check_all_are_back(&roce_dev_worker(self.dev, 0)->stocks[kind]);
	at_most("heap bytes", heap(), start.heap + stock_bytes() + HEAP_SLACK);
}

/* A link frees its pools unless one of their mbufs is missing. */
static void
blame_pool(struct rte_mempool *pool, void *argument __rte_unused)
{
	member_fail(NULL, "a leak of %u mbufs from %s", rte_mempool_in_use_count(pool), pool->name);
}

void
leaks_check_closed(void)
{
	rte_mempool_walk(blame_pool, NULL);
}
