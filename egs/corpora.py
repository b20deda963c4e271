"""The public corpora that the recipes use: how their files are named, and where they come from."""

import re
from pathlib import Path

from smallvox import limits
from smallvox.data.audio import AudioReader, Source
from smallvox.data.corpora import PublicCorpus
from smallvox.data.folder import Take
from smallvox.errors import SmallvoxError, some
from smallvox.files import read_text

MANDARIN = "数字 语音 语言 识别 中国 总工 北京 背景 上海 商行".split()
LIBRISPEECH_SPEAKERS = 16
LIBRISPEECH_TRAINING = 5  # sentences a speaker


def _first_chapters(names: list[str]) -> list[str]:
    chapters = {name: tuple(map(int, Path(name).stem.split("-")[:2])) for name in names}
    first: dict[int, tuple[int, ...]] = {}
    for chapter in sorted(set(chapters.values())):
        first.setdefault(chapter[0], chapter)
    wanted = list(first.values())[:LIBRISPEECH_SPEAKERS]
    return [name for name in names if chapters[name] in wanted]


FSDD = PublicCorpus(
    "recordings/7_jackson_32.wav",
    r"(?P<word>\d)_(?P<speaker>[a-z]+)_(?P<take>\d+)",
    "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/"
    "d6938f9bf1545aa66d8489fc9f1385a7abd64282.tar.gz",
    "6f643a7422de89763625dfc9aa79427e69f7a690223a5bc5752a2f56db5af465",
    lambda names: [name for name in names if "recordings/" in name] or names,
)
DSPSPEECH = PublicCorpus(
    "speech_data/15307110252/15307110252-00-01.wav",
    r"(?P<speaker>15307110252|15307110264|15307130120|15307130124)-(?P<word>0\d)-(?P<take>\d\d)",
    "https://github.com/zhongyuchen/DSPSpeech-20/archive/"
    "8165959c2567190524898e8187021c8ffb19b262.tar.gz",
    "3487b247d0ce51dc82f10de5d7f1574f8bec29494ccfa35987d9f4818905c8d5",
    lambda names: [name for name in names if "speech_data/" in name] or names,
)
MINI_LIBRISPEECH = PublicCorpus(
    "train-clean-5/19/198/19-198-0000.flac",
    r"(?P<speaker>\d+)-\d+-(?P<take>000\d|001[0-5])",
    "https://www.openslr.org/resources/31/train-clean-5.tar.gz",
    "f5373ec2d82fc0b57a9d0bd4bb6ddc732fb55bc9299a8015cd74b2cdc5d6fb39",
    lambda names: _first_chapters([name for name in names if "train-clean-5/" in name] or names),
)
ARABIC_DIGITS = PublicCorpus(
    "dataset/zero/00000001_NO_01.wav",
    r"(?P<word>zero|one|two|three|four|five|six|seven|eight|nine)/0*(?P<speaker>\d+)_NO_(?P<take>\d+)",
)
SPEECH_COMMANDS = PublicCorpus(
    "yes/022cd682_nohash_0.wav",
    r"(?P<word>yes|no|up|down|left|right|on|off|stop|go)/(?P<speaker>[0-9a-f]{8})_nohash_(?P<take>\d+)",
)
SESSIONS = PublicCorpus(
    "train/1/f401_01_f16_i0_0.wav", r"(?P<speaker>\d+)/[fm]\d+_(?P<take>0[1-4])_[^/]+"
)
KEYWORDS = ("alexa", "computer", "jarvis", "smart mirror", "snowboy", "view glass")
DAMAGED_ALEXAS = (32, 33, 34, 126, 127, 128, 129, 142, 144, 229, 272, 273, 274, 275)
WAKE_WORDS = PublicCorpus(
    "audio/jarvis/008a6329-b20c-4cfc-9ad4-9e7034bc5148.wav",
    rf"(?P<word>{'|'.join(KEYWORDS)})/[^/]+",
    "https://github.com/Picovoice/wake-word-benchmark/archive/"
    "84919190fb1891bf0936dcb577d9268e467f876f.tar.gz",
    "79bc0bc896e6b88086ffc0068165aadc1e20f13b72553a57b5dd0e892d70fb75",
    lambda names: [
        name
        for name in names
        if not name.endswith(tuple(f"alexa/{n}.flac" for n in DAMAGED_ALEXAS))
    ],
)
LIBRISPEECH_TALK = PublicCorpus(
    MINI_LIBRISPEECH.example,
    r"(?P<speaker>\d+)-\d+-(?P<take>\d+)",
    MINI_LIBRISPEECH.url,
    "84c730d967c95ebab29047d4533b4ddd7320e41a26bbd8e508ef743bb5e08a69",
    lambda names: [name for name in names if "train-clean-5/" in name] or names,
)
TIDIGITS = PublicCorpus(
    "isolated_digits_ti_train_endpt/MAN/AE/1A_endpt.wav",
    r"(?P<speaker>[A-Z]{2})/(?P<word>[1-9ZO])(?P<take>[AB])(?:_endpt)?",
)
YESNO = PublicCorpus(
    "waves_yesno/0_0_1_0_1_0_1_1.wav",
    r"(?P<word>[01](?:_[01]){7})",
    "https://www.openslr.org/resources/1/waves_yesno.tar.gz",
    "a46240d0154aef71175944259bf1eb18f91d9242809ce28f0b8ccf0330dc43c7",
)
AN4 = PublicCorpus(
    "wav/an4_clstk/fash/an251-fash-b.wav",
    r"wav/an4(?:test)?_clstk/(?P<speaker>\w+)/\w+-\w+-b",
    "https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz",
    "6b663bda2ce6f94c33ddc9e91a67f1829c5e830ff651d07f685426e22bd33f1e",
    lists=(".fileids", ".transcription", "/LICENSE"),
)


def is_tidigits_test(take: Take) -> bool:
    """By the nearest folder above the file that is named for training or for testing."""
    names = re.findall("train|test", take.source.path.lower())
    if not names:
        raise SmallvoxError(f"{take.source.path}: is in no folder named for train or test")
    return bool(names[-1] == "test")


def whole_seconds(takes: list[Take], length: int = 1) -> list[Take]:
    """Each recording cut into trials of `length` seconds. What is left over is dropped."""
    trials = []
    with AudioReader() as reader:
        for take in takes:
            recording = reader.open(take.source.path)
            for start in range(0, recording.frames // recording.rate - length + 1, length):
                trials.append(take._replace(source=Source(recording.path, start, start + length)))
    return trials


def _an4_transcripts(path: Path) -> dict[str, str]:
    """Lines are like `<s> GO </s> (an253-fash-b)`; the test set's have no <s> and </s>."""
    lines = re.findall(r"(?m)^(.*)\((\S+)\)\s*$", read_text(path, limits.TABLE_BYTES))
    return {name: " ".join(re.sub("</?s>", " ", words).split()) for words, name in lines}


def an4_part(takes: list[Take], part: str) -> list[Take]:
    """Those in the list for "train" or "test", with their transcripts."""
    etc = Path(takes[0].source.path).parents[3] / "etc"  # beside wav/SET/SPEAKER/FILE
    fileids = etc / f"an4_{part}.fileids"
    names = [Path(line).name for line in read_text(fileids, limits.TABLE_BYTES).split()]
    transcripts = _an4_transcripts(fileids.with_suffix(".transcription"))
    by_name = {Path(take.source.path).stem: take for take in takes}
    if not names:
        raise SmallvoxError(f"{fileids}: is empty; use a whole copy of the corpus")
    for what, present in (("audio", by_name), ("transcript", transcripts)):
        if missing := [name for name in names if not present.get(name)]:
            raise SmallvoxError(
                f"{fileids}: there is no {what} for {some(missing)}; use a whole copy of the corpus"
            )
    return [by_name[name]._replace(word=transcripts[name]) for name in names]
