/* Numbers and names as people like to read them, whatever locale the program has chosen. */
#pragma once

#include <stdint.h>

/* Returned by value, so that several can be arguments of one printf. */
typedef struct {
    char text[48];
} hd_figure;

/* "1,234,567" */
hd_figure hd_figure_count(uint64_t count);
/* Three digits and a prefix: "12.3 us", "1.50 GB/s". */
hd_figure hd_figure_scaled(double value, const char *unit);
/* part / whole: "12.34", or "-" if there is no whole. */
hd_figure hd_figure_ratio(uint64_t part, uint64_t whole);
/* "12.3%", or "-". */
hd_figure hd_figure_percent(uint64_t part, uint64_t whole);
/* Without return type and parameters, to be freed. NULL if the name is not a mangled one. */
char *hd_figure_demangle(const char *mangled);
/* The same, or the name as it is, cut to fit. */
hd_figure hd_figure_kernel(const char *mangled);
