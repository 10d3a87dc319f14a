"""CellProfiler's measurements, and profiles made of them. What describes a well or an image has a prefix."""

from siftvote.io.layouts.named import Layout

PROFILES = Layout(
    "CellProfiler's measurements",
    signs=("(Image_)?Metadata_.+", r"(\w+_)?(AreaShape|Intensity|Texture|Granularity|Correlation)_.+"),
    samples_in="rows",
    about=r"(Image_)?(Metadata|FileName|PathName|URL|MD5Digest|ExecutionTime|ModuleError)_.+"
    r"|(Image|Object)Number|(\w+_)?Number_Object_Number",
)
