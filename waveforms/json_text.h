#pragma once

#include <jansson.h>

/* JSON is UTF-8. In a text that is not, what is not ASCII becomes a question mark. Gives NULL only
 * if memory ran out. */
json_t *hd_json_text(const char *text);
