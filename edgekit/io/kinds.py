"""The kinds of file that edgekit reads, by suffix."""

IMAGE_SUFFIXES = frozenset(
    {".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".webp", ".avif", ".gif", ".bmp"}
    | {".tif", ".tiff", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".tga"}
    # Pillow reads these only with a plug-in; without one they are reported, not passed over.
    | {".heic", ".heif"}
)
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg"})
MAP_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".mat"}
