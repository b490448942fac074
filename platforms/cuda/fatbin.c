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

/* A cubin built with -lineinfo or -G has a listing of its PTX, with a NUL after each line. */
static const Elf_Data *listing_of(Elf *cubin)
{
    size_t names = 0;
    if (elf_getshdrstrndx(cubin, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(cubin, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(cubin, names, header.sh_name) : NULL;
        if (name && !strcmp(name, ".nv_debug_ptx_txt"))
            return elf_rawdata(section, NULL);
    }
    return NULL;
}

/* The listing of the cubin that best suits `target`, as text; NULL if there is none. */
static char *listed_ptx(const char *entries, uint64_t size, uint32_t target)
{
    hd_error ignored;
    entry cubin = {0};
    if (!choose_entry(entries, size, KIND_CUBIN, target, &cubin, &ignored))
        return NULL;
    char *bytes = text_of(&cubin, &ignored), *text = NULL;
    (void)elf_version(EV_CURRENT);
    Elf *elf = bytes ? elf_memory(bytes, expanded_size(&cubin.header)) : NULL;
    const Elf_Data *listing = elf ? listing_of(elf) : NULL;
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
