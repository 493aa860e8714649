"""What a job asks for and what it opens, in words that a data-protection officer can sign."""

from hushmine.jobs.clusters.settings import DEFAULT_TOLERANCE, ClusterJob
from hushmine.jobs.itemsets.settings import ItemsetJob

ALGORITHMS = {"kmeans": "k-means", "bisecting": "bisecting k-means"}
_DISTANCES = {
    "euclidean": "Euclidean distance",
    "cosine": "cosine distance",
    "geo": "distance on the globe",
}


def method(job: ClusterJob) -> str:
    return f"{ALGORITHMS[job.algorithm]}, {_DISTANCES[job.distance]}"


def describe(job: ClusterJob | ItemsetJob) -> list[str]:
    """What is asked, with every setting of the job."""
    asked = _describe_clusters(job) if isinstance(job, ClusterJob) else job.in_words()
    segments = f" with {job.segments} segments" if job.protocol == "extended-rk" else ""
    return [
        *asked,
        f"The smallest cell (min_cell) is {job.min_cell}.",
        f"Figures are added up by the {job.protocol} secure sum{segments}.",
    ]


def openings(job: ClusterJob | ItemsetJob) -> list[str]:
    """All that each member learns."""
    if isinstance(job, ItemsetJob):
        return [
            "The total number of baskets.",
            "The names of the items that are frequent in the pooled data, and of no others.",
            "For each combination of frequent items that is tested, a yes or no: is it frequent "
            "in the pooled data?",
            f"The pooled count of each frequent combination, never under {job.min_cell}. "
            "Rules follow from these counts.",
            "Which beginnings of the items' coded names are common. A member who guesses a rare "
            "item's name can sometimes tell from this that someone holds it.",
        ]
    blocks = (
        f"A member's rows enter these only in fixed blocks of at least {job.min_cell}."
        if job.min_cell > 1
        else "With min_cell 1, the difference of two such totals can be a single row."
    )
    each_k = ["For each k, an error figure computed from those blocks."] if job.k_from else []
    return [
        "The total number of rows, and each column's pooled mean and variance.",
        f"At each step, the pooled count, column sums and spread of each working cluster. {blocks}",
        *each_k,
        "The final centers, the pooled size of each cluster, and one pooled error figure (SSE). "
        "Sizes and SSE count rows one by one, so they can show how far an unnamed row lies from "
        "the border between two clusters.",
    ]


def _describe_clusters(job: ClusterJob) -> list[str]:
    wanted = f"the best of {job.k_from} to {job.k}" if job.k_from else str(job.k)
    lines = [
        f"Find {wanted} clusters ({method(job)}).",
        f"Columns: {', '.join(job.columns)}.",
        "Each column is divided by its spread." if job.scale else "Columns are not scaled.",
    ]
    if job.algorithm == "bisecting":
        which = "most rows" if job.split == "largest" else "largest SSE"
        lines.append(f"Split the cluster with the {which}, keeping the best of {job.trials} tries.")
    if job.starts or job.max_iterations or job.tolerance != DEFAULT_TOLERANCE:
        lines.append(
            f"Starts: {job.starts or 'default'}. Most iterations: "
            f"{job.max_iterations or 'default'}. Tolerance: {job.tolerance:g}."
        )
    start = "Start from centers that the requester chose." if job.init else f"Seed: {job.seed}."
    return [*lines, start]
