"""The named pipelines."""

from faceplug import Pipeline, Recipe
from faceplug_plugins.extractors.dwt import Dwt
from faceplug_plugins.lbp import LbpCodes
from faceplug_plugins.papers import PLICHOSKI
from faceplug_plugins.preprocessors.gamma import Gamma
from faceplug_plugins.preprocessors.log_edges import LogEdges
from faceplug_plugins.preprocessors.resize import Resize
from faceplug_plugins.preprocessors.wbin import Wbin
from faceplug_plugins.verifiers.knn import Knn

plichoski = Recipe(
    name="plichoski",
    summary="Wavelet normalisation, gamma and edges, then LBP codes and the nearest neighbour.",
    citation=PLICHOSKI,
    pipeline=Pipeline(
        # Half of Yale B's 168x192, as a size, so that any images come out alike.
        preprocessors=[Resize(width=84, height=96), Wbin(), Gamma(), LogEdges()],
        extractors=[Dwt(), LbpCodes()],
        verifier=Knn(),
    ),
)

RECIPES = [plichoski]
