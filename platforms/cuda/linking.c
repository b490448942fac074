#include "platforms/cuda/linking.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NVIDIA's libcudadevrt only passes its calls on to the driver, and Heddle answers them itself. */
static bool is_device_runtime(const char *text)
{
    return strstr(text, " cnpGetParameterBuffer");
}

static bool append_object(FILE *linked, hd_fatbin object, uint32_t target, size_t *without_ptx,
                          hd_error *error)
{
    char *text = hd_fatbin_ptx(object.image, object.available, target, error);
    if (!text) {
        ++*without_ptx;
        return error->status == HD_ERROR_NOT_FOUND;
    }
    bool ok = is_device_runtime(text) || (fputs(text, linked) >= 0 && fputc('\n', linked) != EOF);
    free(text);
    return ok || hd_fail_no_memory(error);
}

char *hd_link_fatbins(const hd_fatbin *objects, size_t count, uint32_t target, size_t *without_ptx,
                      hd_error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *linked = open_memstream(&text, &size);
    bool ok = linked || hd_fail_no_memory(error);
    *without_ptx = 0;
    for (size_t i = 0; ok && i < count; i++)
        ok = append_object(linked, objects[i], target, without_ptx, error);
    if (linked && fclose(linked) != 0)
        ok = hd_fail_no_memory(error);
    if (ok && !size)
        ok = hd_fail(error, HD_ERROR_NOT_FOUND, HD_FATBIN_NO_PTX);
    if (ok)
        return text;
    free(text);
    return NULL;
}
