"""The kinds of file that edgekit reads, by suffix."""

TIFF_SUFFIXES = frozenset({".tif", ".tiff", ".btf", ".lsm"})
IMAGE_SUFFIXES = TIFF_SUFFIXES | frozenset(
    {".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".j2k", ".webp", ".avif"}
    | {".heic", ".heif", ".hif", ".gif", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".tga"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts"}
    | {".wmv", ".flv", ".ogv", ".mxf"}
)
MAP_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".mat"}
#: The kinds of video that it writes.
WRITTEN_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")
#: What often lies beside pictures and is no picture, so that passing over it needs no word.
SIDE_SUFFIXES = frozenset(
    {"", ".txt", ".md", ".json", ".jsonl", ".csv", ".tsv", ".xml", ".yaml", ".yml", ".toml", ".ini"}
    | {".log", ".db", ".xmp", ".aae", ".thm", ".srt", ".tfw", ".jgw", ".pgw", ".prj", ".ovr"}
    | {".py", ".pyc", ".ipynb", ".sh", ".html", ".lst"}
)
