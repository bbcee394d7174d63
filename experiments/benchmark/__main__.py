"""The benchmark binary. It prints Markdown tables."""

from pathlib import Path

from experiments.benchmark import commands, data, kernels, scale, training
from experiments.benchmark.methods import from_python, from_the_command_line
from experiments.configs.casia_c import quick_methods
from gerfjax.cli.command import Command
from gerfjax.core.errors import unknown


def run(parts: str, methods: str | None, sizes: str, scratch: str, **flags: str | None) -> None:
    """Times gerfjax beside its peers. Those parts that are not the default run if named.

    They are views, hour, scale, gallery, accelerator, and training, which needs PyTorch.
    """
    (folder := Path(scratch).resolve()).mkdir(parents=True, exist_ok=True)
    chosen, wanted = methods.split(",") if methods else None, sizes.split(",")
    usual = quick_methods()
    suites = {
        "kernels": lambda: kernels.all_kernels(
            folder, Path(flags["data"]) if flags["data"] else None
        ),
        "python": lambda: from_python(folder, chosen or usual, wanted),
        "cli": lambda: from_the_command_line(folder, chosen or usual, wanted),
        "commands": lambda: commands.every_command(folder, wanted),
        "query": lambda: commands.queries(folder),
        "video": lambda: commands.video(folder, [10, 100]),
        "views": lambda: commands.across_views(folder, flags["views"]),
        "hour": lambda: commands.video(folder, [3600]),
        "scale": lambda: scale.large_populations(folder, chosen or ["best", "sd_gerf"]),
        "gallery": lambda: scale.large_gallery(folder),
        "training": training.beside_pytorch,
        "accelerator": lambda: scale.accelerator(folder),
    }
    for what, names, known in (("part", parts.split(","), suites), ("size", wanted, data.SIZES)):
        for name in set(names) - set(known):
            raise unknown(what, name, known)
    for part in parts.split(","):
        suites[part]()


COMMAND = Command(
    "python -m experiments.benchmark [--parts=A,B] [--data=DIR]",
    run,
    (),
    {
        "parts": ("kernels,python,cli,commands,query,video", "What to time."),
        "methods": (str, "Which methods; by default, all."),
        "sizes": ("small,usual,large", "12, 124 and 1,240 subjects of ten walks."),
        "data": (str, "A folder with the CASIA archives, for the kernels on real data."),
        "views": (str, "CASIA-B with all its views, for the part of that name."),
        "scratch": ("runs/benchmark", "Where to keep the synthetic inputs; up to 25 GB."),
    },
)

if __name__ == "__main__":
    COMMAND.main()
