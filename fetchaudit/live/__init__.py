"""The gate, drift and provenance one call at a time, for use inside an agent or a crawler."""
