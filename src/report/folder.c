#include "report/folder.h"
#include "base/output.h"
#include "report/page.h"

#include <string.h>
#include <unistd.h>

rk_status rk_folder_path(const char *folder, const char *name, char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return RK_FAIL(RK_ERROR_IO, "cannot write %s in %.200s...: the path is too long", name, folder);
    return rk_output_folder(folder);
}

rk_status rk_folder_text(const char *folder, const char *name, rk_status status, char **text) {
    RK_TRY(status);
    char path[PATH_MAX];
    status = rk_folder_path(folder, name, path);
    if (status == RK_OK && *text)
        status = rk_output_write(path, *text, strlen(*text));
    else if (status == RK_OK)
        unlink(path);
    rk_free(*text);
    return status;
}

static void write_cell(FILE *stream, const json_t *cell) {
    if (json_is_string(cell))
        rk_write_csv_text(stream, json_string_value(cell));
    else if (json_is_number(cell))
        rk_write_csv_number(stream, json_number_value(cell));
    else if (json_is_boolean(cell))
        fputs(json_is_true(cell) ? "true" : "false", stream);
}

/* A NULL row gives the names. */
static void write_row(FILE *stream, json_t *columns, const json_t *row) {
    for (void *at = json_object_iter(columns); at;) {
        if (row)
            write_cell(stream, json_object_get(row, json_object_iter_key(at)));
        else
            rk_write_csv_text(stream, json_object_iter_key(at));
        at = json_object_iter_next(columns, at);
        fputc(at ? ',' : '\n', stream);
    }
}

static rk_status table_text(const json_t *rows, char **text) {
    if (!rows)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    rk_page page;
    RK_TRY(rk_page_open(&page));
    write_row(page.stream, json_array_get(rows, 0), NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        write_row(page.stream, json_array_get(rows, 0), json_array_get(rows, i));
    return rk_page_close(&page, RK_OK, text);
}

rk_status rk_folder_table(const char *folder, const char *name, json_t *rows) {
    char *text;
    rk_status status = table_text(rows, &text);
    json_decref(rows);
    return rk_folder_text(folder, name, status, &text);
}
