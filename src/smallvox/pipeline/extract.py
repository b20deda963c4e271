"""Stages 1 and 2."""

from pathlib import Path

import numpy as np

from smallvox.data.batch import Array
from smallvox.data.datadir import DataDir
from smallvox.errors import SmallvoxError, some
from smallvox.features.frontend import FrontEnd
from smallvox.features.mfcc import Mfcc
from smallvox.features.sources import Cepstra
from smallvox.pipeline.archives import HIGHEST_RATE, extract, usual_rate, with_rate
from smallvox.pipeline.conf import choose_channel, read_mfcc_config, read_vad_config
from smallvox.pipeline.jobs import Runner
from smallvox.pipeline.stored import made_with
from smallvox.step import log


def _log_odd_rates(data: DataDir, rates: Array, used: int, open_rate: bool) -> None:
    """A slower recording lacks the top of the band. A faster one is odd only if it was outvoted."""
    odd = np.minimum(rates, HIGHEST_RATE) != used if open_rate else rates < used
    if files := sorted({f"{data.sources[i].path} ({rates[i]} Hz)" for i in np.flatnonzero(odd)}):
        log.info("  recorded at another rate, and resampled: %s", some(files))
        log.debug("  all of them: %s", ", ".join(files))


def make_features(
    data: DataDir, conf: Path, rate_from: Path | None, runner: Runner, allow_pipes: bool
) -> None:
    config = read_mfcc_config(conf)
    if not data.has("wav.scp"):
        log.info("%s: has no audio, so its feats.scp is used as it is", data.path)
        return
    choose_channel(conf, data)
    if open_rate := not config.sample_frequency:
        other = made_with(DataDir(rate_from), "feats").source.rate if rate_from else 0
        config = with_rate(config, other or usual_rate(data, allow_pipes))
    try:
        Mfcc(config)
    except SmallvoxError as error:
        raise SmallvoxError(f"{conf}: at {config.sample_frequency} Hz, {error}") from None
    found = extract(data, FrontEnd(Cepstra(config)), runner, allow_pipes, open_rate)
    frames = found["frames"]
    log.info(
        "%s: %d utterances, %d frames at %d Hz, with %s",
        *(data.path, len(frames), frames.sum(), config.sample_frequency, Cepstra(config)),
    )
    _log_odd_rates(data, found["rates"], config.sample_frequency, open_rate)
    if short := [data.utterances[i] for i in np.flatnonzero(frames == 0)]:
        log.info("  shorter than one frame: %s", some(short))


def make_endpoints(data: DataDir, conf: Path, runner: Runner, allow_pipes: bool) -> None:
    config, source = read_vad_config(conf), made_with(data, "feats").source
    if not data.has("wav.scp"):
        used = "its vad.scp is used as it is" if data.has("vad.scp") else "every frame is kept"
        log.info("%s: has no audio, so %s", data.path, used)
        return
    if not source.rate:
        raise SmallvoxError(f"{data.path}: its features came from elsewhere; run stage 1 first")
    counts = extract(data, FrontEnd(source, config), runner, allow_pipes)
    log.info(
        "%s: %.0f%% of the frames are speech",
        data.path,
        100 * counts["speech"].sum() / max(1, counts["frames"].sum()),
    )
    if silent := [data.utterances[i] for i in np.flatnonzero(counts["speech"] == 0)]:
        log.info("  no speech in: %s", some(silent))
