#include "rankle/compare.h"
#include "command.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void print_cell(double value, int decimals) {
    if (isfinite(value))
        printf("  %9.*f", decimals, value);
    else
        printf("  %9s", isnan(value) ? "-" : "never");
}

static void print_setting(const rk_comparison *all, const rk_setting *setting, int width) {
    printf("%-*s  %5zu/%-3zu", width, setting->settings, setting->n_converged, all->n_seeds);
    print_cell(setting->nt_ge.mean, 0);
    print_cell(setting->nt_ge.deviation, 0);
    print_cell(setting->nt_ge.median, 0);
    print_cell(setting->traces_to_key.median, 0);
    print_cell(setting->ratios[0], 2);
    print_cell(isfinite(setting->epoch.median) ? setting->epoch.median : NAN, 0);
    putchar('\n');
}

static void print_failures(const rk_comparison *all, const rk_setting *setting) {
    for (size_t seed = 0; seed < all->n_seeds; seed++) {
        if (setting->runs[seed].error) {
            printf("%s: %zu of %zu runs failed: %s\n", setting->settings, setting->n_failed, all->n_seeds,
                   setting->runs[seed].error);
            return;
        }
    }
}

static void print_comparison(const rk_comparison *all, const char *folder) {
    int width = 0;
    for (size_t i = 0; i < all->n_settings; i++)
        if ((int)strlen(all->settings[i].settings) > width)
            width = (int)strlen(all->settings[i].settings);
    bool sizes_vary = strstr(all->settings->settings, "training=");
    printf("%s%zu training, %zu validation and %zu attack traces%s\n\n", sizes_vary ? "Up to " : "",
           all->n_training, all->n_validation, all->n_attack, all->held_out ? " (a quarter, held out)" : "");
    printf("%*s  %9s  %-20s  %s\n", width, "", "", "Nt_GE, if converged", "Medians of all runs");
    printf("%*s  %9s  %9s  %9s  %9s  %9s  %9s  %9s\n", width, "", "converged", "mean", "deviation", "Nt_GE",
           "to GE < 2", "ratio", "epoch");
    for (size_t i = 0; i < all->n_settings; i++)
        print_setting(all, &all->settings[i], width);
    putchar('\n');
    for (size_t i = 0; i < all->n_settings; i++)
        print_failures(all, &all->settings[i]);
    printf("Tables and figures are in %s. They compare recipes; `rankle evaluate` judges a device.\n",
           folder);
}

static rk_status run(const cli_call *call) {
    rk_comparison *comparison;
    rk_status status = rk_compare_files(call->operands[0], call->n_operands > 1 ? call->operands[1] : NULL,
                                        call->options, &comparison);
    if (status != RK_OK)
        return status;
    char *json;
    cli_progress_clear();
    if (call->json)
        status = cli_print_json(rk_comparison_json(comparison, &json), &json);
    else
        print_comparison(comparison, call->output);
    rk_comparison_free(comparison);
    return status;
}

const cli_command compare_command = {
    .name = "compare",
    .operands = "DATA [ATTACK_DATA]",
    .summary = "Compare losses, stopping rules or any other options over several seeds",
    .details = "Trains and attacks every combination of the values in --vary, and writes tables and figures. "
               "The first --vary is what is compared, its first value is the reference, and the second runs "
               "along the figures. A value may bring further settings: 'loss=nll,geea batch=200'. Stopping "
               "rules share their trainings. With no --vary, the losses are compared. A comparison that was "
               "stopped resumes when it is run again.",
    .example = "rankle compare ASCAD.h5 --target sbox --byte 2 --model zaid-ascad --vary loss=rkl,nll,cer "
               "--vary training=20000,45000 -o losses",
    .min_operands = 1,
    .max_operands = 2,
    .needs_output = true,
    .run = run,
};
