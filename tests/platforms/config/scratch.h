/* A fresh working directory for each test, and files in it. */
#pragma once

#include "tests/testing.h"

#include <stdbool.h>

int scratch_enter(void **state);
int scratch_leave(void **state);

#define scratch_test(function) \
    cmocka_unit_test_setup_teardown(function, scratch_enter, scratch_leave)

void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
/* Fills `bytes`, ends them with a terminator, and gives how many there were. */
size_t read_bytes(const char *path, char *bytes, size_t room);
bool exists(const char *path);
