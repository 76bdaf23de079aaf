"""Detection on many files: planning the outputs, rendering, video, and the pipeline."""
