"""Running `init` and its specs on saved pages, without a network."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from offline import offline_site, saved_file

from declarative.authoring.init import propose, read_resource
from declarative.base.errors import FetchFailure
from declarative.base.responses import Response
from declarative.languages import Inputs, load, to_source


def spec_for(path):
    """Raises DeclarativeError."""
    return propose(read_resource([str(path)]), offline_site(saved_file)).spec


def read_json(path):
    return json.loads(path.read_text("utf-8"))


class SavedPage:
    """A page that is served at its original address. Every other address gives 404."""

    def __init__(self, path, url):
        self.url = url
        self.text = path.read_text("utf-8", "replace")

    def _answer(self, request):
        if request.url.partition("#")[0].rstrip("/") != self.url.partition("#")[0].rstrip("/"):
            raise FetchFailure("only one page is at hand", 404)
        return Response(self.url, self.text)

    def propose(self, examples=None):
        """Raises DeclarativeError."""
        return propose(read_resource([self.url]), offline_site(self._answer), examples)

    def records(self, spec):
        outcome = offline_site(self._answer).run(load(to_source(spec, "spec.pipet"), Inputs()))
        return [{name: value for name, value in record.items() if name != "_url"} for record in outcome.records]
