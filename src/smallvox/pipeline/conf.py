"""The conf files of stages 1 and 2."""

from dataclasses import dataclass
from pathlib import Path

from smallvox import limits
from smallvox.config import Settings, build, differences, keys_of, read_yaml, setting
from smallvox.data.audio import ALL_CHANNELS
from smallvox.data.datadir import CHANNELS, DataDir
from smallvox.data.tables import write_table
from smallvox.errors import SmallvoxError
from smallvox.features.mfcc import MfccConfig
from smallvox.features.speech.detector import VadConfig
from smallvox.files import read_text

SHORT_BOOLEANS = {"1": "true", "t": "true", "0": "false", "f": "false"}
WITHOUT_EFFECT = (
    *("allow-downsample", "allow-upsample"),  # we always resample
    *("vtln-low", "vtln-high"),  # these only shape a warp
    *("debug-mel", "max-feature-vectors", "print-args", "verbose"),
)


@dataclass(frozen=True)
class KaldiDefaults:
    """Options of compute-mfcc-feats that may be given only at these values."""

    htk_compat: bool = False
    subtract_mean: bool = False
    vtln_warp: float = 1.0
    vtln_map: str = ""
    utt2spk: str = ""
    min_duration: float = 0.0
    output_format: str = "kaldi"


@dataclass(frozen=True)
class ChannelOption:
    channel: int = setting(ALL_CHANNELS, ALL_CHANNELS, 1023)


def _kaldi_options(path: Path) -> Settings:
    """--name=value lines. As in Kaldi, the last of a repeated option counts."""
    fields = keys_of(MfccConfig) | keys_of(KaldiDefaults)
    options = {}
    for line in read_text(path, limits.CONF_BYTES).split("\n"):
        name, equals, value = (part.strip() for part in line.partition("#")[0].partition("="))
        key = name.removeprefix("--").replace("_", "-").lower()
        if key in fields and fields[key].type is bool:
            value = SHORT_BOOLEANS.get(value.lower(), value)
        if key and key not in WITHOUT_EFFECT:
            options[key] = value if equals else "true"
    return options


def mfcc_config(settings: Settings, where: str) -> MfccConfig:
    is_bank = settings.get("feature-type") == "fbank"  # which in Kaldi has no energy by default
    return build(MfccConfig, ({"use-energy": False} if is_bank else {}) | settings, where)


def _read(path: Path) -> tuple[MfccConfig, int]:
    """The settings, and the channel to read."""
    if path.suffix != ".conf":
        return mfcc_config(read_yaml(path), str(path)), ALL_CHANNELS
    options = _kaldi_options(path)

    def take(cls: type) -> Settings:
        return {key: options.pop(key) for key in keys_of(cls) if key in options}

    channel = build(ChannelOption, take(ChannelOption), str(path)).channel
    if changed := differences(
        KaldiDefaults(), build(KaldiDefaults, take(KaldiDefaults), str(path))
    ):
        raise SmallvoxError(f"{path}: only Kaldi's default is supported ({changed}); remove that")
    return mfcc_config(options, str(path)), channel


def read_mfcc_config(path: Path) -> MfccConfig:
    """From YAML, or from a Kaldi conf file."""
    return _read(path)[0]


def choose_channel(path: Path, data: DataDir) -> None:
    """Note a Kaldi conf file's --channel in the data directory, so that every stage reads it.

    Call this before the directory's sources are first used.
    """
    channel = _read(path)[1]
    if channel == ALL_CHANNELS:
        (data.path / CHANNELS).unlink(missing_ok=True)
    else:
        write_table(data.path / CHANNELS, dict.fromkeys(data.utterances, channel))


def read_vad_config(path: Path) -> VadConfig:
    return build(VadConfig, read_yaml(path), str(path))
