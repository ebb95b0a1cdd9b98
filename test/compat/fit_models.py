"""Fit models whose inner loops use the libgomp inside scikit-learn's wheel, and print digests of the results."""

import hashlib
from pathlib import Path

from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neighbors import NearestNeighbors

samples, labels = make_classification(n_samples=2000, n_features=12, random_state=1)
results = {
    # Two threads add their partial sums in either order, which gives the same bits.
    "k-means": KMeans(n_clusters=5, n_init=2, random_state=1).fit(samples).cluster_centers_,
    "boosting": HistGradientBoostingClassifier(max_iter=5, random_state=1).fit(samples, labels).predict_proba(samples),
    "neighbours": NearestNeighbors(algorithm="brute").fit(samples).kneighbors(samples)[1],
}
for name, numbers in results.items():
    print(name, hashlib.sha256(numbers.tobytes()).hexdigest()[:16])

assert "/libgomp-" in Path("/proc/self/maps").read_text(), "the wheel's renamed libgomp is not loaded"
