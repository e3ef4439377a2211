/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Copies a file by RDMA READ and verifies it. The sender offers its mapped file in the connection
 * request and then only polls; the receiver pulls it.
 *
 *	filecopy --no-pci --no-huge --no-shconf -l 0 -- 192.0.2.1 receive :7175 NEW_FILE
 *	filecopy --no-pci --no-huge --no-shconf -l 1 -- 192.0.2.2 send 192.0.2.1:7175 FILE
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_hash_crc.h>

#include "endpoint.h"

#define CHUNK (UINT64_C(1) << 20)

struct offer {
	rte_be64_t size;
	rte_be32_t key;
	rte_be32_t crc;
};

static void
send_file(struct endpoint *end, const char *where, const char *path)
{
	struct roce_mr_conf region = { .access = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_ZERO_BASED };
	int file = open(path, O_RDONLY);
	struct offer offer = { 0 };
	struct stat status;
	struct roce_mr *mr;
	struct ibv_wc wc;
	uint32_t crc = 0;

	if (file < 0 || fstat(file, &status) != 0)
		err(1, "%s", path);
	if (!S_ISREG(status.st_mode))
		errx(1, "%s is not a regular file", path);
	region.length = status.st_size;
	if (region.length != 0) {
		region.addr = mmap(NULL, region.length, PROT_READ, MAP_PRIVATE, file, 0);
		if (region.addr == MAP_FAILED)
			err(1, "%s", path);
		CHECK(mr = roce_mr_create(end->pd, &region));
		for (uint64_t at = 0; at < region.length; at += CHUNK)
			crc = rte_hash_crc((char *)region.addr + at,
					   RTE_MIN(CHUNK, region.length - at), crc);
		offer = (struct offer){ rte_cpu_to_be_64(region.length),
					rte_cpu_to_be_32(roce_mr_key(mr)), rte_cpu_to_be_32(crc) };
	}
	endpoint_connect(end, where, &offer, sizeof(offer));
	/* An empty SEND says that the copy is whole and stored. */
	CHECK(roce_post_recv(end->qp, &(struct roce_recv_wr){ 0 }, 1));
	if (!endpoint_complete(end, &wc))
		errx(1, "the receiver left without confirming the copy");
	printf("sent %zu bytes\n", region.length);
}

static void
receive_file(struct endpoint *end, const char *where, const char *path)
{
	static char chunk[CHUNK];
	struct ibv_sge sge = { (uintptr_t)chunk, 0, roce_pd_local_key(end->pd) };
	struct roce_send_wr read = { .opcode = ROCE_WR_READ, .sg_list = &sge, .num_sge = 1 };
	FILE *file = fopen(path, "wx");
	struct roce_cm_event request;
	struct offer offer;
	struct ibv_wc wc;
	uint32_t crc = 0;
	uint64_t size;

	if (file == NULL)
		err(1, "%s", path);
	request = endpoint_accept(end, where);
	memcpy(&offer, request.private_data, sizeof(offer));
	size = rte_be_to_cpu_64(offer.size);
	read.remote.rkey = rte_be_to_cpu_32(offer.key);
	endpoint_await(end, ROCE_CM_ESTABLISHED);
	while (read.remote.addr < size) {
		sge.length = RTE_MIN(CHUNK, size - read.remote.addr);
		endpoint_perform(end, &read);
		crc = rte_hash_crc(chunk, sge.length, crc);
		if (fwrite(chunk, sge.length, 1, file) != 1)
			err(1, "%s", path);
		read.remote.addr += sge.length;
		fprintf(stderr, "\r%3" PRIu64 "%%  %" PRIu64 " of %" PRIu64 " bytes%s",
			read.remote.addr * 100 / size, read.remote.addr, size,
			read.remote.addr == size ? "\n" : "");
	}
	if (fclose(file) != 0)
		err(1, "%s", path);
	if (crc != rte_be_to_cpu_32(offer.crc))
		errx(1, "%s is not what was offered: did the file change meanwhile?", path);
	CHECK(roce_post_send(end->qp, &(struct roce_send_wr){ .opcode = ROCE_WR_SEND }, 1));
	endpoint_complete(end, &wc);
	printf("received and verified %" PRIu64 " bytes\n", size);
}

int
main(int argc, char **argv)
{
	int taken = rte_eal_init(argc, argv);
	struct endpoint end;

	CHECK(taken >= 0);
	argc -= taken;
	argv += taken;
	if (argc != 5 || (strcmp(argv[2], "send") != 0 && strcmp(argv[2], "receive") != 0))
		errx(2, "usage: EAL -- OWN_ADDRESS { receive :PORT | send ADDRESS:PORT } FILE");
	end = endpoint_open(argv[1]);
	if (strcmp(argv[2], "send") == 0)
		send_file(&end, argv[3], argv[4]);
	else
		receive_file(&end, argv[3], argv[4]);
	endpoint_close(&end);
	return 0;
}
