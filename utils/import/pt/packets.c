/* Lists each stream's packets, by the names in Intel's manual. */
#include <inttypes.h>
#include <stdio.h>

#include "utils/base/units.h"
#include "utils/import/pt/outputs.h"

enum { DETAIL_SIZE = 96, PACKETS_SEARCHED = 100000 };

static const char *const names[] = {
    [ppt_invalid] = "invalid", [ppt_unknown] = "unknown", [ppt_pad] = "PAD",
    [ppt_psb] = "PSB",         [ppt_psbend] = "PSBEND",   [ppt_fup] = "FUP",
    [ppt_tip] = "TIP",         [ppt_tip_pge] = "TIP.PGE", [ppt_tip_pgd] = "TIP.PGD",
    [ppt_tnt_8] = "TNT",       [ppt_tnt_64] = "TNT",      [ppt_mode] = "MODE",
    [ppt_pip] = "PIP",         [ppt_vmcs] = "VMCS",       [ppt_cbr] = "CBR",
    [ppt_tsc] = "TSC",         [ppt_tma] = "TMA",         [ppt_mtc] = "MTC",
    [ppt_cyc] = "CYC",         [ppt_stop] = "STOP",       [ppt_ovf] = "OVF",
    [ppt_mnt] = "MNT",         [ppt_exstop] = "EXSTOP",   [ppt_mwait] = "MWAIT",
    [ppt_pwre] = "PWRE",       [ppt_pwrx] = "PWRX",       [ppt_ptw] = "PTW",
};

/* A packet holds only the bits that differ from the last address. */
static void put_address(char *out, const struct pt_packet_ip *packet, uint64_t *last)
{
    int bits = packet->ipc == pt_ipc_update_16   ? 16
               : packet->ipc == pt_ipc_update_32 ? 32
               : packet->ipc == pt_ipc_full      ? 64
                                                 : 48;
    uint64_t mask = UINT64_MAX >> (64 - bits), given = packet->ip & mask;

    if (packet->ipc == pt_ipc_suppressed) {
        sprintf(out, "no address");
        return;
    }
    if (packet->ipc == pt_ipc_sext_48)
        *last = given >> 47 ? UINT64_MAX : 0;
    *last = (*last & ~mask) | given;
    sprintf(out, "0x%" PRIx64 " = 0x%" PRIx64, given, *last);
}

static void put_mode(char *out, const struct pt_packet_mode *mode)
{
    static const char *const widths[] = {"unknown", "16", "32", "64"};

    if (mode->leaf == pt_mol_tsx)
        sprintf(out, "TSX abort=%d in=%d", mode->bits.tsx.abrt, mode->bits.tsx.intx);
    else
        sprintf(out, "Exec %s", widths[pt_get_exec_mode(&mode->bits.exec)]);
}

static void put_number_of(char *out, const struct pt_packet *packet)
{
    const __typeof__(packet->payload) *payload = &packet->payload;

    sprintf(out, "0x%" PRIx64,
            packet->type == ppt_tsc    ? payload->tsc.tsc
            : packet->type == ppt_mtc  ? payload->mtc.ctc
            : packet->type == ppt_cyc  ? payload->cyc.value
            : packet->type == ppt_cbr  ? payload->cbr.ratio
            : packet->type == ppt_vmcs ? payload->vmcs.base
            : packet->type == ppt_mnt  ? payload->mnt.payload
                                       : payload->ptw.payload);
}

static void put_detail(char *out, const struct pt_packet *packet, uint64_t *last_address)
{
    const __typeof__(packet->payload) *payload = &packet->payload;

    switch (packet->type) {
    case ppt_psb:
        *last_address = 0;
        break;
    case ppt_fup:
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
        put_address(out, &payload->ip, last_address);
        break;
    case ppt_tnt_8:
    case ppt_tnt_64:
        for (int bit = MIN(payload->tnt.bit_size, 64); bit--;)
            *out++ = payload->tnt.payload >> bit & 1 ? 'T' : 'N';
        break;
    case ppt_mode:
        put_mode(out, &payload->mode);
        break;
    case ppt_pip:
        sprintf(out, "cr3=0x%" PRIx64 " nr=%d", payload->pip.cr3, payload->pip.nr);
        break;
    case ppt_tma:
        sprintf(out, "ctc=0x%x fc=0x%x", payload->tma.ctc, payload->tma.fc);
        break;
    case ppt_mwait:
        sprintf(out, "hints=0x%x extensions=0x%x", payload->mwait.hints, payload->mwait.ext);
        break;
    case ppt_pwre:
        sprintf(out, "state=%d.%d hw=%d", payload->pwre.state, payload->pwre.sub_state,
                payload->pwre.hw);
        break;
    case ppt_pwrx:
        sprintf(out, "last=%d deepest=%d", payload->pwrx.last, payload->pwrx.deepest);
        break;
    case ppt_tsc:
    case ppt_mtc:
    case ppt_cyc:
    case ppt_cbr:
    case ppt_vmcs:
    case ppt_mnt:
    case ppt_ptw:
        put_number_of(out, packet);
        break;
    default:
        break;
    }
}

/* Padding is left out. */
static bool list_stretch(struct capture *capture, const struct stretch *stretch, uint64_t *count)
{
    struct pt_config config = decoder_config(capture, stretch);
    struct pt_packet_decoder *decoder = allocated(pt_pkt_alloc_decoder(&config));
    uint64_t offset = 0, last_address = 0;
    int status = pt_pkt_sync_forward(decoder);
    bool is_wanted = true;

    while (is_wanted && status >= 0) {
        char detail[DETAIL_SIZE] = "";
        struct pt_packet packet;

        pt_pkt_get_offset(decoder, &offset);
        status = pt_pkt_next(decoder, &packet, sizeof packet);
        if (status < 0 && status != -pte_eos) {
            is_wanted = list_line(capture, "%08" PRIx64 "  error: %s", stretch->offset + offset,
                                  pt_errstr(pt_errcode(status)));
            status = pt_pkt_sync_forward(decoder);
        } else if (status >= 0 && packet.type != ppt_pad) {
            put_detail(detail, &packet, &last_address);
            is_wanted = list_line(
                capture, "%08" PRIx64 "  %-*s%s", stretch->offset + offset, *detail ? 9 : 0,
                names[packet.type < COUNT_OF(names) ? packet.type : ppt_unknown], detail);
            ++*count;
        }
    }
    pt_pkt_free_decoder(decoder);
    return is_wanted;
}

void list_packets(struct capture *capture)
{
    uint64_t count = 0;

    array_for_each(stream, &capture->streams) {
        list_line(capture, "stream %s", stream->name);
        array_for_each(stretch, &stream->stretches) {
            if (stretch->follows_loss)
                list_line(capture, "gap: perf did not keep what came here");
            if (stretch->packets.left && !list_stretch(capture, stretch, &count))
                return;
        }
    }
    list_line(capture, "%s packet%s", count_text(count).text, plural(count));
}

bool has_packets_of(const struct capture *capture, enum pt_packet_type type)
{
    struct pt_packet packet = {0};

    array_for_each(stream, &capture->streams) {
        struct pt_packet_decoder *decoder;
        struct pt_config config;
        int status;

        if (packet.type == type || !stream->stretches.count)
            continue;
        config = decoder_config(capture, &stream->stretches.items[0]);
        decoder = pt_pkt_alloc_decoder(&config);
        status = pt_pkt_sync_forward(decoder);
        for (int left = PACKETS_SEARCHED; left && status >= 0 && packet.type != type; left--)
            status = pt_pkt_next(decoder, &packet, sizeof packet);
        pt_pkt_free_decoder(decoder);
    }
    return packet.type == type;
}
