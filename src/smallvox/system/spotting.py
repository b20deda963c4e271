"""Finding keywords anywhere in audio of any length.

At every hop the last window of audio is searched for the templates, with a filler around them. Each
stretch that the search proposes is then cut out, and judged as a take of its own would be.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smallvox import limits
from smallvox.data.batch import Array, Batch, blocks
from smallvox.errors import SmallvoxError
from smallvox.features.frontend import FrontEnd
from smallvox.features.speech.detector import VadConfig, detect
from smallvox.models.templates.states import TemplateStates
from smallvox.models.templates.words import Model
from smallvox.search.decoding import searches
from smallvox.search.word_graph import word_loop
from smallvox.system.member import Fusion, Member
from smallvox.system.system import System

HOP = 0.45  # seconds, as are the next three
SETTLED = 0.1  # must follow a keyword, to show that it has ended
SLACK = 0.2  # by which two windows may disagree on where it ended
MARGIN = 0.05  # is cut out with it on each side
SLOWER = 1.3  # than its template, a keyword still fits in the window
WINDOWS_AT_ONCE = 12


class Candidate(NamedTuple):
    start: float  # seconds
    end: float
    margin: float  # above the threshold
    confidence: float  # that it is this label, if it is one
    scores: Array


class Window(NamedTuple):
    first_sample: int
    samples: Array
    heard: int = 0  # samples of the audio so far; after its end, a window is padded
    speech: Array | None = None  # marks its frames


class Searcher(NamedTuple):
    """The member whose templates are searched for."""

    member: Member[object]
    states: TemplateStates
    shift: float  # seconds from one of its frames to the next

    @classmethod
    def of(cls, system: Fusion[object]) -> Searcher:
        front_end = system.front_end
        member, model = next((m, m.model) for m in system.members if isinstance(m.model, Model))
        quiet, shift = (front_end.detector or VadConfig()).margin, front_end.source.shift
        if front_end.encoder and member.config.encoded:
            quiet, shift = quiet + front_end.encoder.context, front_end.encoder.shift
        return cls(member, TemplateStates(model, round(quiet / shift)), shift)

    @property
    def longest(self) -> float:
        frames = self.states.model.templates.lengths.max() - 2 * self.states.edge
        return min(limits.KEYWORD_SECONDS, float(frames) * self.shift)


def require_keywords(system: Fusion[object]) -> System:
    if not (isinstance(system, System) and system.task == "keyword"):
        raise SmallvoxError("spotting needs a model that was trained with --task keyword")
    return system


def check_keyword_lengths(labels: Array, seconds: Array) -> None:
    """A longer keyword would not fit in the window, and never be found."""
    for label in np.unique(labels):
        if (usual := np.median(seconds[labels == label])) > limits.KEYWORD_SECONDS:
            raise SmallvoxError(
                f"the takes of {label} hold {usual:.1f} s of speech; the limit for a keyword is "
                f"{limits.KEYWORD_SECONDS} s. Shorten it, or add --split-takes if it is repeated"
            )


def _windows(audio: Iterable[Array], size: int, hop: int, after: int) -> Iterator[list[Window]]:
    """Those that each block completes. They are the same however the audio is divided."""
    held, origin, heard, end = np.zeros(0, np.float32), 0, 0, hop

    def ending_at(end: int) -> Window:
        first = max(0, end - size)
        return Window(first, held[first - origin : end - origin], heard)

    for block in audio:
        held, heard = np.concatenate([held, block]), heard + len(block)
        ends = range(end, heard + 1, hop)
        yield from ([*map(ending_at, ends[some])] for some in blocks(len(ends), WINDOWS_AT_ONCE))
        end += len(ends) * hop
        done = max(0, end - size - origin)
        held, origin = held[done:], origin + done
    if len(held):  # the last word needs something after it too
        held = np.pad(held, (0, hop + after), constant_values=held.mean())
        yield [ending_at(at) for at in range(end, heard + after + hop, hop)]


def _unmarked(front_end: FrontEnd, pieces: list[Array]) -> Batch:
    """Every frame counts as speech."""
    return replace(front_end, detector=None).of_pieces(pieces)


def _with_sound(windows: list[Window], front_end: FrontEnd) -> list[Window]:
    """Those in which something may just have ended. Silence costs no more than this."""
    framing = front_end.source.framing
    detector = replace(front_end.detector or VadConfig(), robust=False, high=0.5)
    found = detect([window.samples for window in windows], framing, detector)
    recent, marks = framing.frames_in(HOP + SETTLED + SLACK), found.volume.with_frames(found.words)
    pairs = zip(windows, marks, strict=True)
    return [window._replace(speech=words) for window, words in pairs if words[-recent:].any()]


def _proposals(windows: list[Window], front_end: FrontEnd, searcher: Searcher) -> Iterator[Window]:
    """The stretches that match a template better than the filler, and ended in the last hop."""
    framing, encoder = front_end.source.framing, front_end.encoder
    member, states, shift = searcher
    heard = replace(front_end, encoder=encoder and replace(encoder, context=0.0))
    batch = _unmarked(heard, [window.samples for window in windows])
    inputs, speech = member.inputs(batch), np.concatenate([window.speech for window in windows])
    inputs = replace(inputs, speech=speech[batch.rows_at(inputs)])
    step = round(framing.rate * shift)
    graphs, found = [word_loop(states.topology.silence)] * len(windows), []
    for group, search in searches(inputs, states, graphs):
        paths, scores = search.best_paths(), search.batch
        gains = scores.frames[np.arange(len(paths.states)), paths.states]
        for number, _, first, stop in zip(*paths.words, strict=True):
            window, margin = windows[group[number]], round(MARGIN * framing.rate)
            start, end = ((row - scores.offsets[number]) * step for row in (first, stop))
            since = (len(window.samples) - end) / framing.rate
            if SETTLED <= since < SETTLED + HOP + SLACK and gains[first:stop].sum() > 0:
                start = max(0, start - margin)
                cut = window.samples[start : end + framing.length + margin]
                found.append((window.first_sample, Window(window.first_sample + start, cut)))
    return (cut for _, cut in sorted(found, key=lambda pair: (pair[0], pair[1].first_sample)))


def candidates(system: System, audio: Iterable[Array]) -> Iterator[Candidate]:
    """Every proposal, judged. One keyword may give several that overlap."""
    front_end, searcher = system.front_end, Searcher.of(system)
    rate = front_end.source.rate
    size, hop = round((SLOWER * searcher.longest + HOP + SETTLED) * rate), round(HOP * rate)
    for windows in _windows(audio, size, hop, round((SETTLED + SLACK) * rate)):
        if not (windows := _with_sound(windows, front_end)):
            continue
        if not (cuts := list(_proposals(windows, front_end, searcher))):
            continue
        batch = _unmarked(front_end, [cut.samples for cut in cuts])
        decided = system.decide([(np.arange(len(cuts)), batch)], len(cuts))
        for cut, *judgement in zip(
            cuts, decided.margin, decided.confidence, decided.scores, strict=True
        ):
            end = min(cut.first_sample + len(cut.samples), windows[-1].heard)
            yield Candidate(cut.first_sample / rate, end / rate, *judgement)


def distinct(found: Iterable[Candidate], least_margin: float = 0.0) -> Iterator[Candidate]:
    """Of those that pass, the first for each keyword: a stream can't wait for a better one."""
    last_end = 0.0
    for candidate in found:
        if candidate.margin >= least_margin and (candidate.start + candidate.end) / 2 > last_end:
            last_end = candidate.end
            yield candidate
