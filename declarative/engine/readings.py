"""From a response to what its lines give. Nothing else is changed, so it can be done in any process."""

from msgspec import Struct, structs

from declarative.engine.verdicts.shortness import is_plainly_right
from declarative.extraction.documents import Document
from declarative.extraction.evaluate import Evaluator, Extraction
from declarative.tree.dialect import Dialect
from declarative.tree.selections import Leaf, Lines


class Recipe(Struct, frozen=True):
    """How the pages of one kind are read. `controls` are the lines that give no field, such as `total`."""

    lines: Lines
    controls: tuple[Leaf, ...]
    dialect: Dialect


class Reading(Struct, frozen=True):
    """`data` is what the lines gave, and `steering` what the controls did, if there are any."""

    data: Extraction
    steering: Extraction | None
    is_plainly_right: bool


def read(recipe: Recipe, document: Document, evaluator: Evaluator) -> Reading:
    data = evaluator.page(recipe.lines, document)
    steering = None
    if recipe.controls:
        # A cursor or a link is used as the page has it.
        exact = structs.replace(document, dialect=structs.replace(document.dialect, reparses_json=False))
        steering = evaluator.page(recipe.controls, exact)
    return Reading(data, steering, is_plainly_right(recipe.lines, document, data))
