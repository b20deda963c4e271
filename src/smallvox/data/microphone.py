"""Audio from a microphone, through PortAudio."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from smallvox.data.batch import Array
from smallvox.errors import SmallvoxError

CHUNKS_A_SECOND = 20
BUFFER_SECONDS = 0.4  # are kept for us while a word is being recognised


def _chunks(stream: Any) -> Iterator[Array]:
    while True:
        chunk, overflowed = stream.read(int(stream.samplerate) // CHUNKS_A_SECOND)
        if overflowed:
            print("warning: some audio was lost, as the machine is busy", file=sys.stderr)
        yield chunk


@contextmanager
def microphone(device: str | None) -> Iterator[tuple[Iterator[Array], int]]:
    """Endless chunks of 16-bit samples, and their rate. `device` is a number or part of a name."""
    try:
        import sounddevice
    except OSError:
        raise SmallvoxError(
            "the microphone needs the PortAudio library; on Debian or Ubuntu, run: sudo apt "
            "install libportaudio2"
        ) from None
    try:
        chosen = int(device) if device and device.isdecimal() else device
        stream = sounddevice.InputStream(
            device=chosen, channels=1, dtype="int16", latency=BUFFER_SECONDS
        )
    except (sounddevice.PortAudioError, ValueError) as error:
        inputs = [found for found in sounddevice.query_devices() if found["max_input_channels"]]
        names = ", ".join(f"{found['index']} ({found['name']})" for found in inputs)
        advice = f"choose a --device from: {names}" if names else "plug one in, or allow its use"
        raise SmallvoxError(f"no microphone can be opened ({error}); {advice}") from None
    try:
        with stream:
            yield _chunks(stream), int(stream.samplerate)
    except sounddevice.PortAudioError as error:
        raise SmallvoxError(f"the microphone stopped ({error}); check it, and run again") from None
