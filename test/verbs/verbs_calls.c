/* SPDX-License-Identifier: BSD-3-Clause */
/* What Debian's programs leave untried of libibverbs, between QPs of one process. */

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include <rte_common.h>

#include "../../drivers/verbs/newer.h"
#include "rig.h"
#include "support/check.h"

#define ALL_OPERATIONS ((IBV_QP_EX_WITH_SEND_WITH_INV << 1) - 1)
#define ADDRESS(word) ((uintptr_t)&rig.words[word])
#define THREADS 4
#define ADDS 500

static struct rig rig;
static struct ibv_qp *near, *far;

static void
connect_pair(struct ibv_qp *one, struct ibv_qp *other)
{
	rig_connect(one, &rig.gid, other->qp_num);
	rig_connect(other, &rig.gid, one->qp_num);
}

static int
set_up(void **state __rte_unused)
{
	rig_open(&rig);
	near = rig_qp(&rig, IBV_QPT_RC, NULL, ALL_OPERATIONS);
	far = rig_qp(&rig, IBV_QPT_RC, NULL, 0);
	connect_pair(near, far);
	return 0;
}

static int
tear_down(void **state __rte_unused)
{
	return ibv_close_device(rig.context);
}

static void
assert_no_completion(void)
{
	struct ibv_wc wc;

	assert_int_equal(ibv_poll_cq(rig.cq, 1, &wc), 0);
}

TEST(tables_are_read)
{
	struct ibv_gid_entry entries[2];
	struct ibv_port_attr port;
	union ibv_gid gid;

	assert_int_equal(ibv_query_gid_table(rig.context, entries, 2, 0), 1);
	assert_memory_equal(&entries[0].gid, &rig.gid, sizeof(gid));
	assert_int_equal(entries[0].gid_type, IBV_GID_TYPE_ROCE_V2);
	assert_int_equal(ibv_query_gid_table(rig.context, entries, 0, 0), -EINVAL);
	assert_int_equal(ibv_query_gid_ex(rig.context, 1, 1, entries, 0), ENODATA);
	assert_int_equal(ibv_query_gid(rig.context, 1, 1, &gid), 0);
	assert_int_equal(gid.global.interface_id, 0);
	assert_int_equal(ibv_query_gid(rig.context, 1, -1, &gid), -1);
	assert_int_equal(ibv_query_port(rig.context, 2, &port), EINVAL);
	assert_int_equal(ibv_get_pkey_index(rig.context, 1, 0xffff), 0);
	assert_int_equal(ibv_get_pkey_index(rig.context, 1, 1), -1);
}

TEST(refusals_have_their_errno)
{
	struct ibv_qp_init_attr raw = { .send_cq = rig.cq,
					.recv_cq = rig.cq,
					.qp_type = IBV_QPT_RAW_PACKET };

	assert_null(ibv_create_qp(rig.pd, &raw));
	assert_int_equal(errno, EOPNOTSUPP);
	assert_null(ibv_create_cq(rig.context, 0, NULL, NULL, 0));
	assert_int_equal(errno, EINVAL);
	assert_null(ibv_reg_dmabuf_mr(rig.pd, 0, 1, 0, -1, 0));
	assert_int_equal(errno, EOPNOTSUPP);
	assert_null(ibv_qp_to_qp_ex(far));
	assert_int_equal(ibv_dealloc_pd(rig.pd), EBUSY);
	assert_int_equal(ibv_destroy_cq(rig.cq), EBUSY);
	assert_int_equal(ibv_destroy_comp_channel(rig.channel), EBUSY);
}

TEST(a_parent_domain_stands_for_its_protection_domain)
{
	struct ibv_parent_domain_init_attr attr = {
		.pd = rig.pd,
		.td = ibv_alloc_td(rig.context, &(struct ibv_td_init_attr){ 0 }),
	};
	struct ibv_pd *parent = ibv_alloc_parent_domain(rig.context, &attr);
	struct ibv_mr *mr;

	assert_non_null(attr.td);
	assert_non_null(parent);
	mr = ibv_reg_mr(parent, rig.words, sizeof(rig.words), IBV_ACCESS_REMOTE_READ);
	rig.words[1] = 7;
	rig_post(&rig, near, IBV_WR_RDMA_READ, 0, ADDRESS(1), mr->rkey);
	rig_complete(&rig, IBV_WC_SUCCESS);
	assert_int_equal(rig.words[0], 7);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	assert_int_equal(ibv_dealloc_pd(parent), 0);

	attr.pd = ibv_alloc_pd(rig.context);
	parent = ibv_alloc_parent_domain(rig.context, &attr);
	attr.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS;
	assert_null(ibv_alloc_parent_domain(rig.context, &attr));
	assert_int_equal(errno, EOPNOTSUPP);
	assert_int_equal(ibv_dealloc_pd(attr.pd), EBUSY);
	assert_int_equal(ibv_dealloc_td(attr.td), EBUSY);
	assert_int_equal(ibv_dealloc_pd(parent), 0);
	assert_int_equal(ibv_dealloc_pd(attr.pd), 0);
	assert_int_equal(ibv_dealloc_td(attr.td), 0);
}

static struct ibv_pd *
new_parent_domain(void)
{
	return ibv_alloc_parent_domain(rig.context,
				       &(struct ibv_parent_domain_init_attr){ .pd = rig.pd });
}

#define ASSERT_HOLDS(parent, make, destroy)                      \
	do {                                                     \
		void *object;                                    \
		(parent) = new_parent_domain();                  \
		assert_non_null(object = (make));                \
		assert_int_equal(ibv_dealloc_pd(parent), EBUSY); \
		assert_int_equal(destroy(object), 0);            \
		assert_int_equal(ibv_dealloc_pd(parent), 0);     \
	} while (0)

TEST(a_parent_domain_in_use_is_busy)
{
	struct ibv_qp_init_attr qp = { .send_cq = rig.cq,
				       .recv_cq = rig.cq,
				       .qp_type = IBV_QPT_RC };
	struct ibv_ah_attr ah = { .grh.dgid = rig.gid, .is_global = 1, .port_num = 1 };
	struct ibv_cq_init_attr_ex cq = { .cqe = 1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD };
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_pd *parent, *other = new_parent_domain();
	struct ibv_mr *mr = ibv_reg_mr(other, rig.words, 8, 0);

	ASSERT_HOLDS(parent, ibv_reg_mr(parent, rig.words, 8, 0), ibv_dereg_mr);
	ASSERT_HOLDS(parent, ibv_alloc_mw(parent, IBV_MW_TYPE_1), ibv_dealloc_mw);
	ASSERT_HOLDS(parent, ibv_create_ah(parent, &ah), ibv_destroy_ah);
	ASSERT_HOLDS(parent, ibv_create_srq(parent, &srq), ibv_destroy_srq);
	ASSERT_HOLDS(parent, ibv_create_qp(parent, &qp), ibv_destroy_qp);
	ASSERT_HOLDS(parent, (cq.parent_domain = parent, ibv_create_cq_ex(rig.context, &cq)),
		     ibv_destroy_cq);
	ASSERT_HOLDS(parent,
		     ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, parent, NULL, 0, 0) == 0 ? mr : NULL,
		     ibv_dereg_mr);
	assert_int_equal(ibv_dealloc_pd(other), 0);
}

/* The installed libibverbs may lack these, so they cannot be linked. */
#define NEWER(function) ((typeof(&(function)))dlsym(RTLD_DEFAULT, #function))

TEST(a_buffer_of_the_device_is_registered)
{
	struct ibv_buf *buf;
	uint64_t *words = NEWER(ibv_alloc_buf)(rig.pd, 16, &buf);
	struct ibv_pd *other = new_parent_domain();
	struct ibv_mr *mr;

	assert_non_null(words);
	assert_int_equal((uintptr_t)words % sysconf(_SC_PAGESIZE), 0);
	assert_null(NEWER(ibv_reg_buf_mr)(rig.pd, buf, &words[1], 9, 0));
	assert_null(NEWER(ibv_reg_buf_mr)(rig.pd, buf, rig.words, 8, 0));
	assert_null(NEWER(ibv_reg_buf_mr)(other, buf, words, 8, 0));
	assert_int_equal(errno, EINVAL);
	assert_int_equal(NEWER(ibv_export_buf_dmabuf_fd)(buf), -1);
	mr = NEWER(ibv_reg_buf_mr)(rig.pd, buf, &words[1], 8, IBV_ACCESS_REMOTE_READ);
	words[1] = 7;
	rig_post(&rig, near, IBV_WR_RDMA_READ, 0, (uintptr_t)&words[1], mr->rkey);
	rig_complete(&rig, IBV_WC_SUCCESS);
	assert_int_equal(rig.words[0], 7);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	NEWER(ibv_free_buf)(buf);
	assert_int_equal(ibv_dealloc_pd(other), 0);
}

TEST(newer_calls_are_refused)
{
	uint64_t caps[2] = { 1, 1 };

	assert_int_equal(NEWER(_ibv_query_comp_cntr_caps)(rig.context, (void *)caps, sizeof(caps)),
			 EOPNOTSUPP);
	assert_int_equal(caps[0] | caps[1], 0);
	assert_int_equal(NEWER(ibv_query_port_speed)(rig.context, 1, caps), EOPNOTSUPP);
	assert_null(NEWER(ibv_create_comp_cntr)(rig.context, NULL));
	assert_null(NEWER(ibv_alloc_dmah)(rig.context, NULL));
	assert_null(NEWER(ibv_reg_mr_ex)(rig.pd, NULL));
	assert_int_equal(errno, EOPNOTSUPP);
}

TEST(a_damaged_object_is_refused)
{
	struct ibv_pd copy = *rig.pd;
	struct ibv_qp_init_attr init = { .send_cq = rig.cq,
					 .recv_cq = rig.cq,
					 .qp_type = IBV_QPT_RC };

	assert_int_equal(ibv_dealloc_pd(&copy), ENOENT);
	assert_null(ibv_reg_mr(&copy, rig.words, 8, 0));
	assert_null(ibv_create_qp(&copy, &init));
	assert_int_equal(errno, ENOENT);
	far->handle++;
	assert_int_equal(ibv_destroy_qp(far), ENOENT);
	far->handle--;
	assert_int_equal(ibv_destroy_qp(far), 0);
}

TEST(a_type_2_window_shows_its_new_key)
{
	struct ibv_mw *window = ibv_alloc_mw(rig.pd, IBV_MW_TYPE_2);
	uint32_t key = ibv_inc_rkey(window->rkey);
	struct ibv_send_wr *bad, bind = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { window,
			     key & UINT8_MAX,
			     { rig.mr, ADDRESS(0), 8, IBV_ACCESS_REMOTE_READ } },
	};

	assert_int_equal(ibv_post_send(far, &bind, &bad), 0);
	rig_complete(&rig, IBV_WC_SUCCESS);
	assert_int_equal(window->rkey, key);
	assert_int_equal(ibv_post_send(far, &bind, &bad), 0);
	assert_int_equal(rig_complete(&rig, IBV_WC_MW_BIND_ERR).opcode, IBV_WC_BIND_MW);
}

TEST(a_long_list_stops_at_the_request_that_is_refused)
{
	struct ibv_sge sge = rig_word(&rig, 0);
	struct ibv_send_wr list[50], *bad = NULL;

	rig.words[0] = 7;
	for (unsigned int i = 0; i < 50; i++) {
		rig.words[1 + i] = 0;
		list[i] = (struct ibv_send_wr){
			.next = i + 1 < 50 ? &list[i + 1] : NULL,
			.sg_list = &sge,
			.num_sge = i == 40 ? 1000 : 1,
			.opcode = IBV_WR_RDMA_WRITE,
			.send_flags = i == 39 ? IBV_SEND_SIGNALED : 0,
			.wr.rdma = { ADDRESS(1 + i), rig.mr->rkey },
		};
	}
	assert_int_equal(ibv_post_send(near, list, &bad), EINVAL);
	assert_ptr_equal(bad, &list[40]);
	rig_complete(&rig, IBV_WC_SUCCESS);
	for (unsigned int i = 0; i < 50; i++)
		assert_int_equal(rig.words[1 + i], i < 40 ? 7 : 0);
}

TEST(a_list_stops_at_its_bad_request)
{
	struct ibv_send_wr second = { .opcode = IBV_WR_TSO }, *bad = NULL;
	struct ibv_send_wr first = { .wr_id = 5, .next = &second, .send_flags = IBV_SEND_SIGNALED };

	assert_int_equal(ibv_post_send(near, &first, &bad), EINVAL);
	assert_ptr_equal(bad, &second);
	assert_int_equal(rig_complete(&rig, IBV_WC_SUCCESS).wr_id, 5);
}

TEST(a_batch_carries_each_operation)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(near);
	uint32_t key = rig.mr->rkey;
	uint64_t value = 40;

	rig_post_recv(&rig, far, 4);
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_FENCE;
	ibv_wr_rdma_write(qp, key, ADDRESS(0));
	ibv_wr_set_inline_data(qp, &value, sizeof(value));
	value = 0;
	ibv_wr_atomic_fetch_add(qp, key, ADDRESS(0), 2);
	ibv_wr_set_sge(qp, key, ADDRESS(1), 8);
	ibv_wr_atomic_cmp_swp(qp, key, ADDRESS(0), 42, 7);
	ibv_wr_set_sge(qp, key, ADDRESS(2), 8);
	ibv_wr_rdma_read(qp, key, ADDRESS(0));
	ibv_wr_set_sge(qp, key, ADDRESS(3), 8);
	ibv_wr_send_imm(qp, 99);
	ibv_wr_set_sge(qp, key, ADDRESS(3), 8);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_int_equal(rig_complete(&rig, IBV_WC_SUCCESS).imm_data, 99);
	assert_memory_equal(rig.words, ((uint64_t[]){ 7, 40, 42, 7, 7 }), 5 * sizeof(uint64_t));
}

static void
start_writes(struct ibv_qp_ex *qp, unsigned int count)
{
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	for (qp->wr_id = 0; qp->wr_id < count; qp->wr_id++)
		ibv_wr_rdma_write(qp, 0, 0);
}

TEST(a_batch_is_posted_whole_or_not_at_all)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(near);

	start_writes(qp, 2);
	ibv_wr_abort(qp);
	start_writes(qp, RIG_DEPTH + 1);
	assert_int_equal(ibv_wr_complete(qp), ENOMEM);
	start_writes(qp, 2);
	ibv_wr_set_inline_data(qp, rig.words, sizeof(rig.words));
	assert_int_equal(ibv_wr_complete(qp), EINVAL);
	start_writes(qp, 2);
	qp->wr_flags = IBV_SEND_IP_CSUM;
	ibv_wr_send(qp);
	assert_int_equal(ibv_wr_complete(qp), EINVAL);

	/* With no receive for it, this SEND keeps its place in the queue. */
	rig_post(&rig, near, IBV_WR_SEND, 9, 0, 0);
	start_writes(qp, RIG_DEPTH);
	assert_int_equal(ibv_wr_complete(qp), ENOMEM);
	rig_post_recv(&rig, far, 9);
	assert_int_equal(rig_complete(&rig, IBV_WC_SUCCESS).wr_id, 9);
	assert_int_equal(rig_complete(&rig, IBV_WC_SUCCESS).wr_id, 9);
	rig_post(&rig, near, IBV_WR_RDMA_WRITE, 8, ADDRESS(0), rig.mr->rkey);
	assert_int_equal(rig_complete(&rig, IBV_WC_SUCCESS).wr_id, 8);
}

TEST(an_extended_poll_reads_the_fields)
{
	struct ibv_values_ex before = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK }, after = before;
	struct ibv_poll_cq_attr attr = { 0 };

	assert_int_equal(ibv_start_poll(rig.cq_ex, &attr), ENOENT);
	assert_int_equal(ibv_query_rt_values_ex(rig.context, &before), 0);
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	rig_post(&rig, near, IBV_WR_RDMA_READ, 3, ADDRESS(0), rig.mr->rkey);
	assert_true(rig_readable(rig.channel->fd, RIG_PATIENCE_MS));
	assert_int_equal(ibv_query_rt_values_ex(rig.context, &after), 0);
	assert_int_equal(ibv_start_poll(rig.cq_ex, &attr), 0);
	assert_int_equal(rig.cq_ex->wr_id, 3);
	assert_int_equal(ibv_wc_read_opcode(rig.cq_ex), IBV_WC_RDMA_READ);
	assert_int_equal(ibv_wc_read_byte_len(rig.cq_ex), 8);
	assert_int_equal(ibv_wc_read_qp_num(rig.cq_ex), near->qp_num);
	assert_in_range(ibv_wc_read_completion_ts(rig.cq_ex), before.raw_clock.tv_nsec,
			after.raw_clock.tv_nsec);
	assert_int_equal(ibv_next_poll(rig.cq_ex), ENOENT);
	ibv_end_poll(rig.cq_ex);
}

static void
move_to_error(struct ibv_qp *qp)
{
	assert_int_equal(
		ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE),
		0);
}

TEST(a_channel_is_readable_while_it_has_events)
{
	struct ibv_wc flushed[RIG_DEPTH];
	struct ibv_cq *cq;
	void *context;

	fcntl(rig.channel->fd, F_SETFL, O_NONBLOCK);
	assert_int_equal(ibv_get_cq_event(rig.channel, &cq, &context), -1);
	assert_int_equal(errno, EAGAIN);
	move_to_error(far);
	for (int i = 0; i < 40; i++) {
		assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
		rig_post_recv(&rig, far, 0);
	}
	assert_int_equal(ibv_poll_cq(rig.cq, RIG_DEPTH, flushed), 40);
	for (int i = 1; i < 40; i++) {
		assert_int_equal(ibv_get_cq_event(rig.channel, &cq, &context), 0);
		assert_true(cq == rig.cq && context == &rig);
		ibv_ack_cq_events(cq, 1);
	}
	assert_true(rig_readable(rig.channel->fd, 0));
	assert_int_equal(ibv_destroy_qp(near) | ibv_destroy_qp(far) | ibv_destroy_cq(rig.cq), 0);
	assert_false(rig_readable(rig.channel->fd, 0));
	assert_int_equal(ibv_destroy_comp_channel(rig.channel), 0);
}

static void
ignore_signal(int number __rte_unused)
{
}

TEST(a_signal_ends_a_wait)
{
	const struct itimerval often = { { 0, 2000 }, { 0, 2000 } }, never = { 0 };
	struct ibv_async_event event;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore_signal }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	assert_int_equal(ibv_get_async_event(rig.context, &event), -1);
	assert_int_equal(errno, EINTR);
	setitimer(ITIMER_REAL, &never, NULL);
}

TEST(an_srq_raises_its_limit)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 4, .max_sge = 1, .srq_limit = 1 } };
	struct ibv_srq *srq = ibv_create_srq(rig.pd, &init);
	struct ibv_qp *qp = rig_qp(&rig, IBV_QPT_RC, srq, 0);
	struct ibv_async_event event;

	rig_connect(qp, &rig.gid, qp->qp_num);
	rig_post_recv(&rig, qp, 1);
	assert_int_equal(ibv_modify_srq(srq, &init.attr, IBV_SRQ_LIMIT), 0);
	rig_post(&rig, qp, IBV_WR_SEND, 0, 0, 0);
	assert_int_equal(ibv_get_async_event(rig.context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
	assert_ptr_equal(event.element.srq, srq);
	ibv_ack_async_event(&event);

	/* An event goes with its object. */
	move_to_error(qp);
	assert_true(rig_readable(rig.context->async_fd, RIG_PATIENCE_MS));
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_false(rig_readable(rig.context->async_fd, 0));
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

static void
write_through(uint32_t rkey, enum ibv_wc_status status)
{
	rig.words[0]++;
	rig_post(&rig, far, IBV_WR_RDMA_WRITE, 0, ADDRESS(1), rkey);
	rig_complete(&rig, status);
	assert_int_equal(rig.words[0] == rig.words[1], status == IBV_WC_SUCCESS);
}

TEST(windows_grant_and_revoke)
{
	const struct ibv_mw_bind_info info = { rig.mr, ADDRESS(1), 8, IBV_ACCESS_REMOTE_WRITE };
	struct ibv_mw *first = ibv_alloc_mw(rig.pd, IBV_MW_TYPE_1);
	struct ibv_mw *second = ibv_alloc_mw(rig.pd, IBV_MW_TYPE_2);
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED, .bind_info = info };
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { second, ibv_inc_rkey(second->rkey), info },
	};
	struct ibv_async_event event;

	assert_int_equal(ibv_bind_mw(near, first, &bind), 0);
	assert_int_equal(rig_complete(&rig, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	write_through(first->rkey, IBV_WC_SUCCESS);
	assert_int_equal(ibv_dereg_mr(rig.mr), EBUSY);
	assert_int_equal(ibv_dealloc_mw(first), 0);

	assert_int_equal(ibv_post_send(near, &wr, &bad), 0);
	rig_complete(&rig, IBV_WC_SUCCESS);
	write_through(wr.bind_mw.rkey, IBV_WC_SUCCESS);
	wr.opcode = IBV_WR_LOCAL_INV;
	wr.invalidate_rkey = wr.bind_mw.rkey;
	assert_int_equal(ibv_post_send(near, &wr, &bad), 0);
	rig_complete(&rig, IBV_WC_SUCCESS);
	write_through(wr.bind_mw.rkey, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(ibv_get_async_event(rig.context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_QP_ACCESS_ERR);
	assert_ptr_equal(event.element.qp, near);
	ibv_ack_async_event(&event);
}

TEST(a_region_is_registered_again)
{
	struct ibv_mr *mr = ibv_reg_mr(rig.pd, &rig.words[5], 8, 0);

	assert_int_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, NULL, NULL, 0, 0),
			 IBV_REREG_MR_ERR_INPUT);
	assert_int_equal(
		ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_ACCESS, NULL,
			     &rig.words[1], 8, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE),
		0);
	assert_ptr_equal(mr->addr, &rig.words[1]);
	write_through(mr->rkey, IBV_WC_SUCCESS);
}

static void
send_datagram(struct ibv_qp *from, struct ibv_ah *ah, uint32_t qp_num)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(from);

	assert_non_null(ah);
	ibv_wr_start(qp);
	qp->wr_flags = 0;
	ibv_wr_send(qp);
	ibv_wr_set_ud_addr(qp, ah, qp_num, RIG_QKEY);
	assert_int_equal(ibv_wr_complete(qp), 0);
}

TEST(a_multicast_is_answered)
{
	const union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 1, 2, 3 } };
	struct ibv_ah_attr path = { .grh.dgid = group, .is_global = 1, .port_num = 1 };
	struct ibv_qp *sender = rig_qp(&rig, IBV_QPT_UD, NULL, IBV_QP_EX_WITH_SEND);
	struct ibv_qp *member = rig_qp(&rig, IBV_QPT_UD, NULL, IBV_QP_EX_WITH_SEND);
	struct ibv_wc wc;

	connect_pair(sender, member);
	rig_post_recv(&rig, member, 0);
	rig_post_recv(&rig, sender, 8);
	assert_int_equal(ibv_attach_mcast(member, &group, 0), 0);
	send_datagram(sender, ibv_create_ah(rig.pd, &path), 0xffffff);
	wc = rig_complete(&rig, IBV_WC_SUCCESS);
	assert_int_equal(wc.qp_num, member->qp_num);
	assert_int_equal(wc.sl, 2);
	send_datagram(member, ibv_create_ah_from_wc(rig.pd, &wc, (struct ibv_grh *)rig.words, 1),
		      wc.src_qp);
	assert_int_equal(rig_complete(&rig, IBV_WC_SUCCESS).qp_num, sender->qp_num);
	assert_int_equal(ibv_destroy_qp(member), EBUSY);
	assert_int_equal(ibv_detach_mcast(member, &group, 0) | ibv_destroy_qp(member), 0);
}

/* Polling makes the thread stand back, and a run of posts is then kept for a burst. */
TEST(posts_leave_without_another_call)
{
	for (int i = 0; i < 100000; i++)
		assert_no_completion();
	rig.words[0] = 77;
	for (int i = 1; i <= 10; i++)
		rig_post(&rig, near, IBV_WR_RDMA_WRITE, 0, ADDRESS(i), rig.mr->rkey);
	rig_await_word(&rig.words[10], 77);
}

static void *
add_many(void *argument)
{
	struct ibv_sge sge = rig_word(&rig, 1);
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.atomic = { .remote_addr = ADDRESS(0), .compare_add = 1, .rkey = rig.mr->rkey },
	};

	for (int i = 0; i < ADDS && ibv_post_send(near, &wr, &bad) == 0; i++)
		rig_complete(&rig, IBV_WC_SUCCESS);
	return argument;
}

TEST(threads_share_a_qp_and_a_cq)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, add_many, NULL), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(rig.words[0], THREADS * ADDS);
	assert_no_completion();
}

TEST(a_rate_limit_is_kept)
{
	struct ibv_qp_rate_limit_attr limit = { .rate_limit = 100000 };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_int_equal(ibv_modify_qp_rate_limit(near, &limit), 0);
	assert_int_equal(ibv_query_qp(near, &attr, IBV_QP_RATE_LIMIT, &init), 0);
	assert_int_equal(attr.rate_limit, limit.rate_limit);
	assert_int_equal(attr.qp_state, IBV_QPS_RTS);
	rig.words[0] = 7;
	rig_post(&rig, near, IBV_WR_RDMA_WRITE, 0, ADDRESS(1), rig.mr->rkey);
	rig_complete(&rig, IBV_WC_SUCCESS);
	assert_int_equal(rig.words[1], 7);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest cases[] = {
		CASE(tables_are_read),
		CASE(refusals_have_their_errno),
		CASE(a_parent_domain_stands_for_its_protection_domain),
		CASE(a_parent_domain_in_use_is_busy),
		CASE(a_buffer_of_the_device_is_registered),
		CASE(newer_calls_are_refused),
		CASE(a_damaged_object_is_refused),
		CASE(a_type_2_window_shows_its_new_key),
		CASE(a_long_list_stops_at_the_request_that_is_refused),
		CASE(a_list_stops_at_its_bad_request),
		CASE(a_batch_carries_each_operation),
		CASE(a_batch_is_posted_whole_or_not_at_all),
		CASE(an_extended_poll_reads_the_fields),
		CASE(a_channel_is_readable_while_it_has_events),
		CASE(a_signal_ends_a_wait),
		CASE(an_srq_raises_its_limit),
		CASE(windows_grant_and_revoke),
		CASE(a_region_is_registered_again),
		CASE(a_multicast_is_answered),
		CASE(a_rate_limit_is_kept),
		CASE(posts_leave_without_another_call),
		CASE(threads_share_a_qp_and_a_cq),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
