/* What all reports share: safe text, JSON and plots. */
#include "base/memory.h"
#include "report/json.h"
#include "report/page.h"
#include "report/plot.h"
#include "support/check.h"

#include <math.h>
#include <string.h>

static void check_written(void (*write)(FILE *, const char *), const char *text, const char *expected) {
    rk_page page;
    char *written;
    assert_ok(rk_page_open(&page));
    write(page.stream, text);
    assert_ok(rk_page_close(&page, RK_OK, &written));
    assert_string_equal(written, expected);
    rk_free(written);
}

TEST(users_text_stays_text) {
    check_written(rk_write_escaped, "<a b='c'>&\"é\x01", "&lt;a b=&#39;c&#39;&gt;&amp;&quot;é\uFFFD");
    check_written(rk_write_utf8, "\xff|\xc0\x80|\xed\xa0\x80|😀|\xe2\x82",
                  "\uFFFD|\uFFFD\uFFFD|\uFFFD\uFFFD\uFFFD|😀|\uFFFD\uFFFD");
    check_written(rk_write_csv_text, "a,\"b\"", "\"a,\"\"b\"\"\"");
    check_written(rk_write_csv_text, "\t=1+1", "\"'\t=1+1\"");
    check_written(rk_write_csv_text, "", "\"\"");
}

TEST(counts_have_commas) {
    char text[RK_COUNT_SIZE];
    assert_string_equal(rk_format_count(text, 999), "999");
    assert_string_equal(rk_format_count(text, 1234567), "1,234,567");
    assert_string_equal(rk_format_count(text, -100000), "-100,000");
    assert_string_equal(rk_format_count(text, 1e300), "1e+300");
}

TEST(json_holds_any_number_and_any_name) {
    char *text;
    json_t *json = rk_json_set_figure(json_pack("{so}", "name", rk_json_text("a\xff")), "x",
                                      (rk_figure){2, 0.5, INFINITY});
    json_t *expected = json_pack("{ss si s[fn]}", "name", "a\uFFFD", "x", 2, "x_interval", 0.5);
    assert_true(json_equal(json, expected));
    json_decref(expected);
    assert_fails(rk_json_finish(rk_json_set(json, "lost", NULL), &text), RK_ERROR_MEMORY, "out of memory");
}

static char *plot_of(rk_series series, bool log) {
    char *svg;
    rk_panel panel = {"<title>", {"<x>", log}, {"<y>", log}, &series, 1};
    assert_ok(rk_plot_svg(&(rk_plot){"<plot>", &panel, 1, .panel_height = 220}, &svg));
    return svg;
}

TEST(a_long_series_is_small_and_keeps_its_peak) {
    enum { LENGTH = 200000 };
    rk_arena arena = {0};
    float *values = RK_NEW(&arena, float, LENGTH);
    assert_ok(rk_arena_check(&arena));
    values[123457] = 1;
    char *svg = plot_of((rk_series){.n_points = LENGTH, .y_floats = values}, false);
    assert_true(strlen(svg) < 20000);
    assert_non_null(strstr(svg, " 10.5L")); /* 220 * (1 - 1 / 1.05) from the top */
    rk_free(svg);
    rk_arena_free(&arena);
}

TEST(every_style_draws_any_values) {
    const double values[][3] = {
        {0, 0, 0}, {NAN, INFINITY, -INFINITY}, {-1e308, 1e-320, 1e308}, {1e-250, 1, 1e250}, {5, 5, 5}};
    for (size_t i = 0; i < RK_COUNT(values) * 8; i++) {
        for (rk_plot_style style = RK_PLOT_LINE; style <= RK_PLOT_REGIONS; style++) {
            const double *v = values[i / 8];
            char *svg = plot_of(
                (rk_series){"<label>", style, .n_points = i % 4, .x = v, .y = v, .low = v, .high = v}, i & 4);
            assert_true(!strstr(svg, "nan") && !strstr(svg, "inf"));
            assert_true(!strstr(svg, "<label>") && !strstr(svg, "<x>") && strstr(svg, "&lt;title&gt;"));
            rk_free(svg);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(users_text_stays_text),
        cmocka_unit_test(counts_have_commas),
        cmocka_unit_test(json_holds_any_number_and_any_name),
        cmocka_unit_test(a_long_series_is_small_and_keeps_its_peak),
        cmocka_unit_test(every_style_draws_any_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
