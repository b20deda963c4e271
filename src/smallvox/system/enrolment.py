"""Adding a word or a voice, or takes of one, to a trained system."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from smallvox.data.batch import Array
from smallvox.data.labels import check_labels
from smallvox.data.tables import as_label
from smallvox.errors import SmallvoxError, raise_all
from smallvox.features.frontend import whole
from smallvox.models.base import Diagnostics, Enrolling, Scorer, run_here
from smallvox.system.answers import AnySystem
from smallvox.system.cohort import in_pieces
from smallvox.system.corpus import Corpus, checksums
from smallvox.system.encoding import with_encoded
from smallvox.system.spotting import check_keyword_lengths
from smallvox.system.system import System, usable_frames
from smallvox.system.training import examples_of


def require_enrolling(system: AnySystem) -> System:
    if not (isinstance(system, System) and system.can_enroll):
        raise SmallvoxError(
            "this model can't enrol: for words `pretrained` and `dtw` can, and for voices `gmm`, "
            "`best` and `pretrained`. For any other, add the recordings to the corpus and "
            "train again"
        )
    return system


def enroll(system: System, label: str, takes: Sequence[Array], names: Sequence[str]) -> System:
    """A new system. The takes are at its rate, and `names` are what messages call them."""
    if not (label := as_label(label)) or not takes:
        raise SmallvoxError("to enrol, give a label and at least one recording of it")
    check_labels({*system.labels, label}, "enrolled word", "the label")
    front_end, config = system.front_end, system.config
    batch = whole(front_end.groups([[take] for take in takes], "words"))
    recordings = np.union1d(system.recordings, checksums(batch))
    audio = np.array([partial(np.asarray, take) for take in takes])
    labels = np.full(len(takes), label)
    corpus = Corpus(batch, labels, labels, front_end, audio)
    lengths = usable_frames(front_end.audible(batch), config)
    raise_all(
        [
            f"{names[n]}: holds no speech; record it again"
            for n in np.flatnonzero(lengths == 0).tolist()
        ]
    )

    if system.task == "keyword":
        check_keyword_lengths(labels, lengths * front_end.source.shift)
    vocabulary = np.union1d(system.labels, [label])
    corpus = corpus.without_repeats()
    if config.cohort:  # as in training
        corpus = with_encoded(in_pieces(corpus), run_here)
    corpus = replace(corpus, batch=front_end.audible(corpus.batch))
    examples, members = examples_of(corpus, vocabulary, config, run_here), []
    old_labels = np.searchsorted(vocabulary, system.labels)
    old_labels = np.append(old_labels, len(vocabulary) + np.arange(config.cohort))
    for member in system.members:
        data = examples.training(member.config, config.seed, np.random.default_rng(config.seed))
        model = cast(Enrolling, member.model).enrolled(data, old_labels)
        members.append(replace(member, model=cast(Scorer, model), diagnostics=Diagnostics()))
    short_word = min(system.calibration.short_word, int(lengths.min()))
    calibration = replace(system.calibration, short_word=short_word)
    return replace(
        system,
        labels=tuple(vocabulary.tolist()),
        members=tuple(members),
        calibration=calibration,
        recordings=recordings,
    )
