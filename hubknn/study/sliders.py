"""A figure that is redrawn whenever one of its sliders moves."""

from collections.abc import Callable, Iterable
from io import BytesIO
from typing import Any

import ipywidgets
from matplotlib.figure import Figure


def slider(value: float, stops: Iterable[float]) -> ipywidgets.SelectionSlider:
    """Return a slider over `stops` that starts at exactly `value`, be it among them or not.

    The sliders of ipywidgets would move `value` into their range, and round it in their readout.
    """
    # Stops that print alike are one stop, and `value` wins: 0.3 replaces 0.1 + 0.2.
    labelled = {f"{number:,.12g}": number for number in (*stops, value)}
    options = sorted(labelled.items(), key=lambda option: option[1])
    return ipywidgets.SelectionSlider(options=options, value=value)


class Explorer(ipywidgets.VBox):
    """Controls above a picture, which `draw(figure, **values)` makes from their values.

    Unlike `ipywidgets.interact`, it lets an error in the first drawing fail the cell, and it
    leaves the same output on every run. An `ipywidgets.Play` gets a slider that moves with it.
    """

    def __init__(
        self, draw: Callable[..., Any], figsize: tuple[float, float] = (6.0, 3.8), **controls: Any
    ) -> None:
        self._draw, self._figsize, self.controls = draw, figsize, controls
        self.picture = ipywidgets.Image(format="png", layout={"align_self": "flex-start"})
        shown = []
        for name, control in controls.items():
            control.observe(self._redraw, "value")
            if isinstance(control, ipywidgets.Play):
                shown.append(play := control)
                control = ipywidgets.IntSlider(play.value, play.min, play.max, play.step)
                ipywidgets.link((play, "value"), (control, "value"))
            shown.append(control)
            control.description = control.description or name.replace("_", " ")
            control.style.description_width = "7em"
            control.continuous_update = False
        panel = ipywidgets.HBox(shown, layout={"flex_flow": "row wrap"})
        super().__init__([panel, self.picture])
        self._redraw()

    def _redraw(self, change: Any = None) -> None:
        figure, png = Figure(figsize=self._figsize), BytesIO()
        self._draw(figure, **{name: control.value for name, control in self.controls.items()})
        figure.savefig(png, format="png")
        self.picture.value = png.getvalue()

    def __repr__(self) -> str:
        return "Run this notebook in JupyterLab to get the sliders."
