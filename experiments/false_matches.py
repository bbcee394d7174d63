"""Whether a saved model's false-match rates hold on people that it never saw."""

import numpy as np

import gerfjax
from gerfjax.cli.command import Command


def measured_rates(data: str, method: str) -> dict[float, tuple[float, float]]:
    """False-match and false non-match rates on CASIA-B 075–124, for each rate asked for."""
    model = gerfjax.fit(
        data, dataset="casia_b", protocol="lt", view="090", method=method, fmr=0.001
    )
    assert model.calibration
    (feature,) = model.model.method.features
    found = gerfjax.extract(data, dataset="casia_b", view="090", feature=str(feature))
    rows = np.flatnonzero(found["subjects"] >= "075")
    templates, subjects = found["templates"][rows], found["subjects"][rows]
    distances = model.model.distances(templates, templates)
    same = subjects[:, None] == subjects
    genuine = distances[same & ~np.eye(len(rows), dtype=bool)]
    thresholds = {rate: model.calibration.threshold(rate) for rate in (0.01, 0.001)}
    return {
        rate: (np.mean(distances[~same] < t), np.mean(genuine >= t))
        for rate, t in thresholds.items()
    }


def run(data: str, methods: str) -> None:
    """Fits on CASIA-B 001–074, and compares every pair of walks of 075–124."""
    for method in methods.split(","):
        for asked, (matches, misses) in measured_rates(data, method).items():
            print(
                f"{method}: asked {asked:.1%}, got {matches:.3%}, "
                f"missing {misses:.1%} of true pairs"
            )


COMMAND = Command(
    "python -m experiments.false_matches --data=PATH",
    run,
    (),
    {
        "data": (".", "CASIA-B."),
        "methods": ("best,gabor_sd_gerf,gei_lda", "Methods of one feature each."),
    },
)

if __name__ == "__main__":
    COMMAND.main()
