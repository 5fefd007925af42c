"""The six recipes and their study."""

import pytest

from faceplug import evaluate
from faceplug_plugins import recipes, studies


def test_every_table_has_the_six_recipes_and_a_published_figure_for_each_cell(registry):
    xm2vts, banca, yaleb = studies.heusch.tables
    for table in xm2vts, banca, yaleb:
        assert list(table.rows.values()) == [recipe.pipeline for recipe in recipes.heusch]
        protocols = {registry.protocol(spec) for spec, _ in table.columns.values()}
        assert len(protocols) == len(table.columns)
    for table in xm2vts, banca:
        assert list(table.published) == list(table.rows)
        assert {len(figures) for figures in table.published.values()} == {len(table.columns)}


@pytest.fixture(scope="module")
def dark(data):
    """Each recipe's figures on eval."""
    protocol = "yaleb-verify:probes=dark"
    return {
        recipe.name: evaluate(data / "CroppedYale", protocol=protocol, recipe=recipe.name)["eval"]
        for recipe in recipes.heusch
    }


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("lda-heq", 0.14),
        ("lda-gross", 0.14),
        ("lda-lbp", 0.14),
        ("hmm-gross", 0.11),
        ("hmm-lbp", 0.15),
    ],
)
def test_a_recipe_verifies_in_side_light(dark, name, most):
    assert dark[f"heusch-{name}"]["hter"] <= most


def test_lbp_halves_the_hmms_error_in_side_light(dark):
    assert dark["heusch-hmm-lbp"]["hter"] < dark["heusch-hmm-heq"]["hter"] / 2
