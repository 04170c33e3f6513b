/* Presets, and training on shared traces through the library. */
#include "base/random.h"
#include "support/check.h"
#include "traces/labels.h"
#include "train/fit.h"

#include <stdio.h>
#include <string.h>

enum { N_TRACES = 1200, N_SAMPLES = 40, LEAK = 17 };

static float samples[N_TRACES][N_SAMPLES];
static rk_traces *traces, *sets[RK_N_SIDES];
static rk_profiling profiling;

static rk_options *options_of(const char *settings) {
    rk_options *options;
    assert_ok(rk_options_create(&options));
    assert_ok(rk_options_suggest(options, settings));
    assert_ok(
        rk_options_suggest(options, "target=sbox-in byte=0 model=dense:4,selu leakage=hw epochs=4 batch=50"));
    return options;
}

static int set_up(__attribute__((unused)) void **state) {
    static uint8_t texts[N_TRACES][16], key[16] = {9};
    rk_random random = rk_random_stream(1, "device", 0);
    for (size_t i = 0; i < N_TRACES; i++) {
        rk_random_normals(&random, samples[i], N_SAMPLES);
        texts[i][0] = (uint8_t)rk_random_bits(&random);
        texts[i][1] = 1; /* an all-zero text would count as a fault */
        samples[i][LEAK] += (float)__builtin_popcount(texts[i][0] ^ key[0]);
    }
    rk_arrays arrays = {"device", samples, RK_FLOAT32, N_TRACES, N_SAMPLES};
    arrays.fields[RK_FIELD_PLAINTEXT] = (rk_bytes){texts[0], N_TRACES, 16};
    arrays.fields[RK_FIELD_KEY] = (rk_bytes){key, 1, 16};
    rk_options *options = options_of("validation=0.25");
    assert_ok(rk_traces_wrap(&arrays, &traces));
    assert_ok(rk_profiling_load(traces, options, NULL, sets));
    profiling = rk_profiling_view(sets[RK_TRAINING], sets[RK_VALIDATION]);
    rk_options_free(options);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state) {
    rk_traces_free(sets[RK_TRAINING]);
    rk_traces_free(sets[RK_VALIDATION]);
    rk_traces_free(traces);
    return 0;
}

static rk_training *fit(const rk_fit_setup *setup, const char *settings) {
    rk_options *options = options_of(settings);
    rk_training *training;
    assert_ok(rk_fit(setup, options, &training));
    rk_options_free(options);
    return training;
}

TEST(presets_have_the_published_parameter_counts) {
    static const struct {
        const char *name;
        size_t n_samples, n_parameters;
    } published[] = {{"zaid-aeshd", 1250, 3282},
                     {"zaid-ascad", 700, 16960},
                     {"zaid-ascad-desync50", 700, 87279},
                     {"zaid-ascad-desync100", 700, 142044},
                     {"wouters-aeshd", 1250, 2020},
                     {"wouters-ascad", 700, 6436},
                     {"wouters-ascad-desync50", 700, 41052},
                     {"wouters-ascad-desync100", 700, 42652},
                     {"ascad-mlp", 700, 352456},
                     {"ascad-cnn", 700, 66652544}};
    for (size_t i = 0; i < RK_COUNT(published); i++) {
        rk_net *net;
        assert_ok(
            rk_net_create(rk_preset_find(published[i].name)->layers, published[i].n_samples, 256, &net));
        assert_int_equal(net->n_parameters, published[i].n_parameters);
        rk_net_free(net);
    }
}

TEST(every_preset_makes_a_recipe_that_its_text_restores) {
    for (size_t i = 0; rk_preset_at(i); i++) {
        rk_arena arena = {0};
        rk_options *options;
        rk_recipe recipe, again;
        assert_ok(rk_options_create(&options));
        assert_ok(rk_options_set(options, "model", rk_preset_at(i)->name));
        assert_ok(rk_options_suggest(options, "target=sbox byte=2"));
        assert_ok(rk_recipe_make(options, &recipe));
        assert_ok(rk_options_suggest(options, rk_recipe_text(&recipe, &arena)));
        assert_ok(rk_recipe_make(options, &again));
        assert_string_equal(rk_recipe_text(&again, &arena), rk_recipe_text(&recipe, &arena));
        rk_recipe_free(&recipe);
        rk_recipe_free(&again);
        rk_options_free(options);
        rk_arena_free(&arena);
    }
}

static rk_status note_loss(void *context, const rk_epoch *epoch) {
    ((double *)context)[epoch->epoch - 1] = epoch->loss;
    return RK_OK;
}

TEST(a_callback_sees_every_epoch) {
    double losses[4] = {0};
    rk_training *training = fit(&(rk_fit_setup){&profiling, .on_epoch = note_loss, losses}, "");
    assert_memory_equal(training->losses, losses, sizeof losses);
    rk_training_free(training);
}

static bool watch_until(void *context, const rk_progress *progress) {
    return progress->done < *(double *)context;
}

TEST(cancelling_keeps_whole_epochs_if_asked) {
    rk_options *options = options_of("ensemble=3 stop-on=last");
    rk_training *training;
    double limit = 6;
    rk_options_watch(options, watch_until, &limit);
    assert_fails(rk_fit(&(rk_fit_setup){&profiling}, options, &training), RK_CANCELLED, "interrupted");
    rk_fit_setup setup = {&profiling, .keep_interrupted = true};
    assert_ok(rk_fit(&setup, options, &training));
    assert_true(training->interrupted);
    assert_int_equal(training->kept->model->n_members, 2);
    rk_training_free(training);
    limit = 0.01;
    assert_fails(rk_fit(&setup, options, &training), RK_CANCELLED, "interrupted");
    rk_options_free(options);
}

TEST(fitted_weights_favour_the_member_that_sees_the_leak) {
    static float scores[2][N_TRACES / 4][RK_N_VALUES];
    rk_arena arena = {0};
    rk_options *options = options_of("");
    rk_training *both[2];
    for (size_t m = 0; m < 2; m++) {
        rk_profiling part = profiling;
        assert_ok(
            rk_profiling_cut(&part, (rk_span[]){{1, 3}, {LEAK - 2 + 9 * m, LEAK + 2 + 9 * m}}, 2, &arena));
        both[m] = fit(&(rk_fit_setup){&part}, "epochs=10 lr=0.05");
        assert_ok(rk_model_score(both[m]->kept->model, sets[RK_VALIDATION], options, NULL, scores[m][0]));
    }
    rk_labelling labelling;
    const rk_model *models[] = {both[0]->kept->model, both[1]->kept->model};
    assert_ok(rk_traces_label(sets[RK_VALIDATION], &arena, models[0]->target, 0, rk_model_leakage(models[0]),
                              true, &labelling));
    double weights[2], bits;
    assert_ok(
        rk_ensemble_fit((const float *[]){scores[0][0], scores[1][0]}, 2, &labelling.rivals, NULL, weights));
    assert_near(weights[0], 1, 0.05);

    rk_model *ensemble;
    size_t n_fitted;
    assert_ok(rk_model_combine(models, weights, 2, &ensemble));
    assert_ok(rk_model_score(ensemble, sets[RK_VALIDATION], options, NULL, scores[0][0]));
    assert_ok(rk_scores_information(scores[0][0], &labelling.rivals, NULL, &bits));
    assert_true(bits > 0.5 && bits >= both[0]->kept->perceived_information - 1e-5);
    assert_ok(rk_model_count_fitted(ensemble, traces, options, NULL, &n_fitted));
    assert_int_equal(n_fitted, N_TRACES);
    rk_model_free(ensemble);
    rk_training_free(both[0]);
    rk_training_free(both[1]);
    rk_options_free(options);
    rk_arena_free(&arena);
}

TEST(an_ensemble_inherits_the_doubts_of_its_members) {
    rk_training *one = fit(&(rk_fit_setup){&profiling}, "epochs=1"),
                *other = fit(&(rk_fit_setup){&profiling}, "epochs=1");
    const rk_model *models[] = {one->kept->model, other->kept->model};
    rk_model *ensemble;
    memset(one->kept->model->key_seen, 1, sizeof one->kept->model->key_seen);
    one->kept->model->control = (rk_key_control){true, true};
    assert_ok(rk_model_combine(models, NULL, 2, &ensemble));
    assert_true(ensemble->key_seen[9] && !ensemble->key_seen[8] && !ensemble->control.passed);
    rk_model_free(ensemble);
    other->kept->model->byte = 1;
    assert_fails(rk_model_combine(models, NULL, 2, &ensemble), RK_ERROR_USAGE, "one target");
    rk_training_free(one);
    rk_training_free(other);
}

/* Under the sanitizers, this is what shows a read past the end of a damaged file. */
TEST(a_file_with_any_byte_changed_opens_or_is_refused) {
    static char whole[1 << 15], damaged[sizeof whole];
    char path[] = "test_train.safetensors";
    rk_training *training = fit(&(rk_fit_setup){&profiling}, "epochs=1 start=pca");
    assert_ok(rk_training_save(training, path));
    FILE *file = fopen(path, "r+b");
    size_t size = fread(whole, 1, sizeof whole, file),
           n_header = 8 + (uint8_t)whole[0] + 256 * (size_t)(uint8_t)whole[1], n_refused = 0;
    rk_random random = rk_random_stream(1, "damage", 0);
    for (size_t at = 0; at < n_header; at++) {
        memcpy(damaged, whole, size);
        damaged[at] = "0123456789-"[rk_random_below(&random, 11)];
        rewind(file);
        assert_true(fwrite(damaged, size, 1, file) == 1 && fflush(file) == 0);
        rk_model *model = NULL;
        rk_status status = rk_model_load(path, &model);
        assert_true(status == RK_OK || status == RK_ERROR_DATA);
        n_refused += status != RK_OK;
        rk_model_free(model);
    }
    assert_true(n_refused > n_header / 2);
    fclose(file);
    remove(path);
    rk_training_free(training);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(presets_have_the_published_parameter_counts),
        cmocka_unit_test(every_preset_makes_a_recipe_that_its_text_restores),
        cmocka_unit_test(a_callback_sees_every_epoch),
        cmocka_unit_test(cancelling_keeps_whole_epochs_if_asked),
        cmocka_unit_test(fitted_weights_favour_the_member_that_sees_the_leak),
        cmocka_unit_test(an_ensemble_inherits_the_doubts_of_its_members),
        cmocka_unit_test(a_file_with_any_byte_changed_opens_or_is_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
