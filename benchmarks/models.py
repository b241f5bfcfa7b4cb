"""Our GMDH and ANFIS beside `gmdh` and `anfis-toolbox`, on the same rows. Needs uv."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from common import best_time, real_recording, run_peer, table
from labapp.monitor.forecast import fit_anfis, fit_gmdh

PEERS = "gmdh==1.0.3,anfis-toolbox==0.2.2,numpy<2"


def peer(name, x, y, unseen):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(rows := Path(folder) / "rows.npz", x=x, y=y, unseen=unseen)
        script = Path(__file__).with_name("model_peers.py")
        return json.loads(run_peer(PEERS, script, rows, name).splitlines()[-1])


def compare(series, name, lags, as_change):
    """The paper's split: every fifth record, the first 70 % to train, one step ahead."""
    windows = sliding_window_view(series, lags + 1 + as_change)
    last = windows[:, -2] * as_change
    x = np.diff(windows[:, :-1]) if as_change else windows[:, :-1]
    y, split = windows[:, -1] - last, round(0.7 * len(series)) - lags
    if name == "gmdh":
        fit = partial(fit_gmdh, x[:split], y[:split], max_layers=20, neurons=8)
        ours_s, model = best_time(fit)
        size = len(model.layers)
    else:  # the peer's 16 rules: two sets on each of four inputs
        fit = partial(fit_anfis, x[:split], y[:split], partition="grid", epochs=10)
        ours_s, model = best_time(fit)
        size = len(model.rules.centres)
    peer_s, peer_size, predicted = peer(name, x[:split], y[:split], x[split:])

    def rmse(forecast):
        return f"{np.sqrt(np.mean((forecast - y[split:]) ** 2)):.3g}"

    # Each also fits one more layer, which it rejects.
    per_layer = f"{peer_s / (peer_size + 1) / (ours_s / (size + 1)):.0f}x" if name == "gmdh" else ""
    return [
        f"{name.upper()}, {lags} {'changes' if as_change else 'levels'}",
        f"{1000 * ours_s:.1f} ms ({size})",
        f"{1000 * peer_s:,.0f} ms ({peer_size})",
        f"{peer_s / ours_s:.0f}x",
        per_layer,
        rmse(model.predict(x[split:])),
        rmse(np.array(predicted)),
        rmse(windows[split:, -2] - last[split:]),
    ]


if __name__ == "__main__":
    series = real_recording()[:63_245:5, 0]
    headings = ["Model, inputs", "Ours (layers or rules)", "Peer", "Faster", "Per layer"]
    table(
        "Fitting time, and test RMSE in mA",
        [*headings, "Our RMSE", "Peer's", "Persistence's"],
        (
            compare(series, n, lags, c)
            for n, lags in (("gmdh", 12), ("anfis", 4))
            for c in (False, True)
        ),
    )
