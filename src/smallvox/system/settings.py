"""A model's conf file: one family with its features and augmentation, or a fusion of several."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from smallvox.config import Settings, build, keys_of, merge, plain, read_yaml, section, setting
from smallvox.errors import SmallvoxError, suggest
from smallvox.features.augment import AugmentConfig
from smallvox.features.encoder import EncoderConfig
from smallvox.features.pretrained import short_name
from smallvox.features.transform import TransformConfig
from smallvox.models import FAMILIES, family, frame_family

FUSION = "fusion"
MAX_MEMBERS = 16
LEAST_COHORT = 4
SECTIONS = ("speaker", "connected", "keyword")  # the tasks that can have settings of their own


@dataclass(frozen=True)
class Common:
    """The keys that every family takes, beside its own."""

    family: str
    source: Literal["feats", "encoder"] = "feats"
    weight: float = setting(1.0, 1e-6, 1e6)
    short_weight: float = setting(1.0, 0, 1e6)
    features: TransformConfig = TransformConfig()  # noqa: RUF009 (it is frozen)
    augment: AugmentConfig = AugmentConfig()  # noqa: RUF009

    def __post_init__(self) -> None:
        if self.encoded and (self.features, self.augment) != (Common.features, Common.augment):
            raise SmallvoxError(
                "`features` and `augment` work on cepstra; with `source: encoder`, remove them, "
                "and put any `augment` in the `encoder` section"
            )

    @property
    def encoded(self) -> bool:
        return self.source == "encoder"


@dataclass(frozen=True)
class MemberConfig(Common):
    model: object = None  # the Config of its family


@dataclass(frozen=True)
class Options:
    seed: int = setting(0, 0, 2**32 - 1)
    held_out: float = setting(0.25, 0, 0.5)
    threshold: float = setting(0.0, -1e6, 1e6)
    leeway: float = setting(0.0, 0, 1e6)
    cohort: int = setting(0, 0, 1000)
    frames_a_state: float = setting(3.0, 1, 100)
    encoder: EncoderConfig = EncoderConfig()  # noqa: RUF009


@dataclass(frozen=True)
class ModelConfig(Options):
    members: tuple[MemberConfig, ...] = ()

    def settings(self) -> Settings:
        """Every setting spelled out, in the form that `parse_config` reads."""
        top: Settings = plain(self)
        top["encoder"]["name"] = short_name(self.encoder.name)
        if not self.uses_encoder:
            del top["encoder"]
        for member in top["members"]:
            member.update(member.pop("model"))
        return {"family": FUSION, **top}

    @property
    def uses_encoder(self) -> bool:
        return any(member.encoded for member in self.members)

    @property
    def by_speaker(self) -> bool:
        return any(member.features.cmvn == "speaker" for member in self.members)

    @property
    def uses_endpoints(self) -> bool:
        return any(member.features.endpoints for member in self.members)


def _take(settings: Settings, cls: type) -> Settings:
    return {key: settings.pop(key) for key in keys_of(cls) if key in settings}


def _member(settings: Settings, where: str, others: list[str]) -> MemberConfig:
    name = settings.get("family")
    if not isinstance(name, str) or name not in FAMILIES:
        advice = suggest(str(name), [*FAMILIES, *([FUSION] if others else [])])
        raise SmallvoxError(
            f"{where}: {f'unknown family {name}' if name else 'family is missing'}; {advice}"
        )
    known = [*keys_of(Common), *keys_of(family(name).config), *others]
    for key in settings.keys() - set(known):
        raise SmallvoxError(f"{where}: unknown key {key}; {suggest(key, known)}")
    common = build(Common, _take(settings, Common), where)
    return MemberConfig(**vars(common), model=build(family(name).config, settings, where))


def parse_config(settings: Settings, where: str) -> ModelConfig:
    settings = dict(settings)
    options = vars(build(Options, _take(settings, Options), where))
    others = [*keys_of(Options), *SECTIONS]
    if settings.get("family") != FUSION:
        return ModelConfig(**options, members=(_member(settings, where, others),))
    for key in settings.keys() - {"family", "members"}:
        raise SmallvoxError(f"{where}: unknown key {key}; {suggest(key, ['members', *others])}")
    members = settings.get("members")
    if not isinstance(members, list) or not 0 < len(members) <= MAX_MEMBERS:
        raise SmallvoxError(f"{where}: members must be a list of 1 to {MAX_MEMBERS} models")
    places = [f"{where}: member {number + 1}" for number in range(len(members))]
    parsed = (
        _member(section(m, place), place, []) for m, place in zip(members, places, strict=True)
    )
    return ModelConfig(**options, members=tuple(parsed))


def read_settings(path: Path, task: str) -> Settings:
    """A task's section is laid over the rest. Every task's form is checked."""
    words = read_yaml(path)
    sections = {name: section(words.pop(name, {}), f"{path}: {name}") for name in SECTIONS}
    parse_config(words, str(path))
    for name, own in sections.items():
        parse_config(merge(words, own), f"{path}: {name}")
    return merge(words, sections.get(task, {}))


def read_config(path: Path, task: str, changes: Settings | None = None) -> ModelConfig:
    return config_for(merge(read_settings(path, task), changes or {}), task, str(path))


def config_for(settings: Settings, task: str, where: str) -> ModelConfig:
    config = parse_config(settings, where)
    for member in config.members if task == "connected" else ():
        frame_family(member.family)  # refuses one that scores whole utterances only
    if task == "speaker" and any(member.family == "templates" for member in config.members):
        raise SmallvoxError(f"{where}: tells words apart, whoever says them; for voices, use best")
    if config.by_speaker and task in ("speaker", "keyword"):
        raise SmallvoxError(f"{where}: `cmvn: speaker` needs to know who speaks; use `cmvn: mean`")
    if config.cohort and (task != "speaker" or config.cohort < LEAST_COHORT):
        raise SmallvoxError(f"{where}: cohort is for --task speaker, and is 0 or {LEAST_COHORT} up")
    if task == "keyword" and not any(member.family == "templates" for member in config.members):
        raise SmallvoxError(
            f"{where}: has no templates to spot keywords by; use pretrained or best"
        )
    return config
