"""A run's report: one self-contained HTML page, and a summary in Markdown. Neither holds anyone's value."""

from kithgraph_flows.report.render import MARK, as_html, as_log, as_markdown, as_svg

__all__ = ["MARK", "as_html", "as_log", "as_markdown", "as_svg"]
