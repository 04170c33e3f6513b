#include "rankle/search.h"
#include "base/memory.h"
#include "report/folder.h"
#include "report/json.h"
#include "report/plot.h"

static json_t *pack_candidates(const rk_search *search) {
    json_t *list = json_array();
    for (const rk_contender *one = search->candidates; one < search->candidates + search->n_candidates; one++)
        list = rk_json_append(
            list, json_pack("{so so so so so so sb so so so so}", "number", rk_json_size(one->number),
                            "settings", rk_json_text(one->settings), "rung", rk_json_size(one->rung + 1),
                            "epochs", rk_json_size(one->n_epochs), "epoch", rk_json_size(one->epoch),
                            "validation_traces_to_key", rk_json_real(one->traces_to_key), "estimated",
                            one->estimated, "perceived_information", rk_json_real(one->perceived_information),
                            "validation_loss", rk_json_real(one->loss), "weight", rk_json_real(one->weight),
                            "error", rk_json_text(one->error)));
    return list;
}

rk_status rk_search_json(const rk_search *search, char **json) {
    return rk_json_finish(
        json_pack("{so so so so so so sb so}", "data", rk_json_text(search->data), "n_training",
                  rk_json_size(search->n_training), "n_validation", rk_json_size(search->n_validation),
                  "n_rungs", rk_json_size(search->n_rungs), "n_members", rk_json_size(search->n_members),
                  "validation_traces_to_key", rk_json_real(search->traces_to_key), "estimated",
                  search->estimated, "trials", pack_candidates(search)),
        json);
}

/* Candidates are in order, so those that ended in one rung lie together. */
static rk_status draw(const rk_search *search, rk_arena *arena, char **svg) {
    size_t count = search->n_candidates, n_series = 0;
    double *traces = RK_NEW(arena, double, count), *information = RK_NEW(arena, double, count);
    rk_series *above = RK_NEW(arena, rk_series, search->n_rungs + 1),
              *below = RK_NEW(arena, rk_series, search->n_rungs);
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < count; i++) {
        const rk_contender *one = &search->candidates[i];
        traces[i] = one->traces_to_key;
        information[i] = one->perceived_information;
        if (i == 0 || one->rung != one[-1].rung)
            above[n_series++] = (rk_series){rk_arena_format(arena, "ended in rung %zu", one->rung + 1),
                                            RK_PLOT_DOTS, .x_first = (double)i + 1, .y = traces + i};
        above[n_series - 1].n_points++;
    }
    for (size_t i = 0; i < n_series; i++)
        below[i] = (rk_series){.style = RK_PLOT_DOTS,
                               .n_points = above[i].n_points,
                               .x_first = above[i].x_first,
                               .y = information + (above[i].y - traces)};
    above[n_series] = (rk_series){"ensemble", RK_PLOT_LEVEL, RK_COLOUR_GREY, 1, .y = &search->traces_to_key};
    RK_TRY(rk_arena_check(arena));
    rk_axis x = {"trials, the best first"};
    rk_panel panels[] = {{NULL, x, {"traces to the key", .log = true}, above, n_series + 1},
                         {NULL, x, {"perceived information (bits)"}, below, n_series}};
    return rk_plot_svg(&(rk_plot){"Trials on the validation traces", panels, 2, .share_x = true}, svg);
}

rk_status rk_search_svg(const rk_search *search, char **svg) {
    rk_arena arena = {0};
    rk_status status = draw(search, &arena, svg);
    rk_arena_free(&arena);
    return status;
}

rk_status rk_search_save(const rk_search *search, const char *folder) {
    char path[PATH_MAX], *text;
    RK_TRY(rk_folder_path(folder, "model.safetensors", path));
    if (search->model)
        RK_TRY(rk_model_save(search->model, path));
    RK_TRY(rk_folder_table(folder, "trials.csv", pack_candidates(search)));
    RK_TRY(rk_folder_text(folder, "trials.svg", rk_search_svg(search, &text), &text));
    return rk_folder_text(folder, "result.json", rk_search_json(search, &text), &text);
}
