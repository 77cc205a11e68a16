"""Saved queries and a style sheet for Neo4j Browser, with the user's own names filled in."""

from kithgraph.browser.queries import gaps_query, queries_zip, saved_queries
from kithgraph.browser.style import style_sheet

__all__ = ["gaps_query", "queries_zip", "saved_queries", "style_sheet"]
