"""A model in a few lines, for `smallvox info`."""

from smallvox.errors import some
from smallvox.models.store import FORMAT, Stored


def describe(stored: Stored) -> str:
    system, history = stored.system, stored.history
    mfcc, calibration = system.front_end.mfcc, system.calibration
    members = zip(system.config.members, calibration.weights, strict=True)
    fused = len(system.config.members) > 1
    held = f"set on {calibration.held_out} held-out utterances"
    kind = mfcc.feature_type.upper() + "s" if mfcc else "given values"
    lines = {
        "task": system.task,
        "labels": f"{len(system.labels)}: {some(system.labels, 100)}",
        "model": " + ".join(f"{weight:.2f} x " * fused + m.family for m, weight in members),
        "size": f"{system.parameters:,} parameters, {stored.bytes / 1000:,.0f} kB, format {FORMAT}",
        "sample rate": f"{mfcc.sample_frequency} Hz" if mfcc else "none: it can't take audio",
        "features": f"{system.dim} {kind} a frame",
        "endpoints": "used"
        if system.front_end.vad and system.config.uses_endpoints
        else "not used",
        "training": f"{history.utterances} utterances in {history.seconds:.1f} s",
        "confidence": held if calibration.held_out else "not calibrated",
        "<unk>": f"for silence, or below a threshold {held}"
        if calibration.rejects
        else "for silence only",
    }
    return "\n".join(f"{name + ':':13}{value}" for name, value in lines.items())
