/* Starting the HDF5 writer, and talking to it. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int socket;
} hd_writer_process;

bool hd_writer_start(hd_writer_process *writer, const char *path, hd_error *error);
/* If the writer has given up, fails with its reason. */
bool hd_writer_send(const hd_writer_process *writer, const char *bytes, size_t size,
                    hd_error *error);
/* Waits for the writer's next answer. */
bool hd_writer_answer(const hd_writer_process *writer, hd_error *error);
/* Hangs up, and waits for the process to end. */
void hd_writer_stop(const hd_writer_process *writer);
