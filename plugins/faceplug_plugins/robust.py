"""The default recipe."""

from faceplug import Pipeline, Recipe
from faceplug_plugins.preprocessors.local_contrast import LocalContrast
from faceplug_plugins.preprocessors.resize import Resize
from faceplug_plugins.verifiers.elastic import Elastic

robust = Recipe(
    name="robust",
    summary="Local contrast, then elastic matching of blocks. For hard light, with no training.",
    pipeline=Pipeline(
        preprocessors=[Resize(width=70, height=90), LocalContrast()],
        verifier=Elastic(),
        norm="auto",
    ),
)
