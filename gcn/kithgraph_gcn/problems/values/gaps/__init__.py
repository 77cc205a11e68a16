"""The kinds of gap, such as newcomers and whole teams. Each gets its own blend, intervals and scores."""
