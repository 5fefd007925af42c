"""The recipe of Ahonen et al."""

from faceplug import Pipeline, Recipe
from faceplug_plugins.extractors.lbp_histogram import AHONEN, LbpHistogram
from faceplug_plugins.preprocessors.resize import Resize
from faceplug_plugins.verifiers.knn import Knn

lbph = Recipe(
    name="lbph",
    summary="Histograms of local binary patterns on a grid, and the nearest by chi-square.",
    citation=AHONEN,
    pipeline=Pipeline(
        preprocessors=[Resize(width=130, height=150)],  # the size in the paper
        extractors=[LbpHistogram()],
        verifier=Knn(metric="chi-square"),
    ),
)
