"""Views as rich renderables. Each `draw_` function yields the parts that `cli.terminal.show` prints."""
