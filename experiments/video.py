"""Segmentation and recognition on real video: Weizmann's masks, and the KTH walkers."""

import functools
import logging
import re
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import gerfjax
from gerfjax.cli.command import Command
from gerfjax.core import parallel
from gerfjax.core.progress import track
from gerfjax.core.recipe import parse_method
from gerfjax.core.step import Step
from gerfjax.features.two_point import FLOWS
from gerfjax.preprocessing.passes import video_walk
from gerfjax.preprocessing.segmentation import segmented_frames
from gerfjax.reading.images import decode
from gerfjax.reading.masks import one_channel
from gerfjax.reading.video import open_video

SCENES = ("d1", "d3", "d4")
TPG_METHODS = ("tpg", "tpg_metric", "tpg_gei", "tpg_gei_lda", "tpg_whitened")
DEVELOPMENT = 5  # the first people, whose clips the segmentation was designed on


def overlap(archive: Path, segmenter: str = "background") -> float:
    with zipfile.ZipFile(archive) as files:
        truths = [
            one_channel(decode(files.read(name)).pictures[0]) > 0
            for name in sorted(files.namelist())
            if name.endswith(".png")
        ]
        video = open_video(files.read("ido_walk.avi"))._replace(segmenter=segmenter)
    masks = [frame.mask > 0 if frame else False for frame in segmented_frames(video)]
    return float(
        np.mean([(a & b).sum() / (a | b).sum() for a, b in zip(masks, truths, strict=True)])
    )


def passes_found(listing: Path, name: str, walk: gerfjax.Walk) -> list[bool]:
    """A listed pass is found if it holds at least half a second of the frames that were kept."""
    line = next(line for line in listing.read_text().splitlines() if line.startswith(name))
    spans = [(int(first), int(last)) for first, last in re.findall(r"(\d+)-(\d+)", line)]
    return [
        int(np.sum((first <= walk.numbers) & (walk.numbers <= last))) >= walk.fps / 2
        for first, last in spans
    ]


def read_clips(kth: Path, segmenter: str) -> dict[str, dict[str, gerfjax.Walk]]:
    paths = sorted(kth.glob("*.avi"))
    walks = parallel.ordered_map(
        lambda path: video_walk(open_video(path)._replace(segmenter=segmenter)),
        paths,
        parallel.cores(),
    )
    clips: dict[str, dict[str, gerfjax.Walk]] = {scene: {} for scene in SCENES}
    for path, walk in zip(paths, track(walks, "Clips", len(paths)), strict=True):
        person, _, scene, _ = path.stem.split("_")
        clips[scene][person] = walk
    return clips


def identify(model: gerfjax.Recogniser, clips: dict[str, dict[str, gerfjax.Walk]]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        gallery = gerfjax.Gallery(Path(folder) / "people.db", model)
        gallery.enroll_walks(clips["d1"].items())
        for scene in SCENES[1:]:
            answers = {person: gallery.identify(walk) for person, walk in clips[scene].items()}
            first = [answer.candidates[0].subject == person for person, answer in answers.items()]
            named = [
                answer.subject == person for person, answer in answers.items() if answer.subject
            ]
            strangers = []
            for person, walk in clips[scene].items():
                gallery.remove(person)
                strangers.append(gallery.identify(walk))
                gallery.enroll(person, clips["d1"][person])
            print(
                f"  {scene}: right person first {sum(first)}/{len(first)} (held-out people "
                f"{sum(first[DEVELOPMENT:])}/{len(first[DEVELOPMENT:])}); "
                f"named {sum(named)} rightly and "
                f"{named.count(False)} wrongly; left out and accepted "
                f"{sum(bool(s.subject) for s in strangers)}/{len(strangers)}, against a stated "
                f"{np.nanmean([s.threshold.false_accept or np.nan for s in strangers]):.0%}"
            )


def two_point_gait(casia: Path, clips: dict[str, dict[str, gerfjax.Walk]]) -> None:
    """CASIA-B has only masks, so training uses the same flow on those; for SimpleFlow, DIS."""
    geis = gerfjax.extract(casia, dataset="casia_b")
    rows = (geis["subjects"] <= "074") & (geis["subjects"] != "005")

    # A clip with no gait cycle gives no template, and counts as a miss.
    clips = {scene: {p: w for p, w in walks.items() if w.period} for scene, walks in clips.items()}
    enrolled, *walking = (np.array(list(clips[scene])) for scene in SCENES)

    @functools.lru_cache(maxsize=3)
    def trained_on(feature: str) -> np.ndarray:
        found = gerfjax.extract(casia, dataset="casia_b", feature=feature)
        return found["templates"][(found["subjects"] <= "074") & (found["subjects"] != "005")]

    @functools.cache
    def tested_on(feature: Step, scene: str) -> np.ndarray:
        return np.array(
            [*parallel.ordered_map(feature.plugin, clips[scene].values(), parallel.cores())]
        )

    for flow in FLOWS:
        # Blur and damping belong to Lucas–Kanade, so with another flow all methods share a feature.
        options = f":frames=grey:flow={flow}" + ":blur=3:damping=0.003" * (flow != "lucas_kanade")
        hits = []
        for name in TPG_METHODS:
            method = parse_method(name + options)
            training = {
                f.name: trained_on(
                    str(f).replace("frames=grey", "frames=masks").replace("simple_flow", "dis")
                )
                for f in method.features
            }
            model = gerfjax.fit_model(method, training, geis["subjects"][rows])
            gallery, *probes = (
                {f.name: tested_on(f, scene) for f in method.features} for scene in SCENES
            )
            nearest = [
                model.distances(probe, gallery, normalise=True).argmin(1) for probe in probes
            ]
            right = (np.sum(enrolled[at] == who) for at, who in zip(nearest, walking, strict=True))
            hits.append(f"{name} {'/'.join(map(str, right))}")
        print(f"  {flow}: {', '.join(hits)}", flush=True)


def run(data: str, tpg: bool, pose: str | None) -> None:
    """Needs kth/, weizmann-ido.zip and casia-b-64-side.zip in --data."""
    logging.getLogger("gerfjax").setLevel(logging.ERROR)  # each removal would say the same
    folder = Path(data)
    casia = folder / "casia-b-64-side.zip"
    model = gerfjax.fit(casia, dataset="casia_b", protocol="lt")
    learned = [f"pose:model={pose!r}:combine={one}" for one in (False, True) if pose]
    for segmenter in (*learned, "background"):
        print(segmenter)
        print(f"  Weizmann, mean IoU: {overlap(folder / 'weizmann-ido.zip', segmenter):.3f}")
        clips = read_clips(folder / "kth", segmenter)
        found = [
            hit
            for scene, walks in clips.items()
            for person, walk in walks.items()
            for hit in passes_found(
                folder / "kth" / "00sequences.txt", f"{person}_walking_{scene}", walk
            )
        ]
        print(f"  KTH passes found: {sum(found)}/{len(found)}")
        identify(model, clips)
    print("With the default model, which needs no training data")
    identify(gerfjax.default_recogniser(), clips)
    if tpg:
        print("Two-Point Gait on grey frames, right person first of ten, d3/d4")
        two_point_gait(casia, clips)


COMMAND = Command(
    "python -m experiments.video --data=DIR",
    run,
    (),
    {
        "data": (".", "The folder of the data."),
        "pose": (str, "The pose model's file, to try that segmenter too."),
        "tpg": (False, "Try Two-Point Gait with each flow too; takes minutes."),
    },
)

if __name__ == "__main__":
    COMMAND.main()
