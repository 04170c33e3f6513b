"""A function for each command. Keywords are the command's options, and results are its JSON."""

import ctypes
import json
import os
from typing import Any

import numpy as np

from ._job import Job, is_path
from ._library import Array, Handle, PathLike, UsageError, address, call, make_text
from ._options import Value, lists_options
from ._progress import Progress
from ._results import Evaluation, Model, ModelLike, Plotted, Result, Search, Training, as_model
from ._traces import FIELD_KEYWORDS, Data, Traces, part_number


def _on_two_sets(job: Job, function: str, attack: Any, noun: str) -> Handle:
    if job.path and (attack is None or is_path(attack)):
        return job.make(f"{function}_files", job.path, attack and os.fsencode(attack), noun=noun)
    attack = None if attack is None else job.traces("attack", attack)
    return job.make(function, job.traces("profiling"), attack, noun=noun)


@lists_options
def evaluate(
    data: Data, attack: Traces | PathLike | None = None, /, *, progress: Progress = True, **options: Value
) -> Evaluation:
    """From traces to a verdict on each key byte, the whole key and a report.

    The attack traces are `attack`, else the attack part of a file that has one, else a quarter of `data`.
    """
    job = Job("evaluate", options, data, attack)
    return job.run(lambda: Evaluation(_on_two_sets(job, "rk_evaluate", attack, "evaluation")), progress)


@lists_options
def info(data: Data, /, *, progress: Progress = True, **options: Value) -> Result:
    """What is in a trace set, and what is wrong with it."""
    job = Job("info", options, data)

    def work() -> Result:
        if job.path:
            name, handle = job.path, job.make("rk_inspect_path", job.path, noun="info")
        else:
            traces = job.traces("whole")
            name, handle = os.fsencode(traces.name), job.make("rk_inspect", traces, None, noun="info")
        return Result(json.loads(make_text("rk_info_json", handle, name)))

    return job.run(work, progress)


@lists_options
def leakage(data: Data, /, *, progress: Progress = True, **options: Value) -> Plotted:
    """Where the device leaks: SNR and CPA."""
    job = Job("leakage", options, data)

    def work() -> Plotted:
        handle = job.make("rk_leakage_run", job.traces("profiling"), noun="leakage")
        return Plotted("leakage", handle, ctypes.c_bool(job.get("curves") == b"true"))

    return job.run(work, progress)


@lists_options
def train(data: Data, /, *, progress: Progress = True, **options: Value) -> Training:
    """Trains a model for one key byte. After Ctrl-C, the exception's `result` has the best model so far."""
    job = Job("train", options, data)

    def work() -> Training:
        handle = job.make("rk_train", job.traces("profiling"), noun="training")
        if job.output:
            call("rk_training_save", handle, job.output)
        return Training(handle)

    return job.run(work, progress)


@lists_options
def predict(model: ModelLike, data: Data, /, *, progress: Progress = True, **options: Value) -> Array:
    """Log-likelihoods of the target's 256 values, a row a trace. With `output`, that file is mapped."""
    job = Job("predict", options, data, model)

    def work() -> Array:
        traces = job.traces("attack")
        if job.output:
            call("rk_model_predict_file", as_model(model), traces, job.options, job.output)
            return np.asarray(np.load(os.fsdecode(job.output), mmap_mode="r"))
        start, _, end = (job.get("traces") or b":").rpartition(b":")
        rows = range(len(traces))[int(start or 0) : int(end or len(traces))]
        scores = np.empty((len(rows), 256), np.float32)
        call("rk_model_predict", as_model(model), traces, job.options, address(scores))
        return scores

    return job.run(work, progress)


@lists_options
def explain(model: ModelLike, data: Data, /, *, progress: Progress = True, **options: Value) -> Plotted:
    """Which samples a model uses, beside where the device leaks."""
    job = Job("explain", options, data, model)

    def work() -> Plotted:
        handle = job.make("rk_explain", as_model(model), job.traces("profiling"), noun="explanation")
        if job.output:
            call("rk_explanation_save", handle, job.output)
        return Plotted("explanation", handle)

    return job.run(work, progress)


@lists_options
def search(data: Data, /, *, progress: Progress = True, **options: Value) -> Search:
    """Searches options and architectures on validation traces, and ends in an ensemble."""
    job = Job("search", options, data)
    return job.run(
        lambda: Search(job.make("rk_search_run", job.traces("profiling"), noun="search")), progress
    )


@lists_options
def compare(
    data: Data, attack: Traces | PathLike | None = None, /, *, progress: Progress = True, **options: Value
) -> Plotted:
    """Trains and attacks with every combination of the values in `vary`, from several seeds."""
    job = Job("compare", options, data, attack)
    return job.run(
        lambda: Plotted("comparison", _on_two_sets(job, "rk_compare", attack, "comparison")), progress
    )


@lists_options
def import_keras(path: PathLike, /, *, progress: Progress = True, **options: Value) -> Model:
    """A model from a Keras file."""
    job = Job("import", options, None, path)

    def work() -> Model:
        model = Model(job.make("rk_model_import", os.fsencode(path), noun="model"))
        if job.output:
            model.save(os.fsdecode(job.output))
        return model

    return job.run(work, progress)


@lists_options
def simulate(kind: str, /, *, progress: Progress = True, **options: Value) -> tuple[Traces, Traces]:
    """The profiling and attack traces of a simulated device: plain, hardware, masked, noise or plaintext."""
    job = Job("simulate", options, None)
    if job.output:
        job.run(lambda: call("rk_simulate_file", kind.encode(), job.output, job.options, None), progress)
    profiling, attack = (
        Traces._make("rk_simulate", kind.encode(), part_number(part), job.options)
        for part in ("profiling", "attack")
    )
    return profiling, attack


@lists_options
def convert(data: Data, /, *, output: PathLike, progress: Progress = True, **options: Value) -> None:
    """Writes the traces to `output` in the ASCAD layout. Arrays are written whole: slice them first."""
    job = Job("convert", dict(options, output=output), data)
    if not job.path and (unused := options.keys() - {*FIELD_KEYWORDS, "threads", "memory"}):
        raise UsageError(f"'{unused.pop()}' applies only to converting a file")

    def work() -> None:
        if job.path:
            call("rk_convert", job.path, job.output, job.options, None)
        else:
            call("rk_traces_write", job.traces("whole"), None, job.output, job.options, None)

    job.run(work, progress)
