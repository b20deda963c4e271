"""Progress bars."""

import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec


def progress_bar(name: str) -> Callable[[int, int], None]:
    """A function to call with (done, total). It draws on a terminal, and never in a log."""
    if not (sys.stderr.isatty() and find_spec("tqdm")):
        return lambda done, total: None
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would be running when workers fork
    bar = tqdm(desc=name, leave=False)

    def show(done: int, total: int) -> None:
        bar.total = total
        bar.update(done - bar.n) if done else bar.refresh()
        if done == total:
            bar.close()

    return show


def progress[T](items: Iterable[T], total: int, name: str) -> Iterator[T]:
    show = progress_bar(name)
    show(0, total)
    for done, item in enumerate(items, 1):
        show(done, total)
        yield item
