"""Dot graphs and pages. Everything here returns text; `site` lists what there is."""
