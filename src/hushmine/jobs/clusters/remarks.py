"""Sentences on how far to trust a result, and on what it left out."""

from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.selection import LEFT_OUT
from hushmine.text import counted, figure, listed, rough

WEAK = 0.75
STRONG = 0.9

_CAUSES = LEFT_OUT | {
    "no direction": "held only zeros, and so had no direction",
    "off the globe": "lay off the globe",
}


def stability_word(stability: float) -> str:
    return "weak" if stability <= WEAK else "fair" if stability < STRONG else "strong"


def is_doubtful(found: Clusters) -> bool:
    """Should a reader be warned before looking at the clusters?"""
    is_weak = found.stability is not None and found.stability <= WEAK
    return is_weak or (bool(found.curve) and found.clear_structure is False)


def on_trust(found: Clusters) -> list[str]:
    lines = _on_stability(found)
    if found.sse_margin and not found.is_clipped:
        lines.append("Noise hides a few very far rows, if there are any. SSE would then be higher.")
    return lines


def _on_stability(found: Clusters) -> list[str]:
    lines = []
    if found.curve and found.clear_structure is False:
        lines.append(
            f"The data shows no clear structure from k={found.curve[0].k} to "
            f"{found.curve[-1].k}: no gaps set the best clusters apart. Take "
            f"k={found.suggested_k} as one way to cut it, not as a discovery."
        )
    if found.stability is None or len(found.centers) == 1:
        return lines
    meanings = {
        "weak": "another seed, or another sample of such rows, would give different clusters",
        "fair": "another run should give similar clusters, with some rows changing sides",
        "strong": "another run should give nearly the same clusters",
    }
    word = stability_word(found.stability)
    lines.append(f"Stability {found.stability:.2f} of 1, which is {word}: {meanings[word]}.")
    weak = [str(at) for at, own in enumerate(found.cluster_stability) if own <= WEAK]
    if weak and word != "weak":
        lines.append(f"Weak clusters: {listed(weak)}.")
    if not found.curve and found.clear_structure is False:
        lines.append("Most clusters border on another, with no clear gap in the data between them.")
    if found.clear_structure is False and word != "weak" and any(found.size_margins):
        lines.append("Where clusters touch, noise can make them look more stable than they are.")
    return lines


def on_rows(found: Clusters) -> list[str]:
    """Which rows got no cluster, and which columns have gaps."""
    about = "about " if any(found.size_margins) else ""
    causes = [
        f"{about}{counted(rows, 'row')} {_CAUSES.get(cause, cause)}"
        for cause, rows in found.left_out.items()
        if rows
    ]
    lines = [f"Left out: {'; '.join(causes)}."] if causes else []
    shares = sorted(found.gap_shares.items(), key=lambda pair: -pair[1])
    gaps = [f"{column} {share_in_words(share)}" for column, share in shares if share > 0]
    if gaps:
        lines.append(f"Gaps, as a share of the rows clustered: {listed(gaps)}.")
    return lines


def rows_in_words(found: Clusters) -> str:
    return ("about " if any(found.size_margins) else "") + counted(found.rows, "row")


def error_in_words(job: ClusterJob, found: Clusters) -> str:
    """The SSE with what qualifies it."""
    if not found.sse_margin:
        words = f"{found.sse:.6g}"
    else:
        words = f"{figure(found.sse)} ± {rough(found.sse_margin)}"
    words = f"at least {words}" if found.is_clipped else words
    return f"{words} square km" if job.distance == "geo" else words


def share_in_words(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"
