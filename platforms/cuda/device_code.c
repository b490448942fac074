#include "platforms/cuda/device_code.h"

#include "platforms/cuda/linking.h"
#include "platforms/gpu/settings.h"

#include <errno.h>
#include <fatbinary_section.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Where a fat binary lies in the process. */
typedef struct {
    uintptr_t address;
    size_t available; /* up to the end of its segment */
    const char *file;
} origin;

static int find_origin(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    origin *where = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t offset = where->address - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || offset >= segment->p_memsz)
            continue;
        where->available = segment->p_memsz - offset;
        if (object->dlpi_name[0])
            where->file = basename(object->dlpi_name);
        return 1;
    }
    return 0;
}

static origin origin_of(const void *image)
{
    origin where = {(uintptr_t)image, SIZE_MAX, program_invocation_short_name};
    dl_iterate_phdr(find_origin, &where);
    return where;
}

const char *hd_device_code_file(const void *code)
{
    return origin_of(code).file;
}

static uint32_t target_of(const hd_cuda *cuda)
{
    return (uint32_t)hd_cuda_parameter(cuda, "gpu.compute_capability");
}

static bool check_wrapper(const __fatBinC_Wrapper_t *wrapper, hd_error *error)
{
    if (!wrapper || wrapper->magic != FATBINC_MAGIC || !wrapper->data)
        return hd_fail(error, HD_ERROR_INPUT, "the device code is not a fat binary: use nvcc");
    if (wrapper->version != FATBINC_VERSION && wrapper->version != FATBINC_LINK_VERSION)
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "device code of version %d is not supported: use nvcc 12 or 13",
                       wrapper->version);
    return true;
}

/* What nvlink made is usually machine code alone, but it lists its objects, which hold PTX. */
char *hd_device_code_ptx(const hd_cuda *cuda, const void *code, size_t *objects_without_ptx,
                         hd_error *error)
{
    const __fatBinC_Wrapper_t *wrapper = code;
    if (!check_wrapper(wrapper, error))
        return NULL;
    uint32_t target = target_of(cuda);
    char *text = hd_fatbin_ptx(wrapper->data, origin_of(wrapper->data).available, target, error);
    if (text || wrapper->version != FATBINC_LINK_VERSION || error->status != HD_ERROR_NOT_FOUND)
        return text;
    HD_LIST(hd_fatbin) objects = {0};
    bool ok = true;
    for (const void *const *image = wrapper->filename_or_fatbins; ok && image && *image; image++)
        ok = hd_list_push(&objects, (hd_fatbin){*image, origin_of(*image).available});
    if (ok || hd_fail_no_memory(error))
        text = hd_link_fatbins(objects.items, objects.count, target, objects_without_ptx, error);
    free(objects.items);
    return text;
}

static void set_registers(void *ptx, const char *function, hd_cubin_figure figure, uint32_t value)
{
    (figure == HD_CUBIN_REGISTERS ? hd_ptx_set_registers : hd_ptx_set_frame)(ptx, function, value);
}

void hd_device_code_describe(const hd_cuda *cuda, const void *code, hd_ptx *ptx)
{
    const __fatBinC_Wrapper_t *wrapper = code;
    if (wrapper->version == FATBINC_LINK_VERSION)
        hd_ptx_set_relocatable(ptx);
    if (hd_cuda_parameter(cuda, "ptx.registers") == HD_FROM_CUBIN)
        hd_fatbin_registers(wrapper->data, origin_of(wrapper->data).available, target_of(cuda),
                            set_registers, ptx);
}

/* ---- Showing it to the user */

#define PTX_FOLDER_VARIABLE "HEDDLE_PTX_DIR"

static const char *ptx_folder(void)
{
    const char *folder = getenv(PTX_FOLDER_VARIABLE);
    return folder && folder[0] ? folder : NULL;
}

void hd_cuda_say_where_ptx_is(const hd_cuda *cuda, const hd_error *error)
{
    if (!ptx_folder() && strstr(error->message, ".ptx:"))
        hd_run_note(cuda->run, "to see the PTX, run again with " PTX_FOLDER_VARIABLE "=FOLDER");
}

static bool save_ptx(const char *folder, const char *name, const char *text, hd_error *error)
{
    char *path;
    if (asprintf(&path, "%s/%s", folder, name) < 0)
        return hd_fail_no_memory(error);
    (void)mkdir(folder, 0777); /* if it is still missing, fopen says why */
    FILE *file = fopen(path, "we");
    bool saved = file && fputs(text, file) >= 0;
    if (file && fclose(file) != 0)
        saved = false;
    if (!saved)
        hd_error_set(error, HD_ERROR_IO, "cannot write %s: %s; check " PTX_FOLDER_VARIABLE, path,
                     strerror(errno));
    free(path);
    return saved;
}

void hd_cuda_save_ptx(const hd_cuda *cuda, const char *name, const char *text)
{
    hd_error error;
    if (ptx_folder() && !save_ptx(ptx_folder(), name, text, &error))
        hd_run_fail(cuda->run, &error);
}
