"""Reading and writing images, video, labels, datasets and weight files."""
