#include "report/html.h"

#include <math.h>
#include <string.h>

static const char style[] =
    "*{box-sizing:border-box}"
    "body{margin:0 auto;padding:28px 24px 48px;max-width:1008px;background:#fff;color:#23272e;"
    "font:15px/1.5 system-ui,Helvetica,Arial,sans-serif;overflow-wrap:anywhere;"
    "-webkit-print-color-adjust:exact;print-color-adjust:exact}\n"
    "h1{font-size:26px;line-height:1.2;margin:0}"
    "h2{font-size:19px;margin:34px 0 8px;padding-bottom:4px;border-bottom:1px solid #d5d8de}"
    "h3{font-size:16px;margin:26px 0 4px}h2,h3,h2+p{break-after:avoid}p,ul{margin:8px 0}a{color:#00619a}\n"
    "code,pre{font:.9em ui-monospace,Menlo,Consolas,monospace}"
    "pre{margin:8px 0;padding:10px 12px;background:#f3f4f6;border-radius:6px;white-space:pre-wrap}"
    "small,.aside{color:#5b616b;font-size:.87em}svg[role]{display:block;width:100%;height:auto;margin:8px 0;"
    "break-inside:avoid}\n"
    ".recovered{--ink:#0b6b46;--wash:#e2f4ea}.unproven{--ink:#805400;--wash:#fcf0d4}"
    ".not-recovered{--ink:#454b55;--wash:#eceef1}"
    ".verdict{padding:1px 9px;border-radius:10px;color:var(--ink);background:var(--wash);font-size:.9em;"
    "font-weight:600;white-space:nowrap}"
    ".banner{margin:16px 0;padding:12px 18px;border-left:6px solid var(--ink);border-radius:6px;"
    "background:var(--wash);font-size:17px}.banner b{color:var(--ink);font-size:20px}.banner p{margin:2px 0 "
    "0}\n"
    "dl{display:grid;grid-template-columns:10.5em 1fr;gap:3px 14px;margin:12px "
    "0}dt{color:#5b616b}dd{margin:0}\n"
    ".table{overflow-x:auto}table{width:100%;margin:8px 0;border-collapse:collapse;font-size:.92em;"
    "overflow-wrap:normal;font-variant-numeric:tabular-nums}"
    "th,td{padding:3px 8px;border-bottom:1px solid #e6e8ec;text-align:left;vertical-align:baseline}"
    "th{border-color:#9aa0a9;font-weight:600;vertical-align:bottom}.n{text-align:right}td.n{white-space:"
    "nowrap}"
    "td code{overflow-wrap:anywhere}.chosen{background:#eef5fb}.failed{color:#a8330b;font-weight:600}\n"
    "tr,.together{break-inside:avoid}@page{margin:14mm}"
    "@media print{body{max-width:none;padding:0;font-size:8.5pt;line-height:1.35}.table{overflow:visible}"
    "h1{font-size:20px}h2{font-size:15px;margin-top:16px}h3{font-size:13px;margin-top:14px}"
    ".banner{margin:10px 0;padding:8px 14px;font-size:13px}.banner b{font-size:16px}th,td{padding:2px 8px}"
    "a{color:inherit;text-decoration:none}}\n";

void rk_html_begin(FILE *stream, const char *title) {
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
          "'unsafe-inline'\">\n",
          stream);
    rk_html_text(stream, "title", title);
    rk_print(stream, "\n<style>\n%s</style>\n</head>\n<body>\n", style);
}

void rk_html_end(FILE *stream) { fputs("</body>\n</html>\n", stream); }

void rk_html_text(FILE *stream, const char *tag, const char *text) {
    rk_print(stream, "<%s>", tag);
    rk_write_escaped(stream, text ? text : "");
    rk_print(stream, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void rk_html_format(FILE *stream, const char *tag, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    rk_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    rk_html_text(stream, tag, text);
}

void rk_html_verdict(FILE *stream, const char *verdict) {
    fputs("<span class=\"verdict ", stream);
    rk_write_escaped(stream, verdict);
    fputs("\">", stream);
    rk_write_escaped(stream, verdict);
    fputs("</span>", stream);
}

void rk_html_table(FILE *stream, const char *const *headings) {
    fputs("<div class=\"table\"><table>\n<thead><tr>", stream);
    for (; *headings; headings++) {
        bool numbers = **headings == '>';
        rk_html_text(stream, numbers ? "th class=\"n\"" : "th", *headings + numbers);
    }
    fputs("</tr></thead>\n<tbody>\n", stream);
}

void rk_html_table_end(FILE *stream) { fputs("</tbody></table></div>\n", stream); }

void rk_html_number(FILE *stream, const char *format, double value) {
    rk_html_format(stream, RK_NUMBER_CELL, isfinite(value) ? format : "–", value);
}

void rk_html_count(FILE *stream, double count) {
    char text[RK_COUNT_SIZE];
    rk_html_text(stream, RK_NUMBER_CELL, isfinite(count) ? rk_format_count(text, count) : "–");
}
