"""The report's pictures. Lines are SVG and words are HTML, so any script is legible."""

import base64
import io

import numpy as np
import soundfile

from smallvox.data.batch import Array, Batch
from smallvox.features.framing import Framing
from smallvox.features.speech.runs import runs

WIDTH, HEIGHT = 600, 100
DECIBELS = 70
COLOURS = np.array([[255, 255, 255], [158, 202, 225], [33, 102, 172], [8, 20, 60]])


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _points(x: Array, y: Array) -> str:
    return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))


def _svg(shapes: str, name: str) -> str:
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" preserveAspectRatio="none" role="img" '
        f'aria-label="{name}">{shapes}</svg>'
    )


def curve(values: Array) -> str:
    height = (values - values.min()) / (np.ptp(values) or 1)
    points = _points(np.linspace(2, WIDTH - 2, len(values)), (HEIGHT - 4) * (1 - height) + 2)
    return _svg(f'<polyline points="{points}"/>', "training curve")


def shares(lines: dict[str, Array]) -> str:
    """Each line is shares at even steps from left to right, under the name of its style."""
    shapes = [f'<line x1="{WIDTH / 2}" x2="{WIDTH / 2}" y2="{HEIGHT}"/>']
    for style, values in lines.items():
        points = _points(np.linspace(0, WIDTH, len(values)), (HEIGHT - 4) * (1 - values) + 2)
        shapes.append(f'<polyline class="{style}" points="{points}"/>')
    return _svg("".join(shapes), "shares by sensitivity")


def waveform(samples: Array, speech: Array) -> str:
    """The signal's outline, over a band for each run of speech frames."""
    starts = np.linspace(0, len(samples), WIDTH // 2, endpoint=False).astype(int)
    scaled = (samples - samples.mean()) / (np.ptp(samples) or 1) * HEIGHT * 0.8
    top, bottom = (HEIGHT / 2 - edge.reduceat(scaled, starts) for edge in (np.maximum, np.minimum))
    x = np.linspace(0, WIDTH, len(starts))
    edges = (
        np.array(runs(speech, Batch(speech, np.array([0, len(speech)]))))
        * WIDTH
        / max(1, len(speech))
    )
    bands = "".join(
        f'<rect x="{a:.1f}" width="{b - a:.1f}" height="{HEIGHT}"/>' for a, b in edges.T
    )
    outline = _points(np.append(x, x[::-1]), np.append(top - 0.4, bottom[::-1] + 0.4))
    return _svg(f'{bands}<polygon points="{outline}"/>', "waveform and endpoints")


def spectrogram(samples: Array, rate: int) -> str:
    """A PNG as a data URL: from 0 Hz at the bottom to half the rate at the top."""
    from PIL import Image

    size, hop = rate // 60, max(1, len(samples) // (WIDTH // 2))
    emphasised = np.diff(samples.astype(np.float32), prepend=np.float32(samples[0]))
    frames = Framing(rate, size, hop).view(np.pad(emphasised, (size // 2, size - size // 2)))
    level = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(size))).T[::-1] + 1e-5)
    level -= level.max()
    image = Image.fromarray(((1 + level / DECIBELS).clip(0, 1) * 63).astype(np.uint8))
    shades = [np.interp(np.linspace(0, 3, 64), range(4), channel) for channel in COLOURS.T]
    image.putpalette(np.array(shades, np.uint8).T.tobytes())
    image.save(buffer := io.BytesIO(), "png")
    return data_url("image/png", buffer.getvalue())


def sound(samples: Array, rate: int) -> str:
    """A WAV as a data URL, made loud enough to hear."""
    centred = samples - samples.mean()
    loud = centred * (25_000 / max(np.abs(centred).max(), 250))
    soundfile.write(buffer := io.BytesIO(), loud.astype(np.int16), rate, format="WAV")
    return data_url("audio/wav", buffer.getvalue())
