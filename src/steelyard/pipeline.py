"""A pipeline that resamples while fitting, and never while predicting.

Fitting is done here. Everything else is scikit-learn's own pipeline, without the samplers.
"""

import copy
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, Self

from sklearn import get_config
from sklearn import pipeline as plain
from sklearn.base import clone
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_memory

from steelyard._table import count_rows
from steelyard._table.containers import is_series
from steelyard.base import follow_rows, is_sampler
from steelyard.exceptions import InputError

__all__ = ["Pipeline", "make_pipeline"]

Params = dict[str, Any]

_FITTING = ("fit", "fit_transform", "fit_predict")
_USING = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "transform",
    "inverse_transform",
    "score",
)


def _without_samplers(name: str) -> Any:
    @wraps(getattr(plain.Pipeline, name))
    def method(self: "Pipeline", *args: Any, **params: Any) -> Any:
        return getattr(self._plain(), name)(*args, **params)

    return available_if(lambda self: getattr(self._plain(), name))(method)


def _last_step_has(*names: str) -> Callable[["Pipeline"], bool]:
    def check(pipeline: "Pipeline") -> bool:
        last = pipeline.steps[-1][1]
        return any(hasattr(last, name) for name in names) or (
            _is_idle(last) and "fit_predict" not in names
        )

    return check


class Pipeline(plain.Pipeline):
    """A chain of transformers and samplers, with a last step of any kind.

    A fit parameter with an entry for each row, such as `sample_weight` or `groups`, follows its
    rows through each sampler. Parameters are those of scikit-learn's `Pipeline`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from steelyard.over_sampling import RandomOverSampler
    >>> model = make_pipeline(RandomOverSampler(), DummyClassifier())
    >>> model.fit([[1], [2], [3]], [0, 0, 1]).predict_proba([[1]]).tolist()
    [[0.5, 0.5]]
    """

    predict = _without_samplers("predict")
    predict_proba = _without_samplers("predict_proba")
    predict_log_proba = _without_samplers("predict_log_proba")
    decision_function = _without_samplers("decision_function")
    score_samples = _without_samplers("score_samples")
    score = _without_samplers("score")
    transform = _without_samplers("transform")
    inverse_transform = _without_samplers("inverse_transform")
    get_feature_names_out = _without_samplers("get_feature_names_out")

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit each step on what the steps before it give."""
        self._fit_steps(X, y, params, "fit")
        return self

    @available_if(_last_step_has("transform", "fit_transform"))
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return the resampled and transformed rows."""
        return self._fit_steps(X, y, params, "fit_transform")[0]

    @available_if(_last_step_has("fit_resample"))
    def fit_resample(self, X: Any, y: Any = None, **params: Any) -> tuple[Any, Any]:
        """Fit, and return the resampled and transformed rows, with their labels."""
        return self._fit_steps(X, y, params, "fit_transform")[:2]

    @available_if(_last_step_has("fit_predict"))
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return the last step's `fit_predict` on the resampled rows."""
        return self._fit_steps(X, y, params, "fit_predict")[0]

    def _fit_steps(self, X: Any, y: Any, params: Params, method: str) -> tuple[Any, Any, list[Any]]:
        """Returns the last step's output, the labels, and the samplers that the rows passed."""
        self._check_steps()
        routed, memory = self._route(params, method), check_memory(self.memory)
        passed: list[Any] = []
        for index, (name, step) in enumerate(self.steps):
            started, is_last = time.perf_counter(), index == len(self.steps) - 1
            if not _is_idle(step):
                given = {c: self._carried(each, index, passed) for c, each in routed[name].items()}
                run, wanted = _fit_step, method if is_last else "fit_transform"
                if not is_last and self.memory is not None:
                    run, step = memory.cache(_fit_step), clone(step)
                step, X, y, samplers = run(step, X, y, given, wanted)
                self.steps[index] = name, step
                passed += samplers
            if self.verbose:
                message = f" (step {index + 1} of {len(self.steps)}) Processing {name}"
                print(f"[Pipeline] {message:.>45}, total={time.perf_counter() - started:6.1f}s")
        return X, y, passed

    def _carried(self, params: Params, index: int, passed: list[Any]) -> Params:
        """Bring fit parameters to where the rows are, at step `index`."""
        return {name: self._carry(name, value, index, passed) for name, value in params.items()}

    def _carry(self, name: str, value: Any, index: int, passed: list[Any]) -> Any:
        if name in (self.transform_input or ()):
            transform = self[:index].transform if index else lambda rows: rows
            return tuple(map(transform, value)) if isinstance(value, tuple) else transform(value)
        if name.startswith("eval_") or name.endswith("_val"):  # These go with validation rows.
            return value
        for sampler, rows in passed:
            if _has_entry_per_row(value, rows):
                value = follow_rows(sampler, name, value)
        return value

    def _route(self, params: Params, method: str) -> dict[str, dict[str, Params]]:
        """The parameters for each method of each step."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **params)
            steps = [(name, step) for name, step in self.steps if not _is_idle(step)]
            return {
                name: {c: routed[name][c] for c in self._callees(name, step, method)}
                for name, step in steps
            }
        own: dict[str, Params] = {name: {} for name, _ in self.steps}
        for key, value in params.items():
            name, _, parameter = key.partition("__")
            if name not in own or not parameter:
                raise InputError(
                    f"Pipeline.fit does not accept the {key} parameter. Name the step that it is "
                    f"for, as in {self.steps[-1][0]}__{parameter or key}."
                )
            own[name][parameter] = value
        return {
            name: {self._callees(name, step, method)[0]: own[name]} for name, step in self.steps
        }

    def _callees(self, name: str, step: Any, method: str) -> list[str]:
        return _callees(step, method if name == self.steps[-1][0] else "fit_transform")

    def get_metadata_routing(self) -> Any:
        router = MetadataRouter(owner=type(self).__name__)
        for name, step in self.steps:
            if _is_idle(step):
                continue
            mapping, is_last = MethodMapping(), name == self.steps[-1][0]
            for caller in _FITTING:
                for callee in self._callees(name, step, caller):
                    mapping.add(caller=caller, callee=callee)
            for caller in () if _only_samples(step) else _USING:
                same = is_last or caller == "inverse_transform"
                mapping.add(caller=caller, callee=caller if same else "transform")
            router.add(method_mapping=mapping, **{name: step})
        return router

    def _plain(self) -> Any:
        return plain.Pipeline([(name, _for_prediction(step)) for name, step in self.steps])

    def _check_steps(self) -> None:
        self.steps: list[tuple[str, Any]] = list(self.steps)
        names = [name for name, _ in self.steps]
        if not names or len(set(names)) < len(names) or any("__" in name for name in names):
            raise InputError(
                f"A pipeline needs steps, with distinct names free of '__'; got {names}."
            )
        for name, step in self.steps:
            if _is_idle(step) or _holds_samplers(step):
                continue
            if name == names[-1]:
                if not hasattr(step, "fit") and not is_sampler(step):
                    raise TypeError(
                        "Last step of Pipeline should implement fit or be the string "
                        f"'passthrough'. It is {step!r}."
                    )
            elif is_sampler(step) == hasattr(step, "transform"):
                raise TypeError(
                    f"Step {name!r} comes before the last, so it should implement fit and "
                    f"transform or fit_resample, but not both. It is {step!r}."
                )


def make_pipeline(
    *steps: Any, memory: Any = None, transform_input: list[str] | None = None, verbose: bool = False
) -> Pipeline:
    """Build a `Pipeline`, naming each step after its class."""
    named = plain.make_pipeline(*steps).steps
    return Pipeline(named, memory=memory, transform_input=transform_input, verbose=verbose)


def _is_idle(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _holds_samplers(step: Any) -> bool:
    return isinstance(step, plain.Pipeline) and any(
        _holds_samplers(inner) or _only_samples(inner) for _, inner in step.steps
    )


def _only_samples(step: Any) -> bool:
    return is_sampler(step) and not isinstance(step, plain.Pipeline)


def _as_ours(pipeline: Any) -> Pipeline:
    return pipeline if isinstance(pipeline, Pipeline) else Pipeline(**pipeline.get_params(False))


def _for_prediction(step: Any) -> Any:
    if _holds_samplers(step):
        return _as_ours(step)._plain()
    return "passthrough" if step is None or _only_samples(step) else step


def _callees(step: Any, method: str) -> list[str]:
    """The methods whose parameters a step needs. A sampler's `fit` stands for `fit_resample`."""
    if _only_samples(step):
        return ["fit"]
    lacks_it = method == "fit_transform" and not (hasattr(step, method) or _holds_samplers(step))
    return ["fit", "transform"] if lacks_it else [method]


def _fit_step(
    step: Any, X: Any, y: Any, params: dict[str, Params], method: str
) -> tuple[Any, Any, Any, list[Any]]:
    """Returns the fitted step, its output, the labels, and each sampler passed with its rows in."""
    callee, *more = _callees(step, method)
    if _holds_samplers(step):
        step = _as_ours(step)
        return step, *step._fit_steps(X, y, params[callee], method)
    if _only_samples(step) and (method != "fit" or not hasattr(step, "fit")):
        resampled, y = step.fit_resample(X, y, **params[callee])
        # A copy, since one object may serve as two steps, and would forget the first one's rows.
        return step, resampled, y, [(copy.copy(step), count_rows(X))]
    output = getattr(step, callee)(X, y, **params[callee])
    return step, step.transform(X, **params.get("transform", {})) if more else output, y, []


def _has_entry_per_row(value: Any, rows: int) -> bool:
    is_column = isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) > 0
    return (is_column or is_series(value)) and count_rows(value) == rows
