#include "waveforms/json_text.h"

#include <stdlib.h>
#include <string.h>

json_t *hd_json_text(const char *text)
{
    json_t *json = json_string(text);
    char *ascii = json ? NULL : strdup(text);
    if (!ascii)
        return json;
    for (char *at = ascii; *at; at++)
        if ((unsigned char)*at > 0x7f)
            *at = '?';
    json = json_string(ascii);
    free(ascii);
    return json;
}
