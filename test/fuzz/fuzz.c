/* SPDX-License-Identifier: BSD-3-Clause */
/* Starting a fuzz target, and writing its seeds. */

#include <err.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "replay/reader.h"
#include "support/eal.h"

#define SEEDS_OPTION "--seeds="

static const char *seed_folder;
static FILE *seed, *sink;

static void
seed_end(void)
{
	if (seed != NULL && fclose(seed) != 0)
		err(EXIT_FAILURE, "cannot write a seed in %s", seed_folder);
	seed = NULL;
}

void
seed_start(void)
{
	static unsigned int count;
	char path[PATH_MAX];

	seed_end();
	snprintf(path, sizeof(path), "%s/seed-%03u", seed_folder, count++);
	seed = fopen(path, "wb");
	if (seed == NULL)
		err(EXIT_FAILURE, "cannot create %s", path);
}

void
seed_append(const void *bytes, size_t size)
{
	assert_int_equal(fwrite(bytes, 1, size, seed), size);
}

void
seed_each_file(const char *pattern, void (*visit)(const char *path))
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found) != 0)
		errx(EXIT_FAILURE, "no %s; run this from the top of the source tree", pattern);
	for (size_t i = 0; i < found.gl_pathc; i++)
		visit(found.gl_pathv[i]);
	globfree(&found);
}

static void (*frame_visitor)(const uint8_t *frame, size_t length, bool first);

static int
visit_frame(const struct reader_frame *frame, void *arg __rte_unused)
{
	frame_visitor(frame->data, frame->length, frame->number == 1);
	return 0;
}

static void
visit_capture(const char *path)
{
	assert_int_equal(reader_run(path, stderr, visit_frame, NULL), 0);
}

void
seed_each_frame(void (*visit)(const uint8_t *frame, size_t length, bool first))
{
	frame_visitor = visit;
	seed_each_file(FUZZ_CAPTURES, visit_capture);
}

static ssize_t
discard(void *cookie __rte_unused, const char *bytes __rte_unused, size_t size)
{
	return size;
}

FILE *
fuzz_sink(void)
{
	if (sink == NULL)
		sink = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = discard });
	assert_non_null(sink);
	return sink;
}

static void
free_segment(void *data, void *shared)
{
	free(data);
	free(shared);
}

void
fuzz_guard_mbuf(struct rte_mbuf *frame)
{
	for (struct rte_mbuf *segment = frame; segment != NULL; segment = segment->next) {
		struct rte_mbuf_ext_shared_info *shared = malloc(sizeof(*shared));
		uint16_t length = segment->data_len;
		void *data = malloc(length);

		assert_non_null(shared);
		assert_non_null(data);
		*shared = (struct rte_mbuf_ext_shared_info){ free_segment, shared, 1 };
		memcpy(data, rte_pktmbuf_mtod(segment, void *), length);
		rte_pktmbuf_attach_extbuf(segment, data, RTE_BAD_IOVA, length, shared);
		segment->data_len = length;
	}
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	test_eal_init();
	for (int i = 1; i < *argc; i++) {
		if (strcmp((*argv)[i], "--verbose") == 0)
			sink = stderr;
		if (strncmp((*argv)[i], SEEDS_OPTION, strlen(SEEDS_OPTION)) == 0)
			seed_folder = (*argv)[i] + strlen(SEEDS_OPTION);
	}
	rte_openlog_stream(fuzz_sink());
	if (seed_folder != NULL) {
		fuzz_write_seeds();
		seed_end();
	}
	return 0;
}
