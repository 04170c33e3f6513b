/* The kernels compile as CUDA. This needs NVRTC, but no GPU. With the argument "all" it takes every written
 * case; otherwise only enough of them to use every template. */
#include "base/text.h"
#include "gpu/driver.h"
#include "gpu/program.h"
#include "support/check.h"
#include "support/engine_cases.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TEMPLATES = 128 };

static bool takes_all;

/* Marks the templates that `source` uses, and returns how many of them were not yet marked. */
static size_t mark_templates(const char *source, bool used[MAX_TEMPLATES]) {
    size_t n_new = 0, index = 0;
    for (const char *at = strstr(rk_gpu_templates, "\nINLINE "); at;
         at = strstr(at + 1, "\nINLINE "), index++) {
        char opening[80];
        assert_true(index < MAX_TEMPLATES);
        rk_format(opening, sizeof opening, "%.*s", (int)strcspn(at, "(") + 1, at);
        n_new += !used[index] && strstr(source, opening);
        used[index] |= strstr(source, opening) != NULL;
    }
    return n_new;
}

static rk_gpu_program program_of(size_t index) {
    engine_case spec = engine_case_at(index);
    rk_net *net;
    rk_gpu_program program;
    size_t n_outputs = spec.one_output ? 1 : rk_leakage_model_find(spec.leakage)->n_classes;
    assert_ok(rk_net_create(spec.layers, spec.n_samples, n_outputs, &net));
    assert_ok(rk_gpu_program_make(net, &(rk_engine_setup){spec.batch, spec.loss}, &program));
    rk_net_free(net);
    return program;
}

static void compile(const char *source) {
    for (int architecture = 80; architecture <= 90; architecture += 10) {
        void *cubin;
        assert_ok(rk_nvrtc_compile(source, architecture, &cubin));
        assert_memory_equal(cubin, "\177ELF", 4);
        free(cubin);
    }
}

TEST(every_template_compiles_for_sm_80_and_sm_90) {
    bool used[MAX_TEMPLATES] = {0};
    for (size_t i = n_written_cases; i-- > 0;) { /* the last cases have the rarest templates */
        rk_gpu_program program = program_of(i);
        if (mark_templates(program.source, used) || takes_all)
            compile(program.source);
        rk_arena_free(&program.arena);
    }
    assert_int_equal(mark_templates(rk_gpu_templates, used), 0); /* else no case uses one */
}

TEST(a_compiler_error_is_passed_on) {
    void *cubin;
    assert_fails(rk_nvrtc_compile("__global__ void run() { nonsense; }", 80, &cubin), RK_ERROR_IO,
                 "nonsense");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_template_compiles_for_sm_80_and_sm_90),
        cmocka_unit_test(a_compiler_error_is_passed_on),
    };
    takes_all = argc > 1 && strcmp(argv[1], "all") == 0;
    if (rk_nvrtc_open(INT32_MAX) != RK_OK)
        return 77;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
