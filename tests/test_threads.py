import os
import sys
from pathlib import Path

import pytest

from cadcon_plugin.hardware.threads import wait_politely


@pytest.mark.parametrize(
    ("own", "running", "expected"),
    [
        ({}, 3, {"OMP_WAIT_POLICY": "PASSIVE"}),
        ({}, 11, {"OMP_WAIT_POLICY": "PASSIVE"}),
        ({}, 1, {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "5000"}),
        ({"OMP_WAIT_POLICY": "ACTIVE"}, 1, {"OMP_WAIT_POLICY": "ACTIVE"}),
        ({"GOMP_SPINCOUNT": "7"}, 3, {"GOMP_SPINCOUNT": "7"}),
    ],
)
def test_threads_spin_only_on_an_idle_machine_and_the_user_s_setting_wins(own, running, expected):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", environment := dict(own))
        patch.delitem(sys.modules, "torch", raising=False)
        patch.setattr(Path, "read_text", lambda _: f"1.03 0.57 0.24 {running}/180 5970\n")
        wait_politely()
    assert environment == expected
