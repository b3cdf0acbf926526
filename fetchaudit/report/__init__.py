"""Views of the tables, for the terminal and for export. Text from logs reaches them only through `text.plain`."""
