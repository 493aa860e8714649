"""Count the messages of one real sum under each protocol.

`python -m benchmarks.protocols` redraws docs/protocol-messages.svg from the counts.
"""

from pathlib import Path

import numpy as np

from hushmine.privacy.openings import Opening
from hushmine.secure.protocols import PROTOCOLS, SumProtocol
from hushmine.secure.rehearsal import rehearse

MEMBERS = range(3, 21)
SHOWN = (4, 10, 20)
PLOT = Path(__file__).parent.parent / "docs" / "protocol-messages.svg"
STYLES = {
    "pairwise": {"color": "#0072b2", "marker": "o", "markersize": 8, "fillstyle": "none"},
    "rk": {"color": "#d55e00", "marker": "x", "markersize": 4, "linestyle": "--"},
    "extended-rk": {"color": "#009e73", "marker": "s", "markersize": 4},
}


def count_messages(name, members):
    def program(joint):
        total = joint.sum(np.ones(1, np.int64), bound=members, opening=Opening("count", ""))
        assert total[0] == members
        return joint.channels.messages_sent

    return sum(rehearse([program] * members, SumProtocol(name)))


def run(bench):
    bench.section("Messages in one sum")
    for name in PROTOCOLS:
        counts = [f"{count_messages(name, members):4} with {members}" for members in SHOWN]
        bench.note(f"{name:<12} {', '.join(counts)} members")


def draw(path):
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name in PROTOCOLS:
        counts = [count_messages(name, members) for members in MEMBERS]
        label = f"{name}: {counts[-1]} with {MEMBERS[-1]} members"
        axes.plot(MEMBERS, counts, label=label, linewidth=1, **STYLES[name])
    axes.set(xlabel="Members", ylabel="Messages in one sum", xticks=MEMBERS[1::2], ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    # Text stays text, and the same counts give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hushmine"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw(PLOT)
