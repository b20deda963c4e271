"""Whatever we are given to parse, the outcome is a result or our own error."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import ROOT, demo, samples
from hypothesis import example, given
from hypothesis import strategies as st

from smallvox import Recognizer, SmallvoxError
from smallvox.data.archive import ArkReader
from smallvox.data.audio import Source, load
from smallvox.data.batch import Batch
from smallvox.data.pattern import Pattern
from smallvox.data.tables import read_table, write_table
from smallvox.data.validate import Inspection
from smallvox.features.frontend import FrontEnd, whole
from smallvox.features.mfcc import MfccConfig
from smallvox.features.sources import Cepstra
from smallvox.features.speech.detector import VadConfig
from smallvox.pipeline.conf import read_mfcc_config
from smallvox.system.settings import read_config

CHANGES = st.lists(
    st.tuples(st.integers(0, 10**6), st.integers(0, 4), st.binary(max_size=4)), max_size=4
)


def soup(*tokens):
    return st.lists(st.sampled_from(tokens) | st.text(max_size=2), max_size=14).map("".join)


def mutated(data, changes, within=None):
    for at, cut, new in changes:
        at %= min(within or len(data), len(data)) + 1
        data = data[:at] + new + data[at + cut :]
    return data


@contextmanager
def refusable(name, sound=False):
    """What is sound must be taken. Anything else may be refused, by a message that names it."""
    try:
        yield
    except SmallvoxError as error:
        assert not sound, error
        assert name in str(error)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@given(st.dictionaries(st.text("aB七-_1é", min_size=1), st.text("a 七|:#'").map(str.strip)))
def test_tables_round_trip_in_byte_order(folder, rows):
    write_table(folder / "table", rows)
    assert read_table(folder / "table") == rows
    assert list(read_table(folder / "table")) == sorted(rows, key=str.encode)


@given(
    st.dictionaries(
        st.sampled_from(["wav.scp", "segments", "text", "utt2spk", "feats.scp", "spk2name"]),
        soup(
            "a ",
            "b ",
            "\n",
            str(demo()),
            "0 ",
            "-1",
            "nan ",
            "1e999",
            ":",
            ":9",
            "|",
            "[1:2]",
            "/",
            "\r",
            "x" * 300,
        ),
    )
)
@example({"wav.scp": f"a {demo()}\n", "utt2spk": "a b\n"})
@example({"feats.scp": "a cat x.ark |\n"})
def test_data_directories(folder, tables):
    shutil.rmtree(folder / "data", ignore_errors=True)
    (folder / "data").mkdir()
    for name, text in tables.items():
        (folder / "data" / name).write_text(text, "utf-8")
    with refusable("data", sound=tables == {"wav.scp": f"a {demo()}\n", "utt2spk": "a b\n"}):
        found = Inspection(folder / "data", allow_pipes=False)
        found.require_valid()
        assert len(found.data.speakers()) == len(found.data.utterances) > 0


@given(
    st.sampled_from([b"\0BFM \4\2\0\0\0\4\3\0\0\0", b"\0BDV \4\2\0\0\0", b" [\n 1 2\n 3 4 ]\n"])
    | st.sampled_from([b"\0BCM ", b"\0BCM2 ", b"\0BCM3 "]).map(
        lambda kind: kind + bytes(8) + b"\2\0\0\0\3\0\0\0"
    ),
    CHANGES,
)
def test_archives(folder, head, changes):
    (folder / "ark").write_bytes(mutated(head + bytes(40), changes, 24))
    with refusable("ark", sound=not changes), ArkReader() as reader:
        (piece,) = reader.pieces(f"{folder}/ark:0")
        assert piece.ndim == 2
        assert piece.size < 99 if changes else len(piece) == 2


@given(st.sampled_from(["WAV", "WAVEX", "RF64", "FLAC", "AIFF", "NIST"]), CHANGES)
def test_audio_headers(folder, form, changes):
    soundfile.write(folder / "audio", samples()[:500], 8000, format=form)
    (folder / "audio").write_bytes(mutated((folder / "audio").read_bytes(), changes, 90))
    with refusable("audio", sound=not changes):
        found = load(Source(str(folder / "audio")), 8000)
        assert np.isfinite(found).all()
        assert changes or np.array_equal(found, 32768 * samples()[:500])


@given(
    soup("{word}", "{speaker}", "{take}", "*", "_", "/", "{", "\\", "]", "^", "."),
    soup("a", "_", "/", "1", "_" * 80),
)
@example("{word}_{take}", "a_1")
def test_patterns(pattern, path):
    with refusable("", sound=(pattern, path) == ("{word}_{take}", "a_1")):
        assert all(value and value in path for value in Pattern(pattern).match(path).values())


@given(st.sampled_from(["gmm", "smq", "best"]), CHANGES)
def test_damaged_conf_files(folder, name, changes):
    lines = (ROOT / "conf" / f"{name}.yaml").read_bytes().splitlines()
    (folder / "c.yaml").write_bytes(
        mutated(b"\n".join(line.split(b"#")[0].rstrip() for line in lines), changes)
    )
    with refusable("c.yaml", sound=not changes):
        found = read_config(folder / "c.yaml", "speaker")
        assert changes or found == read_config(ROOT / "conf" / f"{name}.yaml", "speaker")


@given(
    soup(
        "family: ",
        "fusion",
        "gmm",
        "members",
        "features",
        "num-ceps",
        "speaker",
        ": ",
        "\n",
        "  ",
        "- ",
        "[",
        "]",
        "{",
        "}",
        "? ",
        "&a ",
        "*a",
        "=",
        "--",
        "1e999",
    )
)
@example("")
@example("family: gmm")
def test_made_up_conf_files(folder, text):
    for name in ("c.yaml", "c.conf"):
        (folder / name).write_text(text, "utf-8")
        with refusable(name, sound=not text):
            assert read_mfcc_config(folder / name).num_ceps > 0
    with refusable("c.yaml", sound=text == "family: gmm"):
        assert read_config(folder / "c.yaml", "word").members


@given(st.sampled_from(["*.yaml", "*.npz"]), CHANGES)
def test_a_damaged_model_is_refused_or_gives_the_same(folder, pattern, changes):
    original = Path(__file__).parent / "format1" / "gmm"
    path = next(shutil.copytree(original, folder / "model", dirs_exist_ok=True).glob(pattern))
    path.write_bytes(mutated(path.read_bytes(), changes))
    with refusable("model", sound=not changes):
        assert Recognizer.load(folder / "model").recognize(demo()) == Recognizer.load(
            original
        ).recognize(demo())


@given(
    st.lists(
        st.tuples(
            st.integers(0, 900), st.sampled_from([0, 1e-6, 1, 3e4]), st.sampled_from([0, 1e4])
        ),
        min_size=1,
        max_size=4,
    ),
    st.booleans(),
    st.sampled_from(["mfcc", "lpcc"]),
)
def test_any_signal_gives_finite_features_and_a_mark_for_each_frame(shapes, snip, kind):
    rng = np.random.default_rng(0)
    signals = [
        [rng.normal(offset, level, size).astype(np.float32)] for size, level, offset in shapes
    ]
    front = FrontEnd(Cepstra(MfccConfig(kind, 8000, snip_edges=snip)), VadConfig())
    batch = whole(front.groups(signals))
    counts = [
        max(0, 1 + (size - 200) // 80) if snip else (size + 40) // 80 for size, _, _ in shapes
    ]
    assert batch.lengths.tolist() == counts
    assert np.isfinite(batch.frames).all()
    assert len(batch.speech) == sum(counts)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=9), st.integers(1, 20))
def test_batches_lose_no_frame(lengths, size):
    batch = Batch.of([np.full((length, 1), n) for n, length in enumerate(lengths)])
    pieces, source = batch.cut(size)
    assert pieces.lengths.max() <= size
    assert np.array_equal(pieces.spread(source), batch.frames[:, 0])
    assert Batch.join(list(batch.parts(size))).lengths.tolist() == lengths
    assert batch.reduce(batch.frames[:, 0]).tolist() == [
        n * length for n, length in enumerate(lengths)
    ]
