"""Time calls side by side, and print tables."""

from time import perf_counter


def best_times(calls, repeats, clock=perf_counter):
    """The shortest time and the last result of each call. Calls alternate, so drift hits all."""
    seconds, results = dict.fromkeys(calls, float("inf")), {}
    for _ in range(repeats):
        for name, call in calls.items():
            start = clock()
            results[name] = call()
            seconds[name] = min(seconds[name], clock() - start)
    return seconds, results


def print_row(*cells, first=38, width=14):
    print(f"{cells[0]:<{first}}", *(f"{cell:>{width}}" for cell in cells[1:]), flush=True)
