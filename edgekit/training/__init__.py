"""Training: recipes, data, losses, optimisers and the loop."""
