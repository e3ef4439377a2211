/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/log.h"
#include "mem/access.h"
#include "mem/probe.h"

/* Up to this size, faulting a range in is cheaper than reading the list of mappings. */
#define POPULATE_MAX ((size_t)2 << 20)
/* One system call costs about as much as walking the pages of this many bytes. */
#define CALL_COST_BYTES ((size_t)16 << 10)

static bool advice_is_ignored;

/* An emulator such as qemu-user accepts any advice, even to write to a page of code. */
static void
test_advice(void)
{
	uintptr_t code = RTE_ALIGN_FLOOR((uintptr_t)test_advice, (uintptr_t)getpagesize());

	advice_is_ignored = madvise((void *)code, 1, MADV_POPULATE_WRITE) == 0;
}

/* Faults pages in without changing a byte. Returns 0 or a negative errno. */
static int
populate(uintptr_t start, uintptr_t end, bool write)
{
	static pthread_once_t tested = PTHREAD_ONCE_INIT;
	uintptr_t first = RTE_ALIGN_FLOOR(start, (uintptr_t)getpagesize());
	int advice = write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	pthread_once(&tested, test_advice);
	if (advice_is_ignored)
		return -EINVAL;
	return madvise((void *)first, end - first, advice) == 0 ? 0 : -errno;
}

/* Returns 0 if mappings with the rights cover the range, -EFAULT if not, or another error. */
static int
search_mappings(uintptr_t start, uintptr_t end, bool write)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	uintptr_t low, high;
	char rights[5];

	if (maps == NULL)
		return -errno;
	while (start < end &&
	       fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %4s%*[^\n]", &low, &high, rights) == 3) {
		if (high <= start)
			continue;
		if (low > start || rights[0] != 'r' || (write && rights[1] != 'w'))
			break;
		start = high;
	}
	fclose(maps);
	return start < end ? -EFAULT : 0;
}

static int
probe(uintptr_t start, size_t length, bool write)
{
	uintptr_t end = start + length;
	bool small = length <= POPULATE_MAX;
	int error;

	if (length == 0)
		return 0;
	/* Of a large range only the last page: a mapping may reach beyond the end of its file. */
	error = populate(small ? start : end - 1, end, write);
	if (error == -EFAULT || (error == 0 && small))
		return error;
	/* EINVAL is no verdict, since device memory gets it too. */
	return search_mappings(start, end, write);
}

int
roce_probe(const void *addr, size_t length, bool write)
{
	int error = roce_access_check_range("addr", (uintptr_t)addr, length);

	if (error != 0)
		return error;
	error = probe((uintptr_t)addr, length, write);
	if (error == -EFAULT)
		return ROCE_REFUSE(EFAULT, "the %zu bytes at %p are not all mapped for %s", length,
				   addr, write ? "reading and writing" : "reading");
	if (error != 0)
		return ROCE_REFUSE(-error, "cannot read /proc/self/maps: %s", strerror(-error));
	return 0;
}

int
roce_probe_pieces(const struct iovec *pieces, unsigned int count, bool *writable)
{
	uintptr_t low = UINTPTR_MAX, high = 0;
	int error = 0;

	for (unsigned int i = 0; i < count; i++) {
		uintptr_t start = (uintptr_t)pieces[i].iov_base;

		error = roce_access_check_range("iov_base", start, pieces[i].iov_len);
		if (error != 0)
			return error;
		low = RTE_MIN(low, start);
		high = RTE_MAX(high, start + pieces[i].iov_len);
	}
	/* Pieces usually come from one buffer, and then one call answers for them all. */
	if (count > 1 && high - low <= RTE_MIN(POPULATE_MAX, count * CALL_COST_BYTES) &&
	    populate(low, high, true) == 0)
		return 0;
	for (unsigned int i = 0; i < count && error == 0; i++) {
		if (*writable && probe((uintptr_t)pieces[i].iov_base, pieces[i].iov_len, true) == 0)
			continue;
		*writable = false;
		error = roce_probe(pieces[i].iov_base, pieces[i].iov_len, false);
	}
	return error;
}
