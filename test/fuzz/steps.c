/* SPDX-License-Identifier: BSD-3-Clause */
#include "fuzz/steps.h"

#include <stdalign.h>

#include "support/prng.h"

#define MAX_STEPS 64
#define HEADER_SIZE 2
#define SCENE_SIZE 16

struct step {
	alignas(uint64_t) uint8_t bytes[MAX_STEP_SIZE];
	uint8_t kind;
};

struct script {
	unsigned int count;
	struct step steps[MAX_STEPS];
};

static void
decode(struct script *script, const uint8_t *data, size_t size)
{
	script->steps[0] = (struct step){ 0 };
	for (script->count = 0; size >= HEADER_SIZE && script->count < MAX_STEPS; script->count++) {
		struct step *step = &script->steps[script->count];
		size_t length = RTE_MIN((size_t)data[1], size - HEADER_SIZE);

		*step = (struct step){ .kind = data[0] % nb_step_kinds };
		memcpy(step->bytes, data + HEADER_SIZE, length);
		data += HEADER_SIZE + length;
		size -= HEADER_SIZE + length;
	}
	script->count = RTE_MAX(script->count, 1u);
}

static size_t
encode(const struct script *script, uint8_t *data, size_t room)
{
	size_t size = 0;

	for (unsigned int i = 0; i < script->count; i++) {
		const struct step *step = &script->steps[i];
		size_t length = MAX_STEP_SIZE;

		while (length > 0 && step->bytes[length - 1] == 0)
			length--;
		if (size + HEADER_SIZE + length > room)
			break;
		data[size++] = step->kind;
		data[size++] = length;
		memcpy(data + size, step->bytes, length);
		size += length;
	}
	return size;
}

void
steps_read_scene(const uint8_t *data, size_t size, void *scene, size_t scene_size)
{
	struct script script;

	assert_true(scene_size <= SCENE_SIZE);
	decode(&script, data, size);
	memcpy(scene, script.steps[0].bytes, scene_size);
}

void
steps_run(const uint8_t *data, size_t size, void (*check)(void))
{
	struct script script;

	decode(&script, data, size);
	for (unsigned int i = 1; i < script.count; i++) {
		step_kinds[script.steps[i].kind].run(script.steps[i].bytes);
		check();
	}
}

void
seed_step(unsigned int kind, const void *step, size_t size)
{
	assert_true(size <= MAX_STEP_SIZE);
	seed_append((uint8_t[]){ kind, size }, HEADER_SIZE);
	seed_append(step, size);
}

/* Fields are mostly choices from short lists, or small offsets. */
static void
edit_field(struct step *step, size_t size, uint64_t *random)
{
	const uint8_t values[] = { 0, prng_below(random, 4), prng_below(random, 32),
				   -prng_below(random, 8), prng_next(random) };
	size_t at = prng_below(random, size);

	step->bytes[at] = PICK(values, prng_next(random));
	/* Some do nothing without the one before, as a flip's bits and its place. */
	if (at > 0 && prng_chance(random, 250))
		step->bytes[at - 1] = prng_below(random, 96);
}

static void
insert(struct script *script, struct step step, uint64_t *random)
{
	unsigned int at;

	script->count = RTE_MIN(script->count, MAX_STEPS - 1u);
	at = 1 + prng_below(random, script->count);
	memmove(&script->steps[at + 1], &script->steps[at], (script->count++ - at) * sizeof(step));
	script->steps[at] = step;
}

static void
mutate(struct script *script, uint64_t *random)
{
	unsigned int at = prng_below(random, script->count);
	struct step *step = &script->steps[at];
	struct step fresh = { .kind = prng_below(random, nb_step_kinds) };
	size_t size = at == 0 ? SCENE_SIZE : step_kinds[step->kind].size;

	switch (prng_below(random, 8)) {
	case 0:
	case 1:
		for (unsigned int edits = prng_below(random, 5); edits > 0; edits--)
			edit_field(&fresh, step_kinds[fresh.kind].size, random);
		insert(script, fresh, random);
		break;
	case 2:
		insert(script, *step, random);
		break;
	case 3:
		if (at != 0)
			memmove(step, step + 1, (--script->count - at) * sizeof(*step));
		break;
	case 4:
		LLVMFuzzerMutate(step->bytes, size, size);
		break;
	default:
		edit_field(step, size, random);
	}
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	uint64_t random = seed;
	struct script script;

	decode(&script, data, size);
	/* A run costs far more than a mutation. */
	for (unsigned int count = 1 + prng_below(&random, 4); count > 0; count--)
		mutate(&script, &random);
	return encode(&script, data, room);
}

size_t
LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
			  size_t second_size, uint8_t *out, size_t room, unsigned int seed)
{
	struct script head, tail;
	uint64_t random = seed;

	decode(&head, first, first_size);
	decode(&tail, second, second_size);
	head.count = 1 + prng_below(&random, head.count);
	for (unsigned int i = 1 + prng_below(&random, tail.count);
	     i < tail.count && head.count < MAX_STEPS; i++)
		head.steps[head.count++] = tail.steps[i];
	return encode(&head, out, room);
}
