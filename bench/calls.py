"""One side of one library comparison, in a process of its own: calls.py ROW SIDE WORDS CORES.

Prints the seconds and a measure of quality, for which lower is better. Work that divides by label
or by utterance is spread over processes in the same way for both sides.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from inputs import ROOT
from threadpoolctl import threadpool_limits

from smallvox.data.arrays import unpack
from smallvox.data.batch import Array, Arrays, Batch, gather
from smallvox.features.transform import stack
from smallvox.models import codebook, gmm
from smallvox.models.base import Training
from smallvox.models.fsmn import learning as fsmn
from smallvox.models.fsmn.network import ForwardPass, Shape, initial_weights
from smallvox.models.fsmn.optimizer import Optimizer
from smallvox.models.hmm import words as hmm
from smallvox.models.kmeans import lbg
from smallvox.pipeline.jobs import Runner
from smallvox.system.settings import read_config

TRAIN_WORDS, TEST_WORDS = 2072, 2486
STATES, HMM_ITERATIONS = 10, 8
CODEWORDS, POINTS, SCORINGS = 512, 20_000, 50
NETWORK, STEPS = Shape(back=5, ahead=5, stride=2), 130
Timed = tuple[Callable[[], Any], Callable[[Any], float]]  # the work, and the quality of its result


class Bench:
    def __init__(self, path: Path, side: str, cores: int) -> None:
        arrays = unpack(path.read_bytes())
        words = Batch(arrays["frames"], arrays["offsets"])
        self.ours = side == "smallvox"
        self.side = side
        train, test = np.arange(TRAIN_WORDS) % len(words), ~np.arange(TEST_WORDS) % len(words)
        self.runner, self.cores = Runner(cores), cores
        self.data = Training(words.take(train), arrays["labels"][train], 0, self.runner)
        self.test, self.truth = words.take(test), arrays["labels"][test]
        self.points = np.ascontiguousarray(
            stack(words.with_frames(words.frames[:, 1:13]), 6).frames[:POINTS]
        )
        threadpool_limits(1)

    def in_shares(self, score: Callable[[Batch], Array]) -> Callable[[], Array]:
        shares = [
            self.test.take(part) for part in np.array_split(np.arange(TEST_WORDS), self.cores)
        ]
        jobs = [partial(lambda batch: {"scores": score(batch)}, share) for share in shares]
        return lambda: gather(self.runner(jobs))["scores"]

    def errors(self, scores: Array) -> float:
        return float((scores.argmax(axis=1) != self.truth).mean())

    def gmm_train(self, size: int, kind: Any) -> Timed:
        config = gmm.Config(size, kind, variance_floor=1e-6, min_frames=1)
        if self.ours:
            return lambda: gmm.train(
                self.data, config
            ), lambda found: -found.diagnostics.curve[:, -1].mean()
        from sklearn.mixture import GaussianMixture

        def fit(x: Array) -> Arrays:
            model = GaussianMixture(
                size, covariance_type=kind[:4], max_iter=20, tol=0, reg_covar=1e-3, random_state=0
            )
            return {"bound": np.array([model.fit(x).lower_bound_])}

        threadpool_limits(1)
        jobs = [partial(fit, part.frames) for part in self.data.by_label()]
        return lambda: gather(self.runner(jobs)), lambda found: -found["bound"].mean()

    def gmm_score(self, size: int, kind: Any) -> Timed:
        config = gmm.Config(size, kind, iterations=2, min_frames=1)
        ours = gmm.train(self.data, config).model
        if self.ours:
            return self.in_shares(ours.score), lambda scores: -scores.mean()
        from sklearn.mixture import GaussianMixture

        models = [
            GaussianMixture(size, covariance_type=kind[:4]) for _ in range(self.data.label_count)
        ]
        for model, rows in zip(
            models, np.arange(len(ours.mixtures.weights)).reshape(-1, size), strict=True
        ):
            c = ours.mixtures.covariances[rows]
            roots = c**-0.5 if c.ndim == 2 else np.linalg.inv(np.linalg.cholesky(c)).mT
            parts = ours.mixtures.weights[rows], ours.mixtures.means[rows], roots
            model.weights_, model.means_, model.precisions_cholesky_ = (
                p.astype("f4") for p in parts
            )
        threadpool_limits(1)
        work = self.in_shares(
            lambda b: np.column_stack([b.mean(m.score_samples(b.frames)) for m in models])
        )
        return work, lambda scores: -scores.mean()

    def _grow(self) -> Callable[[], Array]:
        x = self.points
        if self.ours:
            config: Any = read_config(ROOT / "conf/lbg.yaml", "word").members[0].model
            settings = config.iterations, config.tolerance, np.random.default_rng(0), config.surplus
            return lambda: lbg(x, CODEWORDS, *settings)
        if self.side == "faiss":
            import faiss

            model = faiss.Kmeans(x.shape[1], CODEWORDS)
            return lambda: (model.train(x), model.centroids)[1]
        from sklearn.cluster import KMeans

        return lambda: KMeans(CODEWORDS, random_state=0).fit(x).cluster_centers_

    def _distortion(self, book: Array, points: Array) -> Callable[[], float]:
        model = codebook.Model(codebook.Config(), (codebook.Book(book, np.array([len(book)])),))
        batch = Batch(points, np.array([0, len(points)])).cut(100)[0]
        return lambda: -np.average(model.score(batch)[:, 0], weights=batch.lengths)

    def codebook_train(self) -> Timed:
        work = self._grow()
        threadpool_limits(self.cores)  # one codebook doesn't divide, so both sides get threads
        return work, lambda book: self._distortion(book, self.points)()

    def codebook_score(self) -> Timed:
        def often(work: Callable[[], float]) -> Arrays:
            return {"means": np.array([work() for _ in range(SCORINGS)])}

        x = self.points
        book = np.ascontiguousarray(x[:: len(x) // CODEWORDS][:CODEWORDS])
        if self.ours:
            works = [self._distortion(book, share) for share in np.array_split(x, self.cores)]
        elif self.side == "faiss":
            import faiss

            works = [lambda: faiss.knn(x, book, 1)[0].mean()]
        else:
            from sklearn.cluster import KMeans

            model = KMeans(CODEWORDS, init=book, max_iter=1).fit(book)
            works = [lambda: -model.score(x) / len(x)]
        threadpool_limits(self.cores // len(works))
        jobs = [partial(often, work) for work in works]
        return lambda: gather(self.runner(jobs))["means"], np.mean

    def fsmn_train(self) -> Timed:
        rng, batch = np.random.default_rng(0), self.data.batch
        steps: list[tuple[Array, Array, Array, float]] = []
        batch = batch.with_frames(batch.frames / batch.frames.std(axis=0))
        while len(steps) < STEPS:
            for group, _ in fsmn.mini_batches(batch, 32, rng):
                rows, valid = batch.padded_rows(group)
                steps.append((batch.frames[rows], valid, self.data.labels[group], 1e-3))
        weights = initial_weights(NETWORK, batch.dim, self.data.label_count, rng)

        def ours() -> list[float]:
            optimizer, losses = Optimizer(weights, 0.2, []), []
            for number, (x, valid, labels, rate) in enumerate(steps, 1):
                run = ForwardPass(NETWORK, optimizer.weights, x, valid)
                loss, dlogits = fsmn.cross_entropy(run.logits(), labels, 0.1)
                optimizer.step(run.gradients(dlogits), rate, number)
                losses.append(loss)
            return losses

        work = ours
        if not self.ours:
            import networks

            networks.fit(networks.Dfsmn(NETWORK, weights), steps[:20], 0.2, 0.1)  # to warm up
            work = partial(networks.fit, networks.Dfsmn(NETWORK, weights), steps, 0.2, 0.1)
        threadpool_limits(self.cores)
        return work, lambda losses: float(np.mean(losses[-30:]))

    def _hmm(self) -> tuple[Callable[[], Any], Callable[[Any], Callable[[Batch], Array]]]:
        """Single Gaussians, as hmmlearn's mixtures are far slower; both start from equal cuts."""
        config = hmm.Config(STATES, 1, False, HMM_ITERATIONS, 1e-3)
        if self.ours:
            return lambda: hmm.train(self.data, config), lambda found: found.model.score
        from hmmlearn.hmm import GaussianHMM

        def chain(means: Array, variances: Array, moves: Array) -> Any:
            model = GaussianHMM(
                STATES, n_iter=HMM_ITERATIONS, tol=-np.inf, init_params="", params="tmc"
            )
            model.startprob_, model.transmat_ = np.eye(STATES)[0], moves
            model.means_, model.covars_ = means, variances
            return model

        def fit(batch: Batch) -> Arrays:
            states = batch.positions * STATES // batch.spread(batch.lengths)
            parts = [batch.frames[states == state] for state in range(STATES)]
            moves = 0.8 * np.eye(STATES) + 0.2 * np.eye(STATES, k=1)
            moves[-1, -1] = 1
            model = chain(
                np.array([p.mean(0) for p in parts]), np.array([p.var(0) for p in parts]), moves
            )
            model.fit(batch.frames, batch.lengths)
            return {"m": model.means_[None], "v": model._covars_[None], "t": model.transmat_[None]}

        def scorer(found: Arrays) -> Callable[[Batch], Array]:
            models = [chain(*parameters) for parameters in zip(*found.values(), strict=True)]
            return lambda batch: np.array([[m.decode(x)[0] for m in models] for x in batch])

        threadpool_limits(1)
        return lambda: gather(self.runner([partial(fit, b) for b in self.data.by_label()])), scorer

    def hmm_train(self) -> Timed:
        train, scorer = self._hmm()
        return train, lambda found: self.errors(self.in_shares(scorer(found))())

    def hmm_score(self) -> Timed:
        train, scorer = self._hmm()
        return self.in_shares(scorer(train())), self.errors


def main() -> None:
    row, side, words, cores = sys.argv[1:]
    warnings.simplefilter("ignore")
    name, *settings = row.split(":")
    bench = Bench(Path(words), side, int(cores))
    work, quality = getattr(bench, name)(*(int(s) if s.isdigit() else s for s in settings))
    started = time.perf_counter()
    result = work()
    print(time.perf_counter() - started, float(quality(result)))


if __name__ == "__main__":
    main()
