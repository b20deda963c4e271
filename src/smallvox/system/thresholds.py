"""Setting the threshold for <unk> against what should be rejected, and then testing it."""

from dataclasses import replace
from functools import partial

import numpy as np

from smallvox.data.batch import Array, Arrays, Batch, blocks, gather
from smallvox.models.base import Run
from smallvox.system.connected import ConnectedSystem
from smallvox.system.corpus import Corpus
from smallvox.system.encoding import with_encoded
from smallvox.system.held_out import HeldOut
from smallvox.system.others import BACKGROUND, SOUNDS, TALK, WORDS, Others, Use
from smallvox.system.rejection import SEVERAL_VOICES, Rejection
from smallvox.system.settings import ModelConfig
from smallvox.system.sound_filter import SoundFilter, summaries
from smallvox.system.spotting import candidates
from smallvox.system.system import System

NEAR_MISS = 0.75  # this quantile of the near misses is as near as an unknown word usually comes
LEEWAY = 0.35  # the threshold lies this share of the way from there to a typical known take
ONE_VOICE_LEEWAY = 1.4  # times a conf file's: other people's takes lie further off
VOICE_COUNTS, LEAST_SHARES = (2, 3, 8), (0.92, 0.85, 0.66)  # of a conf file's threshold
VOICE_DOUBLING = 0.085  # of it too; there are no real strangers to measure that on
MOST_OF_TYPICAL = 0.7  # of a held-out piece's evidence
FALSE_REJECTIONS = 0.04  # of the held-out voices or strings, at most
LET_IN = 0.03  # of each kind of other sound, at most
TALK_LET_IN = 0.1  # by a connected model: real strings fit worse than the spliced ones held out
# The bank lasts minutes, and a keyword may fire once an hour. So its threshold lies some doublings
# above the bank's few nearest misses.
NEAREST, FURTHER_DOUBLINGS = 3, 5
VOICES = 3  # say each of the bank's words
OWN_TAKES = 100  # join the bank's speech in the sound filter
SPOTTING_JOB = 10  # stretches


def _doubling(evidence: Array) -> float:
    """From one in five of them to one in twenty is two doublings."""
    evidence = evidence[np.isfinite(evidence)]
    return float(np.ptp(np.quantile(evidence, [0.8, 0.95])) / 2) if len(evidence) else 0.0


def _from_held_out(held: HeldOut, task: str) -> float:
    known, near_misses = held.known[held.right], held.near_misses[::2]
    if len(known) < (2 if task == "speaker" else 1) or not len(near_misses):
        return -np.inf
    typical, poor = np.median(known), np.quantile(known, FALSE_REJECTIONS)
    if task == "speaker":
        return float(min(poor, (1 - LEEWAY) * typical + LEEWAY * np.median(near_misses)))
    threshold = (1 - LEEWAY) * np.quantile(near_misses, NEAR_MISS) + LEEWAY * typical
    return float(min(poor, threshold) if task == "connected" else threshold)


def _voices(corpus: Corpus) -> int:
    """Where none are named, each utterance is its own speaker."""
    return int((np.unique(corpus.speakers, return_counts=True)[1] > 1).sum())


def _for_voices(threshold: float, held: HeldOut, count: int) -> float:
    """With little or noisy speech every score is low. But a stranger may suit one of few voices."""
    least = threshold * np.interp(np.log(count), np.log(VOICE_COUNTS), LEAST_SHARES)
    typical = np.median(held.known[held.right]) if held.right.any() else np.inf
    return float(np.clip(MOST_OF_TYPICAL * typical, least, threshold))


def _from_conf(config: ModelConfig, held: HeldOut, voices: int) -> float:
    """Where takes match their word closely, so do words that sound like it."""
    if not (config.leeway and held.right.any()):
        return config.threshold
    leeway = config.leeway * (1 if voices >= SEVERAL_VOICES else ONE_VOICE_LEEWAY)
    return max(config.threshold, float(np.median(held.known[held.right])) - leeway)


def _letting_in(evidence: Array, share: float) -> float:
    return float(np.quantile(evidence, 1 - share, method="lower"))


def _floor(evidence: dict[str, Array], known: Array, task: str, doubling: float) -> float:
    """The lowest threshold that keeps other sound out."""
    if task == "connected":  # to keep every short word out would reject most strings too
        own = evidence.get(BACKGROUND, np.array([-np.inf]))
        return max(_letting_in(evidence[TALK], TALK_LET_IN), _letting_in(own, LET_IN))
    if task != "keyword":
        # A codebook's evidence can be large for any far-off sound. To keep that out would reject
        # most good takes too, so such a kind is left to the report's warning.
        typical = np.median(known) if len(known) else np.inf
        floors = {kind: _letting_in(values, LET_IN) for kind, values in evidence.items()}
        usable = [low for kind, low in floors.items() if low < typical or kind == BACKGROUND]
        return max(usable, default=-np.inf)
    nearest = np.sort(np.concatenate([[-np.inf], *evidence.values()]))[-NEAREST:][0]
    rare = nearest + FURTHER_DOUBLINGS * doubling
    if len(known):  # a short keyword can't be made that rare without missing it too
        rare = min(rare, np.median(known) - 2 * doubling)
    own = evidence.get(BACKGROUND, np.zeros(0)).max(initial=-np.inf)
    return float(max(nearest, rare, own + doubling))


def _spotted(system: System, others: Others) -> Arrays:
    found = [
        [spotted.margin for spotted in candidates(system, [audio()])]
        for audio in np.asarray(others.corpus.audio)
    ]
    return {"margins": np.concatenate(found), "counts": np.array([len(some) for some in found])}


def _margins(system: System | ConnectedSystem, others: Others, run: Run) -> dict[str, Array]:
    """Of each kind's answers: one a stretch, or for keywords one a proposal."""
    if isinstance(system, System) and system.task == "keyword":
        parts = blocks(len(others.uses), SPOTTING_JOB)
        found = gather(run([partial(_spotted, system, others.take(np.r_[some])) for some in parts]))
        margins, kinds = found["margins"], np.repeat(others.corpus.labels, found["counts"])
    else:
        margins, kinds = (
            system.margins(with_encoded(others.corpus, run).batch),
            others.corpus.labels,
        )
    return {kind: margins[kinds == kind] for kind in np.unique(others.corpus.labels)}


def _part(others: Others, use: Use, task: str) -> Others:
    wanted = others.uses == use
    if task == "keyword":  # spotting takes long, and one voice of each bank word will do
        wanted &= ~others.of_kind(WORDS) | (np.arange(len(wanted)) % VOICES == 0)
    return others.take(wanted)


def _sound_filter(corpus: Corpus, others: Others) -> SoundFilter:
    def heard(batch: Batch) -> Array:
        return summaries(batch.take(batch.speech_only().lengths > 0), corpus.front_end.source)

    takes = corpus.batch.take(np.arange(0, len(corpus.batch), 1 + len(corpus.batch) // OWN_TAKES))
    speech, sounds = (
        others.corpus.batch.take(others.of_kind(*k)) for k in ((WORDS, TALK), (SOUNDS,))
    )
    return SoundFilter.between(np.vstack([heard(speech), heard(takes)]), heard(sounds))


def with_threshold[AnySystem: (System, ConnectedSystem)](
    system: AnySystem, corpus: Corpus, held: HeldOut, others: Others | None, run: Run
) -> AnySystem:
    """`corpus` is the training data."""
    if not system.config.held_out:
        return system
    if system.config.threshold and system.config.cohort:
        threshold = _for_voices(system.config.threshold, held, len(system.labels))
    elif system.config.threshold:
        threshold = _from_conf(system.config, held, _voices(corpus))
    else:
        threshold = _from_held_out(held, system.task)
    scale_from = held.near_misses
    if others:
        setting = _part(others, Use.THRESHOLD, system.task)
        setting = replace(setting, corpus=with_encoded(setting.corpus, run))
        if system.front_end.encoder or system.task == "connected":  # on cepstra it is only a hint
            system = replace(system, sound_filter=_sound_filter(corpus, setting))
        at_zero = replace(system, calibration=replace(system.calibration, rejects=True))
        evidence = _margins(at_zero, setting, run)
        if system.config.threshold or not len(scale_from):
            scale_from = np.concatenate([evidence[WORDS], evidence[TALK]])
        threshold = max(
            threshold, _floor(evidence, held.known[held.right], system.task, _doubling(scale_from))
        )
    if not np.isfinite(threshold):
        return system
    doubling = VOICE_DOUBLING * system.config.threshold * bool(system.config.cohort)
    calibration = replace(
        system.calibration,
        rejects=True,
        threshold=threshold,
        doubling=doubling or _doubling(scale_from),
    )
    return _tested(replace(system, calibration=calibration), corpus, held, others, run)


def _tested[AnySystem: (System, ConnectedSystem)](
    system: AnySystem, corpus: Corpus, held: HeldOut, others: Others | None, run: Run
) -> AnySystem:
    words, stray, minutes = np.zeros(0), np.zeros(0), 0.0
    if others:
        margins = _margins(system, test := _part(others, Use.REPORT, system.task), run)
        words, stray = margins.pop(WORDS), np.concatenate(list(margins.values()))
        words = np.append(words, np.full(max(0, test.of_kind(WORDS).sum() - len(words)), -np.inf))
        minutes = test.seconds[~test.of_kind(WORDS)].sum() / 60
    known, near_misses = map(system.calibration.margins, (held.known, held.near_misses[1::2]))
    voices = _voices(corpus)
    rejection = Rejection(known, near_misses, words, stray, np.array(minutes), np.array(voices))
    return replace(system, rejection=rejection)
