/* The plots of attacks, for pictures and pages. A panel points into its struct and into what it shows. */
#ifndef RK_REPORT_ATTACK_PLOT_H
#define RK_REPORT_ATTACK_PLOT_H

#include "rankle/attack.h"
#include "rankle/key.h"
#include "report/plot.h"

typedef struct {
    rk_series series[2][16 + 2];
    char labels[16][8], success_label[48];
    size_t n_panels;
    rk_panel panels[3];
} rk_attack_panels;

/* Guessing entropy and success rate against traces: with their intervals for one byte, over each other for up
 * to 16. Under an unknown key there are no curves, and one panel shows the score of each guess. */
void rk_attack_panels_fill(const rk_attack *const *attacks, size_t n_attacks, rk_attack_panels *drawn);

typedef struct {
    rk_series series[3];
    double reach;
    rk_panel panel;
} rk_key_panel;

/* The whole key's rank against traces. */
void rk_key_panel_fill(const rk_whole_key *whole, rk_key_panel *drawn);

#endif
