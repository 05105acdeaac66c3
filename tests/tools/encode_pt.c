/*
 * Writes Intel PT packets with libipt's encoder: encode_pt < LINES > STREAM
 * A line is a packet's name and up to two hexadecimal numbers.
 */
#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>

#include "utils/base/text.h"

static const struct kind {
    const char *name;
    enum pt_packet_type type;
} kinds[] = {
    {"psb", ppt_psb}, {"psbend", ppt_psbend}, {"ovf", ppt_ovf},     {"tnt", ppt_tnt_8},
    {"tip", ppt_tip}, {"fup", ppt_fup},       {"pge", ppt_tip_pge}, {"pgd", ppt_tip_pgd},
    {"pip", ppt_pip}, {"mode", ppt_mode},     {"tsc", ppt_tsc},     {"tma", ppt_tma},
    {"mtc", ppt_mtc}, {"cbr", ppt_cbr},       {"cyc", ppt_cyc},
};

/* As short as the last address allows. 0 is no address. */
static struct pt_packet_ip compress(uint64_t address, uint64_t *last)
{
    uint64_t changed = address ^ *last;

    if (!address)
        return (struct pt_packet_ip){pt_ipc_suppressed, 0};
    *last = address;
    return (struct pt_packet_ip){changed >> 32   ? pt_ipc_sext_48
                                 : changed >> 16 ? pt_ipc_update_32
                                                 : pt_ipc_update_16,
                                 address};
}

static void fill(struct pt_packet *packet, uint64_t first, uint64_t second, uint64_t *last)
{
    switch (packet->type) {
    case ppt_psb:
    case ppt_ovf:
        *last = 0;
        break;
    case ppt_tnt_8:
        packet->payload.tnt = (struct pt_packet_tnt){first, second};
        break;
    case ppt_mode:
        packet->payload.mode.bits.exec = pt_set_exec_mode(ptem_64bit);
        break;
    case ppt_pip:
        packet->payload.pip.cr3 = first;
        break;
    case ppt_tsc:
        packet->payload.tsc.tsc = first;
        break;
    case ppt_tma:
        packet->payload.tma = (struct pt_packet_tma){first, second};
        break;
    case ppt_mtc:
        packet->payload.mtc.ctc = first;
        break;
    case ppt_cbr:
        packet->payload.cbr.ratio = first;
        break;
    case ppt_cyc:
        packet->payload.cyc.value = first;
        break;
    case ppt_psbend:
        break;
    default:
        packet->payload.ip = compress(first, last);
    }
}

int main(void)
{
    uint8_t bytes[32];
    struct pt_config config = {.size = sizeof config, .begin = bytes, .end = bytes + sizeof bytes};
    struct pt_encoder *encoder = allocated(pt_alloc_encoder(&config));
    char line[128], name[16];
    uint64_t last = 0;
    int size = 0;

    while (size >= 0 && fgets(line, sizeof line, stdin)) {
        struct pt_packet packet = {0};
        uint64_t first = 0, second = 0;

        sscanf(line, "%15s %" SCNx64 " %" SCNx64, name, &first, &second);
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (same_text(name, kinds[i].name))
                packet.type = kinds[i].type;
        fill(&packet, first, second, &last);
        pt_enc_sync_set(encoder, 0);
        size = pt_enc_next(encoder, &packet);
        if (size < 0)
            fprintf(stderr, "%s: %s", pt_errstr(pt_errcode(size)), line);
        else
            fwrite(bytes, 1, size, stdout);
    }
    pt_free_encoder(encoder);
    return size < 0;
}
