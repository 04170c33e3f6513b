/* The rival table, a tile at a time. */
#include "aes/cipher.h"
#include "net/losses/stages.h"

void rk_truths_find(const rk_plan *plan, size_t tile, const float *scores, float gain, rk_truths *truths) {
    truths->n_live = rk_plan_live(plan, tile);
    for (size_t lane = 0; lane < plan->lanes; lane++) {
        truths->at[lane] =
            rk_rival_class(plan->batch.rivals, rk_plan_row(plan, tile, lane), 0) * plan->lanes + lane;
        truths->scores[lane] = scores[truths->at[lane]];
        truths->gains[lane] = lane < truths->n_live ? gain : 0;
    }
}

/* The class under offset e is class_of[table[a ^ e] ^ b]: two XORs, which differ by lane, and two fixed maps.
 */
typedef struct {
    uint8_t a[RK_MAX_LANES], b[RK_MAX_LANES];
    bool has_partners;
    uint8_t both_maps[RK_N_VALUES]; /* without partners */
} tile_rivals;

static void find_rivals(const rk_plan *plan, size_t tile, tile_rivals *found) {
    const rk_rivals *rivals = plan->batch.rivals;
    found->has_partners = false;
    for (size_t lane = 0; lane < plan->lanes; lane++) {
        size_t row = rk_plan_row(plan, tile, lane);
        found->a[lane] = rivals->a[row];
        found->b[lane] = rivals->b[row];
        found->has_partners |= found->b[lane] != 0;
    }
    const uint8_t *table = rivals->table, *class_of = rivals->model->class_of;
    for (size_t x = 0; !found->has_partners && x < RK_N_VALUES; x++)
        found->both_maps[x] = class_of[table[x]];
}

void rk_scores_to_offsets(const rk_plan *plan, size_t tile, const float *by_class, float *by_offset,
                          float *scratch) {
    const rk_score_kernels *kernels = rk_score_kernels_get();
    const rk_rivals *rivals = plan->batch.rivals;
    tile_rivals found;
    find_rivals(plan, tile, &found);
    if (found.has_partners) {
        kernels->permute(by_class, rivals->model->class_of, found.b, scratch);
        kernels->permute(scratch, rivals->table, found.a, by_offset);
    } else {
        kernels->permute(by_class, found.both_maps, found.a, by_offset);
    }
}

void rk_scores_from_offsets(const rk_plan *plan, size_t tile, float *by_offset, float *by_class,
                            float *scratch) {
    const rk_score_kernels *kernels = rk_score_kernels_get();
    const rk_rivals *rivals = plan->batch.rivals;
    const uint8_t *identity = rk_aes_get_tables()->identity;
    tile_rivals found;
    find_rivals(plan, tile, &found);
    kernels->permute(by_offset, identity, found.a, by_offset);
    if (found.has_partners) {
        kernels->fold(by_offset, rivals->table, RK_N_VALUES, scratch);
        kernels->permute(scratch, identity, found.b, scratch);
        kernels->fold(scratch, rivals->model->class_of, rivals->model->n_classes, by_class);
    } else {
        kernels->fold(by_offset, found.both_maps, rivals->model->n_classes, by_class);
    }
}
