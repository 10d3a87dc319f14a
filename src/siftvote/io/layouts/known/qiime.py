"""QIIME's classic table of OTUs, which `biom convert` writes too."""

from siftvote.io.layouts.named import Layout

TABLE = Layout("a QIIME feature table", signs=("# ?OTU.?ID",), values="counts")
