"""The detectors without a neural image encoder: Sobel, Canny and pb-lite."""
