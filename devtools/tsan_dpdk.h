/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Comes before every source of a ThreadSanitizer build, and shows the sanitizer the order that
 * DPDK keeps. DPDK's libraries are not instrumented, and on x86 its inline code relies on volatile
 * accesses and assembly. Nothing is suppressed, and each edge is tied to one ring or one mbuf.
 */
#if __has_include(<rte_config.h>)

#include <pthread.h>
#include <sanitizer/tsan_interface.h>
#include <sched.h>
#include <time.h>

/* gcc 12's sanitizer does not know the first, so it would miss the join. */
#define pthread_clockjoin_np(thread, result, clock, until) \
	((void)(until),                                    \
	 pthread_timedjoin_np(thread, result, &(struct timespec){ time(NULL) + 2, 0 }))

#define ALLOW_EXPERIMENTAL_API /* a source that wants it asks too late */
#define RTE_USE_C11_MEM_MODEL
#define RTE_FORCE_INTRINSICS

#include <rte_config.h>

#include <rte_pause.h>

/* A ring's producer publishes its predecessor's entries with its own, having only seen its tail. */
static inline void
tsan_wait_until_equal(volatile uint32_t *word, uint32_t expected)
{
	while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != expected)
		sched_yield();
}
#define rte_wait_until_equal_32(word, expected, order) tsan_wait_until_equal(word, expected)

#include <rte_ring.h>

/* These two are estimates, read from volatile fields. They order nothing. */
static inline unsigned int
tsan_ring_count(const struct rte_ring *ring)
{
	uint32_t produced = __atomic_load_n(&ring->prod.tail, __ATOMIC_RELAXED);
	uint32_t consumed = __atomic_load_n(&ring->cons.tail, __ATOMIC_RELAXED);

	return RTE_MIN((produced - consumed) & ring->mask, ring->capacity);
}
#define rte_ring_count tsan_ring_count
#define rte_ring_empty(ring) (tsan_ring_count(ring) == 0)

#include <rte_mbuf_core.h>
#include <rte_mempool.h>

/* An mbuf goes from whoever frees it, and those who dropped a reference before, to its next user.
 */
static inline void
tsan_mempool_put(struct rte_mempool *pool, void *const *mbufs, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		__tsan_acquire(&((struct rte_mbuf *)mbufs[i])->refcnt);
		__tsan_release(mbufs[i]);
	}
	rte_mempool_put_bulk(pool, mbufs, count);
}

static inline int
tsan_mempool_get(struct rte_mempool *pool, void **mbufs, unsigned int count)
{
	int ret = rte_mempool_get_bulk(pool, mbufs, count);

	for (unsigned int i = 0; ret == 0 && i < count; i++)
		__tsan_acquire(mbufs[i]);
	return ret;
}
#define rte_mempool_put_bulk tsan_mempool_put
#define rte_mempool_put(pool, mbuf) tsan_mempool_put(pool, &(void *){ mbuf }, 1)
#define rte_mempool_get_bulk tsan_mempool_get
#define rte_mempool_get(pool, mbuf) tsan_mempool_get(pool, mbuf, 1)

#include <rte_mbuf.h>

/* These two reach the pool from inside the library. */
static inline void
tsan_free_bulk(struct rte_mbuf **frames, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		rte_pktmbuf_free(frames[i]);
}

static inline struct rte_mbuf *
tsan_acquire_segments(struct rte_mbuf *frame)
{
	for (struct rte_mbuf *segment = frame; segment != NULL; segment = segment->next)
		__tsan_acquire(segment);
	return frame;
}
#define rte_pktmbuf_free_bulk tsan_free_bulk
#define rte_pktmbuf_copy(...) tsan_acquire_segments(rte_pktmbuf_copy(__VA_ARGS__))

#endif
