/* An audit library for the dynamic loader (rtld-audit(7)): a program that asks for a CUDA library
 * gets the one of that name in this library's own folder. So does a program that carries the
 * runtime inside it, and asks for nothing.
 *
 * LD_LIBRARY_PATH would lose to an RPATH, to dlopen with a full path, and to a script that puts
 * the toolkit first. A plain LD_PRELOAD would load the simulator into every shell on the way. */
#include "platforms/cli/redirect.h"

#include "platforms/cli/keep_ptx.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static Elf_Data *section_data(Elf *elf, const char *wanted)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strcmp(name, wanted) == 0)
            return elf_rawdata(section, NULL);
    }
    return NULL;
}

/* It has device code, and names no libcudart. */
static bool has_static_runtime(void)
{
    static const char library[] = "libcudart.so";
    int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    Elf_Data *names = section_data(elf, ".nvFatBinSegment") ? section_data(elf, ".dynstr") : NULL;
    bool found = names && !memmem(names->d_buf, names->d_size, library, strlen(library));
    elf_end(elf);
    close(file);
    return found;
}

/* The loader never frees the answer; it asks once for each library. */
static const char *ours_or(const char *file, const char *otherwise)
{
    static const char anchor = 0;
    Dl_info self;
    char *path;
    if (!dladdr(&anchor, &self) ||
        asprintf(&path, "%.*s%s", (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname,
                 file) < 0)
        return otherwise;
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return otherwise;
}

static const char *redirect(const char *name)
{
    if (starts_with(name, HD_IF_STATIC)) {
        const char *runtime =
            has_static_runtime() ? ours_or(name + strlen(HD_IF_STATIC), NULL) : NULL;
        return runtime ? runtime : ours_or("libheddle-nothing.so", name);
    }
    return starts_with(basename(name), "libcuda") ? ours_or(basename(name), name) : name;
}

EXPORTED unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    (void)cookie;
    return (char *)(flag == LA_SER_ORIG ? redirect(name) : name);
}

EXPORTED unsigned la_objopen(struct link_map *object, Lmid_t namespace, uintptr_t *cookie)
{
    (void)namespace, (void)cookie;
    return hd_keep_ptx_bindings(object);
}
