"""The one way from audio to features, for the steps, the command line and the API."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from smallvox.config import Settings, build, plain
from smallvox.data.arrays import under
from smallvox.data.batch import Array, Arrays, Batch, grouped, offsets_of
from smallvox.features.encoder import Encoder, excerpt
from smallvox.features.framing import Framing
from smallvox.features.sources import FeatureSource, source_from
from smallvox.features.speech.detector import Needs, VadConfig, speech_marks
from smallvox.features.speech.runs import widen

MAIN_SOURCE, ENCODER = "feats", "encoder"  # as in feats.scp and encoder.scp
NEAR_SECONDS = 0.45
GROUP_SAMPLES = 1 << 18
Group = tuple[Array, Batch]  # pieces of utterances, after the number of each piece's utterance


def piece_groups(
    audios: Iterable[Iterable[Array]], framing: Framing
) -> Iterator[tuple[Array, list[Array]]]:
    """Short audios gathered and long ones cut, so that each group is a fair amount of work."""
    pieces = (
        (utterance, piece)
        for utterance, audio in enumerate(audios)
        for piece in framing.pieces(audio)
    )
    for group in grouped(pieces, lambda item: len(item[1]), GROUP_SAMPLES):
        yield np.array([utterance for utterance, _ in group]), [piece for _, piece in group]


@dataclass(frozen=True)
class FrontEnd:
    """How features are made, and how the speech in them is found, if it is."""

    source: FeatureSource
    detector: VadConfig | None = None
    encoder: Encoder | None = None  # a second source, which hears what the detector finds

    @classmethod
    def from_settings(
        cls, settings: Settings, where: str, arrays: Arrays | None = None
    ) -> FrontEnd:
        """`arrays` has the weights of an encoder."""
        detector, encoder = settings.get("detector"), settings["sources"].get(ENCODER)
        weights = under(arrays or {}, "encoder/weights")
        return cls(
            source_from(settings["sources"][MAIN_SOURCE], where),
            build(VadConfig, detector, where) if detector else None,
            replace(build(Encoder, encoder, where), weights=weights) if encoder else None,
        )

    def settings(self) -> Settings:
        sources = {MAIN_SOURCE: self.source.settings()}
        if self.encoder:
            sources[ENCODER] = self.encoder.settings()
        return {"sources": sources} | ({"detector": plain(self.detector)} if self.detector else {})

    def audible(self, batch: Batch) -> Batch:
        """Without the frames of digital silence. Their flat spectrum is far from any sound's."""
        heard = self.source.has_signal(batch.frames)
        return batch if heard.all() else batch.keep(heard)

    def searchable(self, batch: Batch, endpoints: bool) -> Batch:
        """For a search: the audible frames, or with `endpoints` those in or near speech, unmarked.

        A word much softer than its neighbours is no speech to the detector, but lies next to it.
        """
        batch = self.audible(batch)
        if endpoints and batch.speech is not None:
            batch = batch.keep(widen(batch.speech, batch, round(NEAR_SECONDS / self.source.shift)))
        return replace(batch, speech=None)

    def groups(
        self, audios: Iterable[Iterable[Array]], needs: Needs = "nothing"
    ) -> Iterator[Group]:
        """Each audio is blocks of samples at the source's rate."""
        for utterances, pieces in piece_groups(audios, self.source.framing):
            yield utterances, self.of_pieces(pieces, needs)

    def of_pieces(self, pieces: list[Array], needs: Needs = "nothing") -> Batch:
        framing, detector = self.source.framing, self.detector
        if needs != "nothing" and not detector:
            detector = VadConfig(enabled=False)
        speech = speech_marks(pieces, framing, detector, needs) if detector else None
        batch = replace(self.source(pieces), speech=speech)
        if not self.encoder:
            return batch
        clips = [excerpt(*pair, framing) for pair in zip(pieces, self.spans(batch), strict=True)]
        return self.with_encoded(batch, self.encoder(clips, framing.rate).frames)

    def spans(self, batch: Batch) -> list[range]:
        """The frames of each utterance that the encoder hears."""
        assert self.encoder
        heard = batch.speech if self.detector else np.ones(len(batch.frames), bool)
        marks = batch.with_frames(np.asarray(heard))
        return [self.encoder.span(speech, self.source.framing) for speech in marks]

    def encoded_times(self, batch: Batch) -> list[Array]:
        assert self.encoder
        return [self.encoder.times(span, self.source.framing) for span in self.spans(batch)]

    def with_encoded(self, batch: Batch, frames: Array) -> Batch:
        """`frames` are what the encoder made of the batch's spans."""
        times = self.encoded_times(batch)
        offsets = offsets_of([len(some) for some in times])
        return replace(batch, encoded=Batch(frames, offsets, times=np.concatenate(times)))


def whole(groups: Iterable[Group]) -> Batch:
    """All the pieces in memory, joined into their utterances again."""
    utterances, batches = zip(*groups, strict=True)
    batch = Batch.join(batches)
    begins = np.diff(np.concatenate(utterances), prepend=-1) != 0
    edges, encoded = np.append(np.flatnonzero(begins), len(batch)), batch.encoded
    if encoded is not None:  # a piece's times count from its own start
        earlier = batch.offsets[:-1] - np.maximum.accumulate(batch.offsets[:-1] * begins)
        times = encoded.times + encoded.spread(earlier)
        encoded = Batch(encoded.frames, encoded.offsets[edges], times=times)
    return replace(batch, offsets=batch.offsets[edges], encoded=encoded)
