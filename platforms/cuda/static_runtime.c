/* Serves programs that carry NVIDIA's runtime inside them, as nvcc's do by default. Its entry
 * points are local symbols of the executable; before the program's own constructors run, each is
 * overwritten in memory with a jump to ours. The file is not changed. */
#include "base/bits.h"
#include "base/error.h"
#include "platforms/cuda/api.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REMEDY "add `-cudart shared` to nvcc's flags"
#define REGISTER_FAT_BINARY "__cudaRegisterFatBinary"

typedef struct {
    Elf *elf;
    Elf_Data *data; /* NULL if the file has no such table */
    size_t names;   /* the section that holds them */
} symbol_table;

typedef struct {
    int index;
    bool in_source_file;
} cursor;

/* ---- Reading the executable */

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

/* ---- Redirecting */

static int first_object_base(struct dl_phdr_info *object, size_t size, void *base)
{
    (void)size;
    *(uintptr_t *)base = object->dlpi_addr;
    return 1;
}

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

/* `text` is the section that holds the entry points, and `base` where the executable was loaded. */
static bool write_jumps(const symbol_table *table, size_t text, uintptr_t base, hd_error *error)
{
    void *library = dlopen(hd_cuda_major == 12 ? "libcudart.so.12" : "libcudart.so.13",
                           RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return hd_fail(error, HD_ERROR_NOT_FOUND, "Heddle's own library has been renamed");
    cursor at = {0};
    GElf_Sym symbol;
    bool done = true;
    for (const char *name; done && (name = next_entry_point(table, &at, &symbol));) {
        void *ours = symbol.st_shndx == text ? dlsym(library, name) : NULL;
        done = !ours || write_jump(base + symbol.st_value, symbol.st_size, ours, error);
    }
    dlclose(library);
    return done;
}

static bool protect(uintptr_t start, size_t bytes, int protection, hd_error *error)
{
    size_t lead = start % (size_t)getpagesize();
    return mprotect((void *)(start - lead), lead + bytes, protection) == 0 ||
           hd_fail(error, HD_ERROR_IO, "the system forbids redirecting it (%s)", strerror(errno));
}

/* The code stays executable throughout: dlsym may call the program's own malloc. */
static bool redirect(const symbol_table *table, hd_error *error)
{
    GElf_Shdr header;
    Elf_Scn *text = find_section(table->elf, SHT_PROGBITS, ".text", &header);
    if (!text)
        return hd_fail(error, HD_ERROR_UNSUPPORTED, "it has no .text section");
    uintptr_t base = 0;
    dl_iterate_phdr(first_object_base, &base);
    uintptr_t start = base + header.sh_addr;
    return protect(start, header.sh_size, PROT_READ | PROT_EXEC | PROT_WRITE, error) &&
           write_jumps(table, elf_ndxscn(text), base, error) &&
           protect(start, header.sh_size, PROT_READ | PROT_EXEC, error);
}

static bool serve(Elf *elf, hd_error *error)
{
    symbol_table dynamic = find_table(elf, SHT_DYNSYM);
    if (has_symbol(&dynamic, REGISTER_FAT_BINARY, false))
        return true; /* it links the runtime dynamically */
    symbol_table table = find_table(elf, SHT_SYMTAB);
    GElf_Shdr unused;
    if (!has_symbol(&table, REGISTER_FAT_BINARY, true))
        return !find_section(elf, SHT_PROGBITS, ".nvFatBinSegment", &unused) ||
               hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "it is stripped, so Heddle cannot find the runtime's entry points");
    int major = runtime_major(&table);
    if (major < 12)
        return hd_fail(error, HD_ERROR_UNSUPPORTED, "Heddle serves only CUDA 12 and 13");
    return major != hd_cuda_major || redirect(&table, error); /* the other library's turn */
}

__attribute__((constructor)) static void serve_static_runtime(void)
{
    int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return; /* `heddle run` will report a program that never reached us */
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    hd_error error;
    bool served = !elf || serve(elf, &error);
    elf_end(elf);
    close(file);
    if (served)
        return;
    fprintf(stderr, "heddle: %s links the CUDA runtime statically, and %s: " REMEDY "\n",
            program_invocation_name, error.message);
    _exit(EXIT_FAILURE); /* it would run on a real GPU, or on none */
}
