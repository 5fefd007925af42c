"""The papers' tables, with their published figures in percent."""

from faceplug import Pipeline, Study, StudyTable
from faceplug_plugins import recipes
from faceplug_plugins.extractors.pixels import Pixels
from faceplug_plugins.papers import PLICHOSKI
from faceplug_plugins.verifiers.knn import Knn

_PLICHOSKI_TABLE_3 = {  # by wavelet level and detail gain
    (1, 2): (95.61, 100, 100, 99.12, 100),
    (1, 3): (95.61, 100, 100, 99.56, 100),
    (1, 4): (95.61, 100, 100, 99.78, 100),
    (2, 2): (98.24, 100, 99.52, 99.56, 100),
    (2, 3): (98.68, 100, 100, 98.90, 100),
    (2, 4): (98.68, 100, 99.52, 99.12, 99.83),
    (3, 2): (94.73, 98.68, 83.01, 76.75, 88.81),
    (3, 3): (96.05, 99.34, 79.90, 75.21, 88.32),
    (3, 4): (95.61, 99.56, 77.99, 76.31, 97.33),
}
_SETTINGS = {
    f"Level {level}, scale {scale}": recipes.plichoski.pipeline.set(
        {"dwt.level": level, "wbin.scale": scale}
    )
    for level, scale in _PLICHOSKI_TABLE_3
}

plichoski = Study(
    name="plichoski",
    summary="Tables 3 and 4 of Plichoski et al., on Extended Yale B.",
    citation=PLICHOSKI,
    tables=[
        StudyTable(
            title="Table 3: leave-one-out within each subset",
            metric="rank1",
            rows={**_SETTINGS, "Raw": Pipeline(extractors=[Pixels()], verifier=Knn())},
            columns={f"S{n}": ("faceplug/yaleb-loo", f"S{n}") for n in range(1, 6)},
            published={
                **dict(zip(_SETTINGS, _PLICHOSKI_TABLE_3.values(), strict=True)),
                "Raw": (90.78, 97.14, 64.35, 36.62, 33.88),
            },
            remark="The paper's 97.33 is no multiple of 1/608, while 87.33 is.",
        ),
        StudyTable(
            title="Table 4: random halves of S5",
            metric="rank1",
            rows={"Level 1, scale 2": _SETTINGS["Level 1, scale 2"]},
            columns={"S5": ("faceplug/yaleb-half", "S5")},
            published={"Level 1, scale 2": (100,)},
            remark="The paper sets this against 99.84 for Manikantan et al. (2012).",
        ),
    ],
)

STUDIES = [plichoski]
