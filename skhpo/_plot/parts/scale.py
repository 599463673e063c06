"""One parameter along one axis."""

from typing import Any

import numpy as np

from skhpo._analysis.parameters import Parameter
from skhpo._arrays import Floats
from skhpo._plot.parts.text import LITERAL, describe, label_ticks, number

# The label of the slot for rows that lack a conditional parameter.
INACTIVE = "not\nset"
# Up to this many distinct numbers each get a tick of their own.
MAX_OWN_TICKS = 8
# Beside a range of numbers, each category takes this share of its width.
SLOT_WIDTH = 0.2
# Marks that would hide each other are spread over this share of the gap to the next value.
JITTER = 0.36


class Scale:
    """Numbers lie on a linear or log scale. Categories, and being inactive, get slots after them.

    Attributes
    ----------
    positions : ndarray of shape (n_rows,)
        Where each row lies, in data coordinates.
    slots : ndarray of shape (n_slots,)
        Where each slot lies.
    in_slot : ndarray of shape (n_rows,)
        Whether the row lies in a slot.
    """

    def __init__(self, parameter: Parameter, *, show_inactive: bool = True) -> None:
        self.parameter = parameter
        self._labels = describe(parameter.categories)
        inactive = ~parameter.active & show_inactive
        self._labels += [INACTIVE] * bool(inactive.any())
        self._scaled = parameter.scaled.copy()
        self._distinct = np.unique(self._scaled[~np.isnan(self._scaled)])
        self._width, start = 1.0, 0.0
        if len(self._distinct):
            self._width = SLOT_WIDTH * (np.ptp(self._distinct) or abs(self._distinct[0]) or 1)
            start = self._distinct[-1] + self._width
        self._slots = start + self._width * np.arange(len(self._labels))
        self._scaled[parameter.codes >= 0] = self._slots[parameter.codes[parameter.codes >= 0]]
        self._scaled[inactive] = self._slots[-1:]
        self.slots = self._unscale(self._slots)
        self.in_slot = np.isnan(parameter.numbers)
        self.positions = np.where(self.in_slot, self._unscale(self._scaled), parameter.numbers)

    def _unscale(self, scaled: Any) -> Floats:
        return np.asarray(10.0**scaled if self.parameter.log else scaled)

    def jittered(self, moved: Any, step: float = 0.618034) -> Floats:
        """The positions, with the `moved` rows spread out evenly by an irrational `step`."""
        gap = np.diff(self._distinct).min(initial=self._width)
        shifts = JITTER * ((np.cumsum(moved) * step + 0.5) % 1 - 0.5)
        scaled = self._scaled + shifts * np.where(self.in_slot, self._width, gap)
        return np.where(moved, self._unscale(scaled), self.positions)

    def beside(self, slots: Floats, share: float) -> Floats:
        """Positions to the right of some slots, by a share of their width."""
        shift = self._unscale(share * self._width)
        return slots * shift if self.parameter.log else slots + shift

    def apply(self, axis: Any) -> None:
        """Give a matplotlib axis this scale, with its ticks and its label."""
        ax, letter = axis.axes, axis.axis_name
        axis.set_label_text(self.parameter.name, **LITERAL)
        if self.parameter.log:
            use_log_scale(axis, float(np.ptp(self._distinct)))
        numbers = np.unique(self.parameter.numbers[~self.in_slot])
        if len(numbers) > MAX_OWN_TICKS:
            ticks = axis.get_major_locator().tick_values(numbers[0], numbers[-1])
            is_whole = (numbers % 1 == 0).all()
            if not len(self.slots) and not (is_whole and (ticks % 1).any()):
                return
            numbers = ticks[(ticks >= numbers[0]) & (ticks <= numbers[-1])]
            numbers = numbers[numbers % 1 == 0] if is_whole else numbers
        label_ticks(axis, [*numbers, *self.slots], describe(numbers.tolist()) + self._labels)
        if len(self.slots):
            low = np.append(self._distinct - self._width / 3, self._slots - self._width / 2).min()
            high = self._slots[-1] + self._width / 2
            ax.set(**{f"{letter}lim": self._unscale(np.array([low, high]))})
        if len(self.slots) and len(self._distinct):
            divide = ax.axvline if letter == "x" else ax.axhline
            divide(self._unscale(self._slots[0] - self._width / 2), color="0.7", linewidth=0.8)


def use_log_scale(axis: Any, n_decades: float) -> None:
    """Use a log scale whose ticks are plain numbers, with enough of them on a short range."""
    from matplotlib.ticker import LogLocator, NullLocator

    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    steps = (1,) if n_decades > 3 else (1, 3) if n_decades > 2 else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps if n_decades > 0.8 else range(1, 10), numticks=9))
    axis.set_major_formatter(number)
    axis.set_minor_locator(NullLocator())
