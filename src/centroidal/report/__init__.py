"""The report: one HTML page that needs no script, network or other file."""

from centroidal.report.pages import fragment, page

__all__ = ["fragment", "page"]
