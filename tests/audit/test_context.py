import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from cadcon_plugin.audit.context import Context
from cadcon_plugin.audit.term_index import TermTable


def test_the_trace_is_that_of_scikit_learns_ridge():
    rng = np.random.default_rng(0)
    words = (rng.random((300, 30)) < 0.2).astype(int)
    holds = rng.random(300) < 0.2 + 0.5 * words[:, 0]
    folds = np.random.default_rng(0).permutation(300) % 3
    features, wins, pairs = normalize(words), 0, 0
    for held_out in (folds == fold for fold in range(3)):
        scores = Ridge().fit(features[~held_out], holds[~held_out]).predict(features[held_out])
        own = holds[held_out].sum() * (~holds[held_out]).sum()
        wins, pairs = wins + own * roc_auc_score(holds[held_out], scores), pairs + own
    context = Context(TermTable([f"w{n}" for n in range(30)], sparse.csc_array(words)), np.zeros(300, dtype=int))
    assert context.trace(holds) == pytest.approx(wins / pairs, abs=0.002)
    assert context.trace(holds, "w0") < 0.6 < context.trace(holds)
    assert context.trace(np.arange(300) < 1) is None
