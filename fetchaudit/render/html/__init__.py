"""The report as one HTML file. Its markup is in `templates/`, and its styles and script are in `static/`."""
