// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "identify.h"
#include "text.h"

#define MIN_BLOCK_SHIFT		9
#define MAX_BLOCK_SHIFT		12
#define MAX_IN_CAPSULE		16384U
#define KAS_UNIT_MS		100U

static void take_transfer_limits(struct krio_ctrl *ctrl, const struct krio_nvme_id_controller *id)
{
	u32 shift = id->mdts + ctrl->page_shift, maxcmd = le16_to_cpu(id->maxcmd);
	u64 capsule = (u64)le32_to_cpu(id->ioccsz) * 16;

	if (id->mdts && shift < 32 && (u64)KRIO_NVME_PAGE << shift < ctrl->max_transfer)
		ctrl->max_transfer = KRIO_NVME_PAGE << shift;
	if (maxcmd && maxcmd < ctrl->queue_depth)
		ctrl->queue_depth = maxcmd;
	if (le32_to_cpu(id->sgls) & KRIO_NVME_SGLS_OFFSET && !id->icdoff &&
	    capsule > sizeof(struct krio_nvme_command)) {
		capsule -= sizeof(struct krio_nvme_command);
		ctrl->max_in_capsule = capsule < MAX_IN_CAPSULE ? (u32)capsule : MAX_IN_CAPSULE;
	}
}

int krio_identify_controller(struct krio_ctrl *ctrl, struct krio_fault *fault)
{
	const struct krio_nvme_id_controller *id = (void *)ctrl->reply;
	u32 granule_ms = le16_to_cpu(id->kas) * KAS_UNIT_MS;

	if (le16_to_cpu(id->controller) != ctrl->id)
		return krio_fault(fault, -EPROTO, "controller %u now calls itself %u", ctrl->id,
				  le16_to_cpu(id->controller));
	if (!(le32_to_cpu(id->sgls) & KRIO_NVME_SGLS_KEYED))
		return krio_fault(fault, -EPROTO, "it takes no keyed SGLs, which RDMA needs");
	take_transfer_limits(ctrl, id);
	/* The server rounds the timeout up. */
	if (granule_ms)
		ctrl->keep_alive_ms = (ctrl->keep_alive_ms + granule_ms - 1) / granule_ms * granule_ms;
	ctrl->has_ana = id->cmic & KRIO_NVME_CMIC_ANA;
	krio_copy_text(ctrl->identity.serial, id->serial, sizeof(id->serial));
	krio_copy_text(ctrl->identity.model, id->model, sizeof(id->model));
	krio_copy_text(ctrl->identity.firmware, id->firmware, sizeof(id->firmware));
	return 0;
}

int krio_identify_only_namespace(struct krio_ctrl *ctrl, struct krio_fault *fault)
{
	const __le32 *list = (void *)ctrl->reply;
	u32 first = le32_to_cpu(list[0]);

	if (!first || first == ~0U)
		return krio_fault(fault, -ENXIO, "the subsystem has none for this host");
	if (list[1])
		return krio_fault(fault, -ENOTUNIQ,
				  "there are several (%u, %u%s); end the target with /%s/NSID", first,
				  le32_to_cpu(list[1]), list[2] ? " and more" : "",
				  ctrl->config->subsys_nqn);
	ctrl->identity.nsid = first;
	return 0;
}

int krio_identify_no_namespace(const struct krio_ctrl *ctrl, struct krio_fault *fault)
{
	return krio_fault(fault, -ENXIO, "subsystem %s has no namespace %u",
			  ctrl->config->subsys_nqn, ctrl->identity.nsid);
}

int krio_identify_namespace(struct krio_ctrl *ctrl, struct krio_fault *fault)
{
	const struct krio_nvme_id_namespace *id = (void *)ctrl->reply;
	u32 index = (id->flbas & 0xf) | (id->last_format > 15 ? (id->flbas & 0x60) >> 1 : 0);
	u32 shift = id->format[index].block_shift;
	u64 blocks = le64_to_cpu(id->blocks);

	ctrl->ana_group = ctrl->has_ana ? le32_to_cpu(id->ana_group) : 0;
	if (!blocks)
		return krio_identify_no_namespace(ctrl, fault);
	if (index > id->last_format)
		return krio_fault(fault, -EPROTO, "it uses block format %u of %u", index,
				  id->last_format + 1);
	if (shift < MIN_BLOCK_SHIFT || shift > MAX_BLOCK_SHIFT)
		return krio_fault(fault, -EOPNOTSUPP,
				  "its blocks have 2^%u bytes, and krio handles 512 to 4096", shift);
	if (id->format[index].metadata)
		return krio_fault(fault, -EOPNOTSUPP,
				  "its blocks carry metadata, which krio does not handle");
	if (blocks >> (63 - shift))
		return krio_fault(fault, -EPROTO, "it claims %llu blocks", blocks);
	if (ctrl->config->writable && id->attributes & KRIO_NVME_NS_WRITE_PROTECTED)
		return krio_fault(fault, -EROFS, "it is write-protected");
	ctrl->identity.size = blocks << shift;
	ctrl->identity.block_size = 1U << shift;
	memcpy(ctrl->identity.nguid, id->nguid, sizeof(id->nguid));
	memcpy(ctrl->identity.eui64, id->eui64, sizeof(id->eui64));
	return 0;
}

/* Each descriptor is a type, a length, two reserved bytes and its value. */
int krio_identify_descriptors(struct krio_ctrl *ctrl, struct krio_fault *fault)
{
	const u8 *next = (void *)ctrl->reply, *end = next + sizeof(ctrl->reply);

	memset(ctrl->identity.uuid, 0, sizeof(ctrl->identity.uuid));
	for (; end - next >= 4 && next[1] && end - next >= 4 + next[1]; next += 4 + next[1]) {
		if (next[0] == KRIO_NVME_DESCRIPTOR_UUID && next[1] == sizeof(ctrl->identity.uuid))
			memcpy(ctrl->identity.uuid, next + 4, sizeof(ctrl->identity.uuid));
		if (next[0] == KRIO_NVME_DESCRIPTOR_CSI && next[4])
			return krio_fault(fault, -EOPNOTSUPP,
					  "it has command set %u, not plain blocks", next[4]);
	}
	return 0;
}

void krio_identify_ana(struct krio_ctrl *ctrl)
{
	const struct krio_nvme_ana_log *log = (void *)ctrl->reply;
	u32 state = KRIO_NVME_ANA_UNKNOWN, i;

	for (i = 0; i < le16_to_cpu(log->groups) && i < ARRAY_SIZE(log->group); i++)
		if (le32_to_cpu(log->group[i].id) == ctrl->ana_group)
			state = log->group[i].state & 0xf;
	WRITE_ONCE(ctrl->ana_state, state);
}

static bool is_zero(const u8 *bytes, size_t length)
{
	while (length && !bytes[length - 1])
		length--;
	return !length;
}

const u8 *krio_identity_uuid(const struct krio_identity *identity)
{
	return is_zero(identity->uuid, sizeof(identity->uuid)) ? identity->nguid : identity->uuid;
}

int krio_ctrl_check_storage(const struct krio_ctrl *ctrl, const struct krio_identity *expected,
			    struct krio_fault *fault)
{
	const struct krio_identity *found = &ctrl->identity;
	bool anonymous = is_zero(krio_identity_uuid(expected), sizeof(expected->uuid)) &&
			 is_zero(expected->eui64, sizeof(expected->eui64));

	fault->step = NULL;
	if (memcmp(expected->uuid, found->uuid, sizeof(found->uuid)) != 0 ||
	    memcmp(expected->nguid, found->nguid, sizeof(found->nguid)) != 0 ||
	    memcmp(expected->eui64, found->eui64, sizeof(found->eui64)) != 0 ||
	    (anonymous && strcmp(expected->serial, found->serial) != 0))
		return krio_fault(fault, -ESTALE,
				  "the server has other storage than this connection's: its identifier differs");
	if (expected->size != found->size || expected->block_size != found->block_size)
		return krio_fault(fault, -ESTALE,
				  "the storage had %llu bytes in blocks of %u, and has %llu in blocks of %u; disconnect and connect again to accept that",
				  expected->size, expected->block_size, found->size,
				  found->block_size);
	if (ctrl->ana_state > KRIO_NVME_ANA_NON_OPTIMIZED)
		return krio_fault(fault, -EHOSTDOWN, "the ANA state of this path, %u, allows no I/O",
				  ctrl->ana_state);
	return 0;
}

void krio_discovery_add(struct krio_discovery *discovery,
			const struct krio_nvme_discovery_entry *entry)
{
	char *nqn = discovery->nqn[discovery->nqn[0][0] != '\0'];

	if (discovery->log)
		discovery->log[discovery->read] = *entry;
	discovery->read++;
	if (entry->transport != KRIO_NVME_TRANSPORT_RDMA ||
	    entry->subtype != KRIO_NVME_SUBTYPE_NVM || nqn[0])
		return;
	krio_copy_text(nqn, entry->nqn, KRIO_NQN_LEN);
	/* A subsystem has an entry for each of its ports. */
	if (!strcmp(discovery->nqn[0], discovery->nqn[1]))
		discovery->nqn[1][0] = '\0';
}

int krio_discovery_choose(const struct krio_discovery *discovery, struct krio_ctrl_config *config,
			  struct krio_fault *fault)
{
	fault->step = "discovering the subsystem";
	if (!discovery->nqn[0][0])
		return krio_fault(fault, -EACCES,
				  "the server offers none to host %s; add that NQN to its allowed hosts",
				  config->host_nqn);
	if (discovery->nqn[1][0])
		return krio_fault(fault, -ENOTUNIQ,
				  "there are several, such as %.150s and %.150s; end the target with /NQN",
				  discovery->nqn[0], discovery->nqn[1]);
	memcpy(config->subsys_nqn, discovery->nqn[0], sizeof(config->subsys_nqn));
	return 0;
}
