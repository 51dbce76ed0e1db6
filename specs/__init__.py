"""The project's specs. Each file here is a spider, and goes into the egg that `scrapyd-deploy` builds."""

from declarative import spiders_in

globals().update(spiders_in(__name__))
