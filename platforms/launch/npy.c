#include "platforms/launch/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = 6, MAX_HEADER = 4096, WRITTEN_HEADER = 118 /* data starts at 128 */ };

/* The header is a Python dictionary, as repr() spells it. Gives what follows a key, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool read_type(const char *header, hd_npy *array, hd_error *error)
{
    const char *descr = value_of(header, "descr");
    bool usable = *descr && strchr("<|=", *descr) && descr[1];
    char kind = 0;
    if (usable && strchr("uifb", descr[1]))
        kind = descr[1];
    if (kind == 'i' || kind == 'b')
        kind = kind == 'i' ? 's' : 'u';
    array->type = kind ? hd_element_type_of(kind, (unsigned)strtoul(descr + 2, NULL, 10)) : NULL;
    return array->type ||
           hd_fail(error, HD_ERROR_INPUT,
                   "its elements are \"%.*s\"; convert them to little-endian integers or floats "
                   "with astype()",
                   (int)strcspn(descr, "'\"\n"), descr);
}

static bool read_shape(const char *header, hd_npy *array, hd_error *error)
{
    const char *at = value_of(header, "shape");
    unsigned long_axes = 0;
    array->count = 1;
    bool ok = *at == '(';
    while (ok && (at += strspn(at, "(, "), *at != ')')) {
        char *end;
        uint64_t length = strtoull(at, &end, 10);
        ok = isdigit((unsigned char)*at) &&
             !__builtin_mul_overflow(array->count, length, &array->count);
        long_axes += length > 1;
        at = end;
    }
    if (!ok)
        return hd_fail(error, HD_ERROR_INPUT, "its header has no valid shape");
    if (long_axes > 1 && *value_of(header, "fortran_order") == 'T')
        return hd_fail(error, HD_ERROR_INPUT,
                       "it is in Fortran order; save numpy.ascontiguousarray() of it");
    return true;
}

bool hd_npy_parse(const char *bytes, size_t size, hd_npy *array, hd_error *error)
{
    if (size < 12 || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0 || bytes[6] < 1 || bytes[6] > 3)
        return hd_fail(error, HD_ERROR_INPUT, "not a .npy file; write it with numpy.save()");
    size_t start = bytes[6] == 1 ? 10 : 12;
    uint32_t length = 0;
    memcpy(&length, bytes + 8, start - 8);
    if (length >= MAX_HEADER || length > size - start)
        return hd_fail(error, HD_ERROR_INPUT, "its header is cut short or too long");
    char header[MAX_HEADER] = {0};
    memcpy(header, bytes + start, length);
    if (!read_type(header, array, error) || !read_shape(header, array, error))
        return false;
    array->data = (const uint8_t *)bytes + start + length;
    uint64_t present = (size - start - length) / array->type->size;
    return present >= array->count ||
           hd_fail(error, HD_ERROR_INPUT, "it is cut short: %" PRIu64 " of %" PRIu64 " elements",
                   present, array->count);
}

const hd_element_type *hd_npy_type(const hd_element_type *type)
{
    bool native = type->kind != 'b' && type == hd_element_type_of(type->kind, type->size);
    return native ? type : hd_element_type_of('u', type->size);
}

void hd_npy_write_header(FILE *file, const hd_element_type *type, uint64_t count)
{
    type = hd_npy_type(type);
    char header[WRITTEN_HEADER];
    snprintf(header, sizeof header,
             "{'descr': '<%c%u', 'fortran_order': False, 'shape': (%" PRIu64 ",), }",
             type->kind == 's' ? 'i' : type->kind, type->size, count);
    fprintf(file, MAGIC "%c%c%c%c%-*s\n", 1, 0, WRITTEN_HEADER, 0, WRITTEN_HEADER - 1, header);
}
