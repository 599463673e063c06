"""What all displays do alike: find their axes, and keep them."""

from abc import ABC, abstractmethod
from typing import Any, Self

# The left margin of a new figure has room for tick labels of this many characters.
SHORT_LABEL = 7


class Display(ABC):
    """Holds what there is to draw, so that it can be drawn again without the search."""

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        display : object
            This display, with `ax_` and `figure_` set.
        """
        self.ax_ = self._new_axes() if ax is None else ax
        self.figure_ = self.ax_.figure
        self._draw(self.ax_)
        # Measuring the labels takes longer than drawing them, so only long ones are measured.
        if ax is None and any(map(_has_long_labels, self.figure_.axes)):
            self.figure_.set_layout_engine("tight")
        return self

    def _new_axes(self) -> Any:
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise ImportError(
                f"{type(self).__name__} needs matplotlib: run `pip install matplotlib`."
            ) from error
        width, height = pyplot.rcParams["figure.figsize"]
        height = max(height, self._least_height())
        # Fixed margins, in multiples of the font size, are much quicker than a layout engine.
        em = pyplot.rcParams["font.size"] / 72
        left, bottom = (2.6 + 0.6 * SHORT_LABEL) * em / width, 4.8 * em / height
        figure = pyplot.figure(figsize=(width, height), layout="none")
        figure.subplots_adjust(left, bottom, right=1 - 2 * em / width, top=1 - 2.5 * em / height)
        return figure.add_subplot()

    def _least_height(self) -> float:
        """In inches, for a display whose rows would otherwise overlap."""
        return 0.0

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...


def _has_long_labels(ax: Any) -> bool:
    is_slanted = any(tick.label1.get_rotation() for tick in ax.xaxis.majorTicks[:1])
    labels = ax.yaxis.get_major_formatter().format_ticks(ax.get_yticks())
    return is_slanted or any(len(label) > SHORT_LABEL for label in labels)


def check_search(search: Any, kind: type, display: type) -> None:
    if not isinstance(search, kind):
        raise TypeError(
            f"{display.__name__} shows a fitted {kind.__name__}, got a {type(search).__name__}. "
            "TrialsDisplay and ConvergenceDisplay show any search."
        )
