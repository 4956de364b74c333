"""Each kind of page and dot file, with the templates, styles and scripts that make them."""
