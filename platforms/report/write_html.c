/* The page: page/report.html with the styles, the scripts and the report's JSON in it. */
#include "platforms/report/writers.h"

#include <string.h>

/* The build joins the page's files into this one; see CMakeLists.txt. */
__asm__(".pushsection .rodata\n"
        "hd_report_page: .incbin \"" HD_PAGE_FILE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char hd_report_page[] __attribute__((visibility("hidden")));

static const char data_mark[] = "REPORT_DATA";

bool hd_html_has_charts(void)
{
    return HD_HAS_CHARTS;
}

/* Only a '<' can end the script element that holds the JSON, and JSON has it only in strings. */
static int write_escaped(const char *json, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        if (json[i] == '<')
            fputs("\\u003c", out);
        else
            fputc_unlocked(json[i], out);
    return 0;
}

void hd_write_html(FILE *out, const json_t *report)
{
    const char *mark = strstr(hd_report_page, data_mark);
    fwrite(hd_report_page, 1, (size_t)(mark - hd_report_page), out);
    json_dump_callback(report, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    fputs(mark + strlen(data_mark), out);
}
