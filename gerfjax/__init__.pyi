from .bench.explanation import explain as explain
from .bench.export import export as export
from .bench.extraction import extract as extract
from .bench.reporting import load_results as load_results, report as report
from .bench.run import evaluate as evaluate
from .core.errors import GerfjaxError as GerfjaxError, UnusableWalkError as UnusableWalkError
from .core.method import Method as Method, chain as chain, fuse as fuse
from .core.plugins import (
    Channels as Channels,
    Feature as Feature,
    Metric as Metric,
    Segmenter as Segmenter,
    Transform as Transform,
)
from .core.recipe import parse_method as parse_method
from .core.registry import (
    register_dataset as register_dataset,
    register_feature as register_feature,
    register_method as register_method,
    register_metric as register_metric,
    register_segmenter as register_segmenter,
    register_transform as register_transform,
)
from .core.table import Frames as Frames, Table as Table
from .core.walk import Clip as Clip, Walk as Walk
from .data.builder import prepare as prepare
from .data.dataset import Dataset as Dataset
from .evaluation.inspection import inspect as inspect
from .evaluation.rates import det_curve as det_curve
from .evaluation.results import Results as Results
from .features.energy import gait_energy as gait_energy
from .features.two_point import two_point_gait as two_point_gait
from .pipeline.fitting import fit_model as fit_model
from .pipeline.model import Model as Model
from .preprocessing.alignment import align as align
from .preprocessing.boxes import walk_from_boxes as walk_from_boxes
from .protocols.protocol import ProbeSet as ProbeSet, Protocol as Protocol, Select as Select
from .reading.layout import Layout as Layout
from .reading.records import from_arrays as from_arrays
from .recognition.cohort import Cohort as Cohort
from .recognition.decisions import verify as verify
from .recognition.enrolment import enroll_all as enroll_all
from .recognition.gallery import Gallery as Gallery
from .recognition.model_file import load_model as load_model, save_model as save_model
from .recognition.recogniser import Recogniser as Recogniser, read_walk as read_walk
from .recognition.training import default_recogniser as default_recogniser, fit as fit
from .synthetic.film import write_video as write_video
from .synthetic.people import synthetic_walk as synthetic_walk
from .training.batches import Batches as Batches
from .training.network import Network as Network
from .transforms.gerf import respond as respond

__version__: str
