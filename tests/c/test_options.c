#include "base/options.h"
#include "support/check.h"

#include <string.h>

static rk_options *make(void) {
    rk_options *options;
    assert_ok(rk_options_create(&options));
    return options;
}

TEST(every_row_is_unique_documented_and_admits_its_default) {
    rk_options *options = make();
    for (size_t i = 0; i < rk_option_count(); i++) {
        const rk_option *option = rk_option_at(i);
        assert_ptr_equal(rk_option_find(option->name), option);
        assert_true(strlen(option->help) > 0 && strlen(option->commands) > 0);
        assert_true(option->form || option->type == RK_OPTION_FLAG);
        assert_ok(rk_options_set(options, option->name, option->fallback));
    }
    rk_options_free(options);
}

TEST(values_are_read_as_people_type_them) {
    rk_options *options = make();
    uint8_t key[32];
    assert_ok(rk_options_set(options, "target", "Last-Round"));
    assert_string_equal(rk_options_get(options, "target"), "last-round");
    assert_ok(rk_options_set(options, "byte", "0, 5,13-15"));
    assert_int_equal(rk_options_bytes(options, "byte"), 0xe021);
    assert_ok(rk_options_set(options, "seed", "1e3"));
    assert_int_equal(rk_options_size(options, "seed"), 1000);
    assert_ok(rk_options_set(options, "window", "40:"));
    assert_int_equal(rk_options_span(options, "window").start, 40);
    assert_int_equal(rk_options_span(options, "window").end, SIZE_MAX);
    assert_ok(rk_options_set(options, "key", "0x00 01:02 03040506070809 0A0b0c0d0e0F"));
    assert_int_equal(rk_options_key(options, "key", key), 16);
    for (size_t i = 0; i < 16; i++)
        assert_int_equal(key[i], i);
    rk_options_free(options);
}

TEST(a_bad_value_is_named_and_changes_nothing) {
    static const char *const cases[][3] = {{"byte", "16", "0 to 15"},
                                           {"byte", "2,", "0 to 15"},
                                           {"byte", "3-1", "0 to 15"},
                                           {"seed", "1.5", "whole number"},
                                           {"threads", "-1", "from 0 to 1024"},
                                           {"threads", "nan", "whole number"},
                                           {"window", "9:9", "START below"},
                                           {"window", "1:2:3", "START below"},
                                           {"key", "0011", "32, 48 or 64"},
                                           {"target", "sbo", "sbox|sbox-in"},
                                           {"output", "", "PATH"}};
    rk_options *options = make();
    for (size_t i = 0; i < RK_COUNT(cases); i++) {
        assert_fails(rk_options_set(options, cases[i][0], cases[i][1]), RK_ERROR_USAGE, cases[i][2]);
        assert_false(rk_options_given(options, cases[i][0]));
    }
    assert_fails(rk_options_set(options, "sead", "1"), RK_ERROR_USAGE, "no option 'sead'");
    rk_options_free(options);
}

TEST(suggestions_yield_to_what_was_given) {
    rk_options *options = make(), *clone;
    assert_ok(rk_options_set(options, "seed", "7"));
    assert_ok(rk_options_clone(options, &clone));
    assert_ok(rk_options_suggest(clone, "seed=8 threads=3"));
    assert_int_equal(rk_options_size(clone, "seed"), 7);
    assert_int_equal(rk_options_size(clone, "threads"), 3);
    assert_false(rk_options_given(options, "threads"));
    rk_options_free(clone);
    rk_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_unique_documented_and_admits_its_default),
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(a_bad_value_is_named_and_changes_nothing),
        cmocka_unit_test(suggestions_yield_to_what_was_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
