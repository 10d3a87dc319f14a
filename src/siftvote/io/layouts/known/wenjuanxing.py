"""Wenjuanxing's responses, which begin with a number, a time, a duration, a source and an address."""

from siftvote.io.layouts.named import Layout

RESPONSES = Layout(
    "a Wenjuanxing export",
    signs=("提交答卷时间", "所用时间"),
    samples_in="rows",
    id="序号",
    about="提交答卷时间|所用时间|来源|来源详情|来自IP",
)
