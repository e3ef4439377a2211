/* SPDX-License-Identifier: BSD-3-Clause */
/* Sums vectors over all MPI ranks, at sizes on both sides of the rendezvous threshold. */

#include <stdio.h>

#include <mpi.h>

#define MAX_COUNT (1 << 18)

static long mine[MAX_COUNT], sums[MAX_COUNT];

int
main(int argc, char **argv)
{
	long checked = 0;
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int count = 1; count <= MAX_COUNT; count *= 64) {
		for (long i = 0; i < count; i++)
			mine[i] = (i + count) * (rank + 1);
		MPI_Allreduce(mine, sums, count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
		for (long i = 0; i < count; i++, checked++)
			if (sums[i] != (i + count) * ranks * (ranks + 1) / 2)
				MPI_Abort(MPI_COMM_WORLD, 1);
	}
	printf("rank %d of %d: %ld sums are right\n", rank, ranks, checked);
	return MPI_Finalize();
}
