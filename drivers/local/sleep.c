/* SPDX-License-Identifier: BSD-3-Clause */
/* A member says that it is asleep, and only then looks for a reason not to be. */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/timeout.h"
#include "local.h"

void
roce_shm_rouse(struct roce_shm_member *member)
{
	/* One call clears and wakes: dying between the two would leave the member deaf. */
	syscall(SYS_futex, &member->asleep, FUTEX_WAKE_OP, 1, NULL, &member->asleep,
		FUTEX_OP(FUTEX_OP_SET, 0, FUTEX_OP_CMP_EQ, 0));
}

void
roce_shm_wait(struct roce_link *link, uint16_t queue __rte_unused, uint64_t deadline)
{
	struct roce_shm_link *local = roce_shm_link_of(link);
	struct timespec timeout;

	local->self->asleep = 1;
	if (!local->woken && !roce_shm_has_frames(local))
		syscall(SYS_futex, &local->self->asleep, FUTEX_WAIT, 1,
			roce_timeout(link, deadline, &timeout), NULL, 0);
	local->self->asleep = 0;
	/* An exchange, so that the caller sees what came before any wake that this swallows. */
	atomic_exchange(&local->woken, false);
}

void
roce_shm_wake(struct roce_link *link)
{
	struct roce_shm_link *local = roce_shm_link_of(link);

	local->woken = true;
	if (local->self->asleep)
		roce_shm_rouse(local->self);
}
