"""Missing ties: candidates from paths and likeness, ranked by a network that is given their counts."""
