#include "platforms/cuda/entry_points.h"

#include "base/bits.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    Elf *elf;
    Elf_Data *data; /* NULL if the file has no such table */
    size_t names;   /* the section that holds them */
} symbol_table;

typedef struct {
    int index;
    bool in_source_file;
} cursor;

/* ---- Reading the file */

/* NULL, which libelf takes as a file with no sections, if it cannot be read. */
static Elf *open_object(hd_object object)
{
    int file = open(object.path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDREAD);
    close(file);
    return elf;
}

/* The first section of that type and, unless it is NULL, that name. */
static Elf_Scn *find_section(Elf *elf, GElf_Word type, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type != type)
            continue;
        const char *its_name = elf_strptr(elf, names, header->sh_name);
        if (!name || (its_name && strcmp(its_name, name) == 0))
            return section;
    }
    return NULL;
}

static symbol_table find_table(Elf *elf, GElf_Word type)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(elf, type, NULL, &header);
    return section ? (symbol_table){elf, elf_getdata(section, NULL), header.sh_link}
                   : (symbol_table){0};
}

/* Gives the next symbol that is named like an entry point, or NULL after the last.
 *
 * It passes over static functions, since CUDA 12's headers put a wrapper called cudaLaunchKernel in
 * each source file. The runtime's own symbols are local too, but linkers either leave them hidden
 * or list them under no file. */
static const char *next_entry_point(const symbol_table *table, cursor *at, GElf_Sym *symbol)
{
    while (table->data && gelf_getsym(table->data, at->index++, symbol)) {
        const char *name = elf_strptr(table->elf, table->names, symbol->st_name);
        if (GELF_ST_TYPE(symbol->st_info) == STT_FILE)
            at->in_source_file = name && name[0];
        bool is_static = at->in_source_file && GELF_ST_BIND(symbol->st_info) == STB_LOCAL &&
                         GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT;
        if (name && !is_static && strncmp(name + strspn(name, "_"), "cuda", 4) == 0)
            return name;
    }
    return NULL;
}

static bool has_symbol(const symbol_table *table, const char *wanted, bool defined)
{
    cursor at = {0};
    GElf_Sym symbol;
    for (const char *name; (name = next_entry_point(table, &at, &symbol));)
        if (strcmp(name, wanted) == 0 && (symbol.st_shndx != SHN_UNDEF) == defined)
            return true;
    return false;
}

/* By what each release added or dropped. */
static int runtime_major(const symbol_table *table)
{
    if (has_symbol(table, "cudaGetDeviceProperties_v2", true))
        return 12;
    return has_symbol(table, "cudaThreadSynchronize", true) ? 11 : 13;
}

static bool has_device_code(Elf *elf)
{
    GElf_Shdr unused;
    return find_section(elf, SHT_PROGBITS, ".nvFatBinSegment", &unused);
}

/* This is asked of every library, and reading a few headers costs less than mapping the file. */
bool hd_has_device_code(hd_object object)
{
    int file = open(object.path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    bool found = has_device_code(elf);
    elf_end(elf);
    close(file);
    return found;
}

static bool find_runtime(Elf *elf, int *major, hd_error *error)
{
    symbol_table dynamic = find_table(elf, SHT_DYNSYM);
    if (has_symbol(&dynamic, HD_REGISTER_FAT_BINARY, false))
        return true; /* it links the runtime dynamically */
    symbol_table table = find_table(elf, SHT_SYMTAB);
    if (!has_symbol(&table, HD_REGISTER_FAT_BINARY, true))
        return !has_device_code(elf) ||
               hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "it is stripped, so Heddle cannot find the runtime's entry points");
    *major = runtime_major(&table);
    return *major >= 12 ||
           hd_fail(error, HD_ERROR_UNSUPPORTED, "Heddle serves only CUDA 12 and 13");
}

bool hd_find_static_runtime(hd_object object, int *major, hd_error *error)
{
    Elf *elf = open_object(object);
    *major = 0;
    bool ok = find_runtime(elf, major, error);
    elf_end(elf);
    return ok;
}

/* ---- Redirecting */

static bool write_jump(uintptr_t from, uint64_t function_bytes, void *to, hd_error *error)
{
#ifdef __x86_64__
    enum { FUNCTION_ALIGNMENT = 16 }; /* the shortest entry points need their padding too */
    struct __attribute__((packed)) {
        uint8_t load_r11[2];
        void *target;
        uint8_t jump_to_r11[3];
    } code = {{0x49, 0xbb}, to, {0x41, 0xff, 0xe3}};
    if (hd_round_up(from + function_bytes, FUNCTION_ALIGNMENT) - from < sizeof code)
        return hd_fail(error, HD_ERROR_UNSUPPORTED, "an entry point is too short to redirect");
    memcpy((void *)from, &code, sizeof code);
    return true;
#else
    (void)from, (void)function_bytes, (void)to;
    return hd_fail(error, HD_ERROR_UNSUPPORTED, "Heddle can redirect it only on x86-64");
#endif
}

static bool protect(uintptr_t start, size_t bytes, int protection, hd_error *error)
{
    size_t lead = start % (size_t)getpagesize();
    return mprotect((void *)(start - lead), lead + bytes, protection) == 0 ||
           hd_fail(error, HD_ERROR_IO, "the system forbids redirecting it (%s)", strerror(errno));
}

/* The code stays executable throughout: dlsym may call the program's own malloc. */
static bool redirect(Elf *elf, uintptr_t base, hd_replacement *replacement, void *context,
                     hd_error *error)
{
    GElf_Shdr header;
    Elf_Scn *text = find_section(elf, SHT_PROGBITS, ".text", &header);
    if (!text)
        return hd_fail(error, HD_ERROR_UNSUPPORTED, "it has no .text section");
    uintptr_t start = base + header.sh_addr;
    bool ok = protect(start, header.sh_size, PROT_READ | PROT_EXEC | PROT_WRITE, error);
    symbol_table table = find_table(elf, SHT_SYMTAB);
    cursor at = {0};
    GElf_Sym symbol;
    for (const char *name; ok && (name = next_entry_point(&table, &at, &symbol));) {
        void *ours = symbol.st_shndx == elf_ndxscn(text) ? replacement(context, name) : NULL;
        ok = !ours || write_jump(base + symbol.st_value, symbol.st_size, ours, error);
    }
    return ok && protect(start, header.sh_size, PROT_READ | PROT_EXEC, error);
}

bool hd_redirect_entry_points(hd_object object, hd_replacement *replacement, void *context,
                              hd_error *error)
{
    Elf *elf = open_object(object);
    bool ok = redirect(elf, object.base, replacement, context, error);
    elf_end(elf);
    return ok;
}

void hd_explain_static_runtime(const char *kind, const char *name, const hd_error *error)
{
    (void)fprintf(stderr,
                  "heddle: %s: %s links the CUDA runtime statically, and %s: add `-cudart shared` "
                  "to nvcc's flags\n",
                  kind, name, error->message);
}
