/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A key-value store whose server only lends its memory and polls. Clients look keys up by READ and
 * lock slots by compare-and-swap. They take "get KEY", "put KEY VALUE" and "add KEY NUMBER" lines:
 *
 *	kvstore --no-pci --no-huge --no-shconf -- 192.0.2.1 serve :7176
 *	echo add hits 1 | kvstore --no-pci --no-huge --no-shconf -- 192.0.2.2 use 192.0.2.1:7176
 *
 * Nothing is deleted, and a client that dies with a lock takes that slot with it.
 */
#include <stdio.h>
#include <stdlib.h>

#include <rte_hash_crc.h>

#include "endpoint.h"

#define NB_SLOTS 256
#define LOCK_TIMEOUT_NS UINT64_C(10000000000)

/* Several packets long, so another client's WRITE can overlap a READ of it. */
struct entry {
	char key[32]; /* Empty in a free slot. */
	char value[8192];
};

struct slot {
	uint64_t version; /* Odd while a client is writing the entry. */
	struct entry entry;
};

/* The table's region is zero-based, so these are remote addresses. */
#define VERSION_AT(index) ((index) * sizeof(struct slot))
#define ENTRY_AT(index) (VERSION_AT(index) + offsetof(struct slot, entry))

static struct endpoint end;
static uint32_t table_key;

static void
serve(const char *where)
{
	static struct slot table[NB_SLOTS];
	struct roce_mr *mr = roce_mr_reg(end.pd, table, sizeof(table),
					 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
						 IBV_ACCESS_REMOTE_WRITE |
						 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_ZERO_BASED);

	CHECK(mr != NULL);

	const rte_be32_t key = rte_cpu_to_be_32(roce_mr_key(mr));
	const struct roce_cm_param param = {
		.pd = end.pd,
		.qp_conf = &(struct roce_qp_conf){ .send_cq = end.cq },
		.private_data = &key,
		.private_len = sizeof(key),
	};
	struct roce_cm_event event;

	endpoint_listen(&end, where);
	for (;;) {
		if (roce_cm_poll(end.cm, &event, 1) == 0)
			endpoint_poll(&end);
		else if (event.type == ROCE_CM_ESTABLISHED)
			continue;
		else if (event.type != ROCE_CM_REQUEST || roce_cm_accept(event.id, &param) != 0)
			roce_cm_destroy(event.id);
	}
}

static void
transfer(enum roce_wr_opcode opcode, uint64_t at, void *local, uint32_t length)
{
	const struct ibv_sge sge = { (uintptr_t)local, length, roce_pd_local_key(end.pd) };

	endpoint_perform(&end, &(struct roce_send_wr){ .opcode = opcode,
						       .sg_list = &sge,
						       .num_sge = 1,
						       .remote = { at, table_key } });
}

/* Takes a slot's version to the next, unless it has changed. */
static bool
advance(uint32_t index, uint64_t version)
{
	uint64_t found;
	const struct ibv_sge sge = { (uintptr_t)&found, sizeof(found), roce_pd_local_key(end.pd) };
	const struct roce_send_wr swap = {
		.opcode = ROCE_WR_CMP_SWAP,
		.sg_list = &sge,
		.num_sge = 1,
		.remote = { VERSION_AT(index), table_key, .compare_add = version,
			    .swap = version + 1 },
	};

	endpoint_perform(&end, &swap);
	return found == version;
}

/* An entry is whole if its version was even before it was read, and is the same afterwards. */
static void
read_slot(uint32_t index, struct slot *slot)
{
	uint64_t deadline = roce_dev_now(end.dev) + LOCK_TIMEOUT_NS, after;

	do {
		if (roce_dev_now(end.dev) > deadline)
			errx(1, "slot %u stays locked: did a client die?", index);
		transfer(ROCE_WR_READ, VERSION_AT(index), &slot->version, sizeof(slot->version));
		transfer(ROCE_WR_READ, ENTRY_AT(index), &slot->entry, sizeof(slot->entry));
		transfer(ROCE_WR_READ, VERSION_AT(index), &after, sizeof(after));
	} while (slot->version % 2 != 0 || slot->version != after);
}

/* Reads the slot that has the key, or else the free one where it belongs. NB_SLOTS if neither. */
static uint32_t
find(const char *key, struct slot *slot)
{
	uint32_t hash = rte_hash_crc(key, strlen(key), 0);

	for (uint32_t probe = 0; probe < NB_SLOTS; probe++) {
		uint32_t index = (hash + probe) % NB_SLOTS;

		read_slot(index, slot);
		if (slot->entry.key[0] == '\0' || strcmp(slot->entry.key, key) == 0)
			return index;
	}
	return NB_SLOTS;
}

static long
number(const char *text)
{
	char *rest;
	long value = strtol(text, &rest, 10);

	if (*rest != '\0' || value < INT32_MIN || value > INT32_MAX)
		errx(1, "'%s' is not a 32-bit number", text);
	return value;
}

/* The lock is taken only if the slot is still as it was read, so no update is lost. */
static void
update(const char *key, const char *value, bool add, struct slot *slot)
{
	struct entry *entry = &slot->entry;
	uint32_t index;

	do {
		index = find(key, slot);
		if (index == NB_SLOTS)
			errx(1, "the table is full");
		snprintf(entry->key, sizeof(entry->key), "%s", key);
		if (add)
			sprintf(entry->value, "%ld", number(entry->value) + number(value));
		else
			snprintf(entry->value, sizeof(entry->value), "%s", value);
	} while (!advance(index, slot->version));
	transfer(ROCE_WR_WRITE, ENTRY_AT(index), entry, sizeof(*entry));
	CHECK(advance(index, slot->version + 1));
}

/* Prints the key's value afterwards: an empty line if it has none. */
static void
obey(const char *verb, const char *key, const char *value)
{
	static struct slot slot;
	bool add = strcmp(verb, "add") == 0;

	if (key == NULL ||
	    (value == NULL ? strcmp(verb, "get") != 0 : !add && strcmp(verb, "put") != 0))
		errx(2, "expected: get KEY | put KEY VALUE | add KEY NUMBER");
	if (strlen(key) >= sizeof(slot.entry.key))
		errx(1, "a key has at most %zu bytes", sizeof(slot.entry.key) - 1);
	if (value != NULL && strlen(value) >= sizeof(slot.entry.value))
		errx(1, "a value has at most %zu bytes", sizeof(slot.entry.value) - 1);
	if (value != NULL)
		update(key, value, add, &slot);
	else if (find(key, &slot) == NB_SLOTS)
		slot.entry.value[0] = '\0';
	puts(slot.entry.value);
}

static void
use(const char *where)
{
	const struct roce_cm_event accepted = endpoint_connect(&end, where, NULL, 0);
	char *line = NULL, *rest;
	size_t room = 0;

	memcpy(&table_key, accepted.private_data, sizeof(table_key));
	table_key = rte_be_to_cpu_32(table_key);
	while (getline(&line, &room, stdin) > 0) {
		const char *verb = strtok_r(line, " \t\r\n", &rest);
		const char *key = strtok_r(NULL, " \t\r\n", &rest);

		if (verb != NULL)
			obey(verb, key, strtok_r(NULL, "\r\n", &rest));
	}
	free(line);
}

int
main(int argc, char **argv)
{
	int taken = rte_eal_init(argc, argv);

	CHECK(taken >= 0);
	argv += taken;
	if (argc - taken != 4 || (strcmp(argv[2], "serve") != 0 && strcmp(argv[2], "use") != 0))
		errx(2, "usage: EAL -- OWN_ADDRESS { serve :PORT | use ADDRESS:PORT }");
	end = endpoint_open(argv[1]);
	if (strcmp(argv[2], "serve") == 0)
		serve(argv[3]);
	else
		use(argv[3]);
	endpoint_close(&end);
	return 0;
}
