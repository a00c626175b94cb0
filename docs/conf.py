"""Sphinx settings for `make docs`. The source is the whole checkout, so links work as on GitHub."""

from importlib.metadata import version as installed_version

project = "smoothbench"
release = installed_version(project)
root_doc = "docs/index"
include_patterns = ["*.md", "docs/*.md", "docs/*.rst", "data/README.md", "results/README.md"]

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",  # so that formulas show without a network
]
myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
autodoc_default_options = {"members": True, "inherited-members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types, in words
default_role = "literal"
napoleon_use_param = False  # which would repeat a text that several parameters share
napoleon_use_rtype = False

html_theme = "furo"
html_title = project
html_show_copyright = False
html_copy_source = False
mathjax3_config = {"chtml": {"scale": 0.88}}
