"""What jobs return: the command's JSON, with its picture, and models."""

import ctypes
import html
import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._library import Handle, Loan, PathLike, UsageError, address, call, get, get_text, make, make_text


class Model:
    """A network or an ensemble, with its target and all the preprocessing that it needs."""

    def __init__(self, handle: Handle | Loan) -> None:
        self._as_parameter_ = handle

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        return cls(make("rk_model_load", os.fsencode(path), free="rk_model_free"))

    @classmethod
    def combine(cls, models: Sequence["ModelLike"], weights: Sequence[float] | None = None) -> "Model":
        """An ensemble whose scores are the weighted sum of the models', by default their mean."""
        members = Models(models)
        shares = None if weights is None else np.array(weights, np.float64)
        if shares is not None and shares.shape != (len(models),):
            raise UsageError(f"there are {len(models)} models, but the weights have the shape {shares.shape}")
        return cls(make("rk_model_combine", members, address(shares), members.count, free="rk_model_free"))

    def save(self, path: PathLike) -> None:
        call("rk_model_save", self, os.fsencode(path))

    @property
    def target(self) -> str:
        return get_text("rk_model_target", self)

    @property
    def byte(self) -> int:
        return int(get(ctypes.c_size_t, "rk_model_byte", self))

    def describe(self) -> "Result":
        """Each member's layers, preprocessing and recipe."""
        return Result(json.loads(make_text("rk_model_json", self)))

    def __repr__(self) -> str:
        return f"<Model of {self.target} byte {self.byte}>"


ModelLike = Model | PathLike


def as_model(model: ModelLike) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike):
        return Model.load(model)
    raise UsageError(f"expected a Model or the path of one, not {type(model).__name__}")


class Models:
    """A C array of models, which keeps them alive."""

    def __init__(self, models: Sequence[ModelLike]) -> None:
        if not models:
            raise UsageError("give at least one model")
        self._models = [as_model(model) for model in models]
        pointers = (model._as_parameter_._as_parameter_ for model in self._models)
        self._as_parameter_ = (ctypes.c_void_p * len(models))(*pointers)
        self.count = ctypes.c_size_t(len(models))


class Result(dict[str, Any]):
    """What the command prints with --json. Keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"{type(self).__name__} has no '{name}'; it has {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self.items() if not isinstance(value, list | dict))
        return f"{type(self).__name__}({', '.join(shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle keeps the figures, but neither picture nor models."""
        return Result, (dict(self),)


class _Held(Result):
    """A result whose C object stays, for the picture or the models. `noun` names its functions."""

    def __init__(self, noun: str, handle: Handle, *json_arguments: Any) -> None:
        super().__init__(json.loads(make_text(f"rk_{noun}_json", handle, *json_arguments)))
        self._noun, self._handle = noun, handle


class Plotted(_Held):
    """A result with a picture, which a notebook shows."""

    @property
    def svg(self) -> str:
        return make_text(f"rk_{self._noun}_svg", self._handle)

    def _repr_svg_(self) -> str:
        return self.svg


class Attack(Plotted):
    verdict: str
    traces_to_key: float | None
    guessing_entropy: float | None
    best_guess: int | None


class Training(_Held):
    """`models` has the model of each stopping rule, in the order of `stop_on`; `model` is the first."""

    def __init__(self, handle: Handle) -> None:
        super().__init__("training", handle)
        self.models: list[Model] = []
        while pointer := get(ctypes.c_void_p, "rk_training_take", handle, ctypes.c_size_t(len(self.models))):
            self.models.append(Model(Handle(pointer, "rk_model_free")))
        self.model = self.models[0]


class Search(Plotted):
    """`model` is the ensemble of the best trials."""

    def __init__(self, handle: Handle) -> None:
        super().__init__("search", handle)
        self.model = Model(Handle(get(ctypes.c_void_p, "rk_search_take", handle), "rk_model_free"))


class Evaluation(_Held):
    """The content of result.json. `models` has each byte's model. A notebook shows the report."""

    verdict: str
    key: str | None
    key_rank_log2: float | None
    bytes: list[dict[str, Any]]

    def __init__(self, handle: Handle) -> None:
        super().__init__("evaluation", handle)
        self.models = {
            byte: Model(Loan(pointer, handle))
            for byte in range(16)
            if (pointer := get(ctypes.c_void_p, "rk_evaluation_model", handle, ctypes.c_size_t(byte)))
        }

    @property
    def html(self) -> str:
        return make_text("rk_evaluation_html", self._handle)

    def _repr_html_(self) -> str:
        # The frame keeps the report's styles from the notebook's.
        return f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="width:100%;height:40em"></iframe>'
