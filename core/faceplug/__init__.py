"""A plugin framework for face verification and identification under changing light."""

from faceplug.components import FeatureExtractor, Preprocessor, Protocol, State, Verifier
from faceplug.data import Array, Dataset, Sample, Split
from faceplug.errors import AcquisitionError, FaceplugError, note
from faceplug.evaluation.comparison import Comparison, compare
from faceplug.evaluation.evaluate import evaluate, run_experiment
from faceplug.evaluation.experiment import Experiment
from faceplug.evaluation.fusion import fuse
from faceplug.evaluation.metrics import measure
from faceplug.evaluation.reproduction import reproduce
from faceplug.evaluation.result import Result
from faceplug.evaluation.runner import Runner
from faceplug.evaluation.search import tune
from faceplug.hookspecs import hookimpl
from faceplug.io.scores import Scores
from faceplug.parallel import parallel_map
from faceplug.parameters import param
from faceplug.pipeline import Pipeline
from faceplug.recipes import Recipe, Study, StudyTable
from faceplug.registry import Registry

__all__ = [
    "AcquisitionError",
    "Array",
    "Comparison",
    "Dataset",
    "Experiment",
    "FaceplugError",
    "FeatureExtractor",
    "Pipeline",
    "Preprocessor",
    "Protocol",
    "Recipe",
    "Registry",
    "Result",
    "Runner",
    "Sample",
    "Scores",
    "Split",
    "State",
    "Study",
    "StudyTable",
    "Verifier",
    "compare",
    "evaluate",
    "fuse",
    "hookimpl",
    "measure",
    "note",
    "parallel_map",
    "param",
    "reproduce",
    "run_experiment",
    "tune",
]
