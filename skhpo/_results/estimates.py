"""Mean scores of rows that saw only some of the splits."""

import numpy as np

from skhpo._arrays import Floats

N_REFERENCE_ROWS = 5


def split_offsets(scores: Floats) -> Floats:
    """How much easier than average each split is, shape (n_splits,).

    `scores` has shape (n_rows, n_splits), with NaN where a split was not run. The offsets come
    from the best rows among those that saw the most splits: poor candidates find other splits
    hard than the contenders do.
    """
    seen = np.isfinite(scores)
    offsets = np.zeros(scores.shape[1])
    if seen.any():
        splits = seen[seen.sum(axis=1).argmax()]
        fullest = scores[seen[:, splits].all(axis=1)][:, splits]
        best = np.argsort(-fullest.mean(axis=1), kind="stable")[:N_REFERENCE_ROWS]
        profile = fullest[best].mean(axis=0)
        offsets[splits] = profile - profile.mean()
    return offsets


def estimate_means(scores: Floats) -> Floats:
    """Each row's mean over all splits, corrected for which it saw; NaN where it saw none.

    A row that saw every split gets its plain mean.
    """
    seen = np.isfinite(scores)
    n_seen = seen.sum(axis=1)
    corrected = np.where(seen, scores - split_offsets(scores), 0.0).sum(axis=1)
    means = np.divide(corrected, n_seen, out=np.full(len(scores), np.nan), where=n_seen > 0)
    whole = n_seen == scores.shape[1]
    means[whole] = scores[whole].mean(axis=1)
    return np.asarray(means)
