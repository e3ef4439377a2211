/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FUZZ_STEPS_H
#define FUZZ_STEPS_H

/*
 * An input as a sequence of steps, which the mutator adds, drops, repeats and edits whole. A step
 * is a byte for its kind, a byte for its size, and the start of its struct; the rest of that is
 * zeros. Zeros are a step's most ordinary form, so that most mutations get past the first checks.
 */

#include "fuzz/fuzz.h"

#define MAX_STEP_SIZE UINT8_MAX

struct step_kind {
	void (*run)(const void *step);
	size_t size;
};

/* Each target of steps defines these. */
extern const struct step_kind step_kinds[];
extern const unsigned int nb_step_kinds;

/* Copies the struct of the input's first step, which sets the scene instead of being run. */
void steps_read_scene(const uint8_t *data, size_t size, void *scene, size_t scene_size);

/* Runs the other steps, calling `check` after each. */
void steps_run(const uint8_t *data, size_t size, void (*check)(void));

void seed_step(unsigned int kind, const void *step, size_t size);
#define SEED_STEP(kind, type, ...) seed_step(kind, &(type){ __VA_ARGS__ }, sizeof(type))

#endif
