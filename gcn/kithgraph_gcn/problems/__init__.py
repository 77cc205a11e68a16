"""The families of targets. Each has a `Problem` to learn from, a `Trained` result, and a `Fitted` model."""
