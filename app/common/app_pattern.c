/* SPDX-License-Identifier: BSD-3-Clause */
#include "app_pattern.h"

#include <string.h>

#include <rte_byteorder.h>
#include <rte_common.h>

#define CHUNK_WORDS 64

/* SplitMix64's output function. */
static uint64_t
mix(uint64_t x)
{
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

/* Makes the pattern from `offset` on in `chunk`. Cuts `length` to what it made. */
static const uint8_t *
generate(rte_le64_t chunk[CHUNK_WORDS], size_t *length, uint64_t seed, uint64_t offset)
{
	uint64_t first = mix(~seed) + offset / sizeof(*chunk);
	size_t skip = offset % sizeof(*chunk);

	*length = RTE_MIN(*length, CHUNK_WORDS * sizeof(*chunk) - skip);
	for (size_t i = 0; i * sizeof(*chunk) < skip + *length; i++)
		chunk[i] = rte_cpu_to_le_64(mix(first + i));
	return (const uint8_t *)chunk + skip;
}

void
app_pattern_fill(void *buffer, size_t length, uint64_t seed, uint64_t offset)
{
	rte_le64_t chunk[CHUNK_WORDS];

	for (size_t done = 0; done < length;) {
		size_t step = length - done;
		const uint8_t *pattern = generate(chunk, &step, seed, offset + done);

		memcpy(RTE_PTR_ADD(buffer, done), pattern, step);
		done += step;
	}
}

size_t
app_pattern_check(const void *buffer, size_t length, uint64_t seed, uint64_t offset)
{
	const uint8_t *bytes = buffer;
	rte_le64_t chunk[CHUNK_WORDS];

	for (size_t done = 0; done < length;) {
		size_t step = length - done;
		const uint8_t *pattern = generate(chunk, &step, seed, offset + done);

		if (memcmp(bytes + done, pattern, step) != 0) {
			for (size_t i = 0; i < step; i++)
				if (bytes[done + i] != pattern[i])
					return done + i;
		}
		done += step;
	}
	return length;
}
