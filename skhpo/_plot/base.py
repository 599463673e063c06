"""What all displays do alike: find their axes, and keep them."""

from abc import ABC, abstractmethod
from typing import Any, Self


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
        if ax is None:
            try:
                from matplotlib import pyplot
            except ImportError as error:
                raise ImportError(
                    f"{type(self).__name__} needs matplotlib: run `pip install matplotlib`."
                ) from error
            width, height = pyplot.rcParams["figure.figsize"]
            size = width, max(height, self._least_height())
            _, ax = pyplot.subplots(figsize=size, layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        self._draw(ax)
        return self

    def _least_height(self) -> float:
        """In inches, for a display whose rows would otherwise overlap."""
        return 0.0

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...


def check_search(search: Any, kind: type, display: type) -> None:
    if not isinstance(search, kind):
        raise TypeError(
            f"{display.__name__} shows a fitted {kind.__name__}, got a {type(search).__name__}. "
            "TrialsDisplay and ConvergenceDisplay show any search."
        )
