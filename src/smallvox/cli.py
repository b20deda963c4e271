"""Recognise words or voices with a trained model, or lay out a recipe to train one."""

import argparse
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from smallvox import __version__, step
from smallvox.data.batch import Array
from smallvox.data.microphone import microphone
from smallvox.data.stream import read_stream
from smallvox.data.tables import ctm_field, ctm_line, tsv_cell
from smallvox.errors import SmallvoxError
from smallvox.recognizer import Recognizer, Result, Word
from smallvox.system import store
from smallvox.system.calibration import DEFAULT_SENSITIVITY

ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})


def add_device_option(parser: step.Parser) -> None:
    parser.add_argument("--device", help="the microphone's number or name (default: the system's)")


def add_audio_options(parser: step.Parser, stream_help: str) -> None:
    parser.path("model", "a model directory, such as exp/best")
    parser.add_argument("files", nargs="*", metavar="FILE", help="audio files, or folders of them")
    parser.add_argument(
        "--sensitivity",
        type=step.sensitivity,
        default=DEFAULT_SENSITIVITY,
        metavar="S",
        help="from 0 to 1 (default: 0.5); each 0.1 more lets in about twice as many unknown words",
    )
    parser.add_argument(
        "--top", type=step.positive, metavar="N", help="add the N best labels and scores"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object a line")
    form.add_argument("--ctm", action="store_true", help="print each word, with its times, as CTM")
    live = parser.add_mutually_exclusive_group()
    live.add_argument("--stream", action="store_true", help=stream_help)
    live.add_argument("--mic", action="store_true", help="listen to the microphone, until Ctrl-C")
    add_device_option(parser)
    parser.add_argument(
        "--rate", type=step.positive, help="of the stream, in Hz (default: the model's)"
    )


def parsers() -> tuple[step.Parser, dict[str, step.Parser]]:
    """The parser of the whole command, and those of the commands that listen."""
    top = step.Parser(__doc__, prog="smallvox")
    top.add_argument("--version", action="version", version=f"smallvox {__version__}")
    commands = top.add_subparsers(dest="command", required=True)
    init = commands.add_parser("init", help="lay out run.sh, conf/ and steps/ to run and edit")
    init.path("directory", "a new or empty directory")
    info = commands.add_parser("info", help="describe a model")
    info.path("model", "a model directory, such as exp/best")
    enroll = commands.add_parser(
        "enroll", help="add a word or a voice, or more of one, to a copy of a model"
    )
    enroll.path("model", "a model directory, such as exp/pretrained")
    enroll.add_argument("label", metavar="LABEL", help="a new one, or one that the model knows")
    enroll.add_argument("files", nargs="+", metavar="FILE", help="a take each, or folders of them")
    enroll.path("--out", "the directory of the new model", metavar="NEW_MODEL", required=True)
    export = commands.add_parser("export", help="write a portable model as one ONNX file")
    export.path("model", "a model directory, such as exp/portable")
    export.path("file", "the file to write, such as words.onnx")
    record = commands.add_parser("record", help="prompt for takes, and save them for --corpus")
    record.path("directory", "gets a folder for each label; nothing in it is overwritten")
    record.add_argument("labels", nargs="+", metavar="LABEL", help="the words, or the people")
    record.add_argument("--takes", type=step.positive, default=5, help="of each (default: 5)")
    record.add_argument(
        "--seconds", type=step.positive, help="of each take (default: until a pause)"
    )
    add_device_option(record)

    recognize = commands.add_parser(
        "recognize", help="print a line of path, label and confidence a file"
    )
    add_audio_options(
        recognize, "as --split, on WAV or raw mono 16-bit samples from standard input"
    )
    recognize.flag("--closed-set", "always choose a label, where the answer would be <unk>")
    recognize.grammar()
    recognize.flag("--split", "find each word between pauses: path, start, end, label, confidence")
    recognize.add_argument(
        "--min-pause",
        type=step.seconds,
        metavar="SECONDS",
        help="the shortest pause between words (default: 0.25), or between strings (0.7)",
    )
    spot = commands.add_parser(
        "spot", help="print path, start, end, label and confidence of each keyword"
    )
    add_audio_options(spot, "listen to WAV or raw mono 16-bit samples from standard input")
    spot.set_defaults(grammar=None)
    return top, {"recognize": recognize, "spot": spot}


def ctm_ids(paths: Iterable[str]) -> dict[str, str]:
    """Each file's stem. Files that share one get the folders that tell them apart, as in yes-1."""
    namesakes: dict[str, list[str]] = {}
    for path in dict.fromkeys(paths):
        namesakes.setdefault(ctm_field(Path(path).stem), []).append(path)
    ids = {group[0]: stem for stem, group in namesakes.items() if len(group) == 1}
    taken = set(ids.values())
    for stem, group in namesakes.items():
        if len(group) == 1:
            continue
        folders = [Path(os.path.abspath(path)).parent for path in group]
        common = os.path.commonpath(folders)
        for path, folder in zip(group, folders, strict=True):
            name = ctm_field("-".join([*folder.relative_to(common).parts, stem]))
            numbered = (f"{name}-{number}" for number in count(2))
            ids[path] = next(free for free in chain([name], numbered) if free not in taken)
            taken.add(ids[path])
    return ids


def as_json(result: Result, top: int | None) -> dict[str, object]:
    times = {"start": result.start, "end": result.end} if isinstance(result, Word) else {}
    scores = dict(list(result.scores.items())[:top])
    words = {"words": [as_json(word, top) for word in result.words]} if result.words else {}
    return {
        **times,
        "label": result.label,
        "confidence": result.confidence,
        "scores": scores,
        **words,
    }


def lines(path: str, result: Result, args: argparse.Namespace) -> list[str]:
    """With --ctm, `path` is the file's id."""
    if args.json:
        return [json.dumps({"path": path, **as_json(result, args.top)}, ensure_ascii=False)]
    if args.ctm:
        words = result.words or ((result,) if isinstance(result, Word) else ())
        return [ctm_line(path, w.label, w.start, w.end, w.confidence) for w in words]
    times = [f"{result.start:.2f}", f"{result.end:.2f}"] if isinstance(result, Word) else []
    cells = [path.translate(ESCAPES), *times, result.label, f"{result.confidence:.3f}"]
    for label, score in list(result.scores.items())[: args.top or 0]:
        cells += [label, f"{score:.3f}"]
    return ["\t".join(map(tsv_cell, cells))]


@contextmanager
def live_audio(args: argparse.Namespace, rate: int) -> Iterator[tuple[Iterator[Array], int]]:
    if args.stream:
        yield read_stream(sys.stdin.buffer, args.rate or rate)
        return
    with microphone(args.device) as audio:
        print("Listening. Ctrl-C ends it.", file=sys.stderr)
        yield audio


def answers(
    model: Recognizer, args: argparse.Namespace
) -> Iterator[tuple[str, Result | SmallvoxError]]:
    spotting = args.command == "spot"
    options = {} if spotting else {"closed_set": args.closed_set, "min_pause": args.min_pause}
    if args.stream or args.mic:
        with live_audio(args, model.sample_rate) as (chunks, rate):
            words = model.spot(chunks, rate) if spotting else model.stream(chunks, rate, **options)
            yield from (("-", word) for word in words)
        return
    paths: list[str] = []
    for name in args.files:
        try:
            paths += audio_in(name)
        except SmallvoxError as error:
            yield name, error
    ids = ctm_ids(paths) if args.ctm else {}
    if not (spotting or args.split or (args.ctm and model.system.task != "connected")):
        results = model.recognize_many(paths, closed_set=args.closed_set)
        yield from zip((ids.get(path, path) for path in paths), results, strict=True)
        return
    for path in paths:
        try:
            words = model.spot(path) if spotting else model.split(path, **options)
            yield from ((ids.get(path, path), word) for word in words)
        except SmallvoxError as error:
            yield path, error


def audio_in(name: str) -> list[str]:
    """A folder stands for the audio below it."""
    if not os.path.isdir(name):
        return [name]
    from smallvox.data.folder import find_audio

    return [os.path.join(name, file) for file in find_audio(Path(name))]


def recognize(args: argparse.Namespace) -> int:
    if bool(args.files) == (args.stream or args.mic):
        raise SmallvoxError("name some audio files, or else use --stream or --mic")
    if args.device and not args.mic:
        raise SmallvoxError("--device goes with --mic")
    if args.rate and not args.stream:
        raise SmallvoxError("--rate goes with --stream; files carry their own rate")
    model = Recognizer.load(args.model, grammar=args.grammar, sensitivity=args.sensitivity)
    status = 0
    if args.command == "spot":
        from smallvox.system.spotting import require_keywords

        require_keywords(model.system)  # once, and not for each file
    for path, answer in answers(model, args):
        if isinstance(answer, SmallvoxError):
            print(f"error: {answer}", file=sys.stderr)
            status = 1
        else:
            for line in lines(path, answer, args):
                print(line, flush=not args.files)
    return status


def enroll(args: argparse.Namespace) -> None:
    store.require_no_model(args.out)
    old = Recognizer.load(args.model)
    paths = [path for name in args.files for path in audio_in(name)]
    new = old.enroll(args.label, paths)
    new.save(args.out)
    noun = "voice" if new.system.task == "speaker" else "word"
    what = f"a new {noun}" if len(new.labels) > len(old.labels) else "which it knew"
    takes = f"{len(paths)} take{'s' * (len(paths) > 1)}"
    print(f"{args.out}: {len(new.labels)} {noun}s, with {takes} of {args.label}, {what}")


def export(args: argparse.Namespace) -> None:
    if args.file.suffix.lower() != ".onnx":  # so that a slip can't replace a recording
        raise SmallvoxError(f"{args.file}: give the file a name that ends with .onnx")
    system = store.load(args.model).system
    from smallvox.export import model

    model.export(system, args.file)
    size, rate = args.file.stat().st_size / 1000, system.front_end.source.rate
    print(f"{args.file}: {len(system.labels)} labels, for audio at {rate} Hz, in {size:,.0f} kB")


def main() -> int:
    (top, listening), words = parsers(), sys.argv[1:]
    if words and words[0] in listening:  # options may stand between the model and the files
        command = argparse.Namespace(command=words[0])
        args = listening[words[0]].parse_intermixed_args(words[1:], command)
        try:
            return recognize(args)
        except KeyboardInterrupt:
            if args.mic:  # the usual way to stop listening
                return 0
            raise
    args = top.parse_args(words)
    if args.command == "init":
        from smallvox.scaffold import lay_out

        lay_out(args.directory)
        print(f"Laid out a recipe in {args.directory}. Try it with: {args.directory / 'run.sh'}")
    elif args.command == "enroll":
        enroll(args)
    elif args.command == "export":
        export(args)
    elif args.command == "record":
        from smallvox.record import record

        record(args.directory, args.labels, args.takes, args.seconds, args.device)
    else:
        from smallvox.evaluation.describe import describe

        print(describe(store.load(args.model)))
    return 0
