"""Renderers: they turn the structs of `views` into terminal text, JSON, Mermaid or HTML, and query no table."""
