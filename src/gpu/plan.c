#include "gpu/plan.h"
#include "base/text.h"
#include "gpu/job.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* The kernel counts in 32 bits. */
enum { MAX_FLOATS = INT32_MAX, MAX_EXTENT = 1 << 30, TERMS_A_LAYER = 48, TERMS_OF_THE_REST = 256 };

/* CMake writes these from the files that cmake/gpu.cmake lists. */
static const char preamble[] = {
#include "gpu_preamble.inc"
    0};
const char rk_gpu_templates[] = {
#include "gpu_templates.inc"
    0};

rk_status rk_gpu_plan_begin(rk_gpu_plan *plan, rk_gpu_program *program, size_t n_layers) {
    *plan =
        (rk_gpu_plan){program, .capacity = n_layers * TERMS_A_LAYER + TERMS_OF_THE_REST, .condition = "1"};
    plan->terms = RK_NEW(&program->arena, rk_term_info, plan->capacity);
    RK_TRY(rk_arena_check(&program->arena));
    plan->text = open_memstream(&plan->buffer, &plan->length);
    return plan->text ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory for the GPU's program");
}

size_t rk_gpu_plan_reserve(rk_gpu_plan *plan, size_t count) {
    size_t at = plan->program->size;
    plan->program->size += rk_round_up(rk_min(count, MAX_FLOATS), RK_GPU_GRAIN / sizeof(float));
    plan->too_large |= plan->program->size > MAX_FLOATS;
    return at;
}

size_t rk_gpu_plan_most(rk_gpu_plan *plan, rk_extent extent) {
    size_t most = rk_product(extent.count, extent.per_trace ? plan->program->batch : 1);
    plan->too_large |= most > MAX_EXTENT;
    return rk_min(most, MAX_EXTENT);
}

static void copy_template(FILE *text, const char *name) {
    char opening[64];
    rk_format(opening, sizeof opening, " %s(model m", name);
    const char *start = strstr(rk_gpu_templates, opening);
    assert(start);
    while (start[-1] != '\n')
        start--;
    fwrite(start, 1, (size_t)(strstr(start, "\n\n") + 1 - start), text);
}

rk_term rk_term_define(rk_gpu_plan *plan, const char *format, ...) {
    char line[512], *rest, *words[24];
    va_list arguments;
    va_start(arguments, format);
    rk_vformat(line, sizeof line, format, arguments);
    va_end(arguments);

    assert(plan->n_terms < plan->capacity);
    rk_term term = (rk_term)plan->n_terms++;
    size_t n_words = 1, ready = 0, cost = 0, count = 1;
    words[0] = strtok_r(line, " ", &rest);
    fprintf(plan->text, "#define %s f%d\n", words[0], term);
    for (char *word; (word = strtok_r(NULL, "=", &rest)); words[n_words++] = word) {
        const char *value = strtok_r(NULL, " ", &rest);
        fprintf(plan->text, "#define %s %s\n", word, value);
        if (value[0] == 'f') {
            const rk_term_info *bound = &plan->terms[strtoul(value + 1, NULL, 10)];
            ready = rk_max(ready, bound->ready);
            cost += bound->cost;
        } else if (strcmp(word, "COUNT") == 0) {
            count = strtoul(value, NULL, 10);
        }
    }
    copy_template(plan->text, words[0]);
    for (size_t i = 0; i < n_words; i++)
        fprintf(plan->text, "#undef %s\n", words[i]);
    plan->terms[term] = (rk_term_info){ready, count * (cost + 1)};
    return term;
}

void rk_gpu_plan_run(rk_gpu_plan *plan, rk_term writer, size_t n_items, size_t cost, bool last) {
    rk_term_info *info = &plan->terms[writer];
    info->condition = plan->condition;
    info->n_items = n_items;
    info->last = last;
    plan->program->work += (double)n_items * (double)cost;
}

static void write_phases(rk_gpu_plan *plan) {
    rk_gpu_program *program = plan->program;
    fputs("INLINE void run_phase(model m, uint phase) {\n    switch (phase) {\n", plan->text);
    for (size_t phase = 0; phase < program->n_phases; phase++) {
        fprintf(plan->text, "    case %zu:\n", phase);
        for (size_t term = 0; term < plan->n_terms; term++) {
            const rk_term_info *info = &plan->terms[term];
            if (!info->condition || phase != (info->last ? program->n_phases - 1 : info->ready))
                continue;
            fprintf(plan->text, "        if (%s) f%zu(m);\n", info->condition, term);
            program->n_items[phase] = rk_max(program->n_items[phase], info->n_items);
        }
        fputs("        break;\n", plan->text);
    }
    fputs("    }\n}\n", plan->text);
}

static size_t count_phases(const rk_gpu_plan *plan) {
    size_t n_phases = 0;
    bool has_last = false;
    for (const rk_term_info *info = plan->terms; info < plan->terms + plan->n_terms; info++) {
        has_last |= info->last;
        if (info->condition && !info->last)
            n_phases = rk_max(n_phases, info->ready + 1);
    }
    return n_phases + has_last;
}

rk_status rk_gpu_plan_finish(rk_gpu_plan *plan) {
    rk_gpu_program *program = plan->program;
    program->n_phases = count_phases(plan);
    program->n_items = RK_NEW(&program->arena, size_t, program->n_phases);
    if (program->n_items)
        write_phases(plan);
    bool written = fclose(plan->text) == 0;
    if (written)
        program->source =
            rk_arena_format(&program->arena,
                            "#define MAX_THREADS %d\n#define BATCH %zuU\n#define TABLES_AT %zu\n"
                            "#define ROWS_AT %zu\n#define FREQUENCIES_AT %zu\n%s%s",
                            RK_GPU_MAX_THREADS, program->batch, program->tables, program->rows,
                            program->frequencies, preamble, plan->buffer);
    free(plan->buffer);
    if (plan->too_large)
        return RK_FAIL(
            RK_ERROR_MEMORY,
            "in batches of %zu this network needs over 8 GB on the GPU, the limit for one model; use a "
            "smaller --batch, a narrower --window or --device cpu",
            program->batch);
    RK_TRY(rk_arena_check(&program->arena));
    return written ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory for the GPU's program");
}
