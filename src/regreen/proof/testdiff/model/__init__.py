"""A model of a test: the checks that it reaches, found by evaluating it symbolically."""
