/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * roce-testpmd's commands. An input is a script that goes on after errors; a line that starts with
 * '?' is completed instead of run. What follows a NUL is the capture file that the script may read.
 */

#include <pcap/pcap.h>
#include <stdlib.h>

#include <rte_ethdev.h>

#include "fuzz/confine.h"
#include "fuzz/fuzz.h"
#include "support/prng.h"
#include "support/vdev.h"
#include "testpmd/command.h"
#include "testpmd/complete.h"

#define MAX_LINE 512
#define MAX_SEED 5800
#define SEPARATORS " \n="

/* A size that the heap cannot hold is an error to report, as it is without ASan. */
const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier) */

const char *
__asan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
	return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

/* A command works, or fails with an errno that has a name. */
static int
run_line(const char *line)
{
	char *words[MAX_WORDS + 1], *copy = strdup(line);
	int result;

	assert_non_null(copy);
	say("> %s\n", line);
	result = command_split(copy, words);
	if (result == 0)
		result = command_run(words);
	if (result != 0) {
		say("error: %s\n", report_take(result));
		assert_non_null(strerrorname_np(-result));
	}
	free(copy);
	return result;
}

static void
complete(const char *line)
{
	static struct candidates candidates;

	complete_line(line, &candidates);
	assert_true(candidates.count <= MAX_CANDIDATES);
	assert_true(candidates.count == 0 || candidates.typed <= strlen(line));
}

/* Repairs its frames, as far as it reads as a pcap file of Ethernet. */
static void
provide_capture(const uint8_t *data, size_t size)
{
	uint8_t *file = memcpy(malloc(size), data, size);
	size_t at = sizeof(struct pcap_file_header);
	struct {
		uint32_t seconds, fraction, saved, length;
	} record;

	while (at + sizeof(record) <= size) {
		memcpy(&record, file + at, sizeof(record));
		at += sizeof(record);
		frame_repair(file + at, RTE_MIN((size_t)record.saved, size - at), REPAIR_CHECKSUMS);
		at += record.saved;
	}
	confine_fill_file(file, size);
	free(file);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const start[] = {
		"dev pair dev0 dev1 descriptors=64 mbufs=160 max_pd=64 max_mr=64 max_mw=64",
		"gid add dev0 192.0.2.1/24",
		"gid add dev1 192.0.2.2/24",
		"gid add dev0 2001:db8::1/64",
		"gid add dev1 2001:db8::2/64",
	};
	char *text = strndup((const char *)data, size), *rest = text;

	confine_start();
	if (strlen(text) < size)
		provide_capture(data + strlen(text) + 1, size - strlen(text) - 1);
	report_stream = fuzz_sink();
	for (size_t i = 0; i < RTE_DIM(start); i++)
		assert_int_equal(run_line(start[i]), 0);
	while (rest != NULL) {
		const char *line = strsep(&rest, "\n");

		if (line[0] == '?')
			complete(line + 1);
		else
			run_line(line);
	}
	free(text);
	/* Other errors are verdicts, such as on traffic that was cut short. */
	assert_int_not_equal(object_destroy_all(), -EBUSY);
	report_take(0);
	assert_true(TAILQ_EMPTY(&objects));
	assert_int_equal(rte_eth_dev_count_total(), 0);
	assert_int_equal(vdev_count_pools(), 0);
	confine_end();
	return 0;
}

struct mutation {
	const char *text;
	size_t size;
	uint64_t random;
	FILE *out;
};

/* A word of the script: likely the name of something that exists. */
static void
write_known_word(struct mutation *m)
{
	size_t at = prng_below(&m->random, m->size + 1);

	while (at > 0 && strchr(SEPARATORS, m->text[at - 1]) == NULL)
		at--;
	fwrite(m->text + at, 1, strcspn(m->text + at, SEPARATORS), m->out);
}

static void
write_value(struct mutation *m, const struct param *param)
{
	static const char *const numbers[] = {
		"0",  "1",     "2",	   "3",		 "7",	       "64", "255",
		"4K", "65535", "0xffffff", "0x80000000", "0xffffffff", "4G", "0xffffffffffffffff"
	};
	static const char *const addresses[] = {
		"192.0.2.1", "192.0.2.2", "2001:db8::2", "::",
		"239.1.1.1", "ff0e::1",	  "fe80::1",	 "0.0.0.0"
	};
	static const char *const names[] = { "dev0", "dev1", "a", "b", "x", "y" };
	uint64_t choice = prng_next(&m->random);
	unsigned int nb_words = 0;

	while (param->words != NULL && param->words[nb_words].name != NULL)
		nb_words++;
	if (nb_words != 0)
		fputs(param->words[choice % nb_words].name, m->out);
	else if (param->parse == parse_number || param->parse == parse_seconds)
		fputs(PICK(numbers, choice), m->out);
	else if (param->parse == parse_address || param->parse == parse_network)
		fputs(PICK(addresses, choice), m->out);
	else if (param->parse == parse_new_name || prng_chance(&m->random, 500))
		fputs(PICK(names, choice), m->out);
	else
		write_known_word(m);
	if (param->parse == parse_memory && prng_chance(&m->random, 300))
		fprintf(m->out, "%c%s", PICK("+:@,", choice >> 8) ?: ':',
			PICK(numbers, choice >> 16));
}

static void
write_params(struct mutation *m, const struct command *command, bool options_only)
{
	for (const struct param *param = command->params; param->name != NULL; param++) {
		if (param_is_option(param) ? !prng_chance(&m->random, 150) : options_only)
			continue;
		fprintf(m->out, param_is_option(param) ? " %s=" : " ", param->name);
		write_value(m, param);
	}
}

static const struct command *
any_command(uint64_t *random)
{
	const struct command *command = command_next(NULL);

	for (unsigned int skips = prng_below(random, 256); skips > 0; skips--)
		command = command_next(command) ?: command_next(NULL);
	return command;
}

/* Adds options to the line that ends at `end`, or a line after it. */
static void
write_addition(struct mutation *m, size_t end)
{
	const char *start = memrchr(m->text, '\n', end);
	char *words[MAX_WORDS + 1], **word = words, *line;
	const struct command *command = NULL;

	start = start != NULL ? start + 1 : m->text;
	line = strndup(start, m->text + end - start);
	if (prng_chance(&m->random, 400) && command_split(line, words) == 0)
		command = command_find(&word);
	if (command != NULL) {
		write_params(m, command, true);
	} else if (prng_chance(&m->random, 100)) {
		fprintf(m->out, "\n?%.*s", (int)prng_below(&m->random, strlen(start) % 64 + 1),
			start);
	} else {
		command = any_command(&m->random);
		fprintf(m->out, "\n%s", command->name);
		write_params(m, command, false);
	}
	free(line);
}

/* Half of the mutations follow the table of commands. */
size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	struct mutation m = { .random = seed };
	char added[MAX_LINE] = "", *text;
	size_t at, length;

	if (prng_chance(&m.random, 500))
		return LLVMFuzzerMutate(data, size, room);
	m.text = text = strndup((const char *)data, size);
	m.size = strlen(text);
	m.out = fmemopen(added, sizeof(added) - 1, "w");
	assert_non_null(m.out);
	at = prng_below(&m.random, m.size + 1);
	at += strcspn(text + at, "\n");
	write_addition(&m, at);
	fclose(m.out);
	free(text);
	length = RTE_MIN(strlen(added), room - size);
	memmove(data + at + length, data + at, size - at);
	memcpy(data + at, added, length);
	return size + length;
}

static size_t
read_seed(const char *path, char bytes[MAX_SEED])
{
	FILE *file = fopen(path, "rb");
	size_t size;

	assert_non_null(file);
	size = fread(bytes, 1, MAX_SEED, file);
	fclose(file);
	return size;
}

static void
seed_script(const char *path)
{
	char bytes[MAX_SEED];

	seed_start();
	seed_append(bytes, read_seed(path, bytes));
}

static void
seed_capture(const char *path)
{
	static const char script[] =
		"pcap check f\npcap replay f side=192.0.2.1\npcap replay f side=192.0.2.2";
	char bytes[MAX_SEED];
	size_t size = read_seed(path, bytes);

	if (size == MAX_SEED)
		return;
	seed_start();
	seed_append(script, sizeof(script));
	seed_append(bytes, size);
}

void
fuzz_write_seeds(void)
{
	static const char own_capture[] =
		"capture start dev0 f\nqp pair a b\nmr create x dev0 4K\nmr create y dev1 4K\n"
		"post write a x y\npost read a x y\npost recv b y\npost send a x:9\npoll a "
		"count=3\n"
		"capture stop dev0\npcap check f\npcap replay f side=192.0.2.1\n"
		"pcap replay f side=192.0.2.2\n?post send a \n?qp m";

	seed_each_file("test/testpmd/scripts/*.roce", seed_script);
	seed_each_file(FUZZ_CAPTURES, seed_capture);
	seed_start();
	seed_append(own_capture, strlen(own_capture));
}
