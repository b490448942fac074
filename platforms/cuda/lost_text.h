/* Finds where nvcc has stripped instructions that were hidden in a comment, as sst is. */
#pragma once

#include <stddef.h>

/* The first line of embedded PTX at which instructions seem to be missing, or 0. It is a guess. */
size_t hd_line_of_lost_text(const char *ptx);
