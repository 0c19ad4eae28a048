"""Does augmentation help? Thin three classes to five files, treat them, and score untouched files.

Run: python -m benchmarks.augment_effect
"""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image
from scipy import ndimage, signal, stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.svm import SVC

from benchmarks._timing import DATA
from steelyard.augment import augment_folder

SEEDS = range(20)
RARE_CLASSES, RARE_FILES = 3, 5
MODELS = {
    "logistic regression": lambda: LogisticRegression(max_iter=1000),
    "RBF SVM": lambda: SVC(C=10),
    "random forest": lambda: RandomForestClassifier(random_state=0),
}


def pixels(path):
    with Image.open(path) as image:
        return np.ravel(image) / 255


def spectrogram(path):
    """Log energy in 20 bands, widening with frequency, at 16 evenly spaced times."""
    samples, rate = soundfile.read(path)
    power = signal.spectrogram(samples, rate, nperseg=256, noverlap=192)[2]
    edges = np.geomspace(10, 128 + 8, 21).astype(int)[:-1] - 8
    bands = np.log10(np.add.reduceat(power, edges) + 1e-10)
    bands = ndimage.zoom(bands, (1, 16 / bands.shape[1]), order=1, mode="nearest")
    return (bands - bands.mean()).ravel()


def split(folder, rng):
    """A third of each class's files for the test, and the rest, thinned, for training."""
    classes = sorted(folder.glob("*/"))
    rare = rng.choice(len(classes), RARE_CLASSES, replace=False)
    train, test = [], []
    for code, place in enumerate(classes):
        files = rng.permutation(sorted(place.iterdir())).tolist()
        test += files[: len(files) // 3]
        train.append(files[len(files) // 3 :][: RARE_FILES if code in rare else None])
    return train, test, rare


def treatments(train, scratch, seed):
    originals = [path for files in train for path in files]
    for path in originals:
        (scratch / "in" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, scratch / "in" / path.parent.name)
    augment_folder(scratch / "in", scratch / "out", seed=seed)
    size = max(map(len, train))
    return {
        "none": originals,
        "copies": [files[index % len(files)] for files in train for index in range(size)],
        "augmented": sorted(scratch.glob("out/*/*")),
    }


def measure(folder, features):
    """For each model and treatment, a (rare recall, balanced accuracy) for each seed."""

    def load(paths):
        return np.array([features(path) for path in paths]), [path.parent.name for path in paths]

    scores = defaultdict(lambda: defaultdict(list))
    for seed in SEEDS:
        train, test, rare = split(folder, np.random.default_rng(seed))
        X_test, y_test = load(test)
        with tempfile.TemporaryDirectory() as scratch:
            for treatment, paths in treatments(train, Path(scratch), seed).items():
                X, y = load(paths)
                for name, model in MODELS.items():
                    recalls = recall_score(y_test, model().fit(X, y).predict(X_test), average=None)
                    scores[name][treatment].append((recalls[rare].mean(), recalls.mean()))
    return scores


def cells(scores, measure):
    values = {treatment: np.array(pairs)[:, measure] for treatment, pairs in scores.items()}
    gain = values["augmented"] - values["copies"]
    margin = stats.t.ppf(0.975, len(gain) - 1) * stats.sem(gain)
    return [
        *(f"{each.mean():.3f}" for each in values.values()),
        f"{gain.mean():+.3f} ± {margin:.3f}",
    ]


if __name__ == "__main__":
    sets = {"fashion_mnist": pixels, "spoken_digits": spectrogram}
    results = {name: measure(DATA / "media" / name, features) for name, features in sets.items()}
    for index, title in enumerate(["Rare recall", "Balanced accuracy"]):
        print(f"\n| {title} | None | Copies | Augmented | Augmented less copies |")
        print("|---|---|---|---|---|")
        for name, models in results.items():
            for model, scores in models.items():
                print(f"| {name}, {model} | {' | '.join(cells(scores, index))} |")
