#!/usr/bin/env python3
"""Test FSMN's claim against a PyTorch LSTM of the same size, and write docs/lstm.md."""

import time
from dataclasses import dataclass, replace
from functools import partial

import networks
import numpy as np
import torch
from tasks import CONF, TASKS

from smallvox import step
from smallvox.data.batch import Arrays, gather
from smallvox.evaluation.markdown import table
from smallvox.features.augment import Augmenter, around_speech
from smallvox.features.transform import stack, transform
from smallvox.models.base import Training
from smallvox.models.fsmn import learning, words
from smallvox.pipeline.experiment import Fold, claims_table, made_by, publish
from smallvox.pipeline.jobs import Runner
from smallvox.system.settings import read_config

EPOCHS = 8
LSTM_UNITS = 39  # about as many parameters as the DFSMN
KINDS = ("DFSMN, numpy", "DFSMN, numpy, Muon", "LSTM, PyTorch")


@dataclass(frozen=True)
class Trial:
    kind: str
    fold: Fold

    def __call__(self) -> Arrays:
        """All kinds see the same batches of the same variations, on the same schedule."""
        member = read_config(
            CONF / "fsmn.yaml", "word", {"epochs": EPOCHS, "non-words": 0}
        ).members[0]
        assert isinstance(member.model, learning.Config)
        config = replace(member.model, optimizer="muon" if "Muon" in self.kind else "adam")
        (train, test), source = self.fold, self.fold[0].front_end.source
        train = train.take(train.batch.speech_only().lengths > 0)
        heard = test.batch.speech_only().lengths > 0
        prepare = partial(transform, config=member.features, source=source)
        names, labels = np.unique(train.labels, return_inverse=True)
        kept = around_speech(train.batch, member.augment.shift)
        augmenter = Augmenter(member.augment, source, kept.speech_only(), 0)
        data = Training(
            prepare(train.batch), labels, vary=lambda rng: prepare(augmenter(kept, rng))
        )
        tested, started = prepare(test.batch.take(heard)), time.process_time()
        if "LSTM" in self.kind:
            torch.set_num_threads(1)
            torch.manual_seed(0)
            scaling = learning.Scaling.of(data.batch)
            network = networks.Lstm(data.batch.dim * config.stack, LSTM_UNITS, len(names))
            steps = (
                (x, valid, labels, learning.learning_rate(config, (epoch + done) / EPOCHS))
                for epoch in range(EPOCHS)
                for x, valid, labels, done in words.labelled_batches(
                    data, config, scaling, np.random.default_rng([0, epoch])
                )
            )
            networks.fit(network, steps, config.weight_decay, config.label_smoothing)
            seconds = time.process_time() - started
            size = sum(p.numel() for p in network.parameters())
            inputs = (
                torch.from_numpy(x[:, None])
                for x in stack(scaling(tested), config.stack, config.stack)
            )
            best = np.array([network(x, torch.ones(len(x), 1)).argmax().item() for x in inputs])
        else:
            model = words.train(data, replace(config, min_updates=0)).model
            seconds = time.process_time() - started
            size = sum(a.size for a in model.weights.values())
            best = model.score(tested).argmax(axis=1)
        wrong = ~heard
        wrong[heard] = names[best] != test.labels[heard]
        return {"wrong": wrong, "seconds": np.array([seconds]), "size": np.array([size])}


def main() -> None:
    parser = step.Parser(__doc__)
    parser.nj()
    parser.path("--out", "the page to write", default=CONF.parent / "docs/lstm.md")
    parser.path("corpora", "a folder that holds fsdd")
    args = parser.parse_args()
    folds = next(task for task in TASKS if "unseen" in task.name).folds(args.corpora)
    found = {
        kind: gather(Runner.from_options(args)([Trial(kind, f) for f in folds])) for kind in KINDS
    }
    rows = [
        [
            kind,
            f"{f['wrong'].sum()} / {len(f['wrong'])}",
            f"{f['size'][0]:,}",
            f"{np.median(f['seconds']):.1f} s",
        ]
        for kind, f in found.items()
    ]
    ours, _, lstm = found.values()
    publish(
        args.out,
        "# FSMN against an LSTM",
        made_by("bench/run.sh lstm CORPORA"),
        f"FSDD with each speaker left out; {EPOCHS} epochs, seed 0, one core. The features, "
        "augmentation, batches and schedule are those of `conf/fsmn.yaml`, and were not tuned for "
        "the LSTM, which has two bidirectional layers. The optimiser is AdamW unless said.",
        table(["Network", "Errors", "Parameters", "Training, a fold"], rows),
        claims_table(
            [
                ("With AdamW, the DFSMN errs less", ours["wrong"], lstm["wrong"]),
                ("With AdamW, the DFSMN trains faster (s)", ours["seconds"], lstm["seconds"]),
            ]
        ),
    )


if __name__ == "__main__":
    step.run(main)
