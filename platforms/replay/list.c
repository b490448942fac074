#include "platforms/replay/list.h"

#include "isa/trace/scan.h"
#include "platforms/config/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool scan_copy(hd_text line, hd_listed *entry, hd_error *error)
{
    hd_text rest = line;
    entry->kind = hd_scan_words(&rest, "MemcpyDtoH ,") ? HD_LISTED_COPY_OUT : HD_LISTED_COPY_IN;
    return ((entry->kind == HD_LISTED_COPY_OUT || hd_scan_words(&rest, "MemcpyHtoD ,")) &&
            hd_scan_hex(&rest, &entry->address) && hd_scan_words(&rest, ",") &&
            hd_scan_decimal(&rest, &entry->size) && hd_scan_done(&rest)) ||
           hd_scan_fail(&line, "`MemcpyHtoD,ADDRESS,BYTES` or the name of a .traceg file", error);
}

/* Traces are often compressed after their list was written. */
static char *find_trace(const char *list, const char *name)
{
    char *path = hd_file_beside(list, name), *packed;
    if (!path || access(path, F_OK) == 0 || asprintf(&packed, "%s.xz", path) < 0)
        return path;
    bool is_packed = access(packed, F_OK) == 0;
    free(is_packed ? path : packed);
    return is_packed ? packed : path;
}

static bool visit_line(const char *list, hd_text line, hd_list_visitor *visit, void *context,
                       hd_error *error)
{
    hd_listed entry = {.kind = HD_LISTED_KERNEL};
    if (*line.at == '#')
        return true;
    if (!strcasestr(line.at, ".trace"))
        return scan_copy(line, &entry, error) && visit(context, &entry, error);
    char *path = find_trace(list, line.at);
    entry.path = path;
    bool ok = path ? visit(context, &entry, error) : hd_fail_no_memory(error);
    free(path);
    return ok;
}

bool hd_kernel_list_read(const char *path, hd_list_visitor *visit, void *context, hd_error *error)
{
    hd_lines *lines = hd_lines_open(path, error);
    hd_text line;
    bool ok = lines;
    while (ok && (ok = hd_lines_next(lines, &line, error)) && line.at)
        ok = visit_line(path, line, visit, context, error) || hd_lines_blame(lines, error);
    hd_lines_close(lines);
    return ok;
}
