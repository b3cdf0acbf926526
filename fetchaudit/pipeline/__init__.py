"""The only package that knows all the stages. `scan` runs them; every task can run in any process."""
