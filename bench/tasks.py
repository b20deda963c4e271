"""The accuracy benchmark's tasks: which recordings train, and which test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np

from egs import corpora
from smallvox.data.audio import FULL_SCALE, load
from smallvox.data.batch import Array, offsets_of
from smallvox.data.folder import Take
from smallvox.features.framing import Framing
from smallvox.features.frontend import FrontEnd, whole
from smallvox.features.pretrained import load_encoder
from smallvox.features.sources import Cepstra
from smallvox.features.speech.detector import VadConfig, detect
from smallvox.models.base import Run
from smallvox.pipeline.archives import with_rate
from smallvox.pipeline.conf import read_mfcc_config, read_vad_config
from smallvox.pipeline.experiment import Fold
from smallvox.pipeline.others import read_others
from smallvox.system.corpus import Corpus
from smallvox.system.encoding import with_encoded
from smallvox.system.others import Others
from smallvox.system.settings import ModelConfig
from smallvox.system.system import System
from smallvox.system.training import Workers, train_system

CONF = Path(__file__).resolve().parents[1] / "conf"
NOISES = ("white", "babble")
SNR = 10
FEW_TAKES_TESTS = 600
ARABIC_TEST = ("3", "4", "10", "14", "26", "28")
ARABIC_DEVELOPMENT = ("2", "7", "8", "12", "21", "25")
HIGH_DIGITS = ("seven", "eight", "nine")
FOLDERS = {
    "tidigits_lab": (corpora.TIDIGITS, 8000),
    "fsdd": (corpora.FSDD, 8000),
    "arabic_digits": (corpora.ARABIC_DIGITS, 16000),
    "dspspeech": (corpora.DSPSPEECH, 16000),
    "mini_librispeech": (corpora.MINI_LIBRISPEECH, 16000),
    "sessions": (corpora.SESSIONS, 16000),
    "speech_commands": (corpora.SPEECH_COMMANDS, 16000),
}
Split = tuple[list[Take], list[Take]]
cached_encoder = cache(load_encoder)


@cache
def babble(root: Path, rate: int) -> Array:
    takes = corpora.MINI_LIBRISPEECH.read(root / "mini_librispeech")
    voices = [
        np.resize(load(take.source, rate), 60 * rate) for take in takes[:: len(takes) // 6][:6]
    ]
    return np.asarray(np.sum([voice / voice.std() for voice in voices], axis=0))


def samples(root: Path, take: Take, rate: int, noise: str, seed: int) -> Array:
    x, rng = load(take.source, rate), np.random.default_rng(seed)
    if noise:
        source = babble(root, rate) if noise == "babble" else rng.normal(size=2 * len(x))
        added = source[rng.integers(len(source) - len(x)) :][: len(x)]
        x = x + added * x.std() / added.std() * 10 ** (-SNR / 20)
    return x.astype(np.float32)


@cache
def bank(front_end: FrontEnd) -> Others:
    return read_others(front_end, CONF.parent / "local" / "bank")


def trained(corpus: Corpus, config: ModelConfig, task: str, workers: Workers) -> System:
    """As stage 3 does it."""
    others = None if task == "speaker" and not config.cohort else bank(corpus.front_end)
    return train_system(corpus, config, task, workers, others=others)


def corpus_of(
    takes: list[Take], audio: Sequence[Callable[[], Array]], rate: int, label: str = "word"
) -> Corpus:
    """As stages 1 and 2 make it. `audio` gives each take's samples."""
    mfcc = with_rate(read_mfcc_config(CONF / "mfcc.yaml"), rate)
    front_end = FrontEnd(Cepstra(mfcc), read_vad_config(CONF / "vad.yaml"))
    labels = np.array([getattr(take, label) for take in takes])
    batch = whole(front_end.groups([read()] for read in audio))
    return Corpus(batch, labels, np.array([t.speaker for t in takes]), front_end, np.array(audio))


def encoded(corpus: Corpus, config: ModelConfig, run: Run) -> Corpus:
    """With the frames of the model's encoder, if it has one."""
    encoder = cached_encoder(config.encoder) if config.uses_encoder else None
    return with_encoded(replace(corpus, front_end=replace(corpus.front_end, encoder=encoder)), run)


@dataclass(frozen=True)
class Task:
    name: str
    split: str
    folder: str
    divide: Callable[[list[Take]], list[Split]]
    label: str = "word"
    in_noise: bool = False

    def splits(self, root: Path) -> list[Split]:
        return self.divide(FOLDERS[self.folder][0].read(root / self.folder))

    def corpus(self, root: Path, takes: list[Take], noise: str = "") -> Corpus:
        rate = FOLDERS[self.folder][1]
        audio = [partial(samples, root, take, rate, noise, n) for n, take in enumerate(takes)]
        return corpus_of(takes, audio, rate, self.label)

    def folds(self, root: Path, noise: str = "") -> list[Fold]:
        return [(self.corpus(root, a), self.corpus(root, b, noise)) for a, b in self.splits(root)]

    def encoded_folds(self, root: Path, config: ModelConfig, run: Run) -> list[Fold]:
        """Each recording is encoded once, however many folds it is in."""
        splits = self.splits(root)
        numbers = {take: n for n, take in enumerate(dict.fromkeys(chain(*chain(*splits))))}
        corpus = encoded(self.corpus(root, list(numbers)), config, run)
        return [
            (
                corpus.take(np.array([numbers[t] for t in a])),
                corpus.take(np.array([numbers[t] for t in b])),
            )
            for a, b in splits
        ]


def by(is_test: Callable[[Take], bool], takes: list[Take]) -> list[Split]:
    return [([t for t in takes if not is_test(t)], [t for t in takes if is_test(t)])]


def each_speaker(takes: list[Take]) -> list[Split]:
    names = sorted({take.speaker for take in takes})
    return [
        ([t for t in takes if t.speaker != n], [t for t in takes if t.speaker == n]) for n in names
    ]


def arabic(takes: list[Take]) -> list[Split]:
    ((rest, test),) = by(lambda take: take.speaker in ARABIC_TEST, takes)
    return [([t for t in rest if t.speaker not in ARABIC_DEVELOPMENT], test)]


def readers(takes: list[Take], seconds: int = 1) -> list[Split]:
    ((train, test),) = by(lambda take: int(take.take) >= corpora.LIBRISPEECH_TRAINING, takes)
    return [(train, corpora.whole_seconds(test, seconds))]


def arabic_voices(takes: list[Take]) -> list[Split]:
    return by(
        lambda take: take.word in HIGH_DIGITS, [take for take in takes if int(take.take) <= 2]
    )


def drawn(takes: list[Take]) -> list[Take]:
    return [takes[n] for n in np.random.default_rng(0).permutation(len(takes))[:FEW_TAKES_TESTS]]


def one_voice(speaker: str, takes: list[Take]) -> list[Split]:
    ((own, others),) = by(lambda take: take.speaker != speaker, takes)
    first = min(int(take.take) for take in own)
    return [([take for take in own if int(take.take) < first + 10], drawn(others))]


def first_takes(takes: list[Take]) -> list[Split]:
    return [(train, drawn(test)) for train, test in by(lambda take: int(take.take) > 1, takes)]


def first_five(takes: list[Take]) -> list[Split]:
    """For each word, of the speakers whose id starts with 0 or 1."""
    ((low, others),) = by(lambda take: take.speaker[0] not in "01", takes)
    firsts: dict[str, dict[str, Take]] = {}
    for take in low:
        firsts.setdefault(take.word, {}).setdefault(take.speaker, take)
    return [([take for own in firsts.values() for take in list(own.values())[:5]], drawn(others))]


ARABIC = Task("Arabic digits", "18 speakers / 6 others", "arabic_digits", arabic, in_noise=True)
TASKS = (
    Task(
        "TIDIGITS",
        "the lab's lists",
        "tidigits_lab",
        lambda t: by(corpora.is_tidigits_test, t),
        in_noise=True,
    ),
    Task(
        "FSDD",
        "takes 5-49 / 0-4",
        "fsdd",
        lambda t: by(lambda x: int(x.take) < 5, t),
        in_noise=True,
    ),
    Task("FSDD, unseen speaker", "5 speakers / the sixth, 6 times", "fsdd", each_speaker),
    ARABIC,
    Task(
        "Mandarin words",
        "takes 1-3 / 4-20",
        "dspspeech",
        lambda t: by(lambda x: int(x.take) > 3, t),
        in_noise=True,
    ),
)
FEW_TAKES = (
    Task("Speech Commands", "1 take by each of 5 / others", "speech_commands", first_five),
    Task("FSDD", "10 takes by jackson / others", "fsdd", partial(one_voice, "jackson")),
    Task("Arabic digits", "10 takes by one / others", "arabic_digits", partial(one_voice, "1")),
    Task(
        "Mandarin words", "10 takes by one / others", "dspspeech", partial(one_voice, "15307110252")
    ),
    Task("Mandarin words", "take 1 of each / the other takes", "dspspeech", first_takes),
)


def long_recording(root: Path) -> tuple[Corpus, list[Array], list[str], Array, float, Array]:
    """Training data; 200 words; their labels; the words joined; its noise; when each ends."""
    (test,), rng = [test for _, test in ARABIC.splits(root)], np.random.default_rng(0)
    train = [t for t in corpora.ARABIC_DIGITS.read(root / ARABIC.folder) if t not in test]
    chosen, rate = [test[i] for i in rng.permutation(len(test))[:200]], FOLDERS[ARABIC.folder][1]
    words = [load(take.source, rate) / FULL_SCALE for take in chosen]
    padded = [np.pad(word, (0, int(rng.uniform(0.3, 1) * rate))) for word in words]
    signal, framing = np.concatenate(padded), Framing.usual(rate)
    marks = (detect([word], framing, VadConfig(margin=0.0)).speech for word in words)
    lasts = [np.flatnonzero(speech)[-1] * framing.shift + framing.length for speech in marks]
    ends = (offsets_of([len(part) for part in padded])[:-1] + lasts) / rate
    noise = float(np.concatenate(words).std() * 10**-1.5)
    signal = signal + rng.normal(0, noise, len(signal))
    return ARABIC.corpus(root, train), words, [take.word for take in chosen], signal, noise, ends
