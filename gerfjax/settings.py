"""Everything that decides a run, in one place: the flags, config files and Python all fill it."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gerfjax.core.errors import GerfjaxError, require, unknown
from gerfjax.core.options import split

DEFAULT_SIZE = (128, 88)
DEFAULT_FPS = 25.0
OUTSIDE = ("model", "embeddings", "scores")  # what is judged beside the methods


def _field(default: Any, text: str) -> Any:
    return dataclasses.field(default=default, metadata={"help": text})


@dataclasses.dataclass(frozen=True)
class Settings:
    """A field for each flag, with its default and its help."""

    data: Any = _field(None, "A folder, an archive or a .csv manifest; repeat it to combine.")
    dataset: str | None = _field(None, "A dataset's name; leave it out for data of your own.")
    data_dir: str | None = _field(None, "Where prepared datasets lie (~/tensorflow_datasets).")
    pattern: str | None = _field(None, "A regular expression for paths, with (?P<subject>…).")
    images: str | None = _field(
        None, "What each image is, if the layout leaves doubt: frames or geis."
    )
    segmenter: Any = _field(None, "What finds the walker in video, with any options (background).")
    fps: float | None = _field(None, "Frames a second of image folders (the dataset's, or 25).")
    subjects: int = _field(60, "How many synthetic subjects.")
    bvh: str | None = _field(None, "Motion capture for synthetic walkers: a file, folder or zip.")
    size: tuple[int, int] | None = _field(
        None, "Rows x columns of images (128x88, or as prepared)."
    )
    protocol: Any = _field(None, "Who trains, enrols and probes (the dataset's first).")
    split: Any = _field(None, "A JSON file with the lists TRAIN_SET and TEST_SET.")
    folds: int | str | None = _field(
        None, "Test every subject, in so many folds; or all, one by one."
    )
    repeats: int = _field(1, "How many random splits, or rounds of folds, to pool.")
    view: str | None = _field(None, "The one camera view to use.")
    methods: Mapping[str, Any] = _field("gei,best", "Named methods or recipes, comma-separated.")
    model: Mapping[str, Any] = _field(None, "A saved model to judge; repeat it for several.")
    embeddings: Mapping[str, Any] = _field(None, "An .npz of embeddings from elsewhere, likewise.")
    distance: str | None = _field(
        None, "The metric for those: euclidean, cosine, parts or any other."
    )
    scores: Mapping[str, Any] = _field(None, "An .npz of distances from elsewhere, likewise.")
    set: Mapping[str, Any] = _field(None, "plugin.option=value; repeat it, or put commas between.")
    plugins: tuple[str, ...] = _field(None, "Python files or modules that register plugins.")
    tune: bool = _field(False, "Search each plugin's grid on held-out training subjects.")
    sweep: Mapping[str, Any] = _field(None, "plugin.option=a,b,c to choose among in the same way.")
    seed: int = _field(0, "Seeds fitting and synthetic data.")
    out: str | None = _field(None, "Where to write the results.")
    pictures: bool = _field(True, "Show pictures of people in the report; --nopictures does not.")
    pdf: bool = _field(False, "Write the plots as PDF as well as SVG.")
    keep_models: bool = _field(False, "Save each fitted model under models/.")
    all_scores: bool = _field(False, "Save score matrices past 25 million scores too.")

    @classmethod
    def of(cls, **values: Any) -> "Settings":
        """Checks the names, and brings text from a flag or a file to each field's type."""
        known = [field.name for field in dataclasses.fields(cls)]
        for name in values.keys() - known:
            raise unknown("setting", name, known)
        given = {name: value for name, value in values.items() if value is not None}
        for name, value in given.items():
            try:
                given[name] = _CONVERT.get(name, str)(value)
            except GerfjaxError:
                raise
            except (TypeError, ValueError, AttributeError):
                raise GerfjaxError(f"{name} cannot be {value!r}. {help_of(name)}") from None
        defaults: dict[str, Any] = {"set": {}, "plugins": (), "methods": _methods(cls.methods)}
        defaults |= {name: {} for name in ("sweep", *OUTSIDE)}
        if any(given.get(name) for name in OUTSIDE):
            defaults["methods"] = {}
        settings = cls(**defaults | given)
        require(1 <= settings.repeats <= 1000, "repeats must be from 1 to 1000.")
        require(0 <= settings.seed < 2**32, "The seed must be from 0 to 4294967295.")
        require(2 <= settings.subjects <= 10**6, "subjects must be from 2 to a million.")
        require(settings.fps is None or 1 <= settings.fps <= 1000, "fps must be from 1 to 1000.")
        return settings

    @property
    def frame_rate(self) -> float:
        """Of frames that do not give their own."""
        return self.fps or DEFAULT_FPS

    @property
    def paths(self) -> list[str | Path]:
        """Those that `data` gives. None, if it is records."""
        given = self.data if isinstance(self.data, list | tuple) else [self.data]
        return [*given] if all(isinstance(one, str | Path) for one in given) else []

    def as_json(self) -> dict[str, Any]:
        """With absolute paths, so that the run repeats from anywhere."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        for name in ("data_dir", "bvh", "out"):
            values[name] = _absolute(values[name])
        values["split"] = _absolute(self.split) or self.split
        paths = [*map(_absolute, self.paths)]
        values["data"] = paths[0] if len(paths) == 1 else paths or None
        for name in OUTSIDE:
            values[name] = {key: _absolute(source) for key, source in values[name].items()}
        files = {name: str(Path(name).resolve()) for name in self.plugins if name.endswith(".py")}
        recipes = {name: str(method) for name, method in self.methods.items()}
        values["methods"] = list(recipes) if [*recipes] == [*recipes.values()] else recipes
        is_text = isinstance(self.segmenter, str | None)
        values["segmenter"] = self.segmenter if is_text else repr(self.segmenter)
        return values | {"plugins": [files.get(name, name) for name in self.plugins]}


def _absolute(path: Any) -> str | None:
    return str(Path(path).expanduser().resolve()) if isinstance(path, str | Path) else None


def help_of(name: str) -> str:
    """What --help says of a setting."""
    return Settings.__dataclass_fields__[name].metadata["help"]


def _items(value: Any) -> tuple[str, ...]:
    pieces = str(value).split(",") if isinstance(value, str | Path) else map(str, value)
    return tuple(piece.strip() for piece in pieces if piece.strip())


def _images(value: str) -> str:
    if (kind := value.strip().lower()) not in ("frames", "geis"):
        raise unknown("value of images", value, ("frames", "geis"))
    return kind


def _options(value: Any) -> dict[str, Any]:
    if hasattr(value, "keys"):
        return dict(value)
    texts = [value] if isinstance(value, str) else value
    pairs = [pair.split("=", 1) for text in texts for pair in split(text, ",") if pair.strip()]
    return {key.strip(): text for key, text in pairs}


def _methods(value: Any) -> dict[str, Any]:
    """Recipes or `Method` objects, by the names that results give them."""
    if hasattr(value, "keys"):
        return dict(value)
    if isinstance(value, str):
        value = split(value, ",")
    items = [value] if hasattr(value, "chains") else value
    names = (item.strip() if isinstance(item, str) else item.brief for item in items)
    return {name: item for name, item in zip(names, items, strict=True) if name}


def _sources(value: Any) -> dict[str, Any]:
    """Files or objects, by the names that results give them: for a file, its stem."""
    if isinstance(value, Mapping) and not {"subjects", "probe_subjects"} & value.keys():
        return dict(value)
    named: dict[str, Any] = {}
    for source in value if isinstance(value, list | tuple) else [value]:
        path = Path(source) if isinstance(source, str | Path) else Path("outside")
        name = path.stem if path.stem not in named else "/".join(path.with_suffix("").parts[-3:])
        require(name not in named, f"{name} is given twice. Give each file once.")
        named[name] = source
    return named


def _grid(value: Any) -> dict[str, tuple[Any, ...]]:
    """Each ``plugin.option`` with the values to try."""
    if isinstance(value, Mapping):
        return {key: tuple(split(v, ",") if isinstance(v, str) else v) for key, v in value.items()}
    grid: dict[str, tuple[Any, ...]] = {}
    for piece in split(value if isinstance(value, str) else ",".join(value), ","):
        if named := re.fullmatch(r"\s*([\w.]+)\s*=(.*)", piece):
            grid[named[1]], piece = grid.pop(named[1], ()), named[2]
        require(grid, f"Write the sweep as plugin.option=a,b,c, not '{piece}'.")
        grid[next(reversed(grid))] += (piece.strip(),) * bool(piece.strip())
    return grid


def _folds(value: Any) -> int | str:
    if (text := str(value).strip().lower()) != "all":
        require(int(text) > 1, "folds must be 2 or more, or all.")
    return text if text == "all" else int(text)


def _split(value: Any) -> Any:
    """A file's path, or what such a file holds, from a pair of lists too."""
    if isinstance(value, str | Path | Mapping):
        return value if isinstance(value, Mapping) else str(value)
    train, test = ([*map(str, names)] for names in value)
    return {"TRAIN_SET": train, "TEST_SET": test}


def _size(value: Any) -> tuple[int, int]:
    rows, columns = map(int, re.split(r"[x×,]", value.lower()) if isinstance(value, str) else value)
    require(16 <= rows <= 512 and 16 <= columns <= 512, "Each side of size must be from 16 to 512.")
    return rows, columns


def _truth(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError(value)
    return value


_CONVERT: dict[str, Any] = {
    **dict.fromkeys(("data", "segmenter"), lambda value: value),
    **dict.fromkeys(OUTSIDE, _sources),
    "protocol": lambda value: value if hasattr(value, "probe_sets") else str(value),
    "split": _split,
    "folds": _folds,
    "sweep": _grid,
    "images": _images,
    "fps": float,
    "size": _size,
    "set": _options,
    **dict.fromkeys(("subjects", "seed", "repeats"), int),
    "methods": _methods,
    "plugins": _items,
    **dict.fromkeys(("tune", "pictures", "pdf", "all_scores", "keep_models"), _truth),
}
