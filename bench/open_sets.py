"""Models of a few words, against the words, talk and sounds that they must reject."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from strings import DIGITS, joined
from tasks import ARABIC_TEST, CONF, FOLDERS, bank, corpus_of, encoded, trained

from egs import corpora
from smallvox.data.audio import Source, load
from smallvox.data.batch import Array, Arrays, gather
from smallvox.data.folder import Take, find_audio
from smallvox.evaluation.markdown import table
from smallvox.evaluation.unknowns import weaknesses
from smallvox.features.framing import Framing
from smallvox.features.speech.detector import VadConfig, detect
from smallvox.features.speech.pauses import between_pauses
from smallvox.pipeline.experiment import decide
from smallvox.pipeline.jobs import Runner
from smallvox.system.connected_training import train_connected
from smallvox.system.corpus import Corpus
from smallvox.system.others import Others
from smallvox.system.settings import ModelConfig, read_config
from smallvox.system.training import train_system

MODELS = ("pretrained", "best")
SIZES = (2, 3, 7)
TESTS_A_WORD = 30
TALK_FILES = 75
SPLICED = 40


@dataclass(frozen=True)
class Setting:
    name: str
    folder: str
    trains: Callable[[Take], bool]
    voice: str = ""  # the only one in training
    tests: Callable[[Take], bool] = lambda take: True

    def divide(self, root: Path) -> list[list[Take]]:
        """For training; for a test by voices like those; for one by other voices."""
        takes = FOLDERS[self.folder][0].read(root / self.folder)
        own = [take for take in takes if self.voice in ("", take.speaker)]
        like = [take for take in own if not self.trains(take) and self.tests(take)]
        others = [take for take in takes if self.voice not in ("", take.speaker)]
        train = some_of_each([take for take in own if self.trains(take)], 50)
        return [train, some_of_each(like, TESTS_A_WORD), some_of_each(others, TESTS_A_WORD)]


def first(count: int, take: Take) -> bool:
    return int(take.take) < count


SETTINGS = (
    Setting("FSDD, one voice, 10 takes", "fsdd", partial(first, 10), "jackson"),
    Setting("FSDD, one voice, 3 takes", "fsdd", partial(first, 3), "yweweler"),
    Setting("Arabic, one voice, 3 takes", "arabic_digits", partial(first, 4), "3"),
    Setting("Mandarin, one voice, 5 takes", "dspspeech", partial(first, 6), "15307110252"),
    Setting("FSDD, 6 voices, 5 takes each", "fsdd", partial(first, 5)),
    Setting("Mandarin, 4 voices, 3 takes each", "dspspeech", partial(first, 4)),
    Setting(
        "Arabic, 24 voices, 1 take each",
        "arabic_digits",
        lambda take: take.speaker not in ARABIC_TEST and first(2, take),
        tests=lambda take: take.speaker in ARABIC_TEST,
    ),
    Setting("Speech Commands, 50 takes by many", "speech_commands", lambda t: t.speaker[0] < "8"),
)


def some_of_each(takes: list[Take], count: int) -> list[Take]:
    shuffled = [takes[n] for n in np.random.default_rng(0).permutation(len(takes))]
    words = sorted({take.word for take in takes})
    return [t for word in words for t in [t for t in shuffled if t.word == word][:count]]


def clips_corpus(clips: list[Array], rate: int) -> Corpus:
    audio = [partial(np.asarray, clip, np.float32) for clip in clips]
    return corpus_of([Take(Source(""))] * len(clips), audio, rate)


def takes_corpus(takes: list[Take], rate: int) -> Corpus:
    return corpus_of(takes, [partial(load, take.source, rate) for take in takes], rate)


def stray_files(root: Path) -> tuple[list[Path], list[Path]]:
    """Talk by readers who are not in mini_librispeech, and every other file of ESC-10."""
    talk, sounds = (
        [folder / n for n in find_audio(folder)]
        for folder in (root / "librispeech_5h", root / "esc10")
    )
    used = {take.speaker for take in corpora.MINI_LIBRISPEECH.read(root / "mini_librispeech")}
    talk = [path for path in talk if path.name.partition("-")[0] not in used]
    return talk[:: len(talk) // TALK_FILES], sounds[1::2]


def stretches(files: list[Path], rate: int) -> tuple[Corpus, float]:
    """What --split finds in the files, and their minutes."""
    signals = [load(Source(str(file)), rate) for file in files]
    framing = Framing.usual(rate)
    found = [s.samples for x in signals for s in between_pauses([x], framing, VadConfig())]
    return clips_corpus(found, rate), sum(map(len, signals)) / rate / 60


def halves(test: Corpus, words: Array) -> list[Array]:
    """The first half of one word, and the second half of another, from test takes of both."""
    rng, framing, found = np.random.default_rng(0), test.front_end.source.framing, []
    for _ in range(SPLICED):
        takes = (
            rng.choice(np.asarray(test.audio)[test.labels == w])()
            for w in rng.permutation(words)[:2]
        )
        parts = []
        for side, take in enumerate(takes):
            speech = np.flatnonzero(detect([take], framing, VadConfig()).speech)
            middle = int(speech.mean() * framing.shift) if len(speech) else 0
            parts.append(np.split(take, [middle])[side])
        found.append(np.concatenate(parts))
    return found


def trial(
    config: ModelConfig,
    words: Array,
    sets: list[Corpus],
    stray: list[tuple[Corpus, float]],
    others: Others,
) -> Arrays:
    train, *tests = sets
    system = train_system(
        train.take(np.isin(train.labels, words)), config, "word", Runner(), others=others
    )
    shares = []
    for test in tests:
        decided, is_known = decide(system, test, closed_set=False), np.isin(test.labels, words)
        right = decided.known & (np.array(system.labels)[decided.best] == test.labels)
        shares += [right[is_known].mean(), 1 - decided.known[~is_known].mean()]
    spliced = encoded(
        clips_corpus(halves(tests[0], words), train.front_end.source.rate), config, Runner()
    )
    shares += [np.nan] * (4 - len(shares)) + [1 - decide(system, spliced, False).known.mean()]
    rates = [decide(system, corpus, False).known.sum() / minutes for corpus, minutes in stray]
    warned = any("other voices" in weakness for weakness in weaknesses(system))
    return {"figures": np.array([shares + rates]), "warned": np.array([warned])}


def _cell(values: Array, is_share: bool) -> str:
    """The mean, and the worst."""
    if np.isnan(values).all():
        return ""
    if is_share:
        return f"{np.nanmean(values):.1%} ({np.nanmin(values):.0%})"
    return f"{values.mean():.2f} ({values.max():.2f})"


def _row(name: str, figures: Array) -> list[str]:
    return [name, *(_cell(column, n < 5) for n, column in enumerate(figures.T))]


def vocabulary_tables(root: Path, runner: Runner) -> Iterator[str]:
    plain = {
        rate: [stretches(files, rate) for files in stray_files(root)] for rate in (8000, 16000)
    }
    yield "## Words that it never learned"
    yield (
        f"Each setting has models of {', '.join(map(str, SIZES))} of its ten "
        "words, drawn at random; "
        "the other words are the unknown ones. A cell is the mean over the models, and then the "
        'worst one. "Like" is new takes by the training voices, or by new ones where those are '
        "many. Halves are the first half of one known word and the second of another. False words "
        f"are the labels that `--split` gives in {plain[8000][0][1]:.0f} "
        "minutes of LibriSpeech and "
        f"{plain[8000][1][1]:.0f} of ESC-10."
    )
    header = ["Training", "Like: right", "Like: unknown rejected", "Other voices: right"]
    header += [
        "Other voices: unknown rejected",
        "Halves rejected",
        "False a minute: talk",
        "ESC-10",
    ]
    for name in MODELS:
        config, rng = read_config(CONF / f"{name}.yaml", "word"), np.random.default_rng(0)
        stray = {r: [(encoded(c, config, runner), m) for c, m in sets] for r, sets in plain.items()}
        banks = {r: bank(sets[0][0].front_end) for r, sets in stray.items()}
        banks = {r: replace(b, corpus=encoded(b.corpus, config, runner)) for r, b in banks.items()}
        jobs = []
        for setting in SETTINGS:
            rate = FOLDERS[setting.folder][1]
            sets = [
                encoded(takes_corpus(t, rate), config, runner) for t in setting.divide(root) if t
            ]
            for size in SIZES:
                words = rng.permutation(np.unique(sets[0].labels))[:size]
                jobs.append(partial(trial, config, words, sets, stray[rate], banks[rate]))
        found = gather(runner(jobs))
        figures = found["figures"].reshape(len(SETTINGS), len(SIZES), -1)
        rows = [_row(setting.name, some) for setting, some in zip(SETTINGS, figures, strict=True)]
        rows += [_row(f"All of {size} words", figures[:, n]) for n, size in enumerate(SIZES)]
        yield f"### `{name}`"
        yield table(header, [*rows, _row("All", found["figures"])])
        if found["warned"].any():
            yield (
                f"{found['warned'].sum()} of these models warn that they don't serve other voices."
            )


def near_pairs_table(root: Path, runner: Runner) -> Iterator[str]:
    train, test, _ = SETTINGS[-1].divide(root)
    rows = []
    for name in MODELS:
        config, row = read_config(CONF / f"{name}.yaml", "word"), [name]
        corpus = encoded(
            takes_corpus([t for t in train if t.word in ("on", "go")], 16000), config, runner
        )
        system = trained(corpus, config, "word", runner)
        for word in ("on", "off", "go", "no"):
            takes = encoded(
                takes_corpus([t for t in test if t.word == word], 16000), config, runner
            )
            row.append(f"{decide(system, takes, False).known.sum()} / {len(takes.labels)}")
        rows.append(row)
    yield "## Near misses"
    yield (
        'Takes that get a label from a model of "on" and "go", with 50 Speech '
        "Commands takes of each."
    )
    yield table(["Model", "on", "off", "go", "no"], rows)


def synthetic_table(root: Path, runner: Runner) -> Iterator[str]:
    """Had a model learned that synthetic speech is unknown, it would reject its own words in it."""
    train, folder, rows = SETTINGS[4].divide(root)[0], CONF.parent / "local" / "demo", []
    takes = [
        Take(Source(str(folder / file)), str(DIGITS.index(Path(file).parent.name.upper())))
        for file in find_audio(folder)
    ]
    for name in MODELS:
        config = read_config(CONF / f"{name}.yaml", "word")
        corpus = encoded(
            takes_corpus([take for take in train if take.word < "7"], 8000), config, runner
        )
        test = encoded(takes_corpus(takes, 8000), config, runner)
        for others in (bank(corpus.front_end), None):
            system = train_system(corpus, config, "word", runner, others=others)
            passed, is_known = decide(system, test, False).known, test.labels < "7"
            rows.append(
                [
                    name,
                    "yes" if others else "no",
                    f"{passed[is_known].mean():.0%}",
                    f"{passed[~is_known].mean():.0%}",
                ]
            )
    yield "## What the bank teaches"
    yield (
        "Models of FSDD's real digits 0-6, tested on the demo's synthetic digits, which espeak-ng "
        "spoke as it did half of the bank."
    )
    yield table(
        ["Model", "With the bank", "Known words let in", "Unknown words let in"], rows, left=2
    )


def string_trial(name: str, train: Corpus, tests: list[Corpus]) -> Arrays:
    config = read_config(CONF / f"{name}.yaml", "connected")
    train = encoded(train, config, Runner())
    system = train_connected(train, config, Runner(), others=bank(train.front_end))
    heard = [system.transcribe(encoded(test, config, Runner()).batch) for test in tests]
    silent = np.mean([one.margin < 0 and not one.is_speech for one in heard[-1]])
    return {
        "shares": np.array(
            [*(np.mean([one.margin >= 0 for one in some]) for some in heard), 1 - silent]
        )
    }


def strings_table(root: Path, runner: Runner) -> Iterator[str]:
    takes, (talk, sounds) = corpora.FSDD.read(root / "fsdd"), stray_files(root)
    test = [take for take in takes if first(5, take)]
    spoken = corpora.an4_part(corpora.AN4.read(root / "an4"), "test")
    tests = {
        "Its own words": [x for x, _ in joined([take for take in test if take.word < "7"])],
        "One unknown in five": [
            x for x, said in joined(test) if sum(w >= "7" for w in said.split()) == 1
        ],
        "AN4's spelling": [
            load(t.source, 8000) for t in spoken if max(map(len, t.word.split())) == 1
        ],
    }
    sets = {name: clips_corpus(clips, 8000) for name, clips in tests.items()}
    sets |= {"Talk": stretches(talk[::4], 8000)[0], "ESC-10": stretches(sounds[::2], 8000)[0]}
    train = takes_corpus([t for t in takes if 10 <= int(t.take) < 13 and t.word < "7"], 8000)
    found = runner([partial(string_trial, name, train, list(sets.values())) for name in MODELS])
    yield "## Connected words"
    yield (
        "The share of strings that get words and not `<unk>`, from a model of the digits 0-6 with "
        "three single takes by each of FSDD's voices. The last column is the "
        "sounds that get any line."
    )
    header = [
        "Model",
        *(f"{name} ({len(c.labels)})" for name, c in sets.items()),
        "ESC-10, any line",
    ]
    yield table(
        header,
        [[m, *(f"{s:.0%}" for s in r["shares"])] for m, r in zip(MODELS, found, strict=True)],
    )
