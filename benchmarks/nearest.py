"""`nearest` beside the other exact searches, and beside the float32 matrix product.

For AVX2 alone, set NUMBA_CPU_NAME=haswell and NUMBA_CPU_FEATURES=+avx2,+fma, and to hold the
matrix product to the same, OPENBLAS_CORETYPE=Haswell. `rate` skips the peers.
"""

import sys

import numpy as np
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from benchmarks._inputs import generated
from benchmarks._timing import race
from steelyard.neighbors import nearest

SHAPES = [(200_000, 3), (50_000, 10), (50_000, 30), (30_000, 100), (15_000, 500)]
K = 5


def with_faiss(X):
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(single := X.astype(np.float32))
    return index.search(single, K + 1)


def against_peers(rows, columns):
    X = generated(rows, columns, 0.5)[0]
    searches = {
        "ours": lambda: nearest(X, K),
        "scikit-learn": lambda: NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(X).kneighbors(),
    }
    # Each is far behind where it is left out.
    if columns <= 10:
        searches["cKDTree"] = lambda: cKDTree(X).query(X, K + 1, workers=-1)
    if columns >= 10:
        searches["faiss flat"] = lambda: with_faiss(X)
    expected = NearestNeighbors(n_neighbors=K + 1).fit(X).kneighbors(X[:200])[1][:, 1:]
    assert (nearest(X, K)[1][:200] == expected).all()
    seconds = race(searches, long_run=2)
    ours, best = seconds.pop("ours"), min(seconds, key=seconds.get)
    return f"{ours:.2f} | {best}, {seconds[best]:.2f} | {seconds[best] / ours:.1f}x"


def against_the_product(rows, columns):
    """Multiply-adds for every pair, per second, on Gaussian noise, which no tree can prune."""
    X, queries = np.random.default_rng(0).normal(size=(2, rows, columns))
    square = np.ones((3000, 3000), np.float32)
    searches = {"self": lambda: nearest(X, K), "queries": lambda: nearest(X, K, queries)}
    # Timed apart, since BLAS threads spin on after a product.
    seconds = race(searches)
    rate = 3000**3 / race({"product": lambda: square @ square})["product"]
    return " | ".join(f"{rows**2 * columns / taken / rate:.0%}" for taken in seconds.values())


def main():
    if "rate" not in sys.argv:
        print("| Rows x columns | Steelyard, s | Fastest peer, s | Ratio |\n|---|---|---|---|")
        for rows, columns in SHAPES:
            print(f"| {rows:,} x {columns} | {against_peers(rows, columns)} |", flush=True)
    print("\n| Rows x columns | Rows among themselves | Separate queries |\n|---|---|---|")
    for rows, columns in SHAPES[2:]:
        print(f"| {rows:,} x {columns} | {against_the_product(rows, columns)} |", flush=True)


if __name__ == "__main__":
    main()
