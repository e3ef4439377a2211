/* SPDX-License-Identifier: BSD-3-Clause */
/* What the stock programs leave out of librdmacm's calls. Runs under roce-run. */

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>
#include <rdma/rdma_cma.h>

#define PATIENCE_MS 30000
#define REJECTED_NO_LISTENER 8
#define REJECTED_BY_APPLICATION 28

#define assert_done(call) assert_int_equal(call, 0)
#define assert_fails(call, error)               \
	do {                                    \
		assert_int_equal(call, -1);     \
		assert_int_equal(errno, error); \
	} while (0)

static struct rdma_event_channel *server, *client;
static struct rdma_cm_event seen;
static char seen_data[UINT8_MAX];

static struct sockaddr *
address(const char *text, in_port_t port)
{
	static struct sockaddr_in ipv4 = { .sin_family = AF_INET };
	static struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6 };

	ipv4.sin_port = ipv6.sin6_port = port;
	if (inet_pton(AF_INET, text, &ipv4.sin_addr) == 1)
		return (struct sockaddr *)&ipv4;
	assert_int_equal(inet_pton(AF_INET6, text, &ipv6.sin6_addr), 1);
	return (struct sockaddr *)&ipv6;
}

static bool
is_readable(int fd, int wait_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, wait_ms) == 1;
}

static struct rdma_cm_id *
expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	assert_true(is_readable(channel->fd, PATIENCE_MS));
	assert_done(rdma_get_cm_event(channel, &event));
	seen = *event;
	if (seen.param.conn.private_data_len != 0)
		memcpy(seen_data, seen.param.conn.private_data, seen.param.conn.private_data_len);
	assert_done(rdma_ack_cm_event(event));
	assert_string_equal(rdma_event_str(seen.event), rdma_event_str(type));
	return seen.id;
}

static struct rdma_cm_id *
new_id(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	assert_done(rdma_create_id(channel, &id, NULL, space));
	return id;
}

static void
set_flag(struct rdma_cm_id *id, int option)
{
	assert_done(rdma_set_option(id, RDMA_OPTION_ID, option, &(int){ 1 }, sizeof(int)));
}

static struct rdma_cm_id *
new_listener(enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(server, space);

	assert_done(rdma_listen(id, 1));
	return id;
}

static struct rdma_cm_id *
resolve(enum rdma_port_space space, const char *host, in_port_t port)
{
	struct rdma_cm_id *id = new_id(client, space);

	assert_done(rdma_resolve_addr(id, NULL, address(host, port), PATIENCE_MS));
	expect(client, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_done(rdma_resolve_route(id, PATIENCE_MS));
	expect(client, RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

/* The program keeps its QPs to itself, so any number will do. */
static struct rdma_conn_param *
offer(const char *text)
{
	static struct rdma_conn_param param = { .qp_num = 100,
						.responder_resources = 4,
						.initiator_depth = 2 };

	param.qp_num++;
	param.private_data = text;
	param.private_data_len = strlen(text) + 1;
	return &param;
}

static struct rdma_cm_id *
ask(enum rdma_port_space space, const char *host, in_port_t port)
{
	struct rdma_cm_id *id = resolve(space, host, port);

	assert_done(rdma_connect(id, offer("hello")));
	return id;
}

static void
test_connection_with_own_qps(void **state __attribute__((unused)))
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP), *passive;
	struct rdma_cm_id *active = resolve(RDMA_PS_TCP, "127.0.0.1", rdma_get_src_port(listener));
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	uint8_t tos = 0x60, timeout = 11;
	int mask;

	assert_done(rdma_set_option(active, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1));
	assert_done(
		rdma_set_option(active, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	assert_done(rdma_connect(active, offer("hello")));
	passive = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_string_equal(seen_data, "hello");
	assert_ptr_equal(seen.listen_id, listener);
	assert_int_equal(seen.param.conn.responder_resources, 2);
	assert_int_equal(seen.param.conn.initiator_depth, 4);
	assert_int_equal(rdma_get_dst_port(passive), rdma_get_src_port(active));
	assert_done(rdma_init_qp_attr(passive, &attr, &mask));
	assert_int_equal(attr.ah_attr.grh.traffic_class, tos);
	assert_int_equal(attr.dest_qp_num, seen.param.conn.qp_num);
	attr.qp_state = IBV_QPS_RTS;
	assert_done(rdma_init_qp_attr(passive, &attr, &mask));
	assert_int_equal(attr.timeout, timeout);

	assert_done(rdma_accept(passive, offer("welcome")));
	expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE);
	assert_string_equal(seen_data, "welcome");
	assert_done(rdma_notify(passive, IBV_EVENT_COMM_EST));
	expect(server, RDMA_CM_EVENT_ESTABLISHED);
	assert_done(rdma_establish(active));
	assert_done(rdma_disconnect(active));
	expect(server, RDMA_CM_EVENT_DISCONNECTED);
	assert_done(rdma_disconnect(passive));
	expect(client, RDMA_CM_EVENT_DISCONNECTED);
	expect(client, RDMA_CM_EVENT_TIMEWAIT_EXIT);
}

static void
test_rejections(void **state __attribute__((unused)))
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP);
	in_port_t port = rdma_get_src_port(listener);

	ask(RDMA_PS_TCP, "::1", port);
	assert_done(rdma_reject(expect(server, RDMA_CM_EVENT_CONNECT_REQUEST), "no", 3));
	expect(client, RDMA_CM_EVENT_REJECTED);
	assert_int_equal(seen.status, REJECTED_BY_APPLICATION);
	assert_string_equal(seen_data, "no");

	/* A request that nobody has read goes with its listener. */
	ask(RDMA_PS_TCP, "127.0.0.1", port);
	assert_true(is_readable(server->fd, PATIENCE_MS));
	assert_done(rdma_destroy_id(listener));
	assert_false(is_readable(server->fd, 0));
	expect(client, RDMA_CM_EVENT_REJECTED);

	ask(RDMA_PS_TCP, "127.0.0.1", port);
	expect(client, RDMA_CM_EVENT_REJECTED);
	assert_int_equal(seen.status, REJECTED_NO_LISTENER);
	ask(RDMA_PS_UDP, "127.0.0.1", port);
	expect(client, RDMA_CM_EVENT_UNREACHABLE);
}

static struct rdma_cm_id *
listen_again(in_port_t port)
{
	struct rdma_cm_id *listener = new_id(server, RDMA_PS_TCP);

	assert_done(rdma_bind_addr(listener, address("0.0.0.0", port)));
	assert_done(rdma_listen(listener, 1));
	return listener;
}

static void
test_a_port_that_listens_again_is_waited_for(void **state __attribute__((unused)))
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP);
	in_port_t port = rdma_get_src_port(listener);

	ask(RDMA_PS_TCP, "127.0.0.1", port);
	assert_done(rdma_accept(expect(server, RDMA_CM_EVENT_CONNECT_REQUEST), offer("")));
	expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE);
	assert_done(rdma_destroy_id(listener));
	ask(RDMA_PS_TCP, "127.0.0.1", port);
	assert_false(is_readable(client->fd, 50));
	listener = listen_again(port);
	expect(server, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_string_equal(seen_data, "hello");

	/* But not for ever. */
	assert_done(rdma_destroy_id(listener));
	ask(RDMA_PS_TCP, "127.0.0.1", port);
	expect(client, RDMA_CM_EVENT_REJECTED);
	assert_int_equal(seen.status, REJECTED_NO_LISTENER);
}

/* By another address, this client does not know the port and would take the first refusal. */
static void
test_a_closed_listener_lingers(void **state __attribute__((unused)))
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP), *active;
	in_port_t port = rdma_get_src_port(listener);

	ask(RDMA_PS_TCP, "127.0.0.1", port);
	assert_done(rdma_accept(expect(server, RDMA_CM_EVENT_CONNECT_REQUEST), offer("")));
	expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE);
	active = resolve(RDMA_PS_TCP, "192.0.2.1", port);
	assert_done(rdma_destroy_id(listener));
	assert_done(rdma_connect(active, offer("again")));
	assert_false(is_readable(client->fd, 50));
	listen_again(port);
	expect(server, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_string_equal(seen_data, "again");
}

static void
test_lookup(void **state __attribute__((unused)))
{
	struct rdma_conn_param answer = { .qp_num = 77,
					  .private_data = "a",
					  .private_data_len = 2 };

	ask(RDMA_PS_UDP, "127.0.0.1", rdma_get_src_port(new_listener(RDMA_PS_UDP)));
	assert_done(rdma_accept(expect(server, RDMA_CM_EVENT_CONNECT_REQUEST), &answer));
	expect(client, RDMA_CM_EVENT_ESTABLISHED);
	assert_int_equal(seen.param.ud.qp_num, answer.qp_num);
	assert_int_equal(seen.param.ud.qkey, RDMA_UDP_QKEY);
	assert_string_equal(seen_data, "a");
}

static void
test_ports(void **state __attribute__((unused)))
{
	struct rdma_cm_id *first = new_id(server, RDMA_PS_TCP),
			  *second = new_id(server, RDMA_PS_TCP);
	in_port_t port;

	set_flag(first, RDMA_OPTION_ID_REUSEADDR);
	assert_done(rdma_bind_addr(first, address("0.0.0.0", 0)));
	port = rdma_get_src_port(first);
	assert_int_not_equal(port, 0);
	assert_fails(rdma_bind_addr(first, address("0.0.0.0", 0)), EINVAL);
	assert_fails(rdma_bind_addr(second, address("127.0.0.1", port)), EADDRINUSE);
	assert_fails(rdma_bind_addr(second, address("::", port)), EADDRINUSE);
	assert_fails(rdma_bind_addr(second, address("203.0.113.9", 0)), EADDRNOTAVAIL);
	assert_done(rdma_bind_addr(new_id(server, RDMA_PS_UDP), address("0.0.0.0", port)));

	set_flag(second, RDMA_OPTION_ID_REUSEADDR);
	assert_done(rdma_bind_addr(second, address("0.0.0.0", port)));
	assert_fails(rdma_listen(second, 1), EADDRINUSE);
	assert_done(rdma_destroy_id(first));
	assert_done(rdma_listen(second, 1));
}

static void
test_a_listener_for_each_family(void **state __attribute__((unused)))
{
	struct rdma_cm_id *ipv4 = new_listener(RDMA_PS_TCP), *ipv6 = new_id(server, RDMA_PS_TCP);

	set_flag(ipv6, RDMA_OPTION_ID_AFONLY);
	assert_done(rdma_bind_addr(ipv6, address("::", rdma_get_src_port(ipv4))));
	assert_done(rdma_listen(ipv6, 1));
	ask(RDMA_PS_TCP, "127.0.0.1", rdma_get_src_port(ipv4));
	expect(server, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_ptr_equal(seen.listen_id, ipv4);
}

static void
test_calls_out_of_order(void **state __attribute__((unused)))
{
	struct rdma_cm_id *id = new_id(client, RDMA_PS_TCP);
	uint8_t byte = 1;

	assert_done(rdma_bind_addr(id, address("127.0.0.1", 0)));
	assert_fails(rdma_resolve_route(id, 1), EINVAL);
	assert_fails(rdma_reject(id, NULL, 0), EINVAL);
	assert_fails(rdma_notify(id, IBV_EVENT_COMM_EST), EINVAL);
	assert_fails(rdma_join_multicast(id, address("239.1.1.1", 0), NULL), EINVAL);
	assert_fails(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &byte, 1), EINVAL);
	assert_fails(rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &byte, 1), ENOSYS);
	assert_fails(write(client->fd, &byte, 1), EINVAL);
	assert_done(rdma_resolve_addr(id, NULL, address("203.0.113.9", 1), 1));
	expect(client, RDMA_CM_EVENT_ADDR_ERROR);
	assert_int_equal(seen.status, -ENETUNREACH);
}

static void
test_migration_takes_unread_events(void **state __attribute__((unused)))
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP);
	struct rdma_event_channel *other = rdma_create_event_channel();

	ask(RDMA_PS_TCP, "127.0.0.1", rdma_get_src_port(listener));
	assert_true(is_readable(server->fd, PATIENCE_MS));
	assert_done(rdma_migrate_id(listener, other));
	assert_false(is_readable(server->fd, 0));
	assert_done(rdma_accept(expect(other, RDMA_CM_EVENT_CONNECT_REQUEST), offer("")));
	expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE);

	/* Closing a channel ends what is on it. */
	rdma_destroy_event_channel(other);
	expect(client, RDMA_CM_EVENT_REJECTED);
}

static void
test_leaving_a_group_drops_its_event(void **state __attribute__((unused)))
{
	struct rdma_cm_id *id = new_id(client, RDMA_PS_UDP);

	assert_done(rdma_bind_addr(id, address("127.0.0.1", 0)));
	assert_fails(rdma_join_multicast(id, address("203.0.113.9", 0), NULL), EINVAL);
	assert_done(rdma_join_multicast(id, address("239.1.1.1", 0), NULL));
	assert_done(rdma_join_multicast(id, address("239.1.1.2", 0), NULL));
	assert_done(rdma_leave_multicast(id, address("239.1.1.1", 0)));
	expect(client, RDMA_CM_EVENT_MULTICAST_JOIN);
	assert_int_equal(seen.param.ud.ah_attr.grh.dgid.raw[15], 2);
	assert_false(is_readable(client->fd, 0));
	assert_done(rdma_destroy_id(id));
}

static void
ignore(int signal __attribute__((unused)))
{
}

static void
test_waiting(void **state __attribute__((unused)))
{
	const struct itimerval often = { { 0, 10000 }, { 0, 10000 } }, never = { 0 };
	struct rdma_cm_event *event;

	assert_done(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL));
	assert_done(setitimer(ITIMER_REAL, &often, NULL));
	assert_fails(rdma_get_cm_event(client, &event), EINTR);
	assert_done(setitimer(ITIMER_REAL, &never, NULL));
	assert_done(fcntl(client->fd, F_SETFL, O_NONBLOCK));
	assert_fails(rdma_get_cm_event(client, &event), EAGAIN);
}

static void
test_a_child_leaves_the_channel_alone(void **state __attribute__((unused)))
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP);
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(rdma_destroy_id(listener) == -1 && errno == EACCES ? close(server->fd) : 1);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	ask(RDMA_PS_TCP, "127.0.0.1", rdma_get_src_port(listener));
	expect(server, RDMA_CM_EVENT_CONNECT_REQUEST);
}

/* librdmacm has the parent's device open by then, and must find the child's. */
static void
test_a_child_connects_to_its_parent(void **state __attribute__((unused)))
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP);
	in_port_t port = rdma_get_src_port(listener);
	struct ibv_context *parents = resolve(RDMA_PS_TCP, "127.0.0.1", port)->verbs;
	pid_t child = fork();
	int status;

	if (child == 0) {
		struct rdma_cm_id *id;

		/* Or a failed check would go on to the next test, in both processes. */
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		client = rdma_create_event_channel();
		id = ask(RDMA_PS_TCP, "127.0.0.1", port);
		assert_ptr_not_equal(id->verbs, parents);
		assert_non_null(ibv_alloc_pd(id->verbs));
		expect(client, RDMA_CM_EVENT_REJECTED);
		assert_int_equal(seen.status, REJECTED_BY_APPLICATION);
		_exit(EXIT_SUCCESS);
	}
	assert_done(rdma_reject(expect(server, RDMA_CM_EVENT_CONNECT_REQUEST), NULL, 0));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static uint8_t
rnr_timer(struct rdma_cm_id *id)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	int mask;

	assert_done(rdma_init_qp_attr(id, &attr, &mask));
	return attr.min_rnr_timer;
}

static void
test_few_rnr_retries_get_the_long_timer(void **state __attribute__((unused)))
{
	in_port_t port = rdma_get_src_port(new_listener(RDMA_PS_TCP));

	for (uint8_t retries = 6; retries <= 7; retries++) {
		struct rdma_cm_id *active = resolve(RDMA_PS_TCP, "127.0.0.1", port), *passive;
		struct rdma_conn_param param = *offer("hello");

		param.rnr_retry_count = retries;
		assert_done(rdma_connect(active, &param));
		passive = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST);
		assert_int_equal(rnr_timer(passive), retries == 7 ? 12 : 0);
		assert_done(rdma_accept(passive, offer("welcome")));
		expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE);
		assert_int_equal(rnr_timer(active), retries == 7 ? 12 : 0);
	}
}

static pid_t
fork_client(in_port_t port)
{
	pid_t child = fork();

	if (child == 0) {
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		client = rdma_create_event_channel();
		ask(RDMA_PS_TCP, "127.0.0.1", port);
		assert_done(rdma_establish(expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE)));
		is_readable(client->fd, PATIENCE_MS);
		_exit(EXIT_FAILURE);
	}
	return child;
}

static void
kill_child(pid_t child)
{
	assert_done(kill(child, SIGKILL));
	assert_int_equal(waitpid(child, NULL, 0), child);
}

static void
test_a_killed_peer_is_disconnected(void **state __attribute__((unused)))
{
	in_port_t port = rdma_get_src_port(new_listener(RDMA_PS_TCP));
	pid_t child = fork_client(port);
	struct rdma_cm_id *id = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST);

	assert_done(rdma_accept(id, offer("")));
	expect(server, RDMA_CM_EVENT_ESTABLISHED);
	assert_false(is_readable(server->fd, 300));
	kill_child(child);
	assert_ptr_equal(expect(server, RDMA_CM_EVENT_DISCONNECTED), id);
	assert_done(rdma_destroy_id(id));

	/* Its successor has the same address, and dies before it can confirm. */
	child = fork_client(port);
	id = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_done(kill(child, SIGSTOP));
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	assert_done(rdma_accept(id, offer("")));
	kill_child(child);
	assert_ptr_equal(expect(server, RDMA_CM_EVENT_REJECTED), id);
}

static void
test_a_replaced_descriptor_is_ordinary(void **state __attribute__((unused)))
{
	int ends[2];

	assert_done(pipe(ends));
	assert_int_equal(dup2(ends[1], server->fd), server->fd);
	assert_int_equal(write(server->fd, "x", 1), 1);
	assert_true(is_readable(ends[0], 0));
}

static int
open_channels(void **state __attribute__((unused)))
{
	server = rdma_create_event_channel();
	client = rdma_create_event_channel();
	return server == NULL || client == NULL;
}

static int
close_channels(void **state __attribute__((unused)))
{
	rdma_destroy_event_channel(server);
	rdma_destroy_event_channel(client);
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_channels, close_channels)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_few_rnr_retries_get_the_long_timer),
		TEST(test_a_replaced_descriptor_is_ordinary),
		TEST(test_connection_with_own_qps),
		TEST(test_rejections),
		TEST(test_a_port_that_listens_again_is_waited_for),
		TEST(test_a_closed_listener_lingers),
		TEST(test_lookup),
		TEST(test_ports),
		TEST(test_a_listener_for_each_family),
		TEST(test_calls_out_of_order),
		TEST(test_migration_takes_unread_events),
		TEST(test_leaving_a_group_drops_its_event),
		TEST(test_waiting),
		TEST(test_a_child_leaves_the_channel_alone),
		TEST(test_a_child_connects_to_its_parent),
		TEST(test_a_killed_peer_is_disconnected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
