"""What a clustering job asks for."""

from typing import Annotated, Literal, get_args

from hushmine import limits
from hushmine.errors import InputError
from hushmine.jobs.clusters.earlier import Earlier
from hushmine.jobs.settings import JobSettings
from hushmine.settings import Setting, require_between, require_one_of
from hushmine.text import canonical

Algorithm = Literal["kmeans", "bisecting"]
Distance = Literal["euclidean", "cosine", "geo"]
Split = Literal["largest", "sse"]

DEFAULT_TRIALS = 10
DEFAULT_TOLERANCE = 1e-4
MAX_SEED = 2**63 - 1

ALGORITHMS = {"kmeans": "k-means", "bisecting": "bisecting k-means"}
DISTANCES = {
    "euclidean": "Euclidean distance",
    "cosine": "cosine distance",
    "geo": "distance on the globe",
}


class ClusterJob(JobSettings, frozen=True, kw_only=True, tag="cluster"):
    columns: Annotated[
        tuple[str, ...], Setting("Columns", option=None, names_columns=True, may_vary="noisy")
    ]
    """Under `geo`: latitude, then longitude."""
    k: Annotated[int, Setting("Clusters (k)", option=None, may_vary="always")]
    k_from: Annotated[
        int | None, Setting("Fewest clusters to try", option=None, may_vary="always")
    ] = None
    """Try every k from here up to `k`, and keep the best."""
    algorithm: Annotated[Algorithm, Setting("Algorithm", choices=ALGORITHMS, may_vary="always")] = (
        "kmeans"
    )
    distance: Annotated[
        Distance, Setting("Distance", option=None, choices=DISTANCES, may_vary="always")
    ] = "euclidean"
    scale: Annotated[
        bool,
        Setting("Scale the columns", "Divide each column by its spread first.", may_vary="always"),
    ] = False
    init: Annotated[
        tuple[tuple[float, ...], ...] | None,
        Setting("Starting centers", option=None, may_vary="always"),
    ] = None
    init_columns: Annotated[
        tuple[str, ...] | None,
        Setting("Columns of the starting centers", option=None, may_vary="always"),
    ] = None
    """What each value of a center in `init` is: a number's name, or COL=level. By default, they
    are `columns`. A level that is not named starts with a share of 0."""
    divisors: Annotated[
        tuple[float, ...] | None, Setting("Scaling to keep", option=None, may_vary="always")
    ] = None
    """With `init`: what to divide each of its columns by, in place of the pooled spread."""
    follows: Annotated[
        Earlier | None, Setting("Follows", option=None, show=Earlier.in_words, may_vary="always")
    ] = None
    """The result that `init` came from. Its clusters keep their numbers and their levels."""
    trials: Annotated[
        int,
        Setting(
            "Tries for each split",
            "Bisecting: tries for each split.",
            section="Tuning",
            metavar="N",
            may_vary="always",
        ),
    ] = DEFAULT_TRIALS
    split: Annotated[
        Split,
        Setting(
            "Cluster to split next",
            "Bisecting: which cluster is split next.",
            section="Tuning",
            choices={"largest": "the one with most rows", "sse": "the one with the largest SSE"},
            may_vary="always",
        ),
    ] = "largest"
    seed: Annotated[
        int, Setting("Seed", "Steers the search.", section="Tuning", metavar="N", may_vary="always")
    ] = 0
    starts: Annotated[int | None, Setting("Starts", option=None, may_vary="always")] = None
    """k-means: how many sets of starting centers to try. By default, more on small data."""
    max_iterations: Annotated[
        int | None, Setting("Most iterations", option=None, may_vary="always")
    ] = None
    tolerance: Annotated[float, Setting("Tolerance", option=None, may_vary="always")] = (
        DEFAULT_TOLERANCE
    )
    """Iterations end when SSE falls by less than this share. Not used with `init`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("The number of columns", len(self.columns), 1, limits.MAX_COLUMNS)
        require_between("k", self.k, 1, limits.MAX_K)
        require_between("trials", self.trials, 1, limits.MAX_TRIALS)
        require_between("seed", self.seed, 0, MAX_SEED)
        if self.starts is not None:
            require_between("n_init", self.starts, 1, limits.MAX_TRIALS)
        if self.max_iterations is not None:
            require_between("max_iter", self.max_iterations, 1, limits.MAX_ITERATIONS)
        if not isinstance(self.tolerance, float | int) or not 0 <= self.tolerance < 1:
            raise InputError(f"tol must be at least 0 and under 1, not {self.tolerance!r}.")
        require_one_of("algorithm", self.algorithm, get_args(Algorithm))
        require_one_of("distance", self.distance, get_args(Distance))
        require_one_of("split", self.split, get_args(Split))
        if len({canonical(name) for name in self.columns}) < len(self.columns):
            raise InputError("A column is named twice. Name each one once.")
        if any(len(name.encode()) > limits.MAX_ITEM_BYTES for name in self.columns):
            raise InputError(f"A column's name is over {limits.MAX_ITEM_BYTES:,} bytes. Rename it.")
        if self.k_from is not None:
            lowest = max(1, self.k - limits.MAX_K_RANGE + 1)
            require_between("The start of the range of k", self.k_from, lowest, self.k)
        if sum(self.k_values) * (self.starts or 1) * len(self.columns) > limits.MAX_CENTER_VALUES:
            raise InputError(
                f"The centers would hold over {limits.MAX_CENTER_VALUES:,} numbers. "
                "Use a smaller k, a shorter range of k, or fewer columns."
            )
        if self.distance == "geo" and (len(self.columns) != 2 or self.scale):
            raise InputError("--geo takes two columns, LAT,LON, and does not go with --scale.")
        if self.init is not None:
            self._check_init(self.init)
        elif self.init_columns or self.divisors or self.follows:
            raise InputError("Only a job with starting centers can follow an earlier result.")

    @property
    def method(self) -> str:
        return f"{ALGORITHMS[self.algorithm]}, {DISTANCES[self.distance]}"

    @property
    def is_scaled(self) -> bool:
        """Beside a category's 0 and 1, a number needs a scale."""
        categories = set(map(canonical, self.selection.categories))
        return self.scale or not categories.isdisjoint(map(canonical, self.columns))

    @property
    def k_values(self) -> range:
        return range(self.k_from or self.k, self.k + 1)

    def _check_init(self, centers: tuple[tuple[float, ...], ...]) -> None:
        if self.algorithm != "kmeans" or self.k_from is not None:
            raise InputError("--init goes with k-means and a single k.")
        if len(centers) != self.k:
            raise InputError(f"--init has {len(centers)} centers, but k is {self.k}.")
        width = len(self.init_columns or self.columns)
        require_between("The number of columns", width, 1, limits.MAX_COLUMNS)
        if any(len(name.encode()) > 3 * limits.MAX_ITEM_BYTES for name in self.init_columns or ()):
            raise InputError("A column of the starting centers has too long a name.")
        if self.follows:
            self.follows.check(centers)
        if self.divisors is not None:
            is_sound = [1e-150 < divisor < 1e150 for divisor in self.divisors]
            if len(is_sound) != width or not all(is_sound):
                raise InputError(f"The scaling to keep needs {width} numbers above 0.")
        for center in centers:
            if len(center) != width:
                raise InputError(f"Each starting center needs {width} values.")
            if not all(abs(value) <= limits.MAX_MAGNITUDE for value in center):
                raise InputError("A starting center holds a missing or enormous value.")
