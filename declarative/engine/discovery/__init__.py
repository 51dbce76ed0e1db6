"""Finding a block's pages from a sitemap or by a crawl: each once, in a stable order, and exactly as many as asked."""

from collections.abc import AsyncGenerator

from declarative.engine.access import Access
from declarative.engine.discovery.crawls import CrawlFrontier
from declarative.engine.discovery.finder import Finder
from declarative.engine.discovery.found import Found
from declarative.engine.discovery.frontier import Frontier
from declarative.engine.discovery.screening import Screen
from declarative.engine.discovery.sitemaps import SitemapFrontier
from declarative.engine.extent import Extent
from declarative.engine.report import Report
from declarative.engine.requests import Request
from declarative.engine.sifting import Sieve
from declarative.engine.verdicts.strangers import Strangers
from declarative.tree.spec import Block, Crawl, Sitemap


def discover(
    block: Block, first: Request, access: Access, sieve: Sieve, strangers: Strangers, extent: Extent, report: Report
) -> AsyncGenerator[Found]:
    """The pages of one run of a block. Each one's loader must be closed. Raises Failure if the run cannot go on."""
    frontier: Frontier
    if isinstance(block.discovery, Crawl):
        frontier = CrawlFrontier(block.discovery, first, access)
    else:
        assert isinstance(block.discovery, Sitemap)
        frontier = SitemapFrontier(block.discovery, first, access, extent, report)
    screen = Screen(block, frontier, strangers, access, extent)
    return Finder(block, first, frontier, screen, access, sieve, extent, report).pages()
