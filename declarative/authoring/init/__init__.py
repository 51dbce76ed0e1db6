"""`declarative init`: writing a spec from a page."""

from declarative.authoring.init.proposal import Proposal, propose
from declarative.authoring.init.resource import Resource, read_resource

__all__ = ["Proposal", "Resource", "propose", "read_resource"]
