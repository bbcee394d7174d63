"""CASIA-C: 153 subjects filmed at night in infrared, at three speeds and with a bag."""

from gerfjax.data.dataset import Dataset
from gerfjax.protocols.protocol import ProbeSet, Protocol, Select, numbered
from gerfjax.reading.layout import Layout
from gerfjax_datasets import casia_b

GALLERY = Select(("fn0[01]",))
PROBES = {"normal": "fn0[23]", "slow": "fs*", "fast": "fq*", "bag": "fb*"}
# Every third subject, not the first third, so that a copy with only the first few still works.
TRAIN = numbered(3, 153, step=3)

DATASET = Dataset(
    name="casia_c",
    summary="CASIA-C: 153 subjects at night, slow, fast and with a bag",
    protocols={
        "speed_bag": Protocol(
            "every third subject trains; gallery fn00 and fn01",
            {name: ProbeSet(Select((walks,)), GALLERY) for name, walks in PROBES.items()},
            TRAIN,
            tuple(subject for subject in numbered(1, 153) if subject not in TRAIN),
            caveat=(
                "This protocol is gerfjax's own. Subjects 001–030 are also its development data."
            ),
        )
    },
    layouts=(Layout(r"(?P<subject>\d{3})/(?P<walk>(?P<condition>f[nsqb])\d\d)"),),
    example="001/fn00/057.png",
    homepage=casia_b.DATASET.homepage,
    citation="""@inproceedings{tan2006efficient,
  author = {Tan, Daoliang and Huang, Kaiqi and Yu, Shiqi and Tan, Tieniu},
  title = {Efficient Night Gait Recognition Based on Template Matching},
  booktitle = {International Conference on Pattern Recognition},
  year = {2006}
}""",
    instructions=casia_b.DATASET.instructions.replace("DatasetB", "DatasetC"),
)
