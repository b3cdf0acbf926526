"""From tables to plain structs. Nothing here knows how they will be drawn."""
