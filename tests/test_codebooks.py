import tracemalloc

import numpy as np
import pytest
from helpers import DEMO, random_batch
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from smallvox.data.audio import Source, load
from smallvox.data.batch import Batch
from smallvox.features.mfcc import Mfcc, MfccConfig
from smallvox.models import codebook, ebcl
from smallvox.models.base import Training
from smallvox.models.kmeans import lbg


def trained(config, seed=0):
    rng = np.random.default_rng(seed)
    data = Training(random_batch(rng, [40, 30, 50, 9], 6), np.array([0, 1, 0, 2]))
    return codebook.train(data, config).model, random_batch(rng, [12, 4, 7], 6)


def direct_distortion(x, book, rank, power):
    words = book.reshape(len(book), rank, -1)
    return np.mean(
        [
            min(
                sum(np.linalg.norm(x[t + k] - word[k]) ** power for k in range(rank))
                for word in words
            )
            for t in range(len(x) - rank + 1)
        ]
    )


@pytest.mark.parametrize(("distortion", "power"), [("squared", 2), ("euclidean", 1)])
@pytest.mark.parametrize(
    ("rank", "splits", "scored"),
    [(1, (), [0]), (3, (), [0]), (4, (1, 4), [0, 1, 2]), (2, (2, 4), [0, 2])],
)
def test_distortion_matches_a_direct_loop(rank, splits, scored, distortion, power):
    config = codebook.Config(size=8, rank=rank, splits=splits, distortion=distortion)
    model, test = trained(config)
    model = model.only([part + 1 for part in scored])
    expected = np.zeros((3, 3))
    for part in scored:
        books = np.split(model.books[part].codewords, np.cumsum(model.books[part].sizes)[:-1])
        expected -= [
            [direct_distortion(np.hsplit(x, splits)[part], b, rank, power) for b in books]
            for x in test
        ]
    np.testing.assert_allclose(model.score(test), expected, rtol=1e-4)


def test_mq_of_rank_one_is_vq():
    config = codebook.Config(size=5, rank=1)
    model, test = trained(config)
    books = np.split(model.books[0].codewords, 3)
    expected = [[-cdist(x, book, "sqeuclidean").min(1).mean() for book in books] for x in test]
    np.testing.assert_allclose(model.score(test), expected, rtol=1e-4)


@pytest.mark.parametrize(("surplus", "margin"), [(0, 1.03), (0.35, 1.01)])
@pytest.mark.parametrize("size", [3, 16, 50, 256])
def test_lbg_is_near_kmeans_with_no_empty_cell(size, surplus, margin):
    signals = [load(Source(str(path)), 8000) for path in sorted(DEMO.glob("*/*_1.flac"))]
    x = Mfcc(MfccConfig(sample_frequency=8000))(signals).frames
    config = codebook.Config()
    book = lbg(x, size, config.iterations, config.tolerance, np.random.default_rng(0), surplus)
    squared = cdist(x, book, "sqeuclidean")
    assert len(set(squared.argmin(1))) == size
    assert squared.min(1).mean() < margin * KMeans(size, random_state=0).fit(x).inertia_ / len(x)


def test_merging_joins_the_pair_that_adds_least_distortion():
    """The two rare points lie further apart than the two common ones, and still go first."""
    x = np.repeat([[0.0], [1.0], [10.0], [13.0]], [100, 100, 1, 2], axis=0)
    book = lbg(x, 3, 20, 0.01, np.random.default_rng(0), surplus=0.5)
    np.testing.assert_allclose(np.sort(book.ravel()), [0, 1, 12], atol=1e-5)


@pytest.mark.parametrize("surplus", [0, 0.35])
def test_lbg_stops_at_the_number_of_distinct_points(surplus):
    x = np.repeat(np.eye(3, dtype=np.float32), [9000, 1, 7], axis=0)
    book = lbg(x, 16, 20, 0.01, np.random.default_rng(0), surplus)
    assert len(book) == 3
    assert cdist(x, book).min(1).max() < 1e-5


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("count", "dim"), [(2, 2), (3, 2), (4, 2), (5, 12), (7, 12)])
def test_ebcl_finds_unequal_clusters_among_outliers(count, dim, seed):
    rng = np.random.default_rng(seed)
    angles = 2 * np.pi * np.arange(count) / count
    centres = 10 * (
        np.column_stack([np.cos(angles), np.sin(angles)]) if dim == 2 else np.eye(dim)[:count]
    )
    sizes, spreads = (
        rng.permutation(np.geomspace(100, 800, count)),
        rng.permutation(np.linspace(0.7, 2, count)),
    )
    clusters = [
        rng.normal(c, s / dim**0.5, (int(n), dim))
        for c, n, s in zip(centres, sizes, spreads, strict=True)
    ]
    outliers = rng.uniform(-20, 20, (int(sizes.sum()) // 30, dim))
    found = ebcl.train_label(Batch.of([np.vstack([*clusters, outliers])]), ebcl.Config(), [seed])
    assert len(found.model.book.codewords) == count
    assert cdist(centres, found.model.book.codewords).min(1).max() < 0.7


def test_a_share_of_zero_gives_connected_components():
    chain = np.arange(30, dtype=np.float32)[:, None]
    assert len(ebcl.search_clusters(chain, 0.3, 0)) == 1
    assert all(np.ptp(chain[members]) <= 3 for members in ebcl.search_clusters(chain, 0.3, 1))


def test_a_larger_or_tighter_cluster_has_more_energy():
    base, larger, tighter = ebcl.prototype_energy(
        np.array([100.0, 200, 100]), np.array([100.0, 200, 25])
    )
    assert larger > base < tighter


def test_ebcl_memory_is_not_quadratic():
    x = np.random.default_rng(0).normal(size=(30_000, 12)).astype(np.float32)
    tracemalloc.start()
    ebcl.train(Training(Batch.of([x]), np.zeros(1, int)), ebcl.Config(max_epochs=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # one frames x frames matrix would take 3.6 GB
