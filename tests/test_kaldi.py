"""Against Kaldi's own programs."""

import kaldiio
import numpy as np
import pytest
import soundfile
from helpers import needs_kaldi, ok, samples, small_corpus, table

from smallvox.data.archive import ArkReader
from smallvox.evaluation.outcome import Outcome

pytestmark = needs_kaldi


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("kaldi")
    ok("run.sh", "--models", "gmm", "--work-dir", work, "--stop-stage", 5)
    return work


def shell(script, folder):
    return ok("bash", "-o", "pipefail", "-ec", script, cwd=folder)


def test_kaldi_gives_our_likelihoods_from_our_archives_and_gmm(work):
    ok("utils/export_gmm.py", work / "exp/gmm", work / "dubm")
    header, *rows = (
        line.split("\t")
        for line in (work / "exp/gmm/decode_test/scores.tsv").read_text().splitlines()
    )
    shell(
        "select-feats 0-12 scp:data/test/feats.scp ark:- "
        "| select-voiced-frames ark:- scp:data/test/vad.scp ark:voiced.ark;"
        "compute-cmvn-stats ark:voiced.ark ark:cmvn.ark;"
        "apply-cmvn ark:cmvn.ark ark:voiced.ark ark:- | add-deltas ark:- ark:input.ark",
        work,
    )
    for name, label in table(work / "dubm/labels.txt").items():
        said = shell(
            f"gmm-global-get-frame-likes --average=true dubm/{name} ark:input.ark ark,t:-", work
        )
        theirs = [float(line.split()[1]) for line in said.splitlines()]
        np.testing.assert_allclose(
            [float(row[header.index(label)]) for row in rows], theirs, atol=2e-3
        )


def test_compute_wer_prints_our_wer_file(work):
    said = shell("compute-wer --text ark:data/test/text ark:exp/gmm/decode_test/text", work)
    assert said == (work / "exp/gmm/decode_test/wer").read_text()


def test_insertions_and_deletions_are_counted_as_kaldi_does(tmp_path):
    rng = np.random.default_rng(0)
    sides = [[" ".join(rng.choice(list("abc"), rng.integers(8))) for _ in range(300)] for _ in "rh"]
    for name, lines in zip("rh", sides, strict=True):
        (tmp_path / name).write_text("".join(f"u{n:03d} {line}\n" for n, line in enumerate(lines)))
    assert shell("compute-wer --text ark:r ark:h", tmp_path) == Outcome(*sides).wer()


@pytest.mark.parametrize(
    "command",
    [
        "copy-feats scp:{} ark,scp:x.ark,x.scp",
        "copy-feats scp:{} ark,t,scp:x.ark,x.scp",
        *(
            f"copy-feats --compress --compression-method={n} scp:{{}} ark,scp:x.ark,x.scp"
            for n in (2, 3, 5)
        ),
    ],
)
def test_we_read_what_kaldi_writes(work, tmp_path, command):
    shell(
        command.format(work / "data/test/feats.scp") + "; copy-feats scp:x.scp ark:plain.ark",
        tmp_path,
    )
    expected = dict(kaldiio.load_ark(str(tmp_path / "plain.ark")))
    with ArkReader() as reader:
        for key, entry in table(tmp_path / "x.scp").items():
            np.testing.assert_allclose(
                next(reader.pieces(f"{tmp_path}/{entry}")), expected[key], atol=1e-3
            )


def test_one_mfcc_conf_gives_both_the_same_features(tmp_path):
    ok("local/prepare_data.py", "--corpus", small_corpus(tmp_path / "corpus"), tmp_path)
    (tmp_path / "mfcc.conf").write_text(
        "--sample-frequency=8000 # Hz\n--dither=0\n--snip-edges=false\n"
    )
    ok("steps/make_mfcc.py", "--config", tmp_path / "mfcc.conf", tmp_path / "train")
    shell("compute-mfcc-feats --config=mfcc.conf scp:train/wav.scp ark:k.ark", tmp_path)
    ours = kaldiio.load_scp(str(tmp_path / "train/feats.scp"))
    for key, theirs in kaldiio.load_ark(str(tmp_path / "k.ark")):
        np.testing.assert_allclose(ours[key], theirs, atol=0.01)
    counted = shell("feat-to-len scp:train/feats.scp ark,t:-", tmp_path)
    assert counted.split() == (tmp_path / "train/utt2num_frames").read_text().split()


def test_channels_archives_ranges_and_terse_options_mean_what_they_do_in_kaldi(tmp_path):
    pair = np.c_[samples("one")[:2400], samples("six")[:2400]]
    soundfile.write(tmp_path / "pair.wav", pair, 8000)
    (tmp_path / "segments").write_text("a r 0 0.25 1\nb r 0.05 -1 0\n")
    (tmp_path / "mfcc.conf").write_text(
        "--sample-frequency=8000\n--dither=0\n--use-energy=0\n--htk-compat=f\n--channel=0\n"
        "--num-ceps=20\n--num-ceps=9\n"
    )
    shell(
        "echo r pair.wav | wav-copy scp:- ark,scp:w.ark,wav.scp;"
        "extract-segments scp:wav.scp segments ark:- "
        "| compute-mfcc-feats --config=mfcc.conf ark:- ark:k.ark",
        tmp_path,
    )
    ok("steps/make_mfcc.py", "--nj", 1, "--config", tmp_path / "mfcc.conf", tmp_path)
    ours = kaldiio.load_scp(str(tmp_path / "feats.scp"))
    theirs = dict(kaldiio.load_ark(str(tmp_path / "k.ark")))
    for key in "ab":
        np.testing.assert_allclose(ours[key], theirs[key], atol=0.01)
    with ArkReader() as reader:
        for wanted in ("3:9", "3:25", ":,2:4", "0:0,8:8"):
            entry = f"{tmp_path}/k.ark:2[{wanted}]"
            shell(f"echo 'a {entry}' | copy-feats scp:- ark:part.ark", tmp_path)
            ((_, expected),) = kaldiio.load_ark(str(tmp_path / "part.ark"))
            np.testing.assert_array_equal(next(reader.pieces(entry)), expected)
