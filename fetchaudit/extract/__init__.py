"""From a body as it was logged to the `Page` in it."""
