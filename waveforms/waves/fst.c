/* GTKWave's Fast Signal Trace, through its own library. */
#include "waveforms/waves/format.h"

#include <errno.h>
#include <fstapi.h>
#include <stdlib.h>
#include <string.h>

/* The library would gather 128 MiB before it wrote a block. */
enum { BLOCK_BYTES = 2 << 20, BYTES_FOR_A_CHANGE = 6, PICOSECONDS = -12 };

typedef struct {
    void *writer;
    size_t gathered;
    char path[];
} fst_file;

static void *writer_of(void *file)
{
    return ((fst_file *)file)->writer;
}

static void *fst_open(const char *path, const char *version)
{
    fst_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file || !(file->writer = fstWriterCreate(path, 1))) {
        free(file);
        return NULL;
    }
    memcpy(file->path, path, strlen(path) + 1);
    fstWriterSetPackType(file->writer, FST_WR_PT_LZ4);
    fstWriterSetTimescale(file->writer, PICOSECONDS);
    fstWriterSetVersion(file->writer, version);
    fstWriterSetDate(file->writer, "none"); /* equal runs give equal files */
    return file;
}

static void fst_enter_scope(void *file, const char *name)
{
    fstWriterSetScope(writer_of(file), FST_ST_VCD_MODULE, name, NULL);
}

static void fst_leave_scope(void *file)
{
    fstWriterSetUpscope(writer_of(file));
}

/* The library's handles count from 1. */
static void fst_declare(void *file, uint32_t signal, const char *name, unsigned bits)
{
    (void)signal;
    fstWriterCreateVar(writer_of(file), bits ? FST_VT_VCD_WIRE : FST_VT_GEN_STRING, FST_VD_IMPLICIT,
                       bits, name, 0);
}

static void fst_end_declarations(void *file)
{
    (void)file;
}

static void fst_time(void *context, uint64_t time)
{
    fst_file *file = context;
    if (file->gathered >= BLOCK_BYTES) {
        fstWriterFlushContext(file->writer);
        file->gathered = 0;
    }
    fstWriterEmitTimeChange(file->writer, time);
}

static void fst_number(void *context, uint32_t signal, const char *digits, size_t length)
{
    fst_file *file = context;
    file->gathered += length + BYTES_FOR_A_CHANGE;
    fstWriterEmitValueChange(file->writer, signal + 1, digits);
}

static void fst_text(void *context, uint32_t signal, const char *text, size_t length)
{
    fst_file *file = context;
    file->gathered += length + BYTES_FOR_A_CHANGE;
    fstWriterEmitVariableLengthValueChange(file->writer, signal + 1, text, (uint32_t)length);
}

static int fst_check(void *file, bool flush)
{
    (void)flush;
    return fstWriterGetFseekFailed(writer_of(file)) ? EIO : 0;
}

/* The library ignores a write that fails, so the test is whether the file opens. */
static int fst_close(void *context)
{
    fst_file *file = context;
    int cause = fst_check(file, true);
    fstWriterClose(file->writer);
    void *reader = fstReaderOpen(file->path);
    if (reader)
        fstReaderClose(reader);
    free(file);
    return reader ? cause : EIO;
}

const hd_wave_format hd_fst_format = {
    .open = fst_open,
    .enter_scope = fst_enter_scope,
    .leave_scope = fst_leave_scope,
    .declare = fst_declare,
    .end_declarations = fst_end_declarations,
    .time = fst_time,
    .number = fst_number,
    .text = fst_text,
    .check = fst_check,
    .close = fst_close,
};
