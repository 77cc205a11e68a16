"""What is learnt from: examples and their folds, screened inputs, and the tensors."""
