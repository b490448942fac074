#include "platforms/run/figure.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From the C++ runtime, which SystemC brings along; <cxxabi.h> is not for C. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

enum { KERNEL_WIDTH = 40 };

hd_figure hd_figure_count(uint64_t count)
{
    char digits[24];
    hd_figure figure = {{0}};
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            figure.text[to++] = ',';
        figure.text[to++] = digits[from];
    }
    return figure;
}

hd_figure hd_figure_scaled(double value, const char *unit)
{
    static const char *const prefixes[] = {"n", "u", "m", "", "k", "M", "G", "T"};
    size_t prefix = 3;
    for (; value >= 999.5 && prefix < 7; prefix++)
        value /= 1000;
    for (; value > 0 && value < 0.9995 && prefix > 0; prefix--)
        value *= 1000;
    int decimals = value > 0 ? (value < 99.95) + (value < 9.995) : 0;
    hd_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f%s%s%s", decimals, value,
             *unit || *prefixes[prefix] ? " " : "", prefixes[prefix], unit);
    return figure;
}

hd_figure hd_figure_ratio(uint64_t part, uint64_t whole)
{
    hd_figure figure = {"-"};
    if (whole)
        snprintf(figure.text, sizeof figure.text, "%.2f", (double)part / (double)whole);
    return figure;
}

hd_figure hd_figure_percent(uint64_t part, uint64_t whole)
{
    hd_figure figure = {"-"};
    if (whole)
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100.0 * (double)part / (double)whole);
    return figure;
}

/* Cuts the parentheses that end the text, with all that they hold. */
static void drop_parameters(char *name)
{
    size_t at = strlen(name), depth = 0;
    if (!at || name[at - 1] != ')')
        return;
    do {
        at--;
        depth += name[at] == ')';
        depth -= name[at] == '(';
    } while (at && depth);
    if (at)
        name[at] = '\0';
}

char *hd_figure_demangle(const char *mangled)
{
    static const char result[] = "void ";
    int status;
    /* Without the test, a C kernel called "f" would be shown as "float". */
    char *plain = strncmp(mangled, "_Z", 2) ? NULL : __cxa_demangle(mangled, NULL, NULL, &status);
    if (!plain)
        return NULL;
    drop_parameters(plain);
    const char *name = strncmp(plain, result, strlen(result)) ? plain : plain + strlen(result);
    return memmove(plain, name, strlen(name) + 1);
}

hd_figure hd_figure_kernel(const char *mangled)
{
    char *plain = hd_figure_demangle(mangled);
    const char *name = plain ? plain : mangled;
    hd_figure figure;
    bool cut = strlen(name) > KERNEL_WIDTH;
    snprintf(figure.text, sizeof figure.text, "%.*s%s", cut ? KERNEL_WIDTH - 3 : KERNEL_WIDTH, name,
             cut ? "..." : "");
    free(plain);
    return figure;
}
