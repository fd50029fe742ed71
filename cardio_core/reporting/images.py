"""Figures as files, drawn by an installed Chromium-family browser."""

import asyncio
from collections.abc import Sequence
from typing import Any

from plotly.graph_objects import Figure

from cardio_core.errors import InputError
from cardio_core.reporting.plots.style import for_print

WIDTH = 800
_PRINT_SCALE = 2.5  # 300 dots an inch across a page


def draw(figures: Sequence[Figure], formats: Sequence[str]) -> list[dict[str, bytes]]:
    """Each figure in each format, "png" or "svg"."""
    import kaleido

    class Browser(kaleido.Kaleido):
        """Kaleido without its reload after each figure, which takes longer than drawing one."""

        async def _return_kaleido_tab(self, tab: Any) -> None:
            await self.tabs_ready.put(tab)

    async def draw_all() -> list[dict[str, bytes]]:
        async with Browser(mathjax=False) as browser:
            drawn = []
            for figure in map(for_print, figures):
                size = {"width": WIDTH, "height": figure["layout"]["height"]}
                options = {
                    kind: size | {"format": kind, "scale": _PRINT_SCALE if kind == "png" else 1} for kind in formats
                }
                drawn.append({kind: await browser.calc_fig(figure, opts=own) for kind, own in options.items()})
            return drawn

    try:
        return asyncio.run(draw_all())
    except (RuntimeError, OSError) as error:
        raise InputError(
            "Figures are drawn by Chrome, Chromium or Edge, and none could be started on this computer. "
            "Install one, or take the figures from the HTML report."
        ) from error
