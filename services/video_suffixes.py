"""How video files are named. It is kept out of `importing/`, so that the API does not load pyarrow."""

VIDEO_SUFFIXES = frozenset(
    ".3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .m2ts .m2v .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf "  # noqa: SIM905
    ".ogg .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m".split()
)
