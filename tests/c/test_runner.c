/* The trial runner: one result for any threads, shards and interruptions. */
#include "base/output.h"
#include "base/random.h"
#include "study/runner.h"
#include "support/check.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { N_FIRST = 11, N_SECOND = 4, NONE = 99 };

static char folder[] = "/tmp/rankle-runner-XXXXXX";
static atomic_size_t n_runs;

typedef struct {
    double carried;
    size_t breaks_at; /* the trial that ends the job */
    rk_status status; /* and how */
} toy;

static rk_status toy_trial(void *context, const rk_trial *trial) {
    const toy *job = context;
    if (trial->index == job->breaks_at)
        return RK_FAIL(job->status, "trial %zu broke", trial->index);
    rk_random random = rk_random_stream(rk_options_size(trial->options, "seed"), "toy", trial->index);
    json_object_set_new(trial->record, "value", rk_record_number(job->carried + rk_random_normal(&random)));
    n_runs++;
    return RK_OK;
}

static double sum_of(json_t *records) {
    double sum = 0;
    for (size_t i = 0; i < json_array_size(records); i++)
        sum += rk_record_value(json_object_get(json_array_get(records, i), "value"));
    json_decref(records);
    return sum;
}

/* The second round depends on all of the first. */
static rk_status run_rounds(rk_runner *runner, size_t breaks_at, double *result) {
    toy job = {0, breaks_at, RK_ERROR_IO};
    json_t *records;
    RK_TRY(rk_runner_run(runner, &(rk_trial_round){"first", "first", N_FIRST, toy_trial, &job}, &records));
    job.carried = sum_of(records);
    RK_TRY(rk_runner_run(runner, &(rk_trial_round){"second", "second", N_SECOND, toy_trial, &job}, &records));
    *result = sum_of(records);
    return rk_runner_gather(runner);
}

static rk_status run_job(const char *where, const char *digest, const char *settings, size_t breaks_at,
                         double *result) {
    rk_options *options;
    rk_runner *runner = NULL;
    assert_ok(rk_options_create(&options));
    assert_ok(rk_options_suggest(options, settings));
    rk_status status = rk_runner_open(where, "evaluate", digest, options, &runner);
    if (status == RK_OK)
        status = run_rounds(runner, breaks_at, result);
    rk_runner_free(runner);
    rk_options_free(options);
    return status;
}

static double plain_result(void) {
    double result = NAN;
    assert_ok(run_job(NULL, "data", "threads=1", NONE, &result));
    n_runs = 0;
    return result;
}

static const char *in_folder(const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

TEST(a_broken_job_resumes_and_repeats_no_trial) {
    double expected = plain_result(), result = NAN;
    assert_fails(run_job(folder, "data", "threads=3 restart=true", 6, &result), RK_ERROR_IO, "trial 6 broke");
    assert_ok(rk_output_write(in_folder("trials/first-00006.json.77-0.part"), "{\"val", 5));
    assert_ok(run_job(folder, "data", "threads=5", NONE, &result));
    assert_near(result, expected, 0);
    assert_int_equal(n_runs, N_FIRST + N_SECOND);
    assert_int_not_equal(access(in_folder("trials/first-00006.json.77-0.part"), F_OK), 0);
}

TEST(shards_share_the_trials_and_leave_none_to_the_gatherer) {
    static const char *const shards[] = {"shard=2/3", "shard=0/3", "shard=1/3"};
    double expected = plain_result(), result = NAN;
    assert_fails(run_job(folder, "data", "threads=1 restart=true", 0, &result), RK_ERROR_IO, "broke");
    for (size_t i = 0; i < 2 * RK_COUNT(shards); i++)
        assert_fails(run_job(folder, "data", shards[i % 3], NONE, &result), RK_UNFINISHED, "shard");
    assert_int_equal(n_runs, N_FIRST + N_SECOND);
    assert_ok(run_job(folder, "data", "", NONE, &result));
    assert_int_equal(n_runs, N_FIRST + N_SECOND);
    assert_near(result, expected, 0);
}

TEST(a_folder_of_another_job_is_refused) {
    double result;
    assert_fails(run_job(folder, "other", "restart=true threads=1", 0, &result), RK_ERROR_IO, "broke");
    assert_ok(run_job(folder, "data", "", NONE, &result)); /* there was no trial to protect */
    assert_ok(run_job(folder, "data", "seed=1 threads=2", NONE, &result));
    assert_fails(run_job(folder, "other", "", NONE, &result), RK_ERROR_DATA, "other traces");
    assert_fails(run_job(folder, "data", "seed=2", NONE, &result), RK_ERROR_DATA, "--seed '1', not '2'");
    assert_fails(run_job(folder, "data", "byte=2", NONE, &result), RK_ERROR_DATA, "--byte 'unset', not '2'");
    assert_ok(rk_output_write(in_folder("trials/first-00003.json"), "{", 1));
    assert_fails(run_job(folder, "data", "", NONE, &result), RK_ERROR_DATA, "first-00003.json is damaged");
    assert_ok(rk_output_write(in_folder("trials/manifest.json"), "{\"format\":2,\"instruction_set\":0}", 32));
    assert_fails(run_job(folder, "data", "", NONE, &result), RK_ERROR_DATA, "has format 2");
    unlink(in_folder("trials/manifest.json"));
    assert_fails(run_job(folder, "data", "", NONE, &result), RK_ERROR_DATA, "no manifest.json");
    assert_fails(run_job(folder, "data", "restart=true", NONE, &result), RK_ERROR_DATA, "no manifest.json");
    assert_ok(rk_output_write(in_folder("trials/manifest.json"), "{}", 2));
    assert_fails(run_job(folder, "data", "restart=true", NONE, &result), RK_ERROR_DATA, "no manifest.json");
    assert_ok(rk_output_write(in_folder("trials/manifest.json"), "{\"instruction_set\":0}", 21));
}

TEST(a_restart_spares_the_users_files) {
    double result;
    assert_ok(rk_output_write(in_folder("trials/notes.json"), "{}", 2));
    assert_ok(run_job(folder, "other", "restart=true", NONE, &result));
    assert_int_equal(unlink(in_folder("trials/notes.json")), 0);
}

TEST(wrong_shards_are_refused) {
    static const char *const shards[] = {"shard=3/3", "shard=0/0", "shard=1", "shard=1/2/3", "shard=-1/2"};
    double result;
    for (size_t i = 0; i < RK_COUNT(shards); i++)
        assert_fails(run_job(folder, "data", shards[i], NONE, &result), RK_ERROR_USAGE, "I/N");
    assert_fails(run_job(NULL, "data", "shard=0/2", NONE, &result), RK_ERROR_USAGE, "-o");
    assert_fails(run_job(folder, "data", "shard=0/2 restart=true", NONE, &result), RK_ERROR_USAGE, "discard");
}

static rk_status endless_trial(void *context, const rk_trial *trial) {
    (void)context;
    for (;; usleep(1000))
        RK_TRY(rk_progress_report(trial->options, "spinning", 1, 2));
}

static bool cancel_once_begun(void *context, const rk_progress *progress) {
    (void)context;
    return progress->done == 0;
}

TEST(a_failed_trial_is_a_record_and_a_cancel_reaches_running_trials) {
    rk_options *options;
    rk_runner *runner;
    json_t *records;
    assert_ok(rk_options_create(&options));
    assert_ok(rk_options_set(options, "restart", "true"));
    assert_ok(rk_runner_open(folder, "evaluate", "data", options, &runner));
    assert_ok(rk_runner_run(runner, &(rk_trial_round){"a", "a", 3, toy_trial, &(toy){0, 1, RK_ERROR_FAILED}},
                            &records));
    assert_string_equal(json_string_value(json_object_get(json_array_get(records, 1), "error")),
                        "trial 1 broke");
    assert_non_null(json_object_get(json_array_get(records, 2), "value"));
    json_decref(records);

    rk_options_watch(options, cancel_once_begun, NULL);
    assert_fails(rk_runner_run(runner, &(rk_trial_round){"b", "b", 5, endless_trial, NULL}, &records),
                 RK_CANCELLED, "interrupted");
    assert_ok(rk_runner_discard(runner));
    assert_int_equal(rmdir(folder), 0);
    rk_runner_free(runner);
    rk_options_free(options);
}

TEST(records_keep_infinities) {
    static const double values[] = {INFINITY, -INFINITY, 0.1};
    for (size_t i = 0; i < RK_COUNT(values); i++) {
        json_t *number = rk_record_number(values[i]);
        assert_true(rk_record_value(number) == values[i]);
        json_decref(number);
    }
    assert_true(isnan(rk_record_value(rk_record_number(NAN))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broken_job_resumes_and_repeats_no_trial),
        cmocka_unit_test(shards_share_the_trials_and_leave_none_to_the_gatherer),
        cmocka_unit_test(a_folder_of_another_job_is_refused),
        cmocka_unit_test(a_restart_spares_the_users_files),
        cmocka_unit_test(wrong_shards_are_refused),
        cmocka_unit_test(a_failed_trial_is_a_record_and_a_cancel_reaches_running_trials),
        cmocka_unit_test(records_keep_infinities),
    };
    return mkdtemp(folder) ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
