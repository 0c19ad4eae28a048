"""The models and remedies that have names, and the strategies that a user's choice makes."""

from ast import literal_eval
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

from sklearn.base import clone

from steelyard.base import is_sampler, seeded
from steelyard.comparison._strategy import UNTREATED, Strategy
from steelyard.exceptions import InputError
from steelyard.strategies import make_sampler


class _Named(NamedTuple):
    """An estimator whose library loads only if it is chosen."""

    module: str
    name: str
    params: Mapping[str, Any] = {}

    def make(self, seed: int, **params: Any) -> Any:
        maker = getattr(import_module(self.module), self.name)
        return seeded(maker(**self.params, **params), seed)


_LIGHTGBM = {
    "reg_lambda": 1,  # Without it, leaves of a few rare rows diverge, and any remedy looks good.
    "force_col_wise": True,  # Otherwise it times two layouts, and may pick either.
    "verbose": -1,
}
MODELS = {
    "logistic": _Named("sklearn.linear_model", "LogisticRegression", {"max_iter": 1000}),
    "tree": _Named("sklearn.tree", "DecisionTreeClassifier"),
    "forest": _Named("steelyard.ensemble", "RandomForestClassifier"),
    "lightgbm": _Named("lightgbm", "LGBMClassifier", _LIGHTGBM),
}
# Remedies that bring their own model.
WHOLE_REMEDIES = {
    "balanced-forest": _Named("steelyard.ensemble", "BalancedRandomForestClassifier"),
    "balanced-bagging": _Named("steelyard.ensemble", "BalancedBaggingClassifier"),
    "easy-ensemble": _Named("steelyard.ensemble", "EasyEnsembleClassifier"),
    "rusboost": _Named("steelyard.ensemble", "RUSBoostClassifier"),
    "self-paced": _Named("steelyard.ensemble", "SelfPacedEnsembleClassifier"),
    "anomaly": _Named("steelyard.classifiers", "AnomalyClassifier", {"cv": 2}),
    "auto": _Named("steelyard.auto", "AutoClassifier"),
}
CLASS_WEIGHT = "class-weight"

DEFAULT_MODELS = ("logistic", "forest", "lightgbm")
DEFAULT_REMEDIES = (
    CLASS_WEIGHT,
    "random-under",
    "random-over",
    "random-over:shrinkage=1",
    "smote",
    "tomek",
    "smote-enn",
    "balanced-forest",
    "self-paced",
    "auto",
)
ALL_REMEDIES = (
    *DEFAULT_REMEDIES,
    *("borderline-smote", "adasyn", "svm-smote", "kmeans-smote", "prowsyn", "mgs"),
    *("smote-tomek", "enn", "near-miss"),
    *(f"random-over:shrinkage={shrinkage}" for shrinkage in (0.1, 0.3, 3)),
    *(
        f"{name}:ratio={r}"
        for name in ("random-under", "random-over", "smote")
        for r in (0.25, 0.5)
    ),
    *WHOLE_REMEDIES,
)


def choose_strategies(
    remedies: Any, models: Any, seed: int, n_classes: int, auto: dict[str, Any]
) -> list[Strategy]:
    """Cross the remedies with the models, untreated first. `auto` is for AutoClassifier."""
    plain = [
        _untreated(name, model, seed)
        for name, model in _chosen(models, DEFAULT_MODELS, tuple(MODELS))
    ]
    if not plain:
        raise InputError(f"models is empty, so there is no baseline. Choose from {[*MODELS]}.")
    strategies = list(plain)
    every = tuple(name for name in ALL_REMEDIES if name != "anomaly" or n_classes == 2)
    for name, remedy in _chosen(remedies, DEFAULT_REMEDIES, every):
        if isinstance(remedy, str) and remedy.replace("_", "-") in (CLASS_WEIGHT, *WHOLE_REMEDIES):
            remedy = remedy.replace("_", "-")
        if isinstance(remedy, str) and remedy in WHOLE_REMEDIES:
            contained = remedy == "auto"
            estimator = WHOLE_REMEDIES[remedy].make(seed, **(auto if contained else {}))
            whole = Strategy(
                name, remedy, remedy, estimator, sets_shares=remedy not in ("anomaly", "auto")
            )
            strategies.append(replace(whole, self_contained=contained))
        elif remedy == CLASS_WEIGHT:
            strategies += [_treated(each, name, **_class_weights(each.estimator)) for each in plain]
        elif remedy != UNTREATED:
            sampler = _sampler(remedy, seed)
            cleans = getattr(sampler, "_sampling_type", None) == "clean-sampling"
            changes = {"sampler": sampler, "sets_shares": not cleans}
            strategies += [_treated(each, name, **changes) for each in plain]
    names = [strategy.name for strategy in strategies]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two strategies are named {repeated[0]!r}. Rename one.")
    return strategies


def _chosen(
    choice: Any, default: tuple[str, ...], every: tuple[str, ...]
) -> Iterator[tuple[str, Any]]:
    """Name each entry of one choice, a list or a dict. "all" and "default" stand for several."""
    if isinstance(choice, Mapping):
        yield from ((str(name), entry) for name, entry in choice.items())
        return
    entries = (
        choice if isinstance(choice, list | tuple) else ["default" if choice is None else choice]
    )
    seen: set[str] = set()
    for entry in entries:
        if isinstance(entry, str):
            names = dict.fromkeys({"default": default, "all": every}.get(entry, (entry,)))
            yield from ((name, name) for name in names if name not in seen)
            seen.update(names)
        else:
            kind = type(entry.steps[-1][1] if hasattr(entry, "steps") else entry).__name__
            numbered = (f"{kind} {number}" for number in range(2, len(entries) + 1))
            name = next(name for name in (kind, *numbered) if name not in seen)
            seen.add(name)
            yield name, entry


def _untreated(name: str, model: Any, seed: int) -> Strategy:
    if isinstance(model, str) and model in MODELS:
        return Strategy(name, UNTREATED, name, MODELS[model].make(seed))
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise InputError(
            f"There is no model {model!r}. Use {', '.join(MODELS)}, or a classifier such as SVC()."
        )
    return Strategy(name, UNTREATED, name, seeded(model, seed), users_own=True)


def _treated(plain: Strategy, remedy: str, **changes: Any) -> Strategy:
    return replace(plain, name=f"{remedy} + {plain.model}", remedy=remedy, **changes)


def _class_weights(estimator: Any) -> dict[str, Any]:
    names = [name for name in estimator.get_params() if name.split("__")[-1] == "class_weight"]
    weighted = clone(estimator).set_params(**dict.fromkeys(names[:1], "balanced"))
    return {"estimator": weighted, "sets_shares": True, "weighs_classes": not names}


def _sampler(remedy: Any, seed: int) -> Any:
    if is_sampler(remedy) and not isinstance(remedy, type):
        return seeded(remedy, seed) if hasattr(remedy, "get_params") else remedy
    if not isinstance(remedy, str):
        raise InputError(
            f"{remedy!r} is not a remedy. Give a name, or a sampler such as SMOTE(). A classifier "
            "goes in models."
        )
    name, *settings = remedy.split(":")
    params = {key: _literal(value) for key, _, value in (each.partition("=") for each in settings)}
    try:
        return make_sampler(name, **{"random_state": seed} | params)
    except InputError as error:
        others = ", ".join([CLASS_WEIGHT, *WHOLE_REMEDIES])
        raise InputError(f"{error} Remedies other than samplers are {others}.") from None


def _literal(text: str) -> Any:
    try:
        return literal_eval(text)
    except (ValueError, SyntaxError):
        return text
