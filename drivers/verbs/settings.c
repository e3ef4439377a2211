/* SPDX-License-Identifier: BSD-3-Clause */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <roce_dev.h>

#include "common/log.h"
#include "net/address.h"
#include "settings.h"
#include "wire/gid.h"

#define DEFAULT_NAME "roce0"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define MAX_PRIORITY 7
#define VARIABLE_PREFIX "ROCE_RUN_"
#define OPTION(name, argument, help, repeats) { name, argument, help, repeats },

const struct verbs_option_info verbs_options[VERBS_NB_OPTIONS] = {
	[VERBS_OPT_LINK] = { "link", "NAME", "join this local link" },
	[VERBS_OPT_IFACE] = { "iface", "NAME", "run on a kernel interface; needs CAP_NET_RAW" },
	[VERBS_OPT_EAL] = { "eal", "ARGS",
			    "run on the first DPDK port that these EAL arguments give" },
	[VERBS_OPT_IP] = { "ip", "CIDR", "add an address; the first is GID 0", true },
	[VERBS_OPT_GATEWAY] = { "gateway", "IP", "the router, one for IPv4 and one for IPv6",
				true },
	[VERBS_OPT_VLAN] = { "vlan", "N", "put the addresses in this VLAN" },
	[VERBS_OPT_PFC] = { "pfc", "N", "with --eal: flow control on this priority" },
	[VERBS_OPT_RX_INTERRUPTS] = { "rx-interrupts", NULL,
				      "with --eal: sleep until a frame comes" },
	[VERBS_OPT_NAME] = { "name", "NAME", "name the device (default " DEFAULT_NAME ")" },
	[VERBS_OPT_CAPTURE] = { "capture", "FILE", "write every frame to a pcap file" },
	[VERBS_OPT_STATS] = { "stats", NULL, "print the counters at exit" },
	[VERBS_OPT_TELEMETRY] = { "telemetry", NULL, "answer dpdk-telemetry.py" },
	[VERBS_OPT_POLL_CORE] = { "poll-core", "N", "dedicate this CPU to progress" },
	[VERBS_OPT_GO_BACK_N] = { "go-back-n", NULL, "no selective recovery" },
	[VERBS_OPT_NO_ECN] = { "no-ecn", NULL, "do not mark frames as ECN-capable" },
	ROCE_IMPAIR_OPTIONS(OPTION, false)
};

struct verbs_variable
verbs_variable_of(enum verbs_option option)
{
	struct verbs_variable variable = { VARIABLE_PREFIX };
	char *to = variable.name + strlen(VARIABLE_PREFIX);

	/* Not toupper(), which follows the program's locale. */
	for (const char *from = verbs_options[option].name; *from != '\0'; from++)
		*to++ = (char)(*from == '-' ? '_' : *from - 'a' + 'A');
	return variable;
}

static const char *
text_of(enum verbs_option option)
{
	return secure_getenv(verbs_variable_of(option).name);
}

/* Leaves `value` alone if the option was not given. */
static int
read_number(enum verbs_option option, int min, int max, int *value)
{
	const char *text = text_of(option);
	char *end;
	long number;

	if (text == NULL)
		return 0;
	number = strtol(text, &end, 10);
	if (end == text || *end != '\0' || number < min || number > max)
		return ROCE_REFUSE(EINVAL, "--%s is '%s', not a number from %d to %d",
				   verbs_options[option].name, text, min, max);
	*value = (int)number;
	return 0;
}

/* Returns how many addresses there are, or a negative errno. */
static int
read_addresses(enum verbs_option option, struct roce_gid_attr *list, int room)
{
	const char *name = verbs_options[option].name, *text = text_of(option);
	int count = 0;

	while (text != NULL) {
		char item[ROCE_GID_TEXT_SIZE + sizeof("/128")] = "";
		size_t length = strcspn(text, ",");

		if (count == room)
			return ROCE_REFUSE(EINVAL, "--%s takes at most %d addresses", name, room);
		if (length < sizeof(item))
			memcpy(item, text, length);
		if (roce_gid_parse(item, &list[count]) < 0)
			return ROCE_REFUSE(EINVAL, "--%s is '%.*s', not an address", name,
					   (int)length, text);
		for (int i = 0; i < count; i++)
			if (roce_gid_equal(&list[i].gid, &list[count].gid))
				return ROCE_REFUSE(EINVAL, "--%s repeats the address of '%s'", name,
						   item);
		count++;
		text = text[length] == ',' ? text + length + 1 : NULL;
	}
	return count;
}

static int
read_network(struct verbs_settings *settings)
{
	struct roce_gid_attr gateways[VERBS_MAX_GATEWAYS];
	int nb_addresses = read_addresses(VERBS_OPT_IP, settings->addresses, ROCE_MAX_GIDS);
	int nb_gateways = read_addresses(VERBS_OPT_GATEWAY, gateways, VERBS_MAX_GATEWAYS);
	int vlan = 0;

	if (nb_addresses < 0 || nb_gateways < 0 ||
	    read_number(VERBS_OPT_VLAN, 1, ROCE_MAX_VLAN_ID, &vlan) < 0)
		return -EINVAL;
	if (nb_addresses == 0 && (settings->eal != NULL || vlan != 0))
		return ROCE_REFUSE(EINVAL, "--%s needs --ip", vlan != 0 ? "vlan" : "eal");
	settings->nb_addresses = nb_addresses;
	settings->nb_gateways = nb_gateways;
	for (int i = 0; i < nb_addresses; i++)
		settings->addresses[i].vlan_id = vlan;
	for (int i = 0; i < nb_gateways; i++)
		settings->gateways[i] = gateways[i].gid;
	return 0;
}

static int
read_port(struct verbs_settings *settings)
{
	int priority = -1;

	if (read_number(VERBS_OPT_PFC, 0, MAX_PRIORITY, &priority) < 0)
		return -EINVAL;
	settings->port.pfc_priorities = priority < 0 ? 0 : 1 << priority;
	settings->port.rx_interrupts = text_of(VERBS_OPT_RX_INTERRUPTS) != NULL;
	if (settings->eal == NULL && (priority >= 0 || settings->port.rx_interrupts))
		return ROCE_REFUSE(EINVAL, "--%s needs --eal",
				   priority >= 0 ? "pfc" : "rx-interrupts");
	return 0;
}

static int
read_impairment(struct roce_impair_conf *conf)
{
	for (enum verbs_option option = VERBS_OPT_IMPAIR; option < VERBS_NB_OPTIONS; option++) {
		const char *name = verbs_options[option].name, *text = text_of(option);
		const char *problem = text != NULL ? roce_impair_parse(conf, name, text) : NULL;

		if (problem != NULL)
			return ROCE_REFUSE(EINVAL, "--%s '%s' %s", name, text, problem);
	}
	return 0;
}

int
verbs_settings_read(struct verbs_settings *settings)
{
	const char *name = text_of(VERBS_OPT_NAME);

	if (name == NULL)
		name = DEFAULT_NAME;
	*settings = (struct verbs_settings){
		.name = name,
		.link = text_of(VERBS_OPT_LINK),
		.iface = text_of(VERBS_OPT_IFACE),
		.eal = text_of(VERBS_OPT_EAL),
		.capture = text_of(VERBS_OPT_CAPTURE),
		.poll_core = -1,
		.stats = text_of(VERBS_OPT_STATS) != NULL,
		.telemetry = text_of(VERBS_OPT_TELEMETRY) != NULL,
		.features = (text_of(VERBS_OPT_GO_BACK_N) == NULL ? ROCE_FEATURE_SELECTIVE : 0) |
			    (text_of(VERBS_OPT_NO_ECN) == NULL ? ROCE_FEATURE_ECN : 0),
	};
	if (name[0] == '\0' || name[strspn(name, NAME_CHARACTERS)] != '\0' ||
	    strlen(name) >= IBV_SYSFS_NAME_MAX)
		return ROCE_REFUSE(EINVAL, "--name is '%s', not 1 to %d letters, digits, _ or -",
				   name, IBV_SYSFS_NAME_MAX - 1);
	if ((settings->link != NULL) + (settings->iface != NULL) + (settings->eal != NULL) > 1)
		return ROCE_REFUSE(EINVAL, "give only one of --link, --iface and --eal");
	if (read_number(VERBS_OPT_POLL_CORE, 0, CPU_SETSIZE - 1, &settings->poll_core) < 0 ||
	    read_port(settings) < 0 || read_impairment(&settings->impair) < 0)
		return -EINVAL;
	return read_network(settings);
}
