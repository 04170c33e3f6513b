"""rankle search: spaces, rungs, the ensemble, and one result however it is run."""

import csv
import shutil
import signal
import subprocess
import time

import h5py
import pytest

TASK = ["--target", "sbox", "--byte", "2"]
SPACE = ["--vary", "model=avgpool:2,dense:{4,8},selu|dense:4,relu", "--vary", "lr=1e-9,3e-3,1e-2"]
SEARCH = [*TASK, *SPACE, "--epochs", "6", "--batch", "50", "--members", "3"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def plain(benchmark_set):
    return benchmark_set("plain", profiling=4000, attack=1000)


@pytest.fixture(scope="module")
def found(rankle, plain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("found")
    return folder, rankle.json("search", plain, *SEARCH, "--threads", 1, "-o", folder)


def test_poor_trials_stop_early_and_the_ensemble_finds_the_key(rankle, plain, found):
    folder, result = found
    trials = result["trials"]
    assert [(trial["rung"], trial["epochs"]) for trial in trials] == [(2, 6)] * 3 + [(1, 2)] * 6
    assert all("lr=1e-9" in trial["settings"] for trial in trials[-3:])
    assert result["n_members"] == sum(trial["weight"] > 0 for trial in trials) > 0
    with open(folder / "trials.csv") as table:
        assert [row["settings"] for row in csv.DictReader(table)] == [trial["settings"] for trial in trials]
    assert rankle.json("attack", folder / "model.safetensors", plain)["traces_to_key"] < 20


def test_a_finalist_is_what_train_makes_of_its_settings(rankle, plain, found, tmp_path):
    best = found[1]["trials"][0]
    flags = [f"--{setting}" for setting in best["settings"].split()]
    rankle("train", plain, *TASK, "--epochs", 6, "--batch", 50, *flags, "-o", tmp_path / "model")
    finalists = [path.read_bytes() for path in (found[0] / "trials").glob("*.safetensors")]
    assert (tmp_path / "model").read_bytes() in finalists


def test_attack_traces_play_no_part(rankle, plain, found, tmp_path):
    changed = shutil.copy(plain, tmp_path / "changed.h5")
    with h5py.File(changed, "r+") as file:
        file["Attack_traces/traces"][...] = 1
    assert rankle.json("search", changed, *SEARCH, "-o", tmp_path / "out")["trials"] == found[1]["trials"]


def test_shards_give_the_same_files(rankle, plain, found, tmp_path):
    for shard in ["2/3", "0/3", "1/3"] * 2:
        assert rankle("search", plain, *SEARCH, "--shard", shard, "-o", tmp_path).stdout == ""
    assert not (tmp_path / "result.json").exists()
    assert contents(tmp_path / "trials") == contents(found[0] / "trials")
    rankle("search", plain, *SEARCH, "--threads", 5, "-o", tmp_path)
    assert contents(tmp_path) == contents(found[0])


def test_kills_lose_no_finished_trial(rankle, plain, found, tmp_path):
    stored = {}
    for how in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        with subprocess.Popen(
            [rankle.path, "search", plain, *SEARCH, "-o", tmp_path], stdout=subprocess.PIPE
        ) as job:
            while job.poll() is None and len(list(tmp_path.glob("trials/rung*.json"))) <= len(stored):
                time.sleep(0.001)
            job.send_signal(how)
        stored = {path: path.stat().st_ino for path in tmp_path.glob("trials/rung*.json")} | stored
    rankle("search", plain, *SEARCH, "-o", tmp_path)
    assert {path: path.stat().st_ino for path in stored} == stored
    assert contents(tmp_path) == contents(found[0])


def test_a_folder_resumes_only_its_own_search(rankle, plain, found, tmp_path):
    folder, changed = shutil.copytree(found[0], tmp_path / "out"), shutil.copy(plain, tmp_path / "changed.h5")
    assert "--seed '1', not '2'" in rankle.error("search", plain, *SEARCH, "--seed", 2, "-o", folder)
    with h5py.File(changed, "r+") as file:
        file["Profiling_traces/traces"][7, 7] ^= 1
    assert "other traces" in rankle.error("search", changed, *SEARCH, "-o", folder)
    assert contents(folder) == contents(found[0])
    rankle("search", changed, *SEARCH, "--restart", "-o", folder)


def test_draws_are_distinct_and_within_their_ranges(rankle, plain, tmp_path):
    space = ["--vary", "lr = 1e-4..1e-2", "--vary", "batch=400..403", "--vary", "optimizer=Adam, ADAMAX"]
    trials = rankle.json("search", plain, *TASK, *space, "--epochs", 1, "--trials", 16, "-o", tmp_path)[
        "trials"
    ]
    points = [dict(setting.split("=") for setting in trial["settings"].split()) for trial in trials]
    rates = sorted({float(point["lr"]) for point in points})
    assert len({trial["settings"] for trial in trials}) == 16
    assert 1e-4 <= rates[0] < 1e-3 < rates[-1] <= 1e-2
    assert {point["batch"] for point in points} <= {"400", "401", "402", "403"}
    assert {point["optimizer"] for point in points} == {"adam", "adamax"}


def test_the_built_in_grid_leaves_alone_what_is_given(rankle, plain, tmp_path):
    given = ["--model", "wouters-aeshd", "--epochs", 1, "--batch", 500, "--traces", 600, "--rungs", 1]
    grid = ["--vary", "zhang-grid", "--vary", "lr=0.1", "--choose-on", "loss"]
    trials = rankle.json("search", plain, *TASK, *given, *grid, "-o", tmp_path)["trials"]
    assert len({trial["settings"] for trial in trials}) == 3 * 3
    losses = [trial["validation_loss"] for trial in trials]
    assert losses == sorted(losses)


def test_failed_trials_are_listed(rankle, plain, tmp_path):
    call = ["search", plain, *TASK, "--epochs", 1, "--model", "dense:4,relu,dense:4,relu"]
    trials = rankle.json(*call, "--vary", "lr=1e30,1e-3", "-o", tmp_path / "some")["trials"]
    assert trials[0]["error"] is None and "diverged" in trials[1]["error"]
    assert "every trial failed" in rankle.error(*call, "--vary", "lr=1e30,1e29", "-o", tmp_path / "all")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--vary", "speed=1,2"], "not an option"),
        (["--vary", "lr"], "OPTION=VALUES"),
        (["--vary", "lr=1e-3,fast"], "must be a number"),
        (["--vary", "lr=1e-2..1e-3"], "must rise"),
        (["--vary", "loss=nll,NLL"], "twice"),
        (["--vary", "loss=nll threads=2"], "cannot change --threads"),
        (["--vary", "model=dense:{4,selu"], "braces"),
        (["--vary", "model=wouters-ascad,wouter"], "wouter"),
        (["--vary", "model=dense:" + "{1,2,3,4}," * 20], "over 4096"),
        (["--vary", "lr=1,2", "--lr", "1"], "drop one"),
        (["--vary", "noise=0,1"], "must share --noise"),
        (["--vary", "loss=nll,rkl", "--choose-on", "loss"], "do not compare"),
        (["--validation", "0"], "needs validation"),
    ],
)
def test_a_wrong_space_is_refused_before_any_work(rankle, plain, tmp_path, flags, words):
    assert words in rankle.error("search", plain, *TASK, *flags, "-o", tmp_path / "out", code=2)
    assert not (tmp_path / "out").exists()
