"""The default mode, in which a model may answer <unk>: its figures, and when to warn."""

from dataclasses import dataclass

import numpy as np

from smallvox.data.batch import Array
from smallvox.system.answers import AnySystem
from smallvox.system.calibration import DEFAULT_SENSITIVITY
from smallvox.system.rejection import SEVERAL_VOICES

MANY_REJECTED, MANY_LET_IN, MANY_A_MINUTE = 0.15, 0.25, 1.0
LEAST_EVENTS = 3  # fewer rejections or false words than this may be chance
EXPLANATION = (
    "The default mode may answer <unk>. Right and rejected are shares of the test's known labels. "
    "The rest was kept out of training: near misses are halves of two takes (for voices, the other "
    "speakers; for strings, the strings backwards), and false words are those in the bank's "
    "synthetic talk and sounds and in your background."
)


def share(marked: Array) -> str:
    return f"{marked.mean():.1%}" if len(marked) else ""


@dataclass(frozen=True)
class DefaultMode:
    """A test set's margins above the threshold, and which of its best answers were right."""

    system: AnySystem
    margins: Array
    right: Array
    is_known: Array

    def passing(self, margins: Array, sensitivity: float) -> Array:
        return margins >= self.system.calibration.least_margin(sensitivity)

    def outcomes(self, sensitivity: float = DEFAULT_SENSITIVITY) -> dict[str, Array]:
        """For each column of the table, which trials count towards it."""
        passed, rejection = self.passing(self.margins, sensitivity), self.system.rejection
        near_misses, words = (
            (rejection.near_misses, rejection.bank_words) if rejection else (np.zeros(0),) * 2
        )
        return {
            "Right": (passed & self.right)[self.is_known],
            "Rejected": ~passed[self.is_known],
            "Unknown tests let in": passed[~self.is_known],
            "Near misses let in": self.passing(near_misses, sensitivity),
            "Bank words let in": self.passing(words, sensitivity),
        }

    def row(self) -> dict[str, str]:
        cells = {name: share(marked) for name, marked in self.outcomes().items()}
        rejection = self.system.rejection
        stray = f"{rejection.false_a_minute():.1f}" if rejection and rejection.minutes else ""
        return cells | {"False words a minute": stray}


def _too_many(marked: Array, most: float) -> bool:
    return bool(marked.sum() >= LEAST_EVENTS and marked.mean() > most)


def weaknesses(system: AnySystem, known: Array | None = None) -> list[str]:
    """Sentences that follow the model's name. `known` has a test's margins, if there was one."""
    rejection, found = system.rejection, list[str]()
    if not rejection:
        return found
    about_words, has_encoder = system.task != "speaker", system.front_end.encoder is not None
    better = " or use pretrained" * (
        about_words and not has_encoder and bool(system.front_end.source.rate)
    )
    rejected = (rejection.known if known is None else known) < 0
    if _too_many(rejected, MANY_REJECTED):
        more = f"takes and voices{better}" if about_words else "speech, on several days"
        found.append(
            f"rejects {rejected.mean():.0%} of good takes. Record more {more}; a "
            "higher --sensitivity rejects fewer."
        )
    # An encoder's threshold is set for other voices, so it passes more halves in the same voice.
    if _too_many(passed := rejection.near_misses >= 0, MANY_LET_IN * (1 + has_encoder)):
        found.append(
            f"lets in {passed.mean():.0%} of near misses. Choose labels that differ more, or give "
            "what it confuses as --background; a lower --sensitivity lets in fewer."
        )
    if (rejection.stray >= 0).sum() >= LEAST_EVENTS and rejection.false_a_minute() > MANY_A_MINUTE:
        found.append(
            f"hears {rejection.false_a_minute():.1f} false words a minute in other sound. Give "
            f"recordings of the place as --background{better}."
        )
    if not (about_words or system.config.cohort):
        found.append(
            "learns the room and the microphone with the voice, so it may name someone from "
            "silence, and fail on another day. Use best or pretrained."
        )
    if better and rejection.voices < SEVERAL_VOICES:
        found.append(
            "can't be trusted with other voices than those it learned from: it will reject many of "
            "their takes. For other people, record several voices or use pretrained."
        )
    return found
