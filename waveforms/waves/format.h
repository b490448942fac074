/* A file format for waveforms. Time is in picoseconds. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Signals are numbered from 0 as they are declared. `file` is what `open` gave. */
typedef struct {
    /* NULL, with errno set, on failure. */
    void *(*open)(const char *path, const char *version);
    void (*enter_scope)(void *file, const char *name);
    void (*leave_scope)(void *file);
    /* With no bits it holds text. */
    void (*declare)(void *file, uint32_t signal, const char *name, unsigned bits);
    void (*end_declarations)(void *file);
    void (*time)(void *file, uint64_t time);
    /* A number is a character for each bit, highest first: 0, 1, x or z. */
    void (*number)(void *file, uint32_t signal, const char *digits, size_t length);
    void (*text)(void *file, uint32_t signal, const char *text, size_t length);
    /* These return 0, or the errno of a write that failed. */
    int (*check)(void *file, bool flush);
    int (*close)(void *file);
} hd_wave_format;

extern const hd_wave_format hd_vcd_format, hd_fst_format;
