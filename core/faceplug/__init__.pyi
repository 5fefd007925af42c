from .components import FeatureExtractor, Preprocessor, Protocol, State, Verifier
from .data import Array, Dataset, Sample, Split
from .errors import AcquisitionError, FaceplugError, note
from .evaluation.comparison import Comparison, compare
from .evaluation.evaluate import evaluate, run_experiment
from .evaluation.experiment import Experiment
from .evaluation.export import export_lists
from .evaluation.fusion import fuse
from .evaluation.measurement import measure_scores
from .evaluation.metrics import measure
from .evaluation.reproduction import reproduce
from .evaluation.result import Result
from .evaluation.runner import Runner
from .evaluation.search import tune
from .gallery import Decision, Gallery, Identification
from .hookspecs import hookimpl
from .io.demo import write_demo
from .io.images import read_image
from .io.score_files import read_pair, read_scores, write_scores
from .io.scores import Scores
from .parallel import parallel_map
from .parameters import param
from .pipeline import Pipeline
from .recipes import Recipe, Study, StudyTable
from .registry import Registry
from .report.figures import save_figure
from .report.page import report_html, save_report
from .report.plots import plot, save_plot
from .report.preview import preview

__all__ = [
    "AcquisitionError",
    "Array",
    "Comparison",
    "Dataset",
    "Decision",
    "Experiment",
    "FaceplugError",
    "FeatureExtractor",
    "Gallery",
    "Identification",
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
    "export_lists",
    "fuse",
    "hookimpl",
    "measure",
    "measure_scores",
    "note",
    "parallel_map",
    "param",
    "plot",
    "preview",
    "read_image",
    "read_pair",
    "read_scores",
    "report_html",
    "reproduce",
    "run_experiment",
    "save_figure",
    "save_plot",
    "save_report",
    "tune",
    "write_demo",
    "write_scores",
]
