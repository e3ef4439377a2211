/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_CM_MAD_H
#define ROCE_CM_MAD_H

/* Management datagrams and the CM's messages, as fields at bit positions. */

#include <string.h>

#include <rte_byteorder.h>

#define ROCE_MAD_SIZE 256
#define ROCE_MAD_HEADER 24

struct roce_mad {
	uint8_t bytes[ROCE_MAD_SIZE];
};

enum {
	MAD_BASE_VERSION_1 = 1,
	MAD_CLASS_SUBNET = 0x01,
	MAD_CLASS_SUBNET_DIRECTED = 0x81,
	MAD_CLASS_CM = 7,
	MAD_CM_VERSION = 2,
	MAD_METHOD_GET = 1,
	MAD_METHOD_SET = 2,
	MAD_METHOD_SEND = 3,
	MAD_METHOD_GET_RESPONSE = 0x81,
	MAD_STATUS_UNSUPPORTED = 0x000c,
	MAD_CLASS_PORT_INFO = 1,
};

enum roce_cm_message {
	CM_REQ = 0x10,
	CM_MRA,
	CM_REJ,
	CM_REP,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
	CM_SIDR_REQ,
	CM_SIDR_REP,
};

/* What an MRA or a REJ is about. */
enum roce_cm_subject {
	CM_ABOUT_REQ,
	CM_ABOUT_REP,
	CM_ABOUT_OTHER
};

enum {
	CM_TRANSPORT_RC,
	CM_TRANSPORT_UC
};

#define MAD_FIELD(byte, bit, width) (((byte)*8 + (bit)) << 8 | (width))
#define CM_FIELD(byte, bit, width) MAD_FIELD(ROCE_MAD_HEADER + (byte), bit, width)

enum roce_mad_field {
	MAD_BASE_VERSION = MAD_FIELD(0, 0, 8),
	MAD_CLASS = MAD_FIELD(1, 0, 8),
	MAD_CLASS_VERSION = MAD_FIELD(2, 0, 8),
	MAD_METHOD = MAD_FIELD(3, 0, 8),
	MAD_STATUS = MAD_FIELD(4, 0, 16),
	MAD_TRANSACTION = MAD_FIELD(8, 0, 64),
	MAD_ATTRIBUTE = MAD_FIELD(16, 0, 16),

	/* As the sender sees them. A SIDR_REP has the asker's ID in the first place. */
	CM_LOCAL_ID = CM_FIELD(0, 0, 32),
	CM_REMOTE_ID = CM_FIELD(4, 0, 32),

	/* A SIDR_REQ has it in the same place. */
	REQ_SERVICE = CM_FIELD(8, 0, 64),
	REQ_GUID = CM_FIELD(16, 0, 64),
	REQ_QPN = CM_FIELD(32, 0, 24),
	REQ_RESPONDER_RESOURCES = CM_FIELD(35, 0, 8),
	REQ_INITIATOR_DEPTH = CM_FIELD(39, 0, 8),
	REQ_REMOTE_TIMEOUT = CM_FIELD(43, 0, 5),
	REQ_TRANSPORT = CM_FIELD(43, 5, 2),
	REQ_PSN = CM_FIELD(44, 0, 24),
	REQ_LOCAL_TIMEOUT = CM_FIELD(47, 0, 5),
	REQ_RETRY_COUNT = CM_FIELD(47, 5, 3),
	REQ_PKEY = CM_FIELD(48, 0, 16),
	REQ_MTU = CM_FIELD(50, 0, 4),
	REQ_RNR_RETRY_COUNT = CM_FIELD(50, 5, 3),
	REQ_MAX_RETRIES = CM_FIELD(51, 0, 4),
	REQ_SRQ = CM_FIELD(51, 4, 1),
	REQ_LIDS = CM_FIELD(52, 0, 32),
	REQ_FLOW_LABEL = CM_FIELD(88, 0, 20),
	REQ_TRAFFIC_CLASS = CM_FIELD(92, 0, 8),
	REQ_HOP_LIMIT = CM_FIELD(93, 0, 8),
	REQ_SL = CM_FIELD(94, 0, 4),
	REQ_ACK_TIMEOUT = CM_FIELD(95, 0, 5),

	MRA_SUBJECT = CM_FIELD(8, 0, 2),
	MRA_TIMEOUT = CM_FIELD(9, 0, 5),

	REJ_SUBJECT = CM_FIELD(8, 0, 2),
	REJ_INFO_LENGTH = CM_FIELD(9, 0, 7),
	REJ_REASON = CM_FIELD(10, 0, 16),
	REJ_INFO_GUID = CM_FIELD(12, 0, 64),

	REP_QPN = CM_FIELD(12, 0, 24),
	REP_PSN = CM_FIELD(20, 0, 24),
	REP_RESPONDER_RESOURCES = CM_FIELD(24, 0, 8),
	REP_INITIATOR_DEPTH = CM_FIELD(25, 0, 8),
	REP_RNR_RETRY_COUNT = CM_FIELD(27, 0, 3),
	REP_SRQ = CM_FIELD(27, 3, 1),
	REP_GUID = CM_FIELD(28, 0, 64),

	DREQ_QPN = CM_FIELD(8, 0, 24),

	SIDR_REQ_PKEY = CM_FIELD(4, 0, 16),

	SIDR_REP_STATUS = CM_FIELD(4, 0, 8),
	SIDR_REP_QPN = CM_FIELD(8, 0, 24),
	SIDR_REP_SERVICE = CM_FIELD(12, 0, 64),
	SIDR_REP_QKEY = CM_FIELD(20, 0, 32),
};

/* Byte offsets in the MAD. Private data runs to its end. */
enum {
	REQ_LOCAL_GID_AT = ROCE_MAD_HEADER + 56,
	REQ_REMOTE_GID_AT = ROCE_MAD_HEADER + 72,
	REQ_PRIVATE_AT = ROCE_MAD_HEADER + 140,
	REJ_PRIVATE_AT = ROCE_MAD_HEADER + 84,
	REP_PRIVATE_AT = ROCE_MAD_HEADER + 36,
	SIDR_REQ_PRIVATE_AT = ROCE_MAD_HEADER + 16,
	SIDR_REP_PRIVATE_AT = ROCE_MAD_HEADER + 96,
};

/* What the private data of a REQ or SIDR_REQ begins with. IPv4 addresses follow 12 zero bytes. */
struct roce_cm_ip_header {
	uint8_t version;
	uint8_t ip_version; /* in the high four bits */
	rte_be16_t source_port;
	uint8_t source[16];
	uint8_t destination[16];
} __attribute__((packed));

/* The 64 bits from the field's first byte on, and where the field lies in them. */
struct roce_mad_window {
	uint64_t bits;
	uint64_t mask;
	unsigned int byte;
	unsigned int shift;
};

static inline struct roce_mad_window
roce_mad_window(const struct roce_mad *mad, enum roce_mad_field field)
{
	unsigned int position = field >> 8, width = field & 0xff;
	struct roce_mad_window window = { .mask = UINT64_MAX >> (64 - width),
					  .byte = position / 8,
					  .shift = 64 - width - position % 8 };

	memcpy(&window.bits, &mad->bytes[window.byte], sizeof(window.bits));
	window.bits = rte_be_to_cpu_64(window.bits);
	return window;
}

static inline uint64_t
roce_mad_get(const struct roce_mad *mad, enum roce_mad_field field)
{
	struct roce_mad_window window = roce_mad_window(mad, field);

	return window.bits >> window.shift & window.mask;
}

static inline void
roce_mad_set(struct roce_mad *mad, enum roce_mad_field field, uint64_t value)
{
	struct roce_mad_window window = roce_mad_window(mad, field);
	rte_be64_t bits = rte_cpu_to_be_64((window.bits & ~(window.mask << window.shift)) |
					   (value & window.mask) << window.shift);

	memcpy(&mad->bytes[window.byte], &bits, sizeof(bits));
}

static inline void
roce_mad_start(struct roce_mad *mad, enum roce_cm_message message, uint64_t transaction,
	       uint32_t local_id, uint32_t remote_id)
{
	*mad = (struct roce_mad){ { MAD_BASE_VERSION_1, MAD_CLASS_CM, MAD_CM_VERSION,
				    MAD_METHOD_SEND } };
	roce_mad_set(mad, MAD_TRANSACTION, transaction);
	roce_mad_set(mad, MAD_ATTRIBUTE, message);
	roce_mad_set(mad, CM_LOCAL_ID, local_id);
	roce_mad_set(mad, CM_REMOTE_ID, remote_id);
}

/* Starts the answer to `asked`, with the two IDs changed over. */
static inline void
roce_mad_start_answer(struct roce_mad *mad, enum roce_cm_message message,
		      const struct roce_mad *asked)
{
	roce_mad_start(mad, message, roce_mad_get(asked, MAD_TRANSACTION),
		       roce_mad_get(asked, CM_REMOTE_ID), roce_mad_get(asked, CM_LOCAL_ID));
}

#endif
