/* Value Change Dump (IEEE 1364), with GTKWave's extension for strings. */
#include "waveforms/waves/format.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static void *vcd_open(const char *path, const char *version)
{
    FILE *file = fopen(path, "we");
    if (file)
        fprintf(file, "$version %s $end\n$timescale 1ps $end\n", version);
    return file;
}

static void vcd_enter_scope(void *file, const char *name)
{
    fprintf(file, "$scope module %s $end\n", name);
}

static void vcd_leave_scope(void *file)
{
    fputs("$upscope $end\n", file);
}

/* The codes are !, ", # and so on to ~, and then !! and so on, lowest digit first. */
static void put_code(FILE *file, uint32_t signal)
{
    enum { DIGITS = '~' - '!' + 1 };
    for (signal++; signal; signal = (signal - 1) / DIGITS)
        putc_unlocked('!' + (int)((signal - 1) % DIGITS), file);
}

static void vcd_declare(void *file, uint32_t signal, const char *name, unsigned bits)
{
    fprintf(file, "$var %s %u ", bits ? "wire" : "string", bits ? bits : 1);
    put_code(file, signal);
    fprintf(file, " %s $end\n", name);
}

static void vcd_end_declarations(void *file)
{
    fputs("$enddefinitions $end\n", file);
}

static void vcd_time(void *file, uint64_t time)
{
    fprintf(file, "#%" PRIu64 "\n", time);
}

static void end_change(FILE *file, uint32_t signal)
{
    put_code(file, signal);
    putc_unlocked('\n', file);
}

static void vcd_number(void *file, uint32_t signal, const char *digits, size_t length)
{
    if (length == 1) {
        putc_unlocked(*digits, file);
    } else {
        /* A reader fills in a run of 0, x or z on the left. */
        while (length > 1 && *digits != '1')
            digits++, length--;
        putc_unlocked('b', file);
        fwrite_unlocked(digits, 1, length, file);
        putc_unlocked(' ', file);
    }
    end_change(file, signal);
}

static void vcd_text(void *file, uint32_t signal, const char *text, size_t length)
{
    putc_unlocked('s', file);
    for (const unsigned char *c = (const unsigned char *)text; length; length--, c++) {
        if (isascii(*c) && isgraph(*c) && *c != '\\')
            putc_unlocked(*c, file);
        else
            fprintf(file, "\\%03o", *c);
    }
    putc_unlocked(' ', file);
    end_change(file, signal);
}

static int vcd_check(void *file, bool flush)
{
    if (!flush && !ferror_unlocked(file))
        return 0;
    if (fflush(file) != 0)
        return errno;
    return ferror(file) ? EIO : 0;
}

static int vcd_close(void *file)
{
    int cause = vcd_check(file, true);
    return fclose(file) != 0 && !cause ? errno : cause;
}

const hd_wave_format hd_vcd_format = {
    .open = vcd_open,
    .enter_scope = vcd_enter_scope,
    .leave_scope = vcd_leave_scope,
    .declare = vcd_declare,
    .end_declarations = vcd_end_declarations,
    .time = vcd_time,
    .number = vcd_number,
    .text = vcd_text,
    .check = vcd_check,
    .close = vcd_close,
};
