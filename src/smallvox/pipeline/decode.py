"""Stage 4, which reads no labels, and forced alignment."""

import time
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from smallvox.data.batch import Array, Arrays, gather, offsets_of
from smallvox.data.datadir import DataDir
from smallvox.data.tables import UNKNOWN, Table, ctm_line, write_table, write_tsv
from smallvox.data.validate import check_pipes
from smallvox.errors import SmallvoxError, some
from smallvox.files import write_text
from smallvox.pipeline.cmvn import speaker_means
from smallvox.pipeline.decode_jobs import (
    Decoder,
    Utterances,
    decode_between_pauses,
    decode_keywords,
    decode_whole,
)
from smallvox.pipeline.encoded import current_entries
from smallvox.pipeline.fingerprints import Fingerprints, of_files
from smallvox.pipeline.jobs import Runner, read_result
from smallvox.pipeline.provenance import DECODING, Input, Record, inputs_now
from smallvox.pipeline.stored import Features
from smallvox.step import log
from smallvox.system import store
from smallvox.system.answers import AnySystem
from smallvox.system.connected import ConnectedSystem, with_grammar

ALIGNMENT = "alignment.yaml"
ANSWERS = ("text", "scores.tsv", "ctm", "margins")
SCORES = ("wer", "per_label.tsv", "per_speaker.tsv", "confusion.tsv", "errors.tsv")


def _utterances(
    data: DataDir, system: AnySystem, split: bool, allow_pipes: bool
) -> tuple[Utterances, Input]:
    stored = Features(data)
    entries = stored.entries_for(system.front_end)
    if not (split or entries):
        log.info("%s: has no endpoints like the model's, so they are found in the audio", data.path)
    if entries and system.front_end.encoder:
        encoded = current_entries(data, system.front_end)
        entries = replace(entries, encoded=encoded) if encoded else None
    if from_audio := split or not entries:
        if not data.has("wav.scp"):
            who = "--split or spotting" if split else "the model's encoder"
            raise SmallvoxError(f"{data.path}: {who} needs audio, and there is no wav.scp")
        check_pipes(data, allow_pipes)
    (features,) = inputs_now(data.path, "features", seen=Fingerprints(data))
    sources = data.sources if from_audio else []
    shifts = None if system.mean_frame is None else system.mean_frame - speaker_means(stored)
    data.tables.clear()  # or each job would inherit them all
    fingerprint = features.fingerprint
    return Utterances(data.utterances, entries, sources, allow_pipes, fingerprint, shifts), features


def _write_ctm(path: Path, keys: list[str], labels: tuple[str, ...], found: Arrays) -> None:
    rows = zip(
        np.repeat(keys, found["counts"]), found["labels"], found["timing"].tolist(), strict=True
    )
    write_text(
        path, "".join(ctm_line(key, labels[label], *timing) + "\n" for key, label, timing in rows)
    )


def _all_but_scores(result: Path) -> Arrays:
    return {name: array for name, array in read_result(result).items() if name != "scores"}


def _write_scores(path: Path, keys: Array, labels: tuple[str, ...], results: list[Path]) -> None:
    """A job's at a time: with many labels, all of them would fill the memory."""
    form = "\t".join(["%.4f"] * len(labels))
    scores = (form % tuple(row.tolist()) for one in results for row in read_result(one)["scores"])
    write_tsv(path, zip(keys, scores, strict=True), ["utterance", *labels])


def _write_answers(out: Path, keys: list[str], labels: tuple[str, ...], found: Arrays) -> Table:
    names = np.array([*labels, UNKNOWN], object)[found["labels"]].tolist()
    spans = zip(keys, pairwise(offsets_of(found["counts"]).tolist()), strict=True)
    text = {key: " ".join(names[first:stop]) or UNKNOWN for key, (first, stop) in spans}
    if "timing" in found:
        _write_ctm(out / "ctm", keys, labels, found)
    if "margins" in found:
        write_table(
            out / "margins", {k: f"{m:.4f}" for k, m in zip(keys, found["margins"], strict=True)}
        )
    write_table(out / "text", text)
    return text


def decode(
    model: Path,
    data: DataDir,
    out: Path,
    runner: Runner,
    *,
    parts: tuple[int, ...],
    grammar: Path | None,
    split: bool,
    allow_pipes: bool,
) -> None:
    started, stored = time.monotonic(), store.load(model)
    system, keys = stored.system, data.utterances
    inputs = inputs_now(grammar, "content") if grammar else []
    rules = with_grammar(system, grammar).grammar if grammar else ""
    decoder = Decoder(model.absolute(), stored.id, parts, rules)
    decoder.adjusted(system)  # refuses wrong --parts before any job starts
    spotting = system.task == "keyword"
    utterances, features = _utterances(data, system, split or spotting, allow_pipes)
    job = decode_between_pauses if split else decode_keywords if spotting else decode_whole
    runner = runner.keeping(out.absolute(), "decode")
    results = runner.into_files(
        [partial(job, decoder, utterances[s]) for s in runner.shards(len(keys))]
    )
    found = gather([_all_but_scores(result) for result in results])

    for name in (*SCORES, DECODING, *ANSWERS):
        (out / name).unlink(missing_ok=True)
    if "scores" in read_result(results[0]):
        row_keys = np.repeat(np.array(keys, object), found["counts"])
        _write_scores(out / "scores.tsv", row_keys, system.labels, results)
    text = _write_answers(out, keys, system.labels, found)
    seconds = round(time.monotonic() - started, 2)
    repeats = [keys[index] for index in np.flatnonzero(found["repeats"])]
    Record(
        out / DECODING,
        stage=4,
        settings={"split": split, "parts": list(parts)},
        inputs=[Input("model", model.resolve(), stored.id), features, *inputs],
        files=of_files(out, *(name for name in ANSWERS if (out / name).exists())),
        details={"seconds": seconds, "in-training": repeats},
    ).write()
    runner.clear()
    log.info("%s: %d utterances in %.1f s", out, len(keys), seconds)
    if silent := [key for key, said in text.items() if said == UNKNOWN]:
        why = "no keyword was proposed" if spotting else "for want of speech"
        log.info("  %s, %s: %s", UNKNOWN, why, some(silent))


def _word_numbers(data: DataDir, labels: tuple[str, ...]) -> list[list[int]]:
    numbers = {label: number for number, label in enumerate(labels)}
    transcripts = [said.split() for said in data.labels("connected")]
    if unknown := sorted({word for words in transcripts for word in words} - numbers.keys()):
        raise SmallvoxError(
            f"{data.path / 'text'}: the model doesn't know {some(unknown, 20)}; train it on those "
            "words, or leave their utterances out with utils/subset_data_dir.py"
        )
    return [[numbers[word] for word in words] for words in transcripts]


def align(model: Path, data: DataDir, out: Path, runner: Runner, allow_pipes: bool) -> None:
    stored, keys = store.load(model), data.utterances
    if not isinstance(system := stored.system, ConnectedSystem):
        raise SmallvoxError(f"{model}: can't align; train one with --task connected")
    text = inputs_now(data.path, "text", seen=Fingerprints(data))
    transcripts = _word_numbers(data, system.labels)
    utterances, features = _utterances(data, system, False, allow_pipes)
    job = partial(decode_whole, Decoder(model.absolute(), stored.id))
    runner = runner.keeping(out.absolute(), "align")
    found = gather(
        runner([partial(job, utterances[s], transcripts[s]) for s in runner.shards(len(keys))])
    )

    _write_ctm(out / "ctm", keys, system.labels, found)
    inputs = [Input("model", model.resolve(), stored.id), features, *text]
    Record(out / ALIGNMENT, 4, inputs=inputs, files=of_files(out, "ctm")).write()
    runner.clear()
    log.info("%s: %d words of %d utterances", out / "ctm", len(found["labels"]), len(keys))
    rows = zip(keys, transcripts, found["counts"], strict=True)
    if failed := [key for key, words, count in rows if words and not count]:
        log.info("  left out, with too little speech for their words: %s", some(failed, 20))
