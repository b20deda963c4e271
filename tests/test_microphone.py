"""smallvox record and --mic, through PortAudio on an ALSA device that reads a file."""

import sys

import numpy as np
import soundfile
from helpers import call, fails, joined, listen_for, microphone, needs_portaudio, ok, samples

pytestmark = needs_portaudio


def test_record_asks_again_for_bad_takes_and_overwrites_nothing(tmp_path):
    one, six = ([samples(word, voice) for voice in (1, 2)] for word in ("one", "six"))
    said = [one[0], (six[0] * 100).clip(-1, 1), np.zeros(7 * 8000), six[0], one[1], six[1]]
    env = microphone(tmp_path, joined(said, np.random.default_rng(0), 1e-4, (0.8, 1))[0])
    (tmp_path / "words/one").mkdir(parents=True)
    (tmp_path / "words/one/1.wav").write_text("mine")
    lines = ok("smallvox", "record", tmp_path / "words", "one", "六", "--takes", 2, env=env)
    assert [lines.count(words) for words in ("clipped", "heard nothing", "Say: 六", "[###")] == [
        1,
        1,
        4,
        5,
    ]
    assert (tmp_path / "words/one/1.wav").read_text() == "mine"
    names = "one/2.wav", "one/3.wav", "六/1.wav", "六/2.wav"
    for name, word in zip(names, one + six, strict=True):
        take, rate = soundfile.read(tmp_path / "words" / name)
        assert rate == 16000
        np.testing.assert_allclose(np.sum(take**2) / 2, np.sum(word**2), rtol=0.05)


def test_record_takes_sentences_and_gives_up_on_silence(tmp_path):
    talk = joined([samples(word) for word in ("one", "six")], np.random.default_rng(0))[0]
    env = microphone(tmp_path, np.pad(talk, (0, 30 * 8000)))
    said = fails("smallvox", "record", tmp_path / "v", "anna", "--seconds", 3, env=env)
    assert "takes so far are kept" in said
    assert [round(soundfile.info(path).duration) for path in tmp_path.glob("v/*/*")] == [3]
    for label in ("../up", "Anna", "<unk>"):
        assert label in fails("smallvox", "record", tmp_path / "v", label, env=env)


def test_mic_prints_each_word_until_ctrl_c(trained, tmp_path):
    signal, _ = joined([samples(word, 2) for word in ("two", "nine")], np.random.default_rng(0))
    command = "recognize", "--mic", "--closed-set", trained / "exp/hmm"
    assert listen_for(2, *command, env=microphone(tmp_path, signal)) == ["two", "nine"]


def test_a_missing_device_or_library_is_named(trained, tmp_path):
    env, model = microphone(tmp_path, np.zeros(8000)), trained / "exp/gmm"
    assert "--device from: " in fails(
        "smallvox", "recognize", "--mic", "--device", "nil", model, env=env
    )
    (tmp_path / "asound.conf").write_text("pcm.other { type hw card 9 }")
    assert "no microphone" in fails("smallvox", "record", tmp_path / "w", "yes", env=env)
    assert not (tmp_path / "w").exists()
    for without, words in {
        "import ctypes.util; ctypes.util.find_library = lambda name: None": "libportaudio2",
        "sys.modules['sounddevice'] = None": "[mic]",
    }.items():
        code = f"import sys; {without}; from smallvox.__main__ import main; main()"
        said = call(sys.executable, "-c", code, "recognize", "--mic", model, env=env).stderr
        assert words in said
        assert "Traceback" not in said


def test_a_take_past_the_limit_is_refused_before_it_is_recorded(tmp_path):
    assert "the limit is 600" in fails("smallvox", "record", "--seconds", 601, tmp_path, "anna")
