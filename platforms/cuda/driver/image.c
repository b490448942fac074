#include "platforms/cuda/driver/image.h"

#include "base/bits.h"
#include "platforms/cuda/linking.h"

#include <ar.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#define FATBIN_MAGIC "\x50\xed\x55\xba"
#define WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define LTO_MAGIC "\xed\x43\x4e\x7f"

typedef struct {
    uint32_t target;
    FILE *ptx;
    hd_error *error;
} reader;

/* Stops at the first difference, so it reads no further than an image of unknown size goes. */
static bool starts_with(const char *image, size_t size, const char *magic)
{
    return size >= strlen(magic) && strncmp(image, magic, strlen(magic)) == 0;
}

static bool read_text(const reader *from, const char *image, size_t size)
{
    size_t length = strnlen(image, hd_min(size, HD_FATBIN_MAX_PTX_BYTES + 1));
    if (length > HD_FATBIN_MAX_PTX_BYTES)
        return hd_fail(from->error, HD_ERROR_INPUT,
                       "the PTX is over the limit of %d bytes: split it", HD_FATBIN_MAX_PTX_BYTES);
    return fprintf(from->ptx, "%.*s\n", (int)length, image) >= 0 || hd_fail_no_memory(from->error);
}

static bool read_fatbin(const reader *from, const void *image, size_t size)
{
    size_t without_ptx;
    char *text =
        hd_link_fatbins(&(hd_fatbin){image, size}, 1, from->target, &without_ptx, from->error);
    bool ok = text && read_text(from, text, SIZE_MAX);
    free(text);
    return ok;
}

/* ---- ELF */

/* When asked for line information, ptxas keeps a listing of its input, with a terminator after
 * each line. A linked cubin has one for each input. */
static bool read_listing(const reader *from, const char *listing, size_t size)
{
    for (size_t at = 0; at < size; at += strnlen(listing + at, size - at) + 1)
        if (!read_text(from, listing + at, size - at))
            return false;
    return true;
}

static bool read_sections(const reader *from, Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return hd_fail(from->error, HD_ERROR_INPUT, "the ELF image is damaged: %s", elf_errmsg(-1));
    bool found = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data = name ? elf_rawdata(section, NULL) : NULL;
        if (!data || !data->d_buf)
            continue;
        bool is_listing = starts_with(name, SIZE_MAX, ".nv_debug_ptx_txt");
        if (!is_listing && strcmp(name, "__nv_relfatbin") != 0 && strcmp(name, ".nv_fatbin") != 0)
            continue;
        found = is_listing ? read_listing(from, data->d_buf, data->d_size)
                           : read_fatbin(from, data->d_buf, data->d_size);
        if (!found)
            return false;
    }
    return found ||
           hd_fail(from->error, HD_ERROR_NOT_FOUND,
                   "the image holds machine code but no PTX, which is what Heddle runs. Load PTX "
                   "or a fat binary, or compile the cubin with -lineinfo, which keeps the PTX in "
                   "it. If it came from a cache of compiled kernels, clear that");
}

/* A member without PTX is passed over. If a kernel needs it, the undefined name is reported. */
static bool read_archive(const reader *from, Elf *archive)
{
    bool ok = true;
    Elf_Cmd command = ELF_C_READ_MMAP;
    for (Elf *member; ok && (member = elf_begin(-1, command, archive)); elf_end(member)) {
        ok = elf_kind(member) != ELF_K_ELF || read_sections(from, member) ||
             from->error->status == HD_ERROR_NOT_FOUND;
        command = elf_next(member);
    }
    return ok;
}

/* A cubin ends with its tables of sections and segments. */
static size_t elf_size(const void *image)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    return hd_max(header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize,
                  header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize);
}

static bool read_elf(const reader *from, const void *image, size_t size)
{
    (void)elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)image, size);
    bool ok = elf_kind(elf) == ELF_K_AR ? read_archive(from, elf) : read_sections(from, elf);
    elf_end(elf);
    return ok;
}

/* ---- Any image */

bool hd_image_read(const void *image, size_t size, uint32_t compute_capability, FILE *ptx,
                   hd_error *error)
{
    const reader from = {compute_capability, ptx, error};
    const bool sized = size != HD_IMAGE_UNKNOWN_SIZE;
    if (starts_with(image, size, FATBIN_MAGIC))
        return read_fatbin(&from, image, size);
    if (!sized && starts_with(image, size, WRAPPER_MAGIC))
        return read_fatbin(&from, ((const void *const *)image)[1], size);
    if (starts_with(image, size, ELFMAG))
        return read_elf(&from, image, sized ? size : elf_size(image));
    if (sized && starts_with(image, size, ARMAG))
        return read_elf(&from, image, size);
    if (starts_with(image, size, LTO_MAGIC))
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "the image is LTO IR: link it with nvJitLink, or compile without -dlto");
    return read_text(&from, image, size);
}
