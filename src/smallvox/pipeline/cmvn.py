"""Each speaker's CMVN statistics for a data directory: cmvn.scp."""

from dataclasses import replace

import numpy as np

from smallvox.data.archive import ArkReader, write_matrices
from smallvox.data.batch import Array
from smallvox.data.datadir import ARKS, DataDir
from smallvox.data.tables import write_table
from smallvox.errors import SmallvoxError
from smallvox.features import cmvn
from smallvox.pipeline import provenance
from smallvox.pipeline.provenance import Record, StaleError, inputs_now
from smallvox.pipeline.stored import Features
from smallvox.step import log
from smallvox.system.corpus import Corpus

TABLE, RECORD = "cmvn.scp", "cmvn.yaml"


def _speakers(data: DataDir) -> tuple[Array, Array]:
    """Their ids, and the number of each utterance's."""
    ids = data.column("utt2spk") if data.has("utt2spk") else data.utterances
    return np.unique(ids, return_inverse=True)


def make_cmvn(data: DataDir) -> None:
    if data.has(TABLE) and not data.has(RECORD):
        raise SmallvoxError(f"{data.path / TABLE}: is another program's; remove it to make it anew")
    inputs = inputs_now(data.path, "features", "speakers")
    features, (ids, numbers) = Features(data), _speakers(data)
    totals = cmvn.statistics(features.groups(), numbers, features.front_end.source.width)
    (data.path / TABLE).unlink(missing_ok=True)
    entries = write_matrices(data.path.absolute() / ARKS / "cmvn.ark", ids.tolist(), totals)
    Record(data.path / RECORD, 2, inputs=inputs).write()
    write_table(data.path / TABLE, entries)
    log.info("%s: statistics of %d speakers", data.path, len(ids))


def _is_current(data: DataDir) -> bool:
    try:
        if record := provenance.read(data.path / RECORD):
            provenance.check(record)
    except StaleError:
        return False
    return data.has(TABLE)


def speaker_means(features: Features) -> Array:
    """A row an utterance: from cmvn.scp if that is current, and otherwise from the features."""
    data, width = features.data, features.front_end.source.width
    ids, numbers = _speakers(data)
    if not _is_current(data):
        return cmvn.means(cmvn.statistics(features.groups(), numbers, width))[numbers]
    with ArkReader() as reader:
        totals = [next(reader.pieces(data[TABLE][key])) for key in ids if key in data[TABLE]]
    if [total.shape for total in totals] != [(2, width + 1)] * len(ids):
        raise SmallvoxError(f"{data.path / TABLE}: doesn't fit the speakers or features; remove it")
    return cmvn.means(np.array(totals))[numbers]


def normalised(corpus: Corpus, means: Array, target: Array) -> Corpus:
    return replace(corpus, batch=cmvn.moved(corpus.batch, target - means, corpus.front_end.source))
