/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_COMPLETE_H
#define TESTPMD_COMPLETE_H

#include <stddef.h>

#define MAX_CANDIDATES 256

/* What may be typed next. */
struct candidates {
	size_t typed; /* How many characters of each are there already. */
	unsigned int count;
	struct candidate {
		char text[64]; /* Ends with a space if the word is whole. Empty for a mere hint. */
		char label[160]; /* How a list shows it. */
	} list[MAX_CANDIDATES];
};

/* `line` is what stands left of the cursor. */
void complete_line(const char *line, struct candidates *candidates);

#endif
