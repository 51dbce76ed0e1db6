"""The egg that `scrapyd-deploy` builds: specs/ and nothing else. The wheel is made from pyproject.toml alone."""

from setuptools import Distribution, setup

# Scrapyd puts the egg last on the path, where a checkout that is installed as editable would hide a package `specs`.
PACKAGE = "deployed_specs"


class Egg(Distribution):
    def parse_config_files(self, *arguments, **named):
        """pyproject.toml describes the engine, which the server has installed."""


setup(
    distclass=Egg,
    name=PACKAGE,
    version="1",
    packages=[PACKAGE],
    package_dir={PACKAGE: "specs"},
    package_data={PACKAGE: ["*"]},
    entry_points={"scrapy": [f"settings = {PACKAGE}.settings"]},
    zip_safe=True,
)
