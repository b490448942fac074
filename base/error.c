#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void hd_error_set(hd_error *error, hd_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void hd_error_prepend(hd_error *error, const char *format, ...)
{
    const hd_error before = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    hd_error_append(error, "%s", before.message);
}

void hd_error_append(hd_error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}
