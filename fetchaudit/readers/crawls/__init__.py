"""Records that are one fetch or one native step each, whatever they call their fields."""
