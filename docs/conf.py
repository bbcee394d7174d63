"""Builds the manual as a site, from the repository's root: `make docs`."""

import re
from pathlib import Path

import gerfjax

project, version = "gerfjax", gerfjax.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs/*"]
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_member_order = "bysource"
napoleon_use_ivar = True
highlight_language = "text"
html_theme, html_title = "furo", f"gerfjax {version}"
html_show_copyright = html_copy_source = False


def _with_sidebar(app, name, source):
    """The README's table of pages is the site's contents too."""
    if name == root_doc:
        pages = re.findall(r"^\| \[.+?\]\((.+?)\)", source[0], re.MULTILINE)
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", *pages, "```"])


def _with_front_page(app, error):
    if not error:
        Path(app.outdir, "index.html").write_bytes(Path(app.outdir, "README.html").read_bytes())


def setup(app):
    app.connect("source-read", _with_sidebar)
    app.connect("build-finished", _with_front_page)
