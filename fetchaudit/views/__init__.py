"""Views: queries that turn an audit's tables into plain structs. Nothing here knows how they will be drawn."""
