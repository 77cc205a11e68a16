"""What is kept between runs: models, which one is current, and its predictions."""
