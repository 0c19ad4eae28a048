"""Write the pages and the picture that are made from the code: `uv run python docs/build.py`."""

import inspect
import re
import warnings
from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).parent
PAGES = {
    "steelyard": ["steelyard"],
    "samplers": ["over_sampling", "under_sampling", "combine", "pipeline", "base", "utils"],
    "classifiers": ["ensemble", "classifiers"],
    "metrics": ["metrics", "metrics.pairwise"],
    "data": ["neighbors", "datasets", "model_selection", "batches", "preprocessing"],
    "engines": ["streaming", "spark", "augment"],
}
ONLY = {"neighbors": ["nearest"], "preprocessing": ["TableEncoder", "DropColumns"]}


def reference():
    """Each page's path and text."""
    pages = {}
    for page, names in PAGES.items():
        parts = [f"# Reference: {page}\n\nMade from the docstrings by `docs/build.py`."]
        for name in names:
            module = import_module(name if name == "steelyard" else f"steelyard.{name}")
            parts.append(f"## `{module.__name__}`")
            public = [(each, getattr(module, each)) for each in ONLY.get(name) or module.__all__]
            parts += [entry(each, value) for each, value in public if is_ours(value)]
        pages[DOCS / "reference" / f"{page}.md"] = "\n\n".join(parts) + "\n"
    return pages


def is_ours(value):
    return callable(value) and value.__module__.startswith("steelyard")


def entry(name, value):
    heading = f"### `{name}`\n\n```py\n{name}{signature(value)}\n```"
    members = vars(value).items() if inspect.isclass(value) else ()
    methods = [
        f"- `.{key}{signature(method)}`: {' '.join(method.__doc__.split(chr(10) * 2)[0].split())}"
        for key, method in members
        if inspect.isfunction(method) and key[0] != "_" and is_ours(method) and method.__doc__
    ]
    return "\n\n".join(filter(None, [heading, markdown(value.__doc__ or ""), "\n".join(methods)]))


def signature(value):
    if getattr(value.__init__, "__module__", "").startswith("sklearn"):
        return "(...)  # as in scikit-learn"
    whole = inspect.signature(value)
    bare = [p.replace(annotation=p.empty) for p in whole.parameters.values() if p.name != "self"]
    return re.sub(r"<[^<>]*>", "...", str(inspect.Signature(bare)))


def markdown(docstring):
    """A numpy-style docstring, with its sections of named things as lists."""
    text, *sections = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            body = f"```pycon\n{body}\n```"
        elif title in ("Parameters", "Attributes", "Returns", "Raises", "Yields"):
            body = "\n".join(map(list_item, re.split(r"\n(?=\S)", body)))
        text += f"\n\n**{title}**\n\n{body}"
    return text


def list_item(item):
    head, _, meaning = item.partition("\n")
    names, _, kind = head.partition(" : ")
    return f"- `{names}`{kind and f' ({kind})'}{meaning and ': '}{' '.join(meaning.split())}"


def draw_samplers(path):
    import numpy as np
    from matplotlib.figure import Figure

    from steelyard.strategies import SAMPLERS, make_sampler

    random = np.random.default_rng(1)
    blobs = [((0, 0), 1.0, 260), ((1.8, 1.2), 0.55, 20), ((-1.8, -2.4), 0.45, 10)]
    X = np.vstack([random.normal(centre, spread, (size, 2)) for centre, spread, size in blobs])
    y = np.arange(len(X)) >= 260
    names = [name for name in SAMPLERS if name not in ("smote-nc", "smote-n")]
    names[1:1] = ["rose"]
    names.insert(names.index("near-miss") + 1, "near-miss-3")
    figure = Figure(figsize=(12, 8.6), layout="constrained")
    for axes, name in zip(figure.subplots(4, 6).flat, [None, *names], strict=True):
        rows, rare, made = X, y, np.zeros(len(y), bool)
        if name:
            sampler = make_sampler(name, random_state=0)
            rows, rare = sampler.fit_resample(X, y)
            made = sampler.provenance_.synthetic
        axes.scatter(*X.T, s=7, color="#e4e4e4")
        axes.scatter(*rows[~rare].T, s=7, color="#3b6ea5")
        axes.scatter(*rows[rare & made].T, s=7, color="#f5b971")
        axes.scatter(*rows[rare & ~made].T, s=11, color="#c1440e")
        axes.set(xticks=[], yticks=[], xlim=(-3.6, 3.6), ylim=(-3.9, 3.3))
        axes.set_title(f"{name or 'the input'}\n{(~rare).sum()} : {rare.sum()}", fontsize=10)
    figure.supxlabel("Blue: common. Red: rare. Orange: new. Grey: removed.", fontsize=11)
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    (DOCS / "reference").mkdir(exist_ok=True)
    for path, text in reference().items():
        path.write_text(text, encoding="utf-8")
    with warnings.catch_warnings(action="ignore"):
        draw_samplers(DOCS / "images" / "samplers.png")
