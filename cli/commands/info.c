#include "rankle/info.h"
#include "command.h"

#include <math.h>
#include <stdio.h>

enum { SHOWN_RUNS = 12 };

/* "3, 10-19, 40" */
static void print_places(const rk_fault *fault) {
    size_t n_listed = fault->count < RK_LISTED_PLACES ? fault->count : RK_LISTED_PLACES, i = 0;
    for (size_t run = 0; i < n_listed && run < SHOWN_RUNS; run++, i++) {
        size_t first = i;
        while (i + 1 < n_listed && fault->places[i + 1] == fault->places[i] + 1)
            i++;
        printf("%s%u", run ? ", " : "", fault->places[first]);
        if (i > first)
            printf(i > first + 1 ? "-%u" : ", %u", fault->places[i]);
    }
    if (i < fault->count)
        printf(" and %zu more", fault->count - i);
}

static void print_kind(rk_label_kind kind) {
    printf("%s%s byte %zu", kind.weights ? "the Hamming weight of " : "", kind.target, kind.byte);
}

static void print_faults(const rk_part_info *part) {
    const char *heading = "faults";
    for (rk_fault_kind kind = 0; kind < RK_N_FAULTS; kind++) {
        const rk_fault_words *words = rk_fault_describe(kind);
        if (!part->faults[kind].count)
            continue;
        printf("  %-8s %s", heading, words->summary);
        if (kind == RK_FAULT_EMPTY_CLASSES && part->classes.target) {
            printf(" for ");
            print_kind(part->classes);
        }
        printf(" (%zu): %s ", part->faults[kind].count, words->places);
        print_places(&part->faults[kind]);
        printf("\n  %-8s   %s\n", "", words->effect);
        heading = "";
    }
    if (*heading)
        printf("  faults   none found\n");
}

static void print_fields(const rk_part_info *part) {
    size_t n_fields = 0, key_size = part->widths[RK_FIELD_KEY];
    printf("  fields   ");
    for (rk_field field = 0; field < RK_N_FIELDS; field++)
        if (part->widths[field])
            printf("%s%s", n_fields++ ? ", " : "", rk_field_name(field));
    printf("%s\n  key      ", n_fields ? "" : "none");
    for (size_t j = 0; part->key_fixed && j < key_size; j++)
        printf("%02x", part->key[j]);
    if (key_size)
        printf("%s (AES-%zu)\n", part->key_fixed ? "" : "varies", 8 * key_size);
    else
        printf("unknown\n");
    if (part->labels.target) {
        printf("  labels   ");
        print_kind(part->labels);
        printf("\n");
    }
}

static void print_part(const rk_part_info *part) {
    static const char *const names[] = {"", "profiling ", "attack "};
    printf("\n%zu %straces of %zu %s samples\n", part->n_traces, names[part->part], part->n_samples,
           rk_dtype_name(part->dtype));
    if (!isnan(part->mean))
        printf("  samples  %.6g to %.6g, mean %.6g, deviation %.4g\n", part->lowest, part->highest,
               part->mean, part->deviation);
    print_fields(part);
    print_faults(part);
}

static void print_info(const rk_info *info, const char *name) {
    cli_progress_clear();
    printf("%s: %s", name, info->format);
    printf(info->n_files > 1 ? ", %zu files\n" : "\n", info->n_files);
    for (size_t p = 0; p < info->n_parts; p++)
        print_part(&info->parts[p]);
}

static rk_status run(const cli_call *call) {
    rk_info *info = NULL;
    char *json;
    rk_status status = rk_inspect_path(call->operands[0], call->options, &info);
    if (status == RK_OK && call->json)
        status = cli_print_json(rk_info_json(info, call->operands[0], &json), &json);
    else if (status == RK_OK)
        print_info(info, call->operands[0]);
    rk_info_free(info);
    return status;
}

const cli_command info_command = {
    .name = "info",
    .operands = "DATA",
    .summary = "Show what is in a trace set, and what is wrong with it",
    .details =
        "DATA is an HDF5, ETS, NumPy, TRS, ChipWhisperer, MATLAB or CSV file, a folder of such files, or "
        "several of them as one set: a.trs,b.trs or 'run*.trs'. Every sample is read once, in little "
        "memory. Faults are listed with their rows, counted from 0, and with what other commands do about "
        "them.",
    .example = "rankle info ASCAD.h5\nrankle info capture.trs --field plaintext=@16 --field key=none",
    .min_operands = 1,
    .max_operands = 1,
    .run = run};
