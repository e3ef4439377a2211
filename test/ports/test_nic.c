/* SPDX-License-Identifier: BSD-3-Clause */
/* Port set-up against what the drivers of physical NICs demand. */
#include "mock_nic.h"
#include "support/check.h"
#include "support/eal.h"
#include "support/vdev.h"

#define CONF(...) (&(struct roce_ethdev_conf){ __VA_ARGS__ })
#define OPTIONS(...) (&(struct roce_ethdev_options){ __VA_ARGS__ })

static uint16_t port_id;
static struct rte_mempool *pool;

static void
become(const char *driver, uint16_t frame_overhead)
{
	mock_nic = (struct mock_nic){ .driver = driver, .frame_overhead = frame_overhead };
}

static struct rte_mempool *
new_pool(unsigned int count, uint16_t room)
{
	rte_mempool_free(pool);
	pool = rte_pktmbuf_pool_create("callers", count, 0, 0, RTE_PKTMBUF_HEADROOM + room,
				       SOCKET_ID_ANY);
	assert_non_null(pool);
	return pool;
}

/* Opens and closes the port, and gives 0 or the errno. */
static int
try_open(const struct roce_ethdev_conf *conf, const struct roce_ethdev_options *options)
{
	struct roce_link *link = roce_ethdev_open_with(port_id, conf, options);
	int error = link != NULL ? 0 : rte_errno;

	roce_link_close(link);
	return error;
}

TEST(the_mtu_reaches_a_device_that_ignores_its_configuration)
{
	become("net_ena", 18);
	assert_int_equal(try_open(NULL, NULL), 0);
	assert_int_equal(mock_nic.device_mtu, 0);
	assert_int_equal(try_open(CONF(.mtu = 4200), NULL), 0);
	assert_int_equal(mock_nic.device_mtu, 4200);
	become("net_af_xdp", 18);
	assert_int_equal(try_open(CONF(.mtu = 1400), NULL), 0);
	assert_int_equal(mock_nic.device_mtu, 0);
}

TEST(queues_have_a_power_of_two_of_descriptors_and_enough_for_vector_code)
{
	static const uint16_t cases[][2] = {
		{ 1, 128 }, { 64, 128 }, { 600, 1024 }, { 2048, 2048 }
	};

	become("net_ice", 26);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		assert_int_equal(try_open(CONF(.nb_desc = cases[i][0]), NULL), 0);
		assert_int_equal(mock_nic.nb_rx_desc, cases[i][1]);
	}
}

TEST(every_mtu_near_a_buffers_size_gets_the_offloads_that_it_needs)
{
	become("net_virtio_like", 30);
	new_pool(512, 2048);
	for (uint16_t mtu = 2000; mtu <= 2060; mtu++) {
		assert_int_equal(try_open(CONF(.mtu = mtu, .nb_desc = 128, .pool = pool), NULL), 0);
		assert_int_equal(mock_nic.conf.rxmode.offloads != 0, mtu + 30 > 2048);
		assert_int_equal(mock_nic.conf.txmode.offloads != 0, mtu + 18 > 2048);
		assert_int_equal(try_open(CONF(.mtu = mtu, .nb_desc = 128, .nb_mbufs = 384), NULL),
				 0);
		assert_int_equal(mock_nic.conf.rxmode.offloads | mock_nic.conf.txmode.offloads, 0);
	}
}

TEST(a_frame_may_not_take_more_mbufs_than_the_nic_gathers)
{
	become("net_i40e", 26);
	mock_nic.max_segments = 8;
	assert_int_equal(try_open(CONF(.mtu = 4200, .pool = new_pool(4095, 512)), NULL), EINVAL);
	assert_int_equal(try_open(CONF(.mtu = 4200, .pool = new_pool(4095, 1024)), NULL), 0);
}

TEST(a_pool_that_the_queues_would_drain_is_refused)
{
	become("net_ice", 26);
	assert_int_equal(try_open(CONF(.pool = new_pool(2047, 2048)), NULL), EINVAL);
	assert_int_equal(try_open(CONF(.pool = pool, .nb_desc = 512), NULL), 0);
	assert_int_equal(try_open(CONF(.pool = pool, .nb_desc = 512, .nb_workers = 2), NULL),
			 EINVAL);
	assert_int_equal(try_open(CONF(.nb_mbufs = 2047), NULL), EINVAL);
}

TEST(a_pool_without_io_addresses_is_refused)
{
	become("net_ice", 26);
	new_pool(4095, 2048)->flags |= RTE_MEMPOOL_F_NON_IO;
	assert_int_equal(try_open(CONF(.pool = pool), NULL), EINVAL);
}

TEST(the_link_state_comes_by_interrupt_where_asking_is_slow)
{
	become("net_ice", 26);
	assert_int_equal(try_open(NULL, NULL), 0);
	assert_false(mock_nic.conf.intr_conf.lsc);
	mock_nic.flags = RTE_ETH_DEV_INTR_LSC;
	assert_int_equal(try_open(NULL, NULL), 0);
	assert_true(mock_nic.conf.intr_conf.lsc);
	/* net_null has no Rx interrupts to give. */
	assert_int_equal(try_open(NULL, OPTIONS(.rx_interrupts = true)), ENOTSUP);
	assert_true(mock_nic.conf.intr_conf.rxq && !mock_nic.conf.intr_conf.lsc);
	mock_nic.driver = "net_e1000_em";
	assert_int_equal(try_open(NULL, NULL), 0);
	assert_false(mock_nic.conf.intr_conf.lsc);
}

TEST(only_virtio_with_a_vlan_filter_is_made_promiscuous)
{
	become("net_ice", 26);
	mock_nic.rx_capabilities = RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	assert_int_equal(try_open(NULL, NULL), 0);
	assert_false(mock_nic.promiscuous);
	mock_nic.driver = "net_virtio";
	assert_int_equal(try_open(NULL, NULL), 0);
	assert_true(mock_nic.promiscuous);
}

TEST(priority_flow_control_is_set_for_each_priority_asked_for)
{
	become("net_ixgbe", 26);
	assert_int_equal(try_open(NULL, NULL), 0);
	assert_int_equal(mock_nic.paused_priorities | mock_nic.conf.dcb_capability_en, 0);
	assert_int_equal(try_open(NULL, OPTIONS(.pfc_priorities = 0x88)), 0);
	assert_int_equal(mock_nic.paused_priorities, 0x88);
	assert_int_equal(mock_nic.conf.dcb_capability_en, RTE_ETH_DCB_PFC_SUPPORT);
	assert_int_equal(mock_nic.pause.mode, RTE_ETH_FC_FULL);
	assert_int_equal(mock_nic.pause.high_water, MOCK_HIGH_WATER);
}

TEST(a_port_without_priority_flow_control_is_refused)
{
	static const int cases[][2] = { { ENOSYS, ENOTSUP }, { ENOTSUP, ENOTSUP }, { EIO, EIO } };

	become("net_i40e", 26);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		mock_nic.pfc_result = -cases[i][0];
		assert_int_equal(try_open(NULL, OPTIONS(.pfc_priorities = 8)), cases[i][1]);
	}
	assert_int_equal(try_open(NULL, NULL), 0);
}

static int
add_port(void **state __rte_unused)
{
	port_id = vdev_add("net_null0");
	return 0;
}

static int
remove_port(void **state)
{
	rte_mempool_free(pool);
	pool = NULL;
	return vdev_remove_all(state);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, add_port, remove_port)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_mtu_reaches_a_device_that_ignores_its_configuration),
		CASE(queues_have_a_power_of_two_of_descriptors_and_enough_for_vector_code),
		CASE(every_mtu_near_a_buffers_size_gets_the_offloads_that_it_needs),
		CASE(a_frame_may_not_take_more_mbufs_than_the_nic_gathers),
		CASE(a_pool_that_the_queues_would_drain_is_refused),
		CASE(a_pool_without_io_addresses_is_refused),
		CASE(the_link_state_comes_by_interrupt_where_asking_is_slow),
		CASE(only_virtio_with_a_vlan_filter_is_made_promiscuous),
		CASE(priority_flow_control_is_set_for_each_priority_asked_for),
		CASE(a_port_without_priority_flow_control_is_refused),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
