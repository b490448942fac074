/* NVIDIA does not document this format. The layout is that of nvcc 12 and 13's output: a header,
 * then entries, each a header and a payload. */
#include "platforms/cuda/fatbin.h"

#include <gelf.h>
#include <inttypes.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define MAGIC UINT32_C(0xba55ed50)
#define DAMAGED "the fat binary is damaged: "

enum { KIND_PTX = 1, KIND_CUBIN = 2 };
enum {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_SPECIFIC = 0x300000, /* for one chip or family, as sm_90a and sm_100f are */
};

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t entries_bytes;
} file_header;

typedef struct {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t payload_bytes; /* with padding */
    uint32_t compressed_bytes, options_offset;
    uint16_t minor, major;
    uint32_t target;
    uint32_t name_offset, name_bytes;
    uint64_t flags, reserved;
    uint64_t expanded_bytes;
} entry_header;

typedef struct {
    entry_header header;
    const char *payload;
} entry;

/* Lower is better. At one target, plain PTX wins: it leaves out the chip's special engines. */
static uint64_t distance(const entry_header *header, uint32_t target)
{
    uint64_t steps = header->target <= target ? target - header->target : header->target;
    return steps * 2 + ((header->flags & FLAG_SPECIFIC) != 0);
}

static bool choose_entry(const char *at, uint64_t left, uint16_t kind, uint32_t target, entry *best,
                         hd_error *error)
{
    while (left > 0) {
        entry_header header;
        if (left < sizeof header)
            return hd_fail(error, HD_ERROR_INPUT, DAMAGED "it ends inside an entry's header");
        memcpy(&header, at, sizeof header);
        if (header.header_bytes < sizeof header || header.header_bytes > left ||
            header.payload_bytes > left - header.header_bytes)
            return hd_fail(error, HD_ERROR_INPUT, DAMAGED "an entry's size is wrong");
        if (header.kind == kind &&
            (!best->payload || distance(&header, target) < distance(&best->header, target)))
            *best = (entry){header, at + header.header_bytes};
        at += header.header_bytes + header.payload_bytes;
        left -= header.header_bytes + header.payload_bytes;
    }
    return best->payload || hd_fail(error, HD_ERROR_NOT_FOUND, HD_FATBIN_NO_PTX);
}

static bool expand(const entry *ptx, char *text, size_t size)
{
    const entry_header *header = &ptx->header;
    if (!(header->flags & (FLAG_LZ4 | FLAG_ZSTD))) {
        memcpy(text, ptx->payload, size);
        return true;
    }
    if (header->compressed_bytes > header->payload_bytes || header->compressed_bytes > INT32_MAX)
        return false;
    if (header->flags & FLAG_ZSTD)
        return ZSTD_decompress(text, size, ptx->payload, header->compressed_bytes) == size;
    return LZ4_decompress_safe(ptx->payload, text, (int)header->compressed_bytes, (int)size) ==
           (int)size;
}

static uint64_t expanded_size(const entry_header *header)
{
    return header->flags & (FLAG_LZ4 | FLAG_ZSTD) ? header->expanded_bytes : header->payload_bytes;
}

static char *text_of(const entry *ptx, hd_error *error)
{
    uint64_t size = expanded_size(&ptx->header);
    if (size > HD_FATBIN_MAX_PTX_BYTES) {
        hd_error_set(error, HD_ERROR_INPUT,
                     "%" PRIu64 " bytes of PTX are over the limit of %d: split the source file",
                     size, HD_FATBIN_MAX_PTX_BYTES);
        return NULL;
    }
    char *text = malloc(size + 1);
    if (!text) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    if (!expand(ptx, text, size)) {
        hd_error_set(error, HD_ERROR_INPUT, DAMAGED "its PTX does not decompress");
        free(text);
        return NULL;
    }
    text[size] = '\0';
    return text;
}

static Elf_Data *section_of(Elf *cubin, const char *wanted, GElf_Shdr *header)
{
    size_t names = 0;
    if (elf_getshdrstrndx(cubin, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(cubin, section));) {
        const char *name =
            gelf_getshdr(section, header) ? elf_strptr(cubin, names, header->sh_name) : NULL;
        if (name && !strcmp(name, wanted))
            return elf_getdata(section, NULL);
    }
    return NULL;
}

/* `bytes` is the caller's to free, after elf_end. */
static Elf *open_cubin(const entry *cubin, char **bytes)
{
    hd_error ignored;
    *bytes = text_of(cubin, &ignored);
    (void)elf_version(EV_CURRENT);
    return *bytes ? elf_memory(*bytes, expanded_size(&cubin->header)) : NULL;
}

/* A cubin built with -lineinfo or -G has a listing of its PTX, with a NUL after each line. Gives
 * that of the cubin that best suits `target`, as text; NULL if there is none. */
static char *listed_ptx(const char *entries, uint64_t size, uint32_t target)
{
    hd_error ignored;
    entry cubin = {0};
    if (!choose_entry(entries, size, KIND_CUBIN, target, &cubin, &ignored))
        return NULL;
    char *bytes = NULL, *text = NULL;
    Elf *elf = open_cubin(&cubin, &bytes);
    GElf_Shdr header;
    const Elf_Data *listing = elf ? section_of(elf, ".nv_debug_ptx_txt", &header) : NULL;
    if (listing && listing->d_buf)
        text = calloc(listing->d_size + 1, 1);
    for (size_t i = 0; text && i < listing->d_size; i++) {
        text[i] = ((const char *)listing->d_buf)[i];
        if (!text[i])
            text[i] = '\n';
    }
    elf_end(elf);
    free(bytes);
    return text;
}

static bool read_header(const void *image, size_t available, file_header *header, hd_error *error)
{
    if (available < sizeof *header)
        return hd_fail(error, HD_ERROR_INPUT, DAMAGED "it ends inside its header");
    memcpy(header, image, sizeof *header);
    if (header->magic != MAGIC)
        return hd_fail(error, HD_ERROR_INPUT, "the device code is not a fat binary: use nvcc");
    if (header->version != 1)
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "fat binaries of version %u are not supported: use nvcc 12 or 13",
                       header->version);
    if (header->header_bytes < sizeof *header || header->header_bytes > available ||
        header->entries_bytes > available - header->header_bytes)
        return hd_fail(error, HD_ERROR_INPUT, DAMAGED "its size is wrong");
    return true;
}

char *hd_fatbin_ptx(const void *image, size_t available, uint32_t target, hd_error *error)
{
    file_header header;
    entry best = {0};
    if (!read_header(image, available, &header, error))
        return NULL;
    const char *entries = (const char *)image + header.header_bytes;
    if (!choose_entry(entries, header.entries_bytes, KIND_PTX, target, &best, error))
        return error->status == HD_ERROR_NOT_FOUND
                   ? listed_ptx(entries, header.entries_bytes, target)
                   : NULL;
    /* nvcc strips the comments from the PTX that it embeds, and with them an sst between CPTX_BEGIN
     * and CPTX_END. The listing keeps them. */
    char *text = text_of(&best, error), *listed = NULL;
    if (text && strstr(text, ".loc\t"))
        listed = listed_ptx(entries, header.entries_bytes, best.header.target);
    bool hides_text = listed && strstr(listed, "CPTX_BEGIN");
    free(hides_text ? text : listed);
    return hides_text ? listed : text;
}

/* .nv.info is a run of attributes. Only those of one format have data after their four bytes. */
static void list_registers(Elf *cubin, hd_register_sink *take, void *context)
{
    enum { WITH_DATA = 4, FRAME_SIZE = 0x11, REGISTER_COUNT = 0x2f, MOST_REGISTERS = 255 };
    GElf_Shdr header;
    const Elf_Data *info = section_of(cubin, ".nv.info", &header);
    Elf_Data *symbols = section_of(cubin, ".symtab", &header);
    if (!info || !info->d_buf || !symbols)
        return;
    struct {
        uint8_t format, kind;
        uint16_t bytes;
        uint32_t symbol, value;
    } attribute;
    for (size_t at = 0; at + sizeof attribute <= info->d_size;) {
        memcpy(&attribute, (const char *)info->d_buf + at, sizeof attribute);
        at += sizeof(uint32_t) + (attribute.format == WITH_DATA ? attribute.bytes : 0U);
        GElf_Sym symbol;
        const bool is_count = attribute.kind == REGISTER_COUNT && attribute.value <= MOST_REGISTERS;
        if (attribute.format != WITH_DATA || !(is_count || attribute.kind == FRAME_SIZE) ||
            !gelf_getsym(symbols, (int)attribute.symbol, &symbol))
            continue;
        const char *name = elf_strptr(cubin, header.sh_link, symbol.st_name);
        if (name)
            take(context, name, is_count ? HD_CUBIN_REGISTERS : HD_CUBIN_FRAME_BYTES,
                 attribute.value);
    }
}

void hd_fatbin_registers(const void *image, size_t available, uint32_t target,
                         hd_register_sink *take, void *context)
{
    hd_error ignored;
    file_header header;
    entry cubin = {0};
    if (!read_header(image, available, &header, &ignored) ||
        !choose_entry((const char *)image + header.header_bytes, header.entries_bytes, KIND_CUBIN,
                      target, &cubin, &ignored) ||
        cubin.header.target > target || cubin.header.target / 10 != target / 10)
        return;
    char *bytes = NULL;
    Elf *elf = open_cubin(&cubin, &bytes);
    if (elf)
        list_registers(elf, take, context);
    elf_end(elf);
    free(bytes);
}
