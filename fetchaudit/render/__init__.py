"""From the structs of `views` to a terminal, JSON, Mermaid or HTML. Nothing here queries a table."""
